//! Reads a journal's files, and works out which rooms they hold. Recovery and compaction both do.
//!
//! The first pass only notes where each room's frames are. Rooms are then put together one at a time,
//! as a relay that was full has no memory for the whole journal beside its rooms.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use uuid::Uuid;

use super::disk::Disk;
use super::format::{FileName, FileReader, Found, FrameKind, Header, Span, Synced};
use crate::saved::{Changes, Replay, Unreadable, damaged, decode_room, encode_room, record};

/// The files that make up the journal on `disk`, in order, and those that a base has replaced.
pub(super) fn list_files(disk: &dyn Disk) -> io::Result<(Vec<FileName>, Vec<FileName>)> {
    let mut files: Vec<_> = disk.list()?.iter().filter_map(|name| FileName::parse(name)).collect();
    files.sort_unstable();
    let newest_base = files.iter().rposition(|file| file.is_base).unwrap_or(0);
    let current = files.split_off(newest_base);
    Ok((current, files))
}

#[derive(Clone, Copy)]
struct FramePlace {
    file: u32,
    span: Span,
    time: u64,
}

/// One room's frames.
#[derive(Default)]
pub(super) struct RoomFrames {
    /// Its app id and name.
    pub(super) name: Option<(String, String)>,
    /// A whole room, and then changes with no gap between them.
    frames: Vec<FramePlace>,
    /// The number of the last of those.
    pub(super) last: u64,
    /// The highest number that is known to have been synced.
    synced: u64,
    /// Whether a later frame was found that does not follow from those.
    pub(super) has_gap: bool,
}

impl RoomFrames {
    /// Whether frames are missing that had reached the disk.
    pub(super) fn is_damaged(&self) -> bool {
        self.last < self.synced
    }

    /// Whether nothing but a write that was cut short is known of it.
    pub(super) fn is_empty(&self) -> bool {
        self.frames.is_empty()
    }
}

pub(super) struct Contents {
    readers: Vec<FileReader>,
    starts_with_base: bool,
    ended: BTreeSet<Uuid>,
    /// Those that have not ended.
    pub(super) rooms: BTreeMap<Uuid, RoomFrames>,
    /// The files with garbage that is more than a last write cut short.
    pub(super) damaged_files: Vec<FileName>,
    /// The journal's time at its last frame.
    pub(super) time: u64,
    /// The time since 1970, less the journal's time, as of the last sync.
    wall_offset: u64,
    /// Whether the last frame says that the relay stopped.
    pub(super) was_stopped: bool,
    /// Whether the last file is known to have all that was ever written to it.
    pub(super) is_whole: bool,
    /// What the file that is being read has as its [`Disk::cache_id`].
    cache: Option<String>,
    pub(super) base_bytes: u64,
    pub(super) log_bytes: u64,
}

impl Contents {
    /// Unless the files start with a base, the first should have the number `first_file`. On an error,
    /// also returns the file that could not be read.
    pub(super) fn scan(
        disk: &dyn Disk,
        files: &[FileName],
        first_file: u64,
    ) -> Result<Self, (FileName, io::Error)> {
        let mut contents = Self {
            readers: Vec::new(),
            starts_with_base: files.first().is_some_and(|file| file.is_base),
            ended: BTreeSet::new(),
            rooms: BTreeMap::new(),
            damaged_files: Vec::new(),
            time: 0,
            wall_offset: 0,
            was_stopped: false,
            is_whole: false,
            cache: None,
            base_bytes: 0,
            log_bytes: 0,
        };
        let mut next_number = first_file;
        let mut cut_short = Vec::new();
        for &file in files {
            if !file.is_base && file.number != next_number {
                tracing::error!(before = %file, "a file of the journal is missing");
            }
            next_number = file.number + 1;
            if contents.scan_file(disk, file).map_err(|error| (file, error))? {
                cut_short.push(file);
            }
        }
        // The sync of a log's last frames may be noted only in the next log.
        if contents.damaged_files.is_empty() && contents.rooms.values().any(RoomFrames::is_damaged)
        {
            contents.damaged_files = cut_short;
        }
        contents.is_whole &= contents.damaged_files.is_empty();
        Ok(contents)
    }

    /// Returns whether it has any garbage.
    fn scan_file(&mut self, disk: &dyn Disk, name: FileName) -> io::Result<bool> {
        let mut reader = FileReader::new(name, disk.open(&name.to_string())?)?;
        let file = self.readers.len() as u32;
        let mut has_garbage = false;
        let mut is_damaged = false;
        let mut ends_with_sync = false;
        let mut sound_len = 0;
        // A frame with a sound header and a bad body. It is damage unless it is the last.
        let mut unreadable = Vec::new();
        loop {
            match reader.next()? {
                Found::Frame(header, span, body) => {
                    is_damaged |= has_garbage;
                    sound_len = span.end();
                    ends_with_sync = header.kind == FrameKind::Synced;
                    for header in unreadable.drain(..) {
                        self.note_unreadable(header);
                    }
                    let place = FramePlace { file, span, time: header.time };
                    self.note_frame(header, place, body, name.is_base || has_garbage);
                }
                Found::Garbage(header) => {
                    has_garbage = true;
                    self.was_stopped = false;
                    unreadable.extend(header);
                }
                Found::End => break,
            }
        }
        is_damaged |= reader.has_unreadable_parts();
        is_damaged |= !name.is_base && self.note_lost_syncs(disk, name, sound_len);
        let cache = self.cache.take();
        self.is_whole =
            !has_garbage && cache.is_some() && cache == disk.cache_id(&name.to_string());
        // A base gets its name only once it is whole, and its last frame is a sync.
        if is_damaged || (name.is_base && (has_garbage || !ends_with_sync)) {
            self.damaged_files.push(name);
        }
        *(if name.is_base { &mut self.base_bytes } else { &mut self.log_bytes }) += reader.len();
        self.readers.push(reader);
        Ok(has_garbage)
    }

