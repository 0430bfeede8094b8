//! The training ground: a walled square with crates in it.

use std::f64::consts::TAU;

use macroquad::math::{Vec3, vec3};
use roomwire::ActorId;

use super::Placement;

/// From the centre to a wall.
pub const HALF_WIDTH: f32 = 16.0;

/// How far a shot flies when nothing is in its way.
pub const RANGE: f32 = 60.0;

/// Higher than a jump from the tallest crate.
const CEILING: f32 = 5.0;

const SPAWN_RADIUS: f32 = 4.5;

/// A solid box whose sides follow the axes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Block {
    /// Its lowest corner.
    pub min: Vec3,
    /// Its highest corner.
    pub max: Vec3,
}

const fn block(x: f32, z: f32, width: f32, depth: f32, height: f32) -> Block {
    Block {
        min: vec3(x - width / 2.0, 0.0, z - depth / 2.0),
        max: vec3(x + width / 2.0, height, z + depth / 2.0),
    }
}

/// Cover. It stays clear of the middle, where new soldiers must see each other.
pub const CRATES: [Block; 10] = [
    block(-7.5, -3.0, 1.6, 1.6, 1.0),
    block(-9.1, -3.0, 1.6, 1.6, 1.9),
    block(7.5, 3.0, 1.6, 1.6, 1.0),
    block(9.1, 3.0, 1.6, 1.6, 1.9),
    block(5.5, -9.0, 4.0, 1.0, 1.0),
    block(-5.5, 9.0, 4.0, 1.0, 1.0),
    block(-6.0, -11.5, 2.0, 2.0, 1.9),
    block(6.0, 11.5, 2.0, 2.0, 1.9),
    block(11.5, -6.0, 1.0, 3.0, 1.0),
    block(-11.5, 6.0, 1.0, 3.0, 1.0),
];

/// The walls around the square.
pub const WALLS: [Block; 4] = {
    let (centre, length) = (HALF_WIDTH + 0.25, 2.0 * HALF_WIDTH);
    [
        block(0.0, -centre, length + 1.0, 0.5, 2.2),
        block(0.0, centre, length + 1.0, 0.5, 2.2),
        block(-centre, 0.0, 0.5, length, 2.2),
        block(centre, 0.0, 0.5, length, 2.2),
    ]
};

const FLOOR: Block = Block { min: vec3(-1e3, -1.0, -1e3), max: vec3(1e3, 0.0, 1e3) };

impl Block {
    /// Whether `point` is less than `margin` from being over, under or in it.
    pub fn spans(&self, point: Vec3, margin: f32) -> bool {
        let within = |at: f32, min: f32, max: f32| at > min - margin && at < max + margin;
        within(point.x, self.min.x, self.max.x) && within(point.z, self.min.z, self.max.z)
    }

    /// How far along a ray it begins, if the ray enters it.
    pub fn hit(&self, from: Vec3, direction: Vec3) -> Option<f32> {
        let (to_min, to_max) = ((self.min - from) / direction, (self.max - from) / direction);
        let (enters, leaves) = (to_min.min(to_max).max_element(), to_min.max(to_max).min_element());
        (0.0 <= enters && enters <= leaves).then_some(enters)
    }
}

/// How far a ray gets before the floor, a wall or a crate; at most [`RANGE`].
pub fn free_distance(from: Vec3, direction: Vec3) -> f32 {
    let solids = CRATES.iter().chain(&WALLS).chain([&FLOOR]);
    solids.filter_map(|solid| solid.hit(from, direction)).fold(RANGE, f32::min)
}

/// The height of the highest surface within `margin` of `point`.
pub fn height_at(point: Vec3, margin: f32) -> f32 {
    let under = CRATES.iter().filter(|block| block.spans(point, margin));
    under.map(|block| block.max.y).fold(0.0, f32::max)
}

/// The nearest place to `position` at which a soldier fits between the walls.
pub fn confine(position: Vec3) -> Vec3 {
    let edge = HALF_WIDTH - 0.6;
    position.clamp(vec3(-edge, 0.0, -edge), vec3(edge, CEILING, edge))
}

/// Where an actor's soldier starts: on a ring, facing its centre.
pub fn spawn(actor: ActorId) -> Placement {
    // Reversed bits count 0, 1/2, 1/4, 3/4, ...: each newcomer halves one of the widest gaps.
    let turns = f64::from(actor.0.wrapping_sub(1).reverse_bits()) / 2f64.powi(32);
    let facing = (turns * TAU) as f32;
    let position = vec3(facing.sin(), 0.0, facing.cos()) * SPAWN_RADIUS;
    Placement { position, facing, target: Vec3::Y }
}
