//! Running, jumping, falling and bumping into things.

use macroquad::math::{Quat, Vec3};

use super::soldier::RADIUS;
use super::{KeyState, Stance, ground};

const RUN_SPEED: f32 = 4.8;
const WALK_SPEED: f32 = 1.8;
const SNEAK_SPEED: f32 = 1.3;
const JUMP_SPEED: f32 = 6.2;
const GRAVITY: f32 = 16.0;

/// A long frame is cut into steps of at most this, so that it cannot skip over a crate's edge.
const LONGEST_STEP: f32 = 1.0 / 60.0;

/// A soldier's physical state.
#[derive(Clone, Copy, Debug)]
pub(super) struct Body {
    pub position: Vec3,
    pub in_air: bool,
    rising: f32,
}

impl Body {
    pub fn standing_at(position: Vec3) -> Self {
        Self { position, in_air: false, rising: 0.0 }
    }

    pub fn advance(&mut self, stance: Stance, facing: f32, dt: f32) {
        let speed = match stance {
            Stance { crouch: true, .. } => SNEAK_SPEED,
            Stance { keys, .. } if keys.contains(KeyState::WALK) => WALK_SPEED,
            _ => RUN_SPEED,
        };
        let direction = stance.keys.heading().map_or(Vec3::ZERO, |heading| heading.direction());
        let velocity = Quat::from_rotation_y(facing) * direction * speed;
        if stance.keys.contains(KeyState::JUMP) && !self.in_air {
            (self.rising, self.in_air) = (JUMP_SPEED, true);
        }
        let steps = (dt / LONGEST_STEP).ceil();
        for _ in 0..steps as u32 {
            self.slide(velocity * dt / steps);
            self.fall(dt / steps);
        }
    }

    /// Moves along one axis at a time, so that a soldier glides along what is in its way.
    fn slide(&mut self, by: Vec3) {
        for axis in [Vec3::X, Vec3::Z] {
            let next = ground::confine(self.position + by * axis);
            if ground::height_at(next, RADIUS) <= next.y {
                self.position = next;
            }
        }
    }

    fn fall(&mut self, dt: f32) {
        let floor = ground::height_at(self.position, RADIUS);
        // The step's average speed gives the same arc at every frame rate.
        self.position.y += (self.rising - GRAVITY * dt / 2.0) * dt;
        self.rising -= GRAVITY * dt;
        self.in_air = self.position.y > floor || self.rising > 0.0;
        if !self.in_air {
            (self.position.y, self.rising) = (floor, 0.0);
        }
    }
}
