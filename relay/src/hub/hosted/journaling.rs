//! A room's part in the journal: writing its frames, and holding back what depends on them.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use roomwire_protocol::{Error, Moment};
use tokio::sync::{Notify, oneshot};
use uuid::Uuid;

use crate::hub::link::Link;
use crate::journal::{Journal, Record, RoomStatus};
use crate::saved::{Changes, record};

/// Output of a lasting room that waits for the disk. A link is weak, so that its socket can close.
pub(super) enum Withheld {
    Batches {
        link: Weak<dyn Link>,
        batches: Vec<Vec<u8>>,
        close: Option<Error>,
    },
    /// Tells a session that all before this has been sent.
    Signal(oneshot::Sender<()>),
}

pub(super) struct RoomJournal {
    journal: Arc<Journal>,
    status: Arc<RoomStatus>,
    /// The number of its last frame, whether or not that could be written.
    last_frame: u64,
    /// Nothing may be sent before the frame with this number is synced.
    needed: u64,
    /// Whether it was a lasting room at its last frame.
    was_lasting: bool,
    has_ended: bool,
    /// Each with the frame that it waits for.
    withheld: VecDeque<(u64, Withheld)>,
}

impl RoomJournal {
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
            withheld: VecDeque::new(),
        }
    }

    /// Writes the room's `changes`, or the `whole` room if the journal lacks earlier ones.
    pub(super) fn write(
        &mut self,
        now: Moment,
        changes: &Changes,
        is_lasting: bool,
        whole: impl FnOnce() -> record::Room,
    ) {
        let is_behind = self.status.is_behind();
        if changes.list.is_empty() && !is_behind {
            return;
        }
        self.begin_frame(is_lasting, changes.is_promised || is_behind);
        let is_awaited = self.must_withhold();
        if !self.journal.is_writable() {
            self.journal.skip(&self.status);
        } else if is_behind {
            self.journal.write(
                now,
                &self.status,
                self.last_frame,
                Record::Whole(&whole()),
                is_awaited,
            );
        } else {
            self.journal.write(
                now,
                &self.status,
                self.last_frame,
                Record::Changes(changes),
                is_awaited,
            );
        }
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
                self.must_withhold(),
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

    /// Whether output would tell clients of something that is not synced, and must be.
    pub(super) fn must_withhold(&self) -> bool {
        !self.withheld.is_empty() || self.status.synced() < self.needed
    }

    pub(super) fn has_withheld(&self) -> bool {
        !self.withheld.is_empty()
    }

    /// Whether it is a lasting room that waits for a failed disk.
    pub(super) fn is_stuck(&self) -> bool {
        self.must_withhold() && self.status.is_behind()
    }

    pub(super) fn withhold(&mut self, output: Withheld) {
        self.withheld.push_back((self.needed, output));
    }

    /// The next withheld output whose frame is synced by now.
    pub(super) fn release(&mut self) -> Option<Withheld> {
        let synced = self.status.synced();
        self.withheld.pop_front_if(|(frame, _)| *frame <= synced).map(|(_, output)| output)
    }

    /// Whether the journal has synced a frame that the room waits for, or wants the room whole.
    pub(super) fn has_news(&self) -> bool {
        self.status.has_news()
    }

    pub(super) fn take_news(&self) -> bool {
        self.status.take_news()
    }
}
