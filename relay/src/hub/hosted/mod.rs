//! A room behind its lock. This gives the room its inputs, and carries out its outputs.
//!
//! A connection's own task applies its messages under that lock, so nothing queues on the way in.
//! Writing is left to the room's task, which calls [`HostedRoom::service`].

mod accounts;
mod disk_journal;
mod journaling;
mod links;
mod notices;
mod turn;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use roomwire_protocol::{ClientMessage, Error, ErrorCode, Moment};
use tokio::sync::{Notify, oneshot};

use self::accounts::Accounts;
pub(super) use self::journaling::Past;
use self::journaling::{RoomJournal, Withheld};
use self::links::{Links, Writes};
use self::turn::Turn;
use super::Hub;
use super::cluster::Claim;
use super::link::{Link, dismiss};
use super::meter::Meter;
use super::notices::BacklogId;
use super::quota::Permit;
use super::seating::RoomUsers;
use crate::connection::ConnectionId;
use crate::lobby::{Listing, LobbyRef};
use crate::memory::{Account, Budget, Pressure};
use crate::room::{Identity, Input, Inspector, Outcome, Reply, Room, SeatHolder};
use crate::saved::record;

/// A room that threads can share.
pub struct HostedRoom {
    pub(crate) identity: Arc<Identity>,
    /// False once another room of the cluster has taken its name. It changes under the lock.
    has_name: AtomicBool,
    /// True once it has been given up to another node. It changes under the lock.
    has_moved: AtomicBool,
    lobby: LobbyRef,
    this: Weak<Self>,
    hub: Weak<Hub>,
    budget: Arc<Budget>,
    meter: Arc<Meter>,
    /// Empty once the room has ended.
    running: Mutex<Option<Running>>,
    /// Wakes the room's task when the deadline has moved earlier, the journal has news, or the room has ended.
    pub(crate) rescheduled: Arc<Notify>,
}

/// What the lock guards.
struct Running {
    room: Room,
    links: Links,
    accounts: Accounts,
    journal: Option<RoomJournal>,
    /// The deadline that the room's task knows of.
    scheduled: Moment,
    /// Whether it has had a tick whose outputs wait for the next hold of the lock.
    is_prepared: bool,
    /// Whether it waits to be saved, and so must not change.
    is_halted: bool,
    /// What it last told the lobby and the cluster.
    listing: Option<Arc<Listing>>,
    users: RoomUsers,
    /// Where its last notices went in the webhook queue.
    backlog: Option<BacklogId>,
    /// Whether it has closed, and is kept only until its notices are delivered.
    is_retired: bool,
}

impl Running {
    fn deadline(&self) -> Moment {
        match &self.journal {
            _ if self.is_prepared => Moment::default(),
            Some(journal) if journal.has_news() => Moment::default(),
            _ if self.room.is_closed() => Moment::NEVER,
            _ => self.room.deadline(),
        }
    }

    fn claim(&self) -> Claim {
        self.journal.as_ref().map(RoomJournal::claim).unwrap_or_default()
    }

    /// Fails if the room's answer to a request for a seat, even a refusal, might tell of something
    /// that a crash would undo.
    fn check_answerable(&self, now: Moment) -> Result<(), Error> {
        if self.room.is_closed() {
            let why = "the room is closing; try again in a few seconds";
            return Err(Error::new(ErrorCode::Unavailable, why));
        }
        self.journal.as_ref().map_or(Ok(()), |journal| journal.check_not_stuck(now))
    }

    /// Has a request refused that would make the room lasting, if no journal has space for that.
    fn screen(&self, input: &mut Input) {
        if let Input::Message(_, request) = input
            && let Ok(ClientMessage::SetOptions { options, .. }) = request.message.as_deref()
            && options.actor_ttl.is_some_and(|ttl| ttl > record::LASTING_TTL)
            && !self.room.is_lasting()
            && let Some(Err(why)) = self.journal.as_ref().map(RoomJournal::check_may_last)
        {
            request.message = Err(why);
        }
    }

    fn may_grow(&self) -> bool {
        !self.room.is_lasting() || self.journal.as_ref().is_none_or(RoomJournal::may_grow)
    }

