//! The `model` of a blueprint: a list of coloured solids.

use std::sync::{Arc, OnceLock};

use glam::{Affine3A, EulerRot, Quat};
use macroquad::color::{Color, WHITE};
use serde::Deserialize;

use super::mesh::{Meshes, Shape, mix};
use super::trimming::{self, Polygon, Solid};
use crate::sim::Placement;
use crate::sim::measure::{Point, Positive, Size};

#[derive(Clone, Debug, Deserialize)]
#[serde(transparent)]
pub struct Model {
    parts: Vec<Part>,
    /// Worked out when the first of its copies is drawn.
    #[serde(skip)]
    geometry: Arc<OnceLock<Geometry>>,
}

#[derive(Debug)]
struct Geometry {
    /// What can be seen of the parts.
    surface: Vec<(Polygon, Color)>,
    /// The faces of the largest solid.
    core: Vec<Polygon>,
}

#[derive(Clone, Debug, Deserialize)]
struct Part {
    #[serde(default)]
    shape: Shape,
    /// The middle of its base.
    #[serde(default)]
    at: Point,
    size: Size,
    colour: Paint,
    /// How wide its top is, against its base.
    taper: Option<Positive>,
    /// Degrees about x, y and z, around its base.
    #[serde(default)]
    tilt: Point,
    repeat: Option<Repeat>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
struct Repeat {
    count: u8,
    step: Point,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
struct Paint(Color);

impl TryFrom<String> for Paint {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let is_hex =
            |digits: &&str| digits.len() == 6 && digits.bytes().all(|b| b.is_ascii_hexdigit());
        let digits = text.strip_prefix('#').filter(is_hex);
        let number = digits.and_then(|digits| u32::from_str_radix(digits, 16).ok());
        let wrong = || format!("{text:?} is not a colour such as \"#b98a52\"");
        number.map(|number| Self(Color::from_hex(number))).ok_or_else(wrong)
    }
}

impl Model {
    /// Its triangles. `flash` whitens it, from 0 to 1.
    pub fn build(&self, placement: &Placement, flash: f32) -> Meshes {
        let mut meshes = Meshes::default();
        let entity = Affine3A::from_rotation_translation(placement.rotation(), placement.position);
        for (polygon, colour) in &self.geometry().surface {
            let corners = polygon.iter().map(|&corner| entity.transform_point3(corner));
            meshes.face(corners, mix(*colour, WHITE, flash));
        }
        meshes
    }

    /// Its largest solid, which stands for it in hiding what is behind.
    pub fn core(&self, placement: &Placement) -> Meshes {
        let mut meshes = Meshes::default();
        let entity = Affine3A::from_rotation_translation(placement.rotation(), placement.position);
        for polygon in &self.geometry().core {
            meshes.face(polygon.iter().map(|&corner| entity.transform_point3(corner)), WHITE);
        }
        meshes
    }

    fn geometry(&self) -> &Geometry {
        self.geometry.get_or_init(|| {
            let solids = self.solids();
            let largest = solids.iter().max_by(|a, b| a.area().total_cmp(&b.area()));
            let core = largest.into_iter().flat_map(Solid::polygons).cloned().collect();
            Geometry { surface: trimming::surface(&solids), core }
        })
    }

    pub(super) fn solids(&self) -> Vec<Solid> {
        let mut solids = Vec::new();
        for part in &self.parts {
            let [x, y, z] = part.tilt.0.to_array().map(f32::to_radians);
            let tilt = Quat::from_euler(EulerRot::YXZ, y, x, z);
            let repeat = part.repeat.unwrap_or(Repeat { count: 1, step: Point::default() });
            let taper = part.taper.map_or(1.0, |taper| taper.0);
            for copy in 0..repeat.count {
                let at = part.at.0 + repeat.step.0 * f32::from(copy);
                let frame = Affine3A::from_rotation_translation(tilt, at);
                let mut meshes = Meshes::default();
                meshes.solid(part.shape, frame, part.size.0, taper, part.colour.0);
                solids.push(Solid::new(&meshes, part.colour.0));
            }
        }
        solids
    }

    /// How far it reaches from its entity, at most.
    pub fn radius(&self) -> f32 {
        let reach = |part: &Part| {
            let row =
                part.repeat.map(|repeat| repeat.step.0 * f32::from(repeat.count.saturating_sub(1)));
            let furthest = part.at.0.length().max((part.at.0 + row.unwrap_or_default()).length());
            furthest + (part.size.0 * glam::vec3(0.5, 1.0, 0.5)).length()
        };
        self.parts.iter().map(reach).fold(0.0, f32::max)
    }

    /// The colours of its splinters.
    pub fn colours(&self) -> Vec<Color> {
        self.parts.iter().map(|part| part.colour.0).collect()
    }
}
