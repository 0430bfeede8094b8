//! Makes a busy thread wake less often. Waking costs as much CPU as three socket writes. So while
//! messages arrive densely, a thread that runs out of work sleeps briefly, and then handles all that
//! has arrived in one go, with fewer writes too.

use std::cell::RefCell;
use std::thread;
use std::time::{Duration, Instant};

/// Short compared with a frame of a game, and with a room's batch window.
const PAUSE: Duration = Duration::from_millis(1);

/// Reliable messages are made to wait only while they come from this many connections, within one
/// period. A few clients that answer each other at once would just be slowed down.
const MANY: u32 = 32;
const PERIOD: Duration = Duration::from_millis(100);

/// What a thread has read since it last had nothing to do.
#[derive(Clone, Copy, Default)]
struct WakeCycle {
    batches: u32,
    is_urgent: bool,
    is_taken: bool,
    /// The rooms that have yielded, and not yet had their turn.
    due_rooms: u32,
    last_ended: Option<Instant>,
    senders: Senders,
}

/// Roughly how many connections a thread hears from.
#[derive(Clone, Copy, Default)]
struct Senders {
    /// A bit for each, which several may share.
    heard: u64,
    since: Option<Instant>,
    were_many: bool,
}

thread_local!(static ROUND: RefCell<WakeCycle> = RefCell::default());

impl Senders {
    fn are_many(&mut self, now: Instant) -> bool {
        if now - *self.since.get_or_insert(now) >= PERIOD {
            let were_many = self.heard.count_ones() >= MANY;
            *self = Self { heard: 0, since: Some(now), were_many };
        }
        self.were_many
    }
}

impl WakeCycle {
    /// Starts the next round, and returns whether to pause first. It does not if messages are too
    /// rare for any to arrive meanwhile.
    fn end(&mut self, now: Instant) -> bool {
        let may_wait = self.senders.are_many(now) || !self.is_urgent;
        let next = Self { last_ended: Some(now), senders: self.senders, ..Self::default() };
        let ended = std::mem::replace(self, next);
        let is_dense = ended.last_ended.is_some_and(|then| now - then < 2 * PAUSE);
        is_dense && ended.batches > 0 && may_wait
    }
}

/// Notes a datagram, or a WebSocket message with nothing but unreliable data and feedback.
pub(super) fn note_batch() {
    ROUND.with_borrow_mut(|round| round.batches = round.batches.saturating_add(1));
}

/// Notes any other WebSocket message. Its connection's number is given if that has a seat. The
/// others are only passing through, and pausing for them would gain nothing.
pub(super) fn note_urgent_batch(seated: Option<u64>) {
    ROUND.with_borrow_mut(|round| {
        round.batches = round.batches.saturating_add(1);
        round.is_urgent = true;
        round.senders.heard |= seated.map_or(0, |number| 1 << (number % u64::from(u64::BITS)));
    });
}

/// Whether the thread was woken for one message, so that no other is likely to be waiting. A room's
/// task then need not yield. This is true only once in a round, or a room that other threads keep
/// busy would never yield this thread.
pub(super) fn take_single_message() -> bool {
    ROUND.with_borrow_mut(|round| {
        !std::mem::replace(&mut round.is_taken, true) && round.batches == 1
    })
}

/// Notes that a room's task is about to yield, with work to do.
pub(super) fn note_due_room() {
    ROUND.with_borrow_mut(|round| round.due_rooms = round.due_rooms.saturating_add(1));
}

/// Notes that such a task has its turn, and returns whether others are likely to follow.
pub(super) fn take_due_room() -> bool {
    ROUND.with_borrow_mut(|round| {
        round.due_rooms = round.due_rooms.saturating_sub(1);
        round.due_rooms > 0
    })
}

/// For the runtime to call when a thread has run out of work.
pub(crate) fn before_parking() {
    if ROUND.with_borrow_mut(|round| round.end(Instant::now())) {
        thread::sleep(PAUSE);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pauses_after(batches: &[bool], gap: Duration) -> bool {
        let start = Instant::now();
        ROUND.set(WakeCycle { last_ended: Some(start), ..WakeCycle::default() });
        for &is_urgent in batches {
            if is_urgent { note_urgent_batch(Some(1)) } else { note_batch() }
        }
        ROUND.take().end(start + gap)
    }

    #[test]
    fn a_thread_pauses_only_in_a_dense_stream_of_what_can_wait() {
        assert!(pauses_after(&[false, false], PAUSE));
        assert!(!pauses_after(&[false, false], 2 * PAUSE), "the stream is thin");
        assert!(!pauses_after(&[false, true, false], PAUSE), "a request came");
        assert!(!pauses_after(&[], PAUSE), "nothing came");
    }

    #[test]
    fn reliable_messages_wait_only_while_many_connections_send_them() {
        let mut now = Instant::now();
        let mut pauses_among = |connections: u64, are_seated: bool| {
            let mut pauses = false;
            for message in 0..300 {
                note_urgent_batch(are_seated.then_some(message % connections));
                now += Duration::from_millis(1);
                pauses = ROUND.with_borrow_mut(|round| round.end(now));
            }
            pauses
        };
        assert_eq!([16, 160, 16].map(|count| pauses_among(count, true)), [false, true, false]);
        assert!(!pauses_among(160, false), "they are joining");
    }

    #[test]
    fn a_thread_that_read_one_message_is_idle_once() {
        before_parking();
        note_urgent_batch(Some(1));
        assert_eq!([take_single_message(), take_single_message()], [true, false]);
        before_parking();
        note_urgent_batch(Some(1));
        note_urgent_batch(Some(1));
        assert!(!take_single_message());
    }
}
