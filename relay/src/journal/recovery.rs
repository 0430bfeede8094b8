//! Finds the rooms that the last relay left in a journal.

use std::sync::mpsc;
use std::{io, thread};

use uuid::Uuid;

use super::compaction::{DRAFT, RESERVE, remove_replaced_files};
use super::contents::{Contents, RoomFrames, list_files};
use super::disk::Disk;
use crate::saved::{Unreadable, damaged, record};

/// While this file exists, rooms that are not lasting may have played on with nothing written.
pub(super) const INCOMPLETE: &str = "incomplete";

/// How many rooms may wait in memory to be restored.
const ROOMS_AHEAD: usize = 4;

/// A file of the journal that cannot be read at all, or is from a newer relay.
#[derive(Debug, thiserror::Error)]
#[error("{file}: {source}")]
pub struct RecoveryError {
    pub(crate) file: String,
    pub(crate) source: io::Error,
}

pub(crate) struct RecoveredRoom {
    pub(crate) saved: record::Room,
    /// The number of its last frame.
    pub(crate) last_frame: u64,
    /// As [`Recovery::may_be_behind`].
    pub(crate) may_be_behind: bool,
}

/// What a [`Journal`](super::Journal) must know to go on.
pub(crate) struct Recovery {
    disk_error: Option<io::Error>,
    contents: Contents,
    pub(super) last_file: u64,
    pub(super) file_count: usize,
    /// Whether the disk was failing when the last relay ended.
    pub(crate) is_incomplete: bool,
    /// Whether a file that a base has replaced could not be removed.
    pub(super) has_stuck_files: bool,
    /// The rooms that do not go on.
    pub(super) lost: Vec<Uuid>,
}

impl Recovery {
    pub(crate) fn read(disk: &dyn Disk) -> Result<Self, RecoveryError> {
        let in_folder = |source| RecoveryError { file: String::new(), source };
        let names = disk.list().map_err(in_folder)?;
        let (files, _) = list_files(disk).map_err(in_folder)?;
        let contents = Contents::scan(disk, &files, 1)
            .map_err(|(file, source)| RecoveryError { file: file.to_string(), source })?;
        let mut has_stuck_files = false;
        let mut tidy = || {
            // After a kill, the last writes are only in memory, and clients are about to hear of them.
            for file in &files {
                disk.sync_file(&file.to_string())?;
            }
            disk.sync_names()?;
            // After a power cut, a draft may have the reserve's name again.
            for name in names.iter().filter(|&name| name == DRAFT || name == RESERVE) {
                disk.remove(name)?;
            }
            has_stuck_files = remove_replaced_files(disk).is_err();
            contents.keep_damaged_files(disk)
        };
        Ok(Self {
            disk_error: tidy().err(),
            has_stuck_files,
            last_file: files.last().map_or(0, |file| file.number),
            file_count: files.len(),
            is_incomplete: names.iter().any(|name| name == INCOMPLETE),
            contents,
            lost: Vec::new(),
        })
    }

    pub(super) fn contents(&self) -> &Contents {
        &self.contents
    }

    /// Whether a power cut may have cost the last writes, so that a client's word must be taken for
    /// that. It has not if the relay stopped, or if the system has been running all along.
    pub(crate) fn may_be_behind(&self) -> bool {
        !self.contents.was_stopped && !self.contents.is_whole
    }

    /// Whether the files may not be safe from a power cut, so that no room can count on its frames.
    pub(super) fn take_disk_error(&mut self) -> Option<io::Error> {
        self.disk_error.take()
    }

    /// Gives `restore` each room. One that is damaged, or that it refuses, is named in the log.
    pub(crate) fn restore_rooms(
        &mut self,
        mut restore: impl FnMut(RecoveredRoom) -> Result<(), Unreadable>,
    ) -> Result<(), RecoveryError> {
        let in_folder = |source| RecoveryError { file: String::new(), source };
        let may_be_behind = self.may_be_behind();
        let Self { contents, lost, is_incomplete, .. } = self;
        // Putting a room together takes about as long as restoring it, so another thread does that.
        thread::scope(|scope| {
            let (sender, assembled) = mpsc::sync_channel(ROOMS_AHEAD);
            let assemble = move || {
                let mut rooms = std::mem::take(&mut contents.rooms).into_iter();
                rooms.all(|(id, frames)| {
                    sender.send((contents.assemble(&frames), id, frames)).is_ok()
                })
            };
            thread::Builder::new().spawn_scoped(scope, assemble).map_err(in_folder)?;
            for (saved, id, frames) in assembled {
                let restored = saved.map_err(in_folder)?.and_then(|saved| {
                    check_complete(&saved, &frames, *is_incomplete)?;
                    restore(RecoveredRoom { saved, last_frame: frames.last, may_be_behind })
                });
                match restored {
                    Ok(()) => continue,
                    Err(newer @ Unreadable::Newer { .. }) => {
                        return Err(in_folder(io::Error::other(newer)));
                    }
                    // The crash came as it was created.
                    Err(_) if frames.is_empty() && !frames.is_damaged() && !frames.has_gap => {}
                    Err(why) => {
                        let (app, room) = frames.name.unwrap_or_default();
                        tracing::error!(app, room, %id, %why, "a room in the journal cannot go on");
                    }
                }
                lost.push(id);
            }
            Ok(())
        })
    }
}

/// A lasting room tells its clients nothing before it is synced, so its unsynced frames may be
/// missing. Any other room would go on without things that they were told.
fn check_complete(
    saved: &record::Room,
    frames: &RoomFrames,
    is_incomplete: bool,
) -> Result<(), Unreadable> {
    match (frames.has_gap, is_incomplete) {
        _ if saved.is_lasting() => Ok(()),
        (true, _) => Err(damaged("a part of it is missing")),
        (_, true) => Err(damaged("it played on while the disk could not be written to")),
        _ => Ok(()),
    }
}
