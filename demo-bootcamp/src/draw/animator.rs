//! Playing clips. A clip is a handful of numbers, and fading between two is blending them.

use std::f32::consts::{PI, TAU};

use macroquad::math::{Vec3, vec3};
use roomwire::motion::Interpolate;

use crate::sim::{Clip, Gait};

/// How quickly one clip fades into the next: all but 1/e of the way in 1/`FADE` seconds.
const FADE: f32 = 14.0;

/// How long the weapon stays up after a shot.
const READY_TIME: f32 = 0.6;

/// The numbers that make a clip.
#[derive(Clone, Copy, Debug)]
struct Style {
    /// The height of the hips.
    hips: f32,
    /// How far the back bends forwards.
    lean: f32,
    /// How far, and which way, a foot swings from its rest.
    stride: Vec3,
    /// How high a swinging foot rises.
    lift: f32,
    /// How far both feet are pulled up.
    tuck: f32,
    /// Pairs of steps a second.
    cadence: f32,
}

impl Style {
    const STAND: Self =
        Self { hips: 0.94, lean: 0.03, stride: Vec3::ZERO, lift: 0.0, tuck: 0.0, cadence: 0.4 };
    const CROUCH: Self = Self { hips: 0.52, lean: 0.42, ..Self::STAND };

    fn of(gait: Gait) -> Self {
        // Side steps are shorter, or the legs would cross.
        let stride = |direction: Vec3, reach: f32| direction * vec3(0.6, 0.0, 1.0) * reach;
        match gait {
            Gait::Stand => Self::STAND,
            Gait::Crouch => Self::CROUCH,
            Gait::Jump => Self { tuck: 0.32, lean: 0.15, ..Self::STAND },
            Gait::Walk(heading) => {
                let stride = stride(heading.direction(), 0.3);
                Self { hips: 0.9, stride, lift: 0.1, cadence: 1.3, ..Self::STAND }
            }
            Gait::Run(heading) => {
                let (stride, lean) = (stride(heading.direction(), 0.5), -heading.direction().z);
                let lean = 0.08 + 0.17 * lean;
                Self { hips: 0.84, lean, stride, lift: 0.3, cadence: 1.9, ..Self::STAND }
            }
            Gait::Sneak(heading) => {
                let stride = stride(heading.direction(), 0.26);
                Self { hips: 0.56, stride, lift: 0.08, cadence: 1.2, ..Self::CROUCH }
            }
        }
    }

    fn blend(self, to: Self, t: f32) -> Self {
        let numbers = |style: Self| [style.hips, style.lean, style.lift, style.tuck, style.cadence];
        let [hips, lean, lift, tuck, cadence] = numbers(self).interpolate(&numbers(to), t);
        Self { hips, lean, lift, tuck, cadence, stride: self.stride.lerp(to.stride, t) }
    }
}

/// A figure at one instant, in the soldier's own frame.
#[derive(Clone, Copy, Debug)]
pub struct Pose {
    /// The middle of the hips.
    pub hips: Vec3,
    /// How far the back bends forwards.
    pub lean: f32,
    /// The left and the right ankle.
    pub ankles: [Vec3; 2],
    /// From 0 with the weapon carried low to 1 with it on the target.
    pub raised: f32,
}

/// One soldier's place in its animation.
#[derive(Debug)]
pub struct Animator {
    clip: Clip,
    style: Style,
    raised: f32,
    phase: f32,
    since_shot: f32,
}

impl Animator {
    /// Starts in `clip` with no fade, so that a late joiner sees the right pose at once.
    pub fn new(clip: Clip) -> Self {
        let (style, raised) = (Style::of(clip.gait), f32::from(clip.aim));
        Self { clip, style, raised, phase: 0.0, since_shot: READY_TIME }
    }

    /// The clip that is playing.
    pub fn clip(&self) -> Clip {
        self.clip
    }

    /// Plays `clip` for `dt`, and returns the pose that this leads to.
    pub fn play(&mut self, clip: Clip, firing: bool, dt: f32) -> Pose {
        let fade = 1.0 - (-FADE * dt).exp();
        self.clip = clip;
        self.style = self.style.blend(Style::of(clip.gait), fade);
        self.phase = (self.phase + TAU * self.style.cadence * dt) % TAU;
        self.since_shot = if firing { 0.0 } else { self.since_shot + dt };
        let ready = f32::from(clip.aim || self.since_shot < READY_TIME);
        self.raised = if firing { 1.0 } else { self.raised.interpolate(&ready, fade) };
        self.pose()
    }

    fn pose(&self) -> Pose {
        let Style { hips, lean, stride, lift, tuck, .. } = self.style;
        let ankle = |side: f32, phase: f32| {
            let rest = vec3(side * (0.13 + stride.x.abs() / 3.0), 0.1 + tuck, side * tuck / 2.0);
            rest + stride * phase.sin() + Vec3::Y * lift * phase.cos().max(0.0)
        };
        let bob = (0.006 + lift / 10.0) * (2.0 * self.phase).cos();
        Pose {
            // The hips move back as the back bends, which keeps the weight over the feet.
            hips: vec3(0.0, hips + bob, lean * 0.35),
            lean,
            ankles: [ankle(-1.0, self.phase), ankle(1.0, self.phase + PI)],
            raised: self.raised,
        }
    }
}
