//! One round of writes: each connection that is due a batch gets one.

use std::collections::BTreeMap;
use std::time::Duration;

use roomwire_protocol::Moment;

use super::batch::Batch;
use super::connection::{Datagrams, Transmit};
use super::crowds::Crowds;
use super::gallery::Gallery;
use super::lag::QueueDepth;
use super::log::Log;
use super::recipients::{Recipient, Recipients};
use crate::connection::{ConnectionId, Origin};
use crate::room::seat_set::SeatIndex;

/// The most unreliable data that waits for a congested connection.
const UNRELIABLE_BACKLOG: usize = 256 * 1024;

pub(super) struct Round {
    now: Moment,
    /// The index of the next seat to look at.
    next: usize,
    /// What has been prepared for one connection: whose it is, its datagrams and its batch.
    connection: Option<ConnectionId>,
    datagrams: Option<(Datagrams, usize)>,
    batch: Batch,
    /// The seats that have too much unreliable data waiting.
    overloaded: Vec<SeatIndex>,
    /// When the seats so far next need a write.
    deadline: Moment,
}

impl Round {
    pub(super) fn new(now: Moment) -> Self {
        Self {
            now,
            next: 0,
            connection: None,
            datagrams: None,
            batch: Batch { bytes: Vec::with_capacity(1000), messages: 0 },
            overloaded: Vec::new(),
            deadline: Moment::NEVER,
        }
    }

    /// Prepares the next connection's transmit, and returns whether there was one. `clock` is the
    /// room's.
    pub(super) fn prepare(
        &mut self,
        (recipients, log): (&mut Recipients, &mut Log),
        (crowds, gallery): (&mut Crowds, &mut Gallery),
        clock: Duration,
        is_paused: bool,
        is_congested: impl Fn(ConnectionId) -> bool,
    ) -> bool {
        let now = self.now;
        for recipient in recipients.iter_mut_from(self.next) {
            let Recipient { seat, actor, origin, stream, shedding, link } = recipient;
            let is_spectator = actor.is_spectator();
            self.next = seat.0 + 1;
            let Some(link) = link else { continue };
            if stream.unreliable.cost() > UNRELIABLE_BACKLOG
                && (is_paused || link.is_in_crowd || is_spectator || is_congested(link.connection))
            {
                self.overloaded.push(*seat);
            }
            if is_paused {
                continue;
            }
            let mut allowance = link.is_in_crowd.then(|| crowds.allowance(*origin)).flatten();
            if let Some(allowance) = &allowance {
                link.due = link.due.max(allowance.ready_at());
            }
            if link.due > now {
                self.deadline = self.deadline.min(link.due);
                continue;
            }
            let mut clock = clock;
            if is_spectator {
                let turn = gallery.turn_of(now, *seat, link);
                if turn > now {
                    self.deadline = self.deadline.min(turn);
                    continue;
                }
                link.turn = Moment::NEVER;
                clock = clock.saturating_sub(gallery.delay);
                allowance = Some(&mut gallery.allowance);
            }

            self.datagrams = link.pack_datagrams(now, stream);
            self.batch.bytes.clear();
            self.batch.messages = 0;
            // A congested connection has no deadline: the room is told when it can take more.
            if link.has_nothing_for_websocket(stream) {
                link.due = Moment::NEVER;
                link.lag.note_write(now, 0, None);
            } else if !is_congested(link.connection) {
                let has_more = link.fill((now, clock), stream, log, &mut self.batch);
                link.due = if has_more { now } else { Moment::NEVER };
                self.deadline = self.deadline.min(link.due);
                let left = QueueDepth { bytes: stream.waiting().bytes(), head: log.head() };
                let written = self.batch.bytes.len();
                if let Some(lag) = link.lag.note_write(now, written, has_more.then_some(left)) {
                    shedding.note_lag(lag);
                }
            }
            let datagrams = self.datagrams.iter().flat_map(|(it, _)| &it.datagrams);
            let bytes = self.batch.bytes.len() + datagrams.map(Vec::len).sum::<usize>();
            if let Some(allowance) = allowance {
                allowance.spend(now, bytes);
            }
            if bytes > 0 {
                self.connection = Some(link.connection);
                return true;
            }
        }
        false
    }

    /// What [`Round::prepare`] has just prepared.
    pub(super) fn take(&mut self) -> Option<Transmit<'_>> {
        let (datagrams, by_datagram) = self.datagrams.take().unzip();
        Some(Transmit {
            connection: self.connection.take()?,
            batch: &self.batch.bytes,
            datagrams,
            messages: self.batch.messages + by_datagram.unwrap_or(0),
        })
    }

    /// Drops unreliable data where too much waits, and returns when the next round is due.
    pub(super) fn finish(self, recipients: &mut Recipients) -> Moment {
        if !self.overloaded.is_empty() {
            let origins: BTreeMap<_, _> =
                recipients.iter().map(|it| (it.actor, it.origin)).collect();
            let origin_of = |actor| origins.get(&actor).copied().unwrap_or(Origin::Local);
            for seat in self.overloaded {
                recipients[seat].stream.unreliable.trim(UNRELIABLE_BACKLOG, origin_of);
            }
        }
        self.deadline
    }
}
