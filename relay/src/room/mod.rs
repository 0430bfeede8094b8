//! A room: the only writer of its own state, and so the one order that its actors see.
//!
//! It is a plain state machine. Its host sets the time with [`Room::advance`], gives it input, and
//! calls [`Room::drain`] when [`Room::deadline`] has come.

mod admission;
mod bans;
mod cache;
mod calls;
mod checkpoint;
mod datagrams;
mod delivery;
mod events;
mod groups;
mod hooked;
mod ledger;
mod level;
mod listing;
mod master;
mod moderation;
mod objects;
mod presence;
mod properties;
mod reservations;
mod saving;
mod seats;
mod sending;
mod snapshot;
mod storage;

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use roomwire_protocol::{
    ActorId, Bucket, ClientMessage, Error, LeaveReason, Moment, RelayMessage, RoomOptions,
    RoomSettings, RoomTime, Target,
};
use uuid::Uuid;

pub(crate) use self::admission::{Applicant, Arrival, Entrance, Resume, room_of, version_mismatch};
pub(crate) use self::bans::Visitor;
pub use self::delivery::Path;
use self::delivery::{Delivery, Sender};
pub(crate) use self::delivery::{Farewell, Holding, Outlet, Probed, Role};
pub(crate) use self::listing::no_match;
pub(crate) use self::reservations::Need;
pub(crate) use self::sending::{AddressUse, Memory};
use crate::Limits;
use crate::connection::{ConnectionId, Game, Input};
use crate::hooks::Hooks;
use crate::memory::Pressure;

/// How long an event's acknowledgement waits for other traffic to ride on. In a quiet room a shorter
/// wait would cost a write for every other event.
const ACK_WAIT: Duration = Duration::from_millis(200);

/// A larger payload is sent alone: copying it into a run would cost more than it saves.
const RUN_PAYLOAD: usize = 1024;

/// What tells rooms apart.
#[derive(Clone, Debug)]
pub(crate) struct Identity {
    pub(crate) id: Uuid,
    pub(crate) app: String,
    pub(crate) app_version: String,
    pub(crate) name: String,
    /// Whether the name is a code that the relay made.
    pub(crate) coded: bool,
}

impl Identity {
    pub(crate) fn game(&self) -> Game {
        Game { app: self.app.clone(), app_version: self.app_version.clone() }
    }

    pub(crate) fn key(&self) -> (&str, &str) {
        (&self.app, &self.name)
    }
}

/// What a connection must do once the room has taken its message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    /// Go on, but not before `until`. `effort` is the work that the message caused beyond its own
    /// size, reckoned in bytes, and `sent` what it made the room send.
    Seated { until: Moment, effort: usize, sent: usize },
    /// The actor has left, and the connection is free to join again.
    Left,
    /// The seat is no longer this connection's, which has been told to close.
    Unseated,
}

pub(crate) struct Room {
    identity: Arc<Identity>,
    limits: Arc<Limits>,
    settings: RoomSettings,
    password: String,
    /// When it came to this relay, and what its clock showed then.
    started: (Moment, Duration),
    /// Until then a restored room waits for its actors, and marks nobody inactive or stalled.
    grace_until: Moment,
    hooks: Option<Box<dyn Hooks>>,
    raised_by_hooks: Vec<(u16, Target, Bytes)>,
    now: Moment,
    /// Who the input in hand is from, and whether it may add what lasts.
    cause: Sender,
    pressure: Pressure,

    seats: seats::Seats,
    master: master::Master,
    reservations: reservations::Reservations,
    /// Whether the lobby may need a new entry.
    is_entry_stale: bool,
    bans: bans::Bans,
    properties: properties::Store,
    cache: cache::EventCache,
    objects: objects::Objects,
    /// Its author, and the message that carries it to a new master.
    checkpoint: Option<(ActorId, Bytes)>,
    /// How many level changes there have been.
    level: u64,
    storage: storage::Storage,
    ledger: ledger::Ledger,
    /// The allowance for all that the room sends.
    outflow: Bucket,
    /// The work done for the input in hand: stored bytes sent or rewritten, and entries searched.
    effort: usize,

    delivery: Delivery,
    /// No timer fires before this.
    timers_at: Moment,
    /// When an empty room ends.
    closes_at: Moment,
    closed: bool,
}

