//! The seats, as the delivery knows them.

use std::ops::{Index, IndexMut};

use roomwire_protocol::ActorId;

use super::connection::SeatConnection;
use super::shedding::Shedding;
use super::stream::Stream;
use crate::connection::Origin;
use crate::room::seat_set::SeatIndex;

pub(super) struct Recipient {
    pub(super) seat: SeatIndex,
    pub(super) actor: ActorId,
    pub(super) origin: Origin,
    pub(super) stream: Stream,
    pub(super) shedding: Shedding,
    pub(super) link: Option<SeatConnection>,
}

impl Recipient {
    /// Whether a sender at `from` pays for this seat's copy of its message.
    pub(super) fn is_charged_to(&self, from: Origin) -> bool {
        let is_charged = |link: &SeatConnection| !link.is_in_crowd || self.origin == from;
        self.link.as_ref().is_some_and(is_charged) && !self.actor.is_spectator()
    }
}

/// By [`SeatIndex`].
#[derive(Default)]
pub(super) struct Recipients(Vec<Option<Recipient>>);

impl Recipients {
    pub(super) fn add(&mut self, seat: SeatIndex, actor: ActorId, origin: Origin) {
        if self.0.len() <= seat.0 {
            if self.0.capacity() <= seat.0 {
                self.0.reserve_exact(seat.0 + 1 - self.0.len() + seat.0 / 16);
            }
            self.0.resize_with(seat.0 + 1, || None);
        }
        let stream = Stream::new(seat);
        let shedding = Shedding::default();
        self.0[seat.0] = Some(Recipient { seat, actor, origin, stream, shedding, link: None });
    }

    pub(super) fn remove(&mut self, seat: SeatIndex) -> Recipient {
        let recipient = self.0[seat.0].take().expect("a seat is removed once");
        while self.0.pop_if(|last| last.is_none()).is_some() {}
        self.0.shrink_to(2 * self.0.len());
        recipient
    }

    /// No fewer than there are.
    pub(super) fn places(&self) -> usize {
        self.0.len()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Recipient> {
        self.0.iter().flatten()
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Recipient> {
        self.0.iter_mut().flatten()
    }

    /// Those whose index is at least `first`.
    pub(super) fn iter_mut_from(&mut self, first: usize) -> impl Iterator<Item = &mut Recipient> {
        self.0.iter_mut().skip(first).flatten()
    }
}

impl Index<SeatIndex> for Recipients {
    type Output = Recipient;

    fn index(&self, seat: SeatIndex) -> &Recipient {
        self.0[seat.0].as_ref().expect("an index is in use while its seat is")
    }
}

impl IndexMut<SeatIndex> for Recipients {
    fn index_mut(&mut self, seat: SeatIndex) -> &mut Recipient {
        self.0[seat.0].as_mut().expect("an index is in use while its seat is")
    }
}
