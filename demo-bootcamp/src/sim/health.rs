//! What can be hurt.

use std::num::NonZeroU16;

use serde::Deserialize;

use super::measure::Positive;

/// The `health` of a blueprint.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Health {
    /// How much it has when unhurt.
    pub full: NonZeroU16,
    /// How many seconds it stays down.
    pub returns_after: Positive,
    /// What bringing it down adds to a score.
    #[serde(default)]
    pub points: u16,
}

impl Health {
    pub(super) fn fresh(self) -> Vitals {
        Vitals { health: self.full.get(), life: 0 }
    }
}

/// Its health, as the referee last reported it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Vitals {
    /// What is left.
    pub health: u16,
    /// Which life this is. It goes up when it is time to respawn.
    pub life: u8,
}

/// Marks what is dead or broken. It has no collider, and cannot move or shoot.
#[derive(Clone, Copy, Debug)]
pub struct Down;
