//! Tracers, muzzle flashes, dust and splinters.

use std::collections::VecDeque;

use glam::{Affine3A, Quat, Vec3, vec3};
use macroquad::color::Color;

use super::mesh::{Meshes, Shape};
use crate::sim::scatter;
use crate::sim::weapons::RANGE;

/// Past this many of a kind, the oldest go.
const MOST: usize = 400;

/// A bullet is there at once. Its tracer takes long enough to be seen.
const TRACER_SPEED: f32 = 140.0;
const TRACER_LENGTH: f32 = 9.0;
const FLASH_TIME: f32 = 0.05;

const GLOW: Color = Color::new(1.0, 0.72, 0.2, 0.85);
const CORE: Color = Color::new(1.0, 0.98, 0.85, 1.0);

struct Tracer {
    from: Vec3,
    to: Vec3,
    age: f32,
}

struct Chip {
    at: Vec3,
    velocity: Vec3,
    size: f32,
    colour: Color,
    left: f32,
}

#[derive(Default)]
pub struct Effects {
    tracers: VecDeque<Tracer>,
    chips: VecDeque<Chip>,
}

impl Effects {
    /// A shot, with chips of this colour where it ends.
    pub fn shot(&mut self, from: Vec3, to: Vec3, colour: Color, rng: &mut fastrand::Rng) {
        self.tracers.push_back(Tracer { from, to, age: 0.0 });
        if from.distance(to) < RANGE - 2.0 {
            let back = (from - to).normalize_or_zero();
            for _ in 0..6 {
                let velocity = (back + vec3(scatter(rng), 0.4 + rng.f32(), scatter(rng))) * 1.8;
                let size = 0.04 + 0.05 * rng.f32();
                let left = 0.25 + 0.25 * rng.f32();
                self.chips.push_back(Chip { at: to + back * 0.05, velocity, size, colour, left });
            }
        }
    }

    /// Something that stood at `base` flies apart.
    pub fn shatter(&mut self, base: Vec3, colours: &[Color], rng: &mut fastrand::Rng) {
        for &colour in colours.iter().cycle().take(26) {
            let offset = vec3(0.4 * scatter(rng), 0.3 + 1.1 * rng.f32(), 0.4 * scatter(rng));
            let velocity = offset * vec3(7.0, 3.5, 7.0);
            let size = 0.12 + 0.2 * rng.f32();
            self.chips.push_back(Chip {
                at: base + offset,
                velocity,
                size,
                colour,
                left: 1.0 + rng.f32(),
            });
        }
    }

    pub fn advance(&mut self, dt: f32) {
        self.tracers.retain_mut(|tracer| {
            tracer.age += dt;
            tracer.age * TRACER_SPEED < tracer.from.distance(tracer.to) + TRACER_LENGTH
        });
        self.chips.retain_mut(|chip| {
            chip.velocity.y -= 12.0 * dt;
            chip.at += chip.velocity * dt;
            if chip.at.y < 0.0 {
                chip.at.y = 0.0;
                chip.velocity *= vec3(0.4, -0.3, 0.4);
            }
            chip.left -= dt;
            chip.left > 0.0
        });
        self.tracers.drain(..self.tracers.len().saturating_sub(MOST));
        self.chips.drain(..self.chips.len().saturating_sub(MOST));
    }

    /// The chips, which take light.
    pub fn debris(&self) -> Meshes {
        let mut meshes = Meshes::default();
        for chip in &self.chips {
            let spin = Quat::from_scaled_axis(chip.at * 5.0);
            let size = vec3(1.0, 0.4, 0.7) * chip.size * (chip.left * 5.0).min(1.0);
            meshes.solid(
                Shape::Box,
                Affine3A::from_rotation_translation(spin, chip.at),
                size,
                0.7,
                chip.colour,
            );
        }
        meshes
    }

    /// The tracers and flashes, turned to face `eye`.
    pub fn glow(&self, eye: Vec3) -> Meshes {
        let mut meshes = Meshes::default();
        for &Tracer { from, to, age } in &self.tracers {
            let way = (to - from).normalize_or_zero();
            let length = from.distance(to);
            let ends = [age * TRACER_SPEED - TRACER_LENGTH, age * TRACER_SPEED + TRACER_LENGTH];
            let [tail, head] = ends.map(|along| from + way * along.clamp(0.0, length));
            let across = way.cross(from - eye).normalize_or_zero();
            // A far one is drawn wider, or it would be thinner than a pixel.
            let half = |at: Vec3| across * (0.008 + 0.0016 * at.distance(eye));
            let corners = [
                (tail - half(tail), GLOW),
                (tail + half(tail), GLOW),
                (head + half(head), CORE),
                (head - half(head), CORE),
            ];
            meshes.shaded(corners.into_iter());

            if age < FLASH_TIME {
                let facing = (eye - from).normalize_or_zero();
                for ray in 0..6 {
                    let out =
                        Quat::from_axis_angle(facing, ray as f32 * 1.047 + to.x * 9.0) * across;
                    let tip = from + out * 0.17 + way * 0.2;
                    let side = out.cross(facing) * 0.05;
                    meshes.shaded(
                        [(from - side, CORE), (from + side, CORE), (tip, GLOW)].into_iter(),
                    );
                }
            }
        }
        meshes
    }
}
