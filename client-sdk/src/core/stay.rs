//! One stay in one room, from the call that asks for a seat to the end of that seat: what the
//! client has sent, and what has come of it.

use bytes::Bytes;
use roomwire_protocol::{ClientMessage, Outbox, Secret};

use super::asked::Asked;
use super::replicator::Replicator;
use super::seat::Seat;
use crate::undecodable::Receipt;
use crate::{
    Checkpoint, Error, ErrorCode, Event, Group, Join, ObjectId, Operation, Owner, Properties,
    RequestId, Room, RoomTime, Ticket,
};

/// How a stay begins.
pub(crate) enum Entry {
    Join(Box<Join>),
    Reclaim(Ticket),
    ReclaimOrJoin(Ticket, Box<Join>),
}

impl Entry {
    fn named_room(&self) -> Option<String> {
        match self {
            Self::Join(join) | Self::ReclaimOrJoin(_, join) => join.room.clone(),
            Self::Reclaim(_) => None,
        }
    }
}

impl From<Join> for Entry {
    fn from(mut join: Join) -> Self {
        match join.ticket.take() {
            Some(ticket) => Self::ReclaimOrJoin(ticket, join.into()),
            None => Self::Join(join.into()),
        }
    }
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
    /// `None` for what the SDK sends by itself.
    pub(super) request: Option<(RequestId, Operation)>,
    pub(super) topic: Topic,
}

/// What the client has taken for granted in sending a message.
pub(super) enum Topic {
    Nothing,
    /// That it has asked for these properties.
    Keys(Option<Owner>, Vec<String>),
    Spawn(ObjectId),
    /// That the relay has these objects' states.
    States(Vec<ObjectId>),
    Level,
    /// That the room keeps this, which the relay does not echo.
    Checkpoint {
        time: RoomTime,
        payload: Bytes,
        epoch: Option<u64>,
        receipt: Receipt,
    },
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
    pub(super) replicator: Replicator,
    /// The level that this client's own pending change leads to, or zero.
    pub(super) level_asked: u64,
    /// The number of its newest message that gives the master's role away, or zero.
    pub(super) handover: u64,
    /// How many messages it had queued when the last update ended.
    pub(super) queued_at_update: u64,
}

