//! A room: a state machine with no IO, and the one order of events that its actors see.
//!
//! [`Room::handle`] is the only way to change a room. It answers whoever gave it the input, and all
//! that the room's host must do comes out of [`Room::poll_output`]. An input takes three steps:
//!
//! 1. [`rules`] checks it and changes the [`state`], which collects [effects](effect).
//! 2. The room passes those effects to [`delivery`], which knows no rule of the game.
//! 3. At the next [`Input::Tick`], delivery makes one batch for each connection.
//!
//! Two kinds of message skip the first step: those about a seat's own stream, such as `ack`, and
//! [plain events](events::is_plain).

mod changes;
mod delivery;
mod effect;
mod input;
mod output;
mod report;
mod rules;
mod saving;
mod seat_set;
mod state;
mod tap;
mod throttle;

use std::cmp::Ordering;
use std::sync::Arc;
use std::time::Duration;

use roomwire_protocol::{
    ActorId, ClientMessage, Error, ErrorCode, LeaveReason, Moment, Presence, RelayMessage,
    RoomOptions, Ticket,
};

use self::changes::ChangeLog;
use self::delivery::Delivery;
pub use self::delivery::Path;
pub(crate) use self::delivery::{Datagrams, Holding, Probed, Side};
pub(crate) use self::input::{
    ClientIdentity, Identity, Input, JoinRequest, OperatorCommand, Person, Resume, SeatDemand,
    SeatHolder, SeatRequest, Services,
};
pub(crate) use self::output::{
    AddressUse, Cost, Disconnect, Memory, Outcome, Output, Reply, Transmit,
};
pub(crate) use self::report::Inspector;
#[cfg(feature = "admin")]
pub(crate) use self::report::Player;
pub(crate) use self::rules::admission::version_mismatch;
pub(crate) use self::rules::listing::no_match;
use self::rules::{
    actions, admission, events, hooks, moderation, opening, presence, snapshot, spectators,
};
use self::state::State;
#[cfg(feature = "admin")]
pub(crate) use self::state::rule_errors::RuleError;
use self::state::seats::Seat;
pub(crate) use self::state::seats::room_of;
use self::tap::Tap;
#[cfg(feature = "admin")]
pub(crate) use self::tap::{TapSink, TappedMessage, kind_of};
use self::throttle::Throttle;
use crate::Limits;
use crate::connection::{ConnectionId, Origin, RoomMessage};
use crate::memory::Pressure;
use crate::saved::{Changes, Unreadable, record};

/// How long the acknowledgement of an event waits, in the hope of sharing a write with other
/// traffic. In a quiet room a shorter wait would cost an extra write for every other event.
const ACK_WAIT: Duration = Duration::from_millis(200);

pub(crate) struct Room {
    state: State,
    delivery: Delivery,
    throttle: Throttle,
    changes: ChangeLog,
    tap: Option<Box<Tap>>,
    /// Whether an [`Output::Changes`] is due, and an [`Output::Memory`].
    must_put_out_changes: bool,
    is_memory_stale: bool,
}

impl Room {
    /// An empty room. Its first input must be [`Input::Create`] or [`Input::Open`].
    pub(crate) fn new(
        now: Moment,
        identity: Arc<Identity>,
        limits: Arc<Limits>,
        options: &RoomOptions,
        has_journal: bool,
    ) -> Self {
        let delivery = Delivery::new(now, &limits);
        Self::of(State::new(now, identity, limits, options), delivery, has_journal)
    }

    /// A saved room. Its first input must be [`Input::Restored`]. `wall` is the time since 1970.
    pub(crate) fn restore(
        now: Moment,
        wall: Duration,
        limits: Arc<Limits>,
        saved: record::Room,
        has_journal: bool,
    ) -> Result<Self, Unreadable> {
        let (state, delivery) = saving::restore(now, wall, limits, saved)?;
        Ok(Self::of(state, delivery, has_journal))
    }

