//! Rooms as bytes, and the folder that keeps them from one relay to the next.

mod envelope;
mod folder;
pub(crate) mod record;

pub use envelope::Unreadable;
pub(crate) use envelope::{SEAL, damaged};
pub(crate) use folder::StateDir;
