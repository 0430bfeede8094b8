//! A soldier as everyone sees it, whoever steers it.

use macroquad::math::{Vec3, vec3};
use roomwire::ActorId;

use super::ground::Block;
use super::{Stance, Tracer, Weapon};

/// Half a soldier's width.
pub(super) const RADIUS: f32 = 0.35;

/// The part of a soldier's state that changes all the time.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Placement {
    /// Where its feet are.
    pub position: Vec3,
    /// Which way it faces.
    pub facing: f32,
    /// The point under its player's crosshair.
    pub target: Vec3,
}

/// All that is needed to show one soldier.
#[derive(Clone, Debug, PartialEq)]
pub struct Soldier {
    /// Whose it is.
    pub actor: ActorId,
    /// The name over its head.
    pub name: String,
    /// Where it is.
    pub placement: Placement,
    /// What it is doing.
    pub stance: Stance,
    /// What it holds.
    pub weapon: Weapon,
    /// Its latest shot.
    pub tracer: Option<Tracer>,
    /// Why nobody steers it just now, in a word for its name tag.
    pub absence: Option<&'static str>,
}

impl Soldier {
    /// How tall it is in its present stance.
    pub fn height(&self) -> f32 {
        if self.stance.crouch { 1.4 } else { 1.85 }
    }

    /// The space that it takes up.
    pub fn bounds(&self) -> Block {
        let feet = self.placement.position;
        Block {
            min: feet - vec3(RADIUS, 0.0, RADIUS),
            max: feet + vec3(RADIUS, self.height(), RADIUS),
        }
    }
}
