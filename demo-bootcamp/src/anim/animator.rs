//! Playing clips over time.

use std::f32::consts::{PI, TAU};

use glam::{Quat, Vec2, Vec3, Vec3Swizzles, vec2};

use super::pose::Pose;
use super::skeleton::Hands;
use super::{Clip, Gait, Skeleton, ease};
use crate::sim::{Placement, Stance, Weapon, facing_of, smoothing_factor};

/// The seconds that one clip takes to fade into the next.
const FADE: f32 = 0.16;
/// The seconds that a shot's kick and a landing last.
const KICK: f32 = 0.16;
const LANDING: f32 = 0.3;
/// How far a standing soldier twists before its feet follow, in radians.
const MOST_TWIST: f32 = 0.7;

/// A short animation that plays on top of any clip.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gesture {
    /// The weapon comes up and kicks.
    Fire,
    /// The free hand fetches a magazine.
    Reload,
    /// The knees give.
    Land,
}

#[derive(Clone, Copy, Debug)]
struct ClipLayer {
    clip: Clip,
    weight: f32,
    age: f32,
}

/// One soldier's animation.
#[derive(Clone, Debug)]
pub struct Animator {
    /// The clips that are fading out, and last the one that is playing.
    layers: Vec<ClipLayer>,
    /// How far through a stride the legs are. All clips share it, so a fade keeps in step.
    phase: f32,
    last: Placement,
    weapon: Weapon,
    /// Where the upper body points: left of the facing, and up.
    aim: Vec2,
    /// How far left of the facing the feet still point, and whether they are catching up.
    twist: f32,
    is_turning: bool,
    since_shot: f32,
    since_landing: f32,
    since_draw: f32,
    reloading_for: Option<f32>,
    /// How far a shot from the hip has brought the weapon up.
    readiness: f32,
}

impl Animator {
    /// Starts in the middle of whatever the soldier is doing.
    pub fn new(placement: &Placement, stance: &Stance, is_down: bool) -> Self {
        const LONG_AGO: f32 = 9.0;
        Self {
            layers: vec![ClipLayer { clip: Clip::of(stance, is_down), weight: 1.0, age: LONG_AGO }],
            phase: 0.0,
            last: *placement,
            weapon: stance.weapon,
            aim: Vec2::ZERO,
            twist: 0.0,
            is_turning: false,
            since_shot: LONG_AGO,
            since_landing: LONG_AGO,
            since_draw: LONG_AGO,
            reloading_for: None,
            readiness: 0.0,
        }
    }

    /// The clip that is playing.
    pub fn clip(&self) -> Clip {
        self.layers.last().expect("the playing clip is never removed").clip
    }

    /// The gesture that is playing.
    pub fn gesture(&self) -> Option<Gesture> {
        let playing = [
            (self.reloading_for.is_some(), Gesture::Reload),
            (self.since_shot < KICK, Gesture::Fire),
            (self.since_landing < LANDING, Gesture::Land),
        ];
        playing.into_iter().find_map(|(is_playing, gesture)| is_playing.then_some(gesture))
    }

    /// Starts the kick of a shot.
    pub fn fire(&mut self) {
        // The shot has left already, so the weapon must be all but there.
        self.since_shot = 0.0;
        self.readiness = self.readiness.max(0.85);
    }

    /// Lets `dt` pass, with the soldier as it is now.
    pub fn advance(&mut self, placement: &Placement, stance: &Stance, is_down: bool, dt: f32) {
        let clip = Clip::of(stance, is_down);
        let has_risen = self.clip().gait == Gait::Die && !is_down;
        if has_risen || placement.life != self.last.life {
            *self = Self::new(placement, stance, is_down);
        }
        for timer in [&mut self.since_shot, &mut self.since_landing, &mut self.since_draw] {
            *timer += dt;
        }
        if self.clip().gait == Gait::Jump && !stance.in_air {
            self.since_landing = 0.0;
        }
        if std::mem::replace(&mut self.weapon, stance.weapon) != stance.weapon {
            self.since_draw = 0.0;
        }
        let is_reloading = stance.reloading && !is_down;
        self.reloading_for = is_reloading.then(|| self.reloading_for.map_or(0.0, |time| time + dt));
        let readiness = if self.since_shot < 0.8 { 1.0 } else { 0.0 };
        self.readiness +=
            (readiness - self.readiness) * smoothing_factor(5.0 + 20.0 * readiness, dt);

        self.fade_to(clip, dt);
        self.step(placement, dt);
        self.aim = self.aim.lerp(aim_of(placement, stance), smoothing_factor(22.0, dt));
        self.last = *placement;
    }

