//! Events kept for those who join later.

use std::collections::BTreeMap;

use bytes::Bytes;
use roomwire_protocol::{ActorId, Cache, CacheFilter, CacheOwner, Error, ErrorCode, Owner, Target};

use super::Room;
use super::events::Audience;
use super::seats::Seat;
use super::storage::Footprint;

struct Entry {
    audience: Audience,
    owner: Owner,
    code: u16,
    key: Option<String>,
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
    }

    fn matches(&self, filter: &CacheFilter) -> bool {
        filter.code.is_none_or(|code| code == self.code)
            && filter.sender.is_none_or(|sender| sender == self.audience.sender)
            && (filter.key.is_none() || filter.key == self.key)
    }
}

#[derive(Default)]
pub(super) struct EventCache {
    /// By id, which is the order that they were raised in.
    entries: BTreeMap<u64, Entry>,
    /// Keys are each owner's own, so that no actor can overwrite another's.
    keys: BTreeMap<(Owner, String), u64>,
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

    /// The events after `seen` that are for `seat`.
    pub(super) fn replay<'a>(
        &'a self,
        seat: &'a Seat,
        seen: u64,
    ) -> impl Iterator<Item = Bytes> + 'a {
        let wanted = |&(&id, Entry { audience, .. }): &(&u64, &Entry)| {
            let inherited = audience.sender == seat.actor && id <= seat.tenant.inherited_cache;
            let predates_subscription = matches!(audience.target, Target::Group(group) if seat.groups.since(group) >= Some(id));
            (audience.includes(seat) && !predates_subscription)
                || (inherited && audience.is_broadcast())
        };
        self.entries.range(seen + 1..).filter(wanted).map(|(_, entry)| entry.bytes.clone())
    }

    pub(super) fn remove_owned_by(&mut self, actor: ActorId) -> Footprint {
        self.remove_where(|entry| entry.owner == Owner::Actor(actor))
    }

    fn remove_where(&mut self, unwanted: impl Fn(&Entry) -> bool) -> Footprint {
        let mut freed = Footprint::default();
        for (_, entry) in self.entries.extract_if(.., |_, entry| unwanted(entry)) {
            freed += entry.footprint();
            if let Some(key) = entry.key {
                self.keys.remove(&(entry.owner, key));
            }
        }
        freed
    }
}

impl Room {
    /// Stores an event that was encoded with the next cache id.
    pub(super) fn cache_event(
        &mut self,
        audience: Audience,
        code: u16,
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
        let slot = cache.key.clone().map(|key| (owner, key));
        let replaced = slot.as_ref().and_then(|slot| self.cache.keys.get(slot)).copied();
        let limit = self.limits.cached_events;
        if replaced.is_none() && self.cache.len() >= limit {
            let why = format!(
                "the room has its limit of {limit} cached events; remove some, or use keys"
            );
            return Err(Error::new(ErrorCode::Quota, why));
        }
        let entry = Entry { audience, owner, code, key: cache.key, bytes };
        let freed = replaced.map(|id| self.cache.entries[&id].footprint()).unwrap_or_default();
        self.storage.exchange(freed, entry.footprint(), self.pressure)?;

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
