//! The quota that a room's properties, cached events and objects share.

use std::iter::Sum;
use std::ops::AddAssign;

use bytes::Bytes;
use roomwire_protocol::{Error, ErrorCode, MAX_DEPTH, Message, RelayMessage, split};

use crate::memory::Pressure;

/// What a stored item is reckoned to cost beyond its bytes, so that the quota bounds their number.
const ITEM_OVERHEAD: usize = 128;

/// Decodes a stored item. Each is kept as the message that carries it in a snapshot.
pub(super) fn read_back(stored: &Bytes) -> RelayMessage {
    try_read_back(stored).expect("the room stores only what it has encoded")
}

pub(super) fn try_read_back(stored: &Bytes) -> Option<RelayMessage> {
    let raw = split(stored.clone()).next()?.ok()?;
    RelayMessage::decode(&raw, MAX_DEPTH).ok()?
}

/// What some stored items take up.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Footprint {
    items: usize,
    /// Their encoded messages, which the room's ledger counts too.
    encoded: usize,
    /// Their keys and other side data.
    index: usize,
}

impl Footprint {
    pub(super) fn of(encoded: &[u8], index: usize) -> Self {
        Self { items: 1, encoded: encoded.len(), index }
    }

    pub(super) fn sized(encoded: usize) -> Self {
        Self { items: 1, encoded, index: 0 }
    }

    fn cost(self) -> usize {
        self.encoded + self.index + self.items * ITEM_OVERHEAD
    }
}

impl AddAssign for Footprint {
    fn add_assign(&mut self, more: Self) {
        self.items += more.items;
        self.encoded += more.encoded;
        self.index += more.index;
    }
}

impl Sum for Footprint {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let mut total = Self::default();
        parts.for_each(|part| total += part);
        total
    }
}

#[derive(Debug)]
pub(super) struct Storage {
    limit: usize,
    used: Footprint,
}

impl Storage {
    pub(super) fn new(limit: usize) -> Self {
        Self { limit, used: Footprint::default() }
    }

    pub(super) fn used(&self) -> usize {
        self.used.cost()
    }

    pub(super) fn items(&self) -> usize {
        self.used.items
    }

    /// The memory beside the encoded messages. Tree nodes may be half empty.
    pub(super) fn index_memory(&self) -> usize {
        self.used.index + 2 * self.used.items * ITEM_OVERHEAD
    }

    /// Books a replacement, or refuses it. One that does not grow the room always fits.
    pub(super) fn exchange(
        &mut self,
        freed: Footprint,
        added: Footprint,
        pressure: Pressure,
    ) -> Result<(), Error> {
        if added.cost() > freed.cost() {
            let (after, limit) = (self.used() - freed.cost() + added.cost(), self.limit);
            if after > limit {
                let why = format!(
                    "the room would store {after} bytes, and its limit is {limit}; \
                     delete properties, cached events or objects"
                );
                return Err(Error::new(ErrorCode::Quota, why));
            }
            pressure.admit("more stored data")?;
        }
        self.release(freed);
        self.used += added;
        Ok(())
    }

    /// Books what is held already, whatever the limit.
    pub(super) fn keep_part(&mut self, part: Footprint) {
        self.used += part;
    }

    pub(super) fn release(&mut self, freed: Footprint) {
        self.used.items -= freed.items;
        self.used.encoded -= freed.encoded;
        self.used.index -= freed.index;
    }
}
