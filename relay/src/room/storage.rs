//! The quota that a room's properties, cached events and objects share.
//!
//! Each item is charged to the actor who wrote it last, and to that actor's address. Nobody can take
//! all of a quota from the others: see [`Storage::check`].

use std::collections::{BTreeMap, BTreeSet};
use std::iter::Sum;
use std::net::IpAddr;
use std::ops::{AddAssign, SubAssign};

use bytes::Bytes;
use roomwire_protocol::{ActorId, Error, ErrorCode, MAX_DEPTH, Message, RelayMessage, split};

use crate::Limits;
use crate::connection::Origin;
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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Footprint {
    items: usize,
    /// Their encoded messages, which the room's ledger counts too.
    encoded: usize,
    /// Their keys and other side data.
    index: usize,
    /// How many of them are cached events, and objects.
    cached: usize,
    objects: usize,
}

impl Footprint {
    pub(super) fn of(encoded: &[u8], index: usize) -> Self {
        Self { index, ..Self::sized(encoded.len()) }
    }

    pub(super) fn sized(encoded: usize) -> Self {
        Self { items: 1, encoded, ..Self::default() }
    }

    pub(super) fn as_cached_event(self) -> Self {
        Self { cached: 1, ..self }
    }

    pub(super) fn as_object(self) -> Self {
        Self { objects: 1, ..self }
    }

    /// The bytes that count towards the quota.
    pub(super) fn cost(self) -> usize {
        self.encoded + self.index + self.items * ITEM_OVERHEAD
    }

    /// The most that the ledger counts for the messages.
    pub(super) fn message_memory(self) -> usize {
        self.encoded + self.items * super::ledger::MOST_OVERHEAD
    }

    /// The memory beside the messages. Tree nodes may be half empty.
    pub(super) fn index_memory(self) -> usize {
        self.index + 2 * self.items * ITEM_OVERHEAD
    }
}

impl AddAssign for Footprint {
    fn add_assign(&mut self, more: Self) {
        self.items += more.items;
        self.encoded += more.encoded;
        self.index += more.index;
        self.cached += more.cached;
        self.objects += more.objects;
    }
}

impl SubAssign for Footprint {
    fn sub_assign(&mut self, less: Self) {
        self.items -= less.items;
        self.encoded -= less.encoded;
        self.index -= less.index;
        self.cached -= less.cached;
        self.objects -= less.objects;
    }
}

impl Sum for Footprint {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let mut total = Self::default();
        for part in parts {
            total += part;
        }
        total
    }
}

/// Some stored items, by the actor that each is charged to.
#[derive(Clone, Debug, Default)]
pub(super) struct Items(Vec<(ActorId, Footprint)>);

impl Items {
    pub(super) fn add(&mut self, author: ActorId, footprint: Footprint) {
        match self.0.last_mut() {
            Some((last, sum)) if *last == author => *sum += footprint,
            _ => self.0.push((author, footprint)),
        }
    }

    fn total_where(&self, wanted: impl Fn(ActorId) -> bool) -> Footprint {
        self.0.iter().filter(|(author, _)| wanted(*author)).map(|&(_, it)| it).sum()
    }
}

impl Extend<(ActorId, Footprint)> for Items {
    fn extend<I: IntoIterator<Item = (ActorId, Footprint)>>(&mut self, items: I) {
        for (author, footprint) in items {
            self.add(author, footprint);
        }
    }
}

impl FromIterator<(ActorId, Footprint)> for Items {
    fn from_iter<I: IntoIterator<Item = (ActorId, Footprint)>>(items: I) -> Self {
        let mut all = Self::default();
        all.extend(items);
        all
    }
}

impl IntoIterator for Items {
    type Item = (ActorId, Footprint);
    type IntoIter = std::vec::IntoIter<Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

/// Who writes.
#[derive(Clone, Copy)]
pub(super) struct Author {
    pub(super) actor: ActorId,
    pub(super) origin: Origin,
    pub(super) is_master: bool,
    pub(super) pressure: Pressure,
}

/// One of the things that a room has a limited amount of.
struct Quota {
    limit: usize,
    measure: fn(Footprint) -> usize,
    unit: &'static str,
    remedy: &'static str,
}

impl Quota {
    /// Whether a write fits, after which the room, the author and its address have these amounts.
    fn check(&self, [room, own, address]: [usize; 3], is_master: bool) -> Result<(), Error> {
        let Self { limit, unit, remedy, .. } = *self;
        let free = limit.saturating_sub(room);
        let leaves_enough = is_master || (own.div_ceil(3) <= free && address.div_ceil(7) <= free);
        let is_reserved = match is_master {
            true => own.max(address) <= limit / 4,
            false => own <= limit / 256 && address <= limit / 8,
        };
        if (room <= limit && leaves_enough) || (is_reserved && room / 2 < limit) {
            return Ok(());
        }
        let why = if room > limit {
            format!("the room would have {room} {unit}, and its limit is {limit}; {remedy}")
        } else {
            format!(
                "this actor would have {own} {unit} of the room's {limit}, and must leave some \
                 for the others; {remedy}, or have the master store it"
            )
        };
        Err(Error::new(ErrorCode::Quota, why))
    }
}

pub(super) struct Storage {
    quotas: [Quota; 3],
    used: Footprint,
    /// Each keeps the address that it had when it began to store, and stays after it has left.
    authors: BTreeMap<ActorId, (Origin, Footprint)>,
    addresses: BTreeMap<IpAddr, Footprint>,
    changed_addresses: BTreeSet<IpAddr>,
}

impl Storage {
    pub(super) fn new(limits: &Limits) -> Self {
        let quotas = [
            Quota {
                limit: limits.cached_events,
                measure: |footprint| footprint.cached,
                unit: "cached events",
                remedy: "remove some, or use keys",
            },
            Quota {
                limit: limits.objects,
                measure: |footprint| footprint.objects,
                unit: "objects",
                remedy: "despawn some",
            },
            Quota {
                limit: limits.room_storage,
                measure: Footprint::cost,
                unit: "bytes stored",
                remedy: "delete properties, cached events or objects",
            },
        ];
        Self {
            quotas,
            used: Footprint::default(),
            authors: BTreeMap::new(),
            addresses: BTreeMap::new(),
            changed_addresses: BTreeSet::new(),
        }
    }

