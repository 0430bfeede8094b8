//! One connection's dealings with the hub: it carries out what its [`Connection`] decides.

mod datagrams;
mod keys;
mod requests;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use roomwire_protocol::{
    ClientMessage, Error, Message, Moment, RawMessage, RelayMessage, Secret, split,
};
use tokio::sync::oneshot;

use self::datagrams::SessionDatagrams;
use super::deferred::Deferred;
use super::friends::{OnlineGuard, UserKey};
use super::guesses::Debt;
use super::hosted::SeatGuard;
use super::lobby_request::LobbyRequest;
use super::logins::KeyWait;
use super::{ConnectionPermit, Hub, Link, dismiss};
use crate::connection::{
    Action, Connection, ConnectionConfig, ConnectionId, Origin, RoomMessage, Timer, is_path,
};
use crate::lobby::Watch;
use crate::memory::{Account, Charge};
use crate::room::{Input, Outcome, Reply};

/// An open WebSocket, as the hub knows it. Dropping it is the link dropping: any seat is held.
pub struct Session {
    hub: Arc<Hub>,
    id: ConnectionId,
    origin: Origin,
    account: Option<Arc<Account>>,
    link: Arc<dyn Link>,
    connection: Connection,
    key_wait: KeyWait,
    seat: Option<SeatGuard>,
    /// Present while its user can be found.
    online: Option<Box<OnlineGuard>>,
    /// Ends once the room that it has left has said so. The next room must not answer sooner.
    leaving: Option<oneshot::Receiver<()>>,
    /// The request that the directory is working on, and whether the next message must wait for it.
    lobby_request: Option<(Box<LobbyRequest>, bool)>,
    watch: Option<Box<(Watch, Charge)>>,
    /// If the welcome offered a path.
    datagrams: Option<Box<SessionDatagrams>>,
    deferred: Deferred,
    /// When its watch may next look at the lobby. Starting a new watch does not reset this.
    watch_rests_until: Moment,
    guesses: Debt,
    /// Under a cap on traffic: when its even share of the cap will have paid for what it has sent.
    share: Moment,
    /// Whether an answer has been written that the link may not have taken yet.
    has_answered: bool,
    dismissed: bool,
}

impl Session {
    /// Starts a session for the connection that holds `permit`.
    pub fn new(hub: &Arc<Hub>, permit: &ConnectionPermit, link: Arc<dyn Link>) -> Self {
        let id = ConnectionId(hub.last_connection.fetch_add(1, Relaxed) + 1);
        hub.links.insert(id.0, Arc::clone(&link));
        let key = Secret(hub.driver.random());
        let config = ConnectionConfig {
            limits: Arc::clone(&hub.limits),
            auth: hub.logins.authenticator(),
            wall: hub.driver.wall_clock(),
        };
        let connection = Connection::new(permit.issued, config, key);
        // The SDK keeps less than a second's worth unacknowledged, so it never fills this.
        let deferred =
            Deferred::new(2 * hub.limits.client.bytes_per_second as usize, permit.charge());
        let mut session = Self {
            hub: Arc::clone(hub),
            id,
            origin: permit.origin(),
            account: permit.account(),
            link,
            connection,
            key_wait: KeyWait::NotNeeded,
            seat: None,
            online: None,
            leaving: None,
            lobby_request: None,
            watch: None,
            datagrams: None,
            deferred,
            watch_rests_until: Moment::default(),
            guesses: Debt::default(),
            share: Moment::default(),
            has_answered: false,
            dismissed: false,
        };
        if let Err(why) = session.hub.check_running() {
            session.turn_away(why);
        }
        session
    }

    /// Its place in the order in which connections came.
    pub(crate) fn number_if_seated(&self) -> Option<u64> {
        self.seat.is_some().then_some(self.id.0)
    }

