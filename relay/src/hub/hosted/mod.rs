//! A room behind its lock, with the links of its seats.
//!
//! A connection applies its own messages under that lock, so nothing queues on the way in. Writes
//! are left to [`HostedRoom::service`], which gathers them and makes its system calls unlocked.

mod live;
mod name;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use roomwire_protocol::{ActorId, ClientMessage, Error, ErrorCode, Moment};
use tokio::sync::Notify;

use self::live::{Flights, Live};
use super::errand::Seated;
use super::meter::Meter;
use super::passes::Slot;
use super::{Hub, Link, dismiss};
use crate::connection::{ConnectionId, Input};
use crate::lobby::LobbyRef;
use crate::memory::{Account, Budget, Pressure};
use crate::room::{Identity, Room, Verdict};
use crate::saved::record;

/// A room that threads can share.
pub struct HostedRoom {
    pub(crate) identity: Arc<Identity>,
    /// False once another room of the cluster has taken its name. It changes under the lock.
    has_name: AtomicBool,
    lobby: LobbyRef,
    hub: Weak<Hub>,
    budget: Arc<Budget>,
    meter: Arc<Meter>,
    /// Empty once the room has ended.
    live: Mutex<Option<Live>>,
    /// Rings when the deadline has moved earlier, or the room has ended.
    pub(crate) rescheduled: Notify,
}

impl HostedRoom {
    pub(super) fn new(hub: &Arc<Hub>, room: Room, slot: Slot) -> Arc<Self> {
        let (identity, budget) = (Arc::clone(room.identity()), Arc::clone(&hub.budget));
        let live = Live::new(room, slot, &budget);
        let (meter, lobby) = (Arc::clone(&hub.meter), hub.lobbies.of(identity.game()));
        let (hub, live) = (Arc::downgrade(hub), Mutex::new(Some(live)));
        Arc::new(Self {
            identity,
            has_name: true.into(),
            lobby,
            hub,
            budget,
            meter,
            live,
            rescheduled: Notify::new(),
        })
    }

    /// Runs the room's timers and writes what is due. Returns when to call again, or `None` once
    /// the room has ended.
    pub fn service(&self, now: Moment) -> Option<Moment> {
        let (mut written, mut flights) = (Vec::new(), Flights::new());
        let deadline = self.guarded(now, |live| {
            if live.room.deadline() <= now {
                written.reserve(live.links.len());
                flights = live.drain(now, &self.meter, &mut written);
            }
            live.scheduled = live.room.deadline();
            live.scheduled
        });
        written.iter().for_each(|link| link.flush());
        // Last, so that they seldom overtake what they depend on.
        for (path, datagrams) in flights {
            datagrams.iter().for_each(|datagram| path.send(datagram));
        }
        deadline
    }

    /// When [`HostedRoom::service`] is next due, or `None` once the room has ended.
    pub fn deadline(&self) -> Option<Moment> {
        self.live.lock().as_ref().filter(|live| !live.is_halted).map(|live| live.room.deadline())
    }

    pub(super) fn read<T>(&self, look: impl FnOnce(&Room) -> T) -> Option<T> {
        self.live.lock().as_ref().map(|live| look(&live.room))
    }

    /// Changes the room; `None` if it has ended.
    pub(crate) fn with<T>(&self, now: Moment, change: impl FnOnce(&mut Room) -> T) -> Option<T> {
        self.guarded(now, |live| change(&mut live.room))
    }

    /// Applies a client's message; `None` if the room has ended.
    pub(super) fn handle(&self, now: Moment, seat: &Seated, input: Input) -> Option<Verdict> {
        let Seated { actor, connection, account, .. } = seat;
        self.locked(now, account.as_deref(), |live| live.room.handle(*actor, *connection, input))
    }

    /// Applies one message of a client's datagram; `None` if the room has ended.
    pub(super) fn handle_datagram(
        &self,
        now: Moment,
        Seated { actor, connection, account, .. }: &Seated,
        message: ClientMessage,
    ) -> Option<(Verdict, bool)> {
        self.locked(now, account.as_deref(), |live| {
            live.room.end_run();
            live.room.handle_datagram(*actor, *connection, message)
        })
    }

    /// Lets `enter` give a connection a seat; `None` if the room has ended.
    pub(super) fn seat(
        &self,
        now: Moment,
        (connection, account): (ConnectionId, Option<&Account>),
        link: &Arc<dyn Link>,
        enter: impl FnOnce(&mut Room) -> Result<ActorId, Error>,
    ) -> Option<Result<ActorId, Error>> {
        self.at_cost_of(now, account, |live| {
            enter(&mut live.room).inspect(|_| {
                live.links.insert(connection, Arc::clone(link));
            })
        })
    }

