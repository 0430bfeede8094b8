//! Room codes that can be read aloud.

use roomwire_protocol::names;

/// No vowels, so that no code spells a word. Of signs that look alike (0 O, 1 I L, 5 S, 2 Z, 8 B)
/// or sound alike (M N; B C D G P T V Z; F S), at most two are in.
const ALPHABET: &[u8] = b"23456789CFHJKMQRTWXY";

/// 20^6 is 64 million codes, so that a guess at a relay with 10,000 rooms hits once in 6,400.
const LENGTH: usize = 6;

/// A code that owes nothing to the client, which could otherwise learn from it which ones are taken.
pub(super) fn from_random(random: [u8; 16]) -> String {
    let signs = ALPHABET.len() as u128;
    let digits =
        std::iter::successors(Some(u128::from_be_bytes(random)), |rest| Some(rest / signs));
    digits.take(LENGTH).map(|digit| char::from(ALPHABET[(digit % signs) as usize])).collect()
}

/// Whether a name may be a try at a code.
pub(super) fn resembles(typed: &str) -> bool {
    let code = names::as_code(typed);
    code.len() == LENGTH && code.bytes().all(|sign| ALPHABET.contains(&sign))
}
