//! Messages as plain MessagePack, through rmpv, which shares no code with our codec above the
//! marker bytes.

use bytes::Bytes;
use rmpv::Value as Plain;
use roomwire_protocol::{Error, Message, RawMessage, split};

/// The depth that messages are decoded with, unless a test is about depth.
pub const DEPTH: usize = 16;

/// Builds a plain array from anything that converts.
macro_rules! array {
    ($($item:expr),*) => { rmpv::Value::Array(vec![$(rmpv::Value::from($item)),*]) };
}
pub(crate) use array;

pub fn read(mut bytes: &[u8]) -> Plain {
    let value = rmpv::decode::read_value(&mut bytes).unwrap();
    assert!(bytes.is_empty(), "bytes follow the value");
    value
}

pub fn write(value: &Plain) -> Bytes {
    let mut out = Vec::new();
    rmpv::encode::write_value(&mut out, value).unwrap();
    out.into()
}

/// The one message in `bytes`.
pub fn frame(bytes: Bytes) -> RawMessage {
    let mut messages = split(bytes).collect::<Result<Vec<_>, _>>().unwrap();
    assert_eq!(messages.len(), 1);
    messages.remove(0)
}

/// Gives a plain message of a known kind to our decoder.
pub fn decode<M: Message>(message: &Plain) -> Result<M, Error> {
    M::decode(&frame(write(message)), DEPTH).map(|known| known.expect("the tag is known"))
}

pub fn items(array: &mut Plain) -> &mut Vec<Plain> {
    let Plain::Array(items) = array else { panic!("{array} is no array") };
    items
}

/// Calls `change` on every scalar of a message but its tag and the keys of its maps.
pub fn change_scalars(message: &mut Plain, change: &mut dyn FnMut(&mut Plain)) {
    fn walk(value: &mut Plain, change: &mut dyn FnMut(&mut Plain)) {
        match value {
            Plain::Array(items) => {
                for item in items.iter_mut() {
                    walk(item, change);
                }
            }
            Plain::Map(entries) => {
                for (_, item) in entries.iter_mut() {
                    walk(item, change);
                }
            }
            scalar => change(scalar),
        }
    }
    for field in items(message)[1..].iter_mut() {
        walk(field, change);
    }
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn unhex(text: &str) -> Bytes {
    let digits: String = text.split_whitespace().collect();
    let byte = |at| u8::from_str_radix(&digits[at..at + 2], 16).unwrap();
    (0..digits.len()).step_by(2).map(byte).collect()
}

/// The notation of the golden file and the manual.
pub fn show(value: &Plain) -> String {
    match value {
        Plain::Binary(bytes) => format!("<{}>", hex(bytes)),
        Plain::Array(items) => {
            format!("[{}]", items.iter().map(show).collect::<Vec<_>>().join(", "))
        }
        Plain::Map(entries) => {
            let entries = entries.iter().map(|(key, value)| format!("{key}: {}", show(value)));
            format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
        }
        scalar => scalar.to_string(),
    }
}
