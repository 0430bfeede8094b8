//! What is behind the menus: bots on patrol, in a simulation that has no room.

use glam::{Quat, vec3};

use crate::draw::{Renderer, Viewpoint};
use crate::game;
use crate::sim::bots::Brain;
use crate::sim::{Catalog, Sim, spawning};

pub(super) struct Backdrop(Sim);

impl Backdrop {
    pub fn new(catalog: &Catalog) -> Self {
        let mut sim = Sim::new(catalog, 5);
        catalog.build_placed(&mut sim.world, |placed| placed.is_shared);
        sim.ceasefire = true;
        for _ in 0..6 {
            let placement = spawning::choose(&mut sim);
            let soldier = spawning::add_soldier(&mut sim, catalog, placement);
            sim.set(soldier, Some(Brain::default()));
        }
        Self(sim)
    }

    pub fn draw(&mut self, renderer: &mut Renderer, dt: f32) {
        game::run_rules(&mut self.0, dt);
        let eye = Quat::from_rotation_y(0.5 + self.0.time as f32 * 0.04) * vec3(0.0, 7.5, 23.0);
        let direction = (vec3(0.0, 2.0, 0.0) - eye).normalize();
        renderer.draw(&mut self.0, Viewpoint { eye, direction, field: 0.9 });
    }
}
