//! Pings, which show the relay that the game is running, measure the round trip, and detect a dead
//! link.

use std::time::Duration;

use roomwire_protocol::{ClientMessage, Moment};

/// A client that has sent nothing for this long sends a ping.
const IDLE_INTERVAL: Duration = Duration::from_millis(500);

/// How often a busy link is measured. That ping waits for other traffic, so that it costs the relay
/// no read of its own, and its pong shares the room's next write.
const BUSY_INTERVAL: Duration = Duration::from_secs(1);

/// A new seat's first pings come quickly, so that its clock is soon right.
const EAGER_PINGS: u32 = 4;
const EAGER_INTERVAL: Duration = Duration::from_millis(100);

pub(super) struct Heartbeat {
    last_heard: Moment,
    last_sent: Moment,
    last_ping: Moment,
    /// The first ping since the last byte came, and the first since the last pong.
    unheard_since: Option<Moment>,
    unanswered_since: Option<Moment>,
    eager_pings: u32,
    round_trip: Option<Duration>,
    jitter: Duration,
}

impl Heartbeat {
    pub(super) fn new(now: Moment) -> Self {
        Self {
            last_heard: now,
            last_sent: now,
            last_ping: now,
            unheard_since: None,
            unanswered_since: None,
            eager_pings: 0,
            round_trip: None,
            jitter: Duration::ZERO,
        }
    }

    /// Starts on a new link or seat.
    pub(super) fn restart(&mut self) {
        self.unanswered_since = None;
        self.eager_pings = EAGER_PINGS;
        self.last_ping = Moment::default();
    }

    pub(super) fn handle_activity(&mut self, at: Moment) {
        self.last_heard = self.last_heard.max(at);
        self.unheard_since = None;
    }

    pub(super) fn note_sent(&mut self, now: Moment) {
        self.last_sent = now;
    }

    /// When a ping must go, even alone.
    pub(super) fn ping_at(&self) -> Moment {
        match self.eager_pings {
            0 => self.last_sent + IDLE_INTERVAL,
            EAGER_PINGS => Moment::default(),
            _ => self.last_ping + EAGER_INTERVAL,
        }
    }

    /// The ping, if one is due. `is_sending` is whether something else is about to be sent.
    pub(super) fn poll_ping(&mut self, now: Moment, is_sending: bool) -> Option<ClientMessage> {
        let is_due = self.ping_at() <= now || (is_sending && self.last_ping + BUSY_INTERVAL <= now);
        if !is_due {
            return None;
        }
        self.last_ping = now;
        self.last_sent = now;
        self.eager_pings = self.eager_pings.saturating_sub(1);
        self.unheard_since.get_or_insert(now);
        self.unanswered_since.get_or_insert(now);
        let sent = now.since_start().as_micros() as u64;
        let round_trip = Some(self.round_trip().as_micros() as u64).filter(|&time| time > 0);
        Some(ClientMessage::Ping { sent, round_trip })
    }

    pub(super) fn handle_pong(&mut self, round_trip: Duration) {
        self.unanswered_since = None;
        let mean = self.round_trip.unwrap_or(round_trip);
        self.jitter = (self.jitter * 3 + mean.abs_diff(round_trip)) / 4;
        self.round_trip = Some((mean * 7 + round_trip) / 8);
    }

    /// Whether the way to the relay and back has been blocked for a while.
    pub(super) fn is_stalled(&self, now: Moment) -> bool {
        self.unanswered_since.is_some_and(|since| now - since > 2 * BUSY_INTERVAL)
    }

    /// When the link counts as dead. Silence means nothing unless a ping has asked for an answer:
    /// a game that was frozen has not asked.
    pub(super) fn dead_at(&self, silence: Duration) -> Moment {
        let asked = self.unheard_since.unwrap_or(Moment::NEVER);
        (self.last_heard + silence).max(asked + silence / 2)
    }

    pub(super) fn round_trip(&self) -> Duration {
        self.round_trip.unwrap_or_default()
    }

    pub(super) fn jitter(&self) -> Duration {
        self.jitter
    }
}
