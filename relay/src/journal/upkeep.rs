//! Keeps the folder small: decides when to compact, holds the space that a compaction needs, and has
//! writers slow down when it cannot keep up, or stop when it fails.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind};
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use parking_lot::MutexGuard;
use roomwire_protocol::Moment;
use uuid::Uuid;

use super::compaction::{Compacted, Compaction, CompactionError, RESERVE, remove_replaced_files};
use super::format::FileName;
use super::{Environment, Journal, JournalState, Recovery};

/// The logs are compacted once they have this many bytes, and a quarter as many as the base.
const LOG_BYTES: u64 = 16 * 1024 * 1024;

/// Compaction lags once they have this many, and half as many as the base.
const LAGGING_LOG_BYTES: u64 = 40 * 1024 * 1024;

/// While it fails, they may have this many, and half as many as the base. Then the disk counts as failing.
const MOST_LOG_BYTES: u64 = 56 * 1024 * 1024;

/// The same for their number, as each try begins one and a recovery opens them all.
const MOST_LOGS: usize = 100;

/// They are also compacted this long after a room has ended, or the rooms have shrunk to far less than the base.
const STALE_DATA: Duration = Duration::from_secs(30);

/// Each start and each failure leaves a log file. This many are compacted, however small.
const MOST_FILES: usize = 8;

/// A larger journal is not compacted at a stop, as that would take seconds.
const COMPACTED_AT_STOP: u64 = 256 * 1024 * 1024;

/// How long to wait after a compaction has failed. It doubles with each failure, up to the second.
const RETRY: (Duration, Duration) = (Duration::from_secs(5), Duration::from_secs(40));

/// The reserve is a multiple of this.
const RESERVE_STEP: u64 = 64 * 1024;

#[derive(Default)]
pub(super) struct Upkeep {
    base_bytes: u64,
    log_bytes: u64,
    file_count: usize,
    /// When the files must be compacted for the stale data in them, and when they next may be.
    compact_by: Option<Moment>,
    compact_after: Moment,
    retry: Duration,
    /// Why the last compaction failed, if it did.
    failure: Option<String>,
    rewrite: Option<Rewrite>,
    /// The relay is stopping, so its rooms must write themselves whatever the logs' size.
    is_stopping: bool,
    /// The reserve's size, and when it next may grow.
    reserved: u64,
    reserve_after: Moment,
}

/// A file could not be read, so every room was asked to write itself again.
#[derive(Clone, Copy)]
struct Rewrite {
    /// No earlier file is needed once they have.
    first_file: u64,
    /// By how much that may take the logs past their bound.
    bytes: u64,
}

impl Upkeep {
    pub(super) fn new(recovery: &Recovery, now: Moment) -> Self {
        let contents = recovery.contents();
        Self {
            base_bytes: contents.base_bytes,
            log_bytes: contents.log_bytes,
            file_count: recovery.file_count,
            compact_by: (contents.has_ended_rooms() || recovery.has_stuck_files)
                .then(|| now + STALE_DATA),
            ..Self::default()
        }
    }

    pub(super) fn bytes(&self) -> u64 {
        self.base_bytes + self.log_bytes
    }

    /// Whether it is time for a compaction.
    pub(super) fn is_due(&self, now: Moment) -> bool {
        let is_wanted = self.log_bytes > LOG_BYTES + self.base_bytes / 4
            || self.file_count > MOST_FILES
            || self.compact_by.is_some_and(|time| time <= now);
        is_wanted && self.compact_after <= now
    }

    fn is_lagging(&self) -> bool {
        self.log_bytes > LAGGING_LOG_BYTES + self.base_bytes / 2
    }

