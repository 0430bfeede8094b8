//! How a room's messages reach its seats. Each reliable message is kept once, in the [`log`], and
//! each seat has a [`stream`] that knows its place there. A [`round`] writes once to each connection.
//!
//! This knows no rule of the game: it only carries out [`Effect`]s.

mod acks;
mod batch;
mod connection;
mod crowds;
mod fairness;
mod gallery;
mod lag;
mod log;
mod losses;
mod memory;
mod recipients;
mod round;
mod saving;
mod shedding;
mod stream;
mod unreliable;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use roomwire_protocol::{ActorId, BATCH_BYTES, Error, Message, Moment, RelayMessage};

use self::batch::Batch;
pub use self::connection::Path;
pub(crate) use self::connection::{Datagrams, Disconnect, Probed, Transmit};
use self::connection::{PONG_WAIT, SeatConnection};
use self::crowds::Crowds;
use self::gallery::Gallery;
use self::log::{EntryView, Log, Position};
pub(crate) use self::memory::{Holding, Side};
use self::recipients::{Recipient, Recipients};
use self::round::Round;
use self::shedding::Shedding;
use self::stream::{Removal, Stream};
use self::unreliable::Shared;
use super::effect::{Effect, Effects, MessageKind, Sender, Snapshot, replaced};
use super::seat_set::{SeatIndex, SeatSet};
use crate::Limits;
use crate::connection::{ConnectionId, Origin};
use crate::saved::record::{self, MessageTable};
use crate::saved::{Change, Cursor, Unreadable};

/// How many batches of its backlog a seat still gets when it ends. That is all of it, unless the
/// client was far behind.
const LAST_BATCHES: usize = 4;

/// No more events are merged into an entry that has this many bytes.
const MERGED_BYTES: usize = 4096;

/// The plain events that one actor has raised in a row. They become one entry of the log, which
/// each seat queues, writes and acknowledges as a piece.
struct MergedEvents {
    sender: Sender,
    to: SeatSet,
    /// How many of those seats its sender pays for.
    copies: usize,
    bytes: Vec<u8>,
    messages: u16,
}

pub(super) struct Delivery {
    log: Log,
    recipients: Recipients,
    /// Who gets the events for the master.
    master: Option<SeatIndex>,
    /// They go into the log before anything else is queued or looked at.
    merged: Option<MergedEvents>,
    round: Option<Box<Round>>,
    disconnects: VecDeque<Disconnect>,
    crowds: Crowds,
    gallery: Gallery,
    /// What may wait for an actor, and for a spectator.
    backlog: usize,
    spectator_backlog: usize,
    failed_resyncs: u32,
    now: Moment,
    /// Nothing needs a write, or shedding, before this.
    deadline: Moment,
    /// When the newest batch window ends.
    window_ends: Moment,
    /// The bytes that senders must pay for, since [`Delivery::take_charged_bytes`].
    charged_bytes: usize,
    /// What the streams held at the last round.
    stream_memory: usize,
    /// The journal has the log up to here.
    saved_head: Position,
    /// The log's head when a new master took the events that waited for one, until the journal knows.
    next_master_ended_at: Option<Position>,
}

/// Effects.
impl Delivery {
    pub(super) fn new(now: Moment, limits: &Limits) -> Self {
        Self {
            log: Log::default(),
            recipients: Recipients::default(),
            master: None,
            merged: None,
            round: None,
            disconnects: VecDeque::new(),
            crowds: Crowds::new(limits.room_rate()),
            gallery: Gallery::new(now, limits.room_rate()),
            backlog: limits.backlog,
            spectator_backlog: limits.backlog.min(gallery::BACKLOG.max(2 * limits.client.payload)),
            failed_resyncs: limits.failed_resyncs,
            now,
            deadline: Moment::NEVER,
            window_ends: now,
            charged_bytes: 0,
            stream_memory: 0,
            saved_head: 0,
            next_master_ended_at: None,
        }
    }

    pub(super) fn advance(&mut self, now: Moment, spectator_delay: Duration) {
        self.gallery.delay = spectator_delay;
        self.now = now;
    }

