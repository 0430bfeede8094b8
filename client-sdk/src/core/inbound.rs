//! What the relay sends, as far as it concerns the connection and getting a seat.

use std::time::Duration;

use roomwire_protocol::{
    MAX_DEPTH, Message, Moment, RawMessage, RelayMessage, Secret, Split, VERSION, split,
};

use super::clock::RoomClock;
use super::dialer::Phase;
use super::pacer::Pacer;
use super::path::Path;
use super::seat::Seat;
use super::stay::{Stay, Step};
use super::{Command, Core};
use crate::{ClientLimits, Error, ErrorCode, Event, RequestId};

pub(super) fn out_of_turn() -> Error {
    Error::protocol("a message came out of turn")
}

impl Core {
    /// Some bytes came, perhaps only part of a message or a WebSocket ping.
    pub(crate) fn handle_activity(&mut self, at: Moment) {
        self.probe.heard(at);
    }

    /// One WebSocket message came at `at`.
    pub(crate) fn handle_batch(&mut self, at: Moment, batch: Vec<u8>) {
        self.probe.heard(at);
        self.stats.received.bytes += batch.len() as u64;
        self.budget = self.budget.saturating_sub(batch.len() + 64).max(1);
        self.read_on(at, split(batch.into()));
    }

    pub(super) fn read_on(&mut self, at: Moment, mut rest: Split) {
        let attempt = self.dialer.attempt();
        while let Some(raw) = rest.next() {
            let heard = self.events.len();
            self.stats.received.messages += 1;
            if let Err(Error { message, .. }) = raw.and_then(|raw| self.handle_raw(at, &raw)) {
                let url = self.dialer.url();
                return self.end(Error::protocol(format!(
                    "{url} does not speak as a Roomwire relay: {message}"
                )));
            }
            let is_linked = matches!(self.dialer.phase(), Phase::Greeting { .. } | Phase::Open);
            if !is_linked || self.dialer.attempt() != attempt {
                return;
            }
            // A change of a few bytes gives the game a whole state.
            let made = self.events[heard..].iter().map(|event| match event {
                Event::ObjectState(update) => update.bytes().len(),
                _ => 1,
            });
            self.budget = self.budget.saturating_sub(made.sum::<usize>() + 1);
            if self.budget == 0 {
                self.unread = Some((at, rest));
                return;
            }
        }
    }

    fn handle_raw(&mut self, at: Moment, raw: &RawMessage) -> Result<(), Error> {
        let message = RelayMessage::decode(raw, MAX_DEPTH)?;
        if self.hold(at, raw, message.as_ref())? {
            return Ok(());
        }
        self.apply(at, raw, message)
    }

    /// `message` is `None` if it is of a kind that this client does not know.
    pub(super) fn apply(
        &mut self,
        at: Moment,
        raw: &RawMessage,
        message: Option<RelayMessage>,
    ) -> Result<(), Error> {
        use RelayMessage as In;
        if raw.counts() {
            self.catch_up.has_news = true;
            let now = self.now;
            self.seat()?.acks.count(now, raw.bytes().len(), RelayMessage::is_event(raw));
        }
        let Some(message) = message else { return Ok(()) };
        match message {
            In::Closed { error, retry } => self.handle_closed(error, retry),
            In::Nodes { nodes } => self.dialer.route.learn(&nodes),
            In::Welcome { version, key, limits, nodes, datagrams, .. } => {
                self.path = Path::default();
                self.path.handle_offer(at, datagrams.filter(|_| self.config.datagrams));
                self.dialer.route.learn(&nodes);
                self.handle_welcome(version, key, limits)?
            }
            _ if self.dialer.phase() != Phase::Open => return Err(out_of_turn()),
            In::Offer { datagrams } => self.path.handle_offer(at, Some(datagrams)),
            In::Pong { sent, clock, unreliable, held, by_datagram } => {
                let sent = Moment::from_start(Duration::from_micros(sent + held.unwrap_or(0)));
                self.handle_pong(at, at - sent, clock, (unreliable, by_datagram));
            }
            In::Rooms { request, rooms, more } => {
                self.listings.handle_answer(
                    RequestId(request),
                    Ok((rooms, more)),
                    &mut self.events,
                );
            }
            In::RoomsChanged { request, changed, removed, more } => {
                self.watch.handle_news(
                    RequestId(request),
                    (changed, removed, more),
                    &mut self.events,
                );
            }
            In::Redirect { url, hint } => self.handle_redirect(&url, hint)?,
            In::Failed { error, request }
                if request.is_some() && request.map(RequestId) == self.watch.request() =>
            {
                self.watch.refuse(&error, &mut self.events);
            }
            In::Failed { error, request: Some(request) } => match self.stays.front() {
                Some(stay) if stay.request.0 == request && stay.seat.is_none() => {
                    self.refuse_join(&error)
                }
                _ => self.listings.handle_answer(RequestId(request), Err(error), &mut self.events),
            },
            // About an unreliable message, or one that trailed a leave. No request waits for it.
            In::Failed { request: None, .. } => {}
            In::Joined { room, actor, ticket, incarnation, sequence, time, serial, .. } => {
                let clock = RoomClock::new(time, at - self.applied_at, at);
                self.handle_joined(Seat::new(
                    self.now,
                    room,
                    actor,
                    ticket,
                    incarnation,
                    (sequence, serial),
                    clock,
                ))?;
            }
            In::Resumed { received, complete } => self.handle_resumed(received, complete)?,
            In::Left {} => {
                self.seat()?;
                self.handle_left(&Error::new(ErrorCode::NotInRoom, "the client left"));
            }
            other => self.handle_room_message(other)?,
        }
        Ok(())
    }

