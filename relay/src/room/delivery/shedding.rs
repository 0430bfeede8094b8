//! What is dropped when too much waits for a seat, and when the game is told.
//!
//! Changes and events have a bound each, so that neither pushes the other out. Changes go whole, as
//! a snapshot replaces them. Events go only by sender, and only those of a sender who is
//! [over its share](super::fairness).

use std::collections::BTreeMap;
use std::time::Duration;

use roomwire_protocol::{ActorId, Moment};

use super::lag::Lag;
use super::log::{EntryView, Log, Position};
use super::stream::{Removal, Stream};
use crate::room::effect::MessageKind;

/// A link that keeps falling behind has events dropped once it would need this long to catch up.
const MOST_LAG: Duration = Duration::from_secs(30);

/// However slow a link is, it may fall this many bytes behind.
const LEAST_SHED: usize = 4 * 1024 * 1024;

/// A client that keeps to its window never has this many bytes of refusals unacknowledged.
const MOST_REFUSALS: usize = 4 * 1024 * 1024;

/// A sender whose events overwhelmed a link is trusted again after this long without a drop.
const MUTED_FOR: Duration = Duration::from_secs(5);

/// Losses are reported once there has been none for this long, or else every [`MOST_LAG`].
const CALM: Duration = Duration::from_secs(1);

/// The shedding of one seat.
#[derive(Default)]
pub(super) struct Shedding {
    /// The bytes of cached events that were left when changes were last dropped. The room's
    /// storage bounds those.
    kept_changes: usize,
    /// If its link has just been found to be losing ground.
    lag: Option<Box<Lag>>,
    /// The senders whose events it gets only when its link has nothing else to do.
    muted: Box<[ActorId]>,
    last_drop: Moment,
    /// When its last snapshot was taken, and how soon a report of losses may cost it another.
    snapshot_at: Moment,
    report_after: Moment,
    /// How many messages it had acknowledged at its last resync, and how many resyncs in a row it
    /// has asked for at that same count.
    resynced_at: u64,
    fruitless_resyncs: u32,
    /// Whether the relay is short of memory, and most of this seat's is unacknowledged refusals.
    hoards_refusals: bool,
}

impl Shedding {
    /// Whether to queue a message for this seat. One that it is denied is counted as lost.
    pub(super) fn admits(&mut self, now: Moment, stream: &mut Stream, queued: &EntryView) -> bool {
        match queued.kind {
            MessageKind::Change => !stream.is_outdated(),
            kind if !kind.is_event() || self.muted.is_empty() => true,
            _ if now - self.last_drop > MUTED_FOR => {
                self.muted = Box::default();
                true
            }
            _ if stream.is_behind() && self.muted.contains(&queued.sender) => {
                stream.add_loss(queued.sender, queued.messages.into());
                self.last_drop = now;
                false
            }
            _ => true,
        }
    }

    pub(super) fn note_lag(&mut self, lag: Lag) {
        self.lag = Some(Box::new(lag));
    }

    /// The next link may be faster.
    pub(super) fn forget_link(&mut self) {
        self.muted = Box::default();
        self.lag = None;
    }

    pub(super) fn note_snapshot(&mut self, now: Moment, stream: &Stream) {
        self.snapshot_at = now;
        self.kept_changes = stream.waiting().changes;
    }

    /// The snapshot has arrived. Reports may take up a quarter of the link's time.
    pub(super) fn note_snapshot_arrival(&mut self, now: Moment) {
        self.report_after = now + (3 * (now - self.snapshot_at)).min(MOST_LAG);
    }

    pub(super) fn note_resync_request(&mut self, stream: &Stream) {
        let before = std::mem::replace(&mut self.resynced_at, stream.acknowledged());
        self.fruitless_resyncs =
            if before == self.resynced_at { self.fruitless_resyncs + 1 } else { 0 };
    }

    /// Whether the client acknowledges nothing, and so keeps data waiting that cannot be dropped.
    pub(super) fn is_stuck(&self, stream: &Stream, failed_resyncs: u32) -> bool {
        self.fruitless_resyncs >= failed_resyncs.max(1)
            || self.hoards_refusals
            || stream.waiting().refusals > MOST_REFUSALS
    }

    /// When to make the client resync, which is how it learns of its losses.
    pub(super) fn report_at(&self, stream: &Stream) -> Moment {
        if !stream.has_unreported_losses() || stream.is_outdated() || stream.has_snapshot_pending()
        {
            return Moment::NEVER;
        }
        (self.last_drop + CALM).min(self.snapshot_at + MOST_LAG).max(self.report_after)
    }

    /// Whether [`Shedding::enforce`] has anything to do.
    pub(super) fn is_due(&mut self, now: Moment, stream: &Stream, limit: usize) -> bool {
        let waiting = stream.waiting();
        self.kept_changes = self.kept_changes.min(waiting.changes);
        waiting.events > limit
            || waiting.changes - self.kept_changes > limit
            || self.lag.is_some()
            || self.report_at(stream) <= now
    }

