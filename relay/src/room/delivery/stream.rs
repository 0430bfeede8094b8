//! One seat's place in the log: what it has been sent, what it has acknowledged, and what it lacks.
//!
//! Both ends count a seat's reliable messages. In that count a snapshot comes first, and then the
//! log's entries that have the seat among their seats.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use bytes::Bytes;
use roomwire_protocol::{ActorId, Error, Message, Moment, RelayMessage, split};

use super::acks::Acks;
use super::batch::Batch;
use super::fairness::Amounts;
use super::log::{ENTRY_MEMORY, EntryView, Log, Position, ScanAction};
use super::losses::{Hole, Holes, Losses};
use super::unreliable::{Shared, Unreliable};
use crate::room::effect::{MessageKind, Snapshot};
use crate::room::seat_set::SeatIndex;
use crate::saved::record::{self, MessageTable};
use crate::saved::{Change, Cursor, Unreadable};

/// The bytes of a seat's entries in the log, by what may become of them.
#[derive(Clone, Copy, Default)]
pub(super) struct Waiting {
    /// Cached events included.
    pub(super) changes: usize,
    /// Those for the master included.
    pub(super) events: usize,
    pub(super) for_master: usize,
    pub(super) refusals: usize,
    entries: usize,
}

impl Waiting {
    fn apply(&mut self, queued: &EntryView, change: impl Fn(&mut usize, usize)) {
        let bytes = match queued.kind {
            MessageKind::Change | MessageKind::Cached(_) => &mut self.changes,
            MessageKind::Event | MessageKind::ForMaster => &mut self.events,
            MessageKind::Refusal => &mut self.refusals,
        };
        change(bytes, queued.bytes.len());
        if queued.kind == MessageKind::ForMaster {
            change(&mut self.for_master, queued.bytes.len());
        }
        change(&mut self.entries, 1);
    }

    fn add(&mut self, queued: &EntryView) {
        self.apply(queued, |total, amount| *total += amount);
    }

    fn remove(&mut self, queued: &EntryView) {
        self.apply(queued, |total, amount| *total -= amount);
    }

    pub(super) fn bytes(&self) -> usize {
        self.changes + self.events + self.refusals
    }

    /// What the log would give back, if no other seat waited for the same.
    pub(super) fn memory(&self) -> usize {
        self.bytes() + self.entries * ENTRY_MEMORY
    }
}

/// Whether the stream still brings the client's mirror up to date.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum SyncState {
    #[default]
    Current,
    /// Changes have been dropped. The stream finishes what it had to send as of its last snapshot,
    /// so that a slow client gets somewhere, and then says `overflowed`.
    Outdated,
    /// It has said so, and sends nothing until the client asks for a snapshot.
    AwaitsResync,
}

/// What [`Stream::remove`] does with an entry.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Removal {
    Keep,
    /// A snapshot, or another seat, gets what it said.
    Drop,
    /// It is lost, and the game will be told so.
    Lose,
}

/// What has changed in a stream since the journal last heard of it.
#[derive(Default)]
struct Unsaved {
    applied: bool,
    /// The client has acknowledged more. That may wait, as it says so again when it resumes.
    acknowledgement: bool,
    /// Messages have been given new numbers, or the stream needs a snapshot.
    cursor: bool,
    snapshot: bool,
    losses: bool,
    dropped: Vec<Position>,
}

pub(super) struct Stream {
    seat: SeatIndex,
    /// How many messages the client has acknowledged, and how many it has been sent.
    acknowledged: u64,
    sent: u64,
    holes: Holes,

    /// What is not acknowledged of the newest snapshot, its bytes, and how much this link has had.
    snapshot: VecDeque<Bytes>,
    snapshot_bytes: usize,
    snapshot_sent: usize,
    /// The log's head when that was taken, and the number of its `snapshot_end`.
    snapshot_position: Position,
    snapshot_end: u64,
    /// Whether it follows an earlier one.
    is_resync: bool,
    sync: SyncState,

    /// Its entries lie from `oldest` to `end`, and this link has had those before `next`.
    oldest: Position,
    next: Position,
    end: Position,
    /// How many messages of the entry at `oldest` are acknowledged.
    oldest_acknowledged: u16,
    waiting: Waiting,

