//! Keeps a master from acting on a room that it has only partly caught up with.
//!
//! After a gap the client waits for the answer to one of its messages, the *marker*. The relay
//! acknowledges in the room's order, so whatever waited for the client comes before that
//! acknowledgement. Until then a master sets the room's stream aside. The game then gets all of it
//! in one update, and so never reads an event while `is_master()` is false for being behind.

use std::collections::BTreeSet;
use std::time::Duration;

use roomwire_protocol::{ClientMessage, ENTRY_OVERHEAD, Message, Moment, RawMessage, RelayMessage};

use super::Core;
use super::stay::{Pending, Step, Topic};
use crate::{ActorId, Error, Event};

/// Past this many bytes set aside, the game gets them and the rest as they come.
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

#[derive(Default)]
pub(super) struct CatchUp {
    progress: Progress,
    /// Whether the stream, as far as it has come, makes this client the master.
    is_master: bool,
    /// The messages that are set aside. They are not counted yet, so a new link brings them again.
    held: Vec<RawMessage>,
    held_bytes: usize,
    /// The newest acknowledgement that has come meanwhile, applied or not.
    acknowledged: u64,
    /// Whether the game is owed a `Resumed`.
    owes_resumed: bool,
    /// The players who lost the relay together with this client and have not been heard from since,
    /// and when they will all have dialled again.
    absent: BTreeSet<ActorId>,
    absent_until: Moment,
    /// Whether this update has applied any of the stream.
    pub(super) has_news: bool,
}

impl CatchUp {
    pub(super) fn unlink(&mut self) {
        let absent = std::mem::take(&mut self.absent);
        *self = Self {
            absent,
            absent_until: self.absent_until,
            has_news: self.has_news,
            ..Self::default()
        };
    }

    /// Unreliable data is never kept through an outage, so its sender is back.
    pub(super) fn heard_from(&mut self, actor: ActorId) {
        self.absent.remove(&actor);
    }

    pub(super) fn is_holding(&self) -> bool {
        self.progress != Progress::CaughtUp && self.is_master
    }

    /// When the marker should be chosen.
    pub(super) fn marker_due(&self) -> Moment {
        match self.progress {
            Progress::Begun if self.is_master && !self.absent.is_empty() => self.absent_until,
            Progress::Begun => Moment::default(),
            _ => Moment::NEVER,
        }
    }
}

impl Core {
    /// The seat has a link, and the relay may hold more for it than the client has.
    pub(super) fn begin_catch_up(&mut self) {
        let has_mirror = self.stays.front().is_some_and(|stay| stay.has_joined);
        let room = self.room.as_ref().filter(|_| has_mirror);
        self.catch_up.progress = Progress::Begun;
        self.catch_up.acknowledged = 0;
        self.catch_up.is_master = room.is_some_and(|room| room.has_master_role());
    }

    /// As [`Core::begin_catch_up`], after a resume. Returns whether `Resumed` must wait.
    pub(super) fn catch_up_after_resume(&mut self, is_complete: bool) -> bool {
        self.begin_catch_up();
        // If the relay itself was away, what the others sent meanwhile still waits at their end.
        if let (Some(wait), Some(room)) = (self.dialer.others_longest_wait(self.now), &self.room) {
            let others = room.actors().filter(|it| it.is_active() && it.id() != room.me());
            self.catch_up.absent = others.map(|actor| actor.id()).collect();
            self.catch_up.absent_until = self.now + wait + RETURN_TIME;
        }
        self.catch_up.owes_resumed = is_complete && self.catch_up.is_holding();
        self.catch_up.owes_resumed
    }

    /// Sets a message aside if it must wait, and says whether it did. One that ends the wait has
    /// all that was set aside applied before it.
    pub(super) fn hold(
        &mut self,
        at: Moment,
        raw: &RawMessage,
        message: Option<&RelayMessage>,
    ) -> Result<bool, Error> {
        use RelayMessage as In;
        if self.catch_up.progress == Progress::CaughtUp {
            return Ok(false);
        }
        let mut is_in_stream = raw.counts();
        let mut is_over = false;
        match message {
            Some(&In::Master { actor: master, .. } | &In::Snapshot { master, .. }) => {
                self.catch_up.is_master = master == self.seat()?.actor;
            }
            Some(&In::Ack { count }) => {
                self.catch_up.acknowledged = count;
                is_in_stream = true;
            }
            Some(In::Overflowed {} | In::Left {} | In::Closed { retry: false, .. }) => {
                is_over = true
            }
            _ => {}
        }
        if let Progress::Marked(marker) = self.catch_up.progress {
            is_over |= marker <= self.catch_up.acknowledged;
        }
        if is_over || self.catch_up.held_bytes > MOST_HELD {
            self.catch_up.progress = Progress::CaughtUp;
            self.catch_up.absent.clear();
        }
        if self.catch_up.is_holding() {
            if is_in_stream {
                self.catch_up.held_bytes += raw.bytes().len() + ENTRY_OVERHEAD;
                self.catch_up.held.push(raw.clone());
            }
            self.pacer.note_held_ack(self.catch_up.acknowledged);
            return Ok(is_in_stream);
        }
        self.pacer.note_held_ack(0);
        if std::mem::take(&mut self.catch_up.owes_resumed)
            && std::mem::take(&mut self.announced_outage)
        {
            self.events.push(Event::Resumed);
        }
        self.catch_up.held_bytes = 0;
        for raw in std::mem::take(&mut self.catch_up.held) {
            self.apply(at, &raw, In::decode(&raw, roomwire_protocol::MAX_DEPTH)?)?;
        }
        Ok(false)
    }

    /// Ends an update: chooses the marker if it is due, and tells the mirror whether it is behind.
    pub(super) fn review_catch_up(&mut self) {
        let has_news = std::mem::take(&mut self.catch_up.has_news);
        if self.catch_up.marker_due() <= self.now {
            self.mark();
        }
        let Some(stay) = self.stays.front() else { return };
        let is_behind = stay.step != Step::Attached || self.catch_up.is_holding();
        if let Some(room) = &mut self.room {
            // Events that came just before the link dropped are the master's to act on.
            room.is_behind = is_behind && !has_news;
        }
    }

    /// Makes the newest queued message the marker. If all have been sent, it queues one for the
    /// purpose, which changes nothing.
    fn mark(&mut self) {
        let bytes = ClientMessage::Subscribe { add: Vec::new(), remove: Vec::new() }.to_bytes();
        let has_space = self.has_space_for(&bytes);
        let Some(stay) = self.stays.front_mut() else { return };
        let sent = stay.outbox.acknowledged() + stay.outbox.in_flight() as u64;
        // Nothing may follow a leave, whose answer ends the wait as well.
        if sent == stay.outbox.queued() && has_space && stay.leave.is_none() {
            stay.outbox.push(bytes, Pending { request: None, topic: Topic::Nothing });
        }
        self.catch_up.progress = Progress::Marked(stay.outbox.queued());
    }
}
