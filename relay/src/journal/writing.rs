//! What rooms ask of the journal. None of it waits for the disk.

use std::collections::btree_map::Entry;
use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use roomwire_protocol::Moment;
use tokio::sync::Notify;
use uuid::Uuid;

use super::format::{FrameKind, Frames, Header};
use super::{Journal, JournalState, RoomStatus, Unsynced};
use crate::saved::{Changes, encode_room, record};

/// What a room writes.
pub(crate) enum Record<'a> {
    Whole(&'a record::Room),
    Changes(&'a Changes),
    Ended,
}

/// How soon a frame must be stored.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Urgency {
    /// It may wait for other rooms' frames. The room tells nobody of it before [`Journal::commit`].
    Grouped,
    Written,
    /// A sync starts at once, and the room is woken after it.
    Synced,
}

/// Frames of changes that are to share one write.
#[derive(Default)]
pub(super) struct Group {
    frames: Frames,
    rooms: Vec<Unsynced>,
}

/// The most bytes that a group holds.
const GROUP_BYTES: usize = 32 * 1024;

impl JournalState {
    /// The log has failed, so the group's rooms are behind.
    pub(super) fn lose_group(&mut self) {
        for Unsynced { status, .. } in mem::take(&mut self.group).rooms {
            self.mark_behind(&status, false);
            status.is_grouped.store(false, SeqCst);
        }
    }

    fn note_written(&mut self, frame: Unsynced) {
        self.is_sync_awaited |= frame.is_awaited;
        match self.unsynced.entry(frame.status.id) {
            Entry::Vacant(entry) => _ = entry.insert(frame),
            Entry::Occupied(mut entry) => {
                let room = entry.get_mut();
                room.last_frame = frame.last_frame;
                room.is_awaited |= frame.is_awaited;
                room.has_ended = frame.has_ended;
            }
        }
    }
}

impl Journal {
    /// Takes on a room. If the journal has it already, `last_frame` is the number of its last frame.
    pub(crate) fn add_room(
        &self,
        id: Uuid,
        last_frame: Option<u64>,
        wake: Arc<Notify>,
    ) -> Arc<RoomStatus> {
        let status = Arc::new(RoomStatus::new(id, last_frame, wake));
        let mut state = self.state.lock();
        state.unwritten_ends.remove(&id);
        state.unsynced_ends.remove(&id);
        state.rooms.insert(id, Arc::clone(&status));
        status
    }

    /// Forgets a room that is gone from memory.
    pub(crate) fn forget_room(&self, status: &RoomStatus) {
        let mut state = self.state.lock();
        state.rooms.remove(&status.id);
        state.behind.remove(&status.id);
    }

    /// Has a compaction come soon, as a room no longer needs what it wrote earlier.
    pub(crate) fn note_stale_data(&self, now: Moment) {
        self.state.lock().upkeep.note_stale_data(now);
    }

    pub(crate) fn is_writable(&self) -> bool {
        self.is_writable.load(SeqCst)
    }

    /// Notes that a room has changes which it does not write, as the disk has failed.
    pub(crate) fn skip(&self, status: &RoomStatus) {
        let mut state = self.state.lock();
        state.mark_behind(status, false);
        // It may have been repaired since the room looked.
        if state.log.is_some() {
            status.wake_room();
        }
    }

    /// Writes a room's frame. If that fails, the room is behind. Returns the frame's size.
    pub(crate) fn write(
        &self,
        now: Moment,
        status: &Arc<RoomStatus>,
        number: u64,
        record: Record,
        urgency: Urgency,
    ) -> usize {
        let header = |kind| Header { kind, room: status.id, number, time: self.time(now) };
        let mut frames = Frames::default();
        match record {
            Record::Whole(room) => {
                frames.push_value(header(FrameKind::Name), &(&room.app, &room.name));
                frames.push(header(FrameKind::Whole), &encode_room(room));
            }
            Record::Changes(changes) => frames.push_value(header(FrameKind::Changes), changes),
            Record::Ended => frames.push(header(FrameKind::Ended), &[]),
        }
        let has_ended = matches!(record, Record::Ended);
        let is_changes = matches!(record, Record::Changes(_));

        let mut state = self.state.lock();
        // Even if this cannot be written: on a full disk, a compaction is what makes space.
        if has_ended {
            status.has_ended.store(true, SeqCst);
            state.upkeep.note_stale_data(now);
        }
        let is_awaited = urgency == Urgency::Synced;
        let frame =
            Unsynced { status: Arc::clone(status), last_frame: number, is_awaited, has_ended };
        let may_join = is_changes && frames.len() <= GROUP_BYTES;
        if !may_join || state.group.frames.len() + frames.len() > GROUP_BYTES {
            self.write_group(&mut state);
        }
        // A sync may have failed since the room chose to write only its changes.
        let may_write = state.log.is_some() && !(is_changes && status.is_behind());
        if may_write && may_join {
            status.is_grouped.store(true, SeqCst);
            state.group.frames.extend(&frames);
            state.group.rooms.push(frame);
            if urgency != Urgency::Grouped {
                self.write_group(&mut state);
            }
        } else if may_write && self.append(&mut state, &mut frames) {
            if !is_changes {
                status.is_behind.store(false, SeqCst);
                state.behind.remove(&status.id);
            }
            state.note_written(frame);
        } else {
            state.mark_behind(status, has_ended);
            if has_ended {
                state.behind.remove(&status.id);
            }
            if state.log.is_some() {
                status.wake_room();
            }
        }
        if is_awaited || state.upkeep.is_due(now) {
            self.work_is_due.notify_all();
        }
        frames.len()
    }

    /// Writes the group, if the room's last frame is still in it. If that fails, the room is behind.
    pub(crate) fn commit(&self, status: &RoomStatus) {
        if status.is_grouped.load(SeqCst) {
            self.write_group(&mut self.state.lock());
        }
    }

    fn write_group(&self, state: &mut JournalState) {
        if state.group.rooms.is_empty() {
            return;
        }
        let mut frames = mem::take(&mut state.group.frames);
        // A failure loses the group.
        if self.append(state, &mut frames) {
            while let Some(frame) = state.group.rooms.pop() {
                frame.status.is_grouped.store(false, SeqCst);
                state.note_written(frame);
            }
            frames.clear();
            state.group.frames = frames;
        }
    }

    /// Returns whether it could.
    pub(super) fn append(&self, state: &mut JournalState, frames: &mut Frames) -> bool {
        let Some(log) = &mut state.log else { return false };
        let appended =
            state.upkeep.check_may_grow().and_then(|()| log.file.append(frames.for_file(log.name)));
        if let Err(error) = appended {
            self.fail(state, &error);
            return false;
        }
        log.len += frames.len() as u64;
        self.count_log_bytes(state, frames.len());
        state.writes += 1;
        true
    }
}
