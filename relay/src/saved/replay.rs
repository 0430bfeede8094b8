//! Applies [`Changes`] to a saved room.
//!
//! Each step has a time, in microseconds on a clock that stands still while no relay runs. A timer
//! is saved as what was left of it at its step, and is brought up to date at the end.

use std::collections::{BTreeMap, HashMap, HashSet};

use bytes::Bytes;
use roomwire_protocol::{ActorId, ObjectId, RelayMessage};

use super::broadcasts::Broadcasts;
use super::changes::{Change, Changes, Cursor, Head, PropertyOwner};
use super::envelope::{Unreadable, damaged};
use super::record::{
    Cached, Entry, Log, MessageIndex, Object, Properties, Room, Seat, TakenKey, decode, misplaced,
};

pub(crate) struct Replay {
    /// All but what has been moved out into the fields below.
    room: Room,
    clock_at: u64,
    head_at: u64,
    reservations_at: u64,
    /// Each with the time of its step.
    seats: BTreeMap<ActorId, (Seat, u64)>,
    cache: BTreeMap<u64, Cached>,
    /// Only once one of them changes, as finding their ids is slow.
    objects: Option<BTreeMap<ObjectId, Object>>,
    taken_keys: BTreeMap<String, TakenKey>,
    /// The first log and all that were added to it, with entries that nobody waits for any more.
    logs: Vec<AddedLog>,
    progress: BTreeMap<ActorId, Progress>,
    /// The bytes that it began with, and those that changes have added.
    first_bytes: usize,
    added_bytes: usize,
}

enum AddedLog {
    Full(Log),
    /// Most are delivered by the end, and never need writing out.
    Short(Broadcasts),
}

/// The entries that a seat no longer waits for.
#[derive(Default)]
struct Progress {
    oldest: u64,
    dropped: HashSet<u64>,
}

fn missing(what: &str) -> Unreadable {
    damaged(format!("a change is for {what} that the room does not have"))
}

impl Replay {
    pub(crate) fn new(mut room: Room, at: u64) -> Result<Self, Unreadable> {
        let mut seats = BTreeMap::new();
        for seat in std::mem::take(&mut room.seats) {
            let Some(RelayMessage::SnapshotActor { actor, .. }) = decode(&seat.head) else {
                return Err(misplaced());
            };
            seats.insert(actor, (seat, at));
        }
        room.authors.resize(room.messages.len(), ActorId::ROOM);
        Ok(Self {
            first_bytes: room.log.bytes.len() + room.messages.iter().map(Bytes::len).sum::<usize>(),
            added_bytes: 0,
            clock_at: at,
            head_at: at,
            reservations_at: at,
            seats,
            cache: room.cache.drain(..).map(|cached| (cached.id, cached)).collect(),
            objects: None,
            taken_keys: room.taken_keys.drain(..).map(|it| (it.key.clone(), it)).collect(),
            logs: vec![AddedLog::Full(std::mem::take(&mut room.log))],
            progress: BTreeMap::new(),
            room,
        })
    }

    /// Applies the changes of the time `at`, whose encoded size is `bytes`.
    pub(crate) fn apply(
        mut self,
        changes: Changes,
        bytes: usize,
        at: u64,
    ) -> Result<Self, Unreadable> {
        /// Past this, and as much again as the room began with, what is out of date is dropped.
        const GARBAGE: usize = 4 * 1024 * 1024;
        let first_message = self.room.messages.len();
        self.room.messages.extend(changes.messages);
        self.room.authors.extend(changes.authors);
        self.room.authors.resize(self.room.messages.len(), ActorId::ROOM);
        let moved = |index: MessageIndex| MessageIndex(first_message.saturating_add(index.0));
        for change in changes.list {
            self.apply_one(change, at, moved)?;
        }
        if self.room.notices.tell_of_end() {
            return Self::new(self.room.into_remains(), at);
        }
        self.added_bytes += bytes;
        if self.added_bytes > GARBAGE + self.first_bytes {
            return Self::new(self.finish(at)?, at);
        }
        Ok(self)
    }

