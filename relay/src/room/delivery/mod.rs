//! How a room's messages reach its seats: kept once, gathered, and written once to each connection.
//!
//! This knows no rule of the game. The room says what [`Kind`] of message it sends, and to which
//! [`Readers`].

mod crowds;
mod fairness;
mod link;
mod log;
mod losses;
mod memory;
mod pace;
mod readers;
mod results;
mod saving;
mod shedding;
mod stream;
mod unreliable;

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;
use roomwire_protocol::{ActorId, BATCH_BYTES, Error, Message, Moment, RelayMessage};

use self::crowds::Crowds;
pub use self::link::Path;
pub(crate) use self::link::{Farewell, Outlet, Probed};
use self::link::{Link, PONG_WAIT};
pub(super) use self::log::{Kind, Sender};
use self::log::{Log, Queued};
pub(crate) use self::memory::{Holding, Role};
use self::pace::Level;
pub(super) use self::readers::{Reader, Readers};
use self::shedding::Shedding;
pub(super) use self::stream::Snapshot;
use self::stream::{Batch, Fate, Stream};
use crate::Limits;
use crate::connection::{ConnectionId, Origin};

/// How many batches of its backlog a seat still gets when it ends. That is all of it, unless the
/// client was far behind.
const PARTING_BATCHES: usize = 4;

/// The most unreliable data that waits for a congested link.
const UNRELIABLE_BACKLOG: usize = 256 * 1024;

/// A run ends once it has this many bytes.
const RUN_BYTES: usize = 4096;

/// A seat, as far as delivery knows it.
struct Recipient {
    actor: ActorId,
    origin: Origin,
    stream: Stream,
    shedding: Shedding,
    link: Option<Link>,
}

impl Recipient {
    /// Whether a sender at `from` pays for this seat's copy of its message.
    fn is_charged_to(&self, from: Origin) -> bool {
        self.link.as_ref().is_some_and(|link| !link.is_in_crowd || self.origin == from)
    }
}

/// The plain events that one actor has raised in a row. They become one entry of the log, which
/// each seat queues, writes and acknowledges as a piece.
struct Run {
    sender: Sender,
    readers: Readers,
    /// How many of the readers its sender pays for.
    copies: usize,
    bytes: Vec<u8>,
    messages: u16,
}

pub(super) struct Delivery {
    log: Log,
    /// By [`Reader`].
    recipients: Vec<Option<Recipient>>,
    /// Who has the events for the master. Between two masters that is a stand-in with no seat,
    /// whose actor is the room.
    master: Option<Reader>,
    /// It ends before anything else is queued or looked at.
    run: Option<Run>,
    farewells: Vec<Farewell>,
    crowds: Crowds,
    backlog: usize,
    failed_resyncs: u32,
    now: Moment,
    /// Nothing needs a write, or shedding, before this.
    deadline: Moment,
    /// When the newest batch window ends.
    window_ends: Moment,
    /// The bytes queued for connections since [`Delivery::take_fan_out`].
    fan_out: usize,
    /// What the streams held at the last round of writes.
    stream_memory: usize,
}

fn seated(recipients: &mut [Option<Recipient>], reader: Reader) -> &mut Recipient {
    recipients[reader.0].as_mut().expect("a reader is in use while its seat is")
}

/// Seats and their connections.
impl Delivery {
    pub(super) fn new(now: Moment, limits: &Limits) -> Self {
        Self {
            log: Log::default(),
            recipients: Vec::new(),
            master: None,
            run: None,
            farewells: Vec::new(),
            crowds: Crowds::new(limits.room_rate()),
            backlog: limits.backlog,
            failed_resyncs: limits.failed_resyncs,
            now,
            deadline: Moment::NEVER,
            window_ends: now,
            fan_out: 0,
            stream_memory: 0,
        }
    }

    pub(super) fn advance(&mut self, now: Moment) {
        self.now = now;
    }

    /// When [`Delivery::drain`] is next needed.
    pub(super) fn deadline(&self) -> Moment {
        self.deadline
    }

    fn get(&self, reader: Reader) -> &Recipient {
        self.recipients[reader.0].as_ref().expect("a reader is in use while its seat is")
    }

    fn all(&self) -> impl Iterator<Item = (Reader, &Recipient)> {
        let places = self.recipients.iter().enumerate();
        places.filter_map(|(index, recipient)| Some((Reader(index), recipient.as_ref()?)))
    }

