//! Tells a link that is too slow for its room from one that is catching up, or has stalled.

use std::time::Duration;

use roomwire_protocol::Moment;

use super::log::Position;

const PERIOD: Duration = Duration::from_millis(2500);

/// A link is first judged once it has been behind for this many periods, so that one burst or one
/// stall is not taken for slowness.
const PERIODS: u32 = 3;

/// How much waited for a link, and where the log's head was then.
#[derive(Clone, Copy, Default)]
pub(super) struct QueueDepth {
    pub(super) bytes: usize,
    pub(super) head: Position,
}

/// A link that is losing ground.
#[derive(Clone, Copy)]
pub(super) struct Lag {
    pub(super) bytes_per_second: f64,
    /// The least that has waited since it fell behind. What it had then is not why it is losing.
    pub(super) lowest: QueueDepth,
}

/// A link that has had more to write ever since it fell behind.
struct Behind {
    periods: u32,
    lowest: QueueDepth,
    /// The bytes a second of the period before.
    rate_before: f64,
    /// When this period began, and the bytes queued for the link and written to it since.
    since: Moment,
    queued: usize,
    written: usize,
}

#[derive(Default)]
pub(super) struct LagDetector(Option<Box<Behind>>);

impl LagDetector {
    pub(super) fn note_queued(&mut self, bytes: usize) {
        if let Some(behind) = &mut self.0 {
            behind.queued += bytes;
        }
    }

    /// Notes a write, after which `left` waits, if anything does that the link has not had.
    pub(super) fn note_write(
        &mut self,
        now: Moment,
        bytes: usize,
        left: Option<QueueDepth>,
    ) -> Option<Lag> {
        let (Some(behind), Some(level)) = (&mut self.0, left) else {
            let begin = |lowest| Behind {
                periods: 0,
                lowest,
                rate_before: 0.0,
                since: now,
                queued: 0,
                written: 0,
            };
            self.0 = left.map(begin).map(Box::new);
            return None;
        };
        behind.written += bytes;
        if level.bytes <= behind.lowest.bytes {
            behind.lowest = level;
        }
        if now - behind.since < PERIOD {
            return None;
        }
        let rate = behind.written as f64 / (now - behind.since).as_secs_f64();
        let lag = Lag { bytes_per_second: rate.max(behind.rate_before), lowest: behind.lowest };
        let is_losing = behind.queued > behind.written;
        **behind = Behind {
            periods: behind.periods + 1,
            rate_before: rate,
            since: now,
            queued: 0,
            written: 0,
            ..**behind
        };
        (is_losing && behind.periods >= PERIODS).then_some(lag)
    }
}
