//! Keeps the client under the relay's rates.

use std::time::Duration;

use roomwire_protocol::{Bucket, ClientLimits, Moment, Outbox};

/// The margin lets the relay catch up after a link has bunched the traffic.
const SHARE: f64 = 0.9;

/// The relay allows bursts of two seconds: one for this, and one for what a stalled link holds.
const BURST: Duration = Duration::from_secs(1);

pub(super) struct Pacer {
    messages: Bucket,
    bytes: Bucket,
    /// How many messages and bytes may be sent and not acknowledged.
    window: (usize, usize),
}

impl Pacer {
    pub(super) fn new(now: Moment, limits: &ClientLimits) -> Self {
        let messages = f64::from(limits.messages_per_second) * SHARE;
        let bytes = f64::from(limits.bytes_per_second) * SHARE;
        Self {
            messages: Bucket::new(now, messages, BURST),
            bytes: Bucket::new(now, bytes, BURST),
            window: (messages as usize, bytes as usize),
        }
    }

    pub(super) fn spend(&mut self, now: Moment, bytes: usize) {
        self.messages.spend(now, 1);
        self.bytes.spend(now, bytes);
    }

    pub(super) fn has_allowance(&self, now: Moment) -> bool {
        self.messages.ready_at().max(self.bytes.ready_at()) <= now
    }

    /// When the outbox's next message may go. A full window waits for an acknowledgement instead.
    pub(super) fn ready_at<T>(&self, outbox: &Outbox<T>) -> Moment {
        if outbox.peek().is_none()
            || outbox.in_flight() > self.window.0
            || outbox.in_flight_bytes() > self.window.1
        {
            return Moment::NEVER;
        }
        self.messages.ready_at().max(self.bytes.ready_at())
    }
}