    /// Makes a place for a new seat.
    pub(super) fn add(&mut self, actor: ActorId, origin: Origin) -> Reader {
        let index = self.recipients.iter().position(Option::is_none).unwrap_or_else(|| {
            self.recipients.reserve_exact(1);
            self.recipients.push(None);
            self.recipients.len() - 1
        });
        let stream = Stream::new(Reader(index));
        self.recipients[index] =
            Some(Recipient { actor, origin, stream, shedding: Shedding::default(), link: None });
        Reader(index)
    }

    /// Takes leave of a freed seat's connection. Without `why`, that stays open for another join.
    pub(super) fn remove(&mut self, reader: Reader, clock: Duration, why: Option<Error>) {
        self.end_run();
        if self.master == Some(reader) {
            let Recipient { origin, stream, .. } = self.get(reader);
            if stream.waiting().for_master > 0 {
                let stand_in = self.add(ActorId::ROOM, *origin);
                self.set_master(stand_in);
            } else {
                self.master = None;
            }
        }
        let Recipient { mut stream, mut link, .. } = self.take(reader);
        let mut batches = Vec::new();
        let mut more = true;
        while let Some(link) = link.as_mut().filter(|_| more && batches.len() < PARTING_BATCHES) {
            let mut batch = Batch::default();
            more = link.fill((self.now, clock), &mut stream, &mut self.log, &mut batch);
            batches.push(batch.bytes);
        }
        let results = stream.finish(&mut self.log);
        let Some(Link { connection, .. }) = link else { return };
        let left = why.is_none().then(|| RelayMessage::Left {}.to_bytes());
        for bytes in results.into_iter().chain(left) {
            match batches.last_mut() {
                Some(batch) if batch.len() + bytes.len() <= BATCH_BYTES => batch.extend(&bytes),
                _ => batches.push(bytes.to_vec()),
            }
        }
        batches.retain(|batch| !batch.is_empty());
        self.farewells.push(Farewell { connection, batches, close: why.map(|why| (why, false)) });
    }

    fn take(&mut self, reader: Reader) -> Recipient {
        let recipient = self.recipients[reader.0].take().expect("a reader is freed once");
        while self.recipients.pop_if(|last| last.is_none()).is_some() {}
        self.recipients.shrink_to(2 * self.recipients.len());
        self.deadline = self.now;
        self.recount_crowds();
        recipient
    }

    fn recount_crowds(&mut self) {
        let seats = self.recipients.iter_mut().flatten();
        let links = seats.filter_map(|it| Some((it.origin, &mut it.link.as_mut()?.is_in_crowd)));
        self.crowds.recount(self.now, links);
    }

    pub(super) fn connection(&self, reader: Reader) -> Option<ConnectionId> {
        self.get(reader).link.as_ref().map(|link| link.connection)
    }

    /// Gives a seat a connection, which gets `greeting` first. It must have no other.
    pub(super) fn attach(
        &mut self,
        reader: Reader,
        (connection, origin): (ConnectionId, Origin),
        greeting: &RelayMessage,
    ) {
        let recipient = seated(&mut self.recipients, reader);
        recipient.origin = origin;
        recipient.link = Some(Link::new(connection, greeting.to_bytes()));
        self.recount_crowds();
        self.write_by(reader, self.now);
    }

    /// Takes a seat's connection away. With `close` it is told why, and whether to try again.
    pub(super) fn detach(&mut self, reader: Reader, close: Option<(Error, bool)>) {
        let recipient = seated(&mut self.recipients, reader);
        recipient.shedding.forget_link();
        if let Some(Link { connection, .. }) = recipient.link.take().filter(|_| close.is_some()) {
            self.farewells.push(Farewell { connection, batches: Vec::new(), close });
        }
        self.recount_crowds();
    }

    pub(super) fn take_farewells(&mut self) -> Vec<Farewell> {
        std::mem::take(&mut self.farewells)
    }

    pub(super) fn ping(&mut self, reader: Reader, sent: u64) {
        if let Some(link) = &mut seated(&mut self.recipients, reader).link {
            link.note_ping(self.now, sent);
        }
        self.write_by(reader, self.now + PONG_WAIT);
    }

    pub(super) fn probe(&mut self, reader: Reader, probed: Probed) {
        if let Some(link) = &mut seated(&mut self.recipients, reader).link {
            link.note_probe(self.now, probed);
        }
    }

    /// Whether the seat's connection has tried a datagram path.
    pub(super) fn has_probed(&self, reader: Reader) -> bool {
        self.get(reader).link.as_ref().is_some_and(Link::has_probed)
    }

