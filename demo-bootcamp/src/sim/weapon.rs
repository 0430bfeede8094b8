//! The weapons, and the streak that a shot leaves.

use macroquad::math::Vec3;
use serde::{Deserialize, Serialize};

/// What a soldier holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Weapon {
    /// Long and quick.
    #[default]
    Rifle,
    /// Short and slow.
    Pistol,
}

impl Weapon {
    /// What players call it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Rifle => "rifle",
            Self::Pistol => "pistol",
        }
    }

    /// The time between two shots.
    pub fn cooldown(self) -> f32 {
        match self {
            Self::Rifle => 0.12,
            Self::Pistol => 0.4,
        }
    }
}

/// A shot that can still be seen.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tracer {
    /// Where it ends. It starts at the muzzle, wherever that is drawn.
    pub to: Vec3,
    /// How long it has been shown.
    pub age: f32,
}

impl Tracer {
    /// Less than any cooldown, so a soldier needs only one tracer, however many shots it reports.
    pub const LIFETIME: f32 = 0.1;

    /// A shot that has just been fired.
    pub fn new(to: Vec3) -> Self {
        Self { to, age: 0.0 }
    }

    /// The same tracer `dt` later, unless it has faded.
    pub fn aged(self, dt: f32) -> Option<Self> {
        Some(Self { age: self.age + dt, ..self }).filter(|tracer| tracer.age < Self::LIFETIME)
    }
}
