//! A room's frames in the journal on this relay's disk.

use std::sync::Arc;
use std::time::Duration;

use roomwire_protocol::{Bucket, Moment};
use tokio::sync::Notify;
use uuid::Uuid;

use crate::journal::{Journal, Record, RoomStatus, Urgency};
use crate::saved::{Changes, record};

/// A room is written whole again once its changes take this many bytes, and this many times as much as
/// it did whole. A compaction or a recovery then has few of a busy room's changes to replay.
const CHANGES_BYTES: usize = 32 * 1024;
const CHANGES_PER_WHOLE: usize = 16;

/// That is left out for a room that takes more memory than this, as its players would notice.
const SMALL_ROOM: usize = 512 * 1024;

/// While compaction lags, a room's senders are slowed so that it writes this many bytes a second. They
/// may save up for so long, and wait no longer at a time.
const LAGGING_RATE: (f64, Duration) = (64.0 * 1024.0, Duration::from_secs(1));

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
    must_start_over: bool,
    /// Whether a frame may wait for other rooms', until [`DiskJournal::commit`].
    may_group: bool,
    /// How many more bytes of changes may follow its last whole frame.
    space_left: usize,
    /// What it may write, while compaction lags.
    allowance: Option<Box<Bucket>>,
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
            must_start_over: false,
            may_group: false,
            space_left: CHANGES_BYTES,
            allowance: None,
        }
    }

    /// Writes the room's `changes`, or the `whole` room if the journal lacks earlier ones or it
    /// `must_start_over`. `memory` is how many bytes the room takes.
    pub(super) fn write<'a>(
        &mut self,
        now: Moment,
        changes: &Changes,
        is_lasting: bool,
        must_start_over: bool,
        memory: usize,
        whole: impl FnOnce() -> &'a record::Room,
    ) {
        let is_behind = self.status.take_is_wanted_whole()
            || self.must_start_over
            || must_start_over
            || self.status.is_behind();
        if changes.list.is_empty() && !is_behind {
            return;
        }
        self.begin_frame(is_lasting, changes.is_promised || is_behind);
        if !self.journal.is_writable() {
            return self.journal.skip(&self.status);
        }
        let is_whole = is_behind || (self.space_left == 0 && memory <= SMALL_ROOM);
        let record = if is_whole { Record::Whole(whole()) } else { Record::Changes(changes) };
        let bytes = self.journal.write(now, &self.status, self.last_frame, record, self.urgency());
        self.space_left = match self.space_left {
            _ if is_whole => CHANGES_BYTES.max(CHANGES_PER_WHOLE * bytes),
            0 => CHANGES_BYTES,
            left => left.saturating_sub(bytes),
        };
        self.charge(now, bytes);
        if self.must_start_over && !self.status.is_behind() {
            self.must_start_over = false;
            self.journal.note_stale_data(now);
        }
    }

    fn urgency(&self) -> Urgency {
        match (self.is_awaited(), self.may_group) {
            (true, _) => Urgency::Synced,
            (false, true) => Urgency::Grouped,
            (false, false) => Urgency::Written,
        }
    }

    /// Lets the next frame share a write with those of other rooms.
    pub(super) fn begin_group(&mut self) {
        self.may_group = true;
    }

    /// Has that frame written, if it is not yet.
    pub(super) fn commit(&mut self) {
        self.may_group = false;
        self.journal.commit(&self.status);
    }

    fn charge(&mut self, now: Moment, bytes: usize) {
        if !self.journal.is_lagging() {
            self.allowance = None;
            return;
        }
        let (rate, time) = LAGGING_RATE;
        let allowance =
            self.allowance.get_or_insert_with(|| Box::new(Bucket::new(now, rate, time)));
        allowance.spend(now, bytes);
        allowance.forgive_beyond(time);
    }

    /// When the room's clients may next give it something to write.
    pub(super) fn ready_at(&self) -> Moment {
        self.allowance.as_ref().map(|allowance| allowance.ready_at()).unwrap_or_default()
    }

    /// Has the next frame hold the room whole, and its earlier ones leave the disk soon.
    pub(super) fn start_over(&mut self) {
        self.must_start_over = true;
    }

    /// Writes that the room has ended here, unless that is written already.
    pub(super) fn write_end(&mut self, now: Moment) {
        let is_first_try = !std::mem::replace(&mut self.has_ended, true);
        if self.last_frame == 0 {
            self.journal.forget_room(&self.status);
        } else if is_first_try || self.status.is_behind() {
            self.begin_frame(false, true);
            self.journal.write(now, &self.status, self.last_frame, Record::Ended, self.urgency());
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

    /// Whether it is a lasting room that waits for a failed disk, or would at its next change.
    pub(super) fn is_stuck(&self) -> bool {
        let would_wait = self.was_lasting && self.last_frame > 0 && !self.journal.is_writable();
        would_wait || (self.is_awaited() && self.status.is_behind())
    }
}
