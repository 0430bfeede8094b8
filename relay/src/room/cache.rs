//! Events and calls kept for those who join later.

use std::collections::BTreeMap;

use bytes::Bytes;
use roomwire_protocol::{ActorId, Cache, CacheFilter, CacheOwner, Error, ObjectId, Owner, Target};

use super::Room;
use super::events::Audience;
use super::seats::Seat;
use super::storage::{Footprint, Items};
use crate::saved::Unreadable;
use crate::saved::record::{self, Shelf};

/// What kind of event or call an entry is.
#[derive(Clone, Copy)]
pub(super) struct Subject {
    pub(super) code: u16,
    /// The object that a call is on.
    pub(super) object: Option<ObjectId>,
}

/// Keys are each owner's own, so that no actor can overwrite another's, and each object's too.
type Slot = (Owner, Option<ObjectId>, String);

struct Entry {
    audience: Audience,
    owner: Owner,
    subject: Subject,
    key: Option<String>,
    outlives_level: bool,
    /// Whether its sender could write for the room. Only then can the room inherit it.
    is_endorsed: bool,
    /// The very bytes that were sent live.
    bytes: Bytes,
}

impl Entry {
    fn footprint(&self) -> Footprint {
        let named = match &self.audience.target {
            Target::Actors(actors) => size_of_val(&actors[..]),
            _ => 0,
        };
        Footprint::of(&self.bytes, named + 2 * self.key.as_ref().map_or(0, String::len))
            .as_cached_event()
    }

    /// It is charged to its sender, even if the room owns it.
    fn item(&self) -> (ActorId, Footprint) {
        (self.audience.sender, self.footprint())
    }

    fn slot(&self) -> Option<Slot> {
        self.key.clone().map(|key| (self.owner, self.subject.object, key))
    }

    fn matches(&self, filter: &CacheFilter) -> bool {
        filter.object == self.subject.object
            && filter.code.is_none_or(|code| code == self.subject.code)
            && filter.sender.is_none_or(|sender| sender == self.audience.sender)
            && (filter.key.is_none() || filter.key == self.key)
    }
}

#[derive(Default)]
pub(super) struct EventCache {
    /// By id, which is the order that they were raised in.
    entries: BTreeMap<u64, Entry>,
    keys: BTreeMap<Slot, u64>,
    top: u64,
}

impl EventCache {
    /// The id of the newest event ever cached.
    pub(super) fn top(&self) -> u64 {
        self.top
    }

    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(super) fn contains(&self, id: u64) -> bool {
        self.entries.contains_key(&id)
    }

    /// The events after `seen` that are for `seat`, with their ids.
    pub(super) fn replay<'a>(
        &'a self,
        seat: &'a Seat,
        seen: u64,
    ) -> impl Iterator<Item = (u64, Bytes)> + 'a {
        let wanted = |&(&id, Entry { audience, .. }): &(&u64, &Entry)| {
            let inherited = audience.sender == seat.actor && id <= seat.tenant.inherited_cache;
            let predates_subscription = matches!(audience.target, Target::Group(group) if seat.groups.since(group) >= Some(id));
            (audience.includes(seat) && !predates_subscription)
                || (inherited && audience.is_broadcast())
        };
        self.entries.range(seen + 1..).filter(wanted).map(|(&id, entry)| (id, entry.bytes.clone()))
    }

    pub(super) fn remove_owned_by(&mut self, actor: ActorId) -> Items {
        self.remove_where(|entry| entry.owner == Owner::Actor(actor))
    }

    pub(super) fn remove_calls_on(&mut self, is_gone: impl Fn(ObjectId) -> bool) -> Items {
        self.remove_where(|entry| entry.subject.object.is_some_and(&is_gone))
    }

    /// The entries that `wanted` picks by their object, and whether they outlive levels.
    pub(super) fn items_where(&self, wanted: impl Fn(Option<ObjectId>, bool) -> bool) -> Items {
        let entries = self
            .entries
            .values()
            .filter(|entry| wanted(entry.subject.object, entry.outlives_level));
        entries.map(Entry::item).collect()
    }

    pub(super) fn remove_level_events(&mut self) -> Items {
        self.remove_where(|entry| entry.subject.object.is_none() && !entry.outlives_level)
    }

    /// Gives the room an actor's cached calls on the objects that the room inherits from it.
    pub(super) fn pass_calls_to_room(
        &mut self,
        actor: ActorId,
        is_inherited: impl Fn(ObjectId) -> bool,
    ) -> Items {
        let mut outdated = Vec::new();
        for (&id, entry) in &mut self.entries {
            if entry.owner == Owner::Actor(actor)
                && entry.is_endorsed
                && entry.subject.object.is_some_and(&is_inherited)
            {
                entry.slot().and_then(|slot| self.keys.remove(&slot));
                entry.owner = Owner::Room;
                if let Some(newest) = entry.slot().map(|slot| self.keys.entry(slot).or_insert(id)) {
                    outdated.extend((*newest != id).then_some(id.min(*newest)));
                    *newest = id.max(*newest);
                }
            }
        }
        outdated.iter().filter_map(|id| self.entries.remove(id)).map(|entry| entry.item()).collect()
    }

    fn remove_where(&mut self, unwanted: impl Fn(&Entry) -> bool) -> Items {
        let mut freed = Items::default();
        for (_, entry) in self.entries.extract_if(.., |_, entry| unwanted(entry)) {
            freed.extend([entry.item()]);
            entry.slot().and_then(|slot| self.keys.remove(&slot));
        }
        freed
    }
}

