//! Tells a link that is too slow for its room from one that is catching up, or has stalled.

use std::time::Duration;

use roomwire_protocol::Moment;

/// A link is judged on two such periods in a row, so that one stall is not taken for slowness.
const PERIOD: Duration = Duration::from_millis(2500);

#[derive(Default)]
pub(super) struct Pace {
    /// When this period began; `None` while the link keeps up.
    since: Option<Moment>,
    /// The bytes queued for the link in this period, and written to it.
    queued: usize,
    written: usize,
    /// The bytes a second of the period before, if the link lost ground in it.
    rate_before: Option<f64>,
}

impl Pace {
    pub(super) fn note_queued(&mut self, bytes: usize) {
        self.queued += bytes;
    }

    /// Notes a write, after which more waits or not. If the link has now lost ground for two
    /// periods, returns the bytes a second that it took in the better one.
    pub(super) fn note_write(&mut self, now: Moment, bytes: usize, more: bool) -> Option<f64> {
        let Some(since) = self.since.filter(|_| more) else {
            *self = Self { since: more.then_some(now), ..Self::default() };
            return None;
        };
        self.written += bytes;
        if now - since < PERIOD {
            return None;
        }
        let rate = self.written as f64 / (now - since).as_secs_f64();
        let rate = (self.queued > self.written).then_some(rate);
        let verdict = rate.zip(self.rate_before).map(|(rate, before)| rate.max(before));
        *self = Self { since: Some(now), rate_before: rate, ..Self::default() };
        verdict
    }
}
