//! How the standard types travel as fields.

use std::time::Duration;

use bytes::Bytes;

use super::{Reader, Token, write};
use crate::Error;

/// A type that can be a field of a message.
pub(crate) trait Field: Sized {
    fn write(&self, out: &mut Vec<u8>);

    fn read(reader: &mut Reader<'_>) -> Result<Self, Error>;

    /// What a nil or missing field means, if it may be either.
    fn absent() -> Option<Self> {
        None
    }

    /// Whether it is written as nil, so that a map can leave its key out.
    fn is_nil(&self) -> bool {
        false
    }

    /// Whether leaving the field off the end of an array says the same as writing it.
    fn is_absent(&self) -> bool {
        self.is_nil()
    }
}

macro_rules! unsigned {
    ($($type:ty),*) => {$(
        impl Field for $type {
            fn write(&self, out: &mut Vec<u8>) {
                write::uint(out, *self as u64);
            }

            fn read(reader: &mut Reader<'_>) -> Result<Self, Error> {
                let value = reader.uint()?;
                let over = |_| Error::invalid(format!("{value} is over {}", Self::MAX));
                Self::try_from(value).map_err(over)
            }
        }
    )*};
}

unsigned!(u16, u32, usize);

impl Field for u64 {
    fn write(&self, out: &mut Vec<u8>) {
        write::uint(out, *self);
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Error> {
        match reader.uint()? {
            value if value < 1 << 53 => Ok(value),
            value => Err(Error::invalid(format!("{value} is not below 2^53"))),
        }
    }
}

impl Field for bool {
    fn write(&self, out: &mut Vec<u8>) {
        write::boolean(out, *self);
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Error> {
        match reader.token()? {
            Token::Bool(value) => Ok(value),
            other => Err(other.unexpected("a boolean")),
        }
    }

    fn absent() -> Option<Self> {
        Some(false)
    }

    fn is_absent(&self) -> bool {
        !self
    }
}

impl Field for String {
    fn write(&self, out: &mut Vec<u8>) {
        write::text(out, self);
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Error> {
        reader.text().map(str::to_owned)
    }
}

impl Field for Bytes {
    fn write(&self, out: &mut Vec<u8>) {
        write::bin(out, self);
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Error> {
        reader.shared_bin()
    }
}

/// Whole milliseconds, rounded up so that a short span never turns into "off".
impl Field for Duration {
    fn write(&self, out: &mut Vec<u8>) {
        write::uint(out, self.as_nanos().div_ceil(1_000_000).min((1 << 53) - 1) as u64);
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Error> {
        u64::read(reader).map(Self::from_millis)
    }
}

impl<T: Field> Field for Option<T> {
    fn write(&self, out: &mut Vec<u8>) {
        match self {
            Some(value) => value.write(out),
            None => write::nil(out),
        }
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Error> {
        if reader.take_nil() { Ok(None) } else { T::read(reader).map(Some) }
    }

    fn absent() -> Option<Self> {
        Some(None)
    }

    fn is_nil(&self) -> bool {
        self.is_none()
    }
}

impl<T: Field> Field for Box<T> {
    fn write(&self, out: &mut Vec<u8>) {
        (**self).write(out);
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Error> {
        T::read(reader).map(Self::new)
    }
}

impl<T: Field> Field for Vec<T> {
    fn write(&self, out: &mut Vec<u8>) {
        write::array(out, self.len());
        for item in self.iter() {
            item.write(out);
        }
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Error> {
        (0..reader.array()?).map(|_| T::read(reader)).collect()
    }

    fn absent() -> Option<Self> {
        Some(Self::new())
    }

    fn is_absent(&self) -> bool {
        self.is_empty()
    }
}
