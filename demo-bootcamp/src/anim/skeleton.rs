//! Fitting joints to a pose: the trunk turns to the target, the weapon goes where it should, and
//! arms and legs bend to reach.

use std::f32::consts::FRAC_PI_2;

use glam::{Affine3A, EulerRot, Quat, Vec2, Vec3, vec3};

use super::ease;
use super::pose::Pose;
use crate::sim::{Placement, Weapon};

const LEG_BONE: f32 = 0.43;
const ARM_BONE: f32 = 0.3;
/// From the sole to the ankle.
const ANKLE: f32 = 0.09;

/// What the upper body is doing.
pub(super) struct Hands {
    pub weapon: Weapon,
    /// The angles to the target: left, and up.
    pub aim: Vec2,
    pub raise: f32,
    pub kick: f32,
    /// How far through a reload it is, from 0 to 1.
    pub reload: f32,
}

/// An arm or a leg.
#[derive(Clone, Copy, Debug)]
pub struct Limb {
    /// The shoulder or the hip.
    pub root: Vec3,
    /// The elbow or the knee.
    pub joint: Vec3,
    /// The hand or the ankle.
    pub end: Vec3,
    /// The way that the joint points.
    pub bend: Vec3,
}

/// A soldier's joints in the world. Pairs are left, then right.
#[derive(Clone, Copy, Debug)]
pub struct Skeleton {
    /// Between the hips.
    pub pelvis: Affine3A,
    /// The waist, turned as the chest is.
    pub chest: Affine3A,
    /// The base of the neck, turned as the head is.
    pub head: Affine3A,
    /// The arms.
    pub arms: [Limb; 2],
    /// The legs.
    pub legs: [Limb; 2],
    /// The ankles, turned as the feet are.
    pub feet: [Affine3A; 2],
    /// The grip, with the barrel along -z.
    pub weapon: Affine3A,
    /// Which weapon that is.
    pub holds: Weapon,
    /// The top of the magazine, in the weapon or in the hand.
    pub magazine: Affine3A,
    /// Where the flash and the tracer start.
    pub muzzle: Vec3,
}

/// Where a weapon goes, from the base of the neck, and where things are on it, from its grip.
struct Hold {
    carried: (Vec3, Quat),
    aimed: Vec3,
    support: Vec3,
    magazine: Vec3,
    muzzle: Vec3,
    /// How far the chest turns aside, so that the supporting arm can reach.
    blade: f32,
}

fn turned(left: f32, up: f32, roll: f32) -> Quat {
    Quat::from_euler(EulerRot::YXZ, left, up, roll)
}

fn hold(weapon: Weapon) -> Hold {
    match weapon {
        Weapon::Rifle => Hold {
            carried: (vec3(0.17, -0.3, -0.22), turned(0.6, -0.22, 0.0)),
            aimed: vec3(0.15, -0.07, -0.3),
            support: vec3(0.0, 0.02, -0.27),
            magazine: vec3(0.0, 0.03, -0.14),
            muzzle: vec3(0.0, 0.09, -0.7),
            blade: -0.55,
        },
        Weapon::Pistol => Hold {
            carried: (vec3(0.07, -0.34, -0.33), turned(0.15, -0.7, 0.0)),
            aimed: vec3(0.09, 0.02, -0.53),
            support: vec3(-0.04, -0.03, 0.0),
            magazine: vec3(0.0, 0.02, 0.005),
            muzzle: vec3(0.0, 0.085, -0.24),
            blade: -0.15,
        },
    }
}

