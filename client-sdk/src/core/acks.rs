//! How much of the room's stream has come, and when the relay is told.
//!
//! An event is acknowledged only once the game has had it. Until then the relay keeps it for
//! whoever reclaims the seat or, if it is for the master, for the next master.

use std::time::Duration;

use roomwire_protocol::{ClientMessage, ENTRY_OVERHEAD, Moment};

/// What the game has been given is acknowledged after this long, or this many bytes.
const ACK_DELAY: Duration = Duration::from_millis(200);
const ACK_BYTES: usize = 64 * 1024;

/// Messages that have not been acknowledged.
#[derive(Clone, Copy)]
struct Unacknowledged {
    bytes: usize,
    due: Moment,
}

impl Unacknowledged {
    const NOTHING: Self = Self { bytes: 0, due: Moment::NEVER };

    fn add(&mut self, now: Moment, more: Self) {
        self.bytes += more.bytes;
        self.due = self.due.min(if self.bytes >= ACK_BYTES { now } else { more.due });
    }
}

pub(super) struct Acks {
    received: u64,
    /// How many of those may be acknowledged: all before the first event that the game has not had.
    handled: u64,
    acknowledged: u64,
    /// The messages up to `handled`.
    ready: Unacknowledged,
    /// The messages after `handled`, whose acknowledgement is held back.
    held: Unacknowledged,
    /// Whether any of the held messages is for the master.
    holds_for_master: bool,
    awaited_answers: Option<Answers>,
}

/// The game's answers to events for the master, which have yet to be sent. If the acknowledgement
/// went first and the game then died, nobody would have either.
#[derive(Clone, Copy)]
struct Answers {
    /// The number of the last of them, among the client's messages.
    through: u64,
    /// How many messages may be acknowledged without them.
    count_before: u64,
}

impl Acks {
    /// The first acknowledgement is due at once: the relay holds a new seat only briefly unless it
    /// hears from the client.
    pub(super) fn new(now: Moment) -> Self {
        let ready = Unacknowledged { bytes: 0, due: now };
        Self {
            received: 0,
            handled: 0,
            acknowledged: 0,
            ready,
            held: Unacknowledged::NOTHING,
            holds_for_master: false,
            awaited_answers: None,
        }
    }

    pub(super) fn received(&self) -> u64 {
        self.received
    }

    /// Counts a reliable message, known or not.
    pub(super) fn count(&mut self, now: Moment, len: usize, is_event: bool) {
        let message = Unacknowledged { bytes: len + ENTRY_OVERHEAD, due: now + ACK_DELAY };
        if is_event || self.is_holding() {
            self.held.add(now, message);
        } else {
            self.ready.add(now, message);
            self.handled += 1;
        }
        self.received += 1;
    }

    /// What is held back must be acknowledged as soon as it is released.
    pub(super) fn hurry(&mut self, now: Moment) {
        self.held.due = now;
    }

    /// The newest message is for the master.
    pub(super) fn note_for_master(&mut self, now: Moment) {
        self.holds_for_master = true;
        self.hurry(now);
    }

    pub(super) fn is_holding(&self) -> bool {
        self.handled < self.received
    }

    /// The game has had every event so far, and its answers are its messages up to `answers`.
    /// With `None`, nothing waits for answers.
    pub(super) fn release(&mut self, now: Moment, answers: Option<u64>) {
        if self.awaited_answers.is_some() && answers.is_some() {
            return;
        }
        let holds_for_master = std::mem::take(&mut self.holds_for_master);
        self.awaited_answers = answers
            .filter(|_| holds_for_master)
            .map(|through| Answers { through, count_before: self.handled });
        self.handled = self.received;
        self.ready.add(now, std::mem::replace(&mut self.held, Unacknowledged::NOTHING));
    }

    /// When an acknowledgement must be sent.
    pub(super) fn due(&self) -> Moment {
        self.ready.due
    }

    /// When what is held back should have been released, and sent.
    pub(super) fn release_due(&self) -> Moment {
        if self.awaited_answers.is_some() { Moment::NEVER } else { self.held.due }
    }

    pub(super) fn take(&mut self) -> Option<ClientMessage> {
        self.ready = Unacknowledged::NOTHING;
        let count = self.awaited_answers.map_or(self.handled, |answers| answers.count_before);
        (count > std::mem::replace(&mut self.acknowledged, count))
            .then_some(ClientMessage::Ack { count })
    }

    /// The acknowledgement that has waited for answers, if the first `sent` messages include them.
    pub(super) fn take_after_answers(&mut self, sent: u64) -> Option<ClientMessage> {
        self.awaited_answers.take_if(|answers| answers.through <= sent)?;
        self.take()
    }
}
