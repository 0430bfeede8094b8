//! The plain values that properties hold.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fmt;

use serde::de::{DeserializeOwned, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::codec::{Field, Reader, Token, too_deep, write};
use crate::{Error, MAX_DEPTH, payload};

/// A property's value.
///
/// Numbers compare by value, so `1` equals `1.0`: a JavaScript client cannot tell them apart. NaN
/// equals itself, so that it can be the expected value of a conditional write.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Value {
    /// No value. In a patch it deletes the key.
    #[default]
    Nil,
    /// True or false.
    Bool(bool),
    /// A whole number that fits an `i64`.
    Int(i64),
    /// A whole number above `i64::MAX`.
    Uint(u64),
    /// A floating-point number.
    Float(f64),
    /// UTF-8 text.
    Text(String),
    /// Raw bytes.
    Bytes(Vec<u8>),
    /// A list of values.
    Array(Vec<Value>),
    /// Values under text keys.
    Map(BTreeMap<String, Value>),
}

impl Value {
    /// Converts any serde type. Structs become maps; a map whose keys are not text is `invalid`.
    pub fn encode<T: Serialize + ?Sized>(value: &T) -> Result<Self, Error> {
        Self::read(&mut Reader::new(&payload::encode(value)?, MAX_DEPTH))
    }

    /// Converts to any serde type. A whole float reads as an integer, and an integer as a float.
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T, Error> {
        let mut bytes = Vec::new();
        self.write(&mut bytes);
        payload::decode_trusted(&bytes)
    }

    /// Whether this is [`Value::Nil`].
    pub fn is_nil(&self) -> bool {
        matches!(self, Self::Nil)
    }

    /// The text, if this is text.
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    /// Whether arrays and maps nest more than `levels` deep. A scalar has no levels.
    pub(crate) fn is_deeper_than(&self, levels: usize) -> bool {
        let deeper = |item: &Self| item.is_deeper_than(levels - 1);
        match self {
            Self::Array(items) => levels == 0 || items.iter().any(deeper),
            Self::Map(entries) => levels == 0 || entries.values().any(deeper),
            _ => false,
        }
    }

    /// Its exact value, if it is a number with no fraction.
    pub(crate) fn whole_number(&self) -> Option<i128> {
        match *self {
            Self::Int(value) => Some(value.into()),
            Self::Uint(value) => Some(value.into()),
            Self::Float(value) if value.fract() == 0.0 && value.abs() < 1e30 => Some(value as i128),
            _ => None,
        }
    }

    /// The integer of this value, if 64 bits can hold it.
    pub(crate) fn integer(whole: i128) -> Option<Self> {
        match i64::try_from(whole) {
            Ok(signed) => Some(Self::Int(signed)),
            Err(_) => u64::try_from(whole).ok().map(Self::Uint),
        }
    }

    /// The float that is nearest to it, if it is a number.
    pub(crate) fn nearest_float(&self) -> Option<f64> {
        match *self {
            Self::Int(value) => Some(value as f64),
            Self::Uint(value) => Some(value as f64),
            Self::Float(value) => Some(value),
            _ => None,
        }
    }

    /// Orders two numbers by their exact value. `None` if either is NaN or no number.
    pub(crate) fn compare_numbers(&self, other: &Self) -> Option<Ordering> {
        let roughly = self.nearest_float()?.partial_cmp(&other.nearest_float()?)?;
        // Different integers above 2^53 can round to the same float.
        Some(roughly.then_with(|| self.whole_number().cmp(&other.whole_number())))
    }

    fn read_nested(reader: &mut Reader<'_>, levels: usize) -> Result<Self, Error> {
        Ok(match reader.token()? {
            Token::Nil => Self::Nil,
            Token::Bool(value) => Self::Bool(value),
            Token::Uint(value) => value.into(),
            Token::Int(value) => Self::Int(value),
            Token::Float(value) => Self::Float(value),
            Token::Text(bytes) => Reader::utf8(bytes)?.into(),
            Token::Bin(bytes) => Self::Bytes(bytes.to_vec()),
            Token::Array(_) | Token::Map(_) if levels == 0 => {
                return Err(too_deep(reader.max_depth));
            }
            Token::Array(len) => {
                let items = (0..len).map(|_| Self::read_nested(reader, levels - 1));
                Self::Array(items.collect::<Result<_, _>>()?)
            }
            Token::Map(len) => Self::Map(Self::read_entries(reader, len, levels - 1)?),
            other @ Token::Extension => return Err(other.unexpected("a plain value")),
        })
    }

