//! Building flat-shaded meshes out of a few solids.

use std::f32::consts::TAU;
use std::ops::Range;

use glam::{Affine3A, Mat3, Vec2, Vec3, vec2, vec3};
use macroquad::color::Color;
use macroquad::models::Vertex;
use serde::Deserialize;

/// A solid that fills a unit cube, standing on its base.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Shape {
    #[default]
    Box,
    /// A box with its upright edges cut off.
    Rounded,
    /// A box that bulges about its middle.
    Pillow,
    Cylinder,
    /// The top half of a ball.
    Dome,
    /// It slopes from nothing at the back to its full height at the front.
    Ramp,
}

#[rustfmt::skip]
const SQUARE: [Vec2; 4] = [vec2(0.5, 0.5), vec2(0.5, -0.5), vec2(-0.5, -0.5), vec2(-0.5, 0.5)];
#[rustfmt::skip]
const OCTAGON: [Vec2; 8] = [
    vec2(0.3, 0.5), vec2(0.5, 0.27), vec2(0.5, -0.27), vec2(0.3, -0.5),
    vec2(-0.3, -0.5), vec2(-0.5, -0.27), vec2(-0.5, 0.27), vec2(-0.3, 0.5),
];

/// A plane with an outside and an inside.
#[derive(Clone, Copy, Debug)]
pub struct Plane {
    /// It points outwards.
    pub normal: Vec3,
    offset: f32,
}

impl Plane {
    pub fn through(point: Vec3, normal: Vec3) -> Self {
        Self { normal, offset: normal.dot(point) }
    }

    /// The same, moved inwards.
    pub fn sunk(self, depth: f32) -> Self {
        Self { offset: self.offset - depth, ..self }
    }

    /// How far outside it a point is.
    pub fn height(self, point: Vec3) -> f32 {
        self.normal.dot(point) - self.offset
    }
}

/// One flat, convex face. Its front has the corners anticlockwise.
#[derive(Clone, Copy)]
pub struct Face<'a>(pub &'a [Vertex]);

impl Face<'_> {
    pub fn corners(self) -> impl Iterator<Item = Vec3> + Clone {
        self.0.iter().map(|vertex| vertex.position)
    }

    pub fn normal(self) -> Vec3 {
        self.0[0].normal.truncate()
    }

    /// The middle of its first diagonal, which is its own middle if it is a square.
    pub fn middle(self) -> Vec3 {
        (self.0[0].position + self.0[2].position) / 2.0
    }

    /// Its plane, with the front as the outside.
    pub fn plane(self) -> Plane {
        Plane::through(self.0[0].position, self.normal())
    }

    /// Each side, from one corner to the next.
    pub fn edges(self) -> impl Iterator<Item = (Vec3, Vec3)> {
        self.corners().zip(self.corners().cycle().skip(1))
    }

    /// Whether its front is what is seen from there.
    pub fn is_turned_to(self, eye: Vec3) -> bool {
        self.normal().dot(eye - self.0[0].position) > 0.0
    }
}

/// Faces in the world, ready to draw.
#[derive(Default)]
pub struct Meshes {
    vertices: Vec<Vertex>,
    /// Where each face's corners are in `vertices`.
    faces: Vec<Range<usize>>,
    extent: Option<[Vec3; 2]>,
}