    /// Carries effects out, and returns the [work](super::Cost::work) that this took. `clock` is the
    /// room's, and `is_cached` says whether the event with an id is still in the cache.
    pub(super) fn apply(
        &mut self,
        effects: Effects,
        clock: Duration,
        is_cached: impl Fn(u64) -> bool,
    ) -> usize {
        self.end_merge();
        let mut work = 0;
        for effect in effects.list {
            match effect {
                Effect::Send { kind, sender, to, message } => {
                    self.send(kind, sender, to, &effects.bytes[message]);
                }
                Effect::SendUnreliable { sender, to, message, batch_window } => {
                    let due = batch_window.map_or(self.now, |length| self.open_window(length));
                    self.send_unreliable(sender, to, message, due);
                }
                Effect::Missed { seats, lost } => {
                    for seat in seats.iter() {
                        let stream = &mut self.recipients[seat].stream;
                        lost.iter().for_each(|(&sender, &events)| stream.add_loss(sender, events));
                        stream.drop_changes(&mut self.log, &is_cached);
                        self.write_by(seat, self.now);
                    }
                }
                Effect::DropUnreliable(seat) => self.recipients[seat].stream.unreliable.clear(),
                Effect::SeatAdded { seat, actor, origin } => {
                    self.gallery.seats += usize::from(actor.is_spectator());
                    self.recipients.add(seat, actor, origin);
                }
                Effect::SeatRemoved { seat, close } => self.remove(seat, clock, close),
                Effect::StreamBegun { seat, snapshot } => {
                    let Recipient { stream, shedding, .. } = &mut self.recipients[seat];
                    stream.begin(&mut self.log, *snapshot, &is_cached);
                    *shedding = Shedding::default();
                    shedding.note_snapshot(self.now, stream);
                }
                Effect::Connected { seat, connection, origin, greeting } => {
                    work += self.search_work(seat);
                    self.connect(seat, origin, SeatConnection::new(connection, greeting));
                }
                Effect::Disconnected(seat) => {
                    self.take_connection(seat);
                    self.recount_crowds();
                }
                Effect::MasterChanged(seat) => work += self.set_master(seat),
            }
        }
        work
    }

    fn send(&mut self, kind: MessageKind, sender: Sender, to: SeatSet, message: &[u8]) {
        let entry = EntryView { kind, sender: sender.actor, messages: 1, bytes: message };
        self.charged_bytes += self.append(entry, sender.origin, to) * message.len();
    }

    /// Returns how many of the seats its sender pays for.
    fn append(&mut self, entry: EntryView, origin: Origin, mut to: SeatSet) -> usize {
        let position = self.log.head();
        let mut copies = 0;
        to.retain(|seat| {
            let recipient = &mut self.recipients[seat];
            if !recipient.shedding.admits(self.now, &mut recipient.stream, &entry) {
                return false;
            }
            recipient.stream.push(position, &entry);
            copies += usize::from(recipient.is_charged_to(origin));
            if let Some(link) = &mut recipient.link {
                link.due = link.due.min(self.now);
                link.lag.note_queued(entry.bytes.len());
            }
            true
        });
        if !to.is_empty() {
            self.log.append(entry, origin, to);
        }
        self.deadline = self.deadline.min(self.now);
        copies
    }

    /// Queues `event` reliably for every seat but its sender's `own`.
    pub(super) fn merge_event(&mut self, sender: Sender, own: SeatIndex, event: &RelayMessage) {
        let has_space =
            |it: &MergedEvents| it.sender.actor == sender.actor && it.bytes.len() < MERGED_BYTES;
        if !self.merged.as_ref().is_some_and(has_space) {
            self.end_merge();
        }
        let merged = self.merged.get_or_insert_with(|| {
            let others = || self.recipients.iter().filter(|it| it.seat != own);
            MergedEvents {
                sender,
                to: others().map(|it| it.seat).collect(),
                copies: others().filter(|it| it.is_charged_to(sender.origin)).count(),
                bytes: Vec::with_capacity(MERGED_BYTES / 4),
                messages: 0,
            }
        });
        let before = merged.bytes.len();
        event.encode(&mut merged.bytes);
        merged.messages += 1;
        self.charged_bytes += merged.copies * (merged.bytes.len() - before);
        self.deadline = self.now;
    }

    /// Whether the last input only added an event to others, and so changed nothing that is counted.
    pub(super) fn is_merging(&self) -> bool {
        self.merged.as_ref().is_some_and(|merged| merged.messages > 1)
    }