    /// The losses that the snapshot reports, until it has arrived, and those since.
    reported: Losses,
    unreported: Losses,
    acks: Acks,
    pub(super) unreliable: Unreliable,
    unsaved: Unsaved,
}

impl Stream {
    pub(super) fn new(seat: SeatIndex) -> Self {
        Self {
            seat,
            acknowledged: 0,
            sent: 0,
            holes: Holes::default(),
            snapshot: VecDeque::new(),
            snapshot_bytes: 0,
            snapshot_sent: 0,
            snapshot_position: 0,
            snapshot_end: 0,
            is_resync: false,
            sync: SyncState::Current,
            oldest: 0,
            next: 0,
            end: 0,
            oldest_acknowledged: 0,
            waiting: Waiting::default(),
            reported: Losses::default(),
            unreported: Losses::default(),
            acks: Acks::default(),
            unreliable: Unreliable::default(),
            unsaved: Unsaved::default(),
        }
    }

    pub(super) fn waiting(&self) -> Waiting {
        self.waiting
    }

    /// The bytes of the snapshot that are not acknowledged. Most are shared with the room's storage.
    pub(super) fn snapshot_bytes(&self) -> usize {
        self.snapshot_bytes
    }

    /// What it holds beside the log and the messages that seats share.
    pub(super) fn memory(&self) -> usize {
        self.snapshot.capacity() * size_of::<Bytes>()
            + self.holes.memory()
            + self.unreliable.memory()
            + self.reported.memory()
            + self.unreported.memory()
    }

    pub(super) fn acknowledged(&self) -> u64 {
        self.acknowledged
    }

    /// How many of the client's counted messages the room has applied.
    pub(super) fn applied(&self) -> u64 {
        self.acks.applied()
    }

    pub(super) fn sent(&self) -> u64 {
        self.sent
    }

    pub(super) fn has_unreported_losses(&self) -> bool {
        !self.unreported.is_empty()
    }

    pub(super) fn add_loss(&mut self, sender: ActorId, events: u64) {
        self.unreported.add(sender, events);
        self.unsaved.losses = true;
    }

    /// Takes over the losses of a stream that has ended.
    pub(super) fn inherit_losses(&mut self, from: &Self) {
        for (sender, events) in from.unreported.iter() {
            self.add_loss(sender, events);
        }
    }

    pub(super) fn is_outdated(&self) -> bool {
        self.sync != SyncState::Current
    }

    /// Whether the client has been asked to fetch a snapshot.
    pub(super) fn awaits_resync(&self) -> bool {
        self.sync == SyncState::AwaitsResync
    }

    pub(super) fn has_snapshot_pending(&self) -> bool {
        !self.snapshot.is_empty()
    }

    /// Whether the client will get all that it has missed, with no resync.
    pub(super) fn is_complete(&self) -> bool {
        let is_resyncing = self.is_resync && self.acknowledged < self.snapshot_end;
        !self.is_outdated() && !is_resyncing
    }

    /// Whether anything reliable waits that the link has not had.
    pub(super) fn is_behind(&self) -> bool {
        self.next < self.end || self.snapshot_sent < self.snapshot.len() || self.is_outdated()
    }

    pub(super) fn has_nothing_to_send(&self) -> bool {
        !self.is_behind() && self.unreliable.cost() == 0 && self.acks.are_all_given()
    }

    /// Takes note of the entry that the log is about to add at `position`.
    pub(super) fn push(&mut self, position: Position, queued: &EntryView) {
        if self.waiting.entries == 0 {
            self.oldest = position;
            self.next = position;
        } else if self.next >= self.end {
            self.next = position;
        }
        self.end = position + 1;
        self.waiting.add(queued);
    }

    pub(super) fn push_unreliable(&mut self, message: &Arc<Shared>) {
        if !self.is_outdated() {
            self.unreliable.drop_stale(message.queued_at);
            self.unreliable.push(Arc::clone(message), self.end);
        }
    }

    /// Counts one of the client's messages as applied. Its result must have been queued.
    pub(super) fn count_applied(&mut self) {
        self.acks.count();
        self.unsaved.applied = true;
        if !self.is_outdated() {
            self.acks.mark(self.end);
        }
    }

