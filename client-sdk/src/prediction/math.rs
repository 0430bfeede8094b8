//! Functions that give the same bits on every platform.
//!
//! Rust's `+ - * / %`, `sqrt`, `abs`, `floor`, `round` and casts already do, on every target with
//! IEEE 754 arithmetic (that is, not on x86 without SSE2). `f32::sin` and its kin call the system's
//! library, and do not. These are from the crate `libm`, which is written in those exact
//! operations. The bits of a NaN differ between processors, so keep NaN out of a state.

macro_rules! functions {
    ($($(#[$doc:meta])* $name:ident = $libm:ident($($argument:ident),+);)+) => {$(
        $(#[$doc])*
        #[inline]
        pub fn $name($($argument: f32),+) -> f32 {
            libm::$libm($($argument),+)
        }
    )+};
}

functions! {
    /// The sine of an angle in radians.
    sin = sinf(angle);
    /// The cosine of an angle in radians.
    cos = cosf(angle);
    /// The tangent of an angle in radians.
    tan = tanf(angle);
    /// The angle whose sine is `x`.
    asin = asinf(x);
    /// The angle whose cosine is `x`.
    acos = acosf(x);
    /// The angle of the point (`x`, `y`), from -π to π.
    atan2 = atan2f(y, x);
    /// The square root.
    sqrt = sqrtf(x);
    /// The length of the vector (`x`, `y`).
    hypot = hypotf(x, y);
    /// e to the power of `x`.
    exp = expf(x);
    /// The natural logarithm.
    ln = logf(x);
    /// `base` to the power of `exponent`.
    pow = powf(base, exponent);
}
