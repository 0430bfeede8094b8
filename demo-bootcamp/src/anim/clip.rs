//! Which animation shows a stance.

use std::fmt;

use crate::sim::{Heading, KeyState, Stance};

/// What the legs do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gait {
    /// Upright and still.
    Stand,
    /// Upright and slow.
    Walk(Heading),
    /// Upright and fast.
    Run(Heading),
    /// Low and still.
    Crouch,
    /// Low and moving, at one speed only.
    Sneak(Heading),
    /// Off the ground.
    Jump,
    /// Falling over, and lying still.
    Die,
}

/// An animation. It prints as its name, such as `run-forward-left` or `aim-crouch`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Clip {
    /// What the legs do.
    pub gait: Gait,
    /// Whether this is the gait's aiming variant.
    pub aim: bool,
}

impl Clip {
    /// The clip for a soldier.
    pub fn of(stance: &Stance, is_down: bool) -> Self {
        let gait = match stance.keys.heading() {
            _ if is_down => Gait::Die,
            _ if stance.in_air => Gait::Jump,
            None if stance.crouch => Gait::Crouch,
            None => Gait::Stand,
            Some(heading) if stance.crouch => Gait::Sneak(heading),
            Some(heading) if stance.keys.contains(KeyState::WALK) => Gait::Walk(heading),
            Some(heading) => Gait::Run(heading),
        };
        Self { gait, aim: stance.aim && !is_down }
    }
}

impl fmt::Display for Clip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.aim {
            f.write_str("aim-")?;
        }
        match self.gait {
            Gait::Stand => f.write_str("stand"),
            Gait::Walk(heading) => write!(f, "walk-{}", heading.name()),
            Gait::Run(heading) => write!(f, "run-{}", heading.name()),
            Gait::Crouch => f.write_str("crouch"),
            Gait::Sneak(heading) => write!(f, "sneak-{}", heading.name()),
            Gait::Jump => f.write_str("jump"),
            Gait::Die => f.write_str("die"),
        }
    }
}