    /// The client has the first `count` messages. An old count does nothing.
    pub(super) fn acknowledge(&mut self, log: &mut Log, count: u64) -> Result<(), Error> {
        if count > self.sent {
            let why = format!("the peer counts {count} messages, but {} were sent", self.sent);
            return Err(Error::protocol(why));
        }
        if count <= self.acknowledged {
            return Ok(());
        }
        self.unsaved.acknowledgement = true;
        while self.acknowledged < count
            && let Some(message) = self.snapshot.pop_front()
        {
            self.snapshot_bytes -= message.len();
            self.snapshot_sent = self.snapshot_sent.saturating_sub(1);
            self.acknowledged += 1;
        }
        if self.snapshot.is_empty() {
            self.snapshot = VecDeque::new();
        }
        self.acknowledge_holes(count);
        log.scan(self.seat, self.oldest..self.end, |position, queued| {
            self.oldest = position;
            let rest = u64::from(queued.messages - self.oldest_acknowledged);
            let covered = count.saturating_sub(self.acknowledged).min(rest);
            self.acknowledged += covered;
            if covered < rest {
                self.oldest_acknowledged += covered as u16;
                return ScanAction::Stop;
            }
            self.oldest = position + 1;
            self.oldest_acknowledged = 0;
            self.waiting.remove(&queued);
            self.acknowledge_holes(count);
            ScanAction::Release
        });
        if self.acknowledged >= self.snapshot_end && !self.reported.is_empty() {
            self.unsaved.losses = true;
            self.reported = Losses::default();
        }
        Ok(())
    }

    fn acknowledge_holes(&mut self, count: u64) {
        while self.acknowledged < count
            && let Some(hole) = self.holes.take_at(self.acknowledged + 1, count - self.acknowledged)
        {
            self.acknowledged += hole.messages;
        }
    }

    /// The client has the first `received` messages, and ignores any later ones that it was sent.
    /// Prepares to send those again.
    pub(super) fn rewind(&mut self, log: &mut Log, received: u64) -> Result<(), Error> {
        if received < self.acknowledged {
            return Err(Error::protocol(format!(
                "a resume from message {received}, though {} were acknowledged",
                self.acknowledged
            )));
        }
        self.acknowledge(log, received)?;
        self.resend_all();
        Ok(())
    }

    fn resend_all(&mut self) {
        self.unsaved.cursor = true;
        for hole in std::mem::take(&mut self.holes).iter() {
            if let Some(sender) = hole.sender {
                self.add_loss(sender, hole.messages);
            }
        }
        self.acks.relink(self.next);
        self.sent = self.acknowledged;
        self.snapshot_sent = 0;
        self.next = self.oldest;
        self.unreliable.clear();
        if self.is_outdated() {
            self.mark_outdated();
            self.sync = SyncState::Outdated;
        }
    }

    fn mark_outdated(&mut self) {
        self.unsaved.cursor = true;
        if self.sync == SyncState::Current {
            self.sync = SyncState::Outdated;
        }
        self.acks.forget_from(self.snapshot_position);
        self.unreliable.clear();
    }

    /// Takes entries out of the stream, be they sent or not.
    pub(super) fn remove(
        &mut self,
        log: &mut Log,
        mut fate: impl FnMut(Position, &EntryView) -> Removal,
    ) {
        let mut holes = std::mem::take(&mut self.holes);
        let mut first_kept = self.end;
        let mut number = self.acknowledged + self.snapshot.len() as u64 + 1;
        log.scan(self.seat, self.oldest..self.end, |position, queued| {
            while let Some(hole) = holes.take_at(number, u64::MAX) {
                number += hole.messages;
                self.holes.push(hole);
            }
            let acknowledged = if position == self.oldest { self.oldest_acknowledged } else { 0 };
            let first = number;
            let messages = u64::from(queued.messages - acknowledged);
            number += messages;
            let sender = match fate(position, &queued) {
                Removal::Keep => {
                    first_kept = first_kept.min(position);
                    return ScanAction::Keep;
                }
                Removal::Drop => None,
                Removal::Lose => Some(queued.sender),
            };
            if first <= self.sent {
                self.holes.push(Hole { first, messages, sender });
            } else if let Some(sender) = sender {
                self.add_loss(sender, messages);
            }
            self.oldest_acknowledged -= acknowledged;
            self.unsaved.dropped.push(position);
            self.unsaved.cursor = true;
            self.waiting.remove(&queued);
            ScanAction::Release
        });
        for hole in holes.iter() {
            self.holes.push(hole);
        }
        self.oldest = first_kept;
        self.next = self.next.max(first_kept);
    }

