//! A seat that the relay has given: its identity, and how much of the room's stream has come.

use roomwire_protocol::{ClientMessage, Moment};

use super::acks::Acks;
use super::clock::RoomClock;
use super::freshness::Freshness;
use crate::{ActorId, Event, Room, Ticket};

pub(super) struct Seat {
    pub(super) room: String,
    pub(super) actor: ActorId,
    pub(super) ticket: Ticket,
    incarnation: u64,
    /// The newest sequence of this actor's unreliable events and states.
    pub(super) sequence: u32,
    /// The newest serial of its spawns.
    pub(super) serial: u32,
    pub(super) clock: RoomClock,
    pub(super) freshness: Freshness,

    pub(super) acks: Acks,
    /// The highest cache id that has come, and the highest that the last snapshot replays.
    cache_seen: u64,
    pub(super) cache_top: u64,
    /// A snapshot that is still arriving.
    pub(super) snapshot: Option<Room>,
    /// The losses that it has told of so far.
    pub(super) losses: Vec<Event>,
    /// Whether the relay has dropped messages that no snapshot has made up for yet.
    pub(super) has_gap: bool,
    pub(super) must_ask_resync: bool,
}

impl Seat {
    pub(super) fn new(
        now: Moment,
        room: String,
        actor: ActorId,
        ticket: Ticket,
        incarnation: u64,
        (sequence, serial): (u32, u32),
        clock: RoomClock,
    ) -> Self {
        Self {
            room,
            actor,
            ticket,
            incarnation,
            sequence,
            serial,
            clock,
            freshness: Freshness::default(),
            acks: Acks::new(now),
            cache_seen: 0,
            cache_top: 0,
            snapshot: None,
            losses: Vec::new(),
            has_gap: false,
            must_ask_resync: false,
        }
    }

    /// Takes note of a cached event or call, and says whether it is a replay.
    pub(super) fn note_cached(&mut self, cache_id: Option<u64>) -> bool {
        self.cache_seen = self.cache_seen.max(cache_id.unwrap_or(0));
        cache_id.is_some_and(|id| id <= self.cache_top)
    }

    /// A resync acknowledges all that has come, so it waits until the game has had that.
    pub(super) fn take_resync(&mut self) -> Option<ClientMessage> {
        let resync =
            ClientMessage::Resync { received: self.acks.received(), cache_seen: self.cache_seen };
        (!self.acks.is_holding() && std::mem::take(&mut self.must_ask_resync)).then_some(resync)
    }

    /// Whether an earlier client had this seat.
    pub(super) fn is_reclaimed(&self) -> bool {
        self.incarnation > 1
    }

    pub(super) fn resume(&self, attempt: u64) -> ClientMessage {
        let Self { incarnation, cache_seen, .. } = *self;
        ClientMessage::Resume {
            ticket: self.ticket.clone(),
            incarnation,
            attempt,
            received: self.acks.received(),
            cache_seen,
        }
    }
}
