//! The two kinds of time: a process's own monotonic clock, and a room's shared one.

use std::ops::{Add, AddAssign, Sub};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::codec::{Field, Reader};
use crate::{Error, Value};

macro_rules! point_in_time {
    ($name:ident) => {
        impl $name {
            /// The time that lies `span` after the clock's zero.
            pub fn from_start(span: Duration) -> Self {
                Self(u64::try_from(span.as_micros()).unwrap_or(u64::MAX))
            }

            /// How long after the clock's zero this is.
            pub fn since_start(self) -> Duration {
                Duration::from_micros(self.0)
            }
        }

        impl Add<Duration> for $name {
            type Output = Self;

            fn add(self, span: Duration) -> Self {
                Self(self.0.saturating_add(Self::from_start(span).0))
            }
        }

        impl AddAssign<Duration> for $name {
            fn add_assign(&mut self, span: Duration) {
                *self = *self + span;
            }
        }

        /// Stops at the clock's zero.
        impl Sub<Duration> for $name {
            type Output = Self;

            fn sub(self, span: Duration) -> Self {
                Self(self.0.saturating_sub(Self::from_start(span).0))
            }
        }

        /// Zero if `earlier` is in fact later.
        impl Sub for $name {
            type Output = Duration;

            fn sub(self, earlier: Self) -> Duration {
                Duration::from_micros(self.0.saturating_sub(earlier.0))
            }
        }
    };
}

/// A reading of a monotonic clock, to the microsecond. Unlike `Instant` it exists on wasm32 and
/// can be made up by a test.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Moment(u64);

impl Moment {
    /// Later than any reading.
    pub const NEVER: Self = Self(u64::MAX);
}

/// A time on a room's clock, which starts at the room's creation. Time stamps that have been
/// through the relay are in whole milliseconds.
///
/// In a property or a payload it is a plain number: the **microseconds** since the room's creation.
/// A client in another language divides that by 1,000 to compare it with the relay's time stamps,
/// and may write it as an integer or as a whole float.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(transparent)]
pub struct RoomTime(u64);

point_in_time!(Moment);
point_in_time!(RoomTime);

impl From<RoomTime> for Value {
    fn from(time: RoomTime) -> Self {
        time.0.into()
    }
}

/// Whole milliseconds, which keeps a stamp to five bytes for a room's first 49 days.
impl Field for RoomTime {
    fn write(&self, out: &mut Vec<u8>) {
        (self.0 / 1000).min((1 << 53) - 1).write(out);
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Error> {
        Duration::read(reader).map(Self::from_start)
    }
}