    /// `moved` gives the place in the room's messages of one that came with the change.
    fn apply_one(
        &mut self,
        change: Change,
        at: u64,
        moved: impl Fn(MessageIndex) -> MessageIndex,
    ) -> Result<(), Unreadable> {
        match change {
            Change::Clock(clock) => {
                self.room.clock = clock;
                self.clock_at = at;
            }
            Change::Head(head) => {
                let Head {
                    head,
                    password,
                    closes_in,
                    last_actor,
                    last_spectator,
                    rules_serial,
                    ruled_groups,
                    ruled_options,
                } = *head;
                self.room.last_spectator = last_spectator;
                self.room.rules.serial = rules_serial;
                self.room.rules.groups = ruled_groups;
                self.room.rules.options = ruled_options;
                self.room.head = head;
                self.room.password = password;
                self.room.closes_in = closes_in;
                self.room.last_actor = last_actor;
                self.head_at = at;
            }
            Change::Seat(actor, new) => {
                let old = self.seats.remove(&actor);
                let Some(mut new) = new else { return Ok(()) };
                if let Some((old, _)) = old {
                    new.properties = old.properties;
                    new.stream = old.stream;
                }
                self.seats.insert(actor, (*new, at));
            }
            Change::EndedSeats(seats) => self.room.ended_seats = seats,
            Change::Reservations(reservations) => {
                self.room.reservations = reservations;
                self.reservations_at = at;
            }
            Change::Bans(bans) => self.room.bans = bans,
            Change::Checkpoint(message) => self.room.checkpoint = message.map(moved),
            Change::Property(owner, key, message) => {
                let properties = self.properties(owner)?;
                match message {
                    Some(message) => properties.insert(key, moved(message)),
                    None => properties.remove(&key),
                };
            }
            Change::Cached(id, cached) => {
                self.room.cache_top = self.room.cache_top.max(id);
                match cached {
                    Some(it) => self.cache.insert(id, Cached { message: moved(it.message), ..*it }),
                    None => self.cache.remove(&id),
                };
            }
            Change::Object(id, new) => {
                let objects = self.objects()?;
                let kept = objects.remove(&id).map(|old| (old.properties, old.viewers));
                let (properties, viewers) = kept.unwrap_or_default();
                if let Some(new) = new {
                    objects.insert(
                        id,
                        Object { state: moved(new.state), properties, viewers, ..*new },
                    );
                }
            }
            Change::TakenKey(key, Some(taken)) => _ = self.taken_keys.insert(key, taken),
            Change::TakenKey(key, None) => _ = self.taken_keys.remove(&key),
            Change::Author(actor, address) => _ = self.room.author_addresses.insert(actor, address),
            Change::AuthorGone(actor) => _ = self.room.author_addresses.remove(&actor),
            Change::Log(log) => self.logs.push(AddedLog::Full(log)),
            Change::Broadcasts(broadcasts) => {
                for &(actor, count) in &broadcasts.applied {
                    self.seat(actor)?.stream.received = count;
                }
                self.logs.push(AddedLog::Short(broadcasts));
            }
            Change::Applied(actor, count) => self.seat(actor)?.stream.received = count,
            Change::Snapshot(actor, messages) => {
                self.seat(actor)?.stream.snapshot = messages.into_iter().map(moved).collect();
            }
            Change::Cursor(actor, cursor) => self.move_cursor(actor, cursor)?,
            Change::Dropped(actor, positions) => {
                self.progress.entry(actor).or_default().dropped.extend(positions);
            }
            Change::Losses(actor, reported, unreported) => {
                let stream = &mut self.seat(actor)?.stream;
                stream.reported = reported;
                stream.unreported = unreported;
            }
            Change::Viewers(changes) => {
                let objects = self.objects()?;
                for (id, actor, is_viewer) in changes {
                    match objects.get_mut(&id) {
                        Some(object) if is_viewer => _ = object.viewers.insert(actor),
                        Some(object) => _ = object.viewers.remove(&actor),
                        None => {}
                    }
                }
            }
            Change::RulesState(state) => self.room.rules.state = state,
            Change::Timers(timers) => self.room.rules.timers = timers,
            Change::Notice(notice) => {
                self.room.notices.last_number = notice.number;
                self.room.notices.waiting.push_back(notice);
            }
            Change::NoticesGone(number) => {
                let notices = &mut self.room.notices;
                notices.last_number = notices.last_number.max(number);
                while notices.waiting.pop_front_if(|it| it.number <= number).is_some() {}
            }
            Change::Delayed(entries, cursor) => {
                let line = &mut self.room.delay_line;
                line.entries.extend(entries);
                while line.entries.pop_front_if(|it| it.number < cursor.first).is_some() {}
                line.cursor = cursor;
            }
        }
        Ok(())
    }