    /// Takes one binary WebSocket message. Returns whether it had anything but unreliable data and
    /// feedback.
    pub fn handle_batch(&mut self, now: Moment, batch: Bytes) -> bool {
        self.connection.rates.handle_frame(now, batch.len(), batch.is_empty());
        let bytes = batch.len();
        let mut messages = 0;
        let mut is_urgent = self.seat.is_none();
        for raw in split(batch) {
            if self.dismissed {
                return true;
            }
            messages += 1;
            let raw = match raw {
                Ok(raw) => raw,
                Err(why) => {
                    self.handle_fault(now, why);
                    return true;
                }
            };
            let is_feedback = ClientMessage::is_feedback(&raw);
            let is_unreliable = ClientMessage::is_unreliable(&raw);
            is_urgent |= !is_feedback && !is_unreliable;
            let overtakes =
                self.seat.is_some() && is_feedback && self.connection.rates.has_allowance(now);
            if overtakes || (self.deferred.is_empty() && self.apply_at() <= now) {
                self.apply(now, &raw);
            } else if !(is_unreliable && self.connection.rates.is_slowed(now)) {
                self.deferred.push(&raw);
            }
        }
        self.hub.meter.count_received(messages, bytes);
        self.catch_up(now);
        is_urgent
    }

    /// Takes a WebSocket ping, which has been answered already.
    pub fn handle_ping(&mut self, now: Moment, len: usize) {
        self.hub.meter.count_sent(now, 0, len, 1);
        self.connection.rates.pause_reading(self.hub.meter.ready_at().unwrap_or_default());
        self.handle_control(now, len);
    }

    /// Takes a WebSocket pong.
    pub fn handle_control(&mut self, now: Moment, len: usize) {
        self.connection.rates.handle_frame(now, len, true);
        self.catch_up(now);
    }

    /// When the next message may be applied. A client that does not read its answers gets no more.
    fn apply_at(&self) -> Moment {
        if (self.has_answered && self.link.is_congested())
            || matches!(self.lobby_request, Some((_, true)))
            || matches!(self.key_wait, KeyWait::Waiting(_))
        {
            Moment::NEVER
        } else {
            self.connection.rates.apply_at()
        }
    }

    /// Applies the deferred messages whose turn has come, and judges the client's rate.
    fn catch_up(&mut self, now: Moment) {
        while !self.dismissed && self.apply_at() <= now {
            let Some(raw) = self.deferred.pop() else { break };
            self.apply(now, &raw);
        }
        if let Err(why) = self.connection.rates.check(now, &self.hub.limits) {
            self.handle_fault(now, why);
        }
        self.hub.shed_if_overrun(now);
    }

    fn apply(&mut self, now: Moment, raw: &RawMessage) {
        let was_seated = self.seat.is_some();
        self.has_answered = false;
        match self.connection.handle_message(now, raw, was_seated) {
            Action::Room(input) => self.forward(now, input, ClientMessage::is_feedback(raw)),
            Action::Lobby(request) if self.must_wait(now, &request) => {
                return self.deferred.push_front(raw);
            }
            Action::Lobby(request) => self.ask_directory(now, *request),
            Action::Reply(mut reply) => {
                self.update_online();
                if let (RelayMessage::Welcome { nodes, .. }, Some(cluster)) =
                    (&mut *reply, self.hub.cluster())
                {
                    *nodes = cluster.peers();
                }
                if let RelayMessage::Welcome { capabilities, datagrams, .. } = &mut *reply
                    && capabilities.iter().any(|name| is_path(name))
                {
                    *datagrams = self.first_offer(now);
                    capabilities.retain(|name| !is_path(name) || datagrams.is_some());
                }
                self.reply(now, &reply);
            }
            Action::LoadKeys => return self.load_keys(raw),
            Action::Renew => self.renew_offer(now),
            Action::Fail(why) => return self.handle_fault(now, why),
            Action::Nothing => {}
        }
        self.update_online();
        self.has_answered |= was_seated && self.seat.is_none();
        if self.has_answered || !was_seated {
            self.connection.rates.slow_down(now, self.hub.meter.ready_at().unwrap_or_default(), 0);
        }
    }

    /// Has friends find the connection as it now is.
    fn update_online(&mut self) {
        let Some(user) = self.connection.findable_user().filter(|_| !self.dismissed) else {
            self.online = None;
            return;
        };
        let room = self.seat.as_ref().map(|seat| seat.room.identity.id);
        if self.online.as_ref().is_none_or(|online| online.room != room) {
            let user = UserKey::new(&self.connection.game().app, user);
            self.online = Some(Box::new(OnlineGuard::new(&self.hub, user, room)));
        }
    }

    fn reply(&mut self, now: Moment, reply: &RelayMessage) {
        let bytes = reply.to_bytes();
        self.hub.meter.count_sent(now, 1, bytes.len(), 1);
        self.link.send(&bytes);
        self.link.flush();
        self.has_answered = true;
    }

