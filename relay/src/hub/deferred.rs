//! The messages of one connection that have been read and must wait their turn.
//!
//! A sender that is being slowed is still read, because its acknowledgements come in the same
//! stream: left unread, they would let its own backlog overflow.

use std::collections::VecDeque;

use roomwire_protocol::{ENTRY_OVERHEAD, RawMessage};

use crate::memory::Charge;

pub(super) struct Deferred {
    messages: VecDeque<RawMessage>,
    cost: usize,
    limit: usize,
    memory: Charge,
    is_affordable: bool,
}

impl Deferred {
    pub(super) fn new(limit: usize, memory: Charge) -> Self {
        Self { messages: VecDeque::new(), cost: 0, limit, memory, is_affordable: true }
    }

    pub(super) fn push(&mut self, raw: &RawMessage) {
        self.cost += raw.bytes().len() + ENTRY_OVERHEAD;
        self.messages.push_back(raw.detached());
        self.is_affordable = self.memory.try_set(self.cost);
    }

    /// Puts back a message whose turn had not come after all.
    pub(super) fn push_front(&mut self, raw: &RawMessage) {
        self.push(raw);
        self.messages.rotate_right(1);
    }

    pub(super) fn pop(&mut self) -> Option<RawMessage> {
        let raw = self.messages.pop_front()?;
        self.cost -= raw.bytes().len() + ENTRY_OVERHEAD;
        if self.messages.is_empty() {
            self.messages = VecDeque::new();
        }
        self.is_affordable = self.memory.try_set(self.cost);
        Some(raw)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.messages.is_empty()
    }

    /// Whether no more may be read until some of these have gone.
    pub(super) fn is_full(&self) -> bool {
        self.cost > self.limit || !self.is_affordable
    }
}
