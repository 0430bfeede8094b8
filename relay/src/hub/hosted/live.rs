//! What a room's lock guards: the room, the links that its output goes to, and its accounts.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use roomwire_protocol::{Error, Moment};

use crate::connection::ConnectionId;
use crate::hub::passes::Slot;
use crate::hub::{Link, Meter};
use crate::lobby::Entry;
use crate::memory::{Budget, Charge, Stake};
use crate::room::{AddressUse, Farewell, Memory, Outlet, Path, Room};

type Links = BTreeMap<ConnectionId, Arc<dyn Link>>;

/// Datagrams that wait for the room's lock to be free, by path.
pub(super) type Flights = Vec<(Arc<dyn Path>, Vec<Vec<u8>>)>;

/// A link that has left the room, with the reason to close it if there is one.
type Parted = (Arc<dyn Link>, Option<(Error, bool)>);

pub(super) struct Live {
    pub(super) room: Room,
    pub(super) links: Links,
    held: Charge,
    waiting: Charge,
    /// The part of `held` that is its creator's, and the parts of those who sit or store in it.
    creator: Option<Stake>,
    stakes: BTreeMap<IpAddr, Stake>,
    pub(super) seats: usize,
    /// The deadline that the driver knows of.
    pub(super) scheduled: Moment,
    /// The room's place among those of its creator's address.
    pub(super) slot: Slot,
    /// Whether it waits to be saved, and so must not change.
    pub(super) is_halted: bool,
    /// What it last told the lobby, and the cluster.
    pub(super) entry: Option<Arc<Entry>>,
}

impl Live {
    pub(super) fn new(room: Room, slot: Slot, budget: &Arc<Budget>) -> Self {
        let mut live = Self {
            room,
            links: Links::new(),
            held: budget.charge(),
            waiting: budget.charge_waiting(),
            creator: slot.origin.address().map(|address| Stake::new(budget.account(address))),
            stakes: BTreeMap::new(),
            seats: 0,
            scheduled: Moment::NEVER,
            slot,
            is_halted: false,
            entry: None,
        };
        live.settle(budget);
        live
    }

    pub(super) fn drain(
        &mut self,
        now: Moment,
        meter: &Meter,
        written: &mut Vec<Arc<dyn Link>>,
    ) -> Flights {
        let flights = Flights::new();
        let mut gather = Gather { links: &self.links, written, flights, messages: 0, bytes: 0 };
        self.room.drain(&mut gather);
        let datagrams: usize = gather.flights.iter().map(|(_, datagrams)| datagrams.len()).sum();
        meter.count_sent(now, gather.messages, gather.bytes, gather.written.len() + datagrams);
        gather.flights
    }

    pub(super) fn part_with_leavers(&mut self, now: Moment, meter: &Meter) -> Vec<Parted> {
        let farewells = self.room.take_farewells();
        if farewells.is_empty() {
            return Vec::new();
        }
        let part = |Farewell { connection, batches, close }| {
            let link = self.links.remove(&connection)?;
            batches.iter().for_each(|batch| link.send(batch));
            meter.count_sent(now, 0, batches.iter().map(Vec::len).sum(), batches.len());
            Some((link, close))
        };
        farewells.into_iter().filter_map(part).collect()
    }

    /// Brings the relay's accounts up to date with the room.
    pub(super) fn settle(&mut self, budget: &Arc<Budget>) {
        let Memory { own, held, waiting } = self.room.memory();
        self.held.set(held);
        self.waiting.set(waiting);
        if let Some(creator) = &mut self.creator {
            creator.set(own, 0);
        }
        for AddressUse { address, held, stored } in self.room.take_address_uses() {
            if held == 0 {
                self.stakes.remove(&address);
            } else {
                let new = || Stake::new(budget.account(address));
                self.stakes.entry(address).or_insert_with(new).set(held, stored);
            }
        }
        let seats = self.room.actor_count();
        if seats != self.seats {
            // An addition that wraps is a subtraction.
            budget.seats.fetch_add(seats.wrapping_sub(self.seats), Relaxed);
            self.seats = seats;
        }
    }
}

/// Hands batches to the links, and remembers which of them need a flush.
struct Gather<'a> {
    links: &'a Links,
    written: &'a mut Vec<Arc<dyn Link>>,
    flights: Flights,
    messages: usize,
    bytes: usize,
}

impl Outlet for Gather<'_> {
    fn is_congested(&self, connection: ConnectionId) -> bool {
        self.links[&connection].is_congested()
    }

    fn send(&mut self, connection: ConnectionId, batch: &[u8], messages: usize) {
        (self.messages, self.bytes) = (self.messages + messages, self.bytes + batch.len());
        let link = &self.links[&connection];
        link.send(batch);
        self.written.push(Arc::clone(link));
    }

    fn send_datagrams(&mut self, path: Arc<dyn Path>, datagrams: Vec<Vec<u8>>, messages: usize) {
        self.messages += messages;
        self.bytes += datagrams.iter().map(Vec::len).sum::<usize>();
        self.flights.push((path, datagrams));
    }
}
