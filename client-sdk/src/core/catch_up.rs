//! Keeps a master from acting on a room that it has only partly caught up with.
//!
//! After a gap the client waits for the acknowledgement of one of its own messages, the *marker*.
//! The relay acknowledges in the room's order, so all that waited for the client comes before that.
//! Until then a master holds the room's messages back. The game then gets them all in one update,
//! and so never reads an event while `is_master()` is false because the client is behind.

use std::collections::BTreeSet;
use std::time::Duration;

use roomwire_protocol::{ENTRY_OVERHEAD, Moment, RawMessage, RelayMessage};

use super::output::Output;
use crate::ActorId;

/// Past this many held bytes, the game gets them, and the rest as they come.
const MOST_HELD: usize = 16 * 1024 * 1024;

/// What another player needs, beyond its wait to dial, to connect and send what it had queued.
const RETURN_TIME: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Progress {
    #[default]
    CaughtUp,
    /// The marker has yet to be chosen.
    Begun,
    /// The marker is the client's message with this number.
    Marked(u64),
}

pub(super) struct CatchUp {
    me: ActorId,
    progress: Progress,
    /// Whether the messages received so far, held ones included, make this client the master.
    is_master: bool,
    /// These are not counted as received yet, so a new link brings them again.
    held: Vec<RawMessage>,
    held_bytes: usize,
    /// The newest acknowledgement since the catch-up began, held or not.
    acknowledged: u64,
    /// Whether the game's `Resumed` waits for the held messages.
    owes_resumed: bool,
    /// The players who lost the relay together with this client and have not been heard from since.
    absent: BTreeSet<ActorId>,
    /// When they will all have had time to reconnect.
    absent_until: Moment,
}

impl CatchUp {
    pub(super) fn new(me: ActorId) -> Self {
        Self {
            me,
            progress: Progress::CaughtUp,
            is_master: false,
            held: Vec::new(),
            held_bytes: 0,
            acknowledged: 0,
            owes_resumed: false,
            absent: BTreeSet::new(),
            absent_until: Moment::default(),
        }
    }

    pub(super) fn forget_link(&mut self) {
        let absent = std::mem::take(&mut self.absent);
        *self = Self { absent, absent_until: self.absent_until, ..Self::new(self.me) };
    }

    /// The seat has a link, and the relay may have messages for it that the client has not seen.
    pub(super) fn begin(&mut self, is_master: bool) {
        self.progress = Progress::Begun;
        self.acknowledged = 0;
        self.is_master = is_master;
    }

    /// The relay itself was down, so what the `others` sent meanwhile still waits at their end.
    /// They will all have dialled by `dialled_by`.
    pub(super) fn wait_for(&mut self, others: impl Iterator<Item = ActorId>, dialled_by: Moment) {
        self.absent = others.collect();
        self.absent_until = dialled_by + RETURN_TIME;
    }

    /// Unreliable data is never kept through an outage, so its sender must be back.
    pub(super) fn heard_from(&mut self, actor: ActorId) {
        self.absent.remove(&actor);
    }

    /// Gives the game `Resumed`: now, or with the held messages if there will be any.
    pub(super) fn announce_resumed(&mut self, out: &mut Output) {
        self.owes_resumed = self.is_holding();
        if !self.owes_resumed {
            out.announce_resumed();
        }
    }

    pub(super) fn is_under_way(&self) -> bool {
        self.progress != Progress::CaughtUp
    }

    pub(super) fn is_holding(&self) -> bool {
        self.is_under_way() && self.is_master
    }

    /// The count of the newest acknowledgement that is held back, or zero.
    pub(super) fn held_ack(&self) -> u64 {
        if self.is_holding() { self.acknowledged } else { 0 }
    }

    /// When the marker should be chosen.
    pub(super) fn marker_due(&self) -> Moment {
        match self.progress {
            Progress::Begun if self.is_master && !self.absent.is_empty() => self.absent_until,
            Progress::Begun => Moment::default(),
            _ => Moment::NEVER,
        }
    }

    pub(super) fn set_marker(&mut self, number: u64) {
        self.progress = Progress::Marked(number);
    }

    /// Holds a message back if it must wait, and returns whether it did. If not, apply what
    /// [`CatchUp::release`] returns before it.
    pub(super) fn hold(&mut self, raw: &RawMessage, message: Option<&RelayMessage>) -> bool {
        use RelayMessage as In;
        let mut is_ordered = raw.counts();
        let mut is_over = self.held_bytes > MOST_HELD;
        match message {
            Some(&In::Master { actor: master, .. } | &In::Snapshot { master, .. }) => {
                self.is_master = master == self.me;
            }
            Some(&In::Ack { count }) => {
                self.acknowledged = count;
                is_ordered = true;
            }
            Some(In::Overflowed {} | In::Left {} | In::Closed { retry: false, .. }) => {
                is_over = true;
            }
            _ => {}
        }
        is_over |= matches!(self.progress, Progress::Marked(marker) if marker <= self.acknowledged);
        if is_over {
            self.progress = Progress::CaughtUp;
            self.absent.clear();
        }
        let must_wait = is_ordered && self.is_holding();
        if must_wait {
            self.held_bytes += raw.bytes().len() + ENTRY_OVERHEAD;
            self.held.push(raw.clone());
        }
        must_wait
    }

    /// The held messages, once they need wait no longer.
    pub(super) fn release(&mut self, out: &mut Output) -> Vec<RawMessage> {
        if self.is_holding() {
            return Vec::new();
        }
        if std::mem::take(&mut self.owes_resumed) {
            out.announce_resumed();
        }
        self.held_bytes = 0;
        std::mem::take(&mut self.held)
    }
}