    fn move_cursor(&mut self, actor: ActorId, cursor: Cursor) -> Result<(), Unreadable> {
        self.progress.entry(actor).or_default().oldest = cursor.oldest;
        if actor == ActorId::ROOM {
            return Ok(());
        }
        let stream = &mut self.seat(actor)?.stream;
        stream.snapshot.drain(..stream.snapshot.len().saturating_sub(cursor.snapshot_left));
        stream.acknowledged = cursor.acknowledged;
        stream.oldest_acknowledged = cursor.oldest_acknowledged;
        stream.unreliable_gone = cursor.unreliable_gone;
        stream.overflowed = cursor.overflowed;
        stream.snapshot_end = cursor.snapshot_end;
        stream.is_resync = cursor.is_resync;
        stream.holes = cursor.holes;
        Ok(())
    }

    fn seat(&mut self, actor: ActorId) -> Result<&mut Seat, Unreadable> {
        self.seats.get_mut(&actor).map(|(seat, _)| seat).ok_or_else(|| missing("a seat"))
    }

    fn objects(&mut self) -> Result<&mut BTreeMap<ObjectId, Object>, Unreadable> {
        let objects = self.objects.get_or_insert_default();
        for object in self.room.objects.drain(..) {
            let Some(RelayMessage::Spawned { object: id, .. }) = decode(&object.head) else {
                return Err(misplaced());
            };
            objects.insert(id, object);
        }
        Ok(objects)
    }

    fn properties(&mut self, owner: PropertyOwner) -> Result<&mut Properties, Unreadable> {
        Ok(match owner {
            PropertyOwner::Room => &mut self.room.properties,
            PropertyOwner::Actor(actor) => &mut self.seat(actor)?.properties,
            PropertyOwner::Object(id) => {
                &mut self.objects()?.get_mut(&id).ok_or_else(|| missing("an object"))?.properties
            }
        })
    }

    /// The room as it was at the time `at`. What was sent is not recorded, so all that waits for a
    /// seat counts as sent.
    pub(crate) fn finish(self, at: u64) -> Result<Room, Unreadable> {
        let (log, waiting) = self.merge_logs()?;
        let since = |then: u64| at.saturating_sub(then);
        let mut room = self.room;
        room.log = log;
        room.clock = room.clock.saturating_add(since(self.clock_at));
        room.closes_in = room.closes_in.map(|left| left.saturating_sub(since(self.head_at)));
        for reservation in &mut room.reservations {
            reservation.ends_in = reservation.ends_in.saturating_sub(since(self.reservations_at));
        }
        for (actor, (mut seat, seat_at)) in self.seats {
            seat.away_for = seat.away_for.saturating_add(since(seat_at));
            seat.loading_for = seat.loading_for.saturating_sub(since(seat_at));
            let stream = &mut seat.stream;
            let in_log = waiting.get(&actor).copied().unwrap_or(0);
            let unacknowledged = (stream.holes.iter().map(|&(_, messages, _)| messages))
                .chain([stream.snapshot.len() as u64])
                .chain([in_log.saturating_sub(stream.oldest_acknowledged.into())]);
            stream.ever_sent = unacknowledged.fold(stream.acknowledged, u64::saturating_add);
            room.seats.push(seat);
        }
        room.cache = self.cache.into_values().collect();
        room.objects.extend(self.objects.unwrap_or_default().into_values());
        room.taken_keys = self.taken_keys.into_values().collect();
        drop_unused_messages(&mut room)?;
        Ok(room)
    }