    pub(super) fn unseat(&self, Seated { actor, connection, account, .. }: &Seated) {
        let Some(now) = self.hub.upgrade().map(|hub| hub.now()) else { return };
        self.at_cost_of(now, account.as_deref(), |live| {
            live.room.handle_drop(*actor, *connection);
            live.links.remove(connection);
        });
    }

    /// As [`HostedRoom::guarded`], for a coming or going. The work that it causes is charged to the
    /// client's address, since the next connection would start with no debt.
    fn at_cost_of<T>(
        &self,
        now: Moment,
        account: Option<&Account>,
        change: impl FnOnce(&mut Live) -> T,
    ) -> Option<T> {
        self.locked(now, account, |live| {
            live.room.end_run();
            let result = change(live);
            if let Some(account) = account {
                account.add_work(now, live.room.take_work());
            }
            result
        })
    }

    /// Ends the room for everyone in it, after one more round of writes.
    pub(crate) fn close(&self, now: Moment, why: &Error) {
        self.guarded(now, |live| {
            live.drain(now, &self.meter, &mut Vec::new());
            live.room.close(why);
        });
    }

    /// Stops the room as it is, after one more round of writes. To all else it has ended.
    pub(super) fn halt(&self, now: Moment) {
        self.guarded(now, |live| {
            live.drain(now, &self.meter, &mut Vec::new());
            live.is_halted = true;
        });
    }

    pub(super) fn freeze(&self, now: Moment, wall: Duration) -> Option<record::Room> {
        let mut live = self.live.lock().take()?;
        self.budget.seats.fetch_sub(live.seats, Relaxed);
        self.rescheduled.notify_one();
        live.room.advance(now, Pressure::Low);
        let saved = catch_unwind(AssertUnwindSafe(|| {
            let mut live = live;
            live.room.end_run();
            live.room.save(wall, live.slot.origin)
        }));
        let Identity { app, name, .. } = &*self.identity;
        saved
            .inspect_err(|_| {
                tracing::error!(app, room = name, "a fault lost the room as it was saved")
            })
            .ok()
    }

    /// As [`HostedRoom::locked`], for all but a client's message, which alone may add to a run.
    fn guarded<T>(&self, now: Moment, change: impl FnOnce(&mut Live) -> T) -> Option<T> {
        self.at_cost_of(now, None, change)
    }

    /// Runs `change` under the lock, for a client with this `account`. A panic in it costs this room and nothing else.
    fn locked<T>(
        &self,
        now: Moment,
        account: Option<&Account>,
        change: impl FnOnce(&mut Live) -> T,
    ) -> Option<T> {
        let mut guard = self.live.lock();
        let live = guard.as_mut().filter(|live| !live.is_halted)?;
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            live.room.advance(now, self.budget.pressure(account));
            let result = change(live);
            live.room.send_raised();
            (result, live.part_with_leavers(now, &self.meter))
        }));
        let Ok((result, parted)) = outcome else {
            let live = guard.take()?;
            drop(guard);
            tracing::error!(
                app = self.identity.app.as_str(),
                room = self.identity.name.as_str(),
                "a fault closed the room"
            );
            self.end(live, &room_failed());
            return None;
        };
        if !live.room.is_in_run() {
            live.settle(&self.budget);
        }
        if let Some(entry) = live.room.take_entry() {
            self.post(live, entry);
        }
        let sooner = live.room.deadline() < live.scheduled;
        live.scheduled = live.scheduled.min(live.room.deadline());
        let ended = guard.take_if(|live| live.room.is_closed());
        drop(guard);

        for (link, close) in parted {
            match close {
                Some((why, retry)) => dismiss(&*link, why, retry),
                None => link.flush(),
            }
        }
        if let Some(live) = ended {
            self.end(live, &Error::new(ErrorCode::RoomGone, "the room has closed"));
        } else if sooner {
            self.rescheduled.notify_one();
        }
        Some(result)
    }

    fn end(&self, live: Live, why: &Error) {
        if let Some(hub) = self.hub.upgrade() {
            hub.directory.remove(&self.identity);
            hub.cluster().into_iter().for_each(|cluster| cluster.release(&self.identity));
        }
        // A room whose creator was refused has never had one.
        if let Some(entry) = &live.entry {
            self.lobby.index.lock().withdraw(entry);
            let Identity { app, name, .. } = &*self.identity;
            tracing::info!(app, room = name, "room closed");
        }
        self.budget.seats.fetch_sub(live.seats, Relaxed);
        self.rescheduled.notify_one();
        live.links.values().for_each(|link| dismiss(&**link, why.clone(), false));
    }
}

pub(super) fn room_failed() -> Error {
    let why = "a fault in the relay closed this room; please report it with the relay's log";
    Error::new(ErrorCode::RoomFailed, why)
}
