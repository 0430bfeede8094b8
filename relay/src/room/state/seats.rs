//! The seats of a room, their tickets, and the memory of those that have ended.
//!
//! A spectator has a seat too, in a list apart, so that no rule takes it for an actor by mistake.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::net::IpAddr;
use std::ops::Index;
use std::time::Duration;

use roomwire_protocol::{
    ActorId, Bucket, Error, ErrorCode, Group, Message, Moment, Position, Presence, RelayMessage,
    Secret, Ticket, Value, View,
};
use subtle::ConstantTimeEq;
use uuid::Uuid;

use super::audiences::Audiences;
use super::groups::Groups;
use super::properties::PropertyStore;
use super::views::{Eye, Views};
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

/// The number of the seat that stands in for the spectators who are behind. It has no client: what
/// it is sent goes into the [delay line](super::delay_line).
pub(in crate::room) const FEED: ActorId = ActorId::FIRST_SPECTATOR;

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

    /// Change it with [`Seats::set_presence`].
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
    /// Change these with [`Seats::set_groups`] and [`Seats::set_view`].
    pub(crate) groups: Groups,
    /// The centre of one that follows an object is where that was last seen.
    pub(crate) view: Option<View>,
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
    fn new(
        now: Moment,
        actor: ActorId,
        index: SeatIndex,
        secret: Secret,
        occupant: Occupant,
    ) -> Self {
        let bucket = Bucket::new(now, 1.0, Duration::ZERO);
        Self {
            actor,
            index,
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
            view: None,
            sequence: 0,
            sequence_ceiling: 0,
            restored_sequence: 0,
            sent_before_crash: None,
            serial: 0,
            rate_share: RateShare { divisor: 1, bucket, bucket_divisor: 0 },
        }
    }

    pub(in crate::room) fn sender(&self) -> Sender {
        Sender { actor: self.actor, origin: self.occupant.origin }
    }

    /// What its player is called, by the first of the properties that games use for that.
    pub(crate) fn name(&self) -> Option<String> {
        const KEYS: [&str; 6] =
            ["name", "nickname", "nick", "display_name", "displayName", "NickName"];
        /// A longer property is not decoded, so that a search costs the same whatever players store.
        const LONGEST: usize = 512;
        let is_short = |key: &&str| (1..=LONGEST).contains(&self.properties.stored_len(key));
        KEYS.into_iter().filter(is_short).find_map(|key| match self.properties.value(key) {
            Value::Text(name) if !name.trim().is_empty() => Some(name),
            _ => None,
        })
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

    pub(in crate::room) fn eye(&self) -> Option<Eye> {
        Eye::new(self.index, self.view.as_ref()?)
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
            view: self.view.map(|view| record::View {
                radius: view.radius,
                centre: view.centre.map(|Position { x, y, z }| [x, y, z]),
                follows: view.follows,
                inner: view.inner,
            }),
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
    /// The spectators, in the same order.
    watching: Vec<Seat>,
    feed: Option<Box<Seat>>,
    audiences: Audiences,
    /// Made when they are needed, from the views as they are then.
    views: OnceCell<Box<Views>>,
    spectator_views: OnceCell<Box<Views>>,
    last_spectator: u32,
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

fn absent(actor: ActorId) -> Error {
    Error::new(ErrorCode::NoSuchActor, format!("actor {actor} is not in the room"))
}

/// Where an actor is in a list of seats.
fn position(seats: &[Seat], actor: ActorId) -> Option<usize> {
    // Right unless someone between the first actor and this one has left.
    let guess = actor.0.wrapping_sub(seats.first()?.actor.0) as usize;
    match seats.get(guess) {
        Some(seat) if seat.actor == actor => Some(guess),
        _ => seats.binary_search_by_key(&actor, |seat| seat.actor).ok(),
    }
}

/// Finding seats.
impl Seats {
    /// An actor's seat, and never a spectator's.
    pub(crate) fn get(&self, actor: ActorId) -> Option<&Seat> {
        position(&self.taken, actor).map(|position| &self.taken[position])
    }

    /// The seat of an actor or a spectator.
    pub(crate) fn anyone(&self, actor: ActorId) -> Option<&Seat> {
        if !actor.is_spectator() {
            return self.get(actor);
        }
        position(&self.watching, actor).map(|position| &self.watching[position])
    }

    /// The same, or the feed.
    pub(crate) fn receiver(&self, actor: ActorId) -> Option<&Seat> {
        if actor == FEED { self.feed.as_deref() } else { self.anyone(actor) }
    }

    /// As [`Seats::get`], with the error for a client that has named an actor who is not there.
    pub(crate) fn require(&self, actor: ActorId) -> Result<&Seat, Error> {
        self.get(actor).ok_or_else(|| absent(actor))
    }

    /// The same for [`Seats::anyone`].
    pub(crate) fn require_anyone(&self, actor: ActorId) -> Result<&Seat, Error> {
        self.anyone(actor).ok_or_else(|| absent(actor))
    }

    /// The seat, if that connection still holds it.
    pub(crate) fn held_by(&self, holder: SeatHolder) -> Option<&Seat> {
        self.anyone(holder.actor).filter(|seat| seat.connection == Some(holder.connection))
    }

    pub(crate) fn with_ticket(&self, ticket: &Ticket) -> Result<&Seat, Error> {
        let (_, secret) = split_ticket(ticket)?;
        let matches = |known: &Secret| bool::from(known.0[..].ct_eq(secret));
        if let Some(seat) = self.all().find(|seat| matches(&seat.secret)) {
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

    /// The actors.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &Seat> + Clone {
        self.taken.iter()
    }

    pub(crate) fn spectators(&self) -> &[Seat] {
        &self.watching
    }

    /// The actors, and then the spectators.
    pub(crate) fn all(&self) -> impl Iterator<Item = &Seat> + Clone {
        self.taken.iter().chain(&self.watching)
    }

    /// How many spectators are connected, or are expected back after a restart.
    pub(crate) fn watching(&self) -> usize {
        self.watching.iter().filter(|seat| seat.presence == Presence::Active).count()
    }

    /// How many actors there are.
    pub(crate) fn len(&self) -> usize {
        self.taken.len()
    }

    pub(crate) fn last_number(&self) -> u32 {
        self.last_number
    }

    /// The number that the next new actor gets.
    pub(crate) fn next_number(&self) -> Result<ActorId, Error> {
        let next = self.last_number.checked_add(1).map(ActorId);
        next.filter(|actor| !actor.is_spectator()).ok_or_else(numbers_spent)
    }

    pub(crate) fn last_spectator(&self) -> u32 {
        self.last_spectator
    }

    pub(crate) fn next_spectator(&self) -> Result<ActorId, Error> {
        let next = FEED.0.checked_add(self.last_spectator.saturating_add(1));
        next.map(ActorId).ok_or_else(numbers_spent)
    }
}

fn numbers_spent() -> Error {
    Error::new(ErrorCode::RoomFull, "the room has used up its actor numbers")
}

/// Whom messages go to. The feed stands in for the spectators who are behind.
impl Seats {
    pub(crate) fn everyone(&self) -> &SeatSet {
        &self.audiences.live
    }

    /// The spectators who are behind.
    pub(crate) fn delayed(&self) -> &SeatSet {
        &self.audiences.delayed
    }

    pub(crate) fn active(&self) -> &SeatSet {
        &self.audiences.active
    }

    pub(crate) fn feed(&self) -> Option<SeatIndex> {
        self.feed.as_ref().map(|seat| seat.index)
    }

    pub(crate) fn in_group(&self, group: Group) -> SeatSet {
        self.audiences.in_group(group).cloned().unwrap_or_default()
    }

    /// Those of these actors who have a seat.
    pub(crate) fn of(&self, actors: impl IntoIterator<Item = ActorId>) -> SeatSet {
        actors.into_iter().filter_map(|actor| Some(self.receiver(actor)?.index)).collect()
    }

    pub(crate) fn without(&self, mut seats: SeatSet, actor: ActorId) -> SeatSet {
        if let Some(seat) = self.get(actor) {
            seats.remove(seat.index);
        }
        seats
    }

    /// Whose seats these are, in the order of the seats.
    pub(crate) fn actors_in(&self, seats: &SeatSet) -> impl Iterator<Item = ActorId> {
        seats.iter().map(|index| self.audiences.actor_at(index))
    }

    pub(in crate::room) fn spectator_views(&self) -> &Views {
        self.spectator_views
            .get_or_init(|| Views::new(self.watching.iter().filter_map(Seat::eye)).into())
    }

    /// Those of the actors and the feed.
    pub(in crate::room) fn views(&self) -> &Views {
        self.views.get_or_init(|| {
            Views::new(self.iter().chain(self.feed.as_deref()).filter_map(Seat::eye)).into()
        })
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
        let index = self.audiences.add(actor, actor.is_spectator() && self.feed.is_some());
        self.changed.insert(actor);
        match actor.0.checked_sub(FEED.0) {
            Some(count) => self.last_spectator = self.last_spectator.max(count),
            None => self.last_number = self.last_number.max(actor.0),
        }
        let list = self.list_of(actor);
        if list.len() == list.capacity() {
            list.reserve_exact(1 + list.len() / 16);
        }
        list.push(Seat::new(now, actor, index, secret, occupant));
        list.last_mut().expect("it has just been added")
    }

    /// Puts every spectator behind. It must come before any other seat.
    pub(crate) fn add_feed(&mut self, now: Moment) {
        let nobody = Secret([0; 16]);
        let occupant = Occupant {
            key: nobody,
            request: 0,
            incarnation: 0,
            attempt: 0,
            origin: Origin::Local,
            inherited_cache: 0,
        };
        let seat = Seat::new(now, FEED, self.audiences.add(FEED, false), nobody, occupant);
        self.feed = Some(Box::new(Seat { view: Some(View::everything()), ..seat }));
        self.forget_actors_views();
    }

    fn list_of(&mut self, actor: ActorId) -> &mut Vec<Seat> {
        if actor.is_spectator() { &mut self.watching } else { &mut self.taken }
    }

    /// Frees a seat. Whoever presents its ticket later is told `why`.
    pub(crate) fn remove(&mut self, actor: ActorId, why: Error) -> Seat {
        let list = self.list_of(actor);
        let seat = list.remove(position(list, actor).expect("the actor is seated"));
        list.shrink_to(2 * list.len());
        self.audiences.remove(seat.index, &seat.groups);
        if seat.view.is_some() {
            self.forget_views(actor);
        }
        // Spectators come and go too fast to be let push the actors' endings out.
        if !actor.is_spectator() || self.ended.len() < REMEMBERED / 2 {
            if self.ended.len() == REMEMBERED {
                self.ended.pop_front();
            }
            self.ended.push_back((seat.secret, why));
        }
        self.changed.insert(actor);
        self.recount();
        seat
    }

    pub(crate) fn remove_all(&mut self) -> Vec<Seat> {
        self.audiences = Audiences::default();
        self.feed = None;
        self.forget_actors_views();
        self.forget_spectators_views();
        self.taken.drain(..).chain(self.watching.drain(..)).collect()
    }

    /// For a change that is not saved.
    fn get_mut(&mut self, actor: ActorId) -> &mut Seat {
        let list = self.list_of(actor);
        let position = position(list, actor).expect("the actor is seated");
        &mut list[position]
    }

    /// For a change that the journal must hear of. Call [`Seats::recount`] after changing its address.
    pub(crate) fn edit(&mut self, actor: ActorId) -> &mut Seat {
        self.changed.insert(actor);
        self.get_mut(actor)
    }

    pub(crate) fn set_presence(&mut self, actor: ActorId, presence: Presence) {
        let seat = self.edit(actor);
        seat.presence = presence;
        let index = seat.index;
        match presence {
            Presence::Active => self.audiences.active.insert(index),
            _ => self.audiences.active.remove(index),
        }
    }

    /// Returns the groups that it had. Call [`Seats::recount`] afterwards.
    pub(crate) fn set_groups(&mut self, actor: ActorId, groups: Groups) -> Groups {
        let seat = self.edit(actor);
        let (index, before) = (seat.index, std::mem::take(&mut seat.groups));
        self.audiences.regroup(index, &before, &groups);
        self.get_mut(actor).groups = groups;
        before
    }

    /// [`Seats::views`] shows it only after [`Seats::forget_views`].
    pub(crate) fn set_view(&mut self, actor: ActorId, view: Option<View>) {
        self.edit(actor).view = view;
    }

    /// The same for a view that has only followed its object, which is not saved by itself.
    pub(crate) fn move_view(&mut self, actor: ActorId, centre: Position) {
        if let Some(view) = &mut self.get_mut(actor).view {
            view.centre = Some(centre);
        }
    }

    /// Has the grid made again in which this actor's or spectator's view is.
    pub(crate) fn forget_views(&mut self, of: ActorId) {
        if of.is_spectator() { self.forget_spectators_views() } else { self.forget_actors_views() }
    }

    pub(crate) fn forget_actors_views(&mut self) {
        self.views.take();
    }

    pub(crate) fn forget_spectators_views(&mut self) {
        self.spectator_views.take();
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
        let all = self.taken.iter_mut().chain(&mut self.watching);
        for seat in all.filter(|seat| seat.presence == Presence::Inactive) {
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
        // Spectators take memory, and no share of the room's rate.
        for seat in &self.watching {
            if let Some(address) = seat.occupant.origin.address() {
                self.by_address.entry(address).or_default().memory += seat.memory();
            }
        }
        self.memory = self.all().map(Seat::memory).sum::<usize>() + self.audiences.memory();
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
            let saved = self.anyone(actor).map(|seat| Box::new(seat.save(now)));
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
        let all = self.taken.iter_mut().chain(&mut self.watching);
        for seat in all.filter(|seat| seat.sent_before_crash.is_none()) {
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
        if actor == FEED {
            return Err(misplaced());
        }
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
        seat.away_before = Duration::from_micros(saved.away_for);
        seat.loading_until = now + Duration::from_micros(saved.loading_for);
        seat.confirmed = saved.confirmed;
        seat.party = saved.party;
        seat.was_matched = saved.was_matched;
        seat.properties = PropertyStore::restore(saved.properties, table)?;
        seat.view = saved.view.map(|record::View { radius, centre, follows, inner }| {
            let mut view = View::everything();
            view.radius = radius;
            view.centre = centre.map(Position::from);
            view.follows = follows;
            view.inner = inner;
            view
        });
        seat.sequence = saved.sequence;
        seat.sequence_ceiling = saved.sequence_ceiling;
        seat.restored_sequence = saved.sequence_ceiling;
        seat.serial = saved.serial;
        seat.sent_before_crash = saved.sent_before_crash;
        self.set_presence(actor, presence);
        self.set_groups(actor, Groups::restore(saved.groups));
        Ok(&self[actor])
    }

    /// Comes after every [`Seats::restore_seat`].
    pub(crate) fn restore_ended(
        &mut self,
        [last_number, last_spectator]: [u32; 2],
        saved: Vec<record::EndedSeat>,
    ) {
        let restore = |seat: record::EndedSeat| {
            (Secret(seat.secret), Error::new(seat.code.as_str().into(), seat.message))
        };
        self.ended = saved.into_iter().map(restore).collect();
        self.last_number = self.last_number.max(last_number);
        self.last_spectator = self.last_spectator.max(last_spectator);
        self.recount();
    }
}

/// For an actor that is known to be seated, such as the sender of the current message.
impl Index<ActorId> for Seats {
    type Output = Seat;

    fn index(&self, actor: ActorId) -> &Seat {
        self.receiver(actor).expect("the caller checked that the actor is seated")
    }
}
