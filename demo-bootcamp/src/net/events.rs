//! The events that Bootcamp raises.

use std::f32::consts::TAU;

use macroquad::math::Vec3;
use roomwire::GameEvent;
use roomwire::motion::{Angle, Interpolate};
use serde::{Deserialize, Serialize};

use crate::sim::{Placement, ground};

/// A line of chat. It is bare text under code 1, which is what `roomwire join` speaks.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Chat(pub String);

impl GameEvent for Chat {
    const CODE: u16 = 1;
}

/// A soldier's [`Placement`], sent unreliably on every beat.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Movement {
    /// Where its feet are.
    pub position: [f32; 3],
    /// Which way it faces.
    pub facing: Angle,
    /// What it points its weapon at.
    pub target: [f32; 3],
}

impl GameEvent for Movement {
    const CODE: u16 = 2;
}

/// A shot, by where it ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shot(pub [f32; 3]);

impl GameEvent for Shot {
    const CODE: u16 = 3;
}

impl Movement {
    /// The same with every number in range, or `None` if one is not finite. A single NaN in a
    /// snapshot buffer would spoil every blend with it.
    pub fn checked(self) -> Option<Self> {
        let facing = self.facing.0.is_finite().then(|| Angle(self.facing.0.rem_euclid(TAU)))?;
        let position = ground::confine(checked_point(self.position)?).into();
        Some(Self { position, facing, target: checked_point(self.target)?.into() })
    }
}

impl Shot {
    /// Where it ended, unless that is nowhere.
    pub fn checked(self) -> Option<Vec3> {
        checked_point(self.0)
    }
}

fn checked_point(point: [f32; 3]) -> Option<Vec3> {
    let (point, farthest) = (Vec3::from(point), Vec3::splat(ground::HALF_WIDTH + ground::RANGE));
    point.is_finite().then(|| point.clamp(-farthest, farthest))
}

impl Interpolate for Movement {
    fn interpolate(&self, to: &Self, t: f32) -> Self {
        Self {
            position: self.position.interpolate(&to.position, t),
            facing: self.facing.interpolate(&to.facing, t),
            target: self.target.interpolate(&to.target, t),
        }
    }
}

impl From<Placement> for Movement {
    fn from(Placement { position, facing, target }: Placement) -> Self {
        Self { position: position.into(), facing: Angle(facing), target: target.into() }
    }
}

impl From<Movement> for Placement {
    fn from(Movement { position, facing, target }: Movement) -> Self {
        // When states stop coming the buffer carries on in a straight line, even through the floor.
        Self { position: ground::confine(position.into()), facing: facing.0, target: target.into() }
    }
}
