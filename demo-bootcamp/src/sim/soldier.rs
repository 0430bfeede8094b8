//! A soldier's components.

use glam::{Quat, Vec3};
use serde::Deserialize;

use super::measure::Positive;
use super::space::Bulk;
use super::{KeyState, Layers, Weapon};

/// The `soldier` of a blueprint: its speeds, in metres a second.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Soldier {
    /// Upright.
    pub run: Positive,
    /// Upright, with the walk key held.
    pub walk: Positive,
    /// Crouched.
    pub sneak: Positive,
    /// Upwards, at the start of a jump.
    pub jump: Positive,
}

impl Soldier {
    /// How tall one stands.
    pub const HEIGHT: f32 = 1.8;
    /// How near one gets to a wall.
    pub const RADIUS: f32 = 0.35;
    /// The room that one needs upright, for planning where it may go.
    pub const BULK: Bulk = Bulk { radius: Self::RADIUS, height: Self::HEIGHT, mask: Layers::all() };

    /// How fast it goes in this stance.
    pub fn speed(&self, stance: &Stance) -> f32 {
        match stance {
            Stance { crouch: true, .. } => self.sneak.0,
            Stance { keys, .. } if keys.contains(KeyState::WALK) => self.walk.0,
            Stance { aim: true, .. } => self.run.0 * 0.7,
            _ => self.run.0,
        }
    }
}

/// Where an entity is. A soldier's is its object's state.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Placement {
    /// The middle of its base.
    pub position: Vec3,
    /// How far it has turned left from looking along -z, in radians.
    pub facing: f32,
    /// What it points its weapon at.
    pub target: Vec3,
    /// The life in which it stands here. A respawn shows when this changes.
    pub life: u8,
}

impl Placement {
    /// Standing here and looking straight ahead.
    pub fn new(position: Vec3, facing: f32) -> Self {
        let ahead = Quat::from_rotation_y(facing) * Vec3::NEG_Z;
        Self { position, facing, target: position + Vec3::Y * 1.5 + ahead * 20.0, life: 0 }
    }

    /// From its own frame to the world's.
    pub fn rotation(&self) -> Quat {
        Quat::from_rotation_y(self.facing)
    }

    /// Where its shots start.
    pub fn shoulder(&self, stance: &Stance) -> Vec3 {
        self.position + Vec3::Y * (stance.height() - 0.3)
    }
}

/// The facing that looks along `direction`.
pub fn facing_of(direction: Vec3) -> f32 {
    f32::atan2(-direction.x, -direction.z)
}

/// All that a soldier's clip depends on. It travels as properties.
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
    /// What it holds.
    pub weapon: Weapon,
    /// Whether it is changing magazines.
    pub reloading: bool,
}

impl Stance {
    /// How tall the soldier is now.
    pub fn height(&self) -> f32 {
        if self.crouch { 1.26 } else { Soldier::HEIGHT }
    }
}

/// What a soldier is told to do, by a player or by the AI. Only the game that runs it has this.
#[derive(Clone, Copy, Debug, Default)]
pub struct Orders {
    /// The movement keys.
    pub keys: KeyState,
    /// Raise the weapon.
    pub aim: bool,
    /// Crouch.
    pub crouch: bool,
    /// Pull the trigger.
    pub fire: bool,
    /// Change magazines.
    pub reload: bool,
    /// Hold this.
    pub weapon: Weapon,
}

impl From<Stance> for Orders {
    /// Orders to carry on as it stands.
    fn from(Stance { crouch, weapon, .. }: Stance) -> Self {
        Self { crouch, weapon, ..Self::default() }
    }
}

/// Marks the soldier that this game's player steers.
#[derive(Clone, Copy, Debug)]
pub struct Steered;
