//! Rooms as bytes, and the folder that keeps them from one relay to the next.

mod envelope;
mod folder;
pub(crate) mod record;
mod version_1;

#[cfg(feature = "cluster")]
pub(crate) use envelope::CHECKSUMMED_HEAD;
pub use envelope::Unreadable;
pub(crate) use envelope::damaged;
pub(crate) use folder::StateDir;

pub(crate) fn encode_room(room: &record::Room) -> Vec<u8> {
    envelope::seal(room)
}

/// Reads a room of any format version up to this relay's.
pub(crate) fn decode_room(bytes: &[u8]) -> Result<record::Room, Unreadable> {
    let mut room = envelope::open(bytes)?;
    if envelope::version(bytes) == Ok(1) {
        version_1::migrate(&mut room)?;
    }
    Ok(room)
}