impl Skeleton {
    pub(super) fn fit(pose: &Pose, hands: &Hands, placement: &Placement) -> Self {
        let place = Affine3A::from_rotation_translation;
        // The dead tip over backwards about the heels, which slide out from under them.
        let tipped =
            place(Quat::from_rotation_x(pose.fall * FRAC_PI_2), vec3(0.0, 0.17, -0.6) * pose.fall);
        let root = place(placement.rotation(), placement.position) * tipped;

        let hold = hold(hands.weapon);
        let alive = 1.0 - pose.fall;
        let busy = ease(0.0, 0.15, hands.reload) - ease(0.85, 1.0, hands.reload);
        let raise = hands.raise * (1.0 - busy) * alive;
        let pelvis = place(turned(pose.hips, -0.3 * pose.lean, 0.0), pose.pelvis);
        let blade = hold.blade * (0.5 + 0.5 * raise) * alive;
        let bow = 0.4 * hands.aim.y - pose.lean + 0.05 * hands.kick;
        let trunk = turned(hands.aim.x, bow, 0.0)
            * Quat::from_rotation_y(blade + pose.swing + 0.15 * pose.hips);
        let chest = place(trunk, pelvis.transform_point3(Vec3::Y * 0.08));
        let neck = chest.transform_point3(Vec3::Y * 0.46);
        let gaze =
            turned(hands.aim.x + 0.7 * pose.fall, 0.8 * hands.aim.y - 0.4 * busy, -0.14 * raise);

        let carriage = turned(hands.aim.x + pose.swing, 0.5 * hands.aim.y, 0.0);
        let sights = turned(hands.aim.x, hands.aim.y, 0.0);
        let grip = (carriage * hold.carried.0).lerp(sights * hold.aimed, raise);
        let grip =
            neck + grip + sights * vec3(-0.04 * busy, 0.12 * busy, 0.06 * hands.kick - 0.06 * busy);
        let barrel = (carriage * hold.carried.1).slerp(sights, raise);
        let barrel = barrel * turned(-0.2 * busy, 0.09 * hands.kick + 0.7 * busy, -0.4 * busy);
        let weapon = place(
            barrel.slerp(turned(-1.4, 0.0, FRAC_PI_2), pose.fall),
            grip.lerp(vec3(0.62, 1.1, 0.08), pose.fall),
        );

        // A reload takes the magazine to the belt, and brings a full one back.
        let well = weapon.transform_point3(hold.magazine);
        let away = ease(0.2, 0.42, hands.reload) - ease(0.52, 0.76, hands.reload);
        let magazine = well.lerp(pelvis.transform_point3(vec3(-0.24, 0.08, -0.08)), away);
        let support = weapon.transform_point3(hold.support).lerp(magazine - Vec3::Y * 0.09, busy);
        let palms = [support.lerp(vec3(-0.55, 1.7, 0.1), pose.fall), weapon.translation.into()];

        let sides = [(0, -1.0), (1, 1.0)];
        let arms = sides.map(|(side, sign)| {
            let shoulder = chest.transform_point3(vec3(0.225 * sign, 0.385, 0.0));
            Limb::reach(shoulder, palms[side], trunk * vec3(0.6 * sign, -1.0, 0.3), ARM_BONE)
        });
        let legs = sides.map(|(side, sign)| {
            let hip = pelvis.transform_point3(vec3(0.1 * sign, -0.02, 0.0));
            let knee = Quat::from_rotation_y(pose.hips) * vec3(0.15 * sign, 0.2, -1.0);
            Limb::reach(hip, pose.feet[side] + Vec3::Y * ANKLE, knee, LEG_BONE)
        });
        let foot = |(side, sign): (usize, f32)| {
            root * place(turned(pose.hips - 0.12 * sign, -pose.toes[side], 0.0), legs[side].end)
        };
        Self {
            pelvis: root * pelvis,
            chest: root * chest,
            head: root * place(gaze, neck),
            arms: arms.map(|arm| arm.moved(root)),
            legs: legs.map(|leg| leg.moved(root)),
            feet: sides.map(foot),
            weapon: root * weapon,
            holds: hands.weapon,
            magazine: root * Affine3A { translation: magazine.into(), ..weapon },
            muzzle: (root * weapon).transform_point3(hold.muzzle),
        }
    }
}

impl Limb {
    /// Two bones of one length, from `root` to as near `goal` as they get, bent towards `hint`.
    fn reach(root: Vec3, goal: Vec3, hint: Vec3, bone: f32) -> Self {
        let span = (goal - root).clamp_length_max(2.0 * bone - 0.001);
        let bend = hint.reject_from(span).try_normalize().unwrap_or(Vec3::NEG_Z);
        let out = (bone * bone - span.length_squared() / 4.0).sqrt();
        Self { root, joint: root + span / 2.0 + bend * out, end: root + span, bend }
    }

    fn moved(self, by: Affine3A) -> Self {
        let [root, joint, end] =
            [self.root, self.joint, self.end].map(|at| by.transform_point3(at));
        Self { root, joint, end, bend: by.transform_vector3(self.bend) }
    }
}
