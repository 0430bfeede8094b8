//! The spectators' connections, which must cost the players nothing.
//!
//! No sender is charged for them. They share a rate of their own, and take turns at being written
//! to, so that the room is never busy with them for long.

use std::time::Duration;

use roomwire_protocol::{Bucket, Moment};

use super::connection::SeatConnection;
use crate::room::seat_set::SeatIndex;

/// About so many are written to in one turn, which takes well under a millisecond.
const PER_TURN: usize = 64;
const TURN: Duration = Duration::from_millis(5);

const BURST: Duration = Duration::from_millis(250);

/// The most that waits for one, if the relay's `backlog` allows that much. All that waits stays in
/// the room's log, where it counts against the relay's memory.
pub(super) const BACKLOG: usize = 8 * 1024 * 1024;

pub(super) struct Gallery {
    pub(super) seats: usize,
    /// How far the spectators' clock is behind the room's.
    pub(super) delay: Duration,
    pub(super) allowance: Bucket,
}

impl Gallery {
    pub(super) fn new(now: Moment, bytes_per_second: f64) -> Self {
        Self {
            seats: 0,
            delay: Duration::ZERO,
            allowance: Bucket::new(now, bytes_per_second, BURST),
        }
    }

    /// When a spectator's connection that is due a write `now` may have it.
    pub(super) fn turn_of(
        &self,
        now: Moment,
        seat: SeatIndex,
        link: &mut SeatConnection,
    ) -> Moment {
        let ready_at = self.allowance.ready_at();
        // A turn that has been given is kept even if the rate is spent, or the same few would always
        // get it. The debt puts off the turns after.
        if link.turn == Moment::NEVER {
            let turns = self.seats.div_ceil(PER_TURN).max(1) as u128;
            let first = now.max(ready_at).since_start().as_micros().div_ceil(TURN.as_micros());
            let own = first + (seat.0 as u128 + turns - first % turns) % turns;
            link.turn = Moment::from_start(Duration::from_micros((own * TURN.as_micros()) as u64));
        }
        link.turn
    }
}
