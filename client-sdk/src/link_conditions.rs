//! How bad a link is made.

use std::str::FromStr;
use std::time::Duration;

use crate::Error;

/// The faults to add to each direction of a link.
///
/// ```
/// # use roomwire::LinkConditions;
/// assert_eq!("cellular".parse(), Ok(LinkConditions::CELLULAR));
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct LinkConditions {
    /// The delay one way.
    pub delay: Duration,
    /// The most that a message is earlier or later than that; all amounts are equally likely.
    pub jitter: Duration,
    /// The share of messages that are lost, in bursts, from 0 to 1. TCP sends them again, so loss
    /// shows as a stall followed by a rush. A lost datagram is gone, and holds nothing up.
    pub loss: f64,
}

const fn preset(delay: u64, jitter: u64, loss: f64) -> LinkConditions {
    LinkConditions::new(Duration::from_millis(delay), Duration::from_millis(jitter), loss)
}

impl LinkConditions {
    /// `wifi`: 5 ms each way, ±3 ms.
    pub const WIFI: Self = preset(5, 3, 0.0);
    /// `lossy-wifi`: 15 ms each way, ±10 ms, 5% loss.
    pub const LOSSY_WIFI: Self = preset(15, 10, 0.05);
    /// `cellular`: 50 ms each way, ±15 ms.
    pub const CELLULAR: Self = preset(50, 15, 0.0);
    /// `congested`: 80 ms each way, ±40 ms.
    pub const CONGESTED: Self = preset(80, 40, 0.0);

    /// The presets with their names, from the best link to the worst.
    pub const PRESETS: &[(&str, Self)] = &[
        ("wifi", Self::WIFI),
        ("lossy-wifi", Self::LOSSY_WIFI),
        ("cellular", Self::CELLULAR),
        ("congested", Self::CONGESTED),
    ];

    /// Conditions of the game's own choosing.
    pub const fn new(delay: Duration, jitter: Duration, loss: f64) -> Self {
        Self { delay, jitter, loss }
    }
}

/// Reads a preset's name.
impl FromStr for LinkConditions {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let wanted = name.trim().replace(['_', ' '], "-");
        let found = Self::PRESETS.iter().find(|(known, _)| known.eq_ignore_ascii_case(&wanted));
        found.map(|&(_, conditions)| conditions).ok_or_else(|| {
            let names: Vec<_> = Self::PRESETS.iter().map(|&(name, _)| name).collect();
            Error::invalid(format!(
                "{name:?} is no link preset; choose one of {}",
                names.join(", ")
            ))
        })
    }
}
