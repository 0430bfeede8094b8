//! The record of all that was sent and received, and the checks that can be made on the spot.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::AddAssign;

use roomwire::{ActorId, Error, ErrorCode, Event, ObjectId, Room, Target, Ticket};

use crate::PlayerId;

/// The codes of simulated events: reliable and uncached; cached for good; cached, but may be
/// replaced or removed; unreliable; a call on an object.
pub(super) const PASSING: u16 = 1;
pub(super) const KEPT: u16 = 2;
pub(super) const REPLACEABLE: u16 = 3;
pub(super) const MOVEMENT: u16 = 4;
pub(super) const CALL: u16 = 5;

/// Names a room for good, where its name may be reused. It is the first half of every ticket.
pub(super) type RoomKey = [u8; 16];

/// One client's time in one seat.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct StayId(pub(super) usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Outcome {
    Unknown,
    Done,
    Refused,
}

/// An event, whose payload is its place in [`History::sent`].
#[derive(Debug)]
pub(super) struct Sent {
    pub(super) player: PlayerId,
    /// Unknown if it was queued behind a join.
    pub(super) stay: Option<StayId>,
    pub(super) tick: u64,
    pub(super) code: u16,
    pub(super) target: Target,
    pub(super) is_cached: bool,
    /// A call to another role has [`Target::Master`] too, as its receiver is not known.
    pub(super) is_for_master: bool,
    pub(super) outcome: Outcome,
}

#[derive(Debug)]
pub(super) struct Stay {
    pub(super) room: RoomKey,
    pub(super) actor: ActorId,
    /// From this tick on, the stay has had an unbroken stream.
    pub(super) whole_since: u64,
    /// The tick from which the seat was its.
    pub(super) since: u64,
    /// What it got, but for the next two.
    pub(super) received: Vec<usize>,
    /// The cached events that came with its first snapshot, if the seat had an earlier client. They
    /// may overtake older events that waited for the seat.
    pub(super) replayed: Vec<usize>,
    /// What it got for having a role, each with the master's epoch. A new master gets its
    /// predecessor's behind newer events.
    pub(super) by_role: Vec<(usize, u64)>,
    /// How many events of each sender it was told that it has lost.
    pub(super) lost: BTreeMap<ActorId, u64>,
    is_reclaimed: bool,
    /// Whether it was still there when the healed network came to rest.
    pub(super) survived: bool,
    epoch: u64,
    newest_movement: BTreeMap<PlayerId, usize>,
}

/// What a run got to try, so that a simulation that has gone idle can be noticed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    /// How often each thing happened.
    pub counts: BTreeMap<String, u64>,
    /// A hash of all that the games heard, in order. The same seed gives the same one.
    pub trace: u64,
}

impl Coverage {
    pub(super) fn add(&mut self, what: &str, times: u64) {
        match self.counts.get_mut(what) {
            Some(count) => *count += times,
            None => drop(self.counts.insert(what.to_owned(), times)),
        }
    }

    /// Adds what one update has done with datagrams.
    pub(super) fn add_datagrams(&mut self, before: &roomwire::Stats, after: &roomwire::Stats) {
        if before.on_datagrams {
            self.add("datagrams", after.received.datagrams - before.received.datagrams);
            self.add("datagrams doubled", after.duplicates - before.duplicates);
            self.add("datagrams late", after.out_of_order - before.out_of_order);
            self.add("datagrams lost", after.lost.saturating_sub(before.lost));
            self.add("datagrams given up", u64::from(!after.on_datagrams));
        }
    }
}

impl AddAssign for Coverage {
    fn add_assign(&mut self, more: Self) {
        for (what, times) in more.counts.iter() {
            self.add(what, *times);
        }
        self.trace = self.trace.wrapping_add(more.trace);
    }
}