    /// Notes the syncs that covered more of a log than the `sound_len` bytes that are left of it, and
    /// returns whether there were any. Checks that cannot be read tell nothing.
    fn note_lost_syncs(&mut self, disk: &dyn Disk, log: FileName, sound_len: u64) -> bool {
        let checks = disk.open(&log.checks()).and_then(|file| FileReader::new(log, file));
        let Ok(mut checks) = checks else { return false };
        self.log_bytes += checks.len();
        let mut has_lost = false;
        loop {
            match checks.next() {
                Ok(Found::Frame(header, _, body)) if header.number > sound_len => {
                    has_lost = true;
                    self.time = self.time.max(header.time);
                    self.note_sync(header, body, true);
                }
                Ok(Found::End) | Err(_) => return has_lost,
                Ok(_) => {}
            }
        }
    }

    fn note_unreadable(&mut self, header: Header) {
        if matches!(header.kind, FrameKind::Whole | FrameKind::Changes) {
            self.rooms.entry(header.room).or_default().has_gap = true;
        }
    }

    /// A log may note the sync of a room that has since ended and been compacted away. So a room that
    /// nothing else is known of counts as damaged only if `unknown_is_lost`.
    fn note_frame(
        &mut self,
        header: Header,
        place: FramePlace,
        body: &[u8],
        unknown_is_lost: bool,
    ) {
        self.time = self.time.max(header.time);
        self.was_stopped = false;
        match header.kind {
            FrameKind::Name => {
                let room = self.rooms.entry(header.room).or_default();
                room.name = rmp_serde::from_slice(body).ok();
                // A base holds only what it has synced.
                if place.file == 0 && self.starts_with_base {
                    room.synced = header.number;
                }
            }
            FrameKind::Whole | FrameKind::Changes => {
                let room = self.rooms.entry(header.room).or_default();
                let is_whole = header.kind == FrameKind::Whole;
                let follows = !room.is_empty() && room.last.checked_add(1) == Some(header.number);
                room.has_gap = !is_whole && !follows;
                if is_whole {
                    room.frames.clear();
                    room.synced = 0;
                }
                if !room.has_gap {
                    room.frames.push(place);
                    room.last = header.number;
                }
            }
            FrameKind::Ended => {
                self.rooms.remove(&header.room);
                self.ended.insert(header.room);
            }
            FrameKind::Synced => self.note_sync(header, body, unknown_is_lost),
        }
    }

    fn note_sync(&mut self, header: Header, body: &[u8], unknown_is_lost: bool) {
        let Ok(synced) = rmp_serde::from_slice::<Synced>(body) else { return };
        self.wall_offset = synced.wall.wrapping_sub(header.time);
        self.was_stopped = synced.is_stop;
        self.cache = self.cache.take().or(synced.cache);
        for id in synced.ended.into_iter().map(Uuid::from_u128) {
            self.rooms.remove(&id);
            self.ended.insert(id);
        }
        for (id, number) in synced.rooms {
            let id = Uuid::from_u128(id);
            if self.rooms.contains_key(&id) || (unknown_is_lost && !self.ended.contains(&id)) {
                let room = self.rooms.entry(id).or_default();
                room.synced = room.synced.max(number);
            }
        }
    }

    pub(super) fn has_ended_rooms(&self) -> bool {
        !self.ended.is_empty()
    }

    /// Microseconds since 1970, at the last frame.
    pub(super) fn wall(&self) -> u64 {
        self.wall_offset.wrapping_add(self.time)
    }

    /// The body of one frame that holds a room whole, and that frame's time. `None` if it is damaged.
    pub(super) fn encode(&mut self, room: &RoomFrames) -> io::Result<Option<(Vec<u8>, u64)>> {
        if let ([only], false) = (&room.frames[..], room.is_damaged()) {
            let unchanged = self.readers[only.file as usize].read(only.span)?;
            return Ok(Some((unchanged.to_vec(), only.time)));
        }
        let saved = self.assemble(room)?;
        if let (Err(why), Some((app, room))) = (&saved, &room.name) {
            tracing::error!(app, room, %why, "a room cannot be read back from the journal");
        }
        Ok(saved.ok().map(|saved| (encode_room(&saved), self.time)))
    }

    /// A room as it was at the last frame of the journal.
    pub(super) fn assemble(
        &mut self,
        room: &RoomFrames,
    ) -> io::Result<Result<record::Room, Unreadable>> {
        let Some((whole, changes)) = room.frames.split_first().filter(|_| !room.is_damaged())
        else {
            return Ok(Err(damaged("a part of it is missing")));
        };
        let saved = decode_room(self.readers[whole.file as usize].read(whole.span)?);
        let mut replay = saved.and_then(|saved| Replay::new(saved, whole.time));
        for place in changes {
            let body = self.readers[place.file as usize].read(place.span)?;
            replay = replay.and_then(|replay| {
                let changes = rmp_serde::from_slice::<Changes>(body).map_err(damaged)?;
                replay.apply(changes, body.len(), place.time)
            });
        }
        let saved = replay.and_then(|replay| replay.finish(self.time));
        Ok(saved.map(|saved| record::Room { saved_at: self.wall(), ..saved }))
    }

    /// Keeps a copy of each damaged file, as compaction will remove the file itself.
    pub(super) fn keep_damaged_files(&self, disk: &dyn Disk) -> io::Result<()> {
        for file in &self.damaged_files {
            let copy = format!("{file}.damaged");
            disk.copy(&file.to_string(), &copy)?;
            tracing::error!(file = copy, "a file of the journal is damaged; this copy is kept");
        }
        Ok(())
    }
}
