//! Room codes that can be read aloud.

use roomwire_protocol::Secret;

/// No vowels, so that no code spells a word. Of signs that look alike (0 O, 1 I L, 5 S, 2 Z, 8 B)
/// or sound alike (M N; B C D G P T V Z; F S), at most two are in.
const ALPHABET: &[u8] = b"23456789CFHJKMQRTWXY";

/// 20^6 is 64 million codes, so that a guess at a relay with 10,000 rooms hits once in 6,400.
const LENGTH: usize = 6;

/// The codes to try for one request. A repeat of it gets the same ones, and so finds its room.
pub(super) fn candidates(key: Secret, request: u64) -> impl Iterator<Item = String> {
    let key = u128::from_le_bytes(key.0);
    let seed = (key >> 64) as u64 ^ key as u64 ^ fastrand::Rng::with_seed(request).u64(..);
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut sign = move || char::from(ALPHABET[rng.u32(..ALPHABET.len() as u32) as usize]);
    std::iter::repeat_with(move || (0..LENGTH).map(|_| sign()).collect()).take(64)
}

/// A code as a person may have typed it: in any case, with spaces or dashes.
pub(super) fn normalise(typed: &str) -> String {
    typed.chars().filter(|c| !matches!(c, ' ' | '-')).map(|c| c.to_ascii_uppercase()).collect()
}

/// Whether a name may be a try at a code.
pub(super) fn resembles(typed: &str) -> bool {
    let code = normalise(typed);
    code.len() == LENGTH && code.bytes().all(|sign| ALPHABET.contains(&sign))
}
