//! The messages of one connection that have been read and must wait their turn.
//!
//! A sender that is being slowed is still read, because its acknowledgements come in the same
//! stream: left unread, they would let its own backlog overflow.

use std::collections::VecDeque;

use roomwire_protocol::{ENTRY_OVERHEAD, RawMessage};

use crate::memory::Charge;

pub(super) struct Deferred {
    /// Most connections never have any.
    queue: Option<Box<Queue>>,
    limit: usize,
    memory: Charge,
}

#[derive(Default)]
struct Queue {
    messages: VecDeque<RawMessage>,
    cost: usize,
    is_affordable: bool,
}

impl Deferred {
    pub(super) fn new(limit: usize, memory: Charge) -> Self {
        Self { queue: None, limit, memory }
    }

    pub(super) fn push(&mut self, raw: &RawMessage) {
        self.add(raw, VecDeque::push_back);
    }

    /// Puts back a message whose turn had not come after all.
    pub(super) fn push_front(&mut self, raw: &RawMessage) {
        self.add(raw, VecDeque::push_front);
    }

    fn add(&mut self, raw: &RawMessage, put: fn(&mut VecDeque<RawMessage>, RawMessage)) {
        let queue = self.queue.get_or_insert_default();
        queue.cost += raw.bytes().len() + ENTRY_OVERHEAD;
        put(&mut queue.messages, raw.detached());
        queue.is_affordable = self.memory.try_set(queue.cost);
    }

    pub(super) fn pop(&mut self) -> Option<RawMessage> {
        let queue = self.queue.as_mut()?;
        let raw = queue.messages.pop_front()?;
        queue.cost -= raw.bytes().len() + ENTRY_OVERHEAD;
        queue.is_affordable = self.memory.try_set(queue.cost);
        self.queue.take_if(|queue| queue.messages.is_empty());
        Some(raw)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.queue.is_none()
    }

    /// Whether no more may be read until some of these have gone.
    pub(super) fn is_full(&self) -> bool {
        self.queue.as_ref().is_some_and(|queue| queue.cost > self.limit || !queue.is_affordable)
    }
}
