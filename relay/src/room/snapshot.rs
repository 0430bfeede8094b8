//! The whole of a room at one point in its order: for a joiner, a resync or a report.

use roomwire_protocol::{ActorId, Presence, Properties, RelayMessage};

use super::delivery::Snapshot;
use super::seats::Seat;
use super::{Identity, Room};
use crate::{ActorReport, RoomReport, RoomSummary};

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
        if self.master.actor == Some(actor) {
            parts.extend(self.checkpoint.iter().map(|(_, stored)| stored.clone()));
            if self.bans.len() > 0 {
                parts.push(encode(RelayMessage::Bans { bans: self.bans.all() }));
            }
        }
        self.effort += self.snapshot_effort();
        Snapshot {
            state: parts,
            end: self.ledger.encode(&RelayMessage::SnapshotEnd { cache_top: self.cache.top() }),
            cached: self.cache.replay(&self.seats[actor], cache_seen).collect(),
        }
    }

    /// What a joiner's snapshot takes to make, reckoned in bytes.
    pub(crate) fn snapshot_effort(&self) -> usize {
        let stored = self.storage.used().cost();
        32 * (self.storage.items() + 4 * self.seats.len()) + stored.min(256 * 1024)
    }

    /// Sends a seat a snapshot in place of the changes that it lacks.
    pub(super) fn resync(&mut self, actor: ActorId, cache_seen: u64) {
        let snapshot = self.snapshot(actor, cache_seen);
        self.delivery.resync(self.seats[actor].reader, snapshot, |id| self.cache.contains(id));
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
            stored: self.storage.used().cost(),
        }
    }

    /// Returns what makes the report. It shares the stored bytes, so that the room need not wait
    /// while they are decoded.
    pub(crate) fn report(&self) -> impl FnOnce() -> RoomReport + use<> {
        let actor = |seat: &Seat| ActorReport {
            presence: seat.presence,
            properties: Properties::new(),
            groups: seat.groups.iter().collect(),
            backlog: self.delivery.backlog(seat.reader).0,
            pending_changes: self.delivery.backlog(seat.reader).1,
            round_trip: seat.round_trip,
            on_datagrams: self.delivery.is_on_datagrams(seat.reader),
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
            stored: self.storage.used().cost(),
            bans: self.bans.all(),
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
