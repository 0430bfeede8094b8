//! A room's frames in the journal on this relay's disk.

use std::sync::Arc;

use roomwire_protocol::Moment;
use tokio::sync::Notify;
use uuid::Uuid;

use crate::journal::{Journal, Record, RoomStatus};
use crate::saved::{Changes, record};

pub(super) struct DiskJournal {
    journal: Arc<Journal>,
    pub(super) status: Arc<RoomStatus>,
    /// The number of its last frame, whether or not that could be written.
    last_frame: u64,
    /// Nothing may be sent before the frame with this number is synced.
    needed: u64,
    /// Whether it was a lasting room at its last frame.
    was_lasting: bool,
    has_ended: bool,
}

impl DiskJournal {
    /// `last_frame` is set if the room comes from this very journal.
    pub(super) fn new(
        journal: &Arc<Journal>,
        id: Uuid,
        last_frame: Option<u64>,
        is_lasting: bool,
        wake: &Arc<Notify>,
    ) -> Self {
        Self {
            journal: Arc::clone(journal),
            status: journal.add_room(id, last_frame, Arc::clone(wake)),
            last_frame: last_frame.unwrap_or(0),
            needed: 0,
            was_lasting: is_lasting,
            has_ended: false,
        }
    }

    /// Writes the room's `changes`, or the `whole` room if the journal lacks earlier ones or it
    /// `must_start_over`.
    pub(super) fn write<'a>(
        &mut self,
        now: Moment,
        changes: &Changes,
        is_lasting: bool,
        must_start_over: bool,
        whole: impl FnOnce() -> &'a record::Room,
    ) {
        let is_behind = must_start_over || self.status.is_behind();
        if changes.list.is_empty() && !is_behind {
            return;
        }
        self.begin_frame(is_lasting, changes.is_promised || is_behind);
        if !self.journal.is_writable() {
            return self.journal.skip(&self.status);
        }
        let is_awaited = self.is_awaited();
        let record = if is_behind { Record::Whole(whole()) } else { Record::Changes(changes) };
        self.journal.write(now, &self.status, self.last_frame, record, is_awaited);
    }

    /// Writes that the room has ended here, unless that is written already.
    pub(super) fn write_end(&mut self, now: Moment) {
        let is_first_try = !std::mem::replace(&mut self.has_ended, true);
        if self.last_frame == 0 {
            self.journal.forget_room(&self.status);
        } else if is_first_try || self.status.is_behind() {
            self.begin_frame(false, true);
            self.journal.write(
                now,
                &self.status,
                self.last_frame,
                Record::Ended,
                self.is_awaited(),
            );
        }
    }

    /// The room is gone from memory, and waits for nothing any more.
    pub(super) fn abandon(&mut self, now: Moment) {
        if !self.has_ended {
            self.write_end(now);
        }
        self.journal.forget_room(&self.status);
    }

    fn begin_frame(&mut self, is_lasting: bool, is_promised: bool) {
        self.last_frame += 1;
        // A recovery trusts a room that the disk shows as lasting, so the change from lasting to
        // not lasting must be synced too.
        if is_promised && (is_lasting || self.was_lasting) {
            self.needed = self.last_frame;
        }
        self.was_lasting = is_lasting;
    }

    pub(super) fn needed(&self) -> u64 {
        self.needed
    }

    /// Whether a frame that output must wait for is not synced yet.
    pub(super) fn is_awaited(&self) -> bool {
        self.status.synced() < self.needed
    }

    /// Whether it is a lasting room that waits for a failed disk.
    pub(super) fn is_stuck(&self) -> bool {
        self.is_awaited() && self.status.is_behind()
    }
}
