//! The clips themselves. Each is a function from time to a few numbers that blend well.

use std::f32::consts::{FRAC_PI_2, PI, TAU};

use glam::{Quat, Vec3, vec3};

use super::{Clip, Gait, ease};
use crate::sim::{Heading, facing_of};

/// A body in the soldier's own frame: x to its right, y up, and z behind it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Pose {
    pub pelvis: Vec3,
    /// How far the hips turn left, in radians.
    pub hips: f32,
    /// How far the trunk leans forwards, in radians.
    pub lean: f32,
    /// How far the shoulders swing left with the stride, in radians.
    pub swing: f32,
    /// The soles, left and right.
    pub feet: [Vec3; 2],
    /// How far each foot points down, in radians.
    pub toes: [f32; 2],
    /// From 0 with the weapon carried to 1 with it at the eye.
    pub raise: f32,
    /// From 0 upright to 1 flat on its back.
    pub fall: f32,
}

/// How a gait steps.
struct Steps {
    /// The metres covered by a left and a right step.
    stride: f32,
    /// The share of the time that a foot is on the ground.
    contact: f32,
    lift: f32,
    pelvis: f32,
    bounce: f32,
    lean: f32,
}

impl Gait {
    fn steps(self) -> Option<(Heading, Steps)> {
        let (heading, [stride, contact, lift, pelvis, bounce, lean]) = match self {
            Self::Walk(heading) => (heading, [1.35, 0.52, 0.12, 0.90, -0.018, 0.06]),
            Self::Run(heading) => (heading, [2.9, 0.27, 0.36, 0.88, 0.035, 0.24]),
            Self::Sneak(heading) => (heading, [1.05, 0.55, 0.1, 0.52, -0.012, 0.62]),
            _ => return None,
        };
        // Steps are shorter sideways, and shorter still backwards.
        let forwards = -heading.direction().z;
        let stride = stride * (0.88 + 0.12 * forwards);
        let lift = lift * (0.75 + 0.25 * forwards);
        let lean =
            if matches!(self, Self::Sneak(_)) { lean } else { lean * (0.3 + 0.7 * forwards) };
        Some((heading, Steps { stride, contact, lift, pelvis, bounce, lean }))
    }

    /// The metres that one cycle covers, if it goes anywhere.
    pub(super) fn stride(self) -> Option<f32> {
        self.steps().map(|(_, steps)| steps.stride)
    }
}

impl Pose {
    /// A clip, `age` seconds after it began and `phase` of the way through a stride.
    pub fn of(clip: Clip, phase: f32, age: f32) -> Self {
        let breath = (age * 2.2).sin();
        let pose = match clip.gait {
            gait if let Some((heading, steps)) = gait.steps() => stepping(heading, &steps, phase),
            Gait::Crouch => Self {
                pelvis: vec3(0.0, 0.46 + 0.004 * breath, 0.14),
                hips: -0.3,
                lean: 0.5,
                feet: [vec3(-0.15, 0.0, -0.22), vec3(0.17, 0.06, 0.3)],
                toes: [0.0, 0.8],
                ..Self::default()
            },
            Gait::Jump => {
                let tuck = ease(0.0, 0.2, age) - 0.7 * ease(0.35, 0.7, age);
                Self {
                    pelvis: vec3(0.0, 0.94, 0.0),
                    lean: 0.18 * tuck,
                    feet: [vec3(-0.12, 0.42, -0.2), vec3(0.12, 0.26, 0.28)]
                        .map(|foot| foot * vec3(1.0, tuck, 1.0)),
                    toes: [0.3, 0.8],
                    ..Self::default()
                }
            }
            Gait::Die => {
                let buckle = ease(0.0, 0.25, age) - ease(0.35, 0.8, age);
                let fall = ease(0.1, 0.75, age);
                Self {
                    pelvis: vec3(0.0, 0.93 - 0.3 * buckle, 0.0),
                    lean: 0.5 * buckle,
                    feet: [vec3(-0.24, 0.0, 0.0), vec3(0.2, 0.2 * fall, 0.03)],
                    toes: [0.5 * fall, 0.9 * fall],
                    fall,
                    ..Self::default()
                }
            }
            _ => Self {
                pelvis: vec3(0.0, 0.925 + 0.004 * breath, 0.0),
                hips: -0.25,
                lean: 0.03 + 0.012 * breath,
                feet: [vec3(-0.15, 0.0, -0.1), vec3(0.16, 0.0, 0.1)],
                ..Self::default()
            },
        };
        if clip.aim { pose.aiming() } else { pose }
    }

    /// Lower, steadier, and with the weapon up.
    fn aiming(self) -> Self {
        let pelvis = self.pelvis - Vec3::Y * 0.025;
        Self { pelvis, lean: self.lean * 0.7 + 0.1, swing: self.swing * 0.2, raise: 1.0, ..self }
    }

    pub fn blend(self, to: Self, t: f32) -> Self {
        let mix = |from: f32, to: f32| from + (to - from) * t;
        Self {
            pelvis: self.pelvis.lerp(to.pelvis, t),
            hips: mix(self.hips, to.hips),
            lean: mix(self.lean, to.lean),
            swing: mix(self.swing, to.swing),
            feet: [0, 1].map(|side| self.feet[side].lerp(to.feet[side], t)),
            toes: [0, 1].map(|side| mix(self.toes[side], to.toes[side])),
            raise: mix(self.raise, to.raise),
            fall: mix(self.fall, to.fall),
        }
    }
}

fn stepping(heading: Heading, steps: &Steps, phase: f32) -> Pose {
    let way = heading.direction();
    // The hips turn most of the way along the path, or against it when backing, so that the legs
    // pass each other and do not cross.
    let is_backing = way.z > 0.1;
    let hips = facing_of(if is_backing { -way } else { way }) * (1.0 / FRAC_PI_2);
    let reach = steps.stride * steps.contact / 2.0;

    let foot = |side: f32, phase: f32| {
        let beside = Quat::from_rotation_y(hips) * Vec3::X * side * 0.11;
        let (along, height, toe) = if phase < steps.contact {
            // On the ground it goes back exactly as fast as the body goes on.
            let t = phase / steps.contact;
            (reach * (1.0 - 2.0 * t), 0.0, 0.0)
        } else {
            let t = (phase - steps.contact) / (1.0 - steps.contact);
            let follow_through = steps.lift * 0.45 * (t * TAU).sin();
            let along = reach * (2.0 * ease(0.0, 1.0, t) - 1.0) - follow_through;
            let toe = if is_backing { 0.4 } else { steps.lift * 5.0 * (0.75 - t) };
            (
                along,
                steps.lift * (t.powf(0.75) * PI).sin().max(0.0),
                toe * (t * PI).sin().max(0.0).sqrt(),
            )
        };
        (beside + way * along + Vec3::Y * height, toe)
    };
    let left = foot(-1.0, phase);
    let right = foot(1.0, (phase + 0.5) % 1.0);
    let bob = -steps.bounce * ((phase - steps.contact / 2.0) * 2.0 * TAU).cos();
    Pose {
        pelvis: vec3(0.0, steps.pelvis + bob, steps.lean * 0.15),
        hips: hips - 0.12 * (phase * TAU).cos(),
        lean: steps.lean,
        swing: steps.lift * 0.5 * (phase * TAU).cos(),
        feet: [left.0, right.0],
        toes: [left.1, right.1],
        ..Pose::default()
    }
}
