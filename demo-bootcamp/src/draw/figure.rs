//! A soldier's body and weapon, hung on its skeleton.

use glam::{Affine3A, Vec3, vec3};
use macroquad::color::{BLACK, Color, WHITE};

use super::mesh::{Meshes, Shape, circle, frame_between, mix};
use crate::anim::{Limb, Skeleton};
use crate::net::assignment::Assignment;
use crate::sim::Weapon;

const PLAYERS: [u32; 8] =
    [0x2f7fe0, 0xe0452f, 0x2fae62, 0xf0b429, 0x9b59d0, 0x20b8c4, 0xf07fb0, 0xf07f29];
const BOT: u32 = 0x77855a;
const SKINS: [u32; 4] = [0xe8b48f, 0xb57d55, 0xf0c6a6, 0x80543a];

const TROUSERS: Color = Color::from_hex(0x565f4c);
const WEBBING: Color = Color::from_hex(0x3b4238);
const POUCH: Color = Color::from_hex(0x8c7f5c);
const BOOT: Color = Color::from_hex(0x332c27);
const STEEL: Color = Color::from_hex(0x30343a);
const STOCK: Color = Color::from_hex(0x8a5a30);

/// The colour of a soldier's jacket and helmet. Players are bright, and bots are drab.
pub fn uniform(assignment: Assignment) -> Color {
    Color::from_hex(match assignment {
        Assignment::Player(actor) => {
            PLAYERS[(actor.0 as usize + PLAYERS.len() - 1) % PLAYERS.len()]
        }
        Assignment::Bot(_) => BOT,
    })
}

struct FigureBuilder {
    meshes: Meshes,
    flash: f32,
    pixel: f32,
}

impl FigureBuilder {
    /// A solid whose base is at `at` in `frame`.
    fn add(
        &mut self,
        shape: Shape,
        frame: Affine3A,
        at: [f32; 3],
        size: [f32; 3],
        taper: f32,
        colour: Color,
    ) {
        let pixels = Vec3::from(size).max_element() / self.pixel;
        let shape = match shape {
            _ if pixels < 4.0 => return,
            Shape::Rounded | Shape::Pillow if pixels < 24.0 => Shape::Box,
            shape => shape,
        };
        let frame = frame * Affine3A::from_translation(at.into());
        self.meshes.solid(shape, frame, size.into(), taper, mix(colour, WHITE, self.flash));
    }

    fn block(&mut self, frame: Affine3A, at: [f32; 3], size: [f32; 3], colour: Color) {
        self.add(Shape::Box, frame, at, size, 1.0, colour);
    }

    /// Both bones of a limb, which is `widths` across at its root, its joint and its end.
    fn limb(&mut self, limb: &Limb, widths: [f32; 3], colour: Color) {
        for (bone, (from, to)) in
            [(limb.root, limb.joint), (limb.joint, limb.end)].into_iter().enumerate()
        {
            let wide = widths[bone];
            let narrow = widths[bone + 1];
            // It starts a little before its joint, so that a bend opens no gap.
            let rings =
                [(-0.3 * wide, 0.75 * wide), (0.05, wide), (from.distance(to) + 0.02, narrow)];
            let frame = frame_between(from, to, limb.bend);
            let colour = mix(colour, WHITE, self.flash);
            match wide / self.pixel < 12.0 {
                true => self.meshes.loft(
                    frame,
                    &circle::<4>(),
                    &[(rings[0].0, 1.2 * wide), rings[2]],
                    colour,
                ),
                false => self.meshes.loft(frame, &circle::<6>(), &rings, colour),
            }
        }
    }
}