    /// At most how many of the log's entries a search for its own looks at.
    pub(super) fn span(&self, log: &Log) -> usize {
        (self.end - self.oldest).min((log.memory() / ENTRY_MEMORY) as u64) as usize
    }

    /// The bytes of each sender's events and calls from `since` on.
    pub(super) fn amounts(&self, log: &mut Log, since: Position) -> Amounts {
        let mut amounts = Amounts::default();
        log.scan(self.seat, self.oldest.max(since)..self.end, |_, queued| {
            if queued.kind.is_event() {
                amounts.add(queued.sender, queued.bytes.len());
            }
            ScanAction::Keep
        });
        amounts
    }

    pub(super) fn visit(&self, log: &mut Log, mut visit: impl FnMut(EntryView)) {
        log.scan(self.seat, self.oldest..self.end, |_, queued| {
            visit(queued);
            ScanAction::Keep
        });
    }

    /// Drops what a snapshot can replace, and queues no more changes until there has been one. Events
    /// that are still cached stay: they would be sent again anyway, and here they keep their order.
    pub(super) fn drop_changes(&mut self, log: &mut Log, is_cached: impl Fn(u64) -> bool) {
        self.mark_outdated();
        if self.waiting.changes > 0 {
            self.remove(log, |_, queued| match queued.kind {
                MessageKind::Change => Removal::Drop,
                MessageKind::Cached(id) if !is_cached(id) => Removal::Drop,
                _ => Removal::Keep,
            });
        }
    }

    /// Gives up the snapshot that is under way. The stream must be outdated.
    pub(super) fn drop_snapshot(&mut self) {
        let in_flight = (self.sent - self.acknowledged).min(self.snapshot.len() as u64);
        if in_flight > 0 {
            let first = self.acknowledged + 1;
            self.holes.push_front(Hole { first, messages: in_flight, sender: None });
        }
        self.snapshot = VecDeque::new();
        self.snapshot_bytes = 0;
        self.snapshot_sent = 0;
        self.snapshot_position = 0;
        self.mark_outdated();
    }

    /// Starts both counts from zero, for a client that has nothing yet. Events that waited for the
    /// seat follow the snapshot.
    pub(super) fn begin(
        &mut self,
        log: &mut Log,
        snapshot: Snapshot,
        is_cached: impl Fn(u64) -> bool,
    ) {
        self.resend_all();
        if self.waiting.refusals > 0 {
            let fate =
                |kind| if kind == MessageKind::Refusal { Removal::Drop } else { Removal::Keep };
            self.remove(log, |_, queued| fate(queued.kind));
        }
        self.acknowledged = 0;
        self.sent = 0;
        self.acks = Acks::default();
        self.unsaved.applied = true;
        self.unreliable = Unreliable::default();
        self.resync(log, snapshot, is_cached);
        self.is_resync = false;
    }

    /// Puts `snapshot` in place of the changes that wait. The stream must have been rewound.
    pub(super) fn resync(
        &mut self,
        log: &mut Log,
        Snapshot { state, end, cached }: Snapshot,
        is_cached: impl Fn(u64) -> bool,
    ) {
        self.drop_changes(log, is_cached);
        let mut messages = VecDeque::from(state);
        self.reported.absorb(std::mem::take(&mut self.unreported));
        for (sender, events) in self.reported.iter() {
            messages.push_back(RelayMessage::Lost { sender, events }.to_bytes());
        }
        messages.push_back(end);
        self.snapshot_end = self.acknowledged + messages.len() as u64;
        messages.extend(self.replay(log, cached));

        self.snapshot_bytes = messages.iter().map(Bytes::len).sum();
        self.snapshot = messages;
        self.unsaved.snapshot = true;
        self.unsaved.losses = true;
        self.snapshot_position = log.head();
        self.is_resync = true;
        self.sync = SyncState::Current;
        self.acks.mark(self.end);
    }