    pub(super) fn is_on_datagrams(&self, reader: Reader) -> bool {
        self.get(reader).link.as_ref().is_some_and(|link| link.path(self.now).is_some())
    }

    /// The bytes of events, and of changes, that the seat has not acknowledged.
    pub(super) fn backlog(&self, reader: Reader) -> (usize, usize) {
        let waiting = self.get(reader).stream.waiting();
        (waiting.events, waiting.changes)
    }
}

/// A seat's counts.
impl Delivery {
    /// How many of the client's counted messages the room has applied.
    pub(super) fn applied(&self, reader: Reader) -> u64 {
        self.get(reader).stream.applied()
    }

    /// Counts one of the client's messages, and sees to it that it learns the result by `due`.
    pub(super) fn conclude(&mut self, reader: Reader, result: Result<(), Error>, due: Moment) {
        if let Err(error) = result {
            let Recipient { actor, origin, stream, .. } = self.get(reader);
            let sender = Sender { actor: *actor, origin: *origin };
            let refusal = RelayMessage::Refused { number: stream.applied() + 1, error };
            self.send(Kind::Refusal, sender, reader.into(), &refusal.to_bytes());
        }
        seated(&mut self.recipients, reader).stream.count_applied();
        self.write_by(reader, due);
    }

    pub(super) fn acknowledge(&mut self, reader: Reader, count: u64) -> Result<(), Error> {
        let Recipient { stream, shedding, .. } = seated(&mut self.recipients, reader);
        let had_snapshot = stream.has_snapshot_pending();
        stream.acknowledge(&mut self.log, count)?;
        if had_snapshot && !stream.has_snapshot_pending() {
            shedding.note_snapshot_arrival(self.now);
            self.deadline = self.now;
        }
        Ok(())
    }

    /// Goes back to behind the `received` messages that the client has, for a new link or a resync.
    pub(super) fn rewind(&mut self, reader: Reader, received: u64) -> Result<(), Error> {
        seated(&mut self.recipients, reader).stream.rewind(&mut self.log, received)
    }

    /// The work of going through what waits for a seat, as a new link or a new master has to.
    pub(super) fn search_effort(&self, reader: Reader) -> usize {
        4 * self.get(reader).stream.span(&self.log)
    }

    /// Whether the seat needs a snapshot, and has none under way.
    pub(super) fn needs_snapshot(&self, reader: Reader) -> bool {
        let stream = &self.get(reader).stream;
        (stream.is_outdated() || !stream.unreported.is_empty()) && !stream.has_snapshot_pending()
    }

    /// Whether the client will get all that it has missed, with no resync.
    pub(super) fn is_complete(&self, reader: Reader) -> bool {
        let stream = &self.get(reader).stream;
        stream.is_complete() && stream.unreported.is_empty()
    }

    /// Takes a client's request for a snapshot, and says whether it was asked to make one.
    pub(super) fn accept_resync(&mut self, reader: Reader, received: u64) -> Result<bool, Error> {
        let Recipient { stream, shedding, .. } = seated(&mut self.recipients, reader);
        if !stream.awaits_resync() {
            return Ok(false);
        }
        stream.rewind(&mut self.log, received)?;
        shedding.note_resync_request(stream);
        Ok(true)
    }

    /// Starts the seat's counts from zero with `snapshot`, for a client that has nothing yet.
    pub(super) fn begin(
        &mut self,
        reader: Reader,
        snapshot: Snapshot,
        is_cached: impl Fn(u64) -> bool,
    ) {
        let Recipient { stream, shedding, .. } = seated(&mut self.recipients, reader);
        stream.begin(&mut self.log, snapshot, is_cached);
        *shedding = Shedding::default();
        shedding.note_snapshot(self.now, stream);
    }

    /// Puts `snapshot` in place of the changes that a rewound seat lacks.
    pub(super) fn resync(
        &mut self,
        reader: Reader,
        snapshot: Snapshot,
        is_cached: impl Fn(u64) -> bool,
    ) {
        let Recipient { stream, shedding, .. } = seated(&mut self.recipients, reader);
        stream.resync(&mut self.log, snapshot, is_cached);
        shedding.note_snapshot(self.now, stream);
        self.write_by(reader, self.now);
    }
}

/// Sending.
impl Delivery {
    /// Queues one encoded message reliably.
    pub(super) fn send(&mut self, kind: Kind, sender: Sender, readers: Readers, message: &[u8]) {
        self.end_run();
        let queued = Queued { kind, sender: sender.actor, messages: 1, bytes: message };
        self.fan_out += self.append(queued, sender.origin, readers) * message.len();
    }