impl Meshes {
    pub fn faces(&self) -> impl Iterator<Item = Face<'_>> {
        self.faces.iter().map(|corners| Face(&self.vertices[corners.clone()]))
    }

    /// The lowest and the highest corner of the box that holds them, if there are any.
    pub fn extent(&self) -> Option<[Vec3; 2]> {
        self.extent
    }

    pub fn corners(&self) -> impl Iterator<Item = Vec3> {
        self.vertices.iter().map(|vertex| vertex.position)
    }

    /// A flat, convex face with a colour at each corner. Its front has them anticlockwise.
    pub fn shaded(&mut self, corners: impl Iterator<Item = (Vec3, Color)>) {
        let first = self.vertices.len();
        self.vertices.extend(corners.map(|(at, colour)| Vertex::new2(at, Vec2::ZERO, colour)));
        let face = &mut self.vertices[first..];
        // The diagonals give a normal even where two corners meet, as at the tip of a cone.
        let [a, b, c, d] = [0, 1, 2, 3].map(|corner| face[corner % face.len()].position);
        let normal = (c - a).cross(d - b).normalize_or_zero().extend(0.0);
        for vertex in face.iter_mut() {
            vertex.normal = normal;
            let [low, high] = self.extent.unwrap_or([vertex.position; 2]);
            self.extent = Some([low.min(vertex.position), high.max(vertex.position)]);
        }
        self.faces.push(first..self.vertices.len());
    }

    /// The same, in one colour.
    pub fn face(&mut self, corners: impl IntoIterator<Item = Vec3>, colour: Color) {
        self.shaded(corners.into_iter().map(|at| (at, colour)));
    }

    /// A solid whose top is `taper` times as wide as its base.
    pub fn solid(&mut self, shape: Shape, frame: Affine3A, size: Vec3, taper: f32, colour: Color) {
        let frame = frame * Affine3A::from_scale(size);
        let straight = [(0.0, 1.0), (1.0, taper)];
        match shape {
            Shape::Box => self.loft(frame, &SQUARE, &straight, colour),
            Shape::Rounded => self.loft(frame, &OCTAGON, &straight, colour),
            Shape::Pillow => {
                self.loft(frame, &SQUARE, &[(0.0, 0.86), (0.45, 1.0), (1.0, 0.82)], colour)
            }
            Shape::Cylinder => self.loft(frame, &circle::<12>(), &straight, colour),
            Shape::Dome => {
                self.loft(frame, &circle::<8>(), &[(0.0, 1.0), (0.6, 0.88), (1.0, 0.45)], colour)
            }
            Shape::Ramp => {
                let [a, b, c, d] = SQUARE.map(|at| frame.transform_point3(vec3(at.x, 0.0, at.y)));
                let [above_b, above_c] = [b, c].map(|at| at + frame.transform_vector3(Vec3::Y));
                self.face([a, above_b, above_c, d], colour);
                self.face([b, c, above_c, above_b], colour);
                self.face([a, b, above_b], colour);
                self.face([c, d, above_c], colour);
                self.face([d, c, b, a], colour);
            }
        }
    }

    /// Skins an outline that is repeated at several heights and widths.
    pub fn loft(&mut self, frame: Affine3A, outline: &[Vec2], rings: &[(f32, f32)], colour: Color) {
        let corner = |(height, width): (f32, f32), index: usize| {
            let at = outline[index % outline.len()] * width;
            frame.transform_point3(vec3(at.x, height, at.y))
        };
        for (&low, &high) in rings.iter().zip(&rings[1..]) {
            for side in 0..outline.len() {
                let corners = [(low, side), (low, side + 1), (high, side + 1), (high, side)];
                self.face(corners.map(|(ring, index)| corner(ring, index)), colour);
            }
        }
        let base = rings[0];
        let top = rings[rings.len() - 1];
        self.face((0..outline.len()).rev().map(|index| corner(base, index)), colour);
        if top.1 > 0.0 {
            self.face((0..outline.len()).map(|index| corner(top, index)), colour);
        }
    }
}

/// A regular outline, one unit across.
pub fn circle<const SIDES: usize>() -> [Vec2; SIDES] {
    std::array::from_fn(|corner| {
        Vec2::from_angle(-(corner as f32 + 0.5) * TAU / SIDES as f32) / 2.0
    })
}

/// The frame that stands at `from` with its y towards `to`, and its front towards `front`.
pub fn frame_between(from: Vec3, to: Vec3, front: Vec3) -> Affine3A {
    let up = (to - from).try_normalize().unwrap_or(Vec3::Y);
    let right = front.cross(up).try_normalize().unwrap_or_else(|| up.any_orthonormal_vector());
    Affine3A::from_mat3_translation(Mat3::from_cols(right, up, right.cross(up)), from)
}

/// The colour that is `t` of the way from one to another.
pub fn mix(from: Color, to: Color, t: f32) -> Color {
    Color::from_vec(from.to_vec().lerp(to.to_vec(), t.clamp(0.0, 1.0)))
}