impl EventCache {
    pub(super) fn save(&self, shelf: &mut Shelf) -> Vec<record::Cached> {
        let save = |(&id, entry): (&u64, &Entry)| record::Cached {
            id,
            sender: entry.audience.sender,
            target: match &entry.audience.target {
                Target::All => record::Target::All,
                Target::Actors(actors) => record::Target::Actors(actors.clone()),
                Target::Group(group) => record::Target::Group(*group),
                _ => record::Target::Others,
            },
            owned_by_room: entry.owner == Owner::Room,
            code: entry.subject.code,
            object: entry.subject.object,
            key: entry.key.clone(),
            outlives_level: entry.outlives_level,
            is_unendorsed: !entry.is_endorsed,
            message: shelf.put(&entry.bytes),
        };
        self.entries.iter().map(save).collect()
    }

    pub(super) fn restore(
        top: u64,
        saved: Vec<record::Cached>,
        shelf: &Shelf,
    ) -> Result<Self, Unreadable> {
        let mut cache = Self { top, ..Self::default() };
        for saved in saved {
            let record::Cached { id, sender, code, object, key, outlives_level, .. } = saved;
            let target = match saved.target {
                record::Target::Others => Target::Others,
                record::Target::All => Target::All,
                record::Target::Actors(actors) => Target::Actors(actors),
                record::Target::Group(group) => Target::Group(group),
            };
            let owner = if saved.owned_by_room { Owner::Room } else { sender.into() };
            let (audience, subject) = (Audience { sender, target }, Subject { code, object });
            let entry = Entry {
                audience,
                owner,
                subject,
                key,
                outlives_level,
                is_endorsed: !saved.is_unendorsed,
                bytes: shelf.get(saved.message)?,
            };
            cache.keys.extend(entry.slot().map(|slot| (slot, id)));
            cache.entries.insert(id, entry);
        }
        Ok(cache)
    }
}

impl Room {
    /// Stores an event that was encoded with the next cache id.
    pub(super) fn cache_event(
        &mut self,
        audience: Audience,
        subject: Subject,
        bytes: Bytes,
        cache: Cache,
        epoch: Option<u64>,
    ) -> Result<(), Error> {
        let owner = match cache.owner {
            CacheOwner::Room => {
                self.require_room_writer(audience.sender, epoch).map(|()| Owner::Room)?
            }
            _ => Owner::Actor(audience.sender),
        };
        let Cache { key, outlives_level, .. } = cache;
        let is_endorsed = self.require_room_writer(audience.sender, None).is_ok();
        let entry = Entry { audience, owner, subject, key, outlives_level, is_endorsed, bytes };
        let slot = entry.slot();
        let replaced = slot.as_ref().and_then(|slot| self.cache.keys.get(slot)).copied();
        let freed = replaced.iter().map(|id| self.cache.entries[id].item()).collect();
        self.storage.exchange(self.author(entry.audience.sender), freed, entry.footprint())?;

        let cache = &mut self.cache;
        cache.top += 1;
        replaced.and_then(|id| cache.entries.remove(&id));
        cache.entries.insert(cache.top, entry);
        cache.keys.extend(slot.map(|slot| (slot, cache.top)));
        Ok(())
    }

    /// Removes the matching events that `actor` may remove: its own, the room's if it may write
    /// those, and everyone's if it acts as master.
    pub(super) fn uncache(
        &mut self,
        actor: ActorId,
        filter: &CacheFilter,
        epoch: Option<u64>,
    ) -> Result<(), Error> {
        self.effort += self.cache.len();
        let as_master = self.require_master(actor, epoch, "remove other actors' cached events");
        let as_writer = self.require_room_writer(actor, epoch).is_ok();
        let may_remove = |entry: &Entry| match entry.owner {
            Owner::Actor(owner) => owner == actor || as_master.is_ok(),
            _ => as_writer,
        };
        // Asking by role or by name for what one may not have is an error, not a quiet no.
        let insists = epoch.is_some() || filter.sender.is_some();
        let mut matching = self.cache.entries.values().filter(|entry| entry.matches(filter));
        if insists && !matching.all(may_remove) {
            return as_master;
        }
        let freed = self.cache.remove_where(|entry| entry.matches(filter) && may_remove(entry));
        self.storage.release(freed);
        Ok(())
    }
}