    /// Returns how many of the readers its sender pays for.
    fn append(&mut self, queued: Queued, origin: Origin, mut readers: Readers) -> usize {
        let (now, position) = (self.now, self.log.head());
        let mut copies = 0;
        readers.retain(|reader| {
            let recipient = seated(&mut self.recipients, reader);
            let is_admitted = recipient.shedding.admits(now, &mut recipient.stream, &queued);
            if is_admitted {
                recipient.stream.push(position, &queued);
                copies += usize::from(recipient.is_charged_to(origin));
            }
            if let Some(link) = recipient.link.as_mut().filter(|_| is_admitted) {
                link.due = link.due.min(now);
                link.pace.note_queued(queued.bytes.len());
            }
            is_admitted
        });
        if !readers.is_empty() {
            self.log.append(queued, origin, readers);
        }
        self.deadline = self.deadline.min(now);
        copies
    }

    /// Queues `event` reliably for everyone but its sender, who is `own`.
    pub(super) fn extend_run(&mut self, sender: Sender, own: Reader, event: &RelayMessage) {
        let goes_on = |run: &Run| run.sender.actor == sender.actor && run.bytes.len() < RUN_BYTES;
        if !self.run.as_ref().is_some_and(goes_on) {
            self.end_run();
            let (mut readers, mut copies) = (Readers::default(), 0);
            for (reader, other) in self.all().filter(|&(reader, _)| reader != own) {
                readers.insert(reader);
                copies += usize::from(other.is_charged_to(sender.origin));
            }
            let bytes = Vec::with_capacity(RUN_BYTES / 4);
            self.run = Some(Run { sender, readers, copies, bytes, messages: 0 });
        }
        let run = self.run.as_mut().expect("it goes on, or has just begun");
        let before = run.bytes.len();
        event.encode(&mut run.bytes);
        run.messages += 1;
        self.fan_out += run.copies * (run.bytes.len() - before);
        self.deadline = self.now;
    }

    pub(super) fn is_in_run(&self) -> bool {
        self.run.as_ref().is_some_and(|run| run.messages > 1)
    }

    /// Hands the run to the log. Its sender has been charged for it already.
    pub(super) fn end_run(&mut self) {
        if let Some(Run { sender, readers, bytes, messages, .. }) = self.run.take() {
            let queued =
                Queued { kind: Kind::Event, sender: sender.actor, messages, bytes: &bytes };
            self.append(queued, sender.origin, readers);
        }
    }

    /// Queues `message` unreliably, to be written by `due`.
    pub(super) fn offer(
        &mut self,
        sender: Sender,
        readers: impl Iterator<Item = Reader>,
        message: &Bytes,
        due: Moment,
    ) {
        self.end_run();
        for reader in readers {
            let recipient = seated(&mut self.recipients, reader);
            if recipient.is_charged_to(sender.origin) {
                self.fan_out += message.len();
            }
            if let Some(link) = &mut recipient.link {
                recipient.stream.push_unreliable(self.now, message, sender.actor);
                link.due = link.due.min(due);
                self.deadline = self.deadline.min(due);
            }
        }
    }

    pub(super) fn drop_unreliable(&mut self, reader: Reader) {
        seated(&mut self.recipients, reader).stream.unreliable.clear();
    }

    /// Opens the batch window, unless it is open, and returns its end. The seats share it, so that
    /// the room wakes once for all their writes.
    pub(super) fn window(&mut self, length: Duration) -> Moment {
        let latest = self.now + length;
        if self.window_ends <= self.now || self.window_ends > latest {
            self.window_ends = latest;
        }
        self.window_ends
    }

    /// The bytes that have been queued for connections since the last call.
    pub(super) fn take_fan_out(&mut self) -> usize {
        std::mem::take(&mut self.fan_out)
    }

    /// Makes `heir` the reader of events for the master, and queues for it those that the last one
    /// has not acknowledged. Returns the work that this took, reckoned in bytes.
    pub(super) fn set_master(&mut self, heir: Reader) -> usize {
        self.end_run();
        let Some(former) = self.master.replace(heir) else { return 0 };
        let has_events = self.get(former).stream.waiting().for_master > 0;
        let effort = if has_events { self.search_effort(former) } else { 0 };
        let Recipient { actor, stream, .. } = seated(&mut self.recipients, former);
        let is_stand_in = *actor == ActorId::ROOM;
        let (mut events, mut bytes) = (Vec::new(), Vec::new());
        if has_events {
            let senders: BTreeMap<_, _> =
                self.log.senders().map(|(sender, _)| (sender.actor, sender)).collect();
            stream.remove(&mut self.log, |_, queued| {
                if queued.kind != Kind::ForMaster {
                    return Fate::Keep;
                }
                let start = bytes.len();
                bytes.extend_from_slice(queued.bytes);
                events.push((senders[&queued.sender], start..bytes.len()));
                Fate::Drop
            });
        }
        if is_stand_in {
            let losses = self.take(former).stream.unreported;
            seated(&mut self.recipients, heir).stream.unreported.absorb(losses);
        }
        for (sender, span) in events {
            self.send(Kind::ForMaster, sender, heir.into(), &bytes[span]);
        }
        effort + bytes.len()
    }
}

