//! Makes a busy thread wake less often. Waking costs as much CPU as three socket writes. So while
//! unreliable data arrives densely, a thread that runs out of work sleeps briefly, and then handles
//! all that has arrived in one go.

use std::cell::Cell;
use std::thread;
use std::time::{Duration, Instant};

/// Short compared with a room's batch window, which unreliable data waits for anyway.
const PAUSE: Duration = Duration::from_micros(750);

/// What a thread has read since it last had nothing to do.
#[derive(Clone, Copy, Default)]
struct WakeCycle {
    batches: u32,
    is_urgent: bool,
    is_taken: bool,
    last_ended: Option<Instant>,
}

thread_local!(static ROUND: Cell<WakeCycle> = Cell::default());

impl WakeCycle {
    /// Starts the next round, and returns whether to pause first. It does not if messages are too
    /// rare for any to arrive meanwhile, or after an urgent one, as another may follow.
    fn end(&mut self, now: Instant) -> bool {
        let ended = std::mem::replace(self, Self { last_ended: Some(now), ..Self::default() });
        let is_dense = ended.last_ended.is_some_and(|then| now - then < 2 * PAUSE);
        is_dense && ended.batches > 0 && !ended.is_urgent
    }
}

/// Notes a WebSocket message. It `is_urgent` unless all of it is unreliable data and feedback.
pub(super) fn note_batch(is_urgent: bool) {
    let round = ROUND.get();
    let batches = round.batches.saturating_add(1);
    ROUND.set(WakeCycle { batches, is_urgent: round.is_urgent || is_urgent, ..round });
}

/// Whether the thread was woken for one message, so that no other is likely to be waiting. A room's
/// task then need not yield. This is true only once in a round, or a room that other threads keep
/// busy would never yield this thread.
pub(super) fn take_single_message() -> bool {
    let round = ROUND.get();
    ROUND.set(WakeCycle { is_taken: true, ..round });
    round.batches == 1 && !round.is_taken
}

/// For the runtime to call when a thread has run out of work.
pub(crate) fn before_parking() {
    let mut round = ROUND.get();
    let pauses = round.end(Instant::now());
    ROUND.set(round);
    if pauses {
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
            note_batch(is_urgent);
        }
        ROUND.get().end(start + gap)
    }

    #[test]
    fn a_thread_pauses_only_in_a_dense_stream_of_what_can_wait() {
        assert!(pauses_after(&[false, false], PAUSE));
        assert!(!pauses_after(&[false, false], 2 * PAUSE), "the stream is thin");
        assert!(!pauses_after(&[false, true, false], PAUSE), "a request came");
        assert!(!pauses_after(&[], PAUSE), "nothing came");
    }

    #[test]
    fn a_thread_that_read_one_message_is_idle_once() {
        before_parking();
        note_batch(true);
        assert_eq!([take_single_message(), take_single_message()], [true, false]);
        before_parking();
        note_batch(true);
        note_batch(true);
        assert!(!take_single_message());
    }
}