    fn has_withheld_output(&self) -> bool {
        self.journal.as_ref().is_some_and(RoomJournal::has_withheld)
    }
}

/// Inputs. Each returns `None` if the room has ended.
impl HostedRoom {
    /// `past` is set unless the room is new.
    pub(super) fn new(
        hub: &Arc<Hub>,
        room: Room,
        permit: Permit,
        past: Option<(Past, Claim)>,
    ) -> Arc<Self> {
        let rescheduled = Arc::new(Notify::new());
        let journal = RoomJournal::new(hub, &room, past, &rescheduled);
        let users = RoomUsers::new(&hub.seated, room.identity());
        Arc::new_cyclic(|this| Self {
            this: this.clone(),
            identity: Arc::clone(room.identity()),
            has_name: true.into(),
            has_moved: false.into(),
            lobby: hub.lobbies.of(room.identity().game()),
            hub: Arc::downgrade(hub),
            budget: Arc::clone(&hub.budget),
            meter: Arc::clone(&hub.meter),
            running: Mutex::new(Some(Running {
                room,
                links: Links::default(),
                accounts: Accounts::new(&hub.budget, permit),
                journal,
                scheduled: Moment::NEVER,
                is_prepared: false,
                is_halted: false,
                listing: None,
                users,
                backlog: None,
                is_retired: false,
            })),
            rescheduled,
        })
    }

    /// Runs the room's timers and writes what is due. Returns when to call again, or `None` once
    /// the room has ended.
    pub fn service(&self, now: Moment) -> Option<Moment> {
        self.lock(now, None, |turn| {
            let journal = turn.running.journal.as_ref();
            if journal.is_some_and(|it| it.check_not_stuck(now).is_err()) {
                turn.handle(Input::Unreachable);
            }
            if turn.follow_journal() || turn.running.deadline() <= now {
                turn.handle(Input::Tick);
            }
            turn.running.scheduled = turn.running.deadline();
            turn.running.scheduled
        })
    }

    /// Does the part of a due [`HostedRoom::service`] that sends nothing, and returns whether the rest
    /// waits for that call. Rooms that are all prepared first share one write to the journal.
    pub fn prepare(&self, now: Moment) -> bool {
        self.lock(now, None, |turn| turn.prepare()).unwrap_or(false)
    }

    /// When [`HostedRoom::service`] is next due, or `None` once the room has ended.
    pub fn deadline(&self) -> Option<Moment> {
        self.running.lock().as_ref().filter(|it| !it.is_halted).map(Running::deadline)
    }

    /// Applies an input that no client is charged for.
    pub(crate) fn handle(&self, now: Moment, input: Input) -> Option<Outcome> {
        self.handle_from(now, None, input)
    }

    /// Applies the operator's command or another node's, unless the room could not store what that does.
    pub(crate) fn command(&self, now: Moment, input: Input) -> Option<Result<Reply, Error>> {
        self.lock(now, None, |turn| {
            turn.running.check_answerable(now)?;
            turn.handle(input).result
        })
    }

    /// Whether it refuses all requests for a seat for now, as it is closing or waits for a journal.
    pub(super) fn is_stuck(&self, now: Moment) -> bool {
        self.running.lock().as_ref().is_some_and(|running| running.check_answerable(now).is_err())
    }