impl Room {
    pub(crate) fn new(
        now: Moment,
        identity: Arc<Identity>,
        limits: Arc<Limits>,
        options: &RoomOptions,
    ) -> Self {
        let mut settings = RoomSettings::default();
        settings.max_actors = limits.client.actors;
        settings.actor_ttl = settings.actor_ttl.min(limits.client.ttl);
        settings.apply(options);
        Self {
            identity,
            settings,
            password: options.password.clone().unwrap_or_default(),
            started: (now, Duration::ZERO),
            grace_until: now,
            hooks: None,
            raised_by_hooks: Vec::new(),
            now,
            cause: Sender::ROOM,
            pressure: Pressure::Low,
            seats: seats::Seats::default(),
            master: master::Master::default(),
            reservations: reservations::Reservations::default(),
            is_entry_stale: true,
            bans: bans::Bans::default(),
            properties: properties::Store::default(),
            cache: cache::EventCache::default(),
            objects: objects::Objects::default(),
            checkpoint: None,
            level: 0,
            storage: storage::Storage::new(&limits),
            ledger: ledger::Ledger::default(),
            outflow: Bucket::new(now, limits.room_rate(), events::BURST),
            effort: 0,
            delivery: Delivery::new(now, &limits),
            timers_at: Moment::NEVER,
            closes_at: Moment::NEVER,
            closed: false,
            limits,
        }
    }

    /// Tells the room the time and the pressure on whoever calls next, ahead of any other call.
    pub(crate) fn advance(&mut self, now: Moment, pressure: Pressure) {
        // Threads read the clock before they wait for the room, so readings arrive out of order.
        self.now = self.now.max(now);
        self.delivery.advance(self.now);
        self.pressure = pressure;
        self.cause = Sender::ROOM;
        self.take_work();
    }

    /// Applies one message from the connection that holds `actor`'s seat.
    pub(crate) fn handle(&mut self, actor: ActorId, from: ConnectionId, input: Input) -> Verdict {
        if !self.is_held_by(actor, from) {
            return Verdict::Unseated;
        }
        let Input { counts, message } = input;
        let may_run = message.as_deref().is_ok_and(|message| self.may_run(message));
        if !may_run {
            self.end_run();
        }
        self.cause = self.sender(actor);
        self.heard_from(actor);
        // Only a ping may be sent behind a join, before the client knows of its seat.
        self.seats[actor].confirmed |=
            !matches!(message.as_deref(), Ok(ClientMessage::Ping { .. }));
        let is_event = matches!(
            message.as_deref(),
            Ok(ClientMessage::Raise { .. }
                | ClientMessage::Call { .. }
                | ClientMessage::StoreCheckpoint { .. }
                | ClientMessage::WriteStates { .. })
        );
        if matches!(message.as_deref(), Ok(ClientMessage::Leave {})) {
            self.leave(actor);
            return Verdict::Left;
        }
        let result = message.and_then(|message| self.apply(actor, *message));
        if !may_run && !self.is_held_by(actor, from) {
            return Verdict::Unseated;
        }
        if counts {
            let ack_delay = if is_event { ACK_WAIT } else { Duration::ZERO };
            self.delivery.conclude(self.seats[actor].reader, result, self.now + ack_delay);
        } else if let Err(error) = result {
            self.expel(actor, LeaveReason::Removed, error);
            return Verdict::Unseated;
        }
        self.send_raised();
        self.charge(actor)
    }

    fn is_held_by(&self, actor: ActorId, connection: ConnectionId) -> bool {
        let seat = self.seats.get(actor);
        seat.is_some_and(|seat| self.delivery.connection(seat.reader) == Some(connection))
    }

    /// Whether `message` is an event that nothing can refuse, and that changes nothing else. Such
    /// events are gathered into a run, which ends before anything else touches the room.
    fn may_run(&self, message: &ClientMessage) -> bool {
        self.hooks.is_none()
            && matches!(
                message,
                ClientMessage::Raise { target: Target::Others, cache: None, payload, .. }
                    if payload.len() <= RUN_PAYLOAD
            )
    }

    /// Whether the last call only added an event to a run, and so changed nothing that is counted.
    pub(crate) fn is_in_run(&self) -> bool {
        self.delivery.is_in_run()
    }

    pub(crate) fn end_run(&mut self) {
        self.delivery.end_run();
    }

    /// A congested connection can take more.
    pub(crate) fn handle_writable(&mut self) {
        self.delivery.handle_writable();
    }