    fn is_delivered(&self, Broadcasts { head, actors, .. }: &Broadcasts) -> bool {
        actors.iter().all(|actor| self.progress.get(actor).is_some_and(|it| it.oldest >= *head))
    }

    /// Makes one log of the entries that seats still wait for. Also returns how many messages those
    /// are for each seat.
    fn merge_logs(&self) -> Result<(Log, BTreeMap<ActorId, u64>), Unreadable> {
        let mut merged = Log::default();
        let mut bytes = Vec::new();
        let mut audiences = BTreeMap::new();
        let mut waiting = BTreeMap::<_, u64>::new();
        let mut actors = Vec::new();
        for added in &self.logs {
            let log = match added {
                AddedLog::Full(log) => log,
                AddedLog::Short(short) if self.is_delivered(short) => {
                    merged.head = merged.head.max(short.head);
                    continue;
                }
                AddedLog::Short(short) => &short.to_log()?,
            };
            for view in log.iter() {
                let (position, &Entry(kind, sender, audience, messages, len), message) = view?;
                let is_waiting = |actor: &&ActorId| {
                    let has_seat = **actor == ActorId::ROOM || self.seats.contains_key(actor);
                    let is_past =
                        |it: &Progress| position < it.oldest || it.dropped.contains(&position);
                    has_seat && !self.progress.get(actor).is_some_and(is_past)
                };
                actors.clear();
                actors.extend(log.audiences[audience].iter().filter(is_waiting));
                merged.head = merged.head.max(position.saturating_add(1));
                if actors.is_empty() {
                    continue;
                }
                for &actor in &actors {
                    *waiting.entry(actor).or_default() += u64::from(messages);
                }
                let audience = *audiences.entry(actors.clone()).or_insert_with(|| {
                    merged.audiences.push(actors.clone());
                    merged.audiences.len() - 1
                });
                merged.entries.push(Entry(kind, sender, audience, messages, len));
                merged.positions.push(position);
                merged.addresses.extend(log.addresses.get(&sender).map(|&it| (sender, it)));
                bytes.extend_from_slice(message);
            }
            merged.head = merged.head.max(log.head);
        }
        // A cursor may lie past entries that were dropped before they could be recorded.
        merged.head = self.progress.values().map(|it| it.oldest).fold(merged.head, u64::max);
        merged.bytes = bytes.into();
        Ok((merged, waiting))
    }
}

/// Keeps only the messages that the room refers to. One that a seat's snapshot shares with a stored
/// item, or with another snapshot, is kept once.
fn drop_unused_messages(room: &mut Room) -> Result<(), Unreadable> {
    let old_messages = std::mem::take(&mut room.messages);
    let old_authors = std::mem::take(&mut room.authors);
    let old = |index: &MessageIndex| -> Result<&Bytes, Unreadable> {
        old_messages.get(index.0).ok_or_else(|| damaged("a message is missing"))
    };
    let of_objects = (room.objects.iter_mut())
        .flat_map(|object| object.properties.values_mut().chain([&mut object.state]));
    let stored = (room.properties.values_mut())
        .chain(&mut room.checkpoint)
        .chain(room.seats.iter_mut().flat_map(|seat| seat.properties.values_mut()))
        .chain(room.cache.iter_mut().map(|cached| &mut cached.message))
        .chain(of_objects);
    for index in stored {
        room.messages.push(old(index)?.clone());
        room.authors.push(old_authors[index.0]);
        *index = MessageIndex(room.messages.len() - 1);
    }
    if room.seats.iter().all(|seat| seat.stream.snapshot.is_empty()) {
        return Ok(());
    }
    let mut known: HashMap<Bytes, usize> = room.messages.iter().cloned().zip(0..).collect();
    for index in room.seats.iter_mut().flat_map(|seat| &mut seat.stream.snapshot) {
        index.0 = *known.entry(old(index)?.clone()).or_insert_with_key(|message| {
            room.messages.push(message.clone());
            room.authors.push(ActorId::ROOM);
            room.messages.len() - 1
        });
    }
    Ok(())
}
