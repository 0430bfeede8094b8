//! Keeps the client under the relay's rates.

use std::time::Duration;

use roomwire_protocol::{Bucket, ClientLimits, Moment, Outbox};

/// The share of the relay's rates that the client uses. The rest lets the relay catch up after the
/// network has delivered a lot at once.
const SHARE: f64 = 0.9;

/// The relay allows bursts of two seconds: one for this, and one for what a stalled link holds.
const BURST: Duration = Duration::from_secs(1);

pub(super) struct Pacer {
    messages: Bucket,
    bytes: Bucket,
    /// How many messages and bytes may be sent and not acknowledged.
    window_messages: usize,
    window_bytes: usize,
}

impl Pacer {
    pub(super) fn new(now: Moment, limits: &ClientLimits) -> Self {
        let messages = f64::from(limits.messages_per_second) * SHARE;
        let bytes = f64::from(limits.bytes_per_second) * SHARE;
        Self {
            messages: Bucket::new(now, messages, BURST),
            bytes: Bucket::new(now, bytes, BURST),
            window_messages: messages as usize,
            window_bytes: bytes as usize,
        }
    }

    pub(super) fn spend(&mut self, now: Moment, bytes: usize) {
        self.messages.spend(now, 1);
        self.bytes.spend(now, bytes);
    }

    /// The messages and bytes that are on their way. Held acknowledgements free bytes in proportion.
    fn in_flight<T>(outbox: &Outbox<T>, held_ack: u64) -> (usize, usize) {
        let arrived = held_ack.saturating_sub(outbox.acknowledged()) as usize;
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
    ///
    /// `held_ack` is an acknowledgement that a catch-up keeps from the outbox. It still opens the
    /// window.
    pub(super) fn ready_at<T>(&self, outbox: &Outbox<T>, held_ack: u64) -> Moment {
        let (messages, bytes) = Self::in_flight(outbox, held_ack);
        if outbox.peek().is_none() || messages > self.window_messages || bytes > self.window_bytes {
            return Moment::NEVER;
        }
        self.messages.ready_at().max(self.bytes.ready_at())
    }
}
