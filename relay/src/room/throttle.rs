//! Slows down the actors who make a room send more than `room_bytes_per_second`.

use std::time::Duration;

use roomwire_protocol::{ActorId, Bucket, Moment};

use super::state::Context;

/// How much of its rate the room may send at once.
const BURST: Duration = Duration::from_millis(250);

pub(super) struct Throttle {
    bytes_per_second: f64,
    room: Bucket,
}

impl Throttle {
    pub(super) fn new(now: Moment, bytes_per_second: f64) -> Self {
        Self { bytes_per_second, room: Bucket::new(now, bytes_per_second, BURST) }
    }

    /// Charges an actor for `sent` bytes, and returns when it may go on. It waits only while the
    /// room is over its rate, and the actor is over its own share of that.
    pub(super) fn charge(&mut self, cx: &mut Context, actor: ActorId, sent: usize) -> Moment {
        if sent == 0 {
            return Moment::default();
        }
        let now = cx.now();
        let share = cx.seats.rate_share(actor);
        // A new bucket has no debt. If every join made one, joining would forgive all debts.
        if share.divisor > share.bucket_divisor * 2 || share.divisor < share.bucket_divisor / 2 {
            share.bucket = Bucket::new(now, self.bytes_per_second / share.divisor as f64, BURST);
            share.bucket_divisor = share.divisor;
        }
        share.bucket.spend(now, sent);
        share.bucket.forgive_beyond(BURST);
        self.room.spend(now, sent);
        self.room.ready_at().min(share.bucket.ready_at())
    }
}
