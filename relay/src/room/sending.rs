//! Where the room's rules meet its delivery: who is sent what, and what that costs the relay.

use std::net::IpAddr;

use bytes::Bytes;
use roomwire_protocol::{
    ActorId, Error, ErrorCode, LeaveReason, Moment, Presence, RelayMessage, RoomInfo,
};

use super::Room;
use super::delivery::{Holding, Kind, Outlet, Readers, Sender};
use super::ledger::with_encoded;
use super::seats::Seat;

/// What a room holds, as an upper estimate in bytes.
pub(crate) struct Memory {
    /// The room itself, with no seats or stored data.
    pub(crate) own: usize,
    /// That, its seats and its stored data.
    pub(crate) held: usize,
    /// What waits for its seats, and could be shed.
    pub(crate) waiting: usize,
}

/// One address's part of a room.
pub(crate) struct AddressUse {
    pub(crate) address: IpAddr,
    /// The memory of its seats and of what it has stored.
    pub(crate) held: usize,
    /// The bytes of the latter that count towards the quotas.
    pub(crate) stored: usize,
}

impl Room {
    pub(super) fn sender(&self, actor: ActorId) -> Sender {
        self.seats
            .get(actor)
            .map_or(Sender::ROOM, |seat| Sender { actor, origin: seat.tenant.origin })
    }

    pub(super) fn readers(&self, wanted: impl Fn(&Seat) -> bool) -> Readers {
        self.seats.iter().filter(|seat| wanted(seat)).map(|seat| seat.reader).collect()
    }

    /// Tells the seats that `wanted` picks of a change to the room's state.
    pub(super) fn send_where(&mut self, change: &[u8], wanted: impl Fn(&Seat) -> bool) {
        self.delivery.send(Kind::Change, self.cause, self.readers(wanted), change);
    }

    /// The same for one actor.
    pub(super) fn send_to(&mut self, actor: ActorId, change: &[u8]) {
        self.delivery.send(Kind::Change, self.cause, self.seats[actor].reader.into(), change);
    }

    /// The same for a change that is not encoded yet.
    pub(super) fn tell_where(&mut self, change: &RelayMessage, wanted: impl Fn(&Seat) -> bool) {
        with_encoded(change, |bytes| self.send_where(bytes, wanted));
    }

    pub(super) fn broadcast(&mut self, change: &RelayMessage) {
        self.tell_where(change, |_| true);
    }

    /// Queues `bytes` unreliably, to be written by `due`, for each picked seat that is active.
    pub(super) fn offer_where(
        &mut self,
        sender: ActorId,
        bytes: &Bytes,
        due: Moment,
        wanted: impl Fn(&Seat) -> bool,
    ) {
        let seats =
            self.seats.iter().filter(|seat| seat.presence == Presence::Active && wanted(seat));
        self.delivery.offer(self.sender(sender), seats.map(|seat| seat.reader), bytes, due);
    }

    /// When unreliable broadcasts are next written.
    pub(super) fn window(&mut self) -> Moment {
        self.delivery.window(self.settings.batch_window)
    }

    /// Runs the timers that are due, then gives one batch to each connection that is due one.
    pub(crate) fn drain(&mut self, outlet: &mut impl Outlet) {
        self.run_timers();
        self.expel_hopeless();
        self.delivery.drain(self.clock(), outlet, |id| self.cache.contains(id));
    }

    /// Returns whether there was anyone to expel.
    fn expel_hopeless(&mut self) -> bool {
        let seats = self.seats.len();
        while let Some(actor) = self.delivery.hopeless() {
            let why = "this client keeps making requests, and does not acknowledge the answers";
            self.expel(actor, LeaveReason::Removed, Error::new(ErrorCode::TooSlow, why));
        }
        self.seats.len() < seats
    }

    /// The bytes of the messages that only the seats' streams keep alive.
    fn pinned(&self) -> usize {
        self.ledger.total().saturating_sub(self.storage.used().message_memory())
    }

    pub(crate) fn memory(&self) -> Memory {
        const ROOM: usize = 4096;
        let stored = self.storage.used();
        // Decoded, a byte of a listed value can take 32.
        let listed = match self.settings.listed.is_empty() {
            true => 0,
            false => 32 * stored.cost().min(RoomInfo::MAX_LISTED_BYTES),
        };
        let own = ROOM + listed + self.bans.memory() + self.seats.ended_memory();
        let messages = self.ledger.total().min(stored.message_memory());
        Memory {
            own,
            held: own + self.seats.memory() + stored.index_memory() + messages,
            waiting: self.delivery.memory() + self.pinned(),
        }
    }

    /// The addresses whose part of the room has changed since the last call.
    pub(crate) fn take_address_uses(&mut self) -> Vec<AddressUse> {
        if !self.storage.has_changed_addresses() && !self.seats.has_changed_addresses() {
            return Vec::new();
        }
        let mut changed = self.storage.take_changed_addresses();
        changed.extend(self.seats.take_changed_addresses());
        let measure = |address| {
            let stored = self.storage.used_by(address);
            let held =
                self.seats.memory_at(address) + stored.index_memory() + stored.message_memory();
            AddressUse { address, held, stored: stored.cost() }
        };
        changed.into_iter().map(measure).collect()
    }

    /// Who has sent the data that waits, and who has not read it.
    pub(crate) fn holdings(&self) -> Vec<Holding> {
        self.delivery.holdings(self.pinned())
    }

    /// Drops about half of a holding, as the relay is short of memory. Returns whether it could.
    pub(crate) fn shed(&mut self, holding: &Holding) -> bool {
        let has_shed = self.delivery.shed(holding, self.pinned(), |id| self.cache.contains(id));
        self.expel_hopeless() || has_shed
    }
}
