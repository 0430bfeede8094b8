//! Turns a room into its record, and back. Nothing that the room had promised is lost on the way.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use roomwire_protocol::{ActorId, Error, Message, Moment, Presence, RelayMessage, Secret};
use uuid::Uuid;

use super::bans::Bans;
use super::cache::EventCache;
use super::delivery::Delivery;
use super::groups::Groups;
use super::objects::Objects;
use super::properties::Store;
use super::reservations::Reservation;
use super::seats::{Seat, Tenant};
use super::storage::try_read_back;
use super::{Identity, Room};
use crate::Limits;
use crate::connection::Origin;
use crate::saved::record::{self, Shelf};
use crate::saved::{Unreadable, damaged};

/// How long a restored room waits for its actors. It is twice a client's longest backoff.
const GRACE: Duration = Duration::from_secs(10);

fn micros(time: Duration) -> u64 {
    time.as_micros() as u64
}

pub(super) fn misplaced() -> Unreadable {
    damaged("a message is not of the kind that belongs there")
}

impl Room {
    /// `wall` is the time since 1970.
    pub(crate) fn save(&self, wall: Duration, creator: Origin) -> record::Room {
        let Identity { id, app, app_version, name, coded } = (*self.identity).clone();
        let mut shelf = Shelf::default();
        let head = RelayMessage::Snapshot {
            master: self.master.actor.unwrap_or(ActorId::ROOM),
            epoch: self.master.epoch,
            settings: self.settings.clone(),
            level: self.level,
        };
        let ended_seats = self.seats.ended.iter().map(|(secret, why)| record::EndedSeat {
            secret: secret.0,
            code: why.code.to_string(),
            message: why.message.clone(),
        });
        let reservations = self.reservations.0.iter().map(|it| record::Reservation {
            party: it.party,
            seats: it.seats,
            ends_in: micros(it.until - self.now),
            is_begun: it.is_begun,
            holder: it.holder,
        });
        let (objects, taken_keys) = self.objects.save(&mut shelf);
        let seats =
            self.seats.iter().map(|seat| seat.save(self.now, &self.delivery, &mut shelf)).collect();
        let addresses = self.storage.origins().map(|(actor, origin)| (actor, origin.address()));
        record::Room {
            id: id.into_bytes(),
            app,
            app_version,
            name,
            coded,
            creator: creator.address(),
            saved_at: micros(wall),
            clock: micros(self.clock()),
            closes_in: (self.closes_at != Moment::NEVER).then(|| micros(self.closes_at - self.now)),
            password: self.password.clone(),
            head: head.to_bytes(),
            properties: self.properties.save(&mut shelf),
            checkpoint: self
                .checkpoint
                .as_ref()
                .map(|(author, stored)| shelf.put_by(stored, *author)),
            last_actor: self.seats.last_number,
            seats,
            ended_seats: ended_seats.collect(),
            reservations: reservations.collect(),
            bans: self.bans.save(),
            cache_top: self.cache.top(),
            cache: self.cache.save(&mut shelf),
            objects,
            spent_keys: Vec::new(),
            taken_keys,
            log: self.delivery.save_log(),
            author_addresses: addresses.collect(),
            authors: shelf.authors,
            messages: shelf.messages,
        }
    }

