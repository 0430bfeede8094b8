//! Host-authoritative games on the virtual clock: a [`Party`] plays one, frame by frame.

pub mod measure;
mod party;
pub mod race;

pub use party::{Member, Party};
