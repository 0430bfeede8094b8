//! When a client may be told that its requests have been applied.
//!
//! An acknowledgement means "these succeeded, and your mirror shows it", so it must not overtake
//! their refusals and echoes, which wait in the log with everything else.

use std::collections::VecDeque;

use super::log::Position;

/// Past this many marks, a new one replaces the last. That only delays an acknowledgement.
const MARKS: usize = 32;

#[derive(Default)]
pub(super) struct Acks {
    /// How many of the client's counted messages the room has applied.
    applied: u64,
    /// Once the link has been given all that lies before a position, so many may be acknowledged.
    marks: VecDeque<(Position, u64)>,
    /// The highest count that this link may be given, and that it has been given.
    allowed: u64,
    given: u64,
}

impl Acks {
    pub(super) fn new(applied: u64) -> Self {
        Self { applied, ..Self::default() }
    }

    pub(super) fn applied(&self) -> u64 {
        self.applied
    }

    pub(super) fn count(&mut self) {
        self.applied += 1;
    }

    /// Notes that the results of all that has been applied lie before `end`.
    pub(super) fn mark(&mut self, end: Position) {
        let is_full = self.marks.len() >= MARKS;
        match self.marks.back_mut() {
            Some(last) if last.0 == end || is_full => *last = (end, self.applied),
            _ => self.marks.push_back((end, self.applied)),
        }
    }

    /// The echoes from `position` on have been dropped, so their requests wait for a snapshot.
    pub(super) fn forget_from(&mut self, position: Position) {
        self.marks.retain(|&(end, _)| end <= position);
    }

    /// Starts a new link. The old one had been given what lies before `reached`, and may have lost it.
    pub(super) fn relink(&mut self, reached: Position) {
        if self.allowed > 0 && self.marks.len() < MARKS {
            self.marks.push_front((reached, self.allowed));
        }
        self.allowed = 0;
        self.given = 0;
    }

    /// The count to acknowledge, if it has risen now that the link has all before `reached`.
    pub(super) fn take_ack(&mut self, reached: Position) -> Option<u64> {
        while let Some((_, count)) = self.marks.pop_front_if(|(end, _)| *end <= reached) {
            self.allowed = self.allowed.max(count);
        }
        (self.allowed > self.given).then(|| {
            self.given = self.allowed;
            self.given
        })
    }

    pub(super) fn are_all_given(&self) -> bool {
        self.marks.is_empty() && self.allowed == self.given
    }

    /// The count to acknowledge as the seat ends, if the link has not had it.
    pub(super) fn last_ack(&self) -> Option<u64> {
        (self.applied > self.given).then_some(self.applied)
    }
}