    fn of(mut state: State, delivery: Delivery, has_journal: bool) -> Self {
        state.cx.has_journal = has_journal;
        let throttle = Throttle::new(state.cx.now(), state.cx.limits.room_rate());
        let changes = ChangeLog::new();
        Self {
            state,
            delivery,
            throttle,
            changes,
            tap: None,
            must_put_out_changes: false,
            is_memory_stale: true,
        }
    }

    /// Applies one input. Call [`Room::poll_output`] until it has nothing left, before the next.
    /// `pressure` says whether the client behind the input may use more of the relay's memory.
    pub(crate) fn handle(&mut self, now: Moment, pressure: Pressure, input: Input) -> Outcome {
        self.state.cx.begin_input(now, pressure);
        self.delivery.advance(self.state.cx.now(), self.state.cx.settings.spectator_delay);
        if !matches!(input, Input::Message(..)) {
            self.delivery.end_merge();
        }
        let is_restored = matches!(input, Input::Restored { .. });
        let was_closed = self.is_closed();
        let is_creation = matches!(input, Input::Create { .. } | Input::Open { .. });
        let mut result = self.apply(input);
        // A joiner's address does not pay for what the room's hooks greet it with.
        let join_cost = matches!(result, Ok(Reply::Seated(_))).then(|| self.finish_step());
        if !self.state.hooks.pending.is_empty() {
            result = self.carry_out_actions(result, is_creation);
        }
        self.state.hooks.arriving = None;
        if self.state.hooks.has_changes() || self.state.notices.has_unjournalled() || is_creation {
            self.changes.write_now(&self.state.cx);
        }
        let cost = self.finish_step();
        let cost = join_cost.unwrap_or(cost);
        presence::update_next_timer(&mut self.state);
        self.must_put_out_changes |= self.delivery.has_disconnects() || self.is_closed();
        // A listing must not show a change before the journal has it.
        self.must_put_out_changes |=
            self.state.cx.has_listing_changed() && !is_restored && !self.delivery.is_merging();
        self.is_memory_stale |= !self.delivery.is_merging();
        let result = result.map(|reply| match reply {
            Reply::Accepted { actor, is_whole, .. } => {
                let until = self.throttle.charge(&mut self.state.cx, actor, cost.sent);
                Reply::Accepted { actor, is_whole, until }
            }
            other => other,
        });
        if self.is_closed() && !was_closed {
            if is_creation && result.is_err() {
                self.state.notices.set_epoch(None);
            }
            if self.has_notices() {
                self.state.reduce_to_notices();
            }
        }
        Outcome { result, cost }
    }