    /// Fails if the logs are at their bound, with nothing to say that a compaction will free them.
    pub(super) fn check_may_grow(&self) -> io::Result<()> {
        let most = MOST_LOG_BYTES + self.base_bytes / 2 + self.rewrite.map_or(0, |it| it.bytes);
        let is_full = self.log_bytes > most || self.file_count > MOST_LOGS;
        match &self.failure {
            Some(why) if is_full && !self.is_stopping => {
                Err(io::Error::other(format!("the logs are full and cannot be compacted: {why}")))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn count_file(&mut self) {
        self.file_count += 1;
    }

    pub(super) fn note_stale_data(&mut self, now: Moment) {
        self.compact_by.get_or_insert(now + STALE_DATA);
    }

    pub(super) fn note_live_bytes(&mut self, now: Moment, live_bytes: u64) {
        if self.base_bytes > LOG_BYTES + 2 * live_bytes {
            self.note_stale_data(now);
        }
    }

    /// If the disk is full, and the logs are worth freeing, has them compacted at once.
    pub(super) fn handle_failed_write(&mut self, error: &io::Error) {
        const BLOCK: u64 = 4096;
        let is_full = matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded);
        if is_full && self.log_bytes > BLOCK + self.base_bytes / 16 {
            self.compact_by = Some(Moment::default());
        }
    }

    /// What the next base may need, with half as much again for rooms that grow meanwhile.
    fn wanted_reserve(&self, live_bytes: u64) -> u64 {
        let most = self.base_bytes + self.base_bytes / 4 + LOG_BYTES;
        (live_bytes.min(self.bytes()) / 2 * 3).min(most).next_multiple_of(RESERVE_STEP)
    }
}

impl Journal {
    /// Whether rooms that write much must slow down, or the folder would outgrow its bound.
    pub(crate) fn is_lagging(&self) -> bool {
        self.is_lagging.load(SeqCst)
    }

    pub(super) fn count_log_bytes(&self, state: &mut JournalState, bytes: usize) {
        state.upkeep.log_bytes += bytes as u64;
        if state.upkeep.is_lagging() {
            self.is_lagging.store(true, SeqCst);
        }
    }

    /// Holds space for the next base, so that a disk that has filled up can still be compacted.
    pub(super) fn fill_reserve(&self, _syncing: &MutexGuard<()>, environment: &dyn Environment) {
        let now = environment.now();
        let mut state = self.state.lock();
        let wanted = state.upkeep.wanted_reserve(environment.live_bytes());
        let Upkeep { reserved, reserve_after, .. } = state.upkeep;
        if wanted <= reserved + reserved / 8 || now < reserve_after {
            return;
        }
        match MutexGuard::unlocked(&mut state, || self.disk.reserve(RESERVE, wanted)) {
            Ok(()) => state.upkeep.reserved = wanted,
            Err(error) => {
                tracing::debug!(%error, "cannot hold space for the journal's next compaction");
                state.upkeep.reserve_after = now + RETRY.1;
            }
        }
    }

    pub(crate) fn is_compaction_due(&self, now: Moment) -> bool {
        self.state.lock().upkeep.is_due(now)
    }

    /// Replaces the files so far with one base. Only one call may run at a time.
    pub(crate) fn compact(&self, environment: &dyn Environment) {
        self.compact_keeping(environment, false);
    }

    /// Gives the rooms a last chance to write themselves, if the disk has failed or the logs are full.
    pub(crate) fn begin_stop(&self, environment: &dyn Environment) {
        self.state.lock().upkeep.is_stopping = true;
        self.sync(environment);
    }

    /// Leaves no ended room's data and no reserve behind, as those would stay while no relay runs.
    pub(super) fn tidy_for_stop(&self, environment: &dyn Environment) {
        let state = self.state.lock();
        let upkeep = &state.upkeep;
        // The next relay would not start on a file that it cannot read.
        let must_compact = upkeep.rewrite.is_some()
            || (upkeep.compact_by.is_some() && upkeep.bytes() < COMPACTED_AT_STOP);
        drop(state);
        if must_compact {
            self.compact_keeping(environment, true);
        }
        let _ = self.disk.remove(RESERVE);
    }

    /// A room that the files no longer hold is asked to write itself again. If the rooms `are_halted`
    /// and cannot, the files stay as they are.
    fn compact_keeping(&self, environment: &dyn Environment, are_halted: bool) {
        let mut syncing = Some(self.syncing.lock());
        let mut state = self.state.lock();
        let Upkeep { log_bytes, file_count, rewrite, .. } = state.upkeep;
        let compact_by = state.upkeep.compact_by.take();
        state.upkeep.compact_after = Moment::NEVER;
        state.upkeep.reserve_after = Moment::NEVER;
        let live = state.rooms.values().filter(|status| !status.has_ended.load(SeqCst));
        let rooms: BTreeSet<_> = live.clone().map(|status| status.id).collect();
        let stored = live.filter(|status| are_halted || status.synced() > 0);
        let stored: BTreeSet<_> = stored.map(|status| status.id).collect();
        let ended = state.unwritten_ends.clone();
        let base =
            FileName { number: state.last_file, is_base: true, marker: environment.random() };
        drop(state);

        let disk = &*self.disk;
        let none = BTreeSet::new();
        let required = if are_halted { &rooms } else { &none };
        let compaction = Compaction { disk, base, first_file: 1, required, ended: &ended };
        // On a full disk, no log starts until the reserve has had its part of the space that is freed.
        let started = (syncing.take_if(|_| self.is_writable()))
            .map_or(Ok(()), |syncing| self.start_log(&syncing, environment));
        let mut compacted = started.map_err(From::from).and_then(|()| compaction.run());
        let has_unreadable_file = matches!(compacted, Err(CompactionError::Read(_)));
        if let Some(Rewrite { first_file, .. }) = rewrite.filter(|_| has_unreadable_file) {
            compacted = Compaction { first_file, required: &stored, ..compaction }.run();
        }
        let removed = compacted.as_ref().map_or(Ok(()), |_| remove_replaced_files(disk));

        let syncing = syncing.unwrap_or_else(|| self.syncing.lock());
        let mut state = self.state.lock();
        let upkeep = &mut state.upkeep;
        match compacted {
            Ok(Compacted { bytes, rooms: kept }) => {
                upkeep.base_bytes = bytes;
                upkeep.log_bytes -= log_bytes;
                upkeep.file_count -= file_count;
                upkeep.count_file();
                upkeep.retry = Duration::ZERO;
                upkeep.failure = None;
                upkeep.rewrite = None;
                ask_for_whole(&mut state, rooms.difference(&kept));
            }
            Err(error) => {
                tracing::warn!(%error, "cannot compact the journal; trying again shortly");
                upkeep.compact_by = compact_by.or(upkeep.compact_by);
                upkeep.retry = (2 * upkeep.retry).clamp(RETRY.0, RETRY.1);
                upkeep.failure = Some(error.to_string());
                if let CompactionError::Read(_) = error {
                    let bytes = rewrite.map_or(log_bytes + environment.live_bytes(), |it| it.bytes);
                    upkeep.rewrite = Some(Rewrite { first_file: base.number + 1, bytes });
                }
                for status in state.rooms.values().filter(|_| has_unreadable_file) {
                    status.is_wanted_whole.store(true, SeqCst);
                    status.wake_room();
                }
                state.failures += 1;
            }
        }
        if let Err(error) = state.upkeep.check_may_grow() {
            self.fail(&mut state, &error);
        }
        if let Err(error) = removed {
            tracing::warn!(%error, "cannot remove an old file of the journal; trying again shortly");
            state.upkeep.note_stale_data(environment.now());
            state.failures += 1;
        }
        let upkeep = &mut state.upkeep;
        upkeep.compact_after = environment.now() + upkeep.retry;
        upkeep.reserved = 0;
        upkeep.reserve_after = Moment::default();
        self.is_lagging.store(upkeep.is_lagging(), SeqCst);
        drop(state);
        self.fill_reserve(&syncing, environment);
    }
}

fn ask_for_whole<'a>(state: &mut JournalState, rooms: impl Iterator<Item = &'a Uuid>) {
    for id in rooms {
        if let Some(status) = state.rooms.get(id).cloned() {
            state.mark_behind(&status, false);
            status.wake_room();
        }
    }
}
