//! The seats of a room, their tickets, and the memory of those that have ended.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::net::IpAddr;
use std::ops::Index;
use std::time::Duration;

use roomwire_protocol::{
    ActorId, Bucket, Error, ErrorCode, Message, Moment, Presence, RelayMessage, Secret, Ticket,
};
use subtle::ConstantTimeEq;
use uuid::Uuid;

use super::groups::Groups;
use super::properties::PropertyStore;
use crate::connection::{ConnectionId, Origin};
use crate::lobby::PartyId;
use crate::room::effect::Sender;
use crate::room::input::{Person, SeatHolder};
use crate::room::seat_set::{SeatIndex, SeatSet};
use crate::saved::record::{self, MessageTable, decode, micros, misplaced};
use crate::saved::{Change, Unreadable};

/// How many ended seats are remembered, so that a late resume learns why its seat is gone.
const REMEMBERED: usize = 32;

/// How far a sequence ceiling is raised at a time.
const SEQUENCE_STEP: u32 = 4096;

pub(crate) struct Seat {
    pub(crate) actor: ActorId,
    pub(crate) index: SeatIndex,
    secret: Secret,
    /// The user that its token names.
    pub(crate) user: Option<String>,
    /// The party that it came with.
    pub(crate) party: Option<PartyId>,
    /// Whether matchmaking chose the room for it.
    pub(crate) was_matched: bool,
    pub(crate) occupant: Occupant,
    pub(crate) connection: Option<ConnectionId>,

    pub(crate) presence: Presence,
    /// When the game last sent a message or, for an inactive actor, when its connection dropped.
    pub(crate) last_heard: Moment,
    /// For an inactive actor, how long it had been away when the room was saved.
    pub(crate) away_before: Duration,
    /// Until then the game is loading, and does not count as stalled.
    pub(crate) loading_until: Moment,
    /// Whether a client has shown that it knows of this seat.
    pub(crate) confirmed: bool,
    /// As its client reports it.
    pub(crate) round_trip: Option<Duration>,

    pub(crate) properties: PropertyStore,
    pub(crate) groups: Groups,
    /// The highest sequence number of the actor's unreliable events and states.
    pub(crate) sequence: u32,
    /// A number that `sequence` has not passed. Only this is journalled as it rises.
    sequence_ceiling: u32,
    /// The ceiling when the room was restored. Other clients may have seen any number up to it.
    pub(crate) restored_sequence: u32,
    /// If the seat has had no connection since a crash: the most messages that the journal shows it
    /// to have been sent. A client that has more has seen what the crash cost.
    pub(crate) sent_before_crash: Option<u64>,
    /// The highest serial number of its spawns.
    pub(crate) serial: u32,
    rate_share: RateShare,
}

/// The running game that holds a seat. A resume keeps it, and a reclaim replaces it.
pub(crate) struct Occupant {
    /// The client's key, and its number for the join or reclaim.
    pub(crate) key: Secret,
    pub(crate) request: u64,
    /// How many occupants the seat has had.
    pub(crate) incarnation: u64,
    /// The `attempt` of its newest connection.
    pub(crate) attempt: u64,
    pub(crate) origin: Origin,
    /// The newest cache id when it came. Up to there, the seat's own cached events were raised by
    /// earlier occupants, so this one is sent them.
    pub(crate) inherited_cache: u64,
}

/// A seat's part of what the room may send: an even part for each address, split among its seats.
pub(crate) struct RateShare {
    /// The seat gets the room's rate divided by this.
    pub(crate) divisor: usize,
    pub(crate) bucket: Bucket,
    /// The divisor that the bucket was made for.
    pub(crate) bucket_divisor: usize,
}

impl Seat {
    pub(in crate::room) fn sender(&self) -> Sender {
        Sender { actor: self.actor, origin: self.occupant.origin }
    }

