//! Reads MessagePack from untrusted bytes. A length field alone never causes an allocation.

use bytes::Bytes;
use rmp::Marker;

use super::Field;
use crate::{Error, ErrorCode};

/// One MessagePack item; for arrays and maps, only the header.
#[derive(Clone, Copy)]
pub(crate) enum Token<'a> {
    Nil,
    Bool(bool),
    Uint(u64),
    Int(i64),
    Float(f64),
    Text(&'a [u8]),
    Bin(&'a [u8]),
    Array(usize),
    Map(usize),
    Extension,
}

impl Token<'_> {
    /// The error for finding this where `wanted` belongs.
    pub(crate) fn unexpected(self, wanted: &str) -> Error {
        let found = match self {
            Self::Nil => "nil",
            Self::Bool(_) => "a boolean",
            Self::Uint(_) => "an integer",
            Self::Int(_) => "a negative integer",
            Self::Float(_) => "a float",
            Self::Text(_) => "text",
            Self::Bin(_) => "bytes",
            Self::Array(_) => "an array",
            Self::Map(_) => "a map",
            Self::Extension => "an extension type",
        };
        Error::invalid(format!("expected {wanted}, found {found}"))
    }

    /// How many items follow as this one's contents.
    fn children(self) -> usize {
        match self {
            Self::Array(len) => len,
            Self::Map(len) => len * 2,
            _ => 0,
        }
    }
}

pub(crate) fn too_deep(limit: usize) -> Error {
    Error::new(
        ErrorCode::TooDeep,
        format!("a value nests more than {limit} arrays or maps; flatten it"),
    )
}

fn cut_short() -> Error {
    Error::protocol("the MessagePack ends in the middle of a value")
}