    /// The same as [`HostedRoom::handle`], for an input that must be made under the lock.
    pub(super) fn handle_with<'a>(
        &self,
        now: Moment,
        make_input: impl FnOnce() -> Input<'a>,
    ) -> Option<Outcome> {
        self.lock(now, None, |turn| turn.handle(make_input()))
    }

    /// Applies an input from a client whose address has this `account`.
    pub(super) fn handle_from(
        &self,
        now: Moment,
        account: Option<&Account>,
        mut input: Input,
    ) -> Option<Outcome> {
        self.lock(now, account, |turn| {
            turn.running.screen(&mut input);
            let mut outcome = turn.handle(input);
            if let (Ok(Reply::Accepted { until, .. }), Some(journal)) =
                (&mut outcome.result, &turn.running.journal)
            {
                *until = journal.ready_at().max(*until);
            }
            outcome
        })
    }

    /// Applies a connection's request for a seat. `make_input` runs under the lock.
    pub(super) fn seat<'a>(
        self: &Arc<Self>,
        now: Moment,
        connection: ConnectionId,
        link: &Arc<dyn Link>,
        account: Option<Arc<Account>>,
        make_input: impl FnOnce() -> Input<'a>,
    ) -> Option<Result<SeatGuard, Error>> {
        let outcome = self.lock(now, account.as_deref(), |turn| {
            if let Err(why) = turn.running.check_answerable(now) {
                return Outcome { result: Err(why), cost: Default::default() };
            }
            let outcome = turn.handle(make_input());
            if outcome.result.is_ok() {
                turn.running.links.insert(connection, Arc::clone(link));
            }
            outcome
        });
        let Some(outcome) = outcome else {
            return self.has_moved().then(|| Err(room_moved()));
        };
        charge_address(now, account.as_deref(), &outcome);
        Some(outcome.result.map(|reply| {
            let Reply::Seated(actor) = reply else { unreachable!("the input asked for a seat") };
            SeatGuard { room: Arc::clone(self), holder: SeatHolder { actor, connection }, account }
        }))
    }

    /// Journals what the room has not yet. If that must be waited for, this ends once it is stored.
    pub(super) fn store_changes(&self, now: Moment) -> Option<oneshot::Receiver<()>> {
        self.lock(now, None, |turn| {
            if turn.running.journal.is_some() && turn.running.deadline() <= now {
                turn.handle(Input::Tick);
            }
            // A stuck room refuses only for now, which stays true whatever happens.
            let journal = turn.running.journal.as_mut();
            journal.filter(|it| it.check_not_stuck(now).is_ok())?.signal_when_stored()
        })?
    }

    /// Journals all that the room has done, and waits until a client could be told of that. Returns
    /// whether it could.
    pub(crate) async fn store(&self, now: Moment) -> bool {
        let signal = self.lock(now, None, |turn| {
            turn.running.journal.as_ref()?;
            if !turn.running.room.is_closed() {
                turn.handle(Input::Tick);
            }
            turn.running.journal.as_mut()?.signal_when_stored()
        });
        match signal {
            Some(Some(stored)) => stored.await.is_ok(),
            Some(None) => true,
            // A room goes from memory once its end is stored, or when it is to go on elsewhere.
            None => {
                !self.has_moved() && self.hub.upgrade().is_some_and(|it| it.check_running().is_ok())
            }
        }
    }

    /// Ends the room for everyone in it, after one more round of writes.
    pub(crate) fn close(&self, now: Moment, why: &Error) {
        self.lock(now, None, |turn| {
            turn.handle(Input::Tick);
            turn.handle(Input::Close(why));
        });
    }

    /// Stops the room as it is, after one more round of writes, so that it can be saved. From then
    /// on it behaves as if it had ended.
    pub(super) fn halt(&self, now: Moment, is_handover: bool) {
        self.lock(now, None, |turn| {
            if let Some(journal) = turn.running.journal.as_mut().filter(|_| is_handover) {
                journal.begin_handover();
            }
            turn.follow_journal();
            turn.handle(Input::Flush);
            turn.running.is_halted = true;
            self.withdraw_notices(turn.running.backlog);
        });
    }

    /// Takes a halted room out, as a record. The journal keeps it.
    pub(super) fn save(&self, now: Moment, wall: Duration) -> Option<record::Room> {
        let running = self
            .running
            .lock()
            .take_if(|running| !running.room.is_closed() || running.room.has_notices())?;
        self.rescheduled.notify_one();
        let generation = running.claim().generation;
        let save = move || record::Room {
            generation,
            ..running.room.save(now, wall, running.accounts.creator())
        };
        let saved = catch_unwind(AssertUnwindSafe(save)).ok();
        if saved.is_none() {
            let Identity { app, name, .. } = &*self.identity;
            tracing::error!(app, room = name, "a fault lost the room as it was saved");
        }
        saved
    }

    /// Drops this copy of the room without ending the room, as it goes on at another node. Its
    /// clients are told `why`, and to try again.
    pub(crate) fn give_up(&self, why: &Error) {
        let Some(hub) = self.hub.upgrade() else { return };
        let mut guard = self.running.lock();
        let Some(Running { links, journal, listing, backlog, .. }) = guard.take() else { return };
        self.has_moved.store(true, Relaxed);
        drop(guard);

        self.withdraw_notices(backlog);
        let withheld = journal.map(|journal| journal.give_up(hub.now()));
        if let Some(listing) = &listing {
            self.lobby.index.lock().withdraw(listing);
        }
        hub.directory.remove(&self.identity);
        self.rescheduled.notify_one();
        links.dismiss_all(why, true);
        // These include connections that the room has let go, and that wait for their last batch.
        for output in withheld.into_iter().flatten() {
            if let Withheld::Batches { link, .. } = output
                && let Some(link) = link.upgrade()
            {
                dismiss(&*link, why.clone(), true);
            }
        }
    }

    /// Whether this copy was given up for one at another node.
    pub(super) fn has_moved(&self) -> bool {
        self.has_moved.load(Relaxed)
    }

    /// `None` once the room has ended.
    pub(crate) fn claim(&self) -> Option<Claim> {
        self.running.lock().as_ref().map(Running::claim)
    }

    pub(crate) fn inspect<T>(&self, ask: impl FnOnce(Inspector) -> T) -> Option<T> {
        self.running.lock().as_ref().map(|running| ask(running.room.inspect()))
    }

    /// Runs `inputs` under the lock, and then makes the writes that they caused. A panic in them
    /// ends this room and nothing else.
    fn lock<T>(
        &self,
        now: Moment,
        account: Option<&Account>,
        inputs: impl FnOnce(&mut Turn) -> T,
    ) -> Option<T> {
        let mut guard = self.running.lock();
        let running = guard.as_mut().filter(|running| !running.is_halted)?;
        let pressure =
            if running.may_grow() { self.budget.pressure(account) } else { Pressure::Full };
        let mut turn = Turn { hosted: self, running, now, pressure, writes: Writes::default() };
        let run = || {
            turn.finish_prepared();
            inputs(&mut turn)
        };
        let Ok(result) = catch_unwind(AssertUnwindSafe(run)) else {
            let mut failed = guard.take()?;
            drop(guard);
            let Identity { app, name, .. } = &*self.identity;
            tracing::error!(app, room = name, "a fault closed the room");
            self.queue_failure(&mut failed);
            self.end(failed, &room_failed());
            return None;
        };
        let Turn { running, writes, .. } = turn;
        let deadline = running.deadline();
        let is_sooner = deadline < running.scheduled;
        running.scheduled = running.scheduled.min(deadline);
        let is_closed = running.room.is_closed();
        if is_closed {
            self.give_up_name(running);
        }
        // A closed room stays until its end is stored, and its clients and the backend have been told.
        let is_over =
            is_closed && !running.journal.as_ref().is_some_and(RoomJournal::must_withhold);
        if is_over && running.room.has_notices() {
            self.retire(running);
        }
        let ended = guard.take_if(|running| is_over && !running.room.has_notices());
        drop(guard);

        writes.perform(now, &self.meter);
        if let Some(ended) = ended {
            self.end(ended, &Error::new(ErrorCode::RoomGone, "the room has closed"));
        } else if is_sooner {
            self.rescheduled.notify_one();
        }
        Some(result)
    }

    fn end(&self, mut running: Running, why: &Error) {
        if let Some(hub) = self.hub.upgrade() {
            if let Some(journal) = &mut running.journal {
                journal.abandon(hub.now());
            }
            hub.directory.remove(&self.identity);
            if let Some(cluster) = hub.cluster() {
                cluster.release(&self.identity);
            }
        }
        // A room whose creator was refused has never been listed, or logged as created.
        if let Some(listing) = &running.listing {
            self.lobby.index.lock().withdraw(listing);
            let Identity { app, name, .. } = &*self.identity;
            tracing::info!(app, room = name, "room closed");
        }
        self.rescheduled.notify_one();
        running.links.dismiss_all(why, false);
    }
}