    pub(super) fn used(&self) -> Footprint {
        self.used
    }

    pub(super) fn items(&self) -> usize {
        self.used.items
    }

    pub(super) fn used_by(&self, address: IpAddr) -> Footprint {
        self.addresses.get(&address).copied().unwrap_or_default()
    }

    /// The addresses whose use has changed since the last call.
    pub(super) fn take_changed_addresses(&mut self) -> BTreeSet<IpAddr> {
        std::mem::take(&mut self.changed_addresses)
    }

    pub(super) fn has_changed_addresses(&self) -> bool {
        !self.changed_addresses.is_empty()
    }

    /// The address that each author's items are charged to.
    pub(super) fn origins(&self) -> impl Iterator<Item = (ActorId, Origin)> {
        self.authors.iter().map(|(&actor, &(origin, _))| (actor, origin))
    }

    fn origin_of(&self, author: ActorId) -> Option<Origin> {
        self.authors.get(&author).map(|&(origin, _)| origin)
    }

    /// Checks that `added` may replace `freed`. What does not grow the room always may.
    ///
    /// The master may fill a quota. Any other actor may have three times what it leaves free, and an
    /// address seven times. However full the room is, each actor may have a 256th of the quota, and
    /// the master a quarter.
    pub(super) fn check(
        &self,
        author: Author,
        freed: &Items,
        added: Footprint,
    ) -> Result<(), Error> {
        let all_freed = freed.total_where(|_| true);
        for quota in &self.quotas {
            let measure = quota.measure;
            if measure(added) <= measure(all_freed) {
                continue;
            }
            let (origin, own) = self
                .authors
                .get(&author.actor)
                .copied()
                .unwrap_or((author.origin, Footprint::default()));
            let after = |used, freed| measure(used) + measure(added) - measure(freed);
            let address = origin.address().map_or(0, |address| {
                let is_there = |actor| self.origin_of(actor) == Some(origin);
                after(self.used_by(address), freed.total_where(is_there))
            });
            let own = after(own, freed.total_where(|actor| actor == author.actor));
            quota.check([after(self.used, all_freed), own, address], author.is_master)?;
        }
        if added.cost() > all_freed.cost() {
            author.pressure.admit("more stored data")?;
        }
        Ok(())
    }

    /// Books a replacement, or refuses it.
    pub(super) fn exchange(
        &mut self,
        author: Author,
        freed: Items,
        added: Footprint,
    ) -> Result<(), Error> {
        if freed.0 != [(author.actor, added)] {
            self.check(author, &freed, added)?;
            self.release(freed);
            self.book(author.actor, author.origin, added);
        }
        Ok(())
    }

    /// Books what is held already, whatever the limits.
    pub(super) fn book(&mut self, author: ActorId, origin: Origin, added: Footprint) {
        if added == Footprint::default() {
            return;
        }
        let (origin, own) = self.authors.entry(author).or_insert((origin, Footprint::default()));
        *own += added;
        self.used += added;
        if let Some(address) = origin.address() {
            *self.addresses.entry(address).or_default() += added;
            self.changed_addresses.insert(address);
        }
    }

    pub(super) fn release(&mut self, freed: Items) {
        for (author, freed) in freed {
            let (origin, own) = self.authors.get_mut(&author).expect("each item was booked");
            *own -= freed;
            self.used -= freed;
            if let Some(address) = origin.address() {
                let used = self.addresses.get_mut(&address).expect("booked with its author");
                *used -= freed;
                if used.items == 0 {
                    self.addresses.remove(&address);
                }
                self.changed_addresses.insert(address);
            }
            if own.items == 0 {
                self.authors.remove(&author);
            }
        }
    }
}
