//! A state's *layout*: the names of its structs' fields, which the state itself leaves out.
//!
//! The writer learns the layout from the values that it encodes, and sends it when it changes. The
//! reader puts the names back and decodes by name, so the order of its own fields does not matter.

mod learning;
mod naming;

use std::collections::BTreeMap;

use bytes::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::codec::{Reader, write};
use crate::{Error, MAX_DEPTH, StateWrite};

/// The longest name of a field. It bounds how much larger a state gets with its names put back.
const LONGEST_NAME: usize = 64;

/// The first item of each kind of shape on the wire.
const STRUCT: u64 = 0;
const LIST: u64 = 1;
const TUPLE: u64 = 2;
const MAP: u64 = 3;
const ENUM: u64 = 4;

/// What is known of the values at one place in a state.
#[derive(Clone, Debug, Default)]
enum Shape<'a> {
    /// They have had no parts so far.
    #[default]
    Plain,
    Struct(Vec<(&'a str, Self)>),
    List(Box<Self>),
    Tuple(Vec<Self>),
    /// The keys and the values.
    Map(Box<[Self; 2]>),
    /// The contents of each variant.
    Enum(BTreeMap<&'a str, Self>),
}

impl<'a> Shape<'a> {
    fn has_names(&self) -> bool {
        match self {
            Self::Plain => false,
            Self::Struct(_) => true,
            Self::List(item) => item.has_names(),
            Self::Tuple(items) => items.iter().any(Self::has_names),
            Self::Map(parts) => parts.iter().any(Self::has_names),
            Self::Enum(variants) => variants.values().any(Self::has_names),
        }
    }

    /// Whether the two name the same fields in the same order, wherever both name any.
    fn agrees_with(&self, other: &Self) -> bool {
        let all_agree = |a: &[Self], b: &[Self]| a.iter().zip(b).all(|(a, b)| a.agrees_with(b));
        match (self, other) {
            (Self::Plain, _) | (_, Self::Plain) => true,
            (Self::Struct(a), Self::Struct(b)) => {
                a.len() == b.len()
                    && a.iter().zip(b).all(|(a, b)| a.0 == b.0 && a.1.agrees_with(&b.1))
            }
            (Self::List(a), Self::List(b)) => a.agrees_with(b),
            (Self::Tuple(a), Self::Tuple(b)) => all_agree(a, b),
            (Self::Map(a), Self::Map(b)) => all_agree(&a[..], &b[..]),
            (Self::Enum(a), Self::Enum(b)) => {
                a.iter().all(|(name, a)| b.get(name).is_none_or(|b| a.agrees_with(b)))
            }
            _ => false,
        }
    }

    fn write(&self, out: &mut Vec<u8>) {
        match self {
            Self::Plain => write::nil(out),
            _ if !self.has_names() => write::nil(out),
            Self::Struct(fields) => {
                Self::write_named(out, STRUCT, fields.iter().map(|(name, shape)| (*name, shape)))
            }
            Self::List(item) => Self::write_parts(out, LIST, std::slice::from_ref(item)),
            Self::Tuple(items) => Self::write_parts(out, TUPLE, items),
            Self::Map(parts) => Self::write_parts(out, MAP, &parts[..]),
            Self::Enum(variants) => {
                let named = variants.iter().filter(|(_, shape)| shape.has_names());
                let named: Vec<_> = named.map(|(name, shape)| (*name, shape)).collect();
                Self::write_named(out, ENUM, named.into_iter());
            }
        }
    }

    fn write_parts(out: &mut Vec<u8>, kind: u64, parts: &[Self]) {
        write::array(out, 1 + parts.len());
        write::uint(out, kind);
        for part in parts {
            part.write(out);
        }
    }

    fn write_named<'s>(
        out: &mut Vec<u8>,
        kind: u64,
        parts: impl ExactSizeIterator<Item = (&'s str, &'s Shape<'s>)>,
    ) {
        write::array(out, 1 + 2 * parts.len());
        write::uint(out, kind);
        for (name, part) in parts {
            write::text(out, name);
            part.write(out);
        }
    }

    fn parse(layout: &'a [u8]) -> Result<Self, Error> {
        Reader::new(layout, MAX_DEPTH).skip_shallow(MAX_DEPTH)?;
        Self::read(&mut Reader::new(layout, MAX_DEPTH))
    }

    fn read(reader: &mut Reader<'a>) -> Result<Self, Error> {
        if reader.take_nil() {
            return Ok(Self::Plain);
        }
        let len =
            reader.array()?.checked_sub(1).ok_or_else(|| Error::invalid("a shape is empty"))?;
        Ok(match reader.uint()? {
            STRUCT if len % 2 == 0 => Self::Struct(Self::read_named(reader, len / 2)?),
            LIST if len == 1 => Self::List(Box::new(Self::read(reader)?)),
            TUPLE => Self::Tuple((0..len).map(|_| Self::read(reader)).collect::<Result<_, _>>()?),
            MAP if len == 2 => Self::Map(Box::new([Self::read(reader)?, Self::read(reader)?])),
            ENUM if len % 2 == 0 => {
                Self::Enum(Self::read_named(reader, len / 2)?.into_iter().collect())
            }
            kind => return Err(Error::invalid(format!("no shape of kind {kind} has {len} items"))),
        })
    }

    fn read_named(reader: &mut Reader<'a>, count: usize) -> Result<Vec<(&'a str, Self)>, Error> {
        let mut parts = Vec::with_capacity(count);
        for _ in 0..count {
            let name = reader.text()?;
            if name.len() > LONGEST_NAME {
                return Err(Error::invalid(format!("a name is over {LONGEST_NAME} bytes")));
            }
            parts.push((name, Self::read(reader)?));
        }
        Ok(parts)
    }
}

/// A state as it travels.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EncodedState {
    /// The value.
    pub bytes: Bytes,
    /// The names that `bytes` leaves out, if it has any struct.
    pub layout: Option<Bytes>,
}

/// Encodes one object's states. It remembers what it has seen, so a list that empties or an enum
/// that changes its variant back does not change the layout.
#[derive(Clone, Debug, Default)]
pub struct StateEncoder {
    shape: Shape<'static>,
    layout: Option<Bytes>,
}

impl StateEncoder {
    /// Writes `value` by position. One that no layout describes, such as a list of an untagged
    /// enum's different structs or a struct that skips a field, is written by name instead.
    pub fn encode<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<EncodedState, Error> {
        // The second try starts afresh, in case the value only disagrees with earlier ones.
        if let Ok(bytes) = super::encode_positional(value)
            && (self.learn(value) || self.learn(value))
        {
            return Ok(EncodedState { bytes: bytes.into(), layout: self.layout.clone() });
        }
        Ok(EncodedState { bytes: super::encode(value)?.into(), layout: None })
    }

    /// The names in all that it has encoded or learnt, if there were any.
    pub fn layout(&self) -> Option<&Bytes> {
        self.layout.as_ref()
    }

    /// Whether states of another writer's `layout` can be read by position, as far as this knows.
    pub fn agrees_with(&self, layout: &[u8]) -> bool {
        Shape::parse(layout).is_ok_and(|other| other.agrees_with(&self.shape))
    }

    /// Extends the layout to describe `value`. If it cannot, it forgets all and returns false.
    pub fn learn<T: Serialize + ?Sized>(&mut self, value: &T) -> bool {
        let has_grown = learning::learn(&mut self.shape, value);
        if has_grown == Some(true) && self.shape.has_names() {
            let mut layout = Vec::new();
            self.shape.write(&mut layout);
            self.layout = Some(layout.into());
        }
        let fits = self.layout.as_ref().is_none_or(|it| it.len() <= StateWrite::MAX_LAYOUT);
        if has_grown.is_none() || !fits {
            *self = Self::default();
            return false;
        }
        true
    }
}

/// Reads a state by the names in its layout, or as [`decode`](super::decode) does if it has none.
pub fn decode_state<T: DeserializeOwned>(state: &[u8], layout: Option<&[u8]>) -> Result<T, Error> {
    let Some(layout) = layout else { return super::decode(state) };
    let shape = Shape::parse(layout)
        .map_err(|error| Error::invalid(format!("its layout is damaged: {}", error.message)))?;
    super::check_one_value(state)?;
    super::decode_trusted(&naming::with_names(state, &shape)?)
}
