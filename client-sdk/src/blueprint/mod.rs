//! Archetypes described in JSON files.
//!
//! A blueprint names an archetype and lists its components with their values. The game says once,
//! in [`Components`], what each component key does to a target of its own, such as an entity
//! builder or a plain struct. [`Blueprints`] then builds any archetype that it has loaded.
//!
//! ```
//! use roomwire::blueprint::{Blueprints, Components};
//!
//! #[derive(Default)]
//! struct Entity {
//!     health: u32,
//! }
//!
//! let components = Components::new()
//!     .register("health", |entity: &mut Entity, health: u32| entity.health = health)
//!     .skip("sprite"); // this peer has no window
//! let mut blueprints = Blueprints::new(components);
//! blueprints.load(
//!     "crate.json",
//!     r#"{ "name": "crate", "components": { "health": 30, "sprite": "crate.png" } }"#,
//! )?;
//!
//! // The spawner sends this with the object, and each receiver builds from what arrives.
//! let archetype = blueprints.archetype("crate")?;
//! let mut entity = Entity::default();
//! blueprints.build(&archetype, &mut entity)?;
//! assert_eq!(entity.health, 30);
//! # Ok::<(), roomwire::blueprint::BlueprintError>(())
//! ```
//!
//! Every fault of a file is found when it is loaded. The archetype carries a
//! [digest](Blueprints#the-digest) of its blueprint, so peers whose files differ find out too.

mod components;
mod decode;
mod definition;
mod digest;
mod error;
mod folder;
mod json;
mod registry;

pub use components::Components;
pub use error::{BlueprintError, Fault, Position};
pub use registry::Blueprints;
