//! The simulation by itself, with one soldier at the controls.

use glam::{Vec3, vec3};
use hecs::Entity;
use roomwire_bootcamp::game;
use roomwire_bootcamp::sim::{
    self, Catalog, Intent, KeyState, Placement, Sim, Stance, Steered, spawning,
};

/// A place with twenty clear metres to its right, along x.
pub const OPEN: Vec3 = vec3(-10.0, 0.0, 19.0);

/// The facing that looks that way.
pub const EAST: f32 = -std::f32::consts::FRAC_PI_2;

/// The built-in blueprints, without their models.
pub fn catalog() -> Catalog {
    Catalog::load(sim::components(), None).unwrap()
}

pub fn keys(keys: KeyState) -> Intent {
    Intent { keys, ..Intent::default() }
}

pub struct Yard {
    pub sim: Sim,
    pub me: Entity,
    pub catalog: Catalog,
    /// Frames a second.
    pub rate: f32,
}

impl Yard {
    pub fn at(position: Vec3, facing: f32) -> Self {
        let catalog = catalog();
        let mut sim = Sim::new(&catalog, 1);
        catalog.build_placed(&mut sim.world, |placed| placed.is_shared);
        let me = spawning::add_soldier(&mut sim, &catalog, Placement::new(position, facing));
        sim.set(me, Some(Steered));
        Self { sim, me, catalog, rate: 60.0 }
    }

    pub fn run(&mut self, intent: Intent, seconds: f32) {
        self.watch(intent, seconds, |_| {});
    }

    /// Runs, and shows `each` every frame.
    pub fn watch(&mut self, intent: Intent, seconds: f32, mut each: impl FnMut(&Self)) {
        self.sim.intent = intent;
        for _ in 0..(seconds * self.rate).round().max(1.0) as u32 {
            game::run_rules(&mut self.sim, 1.0 / self.rate);
            each(self);
        }
    }

    pub fn placement(&self) -> Placement {
        self.sim.get(self.me).unwrap()
    }

    pub fn feet(&self) -> Vec3 {
        self.placement().position
    }

    pub fn stance(&self) -> Stance {
        self.sim.get(self.me).unwrap()
    }
}
