//! The quota that a room's properties, cached events and objects share.
//!
//! Each item is charged to the actor who wrote it last, and to that actor's address. Nobody can take
//! all of a quota from the others: see [`Storage::check`].

use std::collections::{BTreeMap, BTreeSet};
use std::iter::Sum;
use std::net::IpAddr;
use std::ops::{AddAssign, SubAssign};

use roomwire_protocol::{ActorId, Error, ErrorCode};

use crate::Limits;
use crate::connection::Origin;
use crate::memory::Pressure;
use crate::saved::Change;

/// What a stored item counts as beyond its bytes, so that the quota bounds their number.
const ITEM_OVERHEAD: usize = 128;

/// What some stored items take up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Footprint {
    items: usize,
    /// Their encoded messages, which the room's message pool counts too.
    encoded: usize,
    /// Their keys and other side data.
    index: usize,
    /// How many of them are cached events, and objects.
    cached: usize,
    objects: usize,
}

impl Footprint {
    pub(crate) fn of(encoded: &[u8], index: usize) -> Self {
        Self { index, ..Self::sized(encoded.len()) }
    }

    pub(crate) fn sized(encoded: usize) -> Self {
        Self { items: 1, encoded, ..Self::default() }
    }

    pub(crate) fn as_cached_event(self) -> Self {
        Self { cached: 1, ..self }
    }

    pub(crate) fn as_object(self) -> Self {
        Self { objects: 1, ..self }
    }

    /// The bytes that count towards the quota.
    pub(crate) fn cost(self) -> usize {
        self.encoded + self.index + self.items * ITEM_OVERHEAD
    }

    /// The most that the message pool counts for the messages.
    pub(crate) fn message_memory(self) -> usize {
        self.encoded + self.items * super::pool::MOST_OVERHEAD
    }

    /// The memory beside the messages. Tree nodes may be half empty.
    pub(crate) fn index_memory(self) -> usize {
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
pub(crate) struct Items(Vec<(ActorId, Footprint)>);

impl Items {
    pub(crate) fn add(&mut self, author: ActorId, footprint: Footprint) {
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
pub(crate) struct Author {
    pub(crate) actor: ActorId,
    pub(crate) origin: Origin,
    pub(crate) is_master: bool,
    pub(crate) pressure: Pressure,
}

/// One of the things that a room has a limited amount of.
struct StorageLimit {
    limit: usize,
    measure: fn(Footprint) -> usize,
    unit: &'static str,
    remedy: &'static str,
}

impl StorageLimit {
    /// Checks a write after which the room, the author and its address would have these amounts.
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

pub(crate) struct Storage {
    limits: [StorageLimit; 3],
    used: Footprint,
    /// An author is charged at the address that it had when it first stored something. It stays
    /// here after leaving the room, for as long as any of its items do.
    authors: BTreeMap<ActorId, (Origin, Footprint)>,
    addresses: BTreeMap<IpAddr, Footprint>,
    changed_addresses: BTreeSet<IpAddr>,
    /// Those who have entered or left `authors` since the journal last heard.
    changed_authors: BTreeSet<ActorId>,
}

impl Storage {
    pub(crate) fn new(limits: &Limits) -> Self {
        let limits = [
            StorageLimit {
                limit: limits.cached_events,
                measure: |footprint| footprint.cached,
                unit: "cached events",
                remedy: "remove some, or use keys",
            },
            StorageLimit {
                limit: limits.objects,
                measure: |footprint| footprint.objects,
                unit: "objects",
                remedy: "despawn some",
            },
            StorageLimit {
                limit: limits.room_storage,
                measure: Footprint::cost,
                unit: "bytes stored",
                remedy: "delete properties, cached events or objects",
            },
        ];
        Self {
            limits,
            used: Footprint::default(),
            authors: BTreeMap::new(),
            addresses: BTreeMap::new(),
            changed_addresses: BTreeSet::new(),
            changed_authors: BTreeSet::new(),
        }
    }

    pub(crate) fn used(&self) -> Footprint {
        self.used
    }

    pub(crate) fn items(&self) -> usize {
        self.used.items
    }

    pub(crate) fn used_by(&self, address: IpAddr) -> Footprint {
        self.addresses.get(&address).copied().unwrap_or_default()
    }

    pub(crate) fn pop_changed_address(&mut self) -> Option<IpAddr> {
        self.changed_addresses.pop_first()
    }

    /// The address that each author's items are charged to.
    pub(crate) fn origins(&self) -> impl Iterator<Item = (ActorId, Origin)> {
        self.authors.iter().map(|(&actor, &(origin, _))| (actor, origin))
    }

    pub(crate) fn take_changes(&mut self, list: &mut Vec<Change>) {
        for author in std::mem::take(&mut self.changed_authors) {
            list.push(match self.origin_of(author) {
                Some(origin) => Change::Author(author, origin.address()),
                None => Change::AuthorGone(author),
            });
        }
    }

    pub(crate) fn forget_changes(&mut self) {
        self.changed_authors.clear();
    }

    fn origin_of(&self, author: ActorId) -> Option<Origin> {
        self.authors.get(&author).map(|&(origin, _)| origin)
    }

    /// Checks that `added` may replace `freed`. What does not grow the room always may.
    ///
    /// The master may fill a quota. Any other actor may have three times what it leaves free, and an
    /// address seven times. However full the room is, each actor may have a 256th of the quota, and
    /// the master a quarter.
    pub(crate) fn check(
        &self,
        author: Author,
        freed: &Items,
        added: Footprint,
    ) -> Result<(), Error> {
        let all_freed = freed.total_where(|_| true);
        for limit in &self.limits {
            let measure = limit.measure;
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
            limit.check([after(self.used, all_freed), own, address], author.is_master)?;
        }
        if added.cost() > all_freed.cost() {
            author.pressure.admit("more stored data")?;
        }
        Ok(())
    }

    /// Charges for `added` in place of `freed`, or refuses to.
    pub(crate) fn replace(
        &mut self,
        author: Author,
        freed: Items,
        added: Footprint,
    ) -> Result<(), Error> {
        if freed.0 != [(author.actor, added)] {
            self.check(author, &freed, added)?;
            self.release(freed);
            self.add(author.actor, author.origin, added);
        }
        Ok(())
    }

    /// Charges for items without checking the limits.
    pub(crate) fn add(&mut self, author: ActorId, origin: Origin, added: Footprint) {
        if added == Footprint::default() {
            return;
        }
        let (origin, own) = self.authors.entry(author).or_insert((origin, Footprint::default()));
        if own.items == 0 {
            self.changed_authors.insert(author);
        }
        *own += added;
        self.used += added;
        if let Some(address) = origin.address() {
            *self.addresses.entry(address).or_default() += added;
            self.changed_addresses.insert(address);
        }
    }

    pub(crate) fn release(&mut self, freed: Items) {
        for (author, freed) in freed {
            let (origin, own) = self.authors.get_mut(&author).expect("each item was charged for");
            *own -= freed;
            self.used -= freed;
            if let Some(address) = origin.address() {
                let used = self.addresses.get_mut(&address).expect("charged with its author");
                *used -= freed;
                if used.items == 0 {
                    self.addresses.remove(&address);
                }
                self.changed_addresses.insert(address);
            }
            if own.items == 0 {
                self.authors.remove(&author);
                self.changed_authors.insert(author);
            }
        }
    }
}
