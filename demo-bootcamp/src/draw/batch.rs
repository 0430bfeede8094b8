//! Handing macroquad only the faces that a pass needs. It sends them all again in every frame, and a
//! software renderer shades each corner before it finds that a face is turned away.

use macroquad::models::{Mesh, draw_mesh};

use super::mesh::Face;

/// A batch is cut at this many vertices, to fit into one of macroquad's draw calls.
const MOST_VERTICES: usize = 3000;

/// Room to gather faces in, which can be kept for the next frame.
pub struct Batch(Mesh);

impl Batch {
    pub fn new() -> Self {
        Self(Mesh { vertices: Vec::new(), indices: Vec::new(), texture: None })
    }

    /// Draws faces with the present camera and material.
    pub fn draw<'a>(&mut self, faces: impl IntoIterator<Item = Face<'a>>) {
        for face in faces {
            self.add(face);
        }
        self.flush();
    }

    fn add(&mut self, Face(corners): Face<'_>) {
        if self.0.vertices.len() > MOST_VERTICES {
            self.flush();
        }
        let first = self.0.vertices.len() as u16;
        self.0.vertices.extend_from_slice(corners);
        for next in first + 2..first + corners.len() as u16 {
            self.0.indices.extend([first, next - 1, next]);
        }
    }

    fn flush(&mut self) {
        if !self.0.vertices.is_empty() {
            draw_mesh(&self.0);
        }
        self.0.vertices.clear();
        self.0.indices.clear();
    }
}
