//! How much of the room's stream has come, and when the relay is told.
//!
//! An event is acknowledged only once the game has had it. Until then the relay keeps it for
//! whoever reclaims the seat or, if it is for the master, for the next master.

use std::time::Duration;

use roomwire_protocol::{ClientMessage, ENTRY_OVERHEAD, Moment};

/// What the game has had is acknowledged after this long, or this many bytes.
const ACK_AFTER: (Duration, usize) = (Duration::from_millis(200), 64 * 1024);

/// Messages that have not been acknowledged.
#[derive(Clone, Copy)]
struct Owed {
    bytes: usize,
    due: Moment,
}

impl Owed {
    const NOTHING: Self = Self { bytes: 0, due: Moment::NEVER };

    fn add(&mut self, now: Moment, more: Self) {
        self.bytes += more.bytes;
        self.due = self.due.min(if self.bytes >= ACK_AFTER.1 { now } else { more.due });
    }
}

pub(super) struct Acks {
    received: u64,
    /// How many of those may be acknowledged: all before the first event that the game has not had.
    handled: u64,
    acknowledged: u64,
    /// The messages up to `handled`, and those after.
    owed: Owed,
    held: Owed,
}

impl Acks {
    /// The first is due at once: the relay holds a seat only briefly until it hears from its client.
    pub(super) fn new(now: Moment) -> Self {
        let owed = Owed { bytes: 0, due: now };
        Self { received: 0, handled: 0, acknowledged: 0, owed, held: Owed::NOTHING }
    }

    pub(super) fn received(&self) -> u64 {
        self.received
    }

    /// Counts a reliable message, known or not.
    pub(super) fn count(&mut self, now: Moment, len: usize, is_event: bool) {
        let message = Owed { bytes: len + ENTRY_OVERHEAD, due: now + ACK_AFTER.0 };
        if is_event || self.is_holding() {
            self.held.add(now, message);
        } else {
            self.owed.add(now, message);
            self.handled += 1;
        }
        self.received += 1;
    }

    /// What is held back must be acknowledged as soon as it is released, with the game's answer.
    pub(super) fn hurry(&mut self, now: Moment) {
        self.held.due = now;
    }

    pub(super) fn is_holding(&self) -> bool {
        self.handled < self.received
    }

    /// The game has had every event so far.
    pub(super) fn release(&mut self, now: Moment) {
        self.handled = self.received;
        self.owed.add(now, std::mem::replace(&mut self.held, Owed::NOTHING));
    }

    /// When an acknowledgement must be sent.
    pub(super) fn due(&self) -> Moment {
        self.owed.due
    }

    /// When what is held back should have been released, and sent.
    pub(super) fn release_due(&self) -> Moment {
        self.held.due
    }

    pub(super) fn take(&mut self) -> Option<ClientMessage> {
        self.owed = Owed::NOTHING;
        let before = std::mem::replace(&mut self.acknowledged, self.handled);
        (self.handled > before).then_some(ClientMessage::Ack { count: self.handled })
    }
}