    /// Picks the cached events to send with a snapshot. Those that wait in the log keep their place
    /// among the other events, unless that would put them behind a newer one.
    fn replay(&mut self, log: &mut Log, mut cached: Vec<(u64, Bytes)>) -> Vec<Bytes> {
        if self.waiting.changes > 0 {
            let mut queued_ids = BTreeSet::new();
            self.visit(log, |queued| {
                if let MessageKind::Cached(id) = queued.kind {
                    queued_ids.insert(id);
                }
            });
            while cached.pop_if(|(id, _)| queued_ids.contains(id)).is_some() {}
            let newest = cached.last().map_or(0, |(id, _)| *id);
            self.remove(log, |_, queued| match queued.kind {
                MessageKind::Cached(id) if id <= newest => Removal::Drop,
                _ => Removal::Keep,
            });
        }
        cached.into_iter().map(|(_, bytes)| bytes).collect()
    }

    /// Adds what waits to `batch`, as far as it fits. Returns whether more is left.
    pub(super) fn fill(&mut self, now: Moment, log: &mut Log, batch: &mut Batch) -> bool {
        if self.sync == SyncState::AwaitsResync {
            return false;
        }
        while let Some(message) = self.snapshot.get(self.snapshot_sent) {
            if !batch.add(message, 1) {
                return true;
            }
            self.snapshot_sent += 1;
            self.sent += 1;
        }
        self.unreliable.drop_stale(now);
        let more = self.fill_from_log(log, batch);
        let reached = if self.is_outdated() { self.snapshot_position } else { Position::MAX };
        if let Some(count) = self.acks.take_ack(if more { self.next } else { reached }) {
            RelayMessage::Ack { count }.encode(&mut batch.bytes);
        }
        if !more && self.is_outdated() {
            RelayMessage::Overflowed {}.encode(&mut batch.bytes);
            self.sync = SyncState::AwaitsResync;
        }
        more
    }

    fn fill_from_log(&mut self, log: &mut Log, batch: &mut Batch) -> bool {
        let until = if self.is_outdated() { self.snapshot_position } else { Position::MAX };
        let until = until.min(self.end);
        let mut is_full = false;
        log.scan(self.seat, self.next..until, |position, queued| {
            self.next = position;
            let skipped = if position == self.oldest { self.oldest_acknowledged } else { 0 };
            let messages = queued.messages - skipped;
            is_full = !self.unreliable.send_before(position, |bytes| batch.add(bytes, 1))
                || !batch.add(skip_messages(queued.bytes, skipped), messages.into());
            if is_full {
                return ScanAction::Stop;
            }
            self.sent += u64::from(messages);
            ScanAction::Keep
        });
        if is_full {
            return true;
        }
        self.next = self.next.max(until);
        !self.unreliable.send_before(Position::MAX, |bytes| batch.add(bytes, 1))
    }

    /// Ends the stream, and returns the results that the client may still lack.
    pub(super) fn finish(self, log: &mut Log) -> Vec<Bytes> {
        let mut results = Vec::new();
        log.scan(self.seat, self.oldest..self.end, |position, queued| {
            if queued.kind == MessageKind::Refusal && position >= self.next {
                results.push(Bytes::copy_from_slice(queued.bytes));
            }
            ScanAction::Release
        });
        results.extend(self.acks.last_ack().map(|count| RelayMessage::Ack { count }.to_bytes()));
        results
    }

    /// How many of the client's messages have been applied, if that has changed.
    pub(super) fn take_applied(&mut self) -> Option<u64> {
        std::mem::take(&mut self.unsaved.applied).then(|| self.applied())
    }