    /// Puts the merged events into the log. Their sender has been charged for them already.
    pub(super) fn end_merge(&mut self) {
        if let Some(MergedEvents { sender, to, bytes, messages, .. }) = self.merged.take() {
            let kind = MessageKind::Event;
            let entry = EntryView { kind, sender: sender.actor, messages, bytes: &bytes };
            self.append(entry, sender.origin, to);
        }
    }

    /// Queues `message` unreliably, to be written by `due`.
    fn send_unreliable(&mut self, sender: Sender, to: SeatSet, bytes: Bytes, due: Moment) {
        let message = Arc::new(Shared { bytes, sender: sender.actor, queued_at: self.now });
        for seat in to.iter() {
            let recipient = &mut self.recipients[seat];
            if recipient.is_charged_to(sender.origin) {
                self.charged_bytes += message.bytes.len();
            }
            if let Some(link) = &mut recipient.link {
                recipient.stream.push_unreliable(&message);
                link.due = link.due.min(due);
                self.deadline = self.deadline.min(due);
            }
        }
    }

    /// Opens the batch window, unless it is open, and returns its end. The seats share it, so that
    /// the room wakes once for all their writes.
    fn open_window(&mut self, length: Duration) -> Moment {
        let latest = self.now + length;
        if self.window_ends <= self.now || self.window_ends > latest {
            self.window_ends = latest;
        }
        self.window_ends
    }

    pub(super) fn take_charged_bytes(&mut self) -> usize {
        std::mem::take(&mut self.charged_bytes)
    }

    /// Sends `heir` the events for the master from now on, and those that the last master has not
    /// acknowledged. Returns the work that this took.
    fn set_master(&mut self, heir: SeatIndex) -> usize {
        let Some(former) = self.master.replace(heir) else { return 0 };
        let mut work = 0;
        let mut events = Vec::new();
        let mut bytes = Vec::new();
        if self.recipients[former].stream.waiting().for_master > 0 {
            work = self.search_work(former);
            let senders: BTreeMap<_, _> =
                self.log.senders().map(|(sender, _)| (sender.actor, sender)).collect();
            self.recipients[former].stream.remove(&mut self.log, |_, entry| {
                if entry.kind != MessageKind::ForMaster {
                    return Removal::Keep;
                }
                let start = bytes.len();
                bytes.extend_from_slice(entry.bytes);
                events.push((senders[&entry.sender], start..bytes.len()));
                Removal::Drop
            });
        }
        if former == SeatIndex::NEXT_MASTER {
            let ended = self.recipients.remove(former).stream;
            self.recipients[heir].stream.inherit_losses(&ended);
            self.next_master_ended_at = Some(self.log.head());
        }
        for (sender, span) in events {
            self.send(MessageKind::ForMaster, sender, heir.into(), &bytes[span]);
        }
        work + bytes.len()
    }

    /// The work of going through what waits for a seat, as a new connection or a new master has to.
    fn search_work(&self, seat: SeatIndex) -> usize {
        4 * self.recipients[seat].stream.span(&self.log)
    }

    /// Forgets a seat that has ended, and gives its connection what it is still owed.
    fn remove(&mut self, seat: SeatIndex, clock: Duration, close: Option<Error>) {
        if self.master == Some(seat) {
            let Recipient { origin, stream, .. } = &self.recipients[seat];
            if stream.waiting().for_master > 0 {
                self.recipients.add(SeatIndex::NEXT_MASTER, ActorId::ROOM, *origin);
                self.set_master(SeatIndex::NEXT_MASTER);
            } else {
                self.master = None;
            }
        }
        let Recipient { actor, mut stream, mut link, .. } = self.recipients.remove(seat);
        let mut clock = clock;
        if actor.is_spectator() {
            self.gallery.seats -= 1;
            clock = clock.saturating_sub(self.gallery.delay);
        }
        self.deadline = self.now;
        self.recount_crowds();

        let mut batches = Vec::new();
        let mut has_more = true;
        while let Some(link) = link.as_mut().filter(|_| has_more && batches.len() < LAST_BATCHES) {
            let mut batch = Batch::default();
            has_more = link.fill((self.now, clock), &mut stream, &mut self.log, &mut batch);
            batches.push(batch.bytes);
        }
        let results = stream.finish(&mut self.log);
        let Some(SeatConnection { connection, .. }) = link else { return };
        let left = close.is_none().then(|| RelayMessage::Left {}.to_bytes());
        for bytes in results.into_iter().chain(left) {
            match batches.last_mut() {
                Some(batch) if batch.len() + bytes.len() <= BATCH_BYTES => batch.extend(&bytes),
                _ => batches.push(bytes.to_vec()),
            }
        }
        batches.retain(|batch| !batch.is_empty());
        self.disconnects.push_back(Disconnect { connection, batches, close });
    }

