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
    /// The count of an acknowledgement that has come and that the outbox has not been given yet.
    held_ack: u64,
}

impl Pacer {
    pub(super) fn new(now: Moment, limits: &ClientLimits) -> Self {
        let messages = f64::from(limits.messages_per_second) * SHARE;
        let bytes = f64::from(limits.bytes_per_second) * SHARE;
        Self {
            messages: Bucket::new(now, messages, BURST),
            bytes: Bucket::new(now, bytes, BURST),
            window: (messages as usize, bytes as usize),
            held_ack: 0,
        }
    }

    pub(super) fn spend(&mut self, now: Moment, bytes: usize) {
        self.messages.spend(now, 1);
        self.bytes.spend(now, bytes);
    }

    /// A master that is catching up sets acknowledgements aside. They must still open the window.
    pub(super) fn note_held_ack(&mut self, count: u64) {
        self.held_ack = count;
    }

    /// The messages and bytes that are on their way. Held acknowledgements free bytes in proportion.
    fn in_flight<T>(&self, outbox: &Outbox<T>) -> (usize, usize) {
        let arrived = self.held_ack.saturating_sub(outbox.acknowledged()) as usize;
        if arrived == 0 {
            return (outbox.in_flight(), outbox.in_flight_bytes());
        }
        let messages = outbox.in_flight().saturating_sub(arrived);
        (messages, outbox.in_flight_bytes() / outbox.in_flight().max(1) * messages)
    }

    pub(super) fn has_allowance(&self, now: Moment) -> bool {
        self.messages.ready_at().max(self.bytes.ready_at()) <= now
    }

    /// When the outbox's next message may go. A full window waits for an acknowledgement instead.
    pub(super) fn ready_at<T>(&self, outbox: &Outbox<T>) -> Moment {
        let (messages, bytes) = self.in_flight(outbox);
        if outbox.peek().is_none() || messages > self.window.0 || bytes > self.window.1 {
            return Moment::NEVER;
        }
        self.messages.ready_at().max(self.bytes.ready_at())
    }
}
