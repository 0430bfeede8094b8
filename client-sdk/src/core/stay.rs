//! One stay in one room, from the call that asks for a seat to the end of that seat: what the
//! client has sent, and what has come of it.

use roomwire_protocol::{ClientMessage, Outbox, Secret};

use super::asked::Asked;
use super::seat::Seat;
use crate::{Error, ErrorCode, Event, Group, Join, Properties, RequestId, Ticket};

/// How a stay begins.
pub(crate) enum Entry {
    Join(Join),
    Reclaim(Ticket),
}

/// How far the seat is from being usable on the present link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Step {
    /// No link has carried the join, so what travels with it can still change.
    Unsent,
    /// The join or resume must be sent on the present link.
    Detached,
    Requested,
    Attached,
}

/// What goes with a reliable message until its result comes.
pub(super) struct Pending {
    pub(super) request: RequestId,
    /// The actor's own properties that it writes.
    pub(super) keys: Vec<String>,
}

pub(super) struct Stay {
    pub(super) request: RequestId,
    entry: Entry,
    pub(super) properties: Properties,
    pub(super) groups: Vec<Group>,
    pub(super) step: Step,
    pub(super) seat: Option<Seat>,
    /// Whether the game has been given `Joined`.
    pub(super) has_joined: bool,
    pub(super) leave: Option<RequestId>,
    pub(super) outbox: Outbox<Pending>,
    pub(super) asked: Asked,
}

impl Stay {
    pub(super) fn new(
        request: RequestId,
        entry: Entry,
        properties: Properties,
        groups: Vec<Group>,
    ) -> Self {
        let mut asked = Asked::default();
        asked.remember(properties.clone());
        let (step, outbox) = (Step::Unsent, Outbox::default());
        Self {
            request,
            entry,
            properties,
            groups,
            step,
            seat: None,
            has_joined: false,
            leave: None,
            outbox,
            asked,
        }
    }

    /// The message that gets the seat, or gets it back.
    pub(super) fn application(&self, key: Secret, attempt: u64) -> ClientMessage {
        let (request, properties, groups) =
            (self.request.0, self.properties.clone(), self.groups.clone());
        match (&self.seat, &self.entry) {
            (Some(seat), _) => seat.resume(attempt),
            (None, Entry::Reclaim(ticket)) => ClientMessage::Reclaim {
                request,
                key,
                attempt,
                ticket: ticket.clone(),
                properties,
                groups,
            },
            (None, Entry::Join(join)) => {
                let Join { mode, room, options, room_properties } = join.clone();
                ClientMessage::Join {
                    request,
                    key,
                    attempt,
                    mode,
                    room,
                    options,
                    properties,
                    groups,
                    room_properties,
                }
            }
        }
    }

    pub(super) fn is_reclaim(&self) -> bool {
        matches!(self.entry, Entry::Reclaim(_))
    }

    pub(super) fn unlink(&mut self) {
        if self.step != Step::Unsent {
            self.step = Step::Detached;
        }
        self.outbox.drop_unreliable();
    }

    /// How many of its requests have not ended.
    pub(super) fn pending(&self) -> usize {
        usize::from(!self.has_joined) + (self.outbox.queued() - self.outbox.acknowledged()) as usize
    }

    /// The room has applied the first `count` messages. Those not refused by now succeeded.
    pub(super) fn succeed_through(
        &mut self,
        count: u64,
        events: &mut Vec<Event>,
    ) -> Result<(), Error> {
        self.outbox.acknowledge(count, |_, Pending { request, .. }| {
            events.push(Event::Succeeded { request })
        })
    }

    /// A refusal may come twice, as the relay cannot know what a resync made the client miss.
    pub(super) fn refuse(
        &mut self,
        number: u64,
        error: &Error,
        events: &mut Vec<Event>,
    ) -> Result<(), Error> {
        self.succeed_through(number.saturating_sub(1), events)?;
        self.outbox.acknowledge(number, |_, Pending { request, keys }| {
            self.asked.forget(keys.iter().map(String::as_str));
            events.push(Event::Failed { request, error: error.clone() });
        })
    }

    /// Fails what was queued before the relay's limits were known and would break the link.
    pub(super) fn refuse_oversized(&mut self, limit: usize, events: &mut Vec<Event>) {
        for (bytes, pending) in self.outbox.restart(0) {
            if bytes.len() <= limit {
                self.outbox.push(bytes, pending);
                continue;
            }
            self.asked.forget(pending.keys.iter().map(String::as_str));
            let why = format!(
                "the message is {} bytes, far over this relay's limit; split it",
                bytes.len()
            );
            events.push(Event::Failed {
                request: pending.request,
                error: Error::new(ErrorCode::TooLarge, why),
            });
        }
    }

    /// Ends every request that is left, because the seat is over or was never given.
    pub(super) fn fail(mut self, why: &Error, events: &mut Vec<Event>) {
        if !self.has_joined {
            events.push(Event::Failed { request: self.request, error: why.clone() });
        }
        let error = match self.seat {
            Some(_) => {
                Error::new(ErrorCode::Interrupted, format!("the seat ended first: {}", why.message))
            }
            None => Error::new(ErrorCode::NotInRoom, format!("the join failed: {}", why.message)),
        };
        for (_, Pending { request, .. }) in self.outbox.restart(0) {
            // However it ended, the seat is gone, which is all that a leave asks.
            events.push(match self.leave {
                Some(leave) if leave == request => Event::Succeeded { request },
                _ => Event::Failed { request, error: error.clone() },
            });
        }
    }
}
