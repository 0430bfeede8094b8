//! Who is there: drops, stalls, the end of a seat, and the end of the room.

use std::time::Duration;

use roomwire_protocol::{ActorId, Error, ErrorCode, LeaveReason, Moment, Presence, RelayMessage};

use super::Room;
use super::seats::Seat;
use crate::connection::ConnectionId;
use crate::hooks::Leaving;

impl Room {
    /// Any message shows that the game is running: the SDK sends only when it is called.
    pub(super) fn heard_from(&mut self, actor: ActorId) {
        let seat = &mut self.seats[actor];
        seat.last_heard = self.now;
        if seat.presence != Presence::Active {
            self.set_presence(actor, Presence::Active);
        } else if self.master.is_unattended() {
            self.review_master();
        }
    }

    pub(super) fn declare_loading(&mut self, actor: ActorId, time: Duration) {
        self.seats[actor].loading_until = self.now + time;
        self.review_timers();
    }

    /// The connection has ended. If it still held the seat, the seat is kept for its return.
    pub(crate) fn handle_drop(&mut self, actor: ActorId, connection: ConnectionId) {
        if self.is_held_by(actor, connection) {
            self.cause = self.sender(actor);
            self.delivery.detach(self.seats[actor].reader, None);
            self.hold_seat(actor);
        }
    }

    /// The connection broke the rules. If it still held the seat, the seat ends.
    pub(crate) fn handle_fault(&mut self, actor: ActorId, connection: ConnectionId, why: Error) {
        if self.is_held_by(actor, connection) {
            self.expel(actor, LeaveReason::Removed, why);
        }
    }

    pub(super) fn hold_seat(&mut self, actor: ActorId) {
        let seat = &mut self.seats[actor];
        (seat.last_heard, seat.away_before) = (self.now, Duration::ZERO);
        if self.settings.actor_ttl.is_zero() {
            self.expire(actor);
        } else {
            self.set_presence(actor, Presence::Inactive);
        }
    }

    pub(super) fn set_presence(&mut self, actor: ActorId, presence: Presence) {
        let seat = &mut self.seats[actor];
        if std::mem::replace(&mut seat.presence, presence) == presence {
            return;
        }
        if presence != Presence::Active {
            self.delivery.drop_unreliable(seat.reader);
        }
        self.is_entry_stale = true;
        // The actor itself is not told: whenever it can read this, it is active.
        self.tell_where(&RelayMessage::Presence { actor, presence }, |seat| seat.actor != actor);
        self.review_master();
        self.review_roles();
        self.review_timers();
    }

    pub(super) fn leave(&mut self, actor: ActorId) {
        let later = Error::new(ErrorCode::InvalidTicket, "this ticket's actor has left; join anew");
        self.free_seat(actor, LeaveReason::Left, later, None);
    }

    /// Ends a seat against its holder's will, and closes its connection.
    pub(super) fn expel(&mut self, actor: ActorId, reason: LeaveReason, why: Error) {
        self.free_seat(actor, reason, why.clone(), Some(why));
    }

    fn expire(&mut self, actor: ActorId) {
        let why = if self.seats[actor].confirmed {
            format!(
                "the seat was held for the room's actor_ttl of {:?}; join anew",
                self.settings.actor_ttl
            )
        } else {
            "the link dropped before the join was confirmed, and did not return soon; join anew"
                .into()
        };
        self.expel(actor, LeaveReason::Expired, Error::new(ErrorCode::SeatExpired, why));
    }

    /// Its ticket is answered with `later` from now on, and its connection closed with `close`.
    fn free_seat(
        &mut self,
        actor: ActorId,
        reason: LeaveReason,
        later: Error,
        close: Option<Error>,
    ) {
        self.hook(|hooks, room| hooks.on_leave(room, &Leaving { actor, reason }));
        let was_writer = self.require_room_writer(actor, None).is_ok();
        let seat = self.seats.remove(actor, later);
        self.delivery.remove(seat.reader, self.clock(), close);
        if self.settings.dedicated_master && self.master.actor == Some(actor) {
            self.close(&Error::new(ErrorCode::RoomClosed, "the room's dedicated host is gone"));
            return;
        }
        self.is_entry_stale = true;
        seat.party.into_iter().for_each(|party| self.release_if_deserted(party));
        self.storage.release(seat.properties.items().collect());
        self.effort += self.cache.len();
        self.clear_objects_of(actor, was_writer);
        self.storage.release(self.cache.remove_owned_by(actor));
        self.broadcast(&RelayMessage::ActorLeft { actor, reason });
        self.review_master();
        self.review_roles();
        if self.seats.len() == 0 {
            self.closes_at = self.now + self.settings.empty_ttl;
            self.close_if_due();
        }
        self.review_timers();
    }

    /// Ends the room, and with it every seat.
    pub(crate) fn close(&mut self, why: &Error) {
        self.hook_close();
        self.send_raised();
        for seat in self.seats.remove_all() {
            self.delivery.remove(seat.reader, self.clock(), Some(why.clone()));
        }
        (self.closed, self.master) = (true, Default::default());
    }

    /// When the seat expires or its actor stalls, if nothing is heard until then.
    fn timer_of(&self, seat: &Seat) -> Moment {
        let (ttl, stall_after) = (self.settings.actor_ttl, self.settings.stall_after);
        let ttl = if seat.confirmed { ttl } else { ttl.min(self.limits.unconfirmed_seat) };
        let due = match seat.presence {
            Presence::Inactive => seat.last_heard + ttl.saturating_sub(seat.away_before),
            // It was there when the room was saved, and has not come back yet.
            _ if self.delivery.connection(seat.reader).is_none() => self.grace_until,
            Presence::Active if !stall_after.is_zero() => {
                (seat.last_heard + stall_after).max(seat.loading_until)
            }
            _ => Moment::NEVER,
        };
        due.max(self.grace_until)
    }

    fn close_if_due(&mut self) {
        if self.closes_at <= self.now {
            self.close(&Error::new(ErrorCode::RoomGone, "the room has closed"));
        }
    }

    /// Works out `timers_at` anew. Needed whenever a timer may have moved earlier.
    pub(super) fn review_timers(&mut self) {
        let timers = self.seats.iter().map(|seat| self.timer_of(seat));
        let others = [self.closes_at, self.master.timer(), self.reservations.timer()];
        self.timers_at = timers.chain(others).fold(Moment::NEVER, Moment::min);
    }

    pub(super) fn run_timers(&mut self) {
        if self.timers_at > self.now {
            return;
        }
        let due = self.seats.iter().filter(|seat| self.timer_of(seat) <= self.now);
        for (actor, presence) in due.map(|seat| (seat.actor, seat.presence)).collect::<Vec<_>>() {
            match presence {
                _ if self.closed => return,
                Presence::Inactive => self.expire(actor),
                _ if self.delivery.connection(self.seats[actor].reader).is_none() => {
                    self.hold_seat(actor)
                }
                _ => self.set_presence(actor, Presence::Stalled),
            }
        }
        let now = self.now;
        self.drop_reservations(|reservation| reservation.until <= now);
        self.review_master();
        self.close_if_due();
        self.review_timers();
    }
}