#[derive(Default)]
pub(super) struct History {
    pub(super) tick: u64,
    pub(super) events_heard: usize,
    pub(super) sent: Vec<Sent>,
    pub(super) stays: Vec<Stay>,
    pub(super) reclaimed: Vec<Ticket>,
    pub(super) coverage: Coverage,
    /// The master's epoch, as the game in hand has it.
    pub(super) epoch: u64,
    pub(super) has_company: bool,
    /// Whether the games must find space for all that they store.
    pub(super) storage_is_assured: bool,
    /// Whether every master is a game, and nothing is ever dropped.
    pub(super) masters_get_all: bool,
    seats_are_held: bool,
    masters: BTreeMap<(RoomKey, u64), ActorId>,
    increments: BTreeMap<RoomKey, u64>,
    authorities: BTreeMap<(RoomKey, ObjectId, u64), ActorId>,
    takers: BTreeMap<(RoomKey, ObjectId), ActorId>,
}

impl History {
    pub(super) fn new(seats_are_held: bool, has_company: bool) -> Self {
        Self { seats_are_held, has_company, storage_is_assured: has_company, ..Self::default() }
    }

    pub(super) fn note_heard(&mut self, player: PlayerId, events: &[Event]) {
        self.events_heard += events.len();
        for event in events {
            let mut hasher = DefaultHasher::new();
            (self.coverage.trace, self.tick, player.0, std::mem::discriminant(event))
                .hash(&mut hasher);
            self.coverage.trace = hasher.finish();
            let what = match event {
                Event::Resumed => "resumed",
                Event::Resynced => "resynced",
                Event::ActorStalled { .. } => "stalled",
                Event::MasterChanged { .. } => "master moved",
                Event::ObjectState(_) => "states",
                Event::StateAuthorityChanged { .. } => "authority moved",
                Event::LevelChanged { .. } => "levels",
                Event::Raised(raised) if raised.replayed => "replayed",
                Event::Failed { error, .. } | Event::Disconnected { error, .. } => {
                    error.code.as_str()
                }
                _ => continue,
            };
            self.coverage.add(what, 1);
        }
    }

    pub(super) fn begin_stay(&mut self, room: &Room) -> StayId {
        let key = *room.ticket().as_bytes().first_chunk().expect("a ticket starts with its room");
        self.stays.push(Stay {
            room: key,
            actor: room.me(),
            is_reclaimed: self.reclaimed.contains(room.ticket()),
            whole_since: self.tick + 1,
            since: self.tick + 1,
            replayed: Vec::new(),
            by_role: Vec::new(),
            lost: BTreeMap::new(),
            received: Vec::new(),
            survived: false,
            epoch: 0,
            newest_movement: BTreeMap::new(),
        });
        StayId(self.stays.len() - 1)
    }

    pub(super) fn note_resync(&mut self, stay: StayId) {
        self.stays[stay.0].whole_since = self.tick + 1;
    }

    pub(super) fn note_lost(&mut self, stay: StayId, sender: ActorId, events: u64) {
        *self.stays[stay.0].lost.entry(sender).or_default() += events;
        self.coverage.add(if self.has_company { "junk lost" } else { "events lost" }, events);
    }

    /// The company's greed must never be what a game is refused for.
    pub(super) fn note_refusal(&self, error: &Error) {
        let is_unfair = match error.code {
            ErrorCode::ServerFull | ErrorCode::AddressLimit => true,
            ErrorCode::Quota => self.storage_is_assured,
            _ => false,
        };
        assert!(!is_unfair, "refused for what others have done: {error}");
    }

    pub(super) fn note_sent(
        &mut self,
        player: PlayerId,
        stay: Option<StayId>,
        code: u16,
        target: Target,
    ) -> usize {
        self.sent.push(Sent {
            player,
            stay,
            tick: self.tick,
            code,
            is_cached: matches!(code, KEPT | REPLACEABLE),
            is_for_master: target == Target::Master,
            target,
            outcome: Outcome::Unknown,
        });
        self.sent.len() - 1
    }

