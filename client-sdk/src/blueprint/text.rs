//! From a file's bytes to its text, in the encodings that editors save.

use super::error::{BlueprintError, Fault, Position};

/// Reads UTF-8, or UTF-16 that starts with a byte-order mark, and drops the mark.
pub(super) fn decode(file: &str, bytes: &[u8]) -> Result<String, BlueprintError> {
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        _ => utf8(bytes),
    };
    let position = match text {
        // JSON never holds a zero byte. Unmarked UTF-16 and UTF-32 are full of them.
        Ok(text) if text.contains('\0') => None,
        Ok(text) => return Ok(text.trim_start_matches('\u{feff}').to_owned()),
        Err(position) => position,
    };
    Err(BlueprintError::new(Some(file), position, Fault::Encoding))
}

fn utf8(bytes: &[u8]) -> Result<String, Option<Position>> {
    str::from_utf8(bytes).map(str::to_owned).map_err(|error| {
        let good = String::from_utf8_lossy(&bytes[..error.valid_up_to()]);
        Some(Position::of(&good, good.len()))
    })
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, Option<Position>> {
    let (pairs, []) = bytes.as_chunks() else { return Err(None) };
    char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<_, _>>().map_err(|_| None)
}
