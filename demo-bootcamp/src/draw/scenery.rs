//! The training ground and the country around it.

use macroquad::math::Affine3A;
use macroquad::prelude::*;

use super::shapes::{cuboid, disc, patch};
use crate::sim::ground::{Block, CRATES, HALF_WIDTH, WALLS};

const SKY: Color = Color::from_hex(0x9ccbea);
const GRASS: Color = Color::from_hex(0x6f9450);
const SAND: [Color; 2] = [Color::from_hex(0xcdb98c), Color::from_hex(0xc4af81)];
const PAINT: Color = Color::from_hex(0xe6dcc0);
const CONCRETE: Color = Color::from_hex(0xb4b6b0);
const PLANKS: Color = Color::from_hex(0xb98346);
const BEAMS: Color = Color::from_hex(0x80562c);
const LEAVES: [Color; 2] = [Color::from_hex(0x437a44), Color::from_hex(0x5a8f48)];

const TILE: f32 = 2.0;

/// A camera with this vertical field of view, in degrees.
pub fn camera(eye: Vec3, direction: Vec3, degrees: f32) -> Camera3D {
    Camera3D {
        position: eye,
        target: eye + direction,
        up: Vec3::Y,
        fovy: degrees.to_radians(),
        z_near: 0.1,
        z_far: 200.0,
        ..Camera3D::default()
    }
}

/// The empty ground from a slowly circling eye, to put behind a menu.
pub fn backdrop(time: f32) {
    let eye = Quat::from_rotation_y(0.05 * time) * vec3(0.0, 5.0, 14.0);
    set_camera(&camera(eye, Vec3::Y * 2.0 - eye, 55.0));
    scenery();
    set_default_camera();
}

/// All that stands still.
pub fn scenery() {
    clear_background(SKY);
    for wall in WALLS {
        cuboid(Affine3A::IDENTITY, wall.min.lerp(wall.max, 0.5), wall.max - wall.min, CONCRETE);
    }
    CRATES.into_iter().for_each(wooden_crate);
    (0..28).for_each(tree);
    // Last and from the top down: what is hidden by then costs a software renderer little.
    disc(Vec3::Y * 0.01, 1.2, PAINT);
    let tiles = (2.0 * HALF_WIDTH / TILE) as usize;
    let centre = |index: usize| (index as f32 + 0.5) * TILE - HALF_WIDTH;
    for (x, z) in (0..tiles).flat_map(|x| (0..tiles).map(move |z| (x, z))) {
        patch(vec3(centre(x), 0.0, centre(z)), TILE, TILE, SAND[(x + z) % 2]);
    }
    patch(Vec3::Y * -0.1, 300.0, 300.0, GRASS);
}

fn wooden_crate(Block { min, max }: Block) {
    let (frame, size) = (Affine3A::from_translation(min.lerp(max, 0.5)), max - min);
    cuboid(frame, Vec3::ZERO, size - 0.06, PLANKS);
    let inset = (size - 0.14) / 2.0;
    for axis in 0..3 {
        let [along, u, v] = [0, 1, 2].map(|turn| Vec3::AXES[(axis + turn) % 3]);
        for edge in [u + v, u - v, -u - v, v - u] {
            cuboid(frame, edge * inset, along * size + (u + v) * 0.14, BEAMS);
        }
    }
}

fn tree(number: usize) {
    // Steps of the golden angle and ratio scatter the trees with no random numbers.
    let (angle, variety) = (number as f32 * 2.4, (number as f32 * 0.381).fract());
    let foot = vec3(0.0, 0.0, 26.0 + (number % 5) as f32 * 2.5);
    let frame = Affine3A::from_rotation_y(angle)
        * Affine3A::from_rotation_translation(Quat::from_rotation_y(variety * 3.0), foot);
    let trunk = 2.5 + 2.0 * variety;
    cuboid(frame, Vec3::Y * trunk / 2.0, vec3(0.5, trunk, 0.5), BEAMS);
    for (tier, width) in [3.4, 2.3, 1.2].into_iter().enumerate() {
        let centre = Vec3::Y * (trunk + 0.6 + 1.2 * tier as f32);
        cuboid(frame, centre, vec3(width, 1.2, width), LEAVES[number % 2]);
    }
}
