//! A soldier, built from boxes around a pose.

use macroquad::math::Affine3A;
use macroquad::prelude::{Color, EulerRot, Quat, Vec3, vec3};
use roomwire::ActorId;

use super::animator::Pose;
use super::shapes::{bar, cuboid, disc};
use crate::sim::{Soldier, Tracer, Weapon, ground};

const UNIFORMS: [u32; 8] =
    [0x3f7fe0, 0xe04b3c, 0x3cb054, 0xf0b429, 0xa25fd6, 0x22b8b8, 0xf07c2c, 0xe86aa6];
const ABSENT: Color = Color::from_hex(0x9a9a9a);
const TROUSERS: Color = Color::from_hex(0x59634a);
const GEAR: Color = Color::from_hex(0x40463a);
const SKIN: Color = Color::from_hex(0xe8b58c);
const STEEL: Color = Color::from_hex(0x30333a);
const WOOD: Color = Color::from_hex(0x8a5a2e);
const FLASH: Color = Color::from_hex(0xffe94d);

const SIDES: [f32; 2] = [-1.0, 1.0];

/// The colour that tells an actor's soldier from the others.
fn uniform(actor: ActorId) -> Color {
    Color::from_hex(UNIFORMS[actor.0.wrapping_sub(1) as usize % UNIFORMS.len()])
}

/// Draws a soldier with its weapon and its tracer.
pub fn figure(soldier: &Soldier, pose: &Pose) {
    let placement = soldier.placement;
    let colour = if soldier.absence.is_some() { ABSENT } else { uniform(soldier.actor) };
    let root = frame(placement.position, placement.facing, 0.0);
    // Shouldering a weapon turns the left side towards the target.
    let torso = frame(pose.hips, -0.25 - 0.2 * pose.raised, -pose.lean);
    let neck = torso.transform_point3(Vec3::Y * 0.57);

    let sight = root.inverse().transform_point3(placement.target) - neck;
    // A target that is very near, or behind, must not twist the arms off.
    let ahead = (-sight.z).max(1.5);
    let (yaw, pitch) = ((-sight.x / ahead).atan().clamp(-0.5, 0.5), (sight.y / ahead).atan());

    legs(root, pose);
    trunk(root * torso, colour);
    head(root * frame(neck, yaw, pitch * 0.6), colour);

    let kick = soldier.tracer.map_or(0.0, |tracer| 1.0 - tracer.age / Tracer::LIFETIME);
    let (grip, support) = hold(soldier.weapon);
    let carried = vec3(0.14, -0.38, -0.22).lerp(grip + Vec3::Z * 0.05 * kick, pose.raised);
    let low = 1.0 - pose.raised;
    let swing = Quat::from_rotation_x(pitch * pose.raised);
    let hands = frame(neck + swing * carried, yaw + 0.7 * low, pitch * pose.raised - 0.4 * low);
    for (side, hand) in SIDES.into_iter().zip([support, Vec3::ZERO]) {
        let shoulder = torso.transform_point3(vec3(side * 0.26, 0.47, 0.0));
        arm(root, shoulder, hands.transform_point3(hand), side, colour);
    }
    let muzzle = weapon(root * hands, soldier.weapon);
    if let Some(Tracer { to, .. }) = soldier.tracer {
        bar(Affine3A::IDENTITY, muzzle, to, 0.015 + 0.02 * kick, FLASH);
        for end in [muzzle, to] {
            cuboid(frame(end, 0.8, 0.6), Vec3::ZERO, Vec3::splat(0.04 + 0.1 * kick), FLASH);
        }
    }
}

/// Draws the blob under a soldier. It is see-through, so it comes after everything solid.
pub fn shadow(soldier: &Soldier) {
    let feet = soldier.placement.position;
    let floor = ground::height_at(feet, 0.0).min(feet.y);
    let radius = 0.48 / (1.0 + 0.4 * (feet.y - floor));
    disc(vec3(feet.x, floor + 0.02, feet.z), radius, Color::new(0.0, 0.0, 0.0, 0.28));
}

fn frame(origin: Vec3, yaw: f32, pitch: f32) -> Affine3A {
    Affine3A::from_rotation_translation(Quat::from_euler(EulerRot::YXZ, yaw, pitch, 0.0), origin)
}

