//! The client's reading of the room's clock, and the beat that runs on it.

use std::collections::VecDeque;
use std::time::Duration;

use roomwire_protocol::{Moment, RoomTime};

/// Of this many readings, the one with the shortest round trip is used: queues delayed it least.
const READINGS: usize = 16;

/// A small error is worked off by running this much fast or slow, which motion does not show.
const SLEW: f64 = 0.02;

/// An error of more seconds than this is corrected in one step.
const STEP: f64 = 0.1;

/// The clock goes backwards only for an error larger than this. For a smaller one it waits.
const REWIND: Duration = Duration::from_secs(1);

pub(super) struct RoomClock {
    /// Round trips, each with the room's time less the local time, in seconds.
    readings: VecDeque<(Duration, f64)>,
    offset: f64,
    ticked_at: Moment,
    shown: RoomTime,
    last_beat: Option<u128>,
}

fn offset_of(room: Duration, round_trip: Duration, arrived: Moment) -> f64 {
    (room + round_trip / 2).as_secs_f64() - arrived.since_start().as_secs_f64()
}

impl RoomClock {
    /// Starts from a rough reading, to be replaced by the first real one.
    pub(super) fn new(room: RoomTime, round_trip: Duration, arrived: Moment) -> Self {
        let offset = offset_of(room.since_start(), round_trip, arrived);
        Self { readings: VecDeque::new(), offset, ticked_at: arrived, shown: room, last_beat: None }
    }

    pub(super) fn read(&mut self, room: Duration, round_trip: Duration, arrived: Moment) {
        let offset = offset_of(room, round_trip, arrived);
        // Two readings of one clock differ by less than their round trips. If these do not, one of
        // the clocks has jumped: the machine slept, or the room was moved.
        self.readings.retain(|(trip, old)| {
            (old - offset).abs() <= (*trip + round_trip).as_secs_f64() / 2.0 + 0.01
        });
        if self.readings.len() == READINGS {
            self.readings.pop_front();
        }
        self.readings.push_back((round_trip, offset));
    }

    /// Moves on to `now`, and returns the room's time.
    pub(super) fn tick(&mut self, now: Moment) -> RoomTime {
        let most = (now - self.ticked_at).as_secs_f64() * SLEW;
        self.ticked_at = now;
        if let Some((_, best)) = self.readings.iter().min_by_key(|(round_trip, _)| *round_trip) {
            let error = best - self.offset;
            self.offset += if error.abs() > STEP { error } else { error.clamp(-most, most) };
        }
        let seconds = now.since_start().as_secs_f64() + self.offset;
        let time = RoomTime::from_start(Duration::try_from_secs_f64(seconds).unwrap_or_default());
        if time > self.shown || self.shown - time > REWIND {
            self.shown = time;
        }
        self.shown
    }

    /// When [`RoomClock::take_beat`] will next be true.
    pub(super) fn next_beat(&self, per_second: u32, one_way: Duration) -> Moment {
        let micros =
            self.last_beat.map_or(0, |last| ((last + 1) * 1_000_000).div_ceil(per_second.into()));
        self.ticked_at
            + Duration::from_micros(micros as u64)
                .saturating_sub(self.shown.since_start() + one_way)
    }

    /// Whether a beat has passed since the last call. Each client takes it early by its own
    /// delay to the relay, `one_way`, so that all of a room's states arrive there together.
    pub(super) fn take_beat(&mut self, per_second: u32, one_way: Duration) -> bool {
        let beat =
            (self.shown + one_way).since_start().as_micros() * u128::from(per_second) / 1_000_000;
        // A shrinking `one_way` may step back over a beat; only a rewound clock starts anew.
        let is_new =
            self.last_beat.is_none_or(|last| beat > last || last - beat > u128::from(per_second));
        if is_new {
            self.last_beat = Some(beat);
        }
        is_new
    }
}
