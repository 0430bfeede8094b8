//! The bytes of a room's journal in Redis. It is a list, whose first item is the room whole, as a
//! stopping node saves it. Each further item is one frame of changes:
//!
//! | Bytes | Holds |
//! |---|---|
//! | 4 | The format's version, big-endian |
//! | 4 | CRC-32 of the rest, big-endian |
//! | | MessagePack: the microseconds since the room was written whole, and its [`Changes`] |

use std::time::Duration;

use crate::saved::record::{self, micros};
use crate::saved::{Changes, Replay, Unreadable, damaged, decode_room};

/// Rises when an older relay would misread what this one writes.
const VERSION: u32 = 1;

const BODY_AT: usize = 8;

pub(super) fn encode_changes(since_whole: Duration, changes: &Changes) -> Vec<u8> {
    let mut frame = vec![0; BODY_AT];
    rmp_serde::encode::write(&mut frame, &(micros(since_whole), changes))
        .expect("changes are plain data");
    let checksum = crc32fast::hash(&frame[BODY_AT..]);
    frame[..4].copy_from_slice(&VERSION.to_be_bytes());
    frame[4..BODY_AT].copy_from_slice(&checksum.to_be_bytes());
    frame
}

fn decode_changes(frame: &[u8]) -> Result<(u64, Changes), Unreadable> {
    let cut_short = || damaged("a frame is cut short");
    let (version, rest) = frame.split_first_chunk().ok_or_else(cut_short)?;
    let version = u32::from_be_bytes(*version);
    if version > VERSION {
        return Err(Unreadable::Newer { found: version, known: VERSION });
    }
    let (checksum, body) = rest.split_first_chunk().ok_or_else(cut_short)?;
    if u32::from_be_bytes(*checksum) != crc32fast::hash(body) {
        return Err(damaged("a frame's checksum does not match"));
    }
    rmp_serde::from_slice(body).map_err(damaged)
}

/// The room as it was when its node was last heard of, which is `ran_for` after the first item, or
/// else at the last.
pub(in crate::cluster) fn replay(
    mut items: impl Iterator<Item = Vec<u8>>,
    ran_for: Duration,
) -> Result<record::Room, Unreadable> {
    let whole = items.next().ok_or_else(|| damaged("its journal is missing"))?;
    let mut replay = Replay::new(decode_room(&whole)?, 0)?;
    let mut end = micros(ran_for);
    for frame in items {
        let (at, changes) = decode_changes(&frame)?;
        replay = replay.apply(changes, frame.len(), at)?;
        end = end.max(at);
    }
    let mut room = replay.finish(end)?;
    room.saved_at = room.saved_at.saturating_add(end);
    Ok(room)
}
