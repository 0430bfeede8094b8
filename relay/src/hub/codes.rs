//! Room codes that can be read aloud.

use roomwire_protocol::names::{CODE_LENGTH, CODE_SIGNS};

/// A code that owes nothing to the client, which could otherwise learn from it which ones are taken.
pub(super) fn from_random(random: [u8; 16]) -> String {
    let signs = CODE_SIGNS.len() as u128;
    let digits =
        std::iter::successors(Some(u128::from_be_bytes(random)), |rest| Some(rest / signs));
    digits.take(CODE_LENGTH).map(|digit| char::from(CODE_SIGNS[(digit % signs) as usize])).collect()
}