/// Its name, and its listing in the lobby and the cluster.
impl HostedRoom {
    pub(crate) fn has_name(&self) -> bool {
        self.has_name.load(Relaxed)
    }

    pub(super) fn forget_name(&self) {
        self.has_name.store(false, Relaxed);
    }

    /// Another room has its name now. It goes on, unlisted, for those who are seated.
    #[cfg(feature = "cluster")]
    pub(crate) fn lose_name(&self) {
        if let Some(running) = self.running.lock().as_ref().filter(|it| !it.is_halted) {
            self.give_up_name(running);
        }
    }

    fn give_up_name(&self, running: &Running) {
        self.forget_name();
        if let Some(hub) = self.hub.upgrade() {
            hub.directory.remove_name(&self.identity);
        }
        if let Some(listing) = &running.listing {
            self.lobby.index.lock().withdraw(listing);
        }
    }

    #[cfg(feature = "cluster")]
    pub(crate) fn awaits_a_party(&self) -> bool {
        let running = self.running.lock();
        let listing = running.as_ref().and_then(|running| running.listing.as_ref());
        listing.is_some_and(|listing| !listing.parties.is_empty())
    }

    /// Tells the cluster of the room again.
    #[cfg(feature = "cluster")]
    pub(crate) fn republish(&self) {
        if let Some(running) = &*self.running.lock() {
            self.publish(running);
        }
    }