    pub(crate) fn take_farewells(&mut self) -> Vec<Farewell> {
        self.delivery.take_farewells()
    }

    /// What the input in hand has made the room do and send, reckoned in bytes.
    pub(crate) fn take_work(&mut self) -> usize {
        std::mem::take(&mut self.effort) + self.delivery.take_fan_out()
    }

    /// An error refuses a counted message. For any other it means that the stream is broken.
    fn apply(&mut self, actor: ActorId, message: ClientMessage) -> Result<(), Error> {
        use ClientMessage as In;
        let may_run = self.may_run(&message);
        match message {
            In::Raise { code, time, payload, .. } if may_run => {
                let event = RelayMessage::Event {
                    sender: actor,
                    code,
                    time: self.stamp(time),
                    payload,
                    cache_id: None,
                    for_master: false,
                };
                self.delivery.extend_run(self.cause, self.seats[actor].reader, &event);
            }
            In::Ping { sent, round_trip } => {
                self.seats[actor].round_trip = round_trip.map(Duration::from_micros);
                self.delivery.ping(self.seats[actor].reader, sent);
            }
            In::Ack { count } => self.delivery.acknowledge(self.seats[actor].reader, count)?,
            // Only a client that has read up to the overflow asks, so a frozen game costs no snapshot.
            In::Resync { received, cache_seen } => {
                if self.delivery.accept_resync(self.seats[actor].reader, received)? {
                    self.resync(actor, cache_seen);
                }
            }
            In::RaiseUnreliable { code, target, time, sequence, payload } => {
                self.raise_unreliable(self.event(actor, code, target, time, payload), sequence);
            }
            In::Raise { code, target, time, payload, cache, epoch, level } => {
                if let Some(cache) = &cache {
                    self.check_level(actor, level.filter(|_| !cache.outlives_level), epoch)?;
                }
                self.raise(self.event(actor, code, target, time, payload), cache, epoch)?;
            }
            In::Set { owner, time, patch, expect, epoch } => {
                let owner = owner.unwrap_or(actor.into());
                self.check_write(actor, owner, &expect, epoch)?;
                self.write_properties(actor, owner, self.stamp(time), patch)?;
            }
            In::Uncache { filter, epoch } => self.uncache(actor, &filter, epoch)?,
            In::Subscribe { add, remove } => self.subscribe(actor, &add, &remove)?,
            In::Kick { actor: whom, ban, epoch } => self.kick(actor, whom, ban, epoch)?,
            In::Unban { actor: whom, epoch } => {
                self.require_master(actor, epoch, "lift a ban")?;
                self.unban(whom)?;
            }
            In::SetMaster { actor: heir, epoch } => self.hand_on(actor, heir, epoch)?,
            In::SetOptions { options, epoch } => self.set_options(actor, &options, epoch)?,
            In::Loading { time } => self.declare_loading(actor, time),
            In::ChangeLevel { level, patch, epoch } => {
                self.change_level(actor, level, patch, epoch)?
            }
            In::StoreCheckpoint { time, payload, epoch } => {
                self.store_checkpoint(actor, self.stamp(time), payload, epoch)?
            }
            other => self.apply_to_object(actor, other)?,
        }
        Ok(())
    }

    /// The room's clock.
    fn clock(&self) -> Duration {
        self.started.1 + (self.now - self.started.0)
    }

    /// A sender's time stamp, unless it lies in the future.
    fn stamp(&self, time: Option<RoomTime>) -> RoomTime {
        let now = RoomTime::from_start(self.clock());
        time.map_or(now, |time| time.min(now))
    }

    /// When [`Room::drain`] is next needed.
    pub(crate) fn deadline(&self) -> Moment {
        self.delivery.deadline().min(self.timers_at)
    }

    /// Whether the room has ended. A closed room admits nobody, and its name is free.
    pub(crate) fn is_closed(&self) -> bool {
        self.closed
    }

    pub(crate) fn actor_count(&self) -> usize {
        self.seats.len()
    }

    /// Who writes, for the room's storage.
    fn author(&self, actor: ActorId) -> storage::Author {
        // A room's creator writes its first properties before it has the seat and the role.
        let is_master = self.master.actor.is_none_or(|master| master == actor);
        storage::Author { actor, origin: self.cause.origin, is_master, pressure: self.pressure }
    }
}
