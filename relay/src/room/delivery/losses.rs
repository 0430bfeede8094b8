//! What has been dropped from a seat's stream: how it is counted, and how the game learns of it.

use std::collections::{BTreeMap, VecDeque};

use roomwire_protocol::ActorId;

/// How many senders are told apart. The events of any more are put down to the room, actor 0.
const SENDERS: usize = 1024;

/// Past this many holes, one that touches the last is merged with it, whoever sent it.
const HOLES: usize = 4096;

/// How many events of each sender were dropped.
#[derive(Clone, Default)]
pub(super) struct Losses(BTreeMap<ActorId, u64>);

impl Losses {
    pub(super) fn add(&mut self, sender: ActorId, events: u64) {
        let is_named = self.0.len() < SENDERS || self.0.contains_key(&sender);
        *self.0.entry(if is_named { sender } else { ActorId::ROOM }).or_default() += events;
    }

    pub(super) fn absorb(&mut self, more: Self) {
        for (sender, events) in more.0 {
            self.add(sender, events);
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (ActorId, u64)> {
        self.0.iter().map(|(&sender, &events)| (sender, events))
    }

    pub(super) fn memory(&self) -> usize {
        32 * self.0.len()
    }
}

impl FromIterator<(ActorId, u64)> for Losses {
    fn from_iter<I: IntoIterator<Item = (ActorId, u64)>>(losses: I) -> Self {
        Self(losses.into_iter().collect())
    }
}

/// Messages that a link was given, and that were dropped before they were acknowledged. The client
/// counts them if they arrive, so the relay must too. They are lost only if the link breaks first.
#[derive(Clone, Copy)]
pub(super) struct Hole {
    /// The number of the first.
    pub(super) first: u64,
    pub(super) messages: u64,
    /// `None` if nothing is lost with them: a snapshot, or another seat, makes up for them.
    pub(super) sender: Option<ActorId>,
}

/// In the order of their numbers.
#[derive(Default)]
pub(super) struct Holes(VecDeque<Hole>);

impl Holes {
    pub(super) fn push(&mut self, hole: Hole) {
        let is_crowded = self.0.len() >= HOLES;
        match self.0.back_mut() {
            Some(last)
                if last.first + last.messages == hole.first
                    && (last.sender == hole.sender || is_crowded) =>
            {
                last.messages += hole.messages;
                last.sender = last.sender.or(hole.sender);
            }
            _ => self.0.push_back(hole),
        }
    }

    pub(super) fn push_front(&mut self, hole: Hole) {
        self.0.push_front(hole);
    }

    /// Takes up to `most` messages off the first hole, if that starts with message `number`.
    pub(super) fn take_at(&mut self, number: u64, most: u64) -> Option<Hole> {
        let hole = self.0.front_mut().filter(|hole| hole.first == number)?;
        if hole.messages <= most {
            return self.0.pop_front();
        }
        let taken = Hole { messages: most, ..*hole };
        hole.first += most;
        hole.messages -= most;
        Some(taken)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = Hole> {
        self.0.iter().copied()
    }

    pub(super) fn memory(&self) -> usize {
        self.0.capacity() * size_of::<Hole>()
    }
}