    fn fade_to(&mut self, clip: Clip, dt: f32) {
        // Raising the weapon in mid-jump does not start the jump again.
        let age =
            self.layers.last().filter(|last| last.clip.gait == clip.gait).map(|last| last.age);
        let known = self.layers.iter().position(|layer| layer.clip == clip);
        let weight = known.map_or(0.0, |index| self.layers.remove(index).weight);
        let risen = (weight + dt / FADE).min(1.0);
        for layer in &mut self.layers {
            layer.weight *= (1.0 - risen) / (1.0 - weight).max(f32::EPSILON);
            layer.age += dt;
        }
        self.layers.retain(|layer| layer.weight > 0.001);
        self.layers.push(ClipLayer { clip, weight: risen, age: age.unwrap_or(0.0) + dt });
    }

    /// The legs go by distance and not by time, so a foot on the ground stays where it is.
    fn step(&mut self, placement: &Placement, dt: f32) {
        let turned = (placement.facing - self.last.facing + PI).rem_euclid(TAU) - PI;
        let stride = self.clip().gait.stride();
        if let Some(stride) = stride {
            // Against a wall it walks on the spot.
            let moved = placement.position.xz().distance(self.last.position.xz()).max(0.6 * dt);
            self.phase = (self.phase + moved / stride) % 1.0;
        }
        self.twist = (self.twist - turned).clamp(-1.4 * MOST_TWIST, 1.4 * MOST_TWIST);
        self.is_turning = self.twist.abs() > if self.is_turning { 0.05 } else { MOST_TWIST };
        if self.is_turning || !matches!(self.clip().gait, Gait::Stand | Gait::Crouch) {
            self.twist *= 1.0 - smoothing_factor(if stride.is_some() { 30.0 } else { 10.0 }, dt);
        }
    }

    /// The joints as they are now, in the world.
    pub fn skeleton(&self) -> Skeleton {
        let mut pose = Pose::default();
        let mut total = f32::EPSILON;
        for layer in &self.layers {
            total += layer.weight;
            pose = pose.blend(Pose::of(layer.clip, self.phase, layer.age), layer.weight / total);
        }
        let give = ease(0.0, 0.07, self.since_landing) - ease(0.07, LANDING, self.since_landing);
        pose.pelvis.y *= 1.0 - 0.22 * give;
        pose.lean += 0.25 * give;

        pose.hips += self.twist;
        pose.feet = pose.feet.map(|foot| Quat::from_rotation_y(self.twist) * foot);
        if self.is_turning {
            pose.feet[usize::from(self.twist > 0.0)].y += 0.12 * self.twist.abs();
        }

        let hands = Hands {
            weapon: self.weapon,
            aim: self.aim * (1.0 - pose.fall),
            raise: pose.raise.max(self.readiness) * ease(0.0, 0.3, self.since_draw),
            kick: 1.0 - ease(0.0, KICK, self.since_shot),
            reload: self.reloading_for.map_or(0.0, |time| time / self.weapon.specs().reload),
        };
        Skeleton::fit(&pose, &hands, &self.last)
    }
}

/// The angles from the shoulder to the target, as far as a spine allows.
fn aim_of(placement: &Placement, stance: &Stance) -> Vec2 {
    let way = placement.rotation().inverse() * (placement.target - placement.shoulder(stance));
    // A target at arm's length would swing the body about wildly.
    let way = way + Vec3::NEG_Z * (2.0 - way.length()).max(0.0);
    vec2(facing_of(way).clamp(-0.8, 0.8), way.y.atan2(way.xz().length()).clamp(-1.15, 1.15))
}