    fn connect(&mut self, seat: SeatIndex, origin: Origin, link: SeatConnection) {
        if let Some(SeatConnection { connection, .. }) = self.take_connection(seat) {
            let close = Some(replaced());
            self.disconnects.push_back(Disconnect { connection, batches: Vec::new(), close });
        }
        let recipient = &mut self.recipients[seat];
        recipient.origin = origin;
        recipient.link = Some(link);
        self.recount_crowds();
        self.write_by(seat, self.now);
    }

    fn take_connection(&mut self, seat: SeatIndex) -> Option<SeatConnection> {
        let recipient = &mut self.recipients[seat];
        recipient.shedding.forget_link();
        recipient.link.take()
    }

    fn recount_crowds(&mut self) {
        let seats = self.recipients.iter_mut().filter(|it| !it.actor.is_spectator());
        let links = seats.filter_map(|it| Some((it.origin, &mut it.link.as_mut()?.is_in_crowd)));
        self.crowds.recount(self.now, links);
    }
}

/// What a client says about its own stream and connection.
impl Delivery {
    pub(super) fn ping(&mut self, seat: SeatIndex, sent: u64) {
        if let Some(link) = &mut self.recipients[seat].link {
            link.note_ping(self.now, sent);
        }
        self.write_by(seat, self.now + PONG_WAIT);
    }

    pub(super) fn probe(&mut self, seat: SeatIndex, probed: Probed) {
        if let Some(link) = &mut self.recipients[seat].link {
            link.note_probe(self.now, probed);
        }
    }

    /// Counts one of the client's messages as applied, and has it told the result by `due`.
    pub(super) fn count_request(
        &mut self,
        seat: SeatIndex,
        result: Result<(), Error>,
        due: Moment,
    ) {
        if let Err(error) = result {
            let Recipient { actor, origin, ref stream, .. } = self.recipients[seat];
            let refusal = RelayMessage::Refused { number: stream.applied() + 1, error }.to_bytes();
            self.send(MessageKind::Refusal, Sender { actor, origin }, seat.into(), &refusal);
        }
        self.recipients[seat].stream.count_applied();
        self.write_by(seat, due);
    }

    pub(super) fn acknowledge(&mut self, seat: SeatIndex, count: u64) -> Result<(), Error> {
        let Recipient { stream, shedding, .. } = &mut self.recipients[seat];
        let had_snapshot = stream.has_snapshot_pending();
        stream.acknowledge(&mut self.log, count)?;
        if had_snapshot && !stream.has_snapshot_pending() {
            shedding.note_snapshot_arrival(self.now);
            self.deadline = self.now;
        }
        Ok(())
    }

    /// Prepares to send all again that follows the `received` messages which the client has.
    pub(super) fn rewind(&mut self, seat: SeatIndex, received: u64) -> Result<(), Error> {
        self.recipients[seat].stream.rewind(&mut self.log, received)
    }

    /// Takes a client's request for a snapshot, and returns whether it had been told to ask.
    pub(super) fn accept_resync(&mut self, seat: SeatIndex, received: u64) -> Result<bool, Error> {
        let Recipient { stream, shedding, .. } = &mut self.recipients[seat];
        if !stream.awaits_resync() {
            return Ok(false);
        }
        stream.rewind(&mut self.log, received)?;
        shedding.note_resync_request(stream);
        Ok(true)
    }

    /// Puts `snapshot` in place of the changes that a rewound seat lacks.
    pub(super) fn resync(
        &mut self,
        seat: SeatIndex,
        snapshot: Snapshot,
        is_cached: impl Fn(u64) -> bool,
    ) {
        let Recipient { stream, shedding, .. } = &mut self.recipients[seat];
        stream.resync(&mut self.log, snapshot, is_cached);
        shedding.note_snapshot(self.now, stream);
        self.write_by(seat, self.now);
    }
}

