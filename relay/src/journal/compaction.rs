//! Replaces the journal's files with one base, which holds each room that has not ended, whole.
//!
//! It works on the files alone, so no room waits for it.

use std::io;

use uuid::Uuid;

use super::contents::{Contents, list_files};
use super::disk::Disk;
use super::format::{FileName, FrameKind, Frames, Header, Synced};

/// The name of a base until it is whole.
pub(super) const DRAFT: &str = "base.draft";

/// How many bytes are gathered for one write.
const CHUNK: usize = 1024 * 1024;

pub(super) struct Compacted {
    pub(super) bytes: u64,
    /// The rooms that could not be read back, and are not in the base.
    pub(super) unreadable: Vec<Uuid>,
}

/// Writes `base` from the files whose numbers are up to its own. Nothing may be added to those.
pub(super) fn compact(disk: &dyn Disk, base: FileName) -> io::Result<Compacted> {
    let (mut files, _) = list_files(disk)?;
    files.retain(|file| file.number <= base.number);
    let compacted = write_draft(disk, &files, base).inspect_err(|_| _ = disk.remove(DRAFT))?;
    disk.rename(DRAFT, &base.to_string())?;
    disk.sync_names()?;
    remove_replaced_files(disk)?;
    Ok(compacted)
}

pub(super) fn remove_replaced_files(disk: &dyn Disk) -> io::Result<()> {
    for file in list_files(disk)?.1 {
        disk.remove(&file.to_string())?;
    }
    Ok(())
}

fn write_draft(disk: &dyn Disk, files: &[FileName], base: FileName) -> io::Result<Compacted> {
    let mut contents = Contents::scan(disk, files).map_err(|(_, error)| error)?;
    contents.keep_damaged_files(disk)?;
    let draft = disk.create(DRAFT)?;
    let mut compacted = Compacted { bytes: 0, unreadable: Vec::new() };
    let mut synced = Synced { wall: contents.wall(), ..Synced::default() };
    let mut frames = Frames::default();
    let time = contents.time;
    for (id, room) in std::mem::take(&mut contents.rooms) {
        let header = |kind, time| Header { kind, room: id, number: room.last, time };
        let Some((whole, time)) = contents.encode(&room)? else {
            compacted.unreadable.push(id);
            continue;
        };
        if room.has_gap {
            compacted.unreadable.push(id);
        }
        frames.push_value(header(FrameKind::Name, time), &room.name);
        frames.push(header(FrameKind::Whole, time), &whole);
        synced.rooms.push((id.as_u128(), room.last));
        if frames.len() >= CHUNK {
            compacted.bytes += frames.len() as u64;
            draft.append(std::mem::take(&mut frames).for_file(base))?;
        }
    }
    frames.push_value(
        Header { kind: FrameKind::Synced, room: Uuid::nil(), number: 0, time },
        &synced,
    );
    compacted.bytes += frames.len() as u64;
    draft.append(frames.for_file(base))?;
    draft.sync()?;
    Ok(compacted)
}
