//! Holds a client to its rates, by putting off its next read or its next message.

use std::time::Duration;

use roomwire_protocol::{Bucket, Error, ErrorCode, Moment, RawMessage};

use crate::Limits;

/// A client may send this much of its rate at once.
const BURST: Duration = Duration::from_secs(2);

/// A client that has not had to wait for this long is within its rate again.
const CALM: Duration = Duration::from_secs(1);

pub(crate) struct Rates {
    messages: Bucket,
    bytes: Bucket,
    /// The allowance for the work that its messages cause beyond their own size.
    work: Bucket,
    /// Since when it has been over its rates, and until when it last had to wait for that.
    over_rate: Option<(Moment, Moment)>,
    read_at: Moment,
    /// Its messages wait until then, because its room sends too much or they cause too much work.
    slowed_until: Moment,
    /// When its last byte came. Time in which the relay made it wait does not count as silence.
    silent_since: Moment,
}

impl Rates {
    pub(super) fn new(now: Moment, limits: &Limits) -> Self {
        let bytes_per_second = limits.client.bytes_per_second.into();
        Self {
            messages: Bucket::new(now, limits.client.messages_per_second.into(), BURST),
            bytes: Bucket::new(now, bytes_per_second, BURST),
            work: Bucket::new(now, bytes_per_second, BURST / 2),
            over_rate: None,
            read_at: now,
            slowed_until: now,
            silent_since: now,
        }
    }

    pub(super) fn spend_messages(&mut self, now: Moment, count: usize) {
        self.messages.spend(now, count);
    }

    /// Some bytes arrived, perhaps only part of a message.
    pub(crate) fn handle_activity(&mut self, at: Moment) {
        self.silent_since = self.silent_since.max(at);
    }

    pub(super) fn silent_since(&self) -> Moment {
        self.silent_since
    }

    /// Charges for a whole WebSocket message. One with no protocol messages counts as one.
    pub(crate) fn handle_frame(&mut self, now: Moment, len: usize, is_empty: bool) {
        self.handle_activity(now);
        self.messages.spend(now, usize::from(is_empty));
        self.bytes.spend(now, len);
    }

    /// Charges for a message of a datagram, unless the client is past its rates.
    pub(crate) fn afford(&mut self, now: Moment, raw: &RawMessage) -> bool {
        let is_within = self.messages.ready_at().max(self.bytes.ready_at()) <= now;
        if is_within {
            self.messages.spend(now, 1);
            self.bytes.spend(now, raw.bytes().len());
        }
        is_within
    }

    /// Stops reading while the client is past its rates, and fails if it stays there.
    pub(crate) fn check(&mut self, now: Moment, limits: &Limits) -> Result<(), Error> {
        let ready_at = self.messages.ready_at().max(self.bytes.ready_at());
        if ready_at <= now {
            return Ok(());
        }
        let run = self.over_rate.filter(|&(_, newest)| now - newest < CALM);
        let since = run.map_or(now, |(since, _)| since);
        self.over_rate = Some((since, ready_at));
        self.pause_reading(ready_at);
        if ready_at - since <= limits.over_rate {
            return Ok(());
        }
        let limits = &limits.client;
        let why = format!(
            "this client kept sending more than {} messages or {} bytes a second; send less",
            limits.messages_per_second, limits.bytes_per_second
        );
        Err(Error::new(ErrorCode::RateLimited, why))
    }

    /// Makes the next message wait until `until`, and for as long as `work` takes to earn. The
    /// client cannot know of either, so it is never closed for them.
    pub(crate) fn slow_down(&mut self, now: Moment, until: Moment, work: usize) {
        self.hold_back(now, until, work);
        self.handle_activity(self.slowed_until);
    }

    /// As [`Rates::slow_down`], for a datagram, which says nothing of the WebSocket's life.
    pub(crate) fn hold_back(&mut self, now: Moment, until: Moment, work: usize) {
        if work > 0 {
            self.work.spend(now, work);
        }
        self.slowed_until = self.slowed_until.max(until).max(self.work.ready_at());
    }

    /// Stops reading until then.
    pub(crate) fn pause_reading(&mut self, until: Moment) {
        self.read_at = self.read_at.max(until);
        self.handle_activity(until);
    }

    pub(crate) fn is_slowed(&self, now: Moment) -> bool {
        self.slowed_until > now
    }

    pub(crate) fn has_allowance(&self, now: Moment) -> bool {
        self.messages.ready_at() <= now
    }

    /// When the next message, other than a ping or an acknowledgement, may be applied.
    pub(crate) fn apply_at(&self) -> Moment {
        self.slowed_until.max(self.messages.ready_at())
    }

    /// When the next message may be read.
    pub(crate) fn read_at(&self) -> Moment {
        self.read_at
    }
}
