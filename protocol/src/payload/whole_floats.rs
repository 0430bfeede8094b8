//! JavaScript has one type of number, and its encoders write whole ones above 2^32 as floats. serde
//! reads no float into an integer field, but it does read an integer into a float field.

use crate::Value;
use crate::codec::{Field, Reader, Token};

/// The same MessagePack with each whole float as an integer, or `None` if it has no such float.
pub(super) fn as_integers(bytes: &[u8]) -> Option<Vec<u8>> {
    let mut reader = Reader::new(bytes, 0);
    let mut out = Vec::new();
    let mut copied = 0;
    while reader.remaining() > 0 {
        let start = bytes.len() - reader.remaining();
        if let Token::Float(float) = reader.token().ok()?
            && let Some(integer) = Value::Float(float).whole_number().and_then(Value::integer)
        {
            out.extend_from_slice(&bytes[copied..start]);
            integer.write(&mut out);
            copied = bytes.len() - reader.remaining();
        }
    }
    if copied == 0 {
        return None;
    }
    out.extend_from_slice(&bytes[copied..]);
    Some(out)
}