pub(crate) struct Reader<'a> {
    rest: &'a [u8],
    /// The buffer that `rest` lies in, where payloads may share it.
    source: Option<&'a Bytes>,
    pub(crate) max_depth: usize,
    /// Whether an unknown choice reads as its fallback. A client must live with what a newer relay
    /// says; a relay must not do something other than what it was asked.
    pub(crate) is_lenient: bool,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(bytes: &'a [u8], max_depth: usize) -> Self {
        Self { rest: bytes, source: None, max_depth, is_lenient: false }
    }

    pub(crate) fn sharing(source: &'a Bytes, max_depth: usize) -> Self {
        Self { rest: source, source: Some(source), max_depth, is_lenient: false }
    }

    pub(crate) fn remaining(&self) -> usize {
        self.rest.len()
    }

    fn take(&mut self, len: usize) -> Result<&'a [u8], Error> {
        self.rest.split_off(..len).ok_or_else(cut_short)
    }

    fn number(&mut self, width: usize) -> Result<u64, Error> {
        Ok(self.take(width)?.iter().fold(0, |sum, &byte| sum << 8 | u64::from(byte)))
    }

    /// A count of bytes or items. Each takes at least a byte, so a false claim fails here.
    fn length(&mut self, width: usize) -> Result<usize, Error> {
        let len = self.number(width)?;
        if len > self.rest.len() as u64 { Err(cut_short()) } else { Ok(len as usize) }
    }

    fn sized(&mut self, width: usize) -> Result<&'a [u8], Error> {
        let len = self.length(width)?;
        self.take(len)
    }

    fn signed(&mut self, width: usize) -> Result<Token<'a>, Error> {
        let shift = 64 - 8 * width;
        let value = (self.number(width)? << shift) as i64 >> shift;
        Ok(u64::try_from(value).map_or(Token::Int(value), Token::Uint))
    }

    fn extension(&mut self, len: usize) -> Result<Token<'a>, Error> {
        self.take(len + 1).map(|_| Token::Extension)
    }

    /// Most items of most messages are small numbers, which this reads without a call.
    #[inline(always)]
    pub(crate) fn token(&mut self) -> Result<Token<'a>, Error> {
        let (token, rest) = match *self.rest {
            [value @ 0..=0x7f, ref rest @ ..] => (Token::Uint(value.into()), rest),
            [len @ 0x90..=0x9f, ref rest @ ..] => (Token::Array((len & 0x0f).into()), rest),
            _ => return self.any_token(),
        };
        self.rest = rest;
        Ok(token)
    }

    fn any_token(&mut self) -> Result<Token<'a>, Error> {
        Ok(match Marker::from_u8(self.take(1)?[0]) {
            Marker::Null => Token::Nil,
            Marker::False => Token::Bool(false),
            Marker::True => Token::Bool(true),
            Marker::FixPos(value) => Token::Uint(value.into()),
            Marker::FixNeg(value) => Token::Int(value.into()),
            Marker::U8 => Token::Uint(self.number(1)?),
            Marker::U16 => Token::Uint(self.number(2)?),
            Marker::U32 => Token::Uint(self.number(4)?),
            Marker::U64 => Token::Uint(self.number(8)?),
            Marker::I8 => self.signed(1)?,
            Marker::I16 => self.signed(2)?,
            Marker::I32 => self.signed(4)?,
            Marker::I64 => self.signed(8)?,
            Marker::F32 => Token::Float(f32::from_bits(self.number(4)? as u32).into()),
            Marker::F64 => Token::Float(f64::from_bits(self.number(8)?)),
            Marker::FixStr(len) => Token::Text(self.take(len.into())?),
            Marker::Str8 => Token::Text(self.sized(1)?),
            Marker::Str16 => Token::Text(self.sized(2)?),
            Marker::Str32 => Token::Text(self.sized(4)?),
            Marker::Bin8 => Token::Bin(self.sized(1)?),
            Marker::Bin16 => Token::Bin(self.sized(2)?),
            Marker::Bin32 => Token::Bin(self.sized(4)?),
            Marker::FixArray(len) => Token::Array(len.into()),
            Marker::Array16 => Token::Array(self.length(2)?),
            Marker::Array32 => Token::Array(self.length(4)?),
            Marker::FixMap(len) => Token::Map(len.into()),
            Marker::Map16 => Token::Map(self.length(2)?),
            Marker::Map32 => Token::Map(self.length(4)?),
            Marker::FixExt1 => self.extension(1)?,
            Marker::FixExt2 => self.extension(2)?,
            Marker::FixExt4 => self.extension(4)?,
            Marker::FixExt8 => self.extension(8)?,
            Marker::FixExt16 => self.extension(16)?,
            Marker::Ext8 => self.length(1).and_then(|len| self.extension(len))?,
            Marker::Ext16 => self.length(2).and_then(|len| self.extension(len))?,
            Marker::Ext32 => self.length(4).and_then(|len| self.extension(len))?,
            Marker::Reserved => return Err(Error::protocol("the byte 0xc1 is not MessagePack")),
        })
    }

    /// Passes over `items` whole values of any depth, without recursion.
    pub(crate) fn skip(&mut self, mut items: usize) -> Result<(), Error> {
        while items > 0 {
            items = (items - 1).saturating_add(self.token()?.children());
        }
        Ok(())
    }

    /// Passes over one whole value, which may nest `levels` deep.
    pub(crate) fn skip_shallow(&mut self, levels: usize) -> Result<(), Error> {
        let token = self.token()?;
        if matches!(token, Token::Array(_) | Token::Map(_)) {
            let levels = levels.checked_sub(1).ok_or_else(|| too_deep(self.max_depth))?;
            for _ in 0..token.children() {
                self.skip_shallow(levels)?;
            }
        }
        Ok(())
    }

    pub(crate) fn is_at_array(&self) -> bool {
        let marker = self.rest.first().map(|&byte| Marker::from_u8(byte));
        matches!(marker, Some(Marker::FixArray(_) | Marker::Array16 | Marker::Array32))
    }

    /// Takes the next item if it is nil.
    pub(crate) fn take_nil(&mut self) -> bool {
        let nil = self.rest.first() == Some(&Marker::Null.to_u8());
        self.rest = &self.rest[usize::from(nil)..];
        nil
    }

    #[inline]
    pub(crate) fn uint(&mut self) -> Result<u64, Error> {
        const EXACT_IN_JAVASCRIPT: f64 = (1u64 << 53) as f64;
        match self.token()? {
            Token::Uint(value) => Ok(value),
            // JavaScript's encoders write whole numbers above 2^32 as floats.
            Token::Float(value)
                if value.fract() == 0.0 && (0.0..EXACT_IN_JAVASCRIPT).contains(&value) =>
            {
                Ok(value as u64)
            }
            other => Err(other.unexpected("a whole number from 0 up")),
        }
    }

    pub(crate) fn utf8(bytes: &[u8]) -> Result<&str, Error> {
        str::from_utf8(bytes).map_err(|_| Error::invalid("text is not UTF-8; send it as bytes"))
    }

    pub(crate) fn text(&mut self) -> Result<&'a str, Error> {
        match self.token()? {
            Token::Text(bytes) => Self::utf8(bytes),
            other => Err(other.unexpected("text")),
        }
    }

    pub(crate) fn bin(&mut self) -> Result<&'a [u8], Error> {
        match self.token()? {
            Token::Bin(bytes) => Ok(bytes),
            other => Err(other.unexpected("bytes")),
        }
    }

    pub(crate) fn shared_bin(&mut self) -> Result<Bytes, Error> {
        let bytes = self.bin()?;
        Ok(self.source.map_or_else(|| Bytes::copy_from_slice(bytes), |all| all.slice_ref(bytes)))
    }

    pub(crate) fn array(&mut self) -> Result<usize, Error> {
        match self.token()? {
            Token::Array(len) => Ok(len),
            other => Err(other.unexpected("an array")),
        }
    }

    pub(crate) fn map(&mut self) -> Result<usize, Error> {
        match self.token()? {
            Token::Map(len) => Ok(len),
            other => Err(other.unexpected("a map")),
        }
    }
}

/// The positional fields of an array. Missing ones read as nil, and extra ones are ignored.
pub(crate) struct Fields<'r, 'a> {
    reader: &'r mut Reader<'a>,
    left: usize,
}

impl<'r, 'a> Fields<'r, 'a> {
    pub(crate) fn open(reader: &'r mut Reader<'a>) -> Result<Self, Error> {
        let left = reader.array()?;
        Ok(Self { reader, left })
    }

    pub(crate) fn skip_tag(&mut self) -> Result<(), Error> {
        self.left = self.left.saturating_sub(1);
        self.reader.token().map(drop)
    }

    #[inline]
    pub(crate) fn next<T: Field>(&mut self, name: &str) -> Result<T, Error> {
        let present = self.left > 0;
        self.left -= usize::from(present);
        let field = if present && !self.reader.take_nil() {
            T::read(self.reader)
        } else {
            T::absent().ok_or_else(|| Error::invalid("missing"))
        };
        field.map_err(|error| error.within(name))
    }

    pub(crate) fn finish(self) -> Result<(), Error> {
        self.reader.skip(self.left)
    }
}
