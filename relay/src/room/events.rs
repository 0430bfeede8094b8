//! Raised events: whom they reach, and how fast a sender may make the room work.

use std::time::Duration;

use bytes::Bytes;
use roomwire_protocol::{
    ActorId, Bucket, Cache, Error, ErrorCode, Moment, RelayMessage, RoomTime, Target,
};

use super::cache::Subject;
use super::delivery::Kind;
use super::ledger::with_encoded;
use super::seats::Seat;
use super::{Room, Verdict};

/// How much of its rate the room may send at once.
pub(super) const BURST: Duration = Duration::from_millis(250);

pub(super) struct Event {
    pub(super) audience: Audience,
    /// Whether it is for the master's role, and so for the next master if this one does not take it.
    pub(super) for_master: bool,
    pub(super) code: u16,
    pub(super) time: RoomTime,
    pub(super) payload: Bytes,
}

/// How long the room keeps an event or a call.
pub(super) enum Keeping {
    UntilRead,
    UntilAMasterHasIt,
    /// With the master's epoch, as the sender knows it.
    InCache(Cache, Option<u64>),
}

impl Keeping {
    pub(super) fn of(cache: Option<Cache>, epoch: Option<u64>, for_master: bool) -> Self {
        match cache {
            Some(cache) => Self::InCache(cache, epoch),
            None if for_master => Self::UntilAMasterHasIt,
            None => Self::UntilRead,
        }
    }
}

/// An event's sender and its target, with the master and absent actors resolved.
#[derive(Clone, Debug)]
pub(super) struct Audience {
    pub(super) sender: ActorId,
    pub(super) target: Target,
}

impl Audience {
    pub(super) fn includes(&self, seat: &Seat) -> bool {
        match &self.target {
            Target::All => true,
            Target::Actors(actors) => actors.binary_search(&seat.actor).is_ok(),
            _ if seat.actor == self.sender => false,
            Target::Group(group) => seat.groups.contains(*group),
            _ => true,
        }
    }

    pub(super) fn is_broadcast(&self) -> bool {
        !matches!(self.target, Target::Actors(_))
    }
}

impl Room {
    pub(super) fn event(
        &self,
        sender: ActorId,
        code: u16,
        target: Target,
        time: Option<RoomTime>,
        payload: Bytes,
    ) -> Event {
        let for_master = target == Target::Master;
        let target = match target {
            Target::Master => Target::Actors(self.master.actor.into_iter().collect()),
            Target::Actors(mut actors) => {
                actors.sort_unstable();
                actors.dedup();
                actors.retain(|&actor| self.seats.get(actor).is_some());
                actors.shrink_to_fit();
                Target::Actors(actors)
            }
            other => other,
        };
        Event {
            audience: Audience { sender, target },
            for_master,
            code,
            time: self.stamp(time),
            payload,
        }
    }

    pub(super) fn raise(
        &mut self,
        event: Event,
        cache: Option<Cache>,
        epoch: Option<u64>,
    ) -> Result<(), Error> {
        self.hook_event(&event, true, None)?;
        self.send_event(event, cache, epoch)
    }

    pub(super) fn send_event(
        &mut self,
        event: Event,
        cache: Option<Cache>,
        epoch: Option<u64>,
    ) -> Result<(), Error> {
        let Event { audience, for_master, code, time, payload } = event;
        let sender = audience.sender;
        let message =
            |cache_id| RelayMessage::Event { sender, code, time, payload, cache_id, for_master };
        let keeping = Keeping::of(cache, epoch, for_master);
        self.deliver(audience, Subject { code, object: None }, keeping, message)
    }

    /// Sends an event or a call reliably.
    pub(super) fn deliver(
        &mut self,
        audience: Audience,
        subject: Subject,
        keeping: Keeping,
        message: impl FnOnce(Option<u64>) -> RelayMessage,
    ) -> Result<(), Error> {
        if matches!(&audience.target, Target::Actors(actors) if actors.is_empty()) {
            return Err(Error::new(
                ErrorCode::NoSuchActor,
                "none of the actors that this is addressed to has a seat in the room",
            ));
        }
        let (sender, readers) =
            (self.sender(audience.sender), self.readers(|it| audience.includes(it)));
        let kind = match keeping {
            Keeping::UntilRead => Kind::Event,
            Keeping::UntilAMasterHasIt => Kind::ForMaster,
            Keeping::InCache(cache, epoch) => {
                let id = self.cache.top() + 1;
                let bytes = self.ledger.encode(&message(Some(id)));
                self.cache_event(audience, subject, bytes.clone(), cache, epoch)?;
                self.delivery.send(Kind::Cached(id), sender, readers, &bytes);
                return Ok(());
            }
        };
        with_encoded(&message(None), |bytes| self.delivery.send(kind, sender, readers, bytes));
        Ok(())
    }

    pub(super) fn raise_unreliable(&mut self, event: Event, sequence: u32) {
        let sender = event.audience.sender;
        if !self.advance_sequence(sender, sequence) || self.hook_event(&event, false, None).is_err()
        {
            return;
        }
        let Event { audience, code, time, payload, .. } = event;
        let message = RelayMessage::UnreliableEvent { sender, code, time, sequence, payload };
        let due = if audience.is_broadcast() { self.window() } else { self.now };
        self.offer_where(sender, &self.ledger.encode(&message), due, |seat| {
            audience.includes(seat)
        });
    }

    /// Charges an actor for what its message made the room do and send.
    pub(super) fn charge(&mut self, actor: ActorId) -> Verdict {
        let sent = self.delivery.take_fan_out();
        Verdict::Seated { until: self.throttle(actor, sent), effort: self.effort, sent }
    }

    /// When a sender may go on. It waits only while the room is over its rate, and the sender over
    /// its share of that.
    fn throttle(&mut self, actor: ActorId, sent: usize) -> Moment {
        if sent == 0 {
            return Moment::default();
        }
        let seat = &mut self.seats[actor];
        let (own, cut_for) = &mut seat.outflow;
        // The share follows the head count loosely, or every join would forgive every debt.
        if seat.shares > *cut_for * 2 || seat.shares < *cut_for / 2 {
            *own = Bucket::new(self.now, self.limits.room_rate() / seat.shares as f64, BURST);
            *cut_for = seat.shares;
        }
        own.spend(self.now, sent);
        own.forgive_beyond(BURST);
        self.outflow.spend(self.now, sent);
        self.outflow.ready_at().min(own.ready_at())
    }
}
