//! For tests: what a pixel would show, found with no graphics.

use glam::Vec3;

use super::mesh::Face;

/// The distance and the colour of each front that a ray meets, the nearest first.
pub fn hits<'a>(
    faces: impl IntoIterator<Item = Face<'a>>,
    eye: Vec3,
    way: Vec3,
) -> Vec<(f32, [u8; 4])> {
    let fronts = faces.into_iter().filter(|face| face.is_turned_to(eye));
    let hits = fronts.filter_map(|face| {
        let distance = -face.plane().height(eye) / face.normal().dot(way);
        let point = eye + way * distance;
        let is_within =
            |(from, to): (Vec3, Vec3)| (to - from).cross(point - from).dot(face.normal()) >= 0.0;
        (distance > 0.0 && face.edges().all(is_within)).then_some((distance, face.0[0].color))
    });
    let mut hits: Vec<_> = hits.collect();
    hits.sort_by(|a, b| a.0.total_cmp(&b.0));
    hits
}
