//! A client's half of the stream to its room, which outlives any one link.

use std::collections::VecDeque;
use std::time::Duration;

use bytes::Bytes;

use crate::{Error, Moment};

/// What a queued message is reckoned to cost beyond its bytes, so that a bound in bytes also
/// bounds the number of tiny messages.
pub const ENTRY_OVERHEAD: usize = 64;

/// Unreliable data that has waited this long is out of date, and is dropped.
const STALE: Duration = Duration::from_secs(2);

/// A drained queue gives back its memory if it has grown past this many entries.
const IDLE_CAPACITY: usize = 32;

#[derive(Debug)]
struct Reliable<T> {
    bytes: Bytes,
    note: T,
}

#[derive(Debug)]
struct Unreliable {
    bytes: Bytes,
    /// How many reliable messages were queued before it.
    after: u64,
    queued_at: Moment,
}

/// The message that is next to be sent.
#[derive(Debug)]
pub enum Next<'a, T> {
    /// A reliable one, with the note that it was queued with.
    Reliable(&'a Bytes, &'a T),
    /// An unreliable one.
    Unreliable(&'a Bytes),
}

impl<T> Next<'_, T> {
    /// The encoded message.
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Reliable(bytes, _) | Self::Unreliable(bytes) => bytes,
        }
    }
}

/// Messages on their way out, in the order that they were queued.
///
/// Reliable ones are numbered from 1 by counting, and are kept, each with a note `T`, until the
/// peer acknowledges them. Unreliable ones are forgotten once sent.
#[derive(Debug)]
pub struct Outbox<T> {
    reliable: VecDeque<Reliable<T>>,
    unreliable: VecDeque<Unreliable>,
    queued: u64,
    acknowledged: u64,
    /// How many reliable messages the present link has been given.
    sent: u64,
    /// The most that any link has been given, which is the most that the peer can have.
    ever_sent: u64,
    reliable_cost: usize,
    unreliable_cost: usize,
    in_flight_bytes: usize,
}

impl<T> Default for Outbox<T> {
    fn default() -> Self {
        Self {
            reliable: VecDeque::new(),
            unreliable: VecDeque::new(),
            queued: 0,
            acknowledged: 0,
            sent: 0,
            ever_sent: 0,
            reliable_cost: 0,
            unreliable_cost: 0,
            in_flight_bytes: 0,
        }
    }
}

impl<T> Outbox<T> {
    /// Queues a reliable message.
    pub fn push(&mut self, bytes: Bytes, note: T) {
        self.queued += 1;
        self.reliable_cost += bytes.len() + ENTRY_OVERHEAD;
        self.reliable.push_back(Reliable { bytes, note });
    }

    /// Queues an unreliable message.
    pub fn push_unreliable(&mut self, now: Moment, bytes: Bytes) {
        self.drop_stale(now);
        self.unreliable_cost += bytes.len() + ENTRY_OVERHEAD;
        self.unreliable.push_back(Unreliable { bytes, after: self.queued(), queued_at: now });
    }

