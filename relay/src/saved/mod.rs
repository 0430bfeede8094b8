//! Rooms as bytes: a whole room, and the changes to one.

mod broadcasts;
mod changes;
mod envelope;
pub(crate) mod record;
mod replay;
mod rooms_file;
mod version_1;

pub(crate) use broadcasts::Broadcasts;
pub(crate) use changes::{Change, Changes, Cursor, Head, PropertyOwner};
pub use envelope::Unreadable;
pub(crate) use envelope::damaged;
pub(crate) use replay::Replay;
pub(crate) use rooms_file::{ROOMS_FILE, read_rooms_file};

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
