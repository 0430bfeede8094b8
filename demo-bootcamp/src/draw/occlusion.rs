//! Leaving out faces that are turned away, or are behind something large. A browser's software
//! renderer shades every pixel that it is given, hidden or not.

use glam::Vec3;

use super::mesh::{Face, Meshes, Plane};

/// The camera cuts open what is nearer than this, in metres, so that hides nothing.
const NEAREST: f32 = 0.35;

/// A solid whose diagonal is less than this share of its distance hides too little to pay.
const SMALLEST: f32 = 0.15;

/// How far behind a solid's front the hiding starts, so that it does not hide itself.
const DEPTH: f32 = 0.01;

/// The space that one convex solid hides: all that is inside each of these planes.
struct Hidden(Vec<Plane>);

impl Hidden {
    fn behind(solid: &Meshes, eye: Vec3) -> Option<Self> {
        let [low, high] = solid.extent()?;
        let is_small = low.distance(high) < SMALLEST * eye.distance(eye.clamp(low, high));
        if is_small || solid.faces().all(|face| face.plane().height(eye) < NEAREST) {
            return None;
        }
        let fronts: Vec<_> = solid.faces().filter(|face| face.is_turned_to(eye)).collect();
        let edges: Vec<_> = fronts.iter().flat_map(|face| face.edges()).collect();
        let outline = edges.iter().filter(|&&(from, to)| !edges.contains(&(to, from)));
        let sides = outline.map(|&(from, to)| {
            Plane::through(eye, (from - eye).cross(to - from).normalize_or_zero())
        });
        Some(Self(sides.chain(fronts.iter().map(|face| face.plane().sunk(DEPTH))).collect()))
    }

    /// Whether it may reach into a box, given the lowest and the highest corner of that.
    fn meets(&self, [low, high]: [Vec3; 2]) -> bool {
        self.0.iter().all(|plane| {
            plane.height(Vec3::select(plane.normal.cmpgt(Vec3::ZERO), low, high)) < 0.0
        })
    }

    fn holds(&self, face: Face<'_>) -> bool {
        face.corners().all(|corner| self.0.iter().all(|plane| plane.height(corner) < 0.0))
    }
}

/// What can be seen from one place.
pub struct Occlusion {
    eye: Vec3,
    hidden: Vec<Hidden>,
}

impl Occlusion {
    /// Among these solids, each of which is convex and will be drawn.
    pub fn new<'a>(eye: Vec3, solids: impl Iterator<Item = &'a Meshes>) -> Self {
        Self { eye, hidden: solids.filter_map(|solid| Hidden::behind(solid, eye)).collect() }
    }

    /// Those of their faces that may be seen, in the same order.
    pub fn visible<'a>(&self, surfaces: &[&'a Meshes]) -> Vec<Face<'a>> {
        let mut visible = Vec::new();
        for surface in surfaces {
            let Some(extent) = surface.extent() else { continue };
            let hidden: Vec<_> = self.hidden.iter().filter(|space| space.meets(extent)).collect();
            visible.extend(surface.faces().filter(|&face| {
                face.is_turned_to(self.eye) && !hidden.iter().any(|space| space.holds(face))
            }));
        }
        visible
    }
}

#[cfg(test)]
mod tests {
    use glam::{Affine3A, vec3};
    use macroquad::color::WHITE;

    use super::super::mesh::Shape;
    use super::super::model::Model;
    use super::super::rays::hits;
    use super::*;
    use crate::sim::{Catalog, Placement, scatter};

    fn block(at: Vec3, size: Vec3) -> Meshes {
        let mut meshes = Meshes::default();
        meshes.solid(Shape::Box, Affine3A::from_translation(at), size, 1.0, WHITE);
        meshes
    }

    #[test]
    fn a_wall_hides_what_is_wholly_behind_it_unless_the_camera_cuts_it_open() {
        let wall = block(Vec3::ZERO, vec3(6.0, 2.0, 0.5));
        let faces_seen = |eye_z: f32, at: Vec3| {
            let occlusion = Occlusion::new(vec3(0.0, 0.5, eye_z), [&wall].into_iter());
            occlusion.visible(&[&block(at, Vec3::ONE)]).len()
        };
        assert_eq!(faces_seen(5.0, vec3(0.0, 0.0, -2.0)), 0);
        assert_eq!(faces_seen(5.0, vec3(0.0, 0.0, 2.0)), 1, "in front");
        assert_eq!(faces_seen(5.0, vec3(3.7, 0.0, -2.0)), 1, "its front sticks out");
        assert_eq!(faces_seen(0.35, vec3(0.0, 0.0, -2.0)), 1, "against the wall");
    }

    #[test]
    fn the_yard_looks_the_same_without_a_good_part_of_its_fronts() {
        let mut world = hecs::World::new();
        Catalog::load(crate::draw::components(), None).unwrap().build_placed(&mut world, |_| true);
        let things = world.query_mut::<(&Model, &Placement)>().into_iter();
        let (surfaces, cores): (Vec<_>, Vec<_>) =
            things.map(|(model, at)| (model.build(at, 0.0), model.core(at))).unzip();
        let surfaces: Vec<_> = surfaces.iter().collect();
        let rng = &mut fastrand::Rng::with_seed(1);
        let mut fronts = 0;
        let mut kept = 0;
        for _ in 0..30 {
            let eye = vec3(23.0 * scatter(rng), 0.5 + 2.5 * rng.f32(), 23.0 * scatter(rng));
            let all = Occlusion::new(eye, std::iter::empty()).visible(&surfaces);
            let visible = Occlusion::new(eye, cores.iter()).visible(&surfaces);
            for _ in 0..30 {
                let way = (all[rng.usize(..all.len())].middle() - eye).normalize();
                let first = |faces: &[Face<'_>]| hits(faces.to_vec(), eye, way).first().copied();
                assert_eq!(first(&visible), first(&all), "from {eye} along {way}");
            }
            fronts += all.len();
            kept += visible.len();
        }
        assert!(kept < fronts * 3 / 4, "{kept} of {fronts}");
    }
}
