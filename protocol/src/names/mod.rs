//! Comparing names, passwords and room codes as people type them.

// Unicode's tables are too large for a browser build.
#[cfg(not(target_arch = "wasm32"))]
mod unicode;

#[cfg(not(target_arch = "wasm32"))]
pub use unicode::{fold, same, tidy};

/// The characters of room codes. No vowels, so that no code spells a word. Of those that look alike
/// (0 O, 1 I L, 5 S, 2 Z, 8 B) or sound alike (M N; B C D G P T V Z; F S), at most two are in.
pub const CODE_SIGNS: &[u8] = b"23456789CFHJKMQRTWXY";

/// 20^6 is 64 million codes, so that a guess at a relay with 10,000 rooms hits once in 6,400.
pub const CODE_LENGTH: usize = 6;

/// Whether a name has the length and the characters of a room code.
pub fn resembles_code(typed: &str) -> bool {
    let code = as_code(typed);
    code.len() == CODE_LENGTH && code.bytes().all(|sign| CODE_SIGNS.contains(&sign))
}

/// The room code that a text may be meant as: its letters and digits, in capitals. Except in a
/// browser, variants such as full-width letters count as the plain ones.
pub fn as_code(typed: &str) -> String {
    #[cfg(not(target_arch = "wasm32"))]
    let typed = fold(typed);
    typed.chars().filter(|c| c.is_alphanumeric()).map(|c| c.to_ascii_uppercase()).collect()
}