/// The knee or elbow between two ends, for bones of this `length` that bend `towards` somewhere.
fn joint(from: Vec3, to: Vec3, length: f32, towards: Vec3) -> Vec3 {
    let half = (to - from) / 2.0;
    let outwards = towards.reject_from_normalized(half.normalize_or_zero()).normalize_or_zero();
    from + half + outwards * (length * length - half.length_squared()).max(0.0).sqrt()
}

fn legs(root: Affine3A, pose: &Pose) {
    for (side, ankle) in SIDES.into_iter().zip(pose.ankles) {
        let hip = pose.hips + Vec3::X * side * 0.11;
        let knee = joint(hip, ankle, 0.43, vec3(side * 0.2, 0.0, -1.0));
        bar(root, hip, knee, 0.18, TROUSERS);
        bar(root, knee, ankle, 0.15, TROUSERS);
        cuboid(root, knee, Vec3::splat(0.17), GEAR);
        cuboid(root, ankle + vec3(0.0, -0.03, -0.05), vec3(0.16, 0.14, 0.3), STEEL);
    }
}

fn trunk(torso: Affine3A, colour: Color) {
    cuboid(torso, Vec3::Y * 0.03, vec3(0.41, 0.16, 0.25), GEAR);
    cuboid(torso, Vec3::Y * 0.33, vec3(0.43, 0.46, 0.24), colour);
    cuboid(torso, vec3(0.0, 0.25, -0.14), vec3(0.3, 0.16, 0.06), GEAR);
    cuboid(torso, vec3(0.0, 0.33, 0.18), vec3(0.29, 0.32, 0.13), TROUSERS);
}

fn head(neck: Affine3A, colour: Color) {
    cuboid(neck, Vec3::Y * 0.12, vec3(0.22, 0.25, 0.22), SKIN);
    cuboid(neck, vec3(0.0, 0.26, 0.0), vec3(0.28, 0.13, 0.29), colour);
    cuboid(neck, vec3(0.0, 0.16, 0.08), vec3(0.27, 0.1, 0.12), colour);
    cuboid(neck, vec3(0.0, 0.15, -0.11), vec3(0.18, 0.05, 0.03), STEEL);
}

fn arm(root: Affine3A, shoulder: Vec3, hand: Vec3, side: f32, colour: Color) {
    let elbow = joint(shoulder, hand, 0.29, vec3(side * 0.7, -1.0, 0.3));
    cuboid(root, shoulder, Vec3::splat(0.15), colour);
    bar(root, shoulder, elbow, 0.125, colour);
    bar(root, elbow, hand, 0.095, SKIN);
    cuboid(root, hand, Vec3::splat(0.1), GEAR);
}

/// When aiming: where the right hand is from the neck, and the left hand from the right.
fn hold(weapon: Weapon) -> (Vec3, Vec3) {
    match weapon {
        Weapon::Rifle => (vec3(0.17, -0.1, -0.27), vec3(-0.02, 0.0, -0.26)),
        Weapon::Pistol => (vec3(0.13, -0.03, -0.48), vec3(-0.06, -0.03, 0.0)),
    }
}

/// Draws a weapon around its grip, and returns where the muzzle is.
fn weapon(grip: Affine3A, weapon: Weapon) -> Vec3 {
    cuboid(grip, Vec3::ZERO, vec3(0.05, 0.14, 0.06), STEEL);
    let length = match weapon {
        Weapon::Rifle => {
            cuboid(grip, vec3(0.0, 0.06, 0.17), vec3(0.06, 0.11, 0.22), WOOD);
            cuboid(grip, vec3(0.0, 0.08, -0.32), vec3(0.075, 0.085, 0.22), WOOD);
            cuboid(grip, vec3(0.0, -0.03, -0.14), vec3(0.045, 0.18, 0.07), STEEL);
            cuboid(grip, vec3(0.0, 0.09, -0.55), vec3(0.035, 0.035, 0.3), STEEL);
            0.72
        }
        Weapon::Pistol => 0.24,
    };
    cuboid(grip, vec3(0.0, 0.09, -0.08), vec3(0.06, 0.075, 0.28), STEEL);
    grip.transform_point3(vec3(0.0, 0.09, -length))
}