    /// Holds the seat to `limit`, and to what its link can take.
    pub(super) fn enforce(
        &mut self,
        now: Moment,
        (stream, log): (&mut Stream, &mut Log),
        limit: usize,
        is_cached: &impl Fn(u64) -> bool,
    ) {
        let waiting = stream.waiting();
        let changes = waiting.changes - self.kept_changes;
        let lag = self.lag.take().filter(|lag| {
            let bearable = LEAST_SHED.max((lag.bytes_per_second * MOST_LAG.as_secs_f64()) as usize);
            waiting.bytes() > lag.lowest.bytes + bearable
        });
        if lag.is_some() || changes.max(waiting.events) > limit || self.report_at(stream) <= now {
            self.drop_changes(stream, log, is_cached);
        }
        if let Some(since) = lag.map(|lag| lag.lowest.head) {
            let (senders, bytes) =
                stream.amounts(log, since).heaviest(|actor| log.sent_by(actor).0);
            if bytes > changes {
                let cuts = senders.iter().map(|&sender| (sender, usize::MAX)).collect();
                self.drop_events(now, (stream, log), cuts, since);
                let others = self.muted.iter().filter(|sender| !senders.contains(sender));
                self.muted = others.chain(&senders).copied().collect();
            }
        }
        if stream.waiting().events > limit {
            self.cut_events(now, stream, log, limit);
        }
    }

    /// The relay is short of memory, and this seat has too much waiting: drops about half.
    /// `memory` measures it.
    pub(super) fn halve(
        &mut self,
        now: Moment,
        (stream, log): (&mut Stream, &mut Log),
        memory: impl Fn(&Stream) -> usize,
        is_cached: &impl Fn(u64) -> bool,
    ) {
        let goal = memory(stream) / 2;
        stream.unreliable.clear();
        if memory(stream) > goal {
            self.drop_changes(stream, log, is_cached);
        }
        if memory(stream) <= goal {
            return;
        }
        let waiting = stream.waiting();
        let rebuildable = memory(stream) - waiting.memory() + waiting.changes;
        if rebuildable >= waiting.events.max(waiting.refusals) {
            stream.drop_snapshot();
            self.drop_changes(stream, log, &|_| false);
        } else if waiting.events >= waiting.refusals {
            self.cut_events(now, stream, log, waiting.events / 2);
        } else {
            self.hoards_refusals = true;
        }
    }

    /// The relay is short of memory, and `sender` has too much waiting: drops about half of what
    /// this seat has of that.
    pub(super) fn halve_from(
        &mut self,
        now: Moment,
        (stream, log): (&mut Stream, &mut Log),
        (sender, Share { changes, events }): (ActorId, Share),
        is_cached: &impl Fn(u64) -> bool,
    ) {
        self.drop_changes(stream, log, is_cached);
        if events > changes {
            self.drop_events(now, (stream, log), BTreeMap::from([(sender, events.div_ceil(2))]), 0);
        }
    }

    fn drop_changes(
        &mut self,
        stream: &mut Stream,
        log: &mut Log,
        is_cached: &impl Fn(u64) -> bool,
    ) {
        stream.drop_changes(log, is_cached);
        self.kept_changes = stream.waiting().changes;
    }

    fn cut_events(&mut self, now: Moment, stream: &mut Stream, log: &mut Log, limit: usize) {
        let cuts = stream.amounts(log, 0).cuts(limit, |actor| log.sent_by(actor).0);
        self.drop_events(now, (stream, log), cuts, 0);
    }

    /// Drops so many bytes of each sender's oldest events from `since` on.
    fn drop_events(
        &mut self,
        now: Moment,
        (stream, log): (&mut Stream, &mut Log),
        mut cuts: BTreeMap<ActorId, usize>,
        since: Position,
    ) {
        self.last_drop = now;
        stream.remove(log, |position, queued| match cuts.get_mut(&queued.sender) {
            Some(cut @ 1..) if position >= since && queued.kind.is_event() => {
                *cut = cut.saturating_sub(queued.bytes.len());
                Removal::Lose
            }
            _ => Removal::Keep,
        });
    }
}

/// The bytes that one sender has waiting for one seat, and that dropping would free.
#[derive(Clone, Copy, Default)]
pub(super) struct Share {
    changes: usize,
    events: usize,
}

impl Share {
    pub(super) fn of(
        sender: ActorId,
        (stream, log): (&Stream, &mut Log),
        is_cached: &impl Fn(u64) -> bool,
    ) -> Self {
        let mut share = Self::default();
        stream.visit(log, |queued| match queued.kind {
            _ if queued.sender != sender => {}
            MessageKind::Refusal => {}
            MessageKind::Cached(id) if is_cached(id) => {}
            MessageKind::Change | MessageKind::Cached(_) => share.changes += queued.bytes.len(),
            MessageKind::Event | MessageKind::ForMaster => share.events += queued.bytes.len(),
        });
        share
    }

    pub(super) fn bytes(self) -> usize {
        self.changes + self.events
    }
}