    /// The next message to send. [`Outbox::advance`] moves on from it.
    pub fn peek(&self) -> Option<Next<'_, T>> {
        if self.unreliable_is_next() {
            return self.unreliable.front().map(|entry| Next::Unreliable(&entry.bytes));
        }
        self.reliable.get(self.in_flight()).map(|entry| Next::Reliable(&entry.bytes, &entry.note))
    }

    /// Notes that the message from [`Outbox::peek`] has been given to the link.
    pub fn advance(&mut self) {
        if self.unreliable_is_next() {
            self.pop_unreliable();
        } else if let Some(entry) = self.reliable.get(self.in_flight()) {
            self.in_flight_bytes += entry.bytes.len();
            self.sent += 1;
            self.ever_sent = self.ever_sent.max(self.sent);
        }
    }

    /// Forgets the first `count` reliable messages of the stream, handing each to
    /// `done`. An old count does nothing; a count of messages never sent is a `protocol_error`.
    pub fn acknowledge(&mut self, count: u64, mut done: impl FnMut(Bytes, T)) -> Result<(), Error> {
        self.check_count(count)?;
        while self.acknowledged < count
            && let Some(Reliable { bytes, note }) = self.reliable.pop_front()
        {
            self.reliable_cost -= bytes.len() + ENTRY_OVERHEAD;
            if self.in_flight() > 0 {
                self.in_flight_bytes -= bytes.len();
            }
            self.acknowledged += 1;
            self.sent = self.sent.max(self.acknowledged);
            done(bytes, note);
        }
        if self.reliable.capacity() > IDLE_CAPACITY.max(4 * self.reliable.len()) {
            self.reliable.shrink_to(IDLE_CAPACITY.max(2 * self.reliable.len()));
        }
        Ok(())
    }

    /// Starts a new link, whose peer has the first `count` reliable messages. The rest are sent
    /// again, and unreliable ones never are.
    pub fn rewind(&mut self, count: u64) -> Result<(), Error> {
        self.check_count(count)?;
        let Some(kept) = count.checked_sub(self.acknowledged) else {
            let acknowledged = self.acknowledged;
            return Err(Error::protocol(format!(
                "a resume from message {count}, though {acknowledged} were acknowledged"
            )));
        };
        self.drop_unreliable();
        self.sent = count;
        let kept = self.reliable.iter().take(kept as usize);
        self.in_flight_bytes = kept.map(|entry| entry.bytes.len()).sum();
        Ok(())
    }

    /// Empties the outbox and returns its reliable entries. The next one queued has the number
    /// `count + 1`.
    pub fn restart(&mut self, count: u64) -> Vec<(Bytes, T)> {
        let fresh = Self {
            queued: count,
            acknowledged: count,
            sent: count,
            ever_sent: count,
            ..Self::default()
        };
        let entries = std::mem::replace(self, fresh).reliable.into_iter();
        entries.map(|entry| (entry.bytes, entry.note)).collect()
    }

    /// Removes the waiting unreliable messages that `take` takes, for a path that need not wait for
    /// the reliable ones.
    pub fn divert_unreliable(&mut self, mut take: impl FnMut(&[u8]) -> bool) {
        self.unreliable.retain(|entry| {
            let is_taken = take(&entry.bytes);
            self.unreliable_cost -= usize::from(is_taken) * (entry.bytes.len() + ENTRY_OVERHEAD);
            !is_taken
        });
        if self.unreliable.is_empty() && self.unreliable.capacity() > IDLE_CAPACITY {
            self.drop_unreliable();
        }
    }

    /// Drops every waiting unreliable message.
    pub fn drop_unreliable(&mut self) {
        self.unreliable = VecDeque::new();
        self.unreliable_cost = 0;
    }

    /// Drops the unreliable messages that have waited too long to be of use.
    pub fn drop_stale(&mut self, now: Moment) {
        while self.unreliable.front().is_some_and(|entry| now - entry.queued_at > STALE) {
            self.pop_unreliable();
        }
    }

    /// How many reliable messages have ever been queued.
    pub fn queued(&self) -> u64 {
        self.queued
    }

    /// How many reliable messages the peer has acknowledged.
    pub fn acknowledged(&self) -> u64 {
        self.acknowledged
    }

    /// How many reliable messages the present link has been given, or had no need of.
    pub fn sent(&self) -> u64 {
        self.sent
    }

    /// How many reliable messages are sent and not acknowledged.
    pub fn in_flight(&self) -> usize {
        (self.sent - self.acknowledged) as usize
    }

    /// Their bytes.
    pub fn in_flight_bytes(&self) -> usize {
        self.in_flight_bytes
    }

    /// The bytes of all that is held, with [`ENTRY_OVERHEAD`] for each message.
    pub fn cost(&self) -> usize {
        self.reliable_cost + self.unreliable_cost
    }

    /// The part of [`Outbox::cost`] that has not been sent yet.
    pub fn unsent_cost(&self) -> usize {
        self.cost() - self.in_flight_bytes - self.in_flight() * ENTRY_OVERHEAD
    }

    fn unreliable_is_next(&self) -> bool {
        self.unreliable.front().is_some_and(|entry| entry.after <= self.sent)
    }

    fn pop_unreliable(&mut self) {
        if let Some(entry) = self.unreliable.pop_front() {
            self.unreliable_cost -= entry.bytes.len() + ENTRY_OVERHEAD;
        }
        if self.unreliable.is_empty() && self.unreliable.capacity() > IDLE_CAPACITY {
            self.drop_unreliable();
        }
    }

    fn check_count(&self, count: u64) -> Result<(), Error> {
        if count <= self.ever_sent {
            return Ok(());
        }
        let sent = self.ever_sent;
        Err(Error::protocol(format!("the peer counts {count} messages, but {sent} were sent")))
    }
}