    /// What is past today's limits is restored all the same, and only cannot grow.
    pub(crate) fn restore(
        now: Moment,
        wall: Duration,
        limits: Arc<Limits>,
        saved: record::Room,
    ) -> Result<Self, Unreadable> {
        let record::Room { id, app, app_version, name, coded, .. } = saved;
        let identity = Identity { id: Uuid::from_bytes(id), app, app_version, name, coded };
        let mut room = Self::new(now, Arc::new(identity), limits, &Default::default());
        let adopt = |message: Bytes| room.ledger.copy(&message);
        let shelf = Shelf::new(saved.messages.into_iter().map(adopt).collect(), saved.authors);

        let Some(RelayMessage::Snapshot { master, epoch, settings, level }) =
            try_read_back(&saved.head)
        else {
            return Err(misplaced());
        };
        (room.master.actor, room.master.epoch) =
            (Some(master).filter(|&id| id != ActorId::ROOM), epoch);
        (room.settings, room.level, room.password) = (settings, level, saved.password);
        // The clients' readings of the clock ran on through the downtime. Only the timers stood still.
        let downtime = wall.saturating_sub(Duration::from_micros(saved.saved_at));
        room.started = (now, Duration::from_micros(saved.clock) + downtime);
        room.grace_until = now + GRACE;
        room.closes_at =
            saved.closes_in.map_or(Moment::NEVER, |left| now + Duration::from_micros(left));

        room.properties = Store::restore(saved.properties, &shelf)?;
        if let Some(place) = saved.checkpoint {
            room.checkpoint = Some((shelf.author(place), shelf.get(place)?));
        }
        room.cache = EventCache::restore(saved.cache_top, saved.cache, &shelf)?;
        room.objects = Objects::restore(saved.objects, saved.taken_keys, &shelf)?;
        room.seats.last_number = saved.last_actor;
        for seat in saved.seats {
            room.seats.add(Seat::restore(now, seat, &mut room.delivery, &shelf)?);
        }
        let master = room.master.actor.and_then(|actor| room.seats.get(actor));
        room.delivery.restore_log(&saved.log, master.map(|seat| seat.reader))?;
        let ended = |seat: record::EndedSeat| {
            (Secret(seat.secret), Error::new(seat.code.as_str().into(), seat.message))
        };
        room.seats.ended = saved.ended_seats.into_iter().map(ended).collect();
        room.bans = Bans::restore(saved.bans);
        for record::Reservation { party, seats, ends_in, is_begun, holder } in saved.reservations {
            let until = now + Duration::from_micros(ends_in).max(GRACE);
            room.reservations.0.push(Reservation { party, seats, until, holder, is_begun });
        }
        room.book_restored(&saved.author_addresses, saved.creator.into());
        room.master.await_return(&room.seats, room.grace_until);
        room.review_timers();
        Ok(room)
    }

    /// Charges all that is stored to its authors. One with no known address counts as the creator.
    fn book_restored(&mut self, addresses: &BTreeMap<ActorId, Option<IpAddr>>, creator: Origin) {
        let items = (self.properties.items())
            .chain(self.seats.iter().flat_map(|seat| seat.properties.items()))
            .chain(self.checkpoint_items())
            .chain(self.cache.items_where(|_, _| true))
            .chain(self.objects.items());
        for (author, footprint) in items {
            let origin = addresses.get(&author).map_or(creator, |&address| address.into());
            self.storage.book(author, origin, footprint);
        }
    }
}

impl Seat {
    fn save(&self, now: Moment, delivery: &Delivery, shelf: &mut Shelf) -> record::Seat {
        let Self { actor, presence, ref tenant, .. } = *self;
        let away_for = self.away_before + (now - self.last_heard);
        record::Seat {
            head: RelayMessage::SnapshotActor { actor, presence, user: self.user.clone() }
                .to_bytes(),
            secret: self.secret.0,
            key: tenant.key.0,
            request: tenant.request,
            incarnation: tenant.incarnation,
            attempt: tenant.attempt,
            address: tenant.origin.address(),
            inherited_cache: tenant.inherited_cache,
            away_for: if presence == Presence::Inactive { micros(away_for) } else { 0 },
            loading_for: micros(self.loading_until - now),
            confirmed: self.confirmed,
            party: self.party,
            was_matched: self.was_matched,
            properties: self.properties.save(shelf),
            groups: self.groups.0.clone(),
            sequence: self.sequence,
            serial: self.serial,
            stream: delivery.save_stream(self.reader, shelf),
        }
    }

    fn restore(
        now: Moment,
        saved: record::Seat,
        delivery: &mut Delivery,
        shelf: &Shelf,
    ) -> Result<Self, Unreadable> {
        let Some(RelayMessage::SnapshotActor { actor, presence, user }) =
            try_read_back(&saved.head)
        else {
            return Err(misplaced());
        };
        let record::Seat { request, incarnation, attempt, inherited_cache, .. } = saved;
        let (key, origin) = (Secret(saved.key), saved.address.into());
        let tenant = Tenant { key, request, incarnation, attempt, origin, inherited_cache };
        let reader = delivery.restore_stream((actor, origin), &saved.stream, shelf)?;
        Ok(Self {
            user,
            presence,
            away_before: Duration::from_micros(saved.away_for),
            loading_until: now + Duration::from_micros(saved.loading_for),
            confirmed: saved.confirmed,
            party: saved.party,
            was_matched: saved.was_matched,
            properties: Store::restore(saved.properties, shelf)?,
            groups: Groups(saved.groups),
            sequence: saved.sequence,
            serial: saved.serial,
            ..Self::new(now, (actor, reader), Secret(saved.secret), tenant)
        })
    }
}
