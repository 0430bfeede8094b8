//! Counts and reports the payloads that the game could not read.
//!
//! Only the game knows a payload's type, so a failure shows when it decodes, after `update()` has
//! returned and on any thread. Each payload therefore carries a [`Reporter`] that leads back here.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::{ActorId, ArchetypeId, Error, Event};

/// How many kinds of payload are reported for one sender. Any more are only counted.
const KINDS_PER_SENDER: usize = 64;

/// How many senders are remembered, and how many reports may wait for the next `update()`.
const MOST_SENDERS: usize = 1024;

/// What a payload was sent as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum PayloadKind {
    /// An event with this code.
    Event(u16),
    /// A call with this code.
    Call(u16),
    /// The state of an object of this archetype.
    State(ArchetypeId),
    /// The master's checkpoint.
    Checkpoint,
}

#[derive(Default)]
struct Failures {
    count: u64,
    reported: BTreeMap<ActorId, BTreeSet<PayloadKind>>,
    waiting: Vec<Event>,
}

/// One client's failures to decode. Clones share them.
#[derive(Clone, Default)]
pub(crate) struct DecodeLog(Arc<Mutex<Failures>>);

impl DecodeLog {
    fn failures(&self) -> MutexGuard<'_, Failures> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn reporter(&self) -> Reporter {
        Reporter(Arc::new(ReporterParts { log: self.clone(), is_counted: AtomicBool::new(false) }))
    }

    pub(crate) fn count(&self) -> u64 {
        self.failures().count
    }

    pub(crate) fn take_reports(&self) -> Vec<Event> {
        std::mem::take(&mut self.failures().waiting)
    }

    /// In another room the same numbers name other actors.
    pub(crate) fn forget_senders(&self) {
        self.failures().reported.clear();
    }

    fn add(&self, sender: ActorId, kind: PayloadKind, error: &Error) {
        let mut failures = self.failures();
        failures.count += 1;
        if failures.waiting.len() == MOST_SENDERS {
            return;
        }
        if failures.reported.len() == MOST_SENDERS && !failures.reported.contains_key(&sender) {
            failures.reported.pop_first();
        }
        let kinds = failures.reported.entry(sender).or_default();
        if kinds.len() < KINDS_PER_SENDER && kinds.insert(kind) {
            failures.waiting.push(Event::Undecodable { sender, kind, error: error.clone() });
        }
    }
}

struct ReporterParts {
    log: DecodeLog,
    is_counted: AtomicBool,
}

/// Goes with one payload and its copies, so that it counts once however often it is read.
#[derive(Clone)]
pub(crate) struct Reporter(Arc<ReporterParts>);

impl Reporter {
    /// A reporter for another payload of the same client.
    pub(crate) fn another(&self) -> Self {
        self.0.log.reporter()
    }

    pub(crate) fn note_failure(&self, sender: ActorId, kind: PayloadKind, error: &Error) {
        if !self.0.is_counted.swap(true, Ordering::Relaxed) {
            self.0.log.add(sender, kind, error);
        }
    }
}

/// Always equal, so that it does not affect the comparison of the value that carries it.
impl PartialEq for Reporter {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Reporter {}

impl fmt::Debug for Reporter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}