/// Writing.
impl Delivery {
    /// Has the seat's connection written to no later than `due`.
    fn write_by(&mut self, reader: Reader, due: Moment) {
        if let Some(link) = &mut seated(&mut self.recipients, reader).link {
            link.due = link.due.min(due);
            self.deadline = self.deadline.min(due);
        }
    }

    /// A congested connection can take more.
    pub(super) fn handle_writable(&mut self) {
        self.deadline = self.now;
    }

    /// Gives one batch to each connection that is due one, and holds the seats to their bounds.
    pub(super) fn drain(
        &mut self,
        clock: Duration,
        outlet: &mut impl Outlet,
        is_cached: impl Fn(u64) -> bool,
    ) {
        let now = self.now;
        let mut batch = Batch { bytes: Vec::with_capacity(1000), messages: 0 };
        let (mut has_shed, mut congested) = (false, Vec::new());
        self.deadline = Moment::NEVER;
        self.stream_memory = 0;
        for (index, recipient) in self.recipients.iter_mut().enumerate() {
            let Some(Recipient { origin, stream, shedding, link, .. }) = recipient else {
                continue;
            };
            // Shedding searches the log, so other rooms get a turn after each seat.
            if shedding.is_due(now, stream, self.backlog) {
                if !std::mem::replace(&mut has_shed, true) {
                    shedding.enforce(now, (stream, &mut self.log), self.backlog, &is_cached);
                }
                if let Some(link) = link {
                    link.due = link.due.min(now);
                }
                self.deadline = now;
            }
            self.deadline = self.deadline.min(shedding.report_at(stream));
            self.stream_memory += stream.memory();
            let Some(link) = link else { continue };
            if stream.unreliable.cost() > UNRELIABLE_BACKLOG
                && (link.is_in_crowd || outlet.is_congested(link.connection))
            {
                congested.push(Reader(index));
            }
            let mut allowance = link.is_in_crowd.then(|| self.crowds.allowance(*origin)).flatten();
            if let Some(allowance) = &allowance {
                link.due = link.due.max(allowance.ready_at());
            }
            let mut spend = |bytes| {
                if let Some(allowance) = &mut allowance {
                    allowance.spend(now, bytes);
                }
            };
            if link.due <= now {
                spend(link.send_datagrams(now, stream, outlet));
                if outlet.is_congested(link.connection) {
                    continue;
                }
                batch.bytes.clear();
                batch.messages = 0;
                let more = link.fill((now, clock), stream, &mut self.log, &mut batch);
                link.due = if more { now } else { Moment::NEVER };
                spend(batch.bytes.len());
                let left = Level { bytes: stream.waiting().bytes(), head: self.log.head() };
                if let Some(lag) =
                    link.pace.note_write(now, batch.bytes.len(), more.then_some(left))
                {
                    shedding.note_lag(lag);
                }
                if !batch.bytes.is_empty() {
                    outlet.send(link.connection, &batch.bytes, batch.messages);
                }
            }
            self.deadline = self.deadline.min(link.due);
        }
        if !congested.is_empty() {
            let origins: BTreeMap<_, _> = self.all().map(|(_, it)| (it.actor, it.origin)).collect();
            let origin_of = |actor| origins.get(&actor).copied().unwrap_or(Origin::Local);
            for reader in congested {
                let stream = &mut seated(&mut self.recipients, reader).stream;
                stream.unreliable.trim(UNRELIABLE_BACKLOG, origin_of);
            }
        }
    }

    /// An actor whose client takes nothing in, and whose seat must end.
    pub(super) fn hopeless(&self) -> Option<ActorId> {
        let is_hopeless =
            |it: &&Recipient| it.shedding.is_hopeless(&it.stream, self.failed_resyncs);
        self.recipients.iter().flatten().find(is_hopeless).map(|recipient| recipient.actor)
    }
}
