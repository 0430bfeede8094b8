//! What lies between two values.

use std::f32::consts::{PI, TAU};

use serde::{Deserialize, Serialize};

/// A value that can be blended. [`interpolate!`](crate::interpolate) implements it for a struct.
pub trait Interpolate: Clone {
    /// `self` at 0 and `to` at 1. Do not clamp `t`: it goes past 1 while states are late, and
    /// `prediction` passes a negative one to smooth a correction.
    fn interpolate(&self, to: &Self, t: f32) -> Self;
}

/// Implements [`Interpolate`] for a struct, field by field. It must name them all.
///
/// ```
/// use roomwire::motion::{Angle, Interpolate};
///
/// #[derive(Clone)]
/// struct Pose { position: [f32; 2], facing: Angle }
///
/// roomwire::interpolate!(Pose { position, facing });
///
/// let at = |x| Pose { position: [x, 0.0], facing: Angle(0.0) };
/// assert_eq!(at(1.0).interpolate(&at(3.0), 0.5).position, [2.0, 0.0]);
/// ```
#[macro_export]
macro_rules! interpolate {
    ($type:ty { $($field:ident),+ $(,)? }) => {
        impl $crate::motion::Interpolate for $type {
            fn interpolate(&self, to: &Self, t: f32) -> Self {
                Self {
                    $($field: $crate::motion::Interpolate::interpolate(&self.$field, &to.$field, t)),+
                }
            }
        }
    };
}

impl Interpolate for f32 {
    fn interpolate(&self, to: &Self, t: f32) -> Self {
        self + (to - self) * t
    }
}

impl Interpolate for f64 {
    fn interpolate(&self, to: &Self, t: f32) -> Self {
        self + (to - self) * f64::from(t)
    }
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        /// Rounds to the nearest. Wrap a number that is no quantity in [`Step`].
        impl Interpolate for $type {
            fn interpolate(&self, to: &Self, t: f32) -> Self {
                if self == to { *to } else { (*self as f64).interpolate(&(*to as f64), t).round() as Self }
            }
        }
    )*};
}

integers!(i8, i16, i32, i64, u8, u16, u32, u64);

impl Interpolate for bool {
    fn interpolate(&self, to: &Self, t: f32) -> Self {
        Step(*self).interpolate(&Step(*to), t).0
    }
}

/// A value with nothing in between, such as an enum. It changes when the next state is reached.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Step<T>(pub T);

impl<T: Clone> Interpolate for Step<T> {
    fn interpolate(&self, to: &Self, t: f32) -> Self {
        if t < 1.0 { self.clone() } else { to.clone() }
    }
}

impl<T: Interpolate, const N: usize> Interpolate for [T; N] {
    fn interpolate(&self, to: &Self, t: f32) -> Self {
        std::array::from_fn(|index| self[index].interpolate(&to[index], t))
    }
}

macro_rules! tuples {
    ($(($($type:ident $index:tt),+))+) => {$(
        impl<$($type: Interpolate),+> Interpolate for ($($type,)+) {
            fn interpolate(&self, to: &Self, t: f32) -> Self {
                ($(self.$index.interpolate(&to.$index, t),)+)
            }
        }
    )+};
}

tuples! {
    (A 0)
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
}

/// An angle in radians, which turns the short way round. Blends lie from -π to π.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Angle(pub f32);

impl Interpolate for Angle {
    fn interpolate(&self, to: &Self, t: f32) -> Self {
        let wrap = |angle: f32| (angle + PI).rem_euclid(TAU) - PI;
        Self(wrap(self.0 + wrap(to.0 - self.0) * t))
    }
}

/// A rotation as a unit quaternion `[x, y, z, w]`, which turns the short way at a steady rate.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Quaternion(pub [f32; 4]);

impl Interpolate for Quaternion {
    fn interpolate(&self, to: &Self, t: f32) -> Self {
        let dot = |a: &[f32; 4], b: &[f32; 4]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
        // A quaternion and its negative are one rotation. The nearer of the two is the short way.
        let cosine = dot(&self.0, &to.0);
        let angle = cosine.abs().min(1.0).acos();
        let weight = |t: f32| if angle < 1e-3 { t } else { (t * angle).sin() / angle.sin() };
        let from_weight = weight(1.0 - t);
        let to_weight = weight(t) * cosine.signum();
        let blend =
            std::array::from_fn(|index| self.0[index] * from_weight + to.0[index] * to_weight);
        let length = dot(&blend, &blend).sqrt().max(f32::MIN_POSITIVE);
        Self(blend.map(|part| part / length))
    }
}