/// The triangles of one soldier. `flash` whitens it, from 0 to 1. `pixel` is the size of a pixel
/// where it stands, in metres: detail that would not be seen is left out.
#[rustfmt::skip]
pub fn figure(bones: &Skeleton, assignment: Assignment, flash: f32, pixel: f32) -> Meshes {
    let mut body = FigureBuilder { meshes: Meshes::default(), flash, pixel };
    let jacket = uniform(assignment);
    let number = match assignment { Assignment::Player(actor) => actor.0 as usize, Assignment::Bot(number) => number.into() };
    let skin = Color::from_hex(SKINS[number % SKINS.len()]);

    body.add(Shape::Rounded, bones.pelvis, [0.0, -0.1, 0.0], [0.37, 0.18, 0.25], 0.92, TROUSERS);
    body.add(Shape::Rounded, bones.pelvis, [0.0, 0.05, 0.0], [0.37, 0.06, 0.26], 1.0, BOOT);
    body.add(Shape::Rounded, bones.chest, [0.0, -0.02, 0.0], [0.33, 0.46, 0.21], 1.25, jacket);
    body.block(bones.chest, [0.0, 0.1, -0.02], [0.28, 0.28, 0.26], WEBBING);
    body.block(bones.chest, [0.0, 0.09, -0.16], [0.24, 0.12, 0.06], POUCH);
    body.add(Shape::Pillow, bones.chest, [0.0, 0.09, 0.17], [0.27, 0.31, 0.15], 1.0, POUCH);
    for side in [-0.1, 0.1] {
        body.block(bones.chest, [side, 0.36, 0.0], [0.055, 0.095, 0.285], WEBBING);
    }

    body.block(bones.head, [0.0, -0.04, 0.0], [0.1, 0.1, 0.1], skin);
    body.add(Shape::Rounded, bones.head, [0.0, 0.03, -0.015], [0.17, 0.19, 0.19], 1.15, skin);
    body.block(bones.head, [0.0, 0.12, -0.09], [0.17, 0.05, 0.08], STEEL);
    body.add(Shape::Dome, bones.head, [0.0, 0.185, 0.0], [0.28, 0.135, 0.31], 1.0, jacket);
    body.add(Shape::Rounded, bones.head, [0.0, 0.16, -0.005], [0.275, 0.03, 0.32], 0.97, mix(jacket, BLACK, 0.35));
    body.add(Shape::Box, bones.head, [0.0, 0.08, 0.06], [0.245, 0.09, 0.15], 1.0, mix(jacket, BLACK, 0.2));

    for side in 0..2 {
let arm = &bones.arms[side];
let leg = &bones.legs[side];
        body.limb(arm, [0.155, 0.12, 0.085], jacket);
        body.block(frame_between(arm.end, arm.joint, arm.bend), [0.0, -0.06, 0.0], [0.085, 0.11, 0.085], BOOT);
        body.limb(leg, [0.22, 0.165, 0.125], TROUSERS);
        body.block(frame_between(leg.joint, leg.end, leg.bend), [0.0, -0.04, -0.06], [0.11, 0.14, 0.06], WEBBING);
        body.block(frame_between(leg.end, leg.joint, leg.bend), [0.0, -0.02, 0.0], [0.125, 0.15, 0.135], BOOT);
        body.add(Shape::Box, bones.feet[side], [0.0, -0.09, -0.055], [0.13, 0.09, 0.28], 0.85, BOOT);
    }

let gun = bones.weapon;
let magazine = bones.magazine;
    body.block(gun, [0.0, -0.06, 0.005], [0.04, 0.12, 0.055], STEEL);
    match bones.holds {
        Weapon::Rifle => {
            body.block(gun, [0.0, 0.04, -0.07], [0.055, 0.085, 0.32], STEEL);
            body.block(gun, [0.0, 0.0, 0.17], [0.045, 0.11, 0.18], STOCK);
            body.block(gun, [0.0, 0.05, -0.35], [0.06, 0.07, 0.24], STOCK);
            body.block(gun, [0.0, 0.075, -0.58], [0.028, 0.028, 0.24], STEEL);
            body.block(gun, [0.0, 0.125, -0.08], [0.035, 0.045, 0.12], BLACK);
            body.block(magazine, [0.0, -0.15, 0.0], [0.035, 0.17, 0.075], STEEL);
        }
        Weapon::Pistol => {
            body.block(gun, [0.0, 0.055, -0.09], [0.045, 0.055, 0.28], Color::from_hex(0x9aa0a8));
            body.block(magazine, [0.0, -0.1, 0.0], [0.03, 0.11, 0.04], STEEL);
        }
    }
    body.meshes
}

/// The middle of a ball that holds the figure, standing or fallen, and its radius.
pub fn bounds(feet: Vec3) -> (Vec3, f32) {
    (feet + vec3(0.0, 0.8, 0.0), 1.5)
}