/// Questions about one seat.
impl Delivery {
    /// How many of the client's counted messages the room has applied.
    pub(super) fn applied(&self, seat: SeatIndex) -> u64 {
        self.recipients[seat].stream.applied()
    }

    /// How many counted messages the seat has been sent.
    pub(super) fn sent(&self, seat: SeatIndex) -> u64 {
        self.recipients[seat].stream.sent()
    }

    /// Whether the seat needs a snapshot, and has none under way.
    pub(super) fn needs_snapshot(&self, seat: SeatIndex) -> bool {
        let stream = &self.recipients[seat].stream;
        (stream.is_outdated() || stream.has_unreported_losses()) && !stream.has_snapshot_pending()
    }

    /// Whether the client will get all that it has missed, with no resync.
    pub(super) fn is_complete(&self, seat: SeatIndex) -> bool {
        let stream = &self.recipients[seat].stream;
        stream.is_complete() && !stream.has_unreported_losses()
    }

    /// Whether the seat's connection has tried a datagram path.
    pub(super) fn has_probed(&self, seat: SeatIndex) -> bool {
        self.recipients[seat].link.as_ref().is_some_and(SeatConnection::has_probed)
    }

    pub(super) fn is_on_datagrams(&self, seat: SeatIndex) -> bool {
        self.recipients[seat].link.as_ref().is_some_and(|link| link.path(self.now).is_some())
    }

    /// The bytes of events, and of changes, that the seat has not acknowledged.
    pub(super) fn backlog(&self, seat: SeatIndex) -> (usize, usize) {
        let waiting = self.recipients[seat].stream.waiting();
        (waiting.events, waiting.changes)
    }

    /// An actor whose client acknowledges nothing, and whose seat must end.
    pub(super) fn stuck_actor(&self) -> Option<ActorId> {
        let is_stuck = |it: &&Recipient| it.shedding.is_stuck(&it.stream, self.failed_resyncs);
        self.recipients.iter().find(is_stuck).map(|recipient| recipient.actor)
    }
}

/// Writing.
impl Delivery {
    /// When the next round is due.
    pub(super) fn deadline(&self) -> Moment {
        self.deadline
    }

    /// Has the seat's connection written to no later than `due`.
    fn write_by(&mut self, seat: SeatIndex, due: Moment) {
        if let Some(link) = &mut self.recipients[seat].link {
            link.due = link.due.min(due);
            self.deadline = self.deadline.min(due);
        }
    }

    /// A congested connection can take more.
    pub(super) fn handle_writable(&mut self) {
        self.deadline = self.now;
    }

    /// Holds each seat's backlog to its limit, and begins a round of writes.
    pub(super) fn begin_round(&mut self, is_cached: impl Fn(u64) -> bool) {
        let now = self.now;
        let mut has_shed = false;
        self.deadline = Moment::NEVER;
        self.stream_memory = 0;
        for Recipient { actor, stream, shedding, link, .. } in self.recipients.iter_mut() {
            let backlog = if actor.is_spectator() { self.spectator_backlog } else { self.backlog };
            if shedding.is_due(now, stream, backlog) {
                // Shedding searches the log. One seat a round lets other rooms run in between.
                if !has_shed {
                    shedding.enforce(now, (stream, &mut self.log), backlog, &is_cached);
                    has_shed = true;
                }
                if let Some(link) = link {
                    link.due = link.due.min(now);
                }
                self.deadline = now;
            }
            self.deadline = self.deadline.min(shedding.report_at(stream));
            self.stream_memory += stream.memory();
        }
        self.round = Some(Box::new(Round::new(now)));
    }

    /// Prepares the round's next transmit, and returns whether there is one.
    pub(super) fn prepare_transmit(
        &mut self,
        clock: Duration,
        is_paused: bool,
        is_congested: impl Fn(ConnectionId) -> bool,
    ) -> bool {
        let Some(round) = &mut self.round else { return false };
        let streams = (&mut self.recipients, &mut self.log);
        if round.prepare(
            streams,
            (&mut self.crowds, &mut self.gallery),
            clock,
            is_paused,
            is_congested,
        ) {
            return true;
        }
        if let Some(round) = self.round.take() {
            self.deadline = self.deadline.min(round.finish(&mut self.recipients));
        }
        false
    }

