//! Turns a game's own types into event payloads and back. The relay never looks inside one.

mod gaps;
mod layout;
mod whole_floats;

use serde::{Deserialize, Serialize};

#[doc(hidden)]
pub use self::layout::{EncodedState, StateEncoder, decode_state};
use crate::codec::Reader;
use crate::{Error, MAX_DEPTH};

/// Writes `value` as MessagePack, as events, calls and checkpoints are. A struct becomes a map by
/// field name, so its fields may be in another order for the reader. A tuple struct is an array.
pub fn encode<T: Serialize + ?Sized>(value: &T) -> Result<Vec<u8>, Error> {
    rmp_serde::to_vec_named(value).map_err(|error| Error::invalid(error.to_string()))
}

/// As [`encode`], but a struct becomes an array of its fields, which keeps movement small. So one
/// that skips a named field, by `skip_serializing_if`, is `invalid`.
pub fn encode_positional<T: Serialize + ?Sized>(value: &T) -> Result<Vec<u8>, Error> {
    gaps::check(value).map_err(|error| Error::invalid(error.to_string()))?;
    rmp_serde::to_vec(value).map_err(|error| Error::invalid(error.to_string()))
}

/// Reads a payload that another player wrote, and so may be anything. A struct is read by name or
/// by position, and an integer as a float. A whole float reads as an integer, unless `T` borrows
/// from the payload.
pub fn decode<'a, T: Deserialize<'a>>(payload: &'a [u8]) -> Result<T, Error> {
    check_one_value(payload)?;
    decode_trusted(payload)
}

/// rmp-serde ignores trailing bytes, and can be made to recurse until the stack runs out.
fn check_one_value(payload: &[u8]) -> Result<(), Error> {
    let mut reader = Reader::new(payload, MAX_DEPTH);
    reader.skip_shallow(MAX_DEPTH).map_err(|error| match error.code {
        crate::ErrorCode::TooDeep => error,
        _ => Error::invalid(error.message),
    })?;
    if reader.remaining() > 0 {
        return Err(Error::invalid(format!("{} bytes follow the value", reader.remaining())));
    }
    Ok(())
}

/// As [`decode`], for bytes that are known to be one value of a safe depth.
pub(crate) fn decode_trusted<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, Error> {
    let decoded = rmp_serde::from_slice(bytes).or_else(|error| {
        let rewritten = whole_floats::as_integers(bytes).ok_or(error)?;
        T::deserialize(&mut rmp_serde::Deserializer::new(&rewritten[..]))
    });
    decoded.map_err(|error| Error::invalid(error.to_string()))
}
