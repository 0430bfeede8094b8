//! Replaces the journal's files with one base, which holds each room that has not ended, whole.
//!
//! It works on the files alone, so no room waits for it.

use std::collections::BTreeSet;
use std::io;

use uuid::Uuid;

use super::contents::{Contents, list_files};
use super::disk::Disk;
use super::format::{FileName, FrameKind, Frames, Header, Synced};

/// The name of a base until it is whole.
pub(super) const DRAFT: &str = "base.draft";

/// A file that holds space, and becomes the next draft.
pub(super) const RESERVE: &str = "reserve";

/// How many bytes are gathered for one write.
const CHUNK: usize = 1024 * 1024;

pub(super) struct Compacted {
    pub(super) bytes: u64,
    /// The rooms that the base holds with nothing missing.
    pub(super) rooms: BTreeSet<Uuid>,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum CompactionError {
    #[error("a file cannot be read: {0}")]
    Read(io::Error),
    #[error(transparent)]
    Other(#[from] io::Error),
}

pub(super) struct Compaction<'a> {
    pub(super) disk: &'a dyn Disk,
    /// It replaces the files whose numbers are up to its own. Nothing may be added to those.
    pub(super) base: FileName,
    /// The files with lower numbers are replaced unread.
    pub(super) first_file: u64,
    /// It fails unless these rooms can be read from the files.
    pub(super) required: &'a BTreeSet<Uuid>,
    /// Rooms that have ended, though the files do not say so.
    pub(super) ended: &'a BTreeSet<Uuid>,
}

impl Compaction<'_> {
    /// Puts the base in place. Then call [`remove_replaced_files`].
    pub(super) fn run(&self) -> Result<Compacted, CompactionError> {
        let Self { disk, base, first_file, required, .. } = *self;
        // One old base may be stuck. If a second is, each compaction would only add to the folder.
        let removed = disk.sync_names().and_then(|()| remove_replaced_files(disk));
        let (mut files, replaced) = list_files(disk)?;
        if replaced.iter().filter(|file| file.is_base).count() > 1 {
            removed?;
        }
        files.retain(|file| file.number <= base.number);
        // With no log since the last base, the new one must take its very name to replace it.
        let former = files.last().filter(|it| it.is_base && it.number == base.number);
        let base = former.copied().unwrap_or(base);
        files.retain(|file| file.number >= first_file);
        let compacted = self.write_draft(&files, base).and_then(|compacted| {
            if !required.is_subset(&compacted.rooms) {
                return Err(io::Error::other("a room cannot be read back").into());
            }
            disk.rename(DRAFT, &base.to_string())?;
            Ok(compacted)
        });
        let compacted = compacted.inspect_err(|_| _ = disk.remove(DRAFT))?;
        disk.sync_names()?;
        Ok(compacted)
    }

    fn write_draft(
        &self,
        files: &[FileName],
        base: FileName,
    ) -> Result<Compacted, CompactionError> {
        let disk = self.disk;
        let mut contents = Contents::scan(disk, files, self.first_file)
            .map_err(|(_, error)| CompactionError::Read(error))?;
        contents.keep_damaged_files(disk)?;
        contents.rooms.retain(|id, _| !self.ended.contains(id));
        let draft = match disk.rename(RESERVE, DRAFT) {
            Ok(()) => disk.overwrite(DRAFT)?,
            Err(_) => {
                let _ = disk.remove(RESERVE);
                disk.create(DRAFT)?
            }
        };
        let mut compacted = Compacted { bytes: 0, rooms: BTreeSet::new() };
        let mut synced = Synced { wall: contents.wall(), ..Synced::default() };
        let mut frames = Frames::default();
        let time = contents.time;
        for (&id, room) in
            contents.rooms.iter().filter(|(_, it)| !it.is_empty() && !it.is_damaged())
        {
            frames.push_value(
                Header { kind: FrameKind::Name, room: id, number: room.last, time },
                &room.name,
            );
        }
        for (id, room) in std::mem::take(&mut contents.rooms) {
            let header = |kind, time| Header { kind, room: id, number: room.last, time };
            let encoded = contents.encode(&room).map_err(CompactionError::Read)?;
            let Some((whole, time)) = encoded else { continue };
            if !room.has_gap {
                compacted.rooms.insert(id);
            }
            frames.push_value(header(FrameKind::Name, time), &room.name);
            frames.push(header(FrameKind::Whole, time), &whole);
            synced.rooms.push((id.as_u128(), room.last));
            if frames.len() >= CHUNK {
                compacted.bytes += frames.len() as u64;
                draft.append(std::mem::take(&mut frames).for_file(base))?;
                // Little by little, or a lasting room's sync would queue behind all of it.
                draft.sync()?;
            }
        }
        frames.push_value(
            Header { kind: FrameKind::Synced, room: Uuid::nil(), number: 0, time },
            &synced,
        );
        compacted.bytes += frames.len() as u64;
        draft.append(frames.for_file(base))?;
        draft.trim()?;
        draft.sync()?;
        Ok(compacted)
    }
}

/// Tries each of them, whatever becomes of the others. The base's name must be synced.
pub(super) fn remove_replaced_files(disk: &dyn Disk) -> io::Result<()> {
    let mut removed = Ok(());
    for file in list_files(disk)?.1 {
        if !file.is_base {
            // A log need not have one.
            let _ = disk.remove(&file.checks());
        }
        removed = removed.and(disk.remove(&file.to_string()));
    }
    removed
}