    pub(crate) fn person(&self) -> Person<'_> {
        Person { key: self.occupant.key, user: self.user.as_deref(), origin: self.occupant.origin }
    }

    /// A ticket is its room's id followed by its seat's secret.
    pub(crate) fn ticket(&self, room: Uuid) -> Ticket {
        Ticket::from_bytes(&[*room.as_bytes(), self.secret.0].concat())
    }

    /// The message that introduces it in a snapshot.
    pub(crate) fn snapshot_message(&self, presence: Presence) -> RelayMessage {
        RelayMessage::SnapshotActor { actor: self.actor, presence, user: self.user.clone() }
    }

    /// About how many bytes its saved form has.
    pub(crate) fn saved_size(&self) -> usize {
        128 + 8 * self.groups.len()
    }

    fn memory(&self) -> usize {
        /// The seat itself, its place in the delivery, and the idle capacity of its queues.
        const SEAT: usize = 6 * 1024;
        const SUBSCRIPTION: usize = 16;
        SEAT + self.groups.len() * SUBSCRIPTION
    }

    /// All but its properties and its stream.
    pub(crate) fn save(&self, now: Moment) -> record::Seat {
        let away_for = self.away_before + (now - self.last_heard);
        record::Seat {
            head: self.snapshot_message(self.presence).to_bytes(),
            secret: self.secret.0,
            key: self.occupant.key.0,
            request: self.occupant.request,
            incarnation: self.occupant.incarnation,
            attempt: self.occupant.attempt,
            address: self.occupant.origin.address(),
            inherited_cache: self.occupant.inherited_cache,
            away_for: if self.presence == Presence::Inactive { micros(away_for) } else { 0 },
            loading_for: micros(self.loading_until - now),
            confirmed: self.confirmed,
            party: self.party,
            was_matched: self.was_matched,
            properties: Default::default(),
            groups: self.groups.save(),
            sequence: self.sequence,
            serial: self.serial,
            stream: Default::default(),
            sequence_ceiling: self.sequence_ceiling,
            sent_before_crash: self.sent_before_crash,
        }
    }
}

fn split_ticket(ticket: &Ticket) -> Result<(Uuid, &[u8]), Error> {
    match ticket.as_bytes().split_first_chunk() {
        Some((room, secret)) if secret.len() == 16 => Ok((Uuid::from_bytes(*room), secret)),
        _ => Err(Error::new(ErrorCode::InvalidTicket, "this is not a ticket from this relay")),
    }
}

/// The room that a ticket is for.
pub(crate) fn room_of(ticket: &Ticket) -> Result<Uuid, Error> {
    split_ticket(ticket).map(|(room, _)| room)
}

/// The seats from one address.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct AddressSeats {
    count: usize,
    memory: usize,
}

#[derive(Default)]
pub(crate) struct Seats {
    /// In the order of their actors' numbers, which is the order of arrival.
    taken: Vec<Seat>,
    /// Each with the error for whoever presents its ticket.
    ended: VecDeque<(Secret, Error)>,
    last_number: u32,
    /// These follow from the seats, as of the last [`Seats::recount`].
    memory: usize,
    by_address: BTreeMap<IpAddr, AddressSeats>,
    changed_addresses: Vec<IpAddr>,
    /// The seats that have come, changed or gone since the journal last heard.
    changed: BTreeSet<ActorId>,
}

/// Finding seats.
impl Seats {
    fn position(&self, actor: ActorId) -> Option<usize> {
        // Right unless someone between the first actor and this one has left.
        let guess = actor.0.wrapping_sub(self.taken.first()?.actor.0) as usize;
        match self.taken.get(guess) {
            Some(seat) if seat.actor == actor => Some(guess),
            _ => self.taken.binary_search_by_key(&actor, |seat| seat.actor).ok(),
        }
    }

    pub(crate) fn get(&self, actor: ActorId) -> Option<&Seat> {
        self.position(actor).map(|position| &self.taken[position])
    }

    /// As [`Seats::get`], with the error for a client that has named an actor who is not there.
    pub(crate) fn require(&self, actor: ActorId) -> Result<&Seat, Error> {
        let absent =
            || Error::new(ErrorCode::NoSuchActor, format!("actor {actor} is not in the room"));
        self.get(actor).ok_or_else(absent)
    }

    /// The seat, if that connection still holds it.
    pub(crate) fn held_by(&self, holder: SeatHolder) -> Option<&Seat> {
        self.get(holder.actor).filter(|seat| seat.connection == Some(holder.connection))
    }

    pub(crate) fn with_ticket(&self, ticket: &Ticket) -> Result<&Seat, Error> {
        let (_, secret) = split_ticket(ticket)?;
        let matches = |known: &Secret| bool::from(known.0[..].ct_eq(secret));
        if let Some(seat) = self.taken.iter().find(|seat| matches(&seat.secret)) {
            return Ok(seat);
        }
        Err(match self.ended.iter().find(|(known, _)| matches(known)) {
            Some((_, why)) => why.clone(),
            None => Error::new(ErrorCode::InvalidTicket, "no seat has this ticket; join anew"),
        })
    }

