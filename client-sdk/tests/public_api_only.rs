//! Compiles `motion`, `prediction` and `blueprint` outside the SDK, where `crate::` offers only its
//! public API. If one of them reaches for something private, this file stops compiling.
#![cfg(all(feature = "blueprints", feature = "prediction"))]

pub use roomwire::*;

#[path = "../src/blueprint/mod.rs"]
pub mod blueprint;
#[path = "../src/motion/mod.rs"]
pub mod motion;
#[path = "../src/prediction/mod.rs"]
pub mod prediction;
// A helper for reading files, which knows nothing of the client.
#[path = "../src/text.rs"]
mod text;

/// `motion` re-exports this public type from a lower layer.
mod received {
    pub use roomwire::motion::Motion;
}
