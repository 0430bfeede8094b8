//! The quota that a room's properties and cached events share.

use std::ops::AddAssign;

use roomwire_protocol::{Error, ErrorCode};

use crate::memory::Pressure;

/// What a stored item is reckoned to cost beyond its bytes, so that the quota bounds their number.
const ITEM_OVERHEAD: usize = 128;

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
                     delete properties or cached events"
                );
                return Err(Error::new(ErrorCode::Quota, why));
            }
            pressure.admit("more stored data")?;
        }
        self.release(freed);
        self.used += added;
        Ok(())
    }

    pub(super) fn release(&mut self, freed: Footprint) {
        self.used.items -= freed.items;
        self.used.encoded -= freed.encoded;
        self.used.index -= freed.index;
    }
}