    /// Whether a ticket is for one of the seats, or for one that ended not long ago.
    pub(crate) fn knows(&self, ticket: &Ticket) -> bool {
        self.with_ticket(ticket).err().is_none_or(|why| why.code != ErrorCode::InvalidTicket)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Seat> + Clone {
        self.taken.iter()
    }

    pub(crate) fn select(&self, wanted: impl Fn(&Seat) -> bool) -> SeatSet {
        self.iter().filter(|seat| wanted(seat)).map(|seat| seat.index).collect()
    }

    pub(crate) fn len(&self) -> usize {
        self.taken.len()
    }

    pub(crate) fn last_number(&self) -> u32 {
        self.last_number
    }

    /// The number that the next new actor gets.
    pub(crate) fn next_number(&self) -> Result<ActorId, Error> {
        let spent = || Error::new(ErrorCode::RoomFull, "the room has used up its actor numbers");
        self.last_number.checked_add(1).map(ActorId).ok_or_else(spent)
    }
}

/// Changing seats. An actor that is passed here must have one.
impl Seats {
    /// Adds an active seat with no connection, properties or groups.
    pub(crate) fn add(
        &mut self,
        now: Moment,
        actor: ActorId,
        secret: Secret,
        occupant: Occupant,
    ) -> &mut Seat {
        let bucket = Bucket::new(now, 1.0, Duration::ZERO);
        self.last_number = self.last_number.max(actor.0);
        self.changed.insert(actor);
        self.taken.reserve_exact(1);
        self.taken.push(Seat {
            actor,
            index: self.select(|_| true).first_free(),
            secret,
            user: None,
            party: None,
            was_matched: false,
            occupant,
            connection: None,
            presence: Presence::Active,
            last_heard: now,
            away_before: Duration::ZERO,
            loading_until: now,
            confirmed: false,
            round_trip: None,
            properties: PropertyStore::default(),
            groups: Groups::default(),
            sequence: 0,
            sequence_ceiling: 0,
            restored_sequence: 0,
            sent_before_crash: None,
            serial: 0,
            rate_share: RateShare { divisor: 1, bucket, bucket_divisor: 0 },
        });
        self.taken.last_mut().expect("it has just been added")
    }

    /// Frees a seat. Whoever presents its ticket later is told `why`.
    pub(crate) fn remove(&mut self, actor: ActorId, why: Error) -> Seat {
        let seat = self.taken.remove(self.position(actor).expect("the actor is seated"));
        self.taken.shrink_to(2 * self.taken.len());
        if self.ended.len() == REMEMBERED {
            self.ended.pop_front();
        }
        self.ended.push_back((seat.secret, why));
        self.changed.insert(actor);
        self.recount();
        seat
    }

    pub(crate) fn remove_all(&mut self) -> Vec<Seat> {
        std::mem::take(&mut self.taken)
    }

    /// For a change that is not saved.
    fn get_mut(&mut self, actor: ActorId) -> &mut Seat {
        let position = self.position(actor).expect("the actor is seated");
        &mut self.taken[position]
    }

    /// For a change that the journal must hear of. Call [`Seats::recount`] after changing its address
    /// or its groups.
    pub(crate) fn edit(&mut self, actor: ActorId) -> &mut Seat {
        self.changed.insert(actor);
        self.get_mut(actor)
    }

    pub(crate) fn properties_mut(&mut self, actor: ActorId) -> &mut PropertyStore {
        &mut self.get_mut(actor).properties
    }

    pub(crate) fn rate_share(&mut self, actor: ActorId) -> &mut RateShare {
        &mut self.get_mut(actor).rate_share
    }

    pub(crate) fn note_message(&mut self, actor: ActorId, now: Moment) -> &Seat {
        let seat = self.get_mut(actor);
        seat.last_heard = now;
        seat
    }

    /// Gives each inactive seat its whole time to live again.
    pub(crate) fn restart_absences(&mut self, now: Moment) {
        for seat in self.taken.iter_mut().filter(|seat| seat.presence == Presence::Inactive) {
            seat.last_heard = now;
            seat.away_before = Duration::ZERO;
            self.changed.insert(seat.actor);
        }
    }

    pub(crate) fn confirm(&mut self, actor: ActorId) {
        self.edit(actor).confirmed = true;
    }

    pub(crate) fn set_round_trip(&mut self, actor: ActorId, round_trip: Option<Duration>) {
        self.get_mut(actor).round_trip = round_trip;
    }

    /// Takes note of a message's sequence number, and returns whether it is the highest so far.
    pub(crate) fn note_sequence(&mut self, actor: ActorId, sequence: u32) -> bool {
        let seat = self.get_mut(actor);
        let is_newest = sequence > seat.sequence;
        seat.sequence = seat.sequence.max(sequence);
        if sequence > seat.sequence_ceiling {
            self.edit(actor).sequence_ceiling = sequence.saturating_add(SEQUENCE_STEP);
        }
        is_newest
    }

