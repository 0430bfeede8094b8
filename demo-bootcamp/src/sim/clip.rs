//! From a soldier's state to the animation that shows it.

use std::fmt;

use super::{Heading, KeyState};

/// All that a soldier's animation depends on. It travels as actor properties.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stance {
    /// The movement keys.
    pub keys: KeyState,
    /// Whether the weapon is raised.
    pub aim: bool,
    /// Whether the soldier crouches.
    pub crouch: bool,
    /// Whether it is jumping or falling. The jump key only asks for that.
    pub in_air: bool,
}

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
}

/// An animation. It prints as its name, such as `run-forward-left` or `aim-crouch`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Clip {
    /// What the legs do.
    pub gait: Gait,
    /// Whether this is the gait's aiming variant.
    pub aim: bool,
}

impl Stance {
    /// The clip to play. Local and remote soldiers both use this, so they cannot disagree.
    pub fn clip(self) -> Clip {
        let gait = match self.keys.heading() {
            _ if self.in_air => Gait::Jump,
            None if self.crouch => Gait::Crouch,
            None => Gait::Stand,
            Some(heading) if self.crouch => Gait::Sneak(heading),
            Some(heading) if self.keys.contains(KeyState::WALK) => Gait::Walk(heading),
            Some(heading) => Gait::Run(heading),
        };
        Clip { gait, aim: self.aim }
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
        }
    }
}