impl Stay {
    pub(super) fn new(
        request: RequestId,
        entry: Entry,
        properties: Properties,
        groups: Vec<Group>,
    ) -> Self {
        let mut asked = Asked::default();
        asked.remember(None, properties.clone());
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
            replicator: Replicator::default(),
            level_asked: 0,
            handover: 0,
            queued_at_update: 0,
        }
    }

    /// The message that gets the seat, or gets it back.
    pub(super) fn application(
        &self,
        key: Secret,
        attempt: u64,
        hint: Option<String>,
    ) -> ClientMessage {
        let (request, properties, groups) =
            (self.request.0, self.properties.clone(), self.groups.clone());
        match (&self.seat, &self.entry) {
            (Some(seat), _) => seat.resume(attempt),
            (None, Entry::Reclaim(ticket) | Entry::ReclaimOrJoin(ticket, _)) => {
                ClientMessage::Reclaim {
                    request,
                    key,
                    attempt,
                    ticket: ticket.clone(),
                    properties,
                    groups,
                    room: self.entry.named_room(),
                }
            }
            (None, Entry::Join(join)) => {
                let Join { mode, room, options, room_properties, matching, party, ticket: _ } =
                    Join::clone(join);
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
                    matching,
                    party,
                    hint,
                }
            }
        }
    }

    pub(super) fn is_reclaim(&self) -> bool {
        !matches!(self.entry, Entry::Join(_))
    }

    /// Turns a reclaim that was refused for `why` into the join behind it, if it should.
    pub(super) fn fall_back(&mut self, why: &Error) -> bool {
        let Entry::ReclaimOrJoin(_, join) = &self.entry else { return false };
        // As the answer to a reclaim, `protocol_error` is what ended the seat.
        let is_gone = why.code.is_seat_gone() || why.code == ErrorCode::ProtocolError;
        // The seat is held, but in another room than was named, or for another version.
        let is_elsewhere = matches!(why.code, ErrorCode::NoSuchRoom | ErrorCode::VersionMismatch);
        if !is_gone && !is_elsewhere {
            return false;
        }
        self.entry = Entry::Join(join.clone());
        self.step = Step::Unsent;
        true
    }

    pub(super) fn unlink(&mut self) {
        if self.step != Step::Unsent {
            self.step = Step::Detached;
        }
        self.outbox.drop_unreliable();
        self.seat.iter_mut().for_each(|seat| seat.freshness.unlink());
    }

    /// Whether the relay is about to give the master's events to another actor. A resume or a resync
    /// acknowledges all that has come, so before either the game must have them after all.
    pub(super) fn is_giving_up_master(&self) -> bool {
        let is_whole =
            self.step == Step::Attached && self.seat.as_ref().is_some_and(|it| !it.has_gap);
        is_whole && (self.leave.is_some() || self.outbox.acknowledged() < self.handover)
    }

    /// The number of its last message ahead of any that gives the master's role up.
    pub(super) fn last_before_handover(&self) -> u64 {
        if self.handover > self.outbox.sent() {
            self.handover - 1
        } else {
            self.outbox.queued() - u64::from(self.leave.is_some())
        }
    }

    /// How many of its requests and reliable states have not ended.
    pub(super) fn pending(&self) -> usize {
        usize::from(!self.has_joined) + (self.outbox.queued() - self.outbox.acknowledged()) as usize
    }

    /// The room has applied the first `count` messages. Those not refused by now succeeded.
    pub(super) fn succeed_through(
        &mut self,
        count: u64,
        mut room: Option<&mut Room>,
        events: &mut Vec<Event>,
    ) -> Result<(), Error> {
        self.outbox.acknowledge(count, |_, Pending { request, topic }| {
            match (topic, &mut room) {
                (Topic::Spawn(id), Some(room)) => room.objects.stop_expecting(id),
                // Once the role has moved, another master may have stored a newer one.
                (Topic::Checkpoint { time, payload, epoch, receipt }, Some(room))
                    if room.has_master_role()
                        && epoch.is_none_or(|it| it == room.master_epoch()) =>
                {
                    room.checkpoint = Some(Checkpoint {
                        author: room.me(),
                        time,
                        payload: payload.into(),
                        receipt,
                    });
                }
                _ => {}
            }
            events.extend(request.map(|(request, _)| Event::Succeeded { request }));
        })
    }

    /// A refusal may come twice, as the relay cannot know what a resync made the client miss.
    pub(super) fn refuse(
        &mut self,
        number: u64,
        error: Error,
        mut room: Option<&mut Room>,
        events: &mut Vec<Event>,
    ) -> Result<(), Error> {
        self.succeed_through(number.saturating_sub(1), room.as_deref_mut(), events)?;
        let mut refused = None;
        self.outbox.acknowledge(number, |_, pending| refused = Some(pending))?;
        refused.into_iter().for_each(|pending| {
            self.undo_and_fail(pending, error.clone(), room.as_deref_mut(), events)
        });
        Ok(())
    }

    /// Undoes what the client took for granted in sending a message, and fails its request.
    fn undo_and_fail(
        &mut self,
        Pending { request, topic }: Pending,
        error: Error,
        room: Option<&mut Room>,
        events: &mut Vec<Event>,
    ) {
        match (topic, room) {
            (Topic::Keys(owner, keys), _) => {
                self.asked.forget(owner, keys.iter().map(String::as_str))
            }
            (Topic::Level, _) => self.level_asked = 0,
            (Topic::Spawn(id), Some(room)) => {
                room.objects.stop_expecting(id);
                self.replicator.forget(id);
            }
            (Topic::States(mut objects), Some(room)) => {
                // A client that is leaving must still hear that its last state was refused.
                let me = room.me();
                objects.retain(|&id| {
                    room.objects.get(id).is_some_and(|it| it.state_authority() == me)
                });
                self.replicator.resend(&objects, true);
                events.extend(
                    (objects.len() == 1)
                        .then(|| Event::StateRefused { object: objects[0], error: error.clone() }),
                );
            }
            _ => {}
        }
        events.extend(request.map(|(request, operation)| Event::failed(request, operation, error)));
    }

    /// Fails what was queued before the relay's limits were known and would break the link.
    pub(super) fn refuse_oversized(&mut self, limit: usize, events: &mut Vec<Event>) {
        for (bytes, pending) in self.outbox.restart(0) {
            if bytes.len() <= limit {
                self.outbox.push(bytes, pending);
                continue;
            }
            let why = format!(
                "the message is {} bytes, far over this relay's limit; split it",
                bytes.len()
            );
            self.undo_and_fail(pending, Error::new(ErrorCode::TooLarge, why), None, events);
        }
    }

    /// Ends every request that is left, because the seat is over or was never given.
    pub(super) fn fail(mut self, why: &Error, events: &mut Vec<Event>) {
        if !self.has_joined {
            events.push(Event::failed(self.request, Operation::Join, why.clone()));
        }
        let error = match self.seat {
            Some(_) => {
                Error::new(ErrorCode::Interrupted, format!("the seat ended first: {}", why.message))
            }
            None => Error::new(ErrorCode::NotInRoom, format!("the join failed: {}", why.message)),
        };
        for (_, pending) in self.outbox.restart(0) {
            let Some((request, operation)) = pending.request else { continue };
            // However it ended, the seat is gone, which is all that a leave asks.
            events.push(match self.leave {
                Some(leave) if leave == request => Event::Succeeded { request },
                _ => Event::failed(request, operation, error.clone()),
            });
        }
    }
}
