//! Cutting away what is buried where a model's solids overlap. A container's rib is a slab right
//! through it, and a browser's software renderer shades all of that before it finds it hidden.

use glam::Vec3;
use macroquad::color::Color;

use super::mesh::{Meshes, Plane};

/// A face that is this near to a solid, in metres, touches it.
const TOUCHING: f32 = 0.001;

/// A cut face still reaches this far into the solid, so that no crack opens between them.
const OVERLAP: f32 = 0.02;

/// The square metres that a cut must save for each piece that it leaves.
const LEAST_SAVING: f32 = 0.08;

/// Only this many of a model's solids cut the others, so that the work grows in step with the model.
const MOST_CUTTERS: usize = 64;

/// The corners of a flat, convex face.
pub type Polygon = Vec<Vec3>;

/// A convex solid.
pub struct Solid {
    faces: Vec<(Polygon, Plane)>,
    colour: Color,
}

impl Solid {
    pub fn new(meshes: &Meshes, colour: Color) -> Self {
        let faces = meshes.faces().map(|face| (face.corners().collect(), face.plane()));
        Self { faces: faces.collect(), colour }
    }

    pub fn polygons(&self) -> impl Iterator<Item = &Polygon> {
        self.faces.iter().map(|(polygon, _)| polygon)
    }

    pub fn area(&self) -> f32 {
        self.polygons().map(|polygon| area(polygon)).sum()
    }

    fn is_clear_of(&self, polygon: &[Vec3], normal: Vec3) -> bool {
        self.faces.iter().any(|&(_, plane)| polygon.iter().all(|&it| is_outside(it, normal, plane)))
    }

    /// Pieces that cover all of a face that this solid does not hide, or `None` if cutting would
    /// save too little. They overlap, as pieces that only met would have cracks between them.
    fn cut(&self, polygon: &[Vec3], normal: Vec3) -> Option<Vec<Polygon>> {
        if self.is_clear_of(polygon, normal) {
            return None;
        }
        let mut pieces = Vec::new();
        for &(_, plane) in &self.faces {
            if polygon.iter().any(|&corner| is_outside(corner, normal, plane)) {
                pieces.push(clip(polygon, plane.sunk(OVERLAP)));
            }
        }
        let saving = area(polygon) - pieces.iter().map(|piece| area(piece)).sum::<f32>();
        (saving >= LEAST_SAVING * pieces.len() as f32).then_some(pieces)
    }
}

/// Faces that look from outside just as these solids do.
pub fn surface(solids: &[Solid]) -> Vec<(Polygon, Color)> {
    // The largest hide the most, and leave the fewest pieces for the others to cut.
    let mut largest_first: Vec<_> = solids.iter().collect();
    largest_first.sort_by(|a, b| b.area().total_cmp(&a.area()));
    largest_first.truncate(MOST_CUTTERS);
    let mut surface = Vec::new();
    for solid in solids {
        for (polygon, plane) in &solid.faces {
            let mut pieces = vec![polygon.clone()];
            for other in &largest_first {
                if !other.is_clear_of(polygon, plane.normal) {
                    let cut =
                        |piece: Polygon| other.cut(&piece, plane.normal).unwrap_or(vec![piece]);
                    pieces = pieces.into_iter().flat_map(cut).collect();
                }
            }
            surface.extend(pieces.into_iter().map(|piece| (piece, solid.colour)));
        }
    }
    surface
}

/// Judged from just in front, a face is hidden by a solid that lies against it.
fn is_outside(corner: Vec3, normal: Vec3, plane: Plane) -> bool {
    plane.height(corner + normal * TOUCHING) > TOUCHING / 10.0
}

/// The part of a polygon that is outside a plane.
fn clip(polygon: &[Vec3], plane: Plane) -> Polygon {
    let mut clipped = Vec::new();
    for (&from, &to) in polygon.iter().zip(polygon.iter().cycle().skip(1)) {
        let [start, end] = [from, to].map(|corner| plane.height(corner));
        if start > 0.0 {
            clipped.push(from);
        }
        if (start > 0.0) != (end > 0.0) {
            clipped.push(from.lerp(to, start / (start - end)));
        }
    }
    clipped
}

fn area(polygon: &[Vec3]) -> f32 {
    let fan = polygon.windows(2).map(|edge| (edge[0] - polygon[0]).cross(edge[1] - polygon[0]));
    fan.sum::<Vec3>().length() / 2.0
}

#[cfg(test)]
mod tests {
    use super::super::model::Model;
    use super::super::rays::hits;
    use super::*;
    use crate::sim::{Catalog, Placement, scatter};

    /// The solids of each built-in model, by its name.
    fn models() -> Vec<(String, Vec<Solid>)> {
        let catalog = Catalog::load(crate::draw::components(), None).unwrap();
        let firsts = catalog.placed().iter().filter(|placed| placed.key.ends_with("/0"));
        let solids = firsts.filter_map(|placed| {
            let entity = catalog.build(&placed.archetype, Placement::new(Vec3::ZERO, 0.0)).unwrap();
            Some((placed.archetype.name.to_string(), entity.get::<&Model>()?.solids()))
        });
        solids.collect()
    }

    fn untrimmed(solids: &[Solid]) -> Vec<(Polygon, Color)> {
        let faces = solids.iter().flat_map(|solid| {
            solid.faces.iter().map(|(polygon, _)| (polygon.clone(), solid.colour))
        });
        faces.collect()
    }

    fn built(faces: &[(Polygon, Color)]) -> Meshes {
        let mut meshes = Meshes::default();
        for (polygon, colour) in faces {
            meshes.face(polygon.iter().copied(), *colour);
        }
        meshes
    }

    #[test]
    fn every_model_looks_the_same_from_all_round() {
        let rng = &mut fastrand::Rng::with_seed(1);
        let models = models();
        assert!(models.len() > 10);
        for (name, solids) in models {
            let whole = built(&untrimmed(&solids));
            let trimmed = built(&surface(&solids));
            let [low, high] = whole.extent().unwrap();
            let mut seen = 0;
            for _ in 0..600 {
                let target = low + (high - low) * Vec3::from([(); 3].map(|()| rng.f32()));
                let way = Vec3::from([(); 3].map(|()| scatter(rng))).normalize();
                let eye = target - way * (low.distance(high) + 1.0);
                let Some(&(distance, colour)) = hits(whole.faces(), eye, way).first() else {
                    continue;
                };
                let is_same = |hit: &(f32, _)| (hit.0 - distance).abs() < 0.005 && hit.1 == colour;
                assert!(
                    hits(trimmed.faces(), eye, way).iter().any(is_same),
                    "{name}: {eye} to {target}"
                );
                seen += 1;
            }
            assert!(seen > 50, "{name} was met by {seen} rays");
        }
    }

    #[test]
    fn a_container_loses_the_insides_of_its_ribs() {
        let (_, solids) = models().into_iter().find(|(name, _)| name == "container-red").unwrap();
        let [before, after] = [untrimmed(&solids), surface(&solids)]
            .map(|faces| faces.iter().map(|(polygon, _)| area(polygon)).sum::<f32>());
        assert!(after < 0.4 * before, "{after} of {before} square metres");
    }
}