    fn post(&self, running: &mut Running, mut listing: Listing) {
        if let Some(journal) = &mut running.journal {
            journal.withhold_listing(&mut listing, running.listing.as_ref());
        }
        if running.listing.as_deref() == Some(&listing) {
            return;
        }
        let concerns_other_nodes =
            listing.is_shared() || running.listing.as_ref().is_none_or(|old| old.is_shared());
        let listing = running.listing.insert(Arc::new(listing));
        if self.has_name() {
            self.lobby.index.lock().post(Arc::clone(listing));
        }
        if concerns_other_nodes {
            self.publish(running);
        }
    }

    fn publish(&self, running: &Running) {
        if let Some(cluster) = self.hub.upgrade().as_ref().and_then(|hub| hub.cluster()) {
            let listing = running.listing.clone().filter(|_| self.has_name());
            cluster.publish(&self.identity, running.claim(), listing);
        }
    }
}

/// A connection's hold on a seat. When it is dropped, the seat is kept for the client's return.
pub(super) struct SeatGuard {
    pub(super) room: Arc<HostedRoom>,
    pub(super) holder: SeatHolder,
    account: Option<Arc<Account>>,
}

impl SeatGuard {
    pub(super) fn handle(&self, now: Moment, input: Input) -> Option<Outcome> {
        self.room.handle_from(now, self.account.as_deref(), input)
    }

    /// If the room is withholding output until its journals have caught up, this ends once that is sent.
    pub(super) fn withheld_output(&self) -> Option<oneshot::Receiver<()>> {
        self.room.running.lock().as_mut()?.journal.as_mut()?.signal_when_stored()
    }
}

impl Drop for SeatGuard {
    fn drop(&mut self) {
        let Some(now) = self.room.hub.upgrade().map(|hub| hub.now()) else { return };
        let account = self.account.as_deref();
        self.room.lock(now, account, |turn| {
            charge_address(now, account, &turn.handle(Input::Dropped(self.holder)));
            turn.running.links.remove(self.holder.connection);
        });
    }
}

/// Coming and going is charged to the client's address, as its next connection starts with no debt.
fn charge_address(now: Moment, account: Option<&Account>, outcome: &Outcome) {
    if let Some(account) = account {
        account.add_work(now, outcome.cost.work + outcome.cost.sent);
    }
}

pub(crate) fn room_moved() -> Error {
    Error::new(ErrorCode::Unavailable, "the room has moved to another relay; try again")
}

pub(super) fn room_failed() -> Error {
    let why = "a fault in the relay closed this room; please report it with the relay's log";
    Error::new(ErrorCode::RoomFailed, why)
}
