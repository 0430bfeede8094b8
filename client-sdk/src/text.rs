//! Files that a Windows editor has saved as UTF-16.

use roomwire_protocol::without_bom;
use unicode_bom::Bom;

/// Converts UTF-16 that starts with a byte-order mark to UTF-8, and leaves other bytes as they are.
/// The result has no mark. `None` for malformed UTF-16, and for UTF-32 with a similar mark.
pub(crate) fn to_utf8(bytes: &[u8]) -> Option<Vec<u8>> {
    let unit = match Bom::from(bytes) {
        Bom::Utf16Le => u16::from_le_bytes,
        Bom::Utf16Be => u16::from_be_bytes,
        Bom::Utf32Le => return None,
        _ => return Some(without_bom(bytes).to_vec()),
    };
    let (pairs, []) = bytes.as_chunks() else { return None };
    let text: String =
        char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<_, _>>().ok()?;
    Some(without_bom(text.as_bytes()).to_vec())
}