    pub(crate) fn read_entries(
        reader: &mut Reader<'_>,
        len: usize,
        levels: usize,
    ) -> Result<BTreeMap<String, Self>, Error> {
        let entry = |_| {
            let key = String::read(reader).map_err(|error| error.within("a map's key"))?;
            Ok((key, Self::read_nested(reader, levels)?))
        };
        (0..len).map(entry).collect()
    }
}

impl Field for Value {
    fn write(&self, out: &mut Vec<u8>) {
        match self {
            Self::Nil => write::nil(out),
            Self::Bool(value) => write::boolean(out, *value),
            Self::Int(value) => write::int(out, *value),
            Self::Uint(value) => write::uint(out, *value),
            Self::Float(value) => write::float(out, *value),
            Self::Text(value) => write::text(out, value),
            Self::Bytes(value) => write::bin(out, value),
            Self::Array(items) => {
                write::array(out, items.len());
                for item in items {
                    item.write(out);
                }
            }
            Self::Map(entries) => {
                write::map(out, entries.len());
                for (key, value) in entries {
                    write::text(out, key);
                    value.write(out);
                }
            }
        }
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Error> {
        Self::read_nested(reader, reader.max_depth)
    }

    fn absent() -> Option<Self> {
        Some(Self::Nil)
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Nil, Self::Nil) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => a == b || (a.is_nan() && b.is_nan()),
            (Self::Text(a), Self::Text(b)) => a == b,
            (Self::Bytes(a), Self::Bytes(b)) => a == b,
            (Self::Array(a), Self::Array(b)) => a == b,
            (Self::Map(a), Self::Map(b)) => a == b,
            _ => self.whole_number().is_some_and(|a| Some(a) == other.whole_number()),
        }
    }
}

impl Eq for Value {}

macro_rules! from {
    ($variant:ident: $($type:ty),*) => {$(
        impl From<$type> for Value {
            fn from(value: $type) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

from!(Bool: bool);
from!(Int: i8, i16, i32, i64, u8, u16, u32);
from!(Float: f32, f64);
from!(Text: &str, String);
from!(Array: Vec<Value>);

impl From<u64> for Value {
    fn from(value: u64) -> Self {
        i64::try_from(value).map_or(Self::Uint(value), Self::Int)
    }
}

impl From<usize> for Value {
    fn from(value: usize) -> Self {
        (value as u64).into()
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Nil, Into::into)
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Nil => serializer.serialize_unit(),
            Self::Bool(value) => serializer.serialize_bool(*value),
            Self::Int(value) => serializer.serialize_i64(*value),
            Self::Uint(value) => serializer.serialize_u64(*value),
            Self::Float(value) => serializer.serialize_f64(*value),
            Self::Text(value) => serializer.serialize_str(value),
            Self::Bytes(value) => serializer.serialize_bytes(value),
            Self::Array(items) => items.serialize(serializer),
            Self::Map(entries) => entries.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(PlainValue)
    }
}

struct PlainValue;

macro_rules! visit {
    ($($method:ident: $type:ty),*) => {$(
        fn $method<E>(self, value: $type) -> Result<Value, E> {
            Ok(value.into())
        }
    )*};
}

impl<'de> Visitor<'de> for PlainValue {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("nil, a boolean, a number, text, bytes, an array or a map with text keys")
    }

    visit!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Nil)
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Nil)
    }

    fn visit_some<D: Deserializer<'de>>(self, inner: D) -> Result<Value, D::Error> {
        Value::deserialize(inner)
    }

    fn visit_bytes<E>(self, value: &[u8]) -> Result<Value, E> {
        Ok(Value::Bytes(value.to_vec()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Value, A::Error> {
        let items = std::iter::from_fn(|| seq.next_element().transpose());
        items.collect::<Result<_, _>>().map(Value::Array)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let entries = std::iter::from_fn(|| map.next_entry().transpose());
        entries.collect::<Result<_, _>>().map(Value::Map)
    }
}
