//! The seats of a room, and the memory of those that have ended.

use std::collections::{BTreeMap, VecDeque};
use std::net::IpAddr;
use std::ops::{Index, IndexMut};
use std::time::Duration;

use roomwire_protocol::{ActorId, Bucket, Error, ErrorCode, Moment, Presence, Secret};
use subtle::ConstantTimeEq;

use super::Visitor;
use super::delivery::Reader;
use super::groups::Groups;
use super::properties::Store;
use crate::connection::Origin;
use crate::lobby::PartyId;

/// How many ended seats are remembered, so that a late resume learns why its seat is gone.
const REMEMBERED: usize = 32;

pub(super) struct Seat {
    pub(super) actor: ActorId,
    pub(super) secret: Secret,
    /// The user that its token names.
    pub(super) user: Option<String>,
    /// The party that it came with, and whether the relay chose the room for it.
    pub(super) party: Option<PartyId>,
    pub(super) was_matched: bool,
    pub(super) tenant: Tenant,
    /// Its place in the room's delivery.
    pub(super) reader: Reader,

    pub(super) presence: Presence,
    /// When the game last spoke or, for an inactive actor, when its link dropped.
    pub(super) last_heard: Moment,
    /// For an inactive actor, how long it had been away when the room was saved.
    pub(super) away_before: Duration,
    pub(super) loading_until: Moment,
    /// Whether a client has shown that it knows of this seat.
    pub(super) confirmed: bool,
    /// As its client reports it.
    pub(super) round_trip: Option<Duration>,

    pub(super) properties: Store,
    pub(super) groups: Groups,
    /// The highest sequence of the actor's unreliable events and states.
    pub(super) sequence: u32,
    /// The highest serial of its spawns.
    pub(super) serial: u32,
    /// It is due one of this many shares of what the room may send: an even part for each address,
    /// split among the seats there.
    pub(super) shares: usize,
    /// The allowance of that share, and the number of shares that it was cut for.
    pub(super) outflow: (Bucket, usize),
}

impl Seat {
    pub(super) fn new(
        now: Moment,
        (actor, reader): (ActorId, Reader),
        secret: Secret,
        tenant: Tenant,
    ) -> Self {
        Self {
            actor,
            secret,
            user: None,
            party: None,
            was_matched: false,
            tenant,
            reader,
            presence: Presence::Active,
            last_heard: now,
            away_before: Duration::ZERO,
            loading_until: now,
            confirmed: false,
            round_trip: None,
            properties: Store::default(),
            groups: Groups::default(),
            sequence: 0,
            serial: 0,
            shares: 1,
            outflow: (Bucket::new(now, 1.0, Duration::ZERO), 0),
        }
    }

    pub(super) fn visitor(&self) -> Visitor<'_> {
        Visitor { key: self.tenant.key, user: self.user.as_deref(), origin: self.tenant.origin }
    }

    fn memory(&self) -> usize {
        /// The seat itself, its place in the delivery, and the idle capacity of its queues.
        const SEAT: usize = 6 * 1024;
        const SUBSCRIPTION: usize = 16;
        SEAT + self.groups.len() * SUBSCRIPTION
    }
}

/// The run of a client that holds a seat. A reclaim brings a new one.
pub(super) struct Tenant {
    pub(super) key: Secret,
    pub(super) request: u64,
    pub(super) incarnation: u64,
    pub(super) attempt: u64,
    pub(super) origin: Origin,
    /// The seat's own cached broadcasts up to this id were an earlier tenant's.
    pub(super) inherited_cache: u64,
}

/// The seats from one address.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Neighbours {
    seats: usize,
    memory: usize,
}

#[derive(Default)]
pub(super) struct Seats {
    /// In the order of their numbers, which is the order of arrival.
    taken: Vec<Seat>,
    pub(super) ended: VecDeque<(Secret, Error)>,
    pub(super) last_number: u32,
    /// These follow from the seats, as of the last [`Seats::recount`].
    memory: usize,
    by_address: BTreeMap<IpAddr, Neighbours>,
    changed_addresses: Vec<IpAddr>,
}

impl Seats {
    pub(super) fn next_number(&self) -> Result<ActorId, Error> {
        let spent = || Error::new(ErrorCode::RoomFull, "the room has used up its actor numbers");
        self.last_number.checked_add(1).map(ActorId).ok_or_else(spent)
    }

