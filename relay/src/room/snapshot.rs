//! The whole of a room at one point in its order: for a joiner, a resync or a report.

use bytes::Bytes;
use roomwire_protocol::{ActorId, ENTRY_OVERHEAD, Error, Presence, Properties, RelayMessage};

use super::seats::Seat;
use super::{Identity, Room};
use crate::memory::{Pressure, no_memory_for};
use crate::{ActorReport, RoomReport, RoomSummary};

pub(super) struct Snapshot {
    pub(super) messages: Vec<Bytes>,
    /// How many of them come before the cached events.
    pub(super) before_cache: usize,
}

impl Room {
    /// The room as `actor` may see it, then its cached events after `cache_seen`.
    pub(super) fn snapshot(&mut self, actor: ActorId, cache_seen: u64) -> Snapshot {
        let encode = |message| self.ledger.encode(&message);
        let mut parts = vec![encode(RelayMessage::Snapshot {
            master: self.master.actor.expect("a room with a seat has a master"),
            epoch: self.master.epoch,
            settings: self.settings.clone(),
            level: self.level,
        })];
        parts.extend(self.properties.snapshot());
        for seat in self.seats.iter() {
            let presence = if seat.actor == actor { Presence::Active } else { seat.presence };
            parts.push(encode(RelayMessage::SnapshotActor {
                actor: seat.actor,
                presence,
                user: seat.user.clone(),
            }));
            parts.extend(seat.properties.snapshot());
        }
        self.add_objects_to(&mut parts, &self.seats[actor]);
        parts.extend(self.checkpoint.clone().filter(|_| self.master.actor == Some(actor)));
        parts.push(encode(RelayMessage::SnapshotEnd { cache_top: self.cache.top() }));
        let before_cache = parts.len();
        parts.extend(self.cache.replay(&self.seats[actor], cache_seen));
        self.seats.queued += parts.len();
        Snapshot { messages: parts, before_cache }
    }

    /// What a joiner's snapshot takes to make, reckoned in bytes.
    pub(crate) fn snapshot_effort(&self) -> usize {
        32 * (self.storage.items() + 4 * self.seats.len()) + self.storage.used().min(256 * 1024)
    }

    /// A snapshot shares the stored bytes, but its queue entries are the seat's own.
    pub(super) fn check_space_for_snapshot(&self) -> Result<(), Error> {
        let entries = self.storage.items() + 4 * self.seats.len();
        match self.pressure {
            Pressure::Tight { backlog } if entries * ENTRY_OVERHEAD > backlog => {
                Err(no_memory_for("a snapshot"))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn resync(&mut self, actor: ActorId, received: u64, cache_seen: u64) {
        let snapshot = self.snapshot(actor, cache_seen);
        self.seats[actor].stream.resync(received, snapshot);
        self.write_by(actor, self.now);
    }

    /// Only a client that has read up to the overflow asks, so a frozen game is sent no snapshot.
    pub(super) fn resync_on_request(&mut self, actor: ActorId, received: u64, cache_seen: u64) {
        if !self.seats[actor].stream.is_overflowed() {
            return;
        }
        match self.check_space_for_snapshot() {
            Ok(()) => self.resync(actor, received, cache_seen),
            Err(why) => {
                self.disconnect(actor, why, true);
                self.hold_seat(actor);
            }
        }
    }

    pub(crate) fn summary(&self) -> RoomSummary {
        let Identity { app, app_version, name, .. } = (*self.identity).clone();
        let (actors, settings) = (self.seats.len(), self.settings.clone());
        RoomSummary {
            app,
            app_version,
            name,
            actors,
            settings,
            age: self.clock(),
            stored: self.stored(),
        }
    }

    /// Returns what makes the report. It shares the stored bytes, so that the room need not wait
    /// while they are decoded.
    pub(crate) fn report(&self) -> impl FnOnce() -> RoomReport + use<> {
        let actor = |seat: &Seat| ActorReport {
            presence: seat.presence,
            properties: Properties::new(),
            groups: seat.groups.iter().collect(),
            backlog: seat.stream.backlog(),
            round_trip: seat.round_trip,
            on_datagrams: seat.lane().is_some_and(|lane| lane.path(self.now).is_some()),
            user: seat.user.clone(),
        };
        let mut report = RoomReport {
            settings: self.settings.clone(),
            master: self.master.actor,
            master_epoch: self.master.epoch,
            properties: Properties::new(),
            actors: self.seats.iter().map(|seat| (seat.actor, actor(seat))).collect(),
            objects: Default::default(),
            level: self.level,
            cached_events: self.cache.len(),
            stored: self.storage.used(),
        };
        let stores: Vec<_> = self.seats.iter().map(|seat| seat.properties.clone()).collect();
        let (properties, objects) = (self.properties.clone(), self.objects.report());
        move || {
            for (actor, store) in report.actors.values_mut().zip(stores) {
                actor.properties = store.decoded();
            }
            RoomReport { properties: properties.decoded(), objects: objects(), ..report }
        }
    }
}