    /// Uses up a serial number, so that no two objects ever have the same id.
    pub(crate) fn use_serial(&mut self, actor: ActorId, serial: u32) -> Result<(), Error> {
        let highest = self[actor].serial;
        if serial <= highest {
            return Err(Error::invalid(format!(
                "a spawn's serial must be above {highest}, so that no id is reused"
            )));
        }
        self.edit(actor).serial = serial;
        Ok(())
    }
}

/// Memory, and the seats of each address.
impl Seats {
    pub(crate) fn recount(&mut self) {
        let before = std::mem::take(&mut self.by_address);
        let mut on_loopback = 0;
        for seat in &self.taken {
            match seat.occupant.origin.address() {
                Some(address) => {
                    let there = self.by_address.entry(address).or_default();
                    there.count += 1;
                    there.memory += seat.memory();
                }
                None => on_loopback += 1,
            }
        }
        for seat in &mut self.taken {
            let there = seat.occupant.origin.address().map_or(1, |it| self.by_address[&it].count);
            seat.rate_share.divisor = (self.by_address.len() + on_loopback) * there;
        }
        self.memory = self.taken.iter().map(Seat::memory).sum();
        let addresses = before.keys().chain(self.by_address.keys());
        self.changed_addresses
            .extend(addresses.filter(|it| before.get(it) != self.by_address.get(it)));
    }

    pub(super) fn pop_changed_address(&mut self) -> Option<IpAddr> {
        self.changed_addresses.pop()
    }

    pub(crate) fn memory(&self) -> usize {
        self.memory
    }

    pub(crate) fn memory_at(&self, address: IpAddr) -> usize {
        self.by_address.get(&address).map_or(0, |there| there.memory)
    }

    pub(crate) fn ended_memory(&self) -> usize {
        const ENDED: usize = 256;
        self.ended.len() * ENDED
    }
}

/// Saving.
impl Seats {
    pub(crate) fn take_changes(&mut self, now: Moment, list: &mut Vec<Change>) {
        let mut has_any_ended = false;
        for actor in std::mem::take(&mut self.changed) {
            let saved = self.get(actor).map(|seat| Box::new(seat.save(now)));
            has_any_ended |= saved.is_none();
            list.push(Change::Seat(actor, saved));
        }
        if has_any_ended {
            list.push(Change::EndedSeats(self.save_ended()));
        }
    }

    pub(crate) fn forget_changes(&mut self) {
        self.changed.clear();
    }

    /// Notes, for each seat, how many messages it had been `sent` before a crash.
    pub(crate) fn note_crash(&mut self, sent: impl Fn(SeatIndex) -> u64) {
        for seat in self.taken.iter_mut().filter(|seat| seat.sent_before_crash.is_none()) {
            seat.sent_before_crash = Some(sent(seat.index));
            self.changed.insert(seat.actor);
        }
    }

    pub(crate) fn save_ended(&self) -> Vec<record::EndedSeat> {
        let save = |(secret, why): &(Secret, Error)| record::EndedSeat {
            secret: secret.0,
            code: why.code.to_string(),
            message: why.message.clone(),
        };
        self.ended.iter().map(save).collect()
    }

    pub(crate) fn restore_seat(
        &mut self,
        now: Moment,
        saved: record::Seat,
        table: &MessageTable,
    ) -> Result<&Seat, Unreadable> {
        let Some(RelayMessage::SnapshotActor { actor, presence, user }) = decode(&saved.head)
        else {
            return Err(misplaced());
        };
        let occupant = Occupant {
            key: Secret(saved.key),
            request: saved.request,
            incarnation: saved.incarnation,
            attempt: saved.attempt,
            origin: saved.address.into(),
            inherited_cache: saved.inherited_cache,
        };
        let seat = self.add(now, actor, Secret(saved.secret), occupant);
        seat.user = user;
        seat.presence = presence;
        seat.away_before = Duration::from_micros(saved.away_for);
        seat.loading_until = now + Duration::from_micros(saved.loading_for);
        seat.confirmed = saved.confirmed;
        seat.party = saved.party;
        seat.was_matched = saved.was_matched;
        seat.properties = PropertyStore::restore(saved.properties, table)?;
        seat.groups = Groups::restore(saved.groups);
        seat.sequence = saved.sequence;
        seat.sequence_ceiling = saved.sequence_ceiling;
        seat.restored_sequence = saved.sequence_ceiling;
        seat.serial = saved.serial;
        seat.sent_before_crash = saved.sent_before_crash;
        Ok(seat)
    }

    /// Comes after every [`Seats::restore_seat`].
    pub(crate) fn restore_ended(&mut self, last_number: u32, saved: Vec<record::EndedSeat>) {
        let restore = |seat: record::EndedSeat| {
            (Secret(seat.secret), Error::new(seat.code.as_str().into(), seat.message))
        };
        self.ended = saved.into_iter().map(restore).collect();
        self.last_number = self.last_number.max(last_number);
        self.recount();
    }
}

/// For an actor that is known to be seated, such as the sender of the current message.
impl Index<ActorId> for Seats {
    type Output = Seat;

    fn index(&self, actor: ActorId) -> &Seat {
        self.get(actor).expect("the caller checked that the actor is seated")
    }
}