    /// The seat, which a message for the room presumes.
    pub(super) fn seat(&mut self) -> Result<&mut Seat, Error> {
        let stay = self.stays.front_mut().filter(|stay| stay.step == Step::Attached);
        stay.and_then(|stay| stay.seat.as_mut()).ok_or_else(out_of_turn)
    }

    fn handle_welcome(
        &mut self,
        version: u32,
        key: Secret,
        limits: ClientLimits,
    ) -> Result<(), Error> {
        if self.dialer.phase() == Phase::Open {
            return Err(out_of_turn());
        }
        if version != VERSION {
            return Err(Error::protocol(format!(
                "it speaks version {version}, and this client {VERSION}"
            )));
        }
        self.key.get_or_insert(key);
        self.pacer = Pacer::new(self.now, &limits);
        self.limits = limits;
        self.probe.restart();
        if self.dialer.handle_welcome(key) {
            self.events.push(Event::Connected);
        }
        // A join whose answer is lost must be repeated where it was made.
        if self.stays.front().is_none_or(|stay| stay.seat.is_none()) {
            self.dialer.route.settle();
        }
        if self.stays.front().is_none_or(|stay| stay.step == Step::Unsent) {
            self.end_outage(Some(Event::Resumed));
        }
        Ok(())
    }

    /// The link is back. `outcome` is for a game that was told of its loss, once it is known.
    fn end_outage(&mut self, outcome: Option<Event>) {
        self.dialer.route.arrive();
        self.stats.reconnects += u64::from(self.dialer.end_outage());
        if outcome.is_some() && std::mem::take(&mut self.announced_outage) {
            self.events.extend(outcome);
        }
    }

    fn handle_redirect(&mut self, url: &str, hint: Option<String>) -> Result<(), Error> {
        self.stays.front().filter(|stay| stay.step == Step::Requested).ok_or_else(out_of_turn)?;
        match self.dialer.route.redirect(url, hint) {
            Ok(()) => {
                self.commands.push_back(Command::Close);
                self.unlink();
                self.dial();
            }
            Err(why) => {
                let retry = why.code.is_retryable();
                self.handle_closed(why, retry);
            }
        }
        Ok(())
    }

    fn handle_pong(
        &mut self,
        at: Moment,
        round_trip: Duration,
        clock: Option<u64>,
        (unreliable, by_datagram): (Option<u64>, Option<u64>),
    ) {
        self.probe.ponged(round_trip);
        if let (Ok(seat), Some(clock)) = (self.seat(), clock) {
            seat.clock.read(Duration::from_micros(clock), round_trip, at);
            seat.freshness.settle(unreliable.unwrap_or(0), by_datagram.unwrap_or(0));
        }
    }

    fn handle_closed(&mut self, error: Error, retry: bool) {
        use ErrorCode::{InvalidTicket, RoomGone, SeatExpired};
        let was_leaving = matches!(
            self.stays.front(),
            Some(Stay { leave: Some(_), seat: Some(_), step: Step::Requested, .. })
        );
        if retry {
            self.retry(error, true);
        } else if was_leaving && matches!(error.code, InvalidTicket | RoomGone | SeatExpired) {
            // The leave went through, and the link dropped before the relay could say so.
            self.handle_left(&error);
            self.commands.push_back(Command::Close);
            self.unlink();
            self.dial();
        } else if error.code == RoomGone
            && self.dialer.awaits_restart()
            && !self.dialer.route.is_home()
        {
            // With Redis down, the room went to its own node's disk, where no other node can see it.
            self.retry(error, true);
        } else {
            self.end(error);
        }
    }

    pub(super) fn refuse_join(&mut self, why: &Error) {
        if self.stays.front_mut().is_some_and(|stay| stay.fall_back(why)) {
            return self.dialer.route.arrive();
        }
        self.end_stay(why);
        self.end_outage(Some(Event::Resumed));
    }

    fn handle_joined(&mut self, seat: Seat) -> Result<(), Error> {
        let stay = self
            .stays
            .front_mut()
            .filter(|stay| stay.step == Step::Requested && stay.seat.is_none());
        let stay = stay.ok_or_else(out_of_turn)?;
        let is_reclaimed = seat.is_reclaimed();
        stay.seat = Some(seat);
        stay.step = Step::Attached;
        stay.refuse_oversized(self.limits.websocket_message(), &mut self.events);
        if is_reclaimed {
            self.begin_catch_up();
        }
        self.probe.restart();
        self.path.begin_stay();
        self.end_outage(Some(Event::Resumed));
        Ok(())
    }

    fn handle_resumed(&mut self, received: u64, complete: bool) -> Result<(), Error> {
        let Some(Stay { step: step @ Step::Requested, seat: Some(seat), outbox, .. }) =
            self.stays.front_mut()
        else {
            return Err(out_of_turn());
        };
        outbox.rewind(received)?;
        *step = Step::Attached;
        seat.has_gap |= !complete;
        seat.must_ask_resync = false;
        self.path.begin_stay();
        let must_wait = self.catch_up_after_resume(complete);
        self.end_outage((complete && !must_wait).then_some(Event::Resumed));
        Ok(())
    }

    fn handle_left(&mut self, why: &Error) {
        let had_joined = self.stays.front().is_some_and(|stay| stay.has_joined);
        self.end_stay(why);
        self.announced_outage = false;
        if had_joined {
            self.events.push(Event::Left);
        }
    }
}
