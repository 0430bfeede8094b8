//! Finds the protocol messages inside one WebSocket message.

use bytes::Bytes;

use super::{Reader, Token};
use crate::Error;

/// A message of either direction.
pub trait Message: Sized {
    /// The name and tag of every message of this direction.
    const KINDS: &[(&str, u64)];

    /// The number that starts this message on the wire.
    fn tag(&self) -> u64;

    /// Appends the message to `out`.
    fn encode(&self, out: &mut Vec<u8>);

    /// Reads a message whose values nest at most `max_depth` deep; `None` if its tag is unknown.
    /// An error concerns this message alone: the stream is intact.
    fn decode(raw: &RawMessage, max_depth: usize) -> Result<Option<Self>, Error>;

    /// The message on its own, in a buffer with no spare capacity.
    fn to_bytes(&self) -> Bytes {
        let mut out = Vec::with_capacity(32);
        self.encode(&mut out);
        out.into_boxed_slice().into()
    }
}

/// A well-framed message whose fields have not been read yet.
#[derive(Clone, Debug)]
pub struct RawMessage {
    tag: u64,
    bytes: Bytes,
}

impl RawMessage {
    /// The number that says which message this is.
    pub fn tag(&self) -> u64 {
        self.tag
    }

    /// Whether the message is part of the reliable stream. This is the tag's lowest bit, so it can
    /// be read even from a message of an unknown kind.
    pub fn counts(&self) -> bool {
        self.tag & 1 == 1
    }

    /// A copy that does not keep its whole batch in memory.
    pub fn detached(&self) -> Self {
        Self { tag: self.tag, bytes: Bytes::copy_from_slice(&self.bytes) }
    }

    /// The whole message as it arrived.
    pub fn bytes(&self) -> &Bytes {
        &self.bytes
    }
}

/// Walks the messages in `batch`. Broken framing gives one `protocol_error` and ends the walk.
pub fn split(batch: Bytes) -> Split {
    Split { rest: batch }
}

/// The iterator of [`split`].
#[derive(Debug)]
pub struct Split {
    rest: Bytes,
}

impl Split {
    fn take_message(&mut self) -> Result<RawMessage, Error> {
        let no_tag = || Error::protocol("a message must be an array that starts with its tag");
        let mut reader = Reader::new(&self.rest, 0);
        let Token::Array(len @ 1..) = reader.token()? else { return Err(no_tag()) };
        let Token::Uint(tag) = reader.token()? else { return Err(no_tag()) };
        reader.skip(len - 1)?;
        let end = self.rest.len() - reader.remaining();
        Ok(RawMessage { tag, bytes: self.rest.split_to(end) })
    }
}

impl Iterator for Split {
    type Item = Result<RawMessage, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        (!self.rest.is_empty()).then(|| self.take_message().inspect_err(|_| self.rest.clear()))
    }
}
