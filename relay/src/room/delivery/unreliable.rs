//! The unreliable messages that wait for one seat.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use roomwire_protocol::{ActorId, ENTRY_OVERHEAD, Moment};

use super::fairness::Amounts;
use super::log::Position;
use crate::connection::Origin;

/// A message that has waited this long describes a world that is gone.
const STALE: Duration = Duration::from_secs(2);

/// A drained queue gives back its memory if it has grown past this many messages.
const IDLE_CAPACITY: usize = 32;

/// A message, which the queues of its seats share.
pub(super) struct Shared {
    pub(super) bytes: Bytes,
    pub(super) sender: ActorId,
    pub(super) queued_at: Moment,
}

struct Pending {
    shared: Arc<Shared>,
    /// It follows the seat's reliable messages that lie before this.
    after: Position,
}

impl Pending {
    fn cost(&self) -> usize {
        self.shared.bytes.len() + ENTRY_OVERHEAD
    }
}

#[derive(Default)]
pub(super) struct Unreliable {
    queue: VecDeque<Pending>,
    cost: usize,
    /// How many have ever been queued.
    queued: u64,
}

impl Unreliable {
    /// An empty queue that has sent or dropped this many.
    pub(super) fn after(gone: u64) -> Self {
        Self { queued: gone, ..Self::default() }
    }

    /// How many have been sent or dropped.
    pub(super) fn gone(&self) -> u64 {
        self.queued - self.queue.len() as u64
    }

    /// The bytes that wait, with [`ENTRY_OVERHEAD`] for each message.
    pub(super) fn cost(&self) -> usize {
        self.cost
    }

    /// What the queue takes, without the messages, which seats share.
    pub(super) fn memory(&self) -> usize {
        self.queue.capacity().saturating_sub(IDLE_CAPACITY) * size_of::<Pending>()
    }

    pub(super) fn push(&mut self, shared: Arc<Shared>, after: Position) {
        let message = Pending { shared, after };
        self.queued += 1;
        self.cost += message.cost();
        self.queue.push_back(message);
    }

    /// Hands `take` the messages that are due ahead of the reliable one at `position`, until it
    /// turns one down. Returns whether it took them all.
    pub(super) fn send_before(
        &mut self,
        position: Position,
        mut take: impl FnMut(&[u8]) -> bool,
    ) -> bool {
        while let Some(message) = self.queue.front().filter(|message| message.after <= position) {
            if !take(&message.shared.bytes) {
                return false;
            }
            self.pop();
        }
        true
    }

    /// Removes the messages that `take` takes, for a path that need not wait for reliable ones.
    pub(super) fn divert(&mut self, mut take: impl FnMut(&[u8]) -> bool) {
        self.remove_where(|message| take(&message.shared.bytes));
    }

    pub(super) fn drop_stale(&mut self, now: Moment) {
        while self.queue.front().is_some_and(|message| now - message.shared.queued_at > STALE) {
            self.pop();
        }
    }

    /// Drops the messages of the heaviest senders, until at most `limit` waits.
    pub(super) fn trim(&mut self, limit: usize, origin_of: impl Fn(ActorId) -> Origin) {
        if self.cost <= limit {
            return;
        }
        let mut amounts = Amounts::default();
        for message in &self.queue {
            amounts.add(message.shared.sender, message.cost());
        }
        let cuts = amounts.cuts(limit, origin_of);
        self.remove_where(|message| cuts.contains_key(&message.shared.sender));
    }

    pub(super) fn clear(&mut self) {
        self.queue = VecDeque::new();
        self.cost = 0;
    }

    fn remove_where(&mut self, mut unwanted: impl FnMut(&Pending) -> bool) {
        self.queue.retain(|message| {
            let is_unwanted = unwanted(message);
            if is_unwanted {
                self.cost -= message.cost();
            }
            !is_unwanted
        });
        self.shrink();
    }

    fn pop(&mut self) {
        if let Some(message) = self.queue.pop_front() {
            self.cost -= message.cost();
        }
        self.shrink();
    }

    fn shrink(&mut self) {
        if self.queue.is_empty() && self.queue.capacity() > IDLE_CAPACITY {
            self.clear();
        }
    }
}