    /// The next thing that the room's host must do. Nothing is sent to a connection that
    /// `is_congested`: its data waits in the room, where it is shared and can still be dropped.
    /// While the host `is_paused`, that goes for every connection, and for datagrams too.
    pub(crate) fn poll_output(
        &mut self,
        is_paused: bool,
        is_congested: impl Fn(ConnectionId) -> bool,
    ) -> Option<Output<'_>> {
        if let Some(changes) = self.take_changes() {
            return Some(Output::Changes(changes));
        }
        if let Some(notices) = self.state.notices.take_new() {
            return Some(Output::Notices(notices));
        }
        if let Some((user, has_seat)) = self.state.changed_users.pop_front() {
            return Some(Output::User { user, has_seat });
        }
        if let Some(disconnect) = self.delivery.poll_disconnect() {
            return Some(Output::Disconnect(disconnect));
        }
        if self.is_closed() && self.has_notices() {
            self.delivery = Delivery::new(self.state.cx.now(), &self.state.cx.limits);
        }
        if self.delivery.prepare_transmit(self.state.cx.clock.elapsed(), is_paused, is_congested) {
            return self.delivery.take_transmit().map(Output::Transmit);
        }
        if self.state.cx.take_listing_change() && !self.is_closed() {
            return Some(Output::Listing(Box::new(rules::listing::of(&self.state))));
        }
        if !self.is_memory_stale {
            return None;
        }
        if let Some(address) = self.state.cx.pop_changed_address() {
            return Some(Output::AddressUse(self.inspect().address_use(address)));
        }
        self.is_memory_stale = false;
        Some(Output::Memory(self.inspect().memory()))
    }

    /// The first of an input's outputs, for a host that carries out the others later.
    pub(crate) fn take_changes(&mut self) -> Option<Changes> {
        let is_due = std::mem::take(&mut self.must_put_out_changes);
        is_due.then(|| self.changes.take(&mut self.state, &mut self.delivery))?
    }

    /// When the next [`Input::Tick`] is due.
    pub(crate) fn deadline(&self) -> Moment {
        let State { cx, lifetime, objects, hooks, .. } = &self.state;
        let timers = [
            lifetime.next_timer,
            objects.review_at(),
            hooks.deadline(cx),
            spectators::deadline(&self.state),
        ];
        timers.into_iter().fold(self.delivery.deadline().min(self.changes.deadline()), Moment::min)
    }

    /// Whether the room has ended. A closed room admits nobody, and its name is free.
    pub(crate) fn is_closed(&self) -> bool {
        self.state.lifetime.is_closed
    }

    /// Whether any notices wait. While they do, a closed room is still saved, with nothing else in it.
    pub(crate) fn has_notices(&self) -> bool {
        !self.state.notices.is_empty()
    }

    /// Whether it holds its seats for so long that it must survive a power cut.
    pub(crate) fn is_lasting(&self) -> bool {
        record::is_lasting(&self.state.cx.settings)
    }

    pub(crate) fn identity(&self) -> &Arc<Identity> {
        &self.state.cx.identity
    }

    /// Answers questions about the room.
    pub(crate) fn inspect(&self) -> Inspector<'_> {
        Inspector::new(&self.state, &self.delivery)
    }

    /// The room as a record. Its last input must not have been a client's event. `wall` is the time since 1970.
    pub(crate) fn save(&self, now: Moment, wall: Duration, creator: Origin) -> record::Room {
        let saved = saving::save(&self.state, &self.delivery, now, wall, creator);
        if self.is_closed() { saved.into_remains() } else { saved }
    }

    fn apply(&mut self, input: Input) -> Result<Reply, Error> {
        let state = &mut self.state;
        match input {
            Input::Message(from, message) => return Ok(self.handle_message(from, message)),
            Input::Datagram(from, message) => return Ok(self.handle_datagram(from, message)),
            Input::Create { join, properties, findable_by, services } => {
                let created = opening::create(state, &join, properties, findable_by, &services);
                return created.map(Reply::Seated);
            }
            Input::Open { properties, users, services } => {
                opening::open(state, properties, users, &services)?;
            }
            Input::NoticesDropped(numbers) => {
                numbers.iter().for_each(|&number| state.notices.forget(number));
                self.changes.sample_soon(&state.cx);
            }
            Input::NoticesDone(number) => {
                state.notices.forget_up_to(number);
                self.changes.sample_soon(&state.cx);
            }
            Input::Join(join) => {
                let repeated = self.repeat_grant(join.client, join.request)?;
                let actor = repeated.map_or_else(|| admission::join(&mut self.state, &join), Ok)?;
                return Ok(Reply::Seated(actor));
            }
            Input::Reclaim { client, request, ticket, room_name } => {
                let actor = admission::check_reclaim(state, client, ticket, room_name)?;
                if let Some(actor) = self.repeat_grant(client, request)? {
                    return Ok(Reply::Seated(actor));
                }
                admission::take_over(&mut self.state, actor, client, request)?;
                return Ok(Reply::Seated(actor));
            }
            Input::Resume { client, resume, ticket } => {
                return self.resume(client, resume, ticket).map(Reply::Seated);
            }
            Input::Operator(command) => return moderation::operate(state, command),
            Input::Tap(sink) => self.tap = Some(Tap::new(sink)),
            Input::Shed(holding) => return Ok(Reply::Shed(self.shed(holding))),
            Input::Tick => self.tick(),
            Input::Flush => {
                self.changes.sample_now();
                self.tick();
            }
            Input::Unreachable => presence::restart_timers(state),
            Input::Writable => self.delivery.handle_writable(),
            Input::Probe(from, probed) => {
                if let Some(seat) = state.cx.seats.held_by(from) {
                    self.delivery.probe(seat.index, probed);
                }
            }
            Input::Dropped(from) => presence::handle_drop(state, from),
            Input::Fault(from, why) => {
                if state.cx.seats.held_by(from).is_some() {
                    presence::end_seat(state, from.actor, LeaveReason::Removed, why);
                }
            }
            #[cfg(feature = "cluster")]
            Input::Reserve { person, demand, filter } => {
                admission::reserve(state, person, demand, filter)?;
            }
            Input::PartyRefused(party) => {
                state.reservations.release_if_deserted(&mut state.cx, party);
            }
            Input::Restored { services, may_be_behind } => {
                if may_be_behind {
                    state.cx.seats.note_crash(|seat| self.delivery.sent(seat));
                }
                if !state.cx.seats.spectators().is_empty() || state.cx.settings.max_spectators > 0 {
                    // The last change of the count may not have been sent.
                    spectators::count_changed(state);
                }
                let hooks = services.hooks.filter(|_| !state.lifetime.is_closed);
                hooks::attach(state, &Services { hooks, ..services });
                hooks::on_restore(state);
            }
            Input::Close(why) => presence::close(state, why),
        }
        Ok(Reply::Done)
    }

    /// Does what the hooks have asked for. That may end the seat of the very client that the
    /// `result` is for, or the room that it has created.
    fn carry_out_actions(
        &mut self,
        result: Result<Reply, Error>,
        is_creation: bool,
    ) -> Result<Reply, Error> {
        actions::carry_out(&mut self.state);
        let is_gone = |actor| self.state.cx.seats.anyone(actor).is_none();
        match result {
            Ok(Reply::Accepted { actor, .. }) if is_gone(actor) => Ok(Reply::Unseated),
            Ok(Reply::Seated(actor)) if is_gone(actor) => {
                let why =
                    Error::new(ErrorCode::Forbidden, "the room's rules ended this seat at once");
                if is_creation {
                    presence::close(&mut self.state, &why);
                }
                Err(why)
            }
            other => other,
        }
    }

    /// Passes the effects so far on to the delivery.
    fn deliver(&mut self) {
        if let Some(effects) = self.state.cx.take_effects() {
            if let Some(tap) = &mut self.tap {
                tap.handle_effects(&self.state, &effects);
            }
            let State { cx, cache, .. } = &mut self.state;
            let work = self.delivery.apply(effects, cx.clock.elapsed(), |id| cache.contains(id));
            cx.add_work(work);
        }
    }

    /// Delivers the last effects of an input, and returns what the input has cost.
    fn finish_step(&mut self) -> Cost {
        self.deliver();
        Cost { work: self.state.cx.take_work(), sent: self.delivery.take_charged_bytes() }
    }

    fn handle_message(&mut self, from: SeatHolder, message: RoomMessage) -> Reply {
        use ClientMessage as In;
        let RoomMessage { counts, message } = message;
        let actor = from.actor;
        let Some(seat) = self.state.cx.seats.held_by(from).map(|seat| seat.index) else {
            return Reply::Unseated;
        };
        let is_plain_event =
            message.as_deref().is_ok_and(|it| events::is_plain(&self.state, actor, it));
        if !is_plain_event {
            self.delivery.end_merge();
        }
        // A client may send a ping right behind its join, before it knows that it has a seat.
        let confirms_seat = !matches!(message.as_deref(), Ok(In::Ping { .. }));
        presence::heard_from(&mut self.state, actor, confirms_seat);
        self.deliver();

        let ack_wait = match message.as_deref() {
            Ok(In::Leave {}) => {
                presence::leave(&mut self.state, actor);
                return Reply::Left;
            }
            Ok(
                In::Raise { .. }
                | In::Call { .. }
                | In::StoreCheckpoint { .. }
                | In::WriteStates { .. }
                | In::SetView { .. }
                | In::SetPosition { .. },
            ) => ACK_WAIT,
            _ => Duration::ZERO,
        };
        if let Some(tap) = &mut self.tap {
            tap.begin_request(&self.state, actor, message.as_deref(), is_plain_event);
        }
        let result = message.and_then(|it| self.apply_message(actor, it, is_plain_event));
        self.deliver();
        self.tap.take_if(|tap| !tap.end_request(&result));
        if !is_plain_event && self.state.cx.seats.held_by(from).is_none() {
            return Reply::Unseated;
        }
        if counts {
            self.delivery.count_request(seat, result, self.state.cx.now() + ack_wait);
        } else if let Err(why) = result {
            // Only a counted message can be refused. After any other error the stream is broken.
            presence::end_seat(&mut self.state, actor, LeaveReason::Removed, why);
            return Reply::Unseated;
        }
        Reply::accepted(actor, true)
    }

    /// Applies the messages that are about the seat's stream, and leaves the rest to the rules.
    fn apply_message(
        &mut self,
        actor: ActorId,
        mut message: Box<ClientMessage>,
        is_plain_event: bool,
    ) -> Result<(), Error> {
        let cx = &mut self.state.cx;
        let seat = cx.seats[actor].index;
        match *message {
            ClientMessage::Raise { code, time, ref mut payload, .. } if is_plain_event => {
                let event = RelayMessage::Event {
                    sender: actor,
                    code,
                    time: cx.clock.stamp(time),
                    payload: std::mem::take(payload),
                    cache_id: None,
                    for_master: false,
                };
                self.delivery.merge_event(cx.cause(), seat, &event);
            }
            ClientMessage::Ping { sent, round_trip } => {
                cx.seats.set_round_trip(actor, round_trip.map(Duration::from_micros));
                self.delivery.ping(seat, sent);
            }
            ClientMessage::Ack { count } => {
                self.changes.sample_soon(cx);
                self.delivery.acknowledge(seat, count)?;
            }
            // A client asks only once it has read `overflowed`, so a frozen game costs no snapshot.
            ClientMessage::Resync { received, cache_seen } => {
                if self.delivery.accept_resync(seat, received)? {
                    self.resync(actor, cache_seen);
                }
            }
            other => {
                if matches!(other, ClientMessage::WriteStatesUnreliable { .. }) {
                    self.changes.sample_soon(cx);
                }
                let may_be_reordered = self.delivery.has_probed(seat);
                rules::apply(&mut self.state, actor, other, may_be_reordered)?;
            }
        }
        Ok(())
    }

    /// A datagram does not put off `stall_after`: an actor whose WebSocket is stuck cannot do a
    /// master's work, however well its datagrams flow. It does show that a master has not hung.
    fn handle_datagram(&mut self, from: SeatHolder, message: Box<ClientMessage>) -> Reply {
        let Some(seat) = self.state.cx.seats.held_by(from) else { return Reply::Unseated };
        let is_active = seat.presence == Presence::Active;
        let is_whole = match &*message {
            ClientMessage::RaiseUnreliable { .. } if is_active => true,
            ClientMessage::WriteStatesUnreliable { sequence, states, .. } if is_active => {
                states.iter().all(|write| self.state.objects.is_timely(write, *sequence))
            }
            _ => return Reply::accepted(from.actor, false),
        };
        let cx = &mut self.state.cx;
        cx.master.note_message(cx.now(), from.actor);
        cx.set_cause(cx.sender(from.actor));
        if let Some(tap) = &mut self.tap {
            tap.begin_request(&self.state, from.actor, Ok(&message), false);
        }
        // Unreliable messages are dropped, never refused.
        let result = self.apply_message(from.actor, message, false);
        if self.tap.is_some() {
            self.deliver();
            self.tap.take_if(|tap| !tap.end_request(&result));
        }
        Reply::accepted(from.actor, is_whole)
    }

    /// Answers a join or a reclaim again if it was granted before, and the client missed the answer.
    fn repeat_grant(
        &mut self,
        client: &ClientIdentity,
        request: &SeatRequest,
    ) -> Result<Option<ActorId>, Error> {
        let Some(actor) = admission::granted_before(&self.state, client, request)? else {
            return Ok(None);
        };
        self.delivery.rewind(self.state.cx.seats[actor].index, 0)?;
        let joined = admission::joined_message(&self.state, actor);
        admission::reconnect(&mut self.state, actor, client, &joined);
        Ok(Some(actor))
    }

    /// Continues a seat's stream on a new connection.
    fn resume(
        &mut self,
        client: &ClientIdentity,
        resume: &Resume,
        ticket: &Ticket,
    ) -> Result<ActorId, Error> {
        let seat = admission::check_ticket(&self.state, client, ticket)?;
        let acknowledged = resume.acknowledged.unwrap_or(0);
        let is_client_ahead = |sent| match resume.incarnation.cmp(&seat.occupant.incarnation) {
            Ordering::Less => false,
            Ordering::Equal => {
                resume.received > sent || acknowledged > self.delivery.applied(seat.index)
            }
            Ordering::Greater => true,
        };
        if seat.sent_before_crash.is_some_and(is_client_ahead) {
            return Err(self.handle_lost_changes(seat.actor));
        }
        admission::check_resume(seat, client, resume)?;
        let Seat { actor, index: seat, .. } = *seat;
        self.delivery.rewind(seat, resume.received)?;
        if self.delivery.needs_snapshot(seat) {
            self.resync(actor, resume.cache_seen);
        }
        self.state.cx.seats.confirm(actor);
        let resumed = RelayMessage::Resumed {
            received: self.delivery.applied(seat),
            complete: self.delivery.is_complete(seat),
        };
        admission::reconnect(&mut self.state, actor, client, &resumed);
        Ok(actor)
    }

    /// A client has seen changes that a crash has cost. The room must not go on as if they had never
    /// happened, so it ends. Returns the error for that client.
    fn handle_lost_changes(&mut self, witness: ActorId) -> Error {
        let why = "the relay lost the last moments of this room in a crash";
        let why = Error::new(ErrorCode::RoomFailed, why);
        // A lasting room tells nothing before it is on the disk. One client's word does not end it.
        let Identity { app, name, .. } = &**self.identity();
        tracing::warn!(app, room = name, "a client has seen more than the journal had");
        if witness.is_spectator() {
            presence::end_seat(&mut self.state, witness, LeaveReason::Removed, why.clone());
        } else if !self.is_lasting() {
            presence::close(&mut self.state, &why);
        }
        why
    }

    /// Sends a seat a snapshot in place of the changes that it lacks.
    fn resync(&mut self, actor: ActorId, cache_seen: u64) {
        let snapshot = snapshot::take(&mut self.state, actor, cache_seen);
        let State { cx, cache, .. } = &self.state;
        self.delivery.resync(cx.seats[actor].index, snapshot, |id| cache.contains(id));
    }

    fn tick(&mut self) {
        presence::run_timers(&mut self.state);
        self.deliver();
        self.expel_stuck_clients();
        actions::carry_out(&mut self.state);
        actions::run_timers(&mut self.state);
        if !self.is_closed() {
            self.state.objects.review_views(&mut self.state.cx);
            spectators::run_timers(&mut self.state);
        }
        self.deliver();
        self.delivery.begin_round(|id| self.state.cache.contains(id));
        self.must_put_out_changes = true;
    }

    /// Drops about half of a holding, and returns whether that freed anything.
    fn shed(&mut self, holding: &Holding) -> bool {
        let pinned = self.state.cx.pinned_memory();
        let has_shed = self.delivery.shed(holding, pinned, |id| self.state.cache.contains(id));
        self.expel_stuck_clients() || has_shed
    }

    /// Returns whether there were any.
    fn expel_stuck_clients(&mut self) -> bool {
        let mut were_any = false;
        while let Some(actor) = self.delivery.stuck_actor() {
            let why =
                "this client does not acknowledge the refusals or the snapshots that it asks for";
            let why = Error::new(ErrorCode::TooSlow, why);
            presence::end_seat(&mut self.state, actor, LeaveReason::Removed, why);
            self.deliver();
            were_any = true;
        }
        were_any
    }
}