    pub(super) fn add(&mut self, seat: Seat) {
        self.last_number = self.last_number.max(seat.actor.0);
        self.taken.reserve_exact(1);
        self.taken.push(seat);
        self.recount();
    }

    /// Needed after a seat's address or groups have changed.
    pub(super) fn recount(&mut self) {
        let before = std::mem::take(&mut self.by_address);
        let mut local = 0;
        for seat in &self.taken {
            match seat.tenant.origin.address() {
                Some(address) => {
                    let neighbours = self.by_address.entry(address).or_default();
                    neighbours.seats += 1;
                    neighbours.memory += seat.memory();
                }
                None => local += 1,
            }
        }
        for seat in &mut self.taken {
            let there = seat.tenant.origin.address().map_or(1, |it| self.by_address[&it].seats);
            seat.shares = (self.by_address.len() + local) * there;
        }
        self.memory = self.taken.iter().map(Seat::memory).sum();
        let addresses = before.keys().chain(self.by_address.keys());
        self.changed_addresses
            .extend(addresses.filter(|it| before.get(it) != self.by_address.get(it)));
    }

    /// The addresses whose seats have changed since the last call.
    pub(super) fn take_changed_addresses(&mut self) -> Vec<IpAddr> {
        std::mem::take(&mut self.changed_addresses)
    }

    pub(super) fn has_changed_addresses(&self) -> bool {
        !self.changed_addresses.is_empty()
    }

    /// Frees a seat. Whoever presents its ticket later is told `why`.
    pub(super) fn remove(&mut self, actor: ActorId, why: Error) -> Seat {
        let seat = self.taken.remove(self.position(actor).expect("the caller found this seat"));
        self.taken.shrink_to(2 * self.taken.len());
        if self.ended.len() == REMEMBERED {
            self.ended.pop_front();
        }
        self.ended.push_back((seat.secret, why));
        self.recount();
        seat
    }

    pub(super) fn remove_all(&mut self) -> Vec<Seat> {
        std::mem::take(&mut self.taken)
    }

    fn position(&self, actor: ActorId) -> Option<usize> {
        // Right unless someone between the first actor and this one has left.
        let guess = actor.0.wrapping_sub(self.taken.first()?.actor.0) as usize;
        match self.taken.get(guess) {
            Some(seat) if seat.actor == actor => Some(guess),
            _ => self.taken.binary_search_by_key(&actor, |seat| seat.actor).ok(),
        }
    }

    pub(super) fn get(&self, actor: ActorId) -> Option<&Seat> {
        self.position(actor).map(|index| &self.taken[index])
    }

    /// As [`Seats::get`], for an actor that a client named.
    pub(super) fn named(&self, actor: ActorId) -> Result<&Seat, Error> {
        let absent =
            || Error::new(ErrorCode::NoSuchActor, format!("actor {actor} is not in the room"));
        self.get(actor).ok_or_else(absent)
    }

    /// The actor whose ticket holds `secret`.
    pub(super) fn with_secret(&self, secret: &[u8]) -> Result<ActorId, Error> {
        let matches = |known: &Secret| bool::from(known.0[..].ct_eq(secret));
        if let Some(seat) = self.taken.iter().find(|seat| matches(&seat.secret)) {
            return Ok(seat.actor);
        }
        Err(match self.ended.iter().find(|(known, _)| matches(known)) {
            Some((_, why)) => why.clone(),
            None => Error::new(ErrorCode::InvalidTicket, "no seat has this ticket; join anew"),
        })
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Seat> + Clone {
        self.taken.iter()
    }

    pub(super) fn len(&self) -> usize {
        self.taken.len()
    }

    pub(super) fn memory(&self) -> usize {
        self.memory
    }

    pub(super) fn memory_at(&self, address: IpAddr) -> usize {
        self.by_address.get(&address).map_or(0, |neighbours| neighbours.memory)
    }

    pub(super) fn ended_memory(&self) -> usize {
        const ENDED: usize = 256;
        self.ended.len() * ENDED
    }
}

/// For an actor that is known to be seated, such as the sender of the message in hand.
impl Index<ActorId> for Seats {
    type Output = Seat;

    fn index(&self, actor: ActorId) -> &Seat {
        self.get(actor).expect("the caller checked that the actor is seated")
    }
}

impl IndexMut<ActorId> for Seats {
    fn index_mut(&mut self, actor: ActorId) -> &mut Seat {
        let index = self.position(actor).expect("the caller checked that the actor is seated");
        &mut self.taken[index]
    }
}