    /// Notes when the last byte arrived, which may have been in the middle of a message.
    pub fn handle_activity(&mut self, at: Moment) {
        self.connection.rates.handle_activity(at);
    }

    /// Ends the connection and its seat, because the client broke the protocol or a limit.
    pub fn handle_fault(&mut self, now: Moment, why: Error) {
        tracing::debug!(connection = self.id.0, error = ?why, "connection refused further service");
        if let Some(seat) = self.seat.take() {
            // The room closes the connection, once the end of the seat is journalled.
            self.dismissed |=
                seat.room.handle(now, Input::Fault(seat.holder, why.clone())).is_some();
        }
        self.dismiss(why, false);
    }

    /// Ends the connection, and holds its seat if it may `retry`.
    pub(crate) fn dismiss(&mut self, why: Error, retry: bool) {
        self.seat = None;
        self.online = None;
        self.lobby_request = None;
        self.watch = None;
        if !std::mem::replace(&mut self.dismissed, true) {
            dismiss(&*self.link, why, retry);
        }
    }

    /// Ends the connection, and lets the client retry if the cause may pass.
    fn turn_away(&mut self, why: Error) {
        let retry = why.code.is_retryable();
        self.dismiss(why, retry);
    }

    /// The link is no longer congested.
    pub fn handle_writable(&mut self, now: Moment) {
        if let Some(seat) = &self.seat {
            seat.room.handle(now, Input::Writable);
        }
        self.catch_up(now);
    }

    /// Runs the timer, if [`Session::deadline`] has come.
    pub fn handle_timeout(&mut self, now: Moment) {
        self.catch_up(now);
        self.run_watch(now);
        match self.connection.handle_timeout(now) {
            Some(Timer::Ping) => {
                self.link.ping();
                self.link.flush();
            }
            Some(Timer::Expired(why)) => self.dismiss(why, true),
            None => {}
        }
    }

    /// When [`Session::handle_timeout`] is next needed.
    pub fn deadline(&self) -> Moment {
        if self.dismissed {
            return Moment::NEVER;
        }
        let apply_at = if self.deferred.is_empty() { Moment::NEVER } else { self.apply_at() };
        self.connection.deadline().min(apply_at).min(self.watch_at())
    }

    /// The next message must not be read before this.
    pub fn read_at(&self) -> Moment {
        if self.deferred.is_full() { Moment::NEVER } else { self.connection.rates.read_at() }
    }

    /// Whether messages that were read still wait. A client's goodbye does not cancel them.
    pub fn is_busy(&self) -> bool {
        !self.dismissed && (!self.deferred.is_empty() || self.lobby_request.is_some())
    }

    /// Charges the connection's address for much work, and says when that has been paid for. Many
    /// connections thus earn an address only so much more than one.
    fn share_work(&self, now: Moment, work: usize) -> Moment {
        /// Ordinary play causes less than this, and never waits for a neighbour.
        const MUCH: usize = 1024;
        let Some(account) = self.account.as_ref().filter(|_| work >= MUCH) else {
            return Moment::default();
        };
        account.add_work(now, work);
        account.work_at()
    }

    /// Gives a message to the room, and slows the client down for what that cost.
    fn forward(&mut self, now: Moment, message: RoomMessage, is_feedback: bool) {
        let Some(seat) = &self.seat else { return };
        match seat.handle(now, Input::Message(seat.holder, message)) {
            Some(Outcome { result: Ok(Reply::Accepted { mut until, .. }), cost }) => {
                if !is_feedback {
                    until = until.max(self.charge_traffic_cap(now, cost.sent));
                }
                until = until.max(self.share_work(now, cost.work));
                self.connection.rates.slow_down(now, until, cost.work);
            }
            Some(Outcome { result: Ok(Reply::Left), .. }) => {
                self.leaving = seat.withheld_output();
                self.seat = None;
            }
            // The room has closed this connection, and what still comes from it means nothing.
            _ => {
                self.seat = None;
                self.dismissed = true;
            }
        }
    }

    /// Charges for bytes that the client made its room send, and says when it may go on.
    fn charge_traffic_cap(&mut self, now: Moment, sent: usize) -> Moment {
        self.hub.meter.throttle(now, &mut self.share, sent, || self.hub.connections.total())
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.hub.links.remove(&self.id.0);
    }
}
