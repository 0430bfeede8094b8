//! Looking over a soldier's shoulder. The line of sight is also the line of fire.

use macroquad::math::{EulerRot, Quat, Vec3, vec3};

use super::{Soldier, ground};

/// How quickly the view follows a change of stance: all but 1/e of it in 1/`EASE` seconds.
const EASE: f32 = 12.0;

/// How far the eye keeps from a solid, so that it does not see into it.
const CLEARANCE: f32 = 0.2;

/// Where the player looks from, and where to.
#[derive(Clone, Copy, Debug, Default)]
pub struct View {
    /// The eye.
    pub eye: Vec3,
    /// The line of sight, of length one.
    pub direction: Vec3,
    /// From 0 at ease to 1 when aiming.
    pub zoom: f32,
    /// The point of the line of sight that is beside the soldier's head.
    pub(super) shoulder: Vec3,
    stoop: f32,
}

impl View {
    pub(super) fn follow(&mut self, soldier: &Soldier, pitch: f32, dt: f32) {
        let blend = 1.0 - (-EASE * dt).exp();
        self.zoom += (f32::from(soldier.stance.aim) - self.zoom) * blend;
        self.stoop += (f32::from(soldier.stance.crouch) - self.stoop) * blend;

        let turn = Quat::from_euler(EulerRot::YXZ, soldier.placement.facing, pitch, 0.0);
        let head = soldier.placement.position + vec3(0.0, 1.85 - 0.45 * self.stoop, 0.0);
        self.direction = turn * Vec3::NEG_Z;
        self.shoulder = reach(head, turn * Vec3::X, 0.9);
        self.eye = reach(self.shoulder, -self.direction, 3.7 - 1.2 * self.zoom);
    }
}

/// The point `distance` along a ray, or as near to it as solids allow.
fn reach(from: Vec3, direction: Vec3, distance: f32) -> Vec3 {
    from + direction * (ground::free_distance(from, direction) - CLEARANCE).clamp(0.0, distance)
}
