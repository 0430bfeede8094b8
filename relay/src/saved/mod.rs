//! Rooms as bytes, and the folder that keeps them from one relay to the next.

mod envelope;
mod folder;
pub(crate) mod record;
mod version_1;

#[cfg(feature = "cluster")]
pub(crate) use envelope::SEAL;
pub use envelope::Unreadable;
pub(crate) use envelope::damaged;
pub(crate) use folder::StateDir;
