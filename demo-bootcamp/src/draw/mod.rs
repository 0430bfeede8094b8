//! The 3D picture. It reads the simulation, and all that it adds to an entity is its own.

mod batch;
mod culling;
mod effects;
mod figure;
mod glide;
mod landscape;
mod lighting;
mod mesh;
mod model;
mod occlusion;
#[cfg(test)]
mod rays;
mod renderer;
mod shadow_grid;
mod trimming;

pub use figure::uniform;
pub use glide::Glide;
pub use renderer::{Renderer, Viewpoint};

use hecs::EntityBuilder;
use roomwire::blueprint::Components;

/// The simulation's components, and `model`.
pub fn components() -> Components<EntityBuilder> {
    crate::sim::components().register("model", |entity, model: model::Model| _ = entity.add(model))
}
