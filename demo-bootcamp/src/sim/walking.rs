//! Running, jumping and bumping into things.

use glam::{Vec3, Vec3Swizzles, vec3};
use hecs::Entity;

use super::space::{Bulk, STEP};
use super::{
    Collider, Down, KeyState, Layers, Orders, Placement, Sim, Soldier, Space, Stance,
    smoothing_factor,
};

const GRAVITY: f32 = 20.0;

/// A longer frame is cut into steps, so that nobody passes through a thin wall.
const LONGEST_STEP: f32 = 1.0 / 60.0;

/// How fast a soldier that this game runs is going.
#[derive(Clone, Copy, Debug, Default)]
pub struct Velocity(pub Vec3);

/// System: turns orders into a stance.
pub fn obey(sim: &mut Sim) {
    let query = sim.world.query_mut::<(&Orders, &Placement, &mut Stance)>();
    for (orders, placement, stance) in query {
        let has_no_headroom = stance.crouch && sim.space.blocks(placement.position, Soldier::BULK);
        stance.keys = orders.keys;
        stance.aim = orders.aim;
        stance.crouch = orders.crouch || has_no_headroom;
    }
}

/// System: moves each soldier that this game runs.
pub fn walk(sim: &mut Sim) {
    let mut standing =
        sim.world.query::<(Entity, &Placement)>().with::<&Soldier>().without::<&Down>();
    let crowd: Vec<_> = standing.iter().map(|(entity, at)| (entity, at.position)).collect();
    drop(standing);

    let steps = (sim.dt / LONGEST_STEP).ceil().max(1.0);
    type Walker<'a> = (&'a Soldier, &'a Collider, &'a mut Stance, &'a mut Velocity);
    let query = sim.world.query_mut::<(Entity, &mut Placement, Walker<'_>, Option<&Down>)>();
    for (entity, placement, (soldier, collider, stance, velocity), down) in query {
        let keys = if down.is_some() { KeyState::empty() } else { stance.keys };
        let heading = keys.heading().map_or(Vec3::ZERO, |heading| heading.direction());
        let mut wanted = placement.rotation() * heading * soldier.speed(stance);
        if down.is_none() && collider.mask.contains(Layers::SOLDIER) {
            wanted += separation_velocity(entity, placement.position, &crowd);
        }
        if keys.contains(KeyState::JUMP) && !stance.in_air {
            velocity.0.y = soldier.jump.0;
            stance.in_air = true;
        }
        let bulk = Bulk { radius: Soldier::RADIUS, height: stance.height(), mask: collider.mask };
        let mut body =
            Body { feet: placement.position, velocity: velocity.0, in_air: stance.in_air };
        for _ in 0..steps as u32 {
            body.slide(wanted, &sim.space, bulk, sim.dt / steps);
            body.fall(&sim.space, bulk, sim.dt / steps);
        }
        placement.position = body.feet;
        velocity.0 = body.velocity;
        stance.in_air = body.in_air;
    }
}

/// The velocity that takes a soldier out of those that it overlaps.
fn separation_velocity(me: Entity, feet: Vec3, crowd: &[(Entity, Vec3)]) -> Vec3 {
    let near = crowd.iter().filter(|(other, at)| *other != me && (at.y - feet.y).abs() < 1.2);
    let push = |(_, at): &(Entity, Vec3)| {
        let away = (feet - *at) * vec3(1.0, 0.0, 1.0);
        let overlap = (2.4 * Soldier::RADIUS - away.length()).max(0.0);
        away.try_normalize().unwrap_or(Vec3::X) * overlap * 20.0
    };
    near.map(push).sum::<Vec3>().clamp_length_max(8.0)
}

struct Body {
    feet: Vec3,
    velocity: Vec3,
    in_air: bool,
}

impl Body {
    fn slide(&mut self, wanted: Vec3, space: &Space, bulk: Bulk, dt: f32) {
        let grip = smoothing_factor(if self.in_air { 3.0 } else { 16.0 }, dt);
        // A crate may come back around a soldier, who must then be able to walk out of it.
        let mask = if space.blocks(self.feet, bulk) { bulk.mask - Layers::PROP } else { bulk.mask };
        // One axis at a time, so that a soldier slides along a wall.
        for axis in [0, 2] {
            self.velocity[axis] += (wanted[axis] - self.velocity[axis]) * grip;
            let mut moved = self.feet;
            moved[axis] += self.velocity[axis] * dt;
            match space.blocks(moved, Bulk { mask, ..bulk }) {
                true => self.velocity[axis] = 0.0,
                false => self.feet = moved,
            }
        }
        // A state that has stopped changing costs no traffic.
        if wanted == Vec3::ZERO && self.velocity.xz().length() < 0.05 {
            self.velocity *= Vec3::Y;
        }
    }

    fn fall(&mut self, space: &Space, bulk: Bulk, dt: f32) {
        let floor = space.floor(self.feet, bulk);
        if !self.in_air && self.feet.y - floor <= STEP {
            self.feet.y = floor;
            return;
        }
        let highest = space.ceiling(self.feet, bulk) - bulk.height - 0.001;
        self.feet.y += (self.velocity.y - GRAVITY * dt / 2.0) * dt;
        self.velocity.y -= GRAVITY * dt;
        if self.feet.y > highest {
            self.feet.y = highest;
            self.velocity.y = self.velocity.y.min(0.0);
        }
        self.in_air = self.feet.y > floor || self.velocity.y > 0.0;
        self.feet.y = self.feet.y.max(floor);
        if !self.in_air {
            self.velocity.y = 0.0;
        }
    }
}
