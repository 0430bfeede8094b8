//! Leaving out what the camera cannot see. macroquad sends every triangle again in every frame, so
//! that is much of a frame's cost on a phone, or in software.

use std::collections::BTreeMap;

use glam::{Mat4, Vec3, Vec3Swizzles, Vec4};

use super::mesh::Meshes;

/// The space that a picture shows.
#[derive(Clone, Copy, Debug)]
pub struct Frustum {
    /// Its four sides, each as a plane whose normal points inwards.
    sides: [Vec4; 4],
}

impl Frustum {
    /// That of a camera's projection and view.
    pub fn of(matrix: Mat4) -> Self {
        let [x, y, w] = [0, 1, 3].map(|row| matrix.row(row));
        Self { sides: [w + x, w - x, w + y, w - y].map(|side| side / side.truncate().length()) }
    }

    /// Whether a ball may reach into it.
    pub fn meets_ball(&self, middle: Vec3, radius: f32) -> bool {
        self.sides.iter().all(|side| side.dot(middle.extend(1.0)) >= -radius)
    }

    /// Whether any of these faces may.
    pub fn meets(&self, meshes: &Meshes) -> bool {
        let Some([low, high]) = meshes.extent() else { return false };
        self.sides.iter().all(|side| {
            let innermost = Vec3::select(side.truncate().cmpgt(Vec3::ZERO), high, low);
            side.dot(innermost.extend(1.0)) >= 0.0
        })
    }
}

/// Scenery that is too wide to be seen whole, cut into squares.
pub struct Tiles {
    side: f32,
    tiles: BTreeMap<[i32; 2], Meshes>,
}

impl Tiles {
    /// With squares of so many metres.
    pub fn new(side: f32) -> Self {
        Self { side, tiles: BTreeMap::new() }
    }

    /// The square to add something at this place to. It may stick out of that.
    pub fn at(&mut self, place: Vec3) -> &mut Meshes {
        self.tiles.entry((place.xz() / self.side).floor().as_ivec2().to_array()).or_default()
    }

    /// The squares that may be seen. The nearest come first, so that what they hide costs nothing.
    pub fn seen(&self, frustum: &Frustum, eye: Vec3) -> Vec<&Meshes> {
        let mut seen: Vec<_> = self.tiles.values().filter(|tile| frustum.meets(tile)).collect();
        let distance = |[low, high]: [Vec3; 2]| eye.distance((low + high) / 2.0) as u32;
        seen.sort_by_key(|tile| tile.extent().map(distance));
        seen
    }
}

#[cfg(test)]
mod tests {
    use glam::{Quat, Vec4Swizzles, vec3};

    use super::super::landscape;
    use super::*;

    #[test]
    fn all_scenery_in_the_picture_is_kept_and_most_of_the_rest_is_not() {
        let scenery = landscape::outskirts();
        let all: usize = scenery.tiles.values().map(|tile| tile.corners().count()).sum();
        for (turn, aspect) in (0..12_u8).zip([0.5, 1.8].into_iter().cycle()) {
            let eye = vec3(f32::from(turn) * 3.0 - 18.0, 2.0, 5.0);
            let direction = Quat::from_rotation_y(turn.into()) * vec3(0.0, -0.1, 1.0);
            let matrix = Mat4::perspective_rh_gl(1.0, aspect, 0.12, 480.0)
                * Mat4::look_to_rh(eye, direction, Vec3::Y);
            let is_shown = |corner: &Vec3| {
                let seen = matrix * corner.extend(1.0);
                seen.xy().abs().max_element() < seen.w
            };
            let frustum = Frustum::of(matrix);
            let kept: Vec<_> =
                scenery.seen(&frustum, eye).into_iter().flat_map(Meshes::corners).collect();
            let shown = scenery.tiles.values().flat_map(Meshes::corners).filter(is_shown).count();
            assert!(shown > 0 && kept.len() < all / 2, "{shown}, {} of {all}", kept.len());
            assert_eq!(kept.iter().copied().filter(is_shown).count(), shown);

            let behind = eye - direction * 10.0;
            assert!(frustum.meets_ball(behind, 11.0) && !frustum.meets_ball(behind, 1.0));
        }
    }
}
