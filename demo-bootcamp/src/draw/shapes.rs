//! Boxes and patches in 3D. macroquad's own are unlit, so these shade each face by the sun.

use std::f32::consts::TAU;

use macroquad::math::Affine3A;
use macroquad::prelude::{Color, Mat3, Mesh, Quat, Vec2, Vec3, Vertex, draw_mesh, vec3};

/// Towards the sun. It is off every axis, so that no two faces of a box get the same shade.
const SUN: Vec3 = vec3(0.48, 0.8, 0.36);

/// A box of this `size` around `centre`, both given in `frame`.
pub fn cuboid(frame: Affine3A, centre: Vec3, size: Vec3, colour: Color) {
    let mut mesh =
        Mesh { vertices: Vec::with_capacity(24), indices: Vec::with_capacity(36), texture: None };
    for axis in 0..3 {
        let (u, v) = (Vec3::AXES[(axis + 1) % 3], Vec3::AXES[(axis + 2) % 3]);
        for normal in [Vec3::AXES[axis], -Vec3::AXES[axis]] {
            // Light wraps round to the far side, so that faces in shade still differ.
            let light = 0.82 + 0.26 * frame.transform_vector3(normal).dot(SUN);
            let shade = Color::new(colour.r * light, colour.g * light, colour.b * light, colour.a);
            let first = mesh.vertices.len() as u16;
            mesh.indices.extend([0, 1, 2, 0, 2, 3].map(|corner| first + corner));
            mesh.vertices.extend([u + v, u - v, -u - v, v - u].map(|corner| {
                let point = frame.transform_point3(centre + (normal + corner) * size / 2.0);
                Vertex::new2(point, Vec2::ZERO, shade)
            }));
        }
    }
    draw_mesh(&mesh);
}

/// A square bar between two points of `frame`.
pub fn bar(frame: Affine3A, from: Vec3, to: Vec3, width: f32, colour: Color) {
    let Some(along) = (to - from).try_normalize() else { return };
    let side = Vec3::X.reject_from_normalized(along).try_normalize().unwrap_or(Vec3::Z);
    let turn = Mat3::from_cols(side, along, side.cross(along));
    let frame = frame * Affine3A::from_mat3_translation(turn, from.lerp(to, 0.5));
    cuboid(frame, Vec3::ZERO, vec3(width, from.distance(to), width), colour);
}

/// A level, unshaded rectangle.
pub fn patch(centre: Vec3, width: f32, depth: f32, colour: Color) {
    let corners = [(1.0, 1.0), (1.0, -1.0), (-1.0, -1.0), (-1.0, 1.0)];
    fan(corners.map(|(x, z)| centre + vec3(x * width, 0.0, z * depth) / 2.0), colour);
}

/// A level, unshaded disc.
pub fn disc(centre: Vec3, radius: f32, colour: Color) {
    let rim = |step| centre + Quat::from_rotation_y(TAU * step as f32 / 24.0) * Vec3::X * radius;
    fan::<24>(std::array::from_fn(rim), colour);
}

fn fan<const CORNERS: usize>(corners: [Vec3; CORNERS], colour: Color) {
    draw_mesh(&Mesh {
        vertices: corners.map(|corner| Vertex::new2(corner, Vec2::ZERO, colour)).into(),
        indices: (2..CORNERS as u16).flat_map(|corner| [0, corner - 1, corner]).collect(),
        texture: None,
    });
}