    pub(super) fn take_transmit(&mut self) -> Option<Transmit<'_>> {
        self.round.as_mut()?.take()
    }

    pub(super) fn has_disconnects(&self) -> bool {
        !self.disconnects.is_empty()
    }

    pub(super) fn poll_disconnect(&mut self) -> Option<Disconnect> {
        self.disconnects.pop_front()
    }
}

/// Memory. See [`memory`] for `pinned`.
impl Delivery {
    /// What waits for the seats, `pinned` aside.
    pub(super) fn memory(&self) -> usize {
        self.log.memory() + self.stream_memory
    }

    pub(super) fn holdings(&self, pinned: usize) -> Vec<Holding> {
        memory::holdings(&self.recipients, &self.log, pinned, self.memory() + pinned)
    }

    /// Drops about half of a holding, and returns whether any seat has less waiting now.
    pub(super) fn shed(
        &mut self,
        holding: &Holding,
        pinned: usize,
        is_cached: impl Fn(u64) -> bool,
    ) -> bool {
        let streams = (&mut self.recipients, &mut self.log);
        let has_shed = memory::shed(self.now, streams, holding, pinned, &is_cached);
        self.stream_memory = 0;
        for Recipient { stream, link, .. } in self.recipients.iter_mut() {
            self.stream_memory += stream.memory();
            if let Some(link) = link.as_mut().filter(|_| stream.is_outdated()) {
                link.due = self.now;
            }
        }
        self.deadline = self.now;
        has_shed
    }
}

/// Saving.
impl Delivery {
    pub(super) fn save_stream(&self, seat: SeatIndex, table: &mut MessageTable) -> record::Stream {
        self.recipients[seat].stream.save(table)
    }

    pub(super) fn save_log(&self) -> record::Log {
        saving::save_log(&self.log, 0, &self.recipients)
    }

    /// Adds the changes that a client may be told of to `list`.
    pub(super) fn take_changes(&mut self, table: &mut MessageTable, list: &mut Vec<Change>) {
        let head = self.log.head();
        if self.saved_head < head {
            list.push(saving::save_additions(&self.log, self.saved_head, &mut self.recipients));
            self.saved_head = head;
        }
        if let Some(oldest) = self.next_master_ended_at.take() {
            list.push(Change::Cursor(ActorId::ROOM, Cursor { oldest, ..Cursor::default() }));
        }
        for recipient in self.recipients.iter_mut() {
            recipient.stream.take_changes(recipient.actor, head, table, list);
        }
    }

    /// Adds how far the seats have acknowledged their streams. Comes after [`Delivery::take_changes`].
    pub(super) fn take_acknowledgements(&mut self, list: &mut Vec<Change>) {
        for Recipient { actor, stream, .. } in self.recipients.iter_mut() {
            let cursor = stream.take_acknowledgement(self.log.head());
            list.extend(cursor.map(|cursor| Change::Cursor(*actor, cursor)));
        }
    }

    pub(super) fn forget_changes(&mut self) {
        for recipient in self.recipients.iter_mut() {
            recipient.stream.forget_changes();
        }
    }

    pub(super) fn restore_stream(
        &mut self,
        seat: SeatIndex,
        Sender { actor, origin }: Sender,
        saved: &record::Stream,
        table: &MessageTable,
    ) -> Result<(), Unreadable> {
        self.gallery.seats += usize::from(actor.is_spectator());
        self.recipients.add(seat, actor, origin);
        self.recipients[seat].stream = Stream::restore(seat, saved, table)?;
        Ok(())
    }

    /// Comes after the streams. `master` is the room's, if it has one.
    pub(super) fn restore_log(
        &mut self,
        saved: &record::Log,
        master: Option<SeatIndex>,
    ) -> Result<(), Unreadable> {
        self.master = master;
        if saved.audiences.iter().flatten().any(|&actor| actor == ActorId::ROOM) {
            self.recipients.add(SeatIndex::NEXT_MASTER, ActorId::ROOM, Origin::Local);
            self.master = Some(SeatIndex::NEXT_MASTER);
        }
        for (position, entry, origin, seats) in saving::read_log(saved, &self.recipients)? {
            self.log.skip_to(position);
            self.append(entry, origin, seats);
        }
        self.log.skip_to(saved.head);
        self.saved_head = self.log.head();
        for recipient in self.recipients.iter_mut() {
            recipient.stream.finish_restoring();
        }
        self.deadline = self.now;
        Ok(())
    }
}
