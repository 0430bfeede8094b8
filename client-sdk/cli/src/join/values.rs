//! The values that JSON cannot hold exactly. With `--extended` each is an object of one entry, a
//! *tag*: `{"$bytes":"00ff"}`, `{"$int":"9007199254740993"}` or `{"$float":"NaN"}`.

use roomwire::{Error, Value};

use super::fields::quoted;

/// Many JSON parsers round integers beyond this.
const LARGEST_EXACT: u64 = (1 << 53) - 1;

pub(super) fn add_tags(value: Value) -> Value {
    let tag = |name: &str, text: String| Value::Map([(name.to_owned(), text.into())].into());
    match value {
        Value::Bytes(bytes) => tag("$bytes", to_hex(&bytes)),
        Value::Int(number) if number.unsigned_abs() > LARGEST_EXACT => {
            tag("$int", number.to_string())
        }
        Value::Uint(number) => tag("$int", number.to_string()),
        Value::Float(number) if !number.is_finite() => {
            tag("$float", number.to_string().replace("inf", "Infinity"))
        }
        Value::Array(items) => Value::Array(items.into_iter().map(add_tags).collect()),
        Value::Map(entries) => {
            Value::Map(entries.into_iter().map(|(key, item)| (key, add_tags(item))).collect())
        }
        other => other,
    }
}

pub(super) fn read_tags(value: Value) -> Result<Value, Error> {
    match value {
        Value::Array(items) => {
            items.into_iter().map(read_tags).collect::<Result<_, _>>().map(Value::Array)
        }
        Value::Map(entries) => {
            if let Some((name, content)) = entries.first_key_value()
                && entries.len() == 1
                && ["$bytes", "$int", "$float"].contains(&name.as_str())
            {
                let bad = || Error::invalid(format!("{} is no {name}", quoted(content)));
                return content.as_str().and_then(|text| read_tag(name, text)).ok_or_else(bad);
            }
            let entries = entries.into_iter().map(|(key, item)| Ok((key, read_tags(item)?)));
            entries.collect::<Result<_, _>>().map(Value::Map)
        }
        other => Ok(other),
    }
}

fn read_tag(name: &str, text: &str) -> Option<Value> {
    match name {
        "$bytes" => from_hex(text).map(Value::Bytes),
        "$int" => text.parse().map(Value::Int).or_else(|_| text.parse().map(Value::Uint)).ok(),
        _ => text.parse().ok().map(Value::Float),
    }
}

pub(super) fn to_hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 0xf]);
    digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
}

pub(super) fn from_hex(text: &str) -> Option<Vec<u8>> {
    let digits: Vec<u32> = text.chars().map(|digit| digit.to_digit(16)).collect::<Option<_>>()?;
    let bytes = digits.chunks_exact(2).map(|pair| (pair[0] << 4 | pair[1]) as u8);
    digits.len().is_multiple_of(2).then(|| bytes.collect())
}
