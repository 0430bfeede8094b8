//! Files as editors save them, which on Windows often start with a byte-order mark.

use unicode_bom::Bom;

/// The bytes after any UTF-8 byte-order marks. A file that was converted twice can have two.
pub(crate) fn without_utf8_mark(mut bytes: &[u8]) -> &[u8] {
    while Bom::from(bytes) == Bom::Utf8 {
        bytes = &bytes[Bom::Utf8.len()..];
    }
    bytes
}

/// Converts UTF-16 that starts with a byte-order mark to UTF-8, and leaves other bytes as they are.
/// The result has no mark. `None` for malformed UTF-16, and for UTF-32 with a similar mark.
#[cfg(feature = "blueprints")]
pub(crate) fn to_utf8(bytes: &[u8]) -> Option<Vec<u8>> {
    let unit = match Bom::from(bytes) {
        Bom::Utf16Le => u16::from_le_bytes,
        Bom::Utf16Be => u16::from_be_bytes,
        Bom::Utf32Le => return None,
        _ => return Some(without_utf8_mark(bytes).to_vec()),
    };
    let (pairs, []) = bytes.as_chunks() else { return None };
    let text: String =
        char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<_, _>>().ok()?;
    Some(without_utf8_mark(text.as_bytes()).to_vec())
}