    /// Adds the changes that a client may be told of to `list`.
    pub(super) fn take_changes(
        &mut self,
        actor: ActorId,
        head: Position,
        table: &mut MessageTable,
        list: &mut Vec<Change>,
    ) {
        if let Some(count) = self.take_applied() {
            list.push(Change::Applied(actor, count));
        }
        let Unsaved { applied: _, acknowledgement, cursor, snapshot, losses, dropped } =
            std::mem::take(&mut self.unsaved);
        self.unsaved.acknowledgement = acknowledgement && !cursor;
        if snapshot {
            let messages = self.snapshot.iter().map(|message| table.add(message));
            list.push(Change::Snapshot(actor, messages.collect()));
        }
        if cursor {
            list.push(Change::Cursor(actor, self.cursor(head)));
        }
        if !dropped.is_empty() {
            list.push(Change::Dropped(actor, dropped));
        }
        // The events that wait for the next master are saved, and their losses are not.
        if losses && actor != ActorId::ROOM {
            let reported = self.reported.iter().collect();
            list.push(Change::Losses(actor, reported, self.unreported.iter().collect()));
        }
    }

    /// Its cursor, if the client has acknowledged more since that was last taken.
    pub(super) fn take_acknowledgement(&mut self, head: Position) -> Option<Cursor> {
        std::mem::take(&mut self.unsaved.acknowledgement).then(|| self.cursor(head))
    }

    pub(super) fn forget_changes(&mut self) {
        self.unsaved = Unsaved::default();
    }

    fn cursor(&self, head: Position) -> Cursor {
        Cursor {
            oldest: if self.waiting.entries == 0 { head } else { self.oldest },
            snapshot_left: self.snapshot.len(),
            acknowledged: self.acknowledged,
            oldest_acknowledged: self.oldest_acknowledged,
            unreliable_gone: self.unreliable.gone(),
            overflowed: self.is_outdated(),
            snapshot_end: self.snapshot_end,
            is_resync: self.is_resync,
            holes: self.holes.iter().map(|it| (it.first, it.messages, it.sender)).collect(),
        }
    }

    /// All but its entries, which are saved with the log.
    pub(super) fn save(&self, table: &mut MessageTable) -> record::Stream {
        record::Stream {
            received: self.acks.applied(),
            acknowledged: self.acknowledged,
            ever_sent: self.sent,
            unreliable_gone: self.unreliable.gone(),
            snapshot: self.snapshot.iter().map(|message| table.add(message)).collect(),
            snapshot_end: self.snapshot_end,
            is_resync: self.is_resync,
            overflowed: self.is_outdated(),
            oldest_acknowledged: self.oldest_acknowledged,
            holes: self.holes.iter().map(|it| (it.first, it.messages, it.sender)).collect(),
            reported: self.reported.iter().collect(),
            unreported: self.unreported.iter().collect(),
            ..Default::default()
        }
    }

    /// Its entries must then be [pushed](Stream::push), and [`Stream::finish_restoring`] called.
    pub(super) fn restore(
        seat: SeatIndex,
        saved: &record::Stream,
        table: &MessageTable,
    ) -> Result<Self, Unreadable> {
        let snapshot = saved.snapshot.iter().map(|&stored| table.get(stored));
        let snapshot: VecDeque<_> = snapshot.collect::<Result<_, _>>()?;
        let mut holes = Holes::default();
        for &(first, messages, sender) in &saved.holes {
            holes.push(Hole { first, messages, sender });
        }
        Ok(Self {
            acknowledged: saved.acknowledged,
            sent: saved.ever_sent,
            holes,
            snapshot_bytes: snapshot.iter().map(Bytes::len).sum(),
            snapshot,
            snapshot_end: saved.snapshot_end,
            is_resync: saved.is_resync,
            sync: if saved.overflowed { SyncState::Outdated } else { SyncState::Current },
            oldest_acknowledged: saved.oldest_acknowledged,
            reported: saved.reported.iter().copied().collect(),
            unreported: saved.unreported.iter().copied().collect(),
            acks: Acks::new(saved.received),
            unreliable: Unreliable::after(saved.unreliable_gone),
            ..Self::new(seat)
        })
    }

    pub(super) fn finish_restoring(&mut self) {
        if !self.is_outdated() {
            self.acks.mark(self.end);
        }
    }
}

/// What follows the first `count` of some encoded messages.
fn skip_messages(messages: &[u8], count: u16) -> &[u8] {
    if count == 0 {
        return messages;
    }
    let skipped = split(Bytes::copy_from_slice(messages)).flatten().take(count.into());
    &messages[skipped.map(|raw| raw.bytes().len()).sum()..]
}
