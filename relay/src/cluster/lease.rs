//! The lease: for how long Redis keeps this node's room names for it without a heartbeat.

use std::time::Duration;

use parking_lot::Mutex;
use roomwire_protocol::Moment;

pub(super) struct Lease {
    pub(super) duration: Duration,
    /// Until when, by this relay's own clock, no other node can have taken its names.
    valid_until: Mutex<Moment>,
}

impl Lease {
    pub(super) fn new(duration: Duration) -> Self {
        Self { duration, valid_until: Mutex::default() }
    }

    pub(super) fn is_valid(&self, now: Moment) -> bool {
        *self.valid_until.lock() > now
    }

    /// Counts from when a successful heartbeat was sent. It ends a tenth sooner here than in Redis,
    /// in case the two clocks run at different speeds.
    pub(super) fn renew(&self, sent_at: Moment) {
        *self.valid_until.lock() = sent_at + self.duration * 9 / 10;
    }
}
