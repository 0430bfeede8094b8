//! Files as editors save them, which on Windows often start with a byte-order mark.
//!
//! encoding_rs only recognises the mark. Its decoders would add the tables of every legacy encoding
//! to a browser build, so the standard library does the decoding.

use encoding_rs::{Encoding, UTF_8};

/// The bytes after any UTF-8 byte-order marks. A file that was converted twice can have two.
pub(crate) fn without_utf8_mark(mut bytes: &[u8]) -> &[u8] {
    while let Some((_, len)) = Encoding::for_bom(bytes).filter(|&(found, _)| found == UTF_8) {
        bytes = &bytes[len..];
    }
    bytes
}

/// Converts UTF-16 that starts with a byte-order mark to UTF-8, and leaves other bytes as they are.
/// The result has no mark. `None` if the UTF-16 is malformed.
#[cfg(feature = "blueprints")]
pub(crate) fn to_utf8(bytes: &[u8]) -> Option<Vec<u8>> {
    let unit = match Encoding::for_bom(bytes) {
        Some((found, _)) if found == encoding_rs::UTF_16LE => u16::from_le_bytes,
        Some((found, _)) if found == encoding_rs::UTF_16BE => u16::from_be_bytes,
        _ => return Some(without_utf8_mark(bytes).to_vec()),
    };
    let (pairs, []) = bytes.as_chunks() else { return None };
    let text: String =
        char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<_, _>>().ok()?;
    Some(without_utf8_mark(text.as_bytes()).to_vec())
}
