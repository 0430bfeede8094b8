//! Solid shapes: as a blueprint gives them, and as they stand in the world.

use std::f32::consts::FRAC_PI_2;

use glam::{Quat, Vec2, Vec3, Vec3Swizzles, vec3};
use serde::Deserialize;

use super::measure::{Point, Size};

bitflags::bitflags! {
    /// Kinds of solid. A collider is on some layers, and a mask says which ones count.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
    #[serde(from = "Vec<Layer>")]
    pub struct Layers: u8 {
        /// Walls, floors and cover.
        const SCENERY = 1;
        /// Crates and targets.
        const PROP = 1 << 1;
        /// Soldiers.
        const SOLDIER = 1 << 2;
        /// Unseen walls that keep soldiers in.
        const FENCE = 1 << 3;
    }
}

impl Layers {
    /// What stops a bullet.
    pub const BULLET: Self = Self::OPAQUE.union(Self::SOLDIER);
    /// What stops the camera, and a bot's sight.
    pub const OPAQUE: Self = Self::SCENERY.union(Self::PROP);
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Layer {
    Scenery,
    Prop,
    Soldier,
    Fence,
}

impl From<Vec<Layer>> for Layers {
    fn from(names: Vec<Layer>) -> Self {
        let bit = |name| match name {
            Layer::Scenery => Self::SCENERY,
            Layer::Prop => Self::PROP,
            Layer::Soldier => Self::SOLDIER,
            Layer::Fence => Self::FENCE,
        };
        names.into_iter().map(bit).collect()
    }
}

/// The `collider` of a blueprint.
#[derive(Clone, Debug, Deserialize)]
pub struct Collider {
    /// What it is.
    pub layers: Layers,
    /// What it bumps into when it walks.
    #[serde(default)]
    pub mask: Layers,
    /// Its shape.
    pub solids: Vec<Solid>,
}

/// A box or a ramp, relative to its entity.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Solid {
    /// The middle of its base.
    #[serde(default)]
    pub at: Point,
    /// Its size.
    pub size: Size,
    /// Whether it slopes from nothing at the back to its full height at the front.
    #[serde(default)]
    pub ramp: bool,
    /// Whether a hit here hurts more.
    #[serde(default)]
    pub weak_spot: bool,
}

impl Solid {
    /// Puts it in the world, at the nearest quarter turn and with its height times `squash`.
    pub fn place(&self, position: Vec3, facing: f32, squash: f32) -> Block {
        let turn = Quat::from_rotation_y((facing / FRAC_PI_2).round() * FRAC_PI_2);
        let scale = vec3(1.0, squash, 1.0);
        let base = position + turn * self.at.0 * scale;
        let size = (turn * self.size.0).abs() * scale;
        let min = base - size * vec3(0.5, 0.0, 0.5);
        let uphill = self.ramp.then(|| (turn * Vec3::NEG_Z).xz().round());
        Block { min, max: min + size, uphill }
    }
}

/// A box or a ramp in the world, square to its axes.
#[derive(Clone, Copy, Debug)]
pub struct Block {
    /// Its lowest corner.
    pub min: Vec3,
    /// Its highest corner.
    pub max: Vec3,
    uphill: Option<Vec2>,
}

impl Block {
    /// Its bounds, larger by `margin` on every side.
    pub fn grown(self, margin: f32) -> Self {
        Self { min: self.min - margin, max: self.max + margin, uphill: None }
    }

    /// Whether a point is inside its bounds.
    pub fn contains(&self, point: Vec3) -> bool {
        point.cmpge(self.min).all() && point.cmple(self.max).all()
    }

    /// Whether a square that reaches `radius` from `at` overlaps it, seen from above.
    pub fn underlies(&self, at: Vec2, radius: f32) -> bool {
        at.cmpgt(self.min.xz() - radius).all() && at.cmplt(self.max.xz() + radius).all()
    }

    /// The height of its top at the point nearest to `at`.
    pub fn top(&self, at: Vec2) -> f32 {
        let Some(gradient) = self.gradient() else { return self.max.y };
        let middle = (self.min + self.max) / 2.0;
        middle.y + gradient.dot(at.clamp(self.min.xz(), self.max.xz()) - middle.xz())
    }

    fn gradient(&self) -> Option<Vec2> {
        let size = self.max - self.min;
        self.uphill.map(|uphill| uphill * size.y / size.xz())
    }

    /// How far a ray goes before it comes within `margin`. One that starts inside enters at once.
    pub fn entered_by(&self, from: Vec3, direction: Vec3, margin: f32) -> Option<f32> {
        let mut enters = 0.0;
        let mut leaves = f32::INFINITY;
        // Each face keeps the part of the ray that is behind it.
        let mut clip = |outside_by: f32, outwards: f32| match outwards {
            0.0 if outside_by > 0.0 => leaves = f32::NEG_INFINITY,
            0.0 => {}
            ..0.0 => enters = f32::max(enters, -outside_by / outwards),
            _ => leaves = leaves.min(-outside_by / outwards),
        };
        for axis in 0..3 {
            clip(from[axis] - self.max[axis] - margin, direction[axis]);
            clip(self.min[axis] - from[axis] - margin, -direction[axis]);
        }
        if let Some(gradient) = self.gradient() {
            let normal = vec3(-gradient.x, 1.0, -gradient.y).normalize();
            clip(normal.dot(from - (self.min + self.max) / 2.0) - margin, normal.dot(direction));
        }
        (enters <= leaves).then_some(enters)
    }
}