    pub(super) fn note_received(
        &mut self,
        receiver: StayId,
        number: usize,
        from: ActorId,
        code: u16,
        (reliable, replayed): (bool, bool),
    ) {
        let sent = &self.sent[number];
        let stay = &self.stays[receiver.0];
        assert_eq!((code, reliable), (sent.code, sent.code != MOVEMENT));
        if let Some(sender) = sent.stay.map(|sender| &self.stays[sender.0]) {
            assert_eq!(
                (sender.room, sender.actor),
                (stay.room, from),
                "event {number} has the wrong sender"
            );
        }
        let is_for_it = match &sent.target {
            Target::Actors(actors) => actors.contains(&stay.actor),
            Target::Others | Target::Group(_) => sent.stay != Some(receiver),
            _ => true,
        };
        assert!(is_for_it, "event {number} reached an actor that it was not for");

        let stay = &mut self.stays[receiver.0];
        if reliable && sent.target == Target::Master {
            stay.by_role.push((number, self.epoch));
        } else if replayed && stay.is_reclaimed {
            stay.replayed.push(number);
        } else if reliable {
            stay.received.push(number);
        } else {
            let before = stay.newest_movement.insert(sent.player, number);
            assert!(before < Some(number), "unreliable event {number} came after {before:?}");
        }
    }

    /// There is one master in each epoch, whoever is asked, and epochs only rise.
    pub(super) fn note_master(&mut self, stay: StayId, room: &Room) {
        let stay = &mut self.stays[stay.0];
        let epoch = room.master_epoch();
        assert!(std::mem::replace(&mut stay.epoch, epoch) <= epoch, "the master epoch fell");
        let master = *self.masters.entry((stay.room, epoch)).or_insert(room.master());
        assert_eq!(master, room.master(), "two masters in epoch {epoch}");
    }

    /// There is one state authority in each of an object's epochs, whoever is asked.
    pub(super) fn note_authority(&mut self, stay: StayId, room: &Room, object: ObjectId) {
        let roles = room.object(object).expect("what an event names can be looked up").roles();
        let first = *self
            .authorities
            .entry((self.stays[stay.0].room, object, roles.epoch))
            .or_insert(roles.state_authority);
        assert_eq!(
            first, roles.state_authority,
            "object {object} has two authorities in one epoch"
        );
    }

    /// A pickup has one winner, whoever is asked. Without `winner` it is the stay's own actor.
    pub(super) fn note_taken(&mut self, stay: StayId, object: ObjectId, winner: Option<ActorId>) {
        let stay = &self.stays[stay.0];
        let winner = winner.unwrap_or(stay.actor);
        assert_eq!(
            *self.takers.entry((stay.room, object)).or_insert(winner),
            winner,
            "{object} was taken twice"
        );
        self.coverage.add("taken", 1);
    }

    pub(super) fn note_increment(&mut self, stay: StayId) {
        *self.increments.entry(self.stays[stay.0].room).or_default() += 1;
    }

    pub(super) fn note_survivor(&mut self, stay: StayId, counter: u64) {
        let stay = &mut self.stays[stay.0];
        stay.survived = true;
        let wins = self.increments.get(&stay.room).copied().unwrap_or(0);
        assert!(wins <= counter, "{wins} compare-and-swaps won, and the counter is {counter}");
    }

    /// A seat is lost only for a reason that the run gave. `ticket` is that of a confirmed seat.
    pub(super) fn check_disconnect(&self, reason: &Error, ticket: Option<&Ticket>) {
        use ErrorCode::*;
        let was_shared = ticket.is_none_or(|ticket| self.reclaimed.contains(ticket));
        let is_fair = match reason.code {
            Kicked => true,
            Replaced | InvalidTicket => was_shared || !self.seats_are_held,
            // The room may have closed when its last other actor left, after kicking this one.
            RoomGone => true,
            // A first connection is not tried again.
            Restarting => ticket.is_none(),
            SeatExpired | Timeout | LinkLost | ConnectionRefused => {
                ticket.is_none() || !self.seats_are_held
            }
            _ => false,
        };
        assert!(is_fair, "disconnected for no good reason: {reason}");
    }
}
