//! The journal: every room's changes, appended to one log, so that a crash ends no room.
//!
//! A room writes its frame before its clients are told of what is in it. That write reaches only the
//! system's cache, which is quick and survives the process. Rooms that are due together share one.
//! [`Journal::sync`] then makes the frames of all rooms survive a power cut, and only lasting rooms wait
//! for that.
//!
//! When the disk fails, the rooms whose frames may be lost are *behind*. Each of those writes itself
//! whole, once a new log file can be made.
//!
//! | Module | Job |
//! |---|---|
//! | `writing`, `status` | What rooms call, and what they are told back |
//! | `syncing` | Syncs, new log files, and the way back from a failure |
//! | `upkeep` | When to compact, the space that is held for it, and when writers must slow down |
//! | `compaction`, `recovery` | Turn the files into a base, or into rooms |
//! | `contents`, `format` | Read the files |
//! | `disk`, `folder` | What the journal needs of a disk, and the real one |

mod compaction;
mod contents;
mod disk;
mod folder;
mod format;
mod recovery;
mod status;
mod syncing;
mod upkeep;
mod writing;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use roomwire_protocol::Moment;
use uuid::Uuid;

pub use self::disk::{AppendFile, Disk, ReadFile};
#[cfg(feature = "acme")]
pub(crate) use self::folder::sync_folder;
pub(crate) use self::folder::{Folder, StateDir};
use self::format::FileName;
use self::recovery::INCOMPLETE;
pub use self::recovery::RecoveryError;
pub(crate) use self::recovery::{RecoveredRoom, Recovery};
pub(crate) use self::status::RoomStatus;
use self::upkeep::Upkeep;
use self::writing::Group;
pub(crate) use self::writing::{Record, Urgency};
use crate::JournalReport;
use crate::saved::record::micros;

/// How often frames that nobody waits for are synced, and a failed disk is tried again.
pub(crate) const SYNC_INTERVAL: Duration = Duration::from_secs(1);

/// A sync that takes longer than this counts as a failure, until it ends.
const LONGEST_SYNC: Duration = Duration::from_secs(10);

/// What the journal needs to know of the relay.
pub(crate) trait Environment {
    fn now(&self) -> Moment;
    fn wall_clock(&self) -> Duration;
    fn random(&self) -> u64;
    /// An upper estimate of what the rooms hold.
    fn live_bytes(&self) -> u64;
}

pub(crate) struct Journal {
    disk: Arc<dyn Disk>,
    /// The journal's time is this plus the relay's.
    time_offset: u64,
    state: Mutex<JournalState>,
    /// Whether a log file is open. If not, rooms need not prepare their frames.
    is_writable: AtomicBool,
    /// Whether the logs have grown far past the size at which they are compacted.
    is_lagging: AtomicBool,
    /// Whether the rooms have yet to write that a power cut may have cost them something.
    has_unnoted_crash: AtomicBool,
    /// Rings when a room waits for a sync, and when a compaction is due.
    work_is_due: Condvar,
    /// Held for the whole of a sync, and while a log or the reserve changes. It comes before `state`.
    syncing: Mutex<()>,
}

struct LogFile {
    name: FileName,
    file: Arc<dyn AppendFile>,
    len: u64,
    /// The file in which its syncs are noted once more, if that could be made.
    checks: Option<Arc<dyn AppendFile>>,
}

/// A room's frames since the last sync, or one that waits in the group.
struct Unsynced {
    status: Arc<RoomStatus>,
    last_frame: u64,
    is_awaited: bool,
    has_ended: bool,
}

#[derive(Default)]
struct JournalState {
    /// `None` after a failure, until a new one can be made.
    log: Option<LogFile>,
    /// Earlier logs with frames that are not synced.
    closed_logs: Vec<Arc<dyn AppendFile>>,
    last_file: u64,
    rooms: BTreeMap<Uuid, Arc<RoomStatus>>,
    group: Group,
    unsynced: BTreeMap<Uuid, Unsynced>,
    is_sync_awaited: bool,
    /// When the sync that is under way began.
    syncing_since: Option<Moment>,
    time_noted_at: Moment,

    /// The rooms whose frames a failure has cost, and the ended rooms that could not say so.
    behind: BTreeSet<Uuid>,
    unwritten_ends: BTreeSet<Uuid>,
    /// Those of the latter that are written by now, and not synced.
    unsynced_ends: BTreeSet<Uuid>,
    /// What went wrong, until all of that is made good and synced.
    failure: Option<String>,
    /// Whether the file [`INCOMPLETE`] is there. To make it again would first remove it.
    is_marked: bool,

    upkeep: Upkeep,
    is_closed: bool,
    writes: u64,
    syncs: u64,
    failures: u64,
}

impl JournalState {
    fn mark_behind(&mut self, status: &RoomStatus, has_ended: bool) {
        status.is_behind.store(true, SeqCst);
        if has_ended {
            self.unwritten_ends.insert(status.id);
        } else if self.rooms.contains_key(&status.id) {
            self.behind.insert(status.id);
        }
    }
}

impl Journal {
    /// Goes on from a recovery. Call [`Journal::begin`] once its rooms are restored.
    pub(crate) fn new(disk: Arc<dyn Disk>, recovery: &Recovery, now: Moment) -> Self {
        let state = JournalState {
            last_file: recovery.last_file,
            upkeep: Upkeep::new(recovery, now),
            failure: recovery.is_incomplete.then(|| "the disk failed before this start".into()),
            is_marked: recovery.is_incomplete,
            ..JournalState::default()
        };
        Self {
            disk,
            time_offset: recovery.contents().time.wrapping_sub(micros(now.since_start())),
            state: Mutex::new(state),
            is_writable: false.into(),
            is_lagging: false.into(),
            has_unnoted_crash: recovery.may_be_behind().into(),
            work_is_due: Condvar::new(),
            syncing: Mutex::new(()),
        }
    }

    /// Opens a log file, and notes that the rooms which could not be recovered have ended.
    pub(crate) fn begin(&self, mut recovery: Recovery, environment: &dyn Environment) {
        let mut state = self.state.lock();
        if let Some(error) = recovery.take_disk_error() {
            self.fail(&mut state, &error);
        }
        // After a failed sync, a frame can be read from the system's cache and never reach the disk.
        if state.failure.is_some() {
            for status in state.rooms.clone().values() {
                state.mark_behind(status, false);
            }
        }
        state.unwritten_ends.extend(recovery.lost);
        drop(state);
        self.sync(environment);
    }

    /// Gives the log file up, as a part of a frame may be at its end.
    fn fail(&self, state: &mut JournalState, error: &io::Error) {
        self.is_writable.store(false, SeqCst);
        let log = state.log.take();
        // An empty file needs no space, and a new name needs no descriptor or inode either.
        state.is_marked = state.is_marked
            || self.disk.create(INCOMPLETE).is_ok()
            || log
                .as_ref()
                .is_some_and(|log| self.disk.rename(&log.name.checks(), INCOMPLETE).is_ok());
        state.closed_logs.extend(log.map(|log| log.file));
        state.lose_group();
        state.failures += 1;
        state.upkeep.handle_failed_write(error);
        if state.failure.replace(error.to_string()).is_none() {
            tracing::error!(
                %error,
                "cannot write the journal; lasting rooms wait, and a crash now would end the others"
            );
        }
    }

    fn time(&self, now: Moment) -> u64 {
        self.time_offset.wrapping_add(micros(now.since_start()))
    }

    /// What is wrong with the disk, if anything.
    pub(crate) fn failure(&self, now: Moment) -> Option<String> {
        let state = self.state.lock();
        let is_hung = state.syncing_since.is_some_and(|since| now - since > LONGEST_SYNC);
        state.failure.clone().or_else(|| is_hung.then(|| "the disk does not answer".into()))
    }

    pub(crate) fn report(&self, now: Moment) -> JournalReport {
        let failure = self.failure(now);
        let state = self.state.lock();
        JournalReport {
            failure,
            bytes: state.upkeep.bytes(),
            writes: state.writes,
            syncs: state.syncs,
            failures: state.failures,
        }
    }
}

/// For the threads that sync and compact.
impl Journal {
    pub(crate) fn is_sync_awaited(&self) -> bool {
        self.state.lock().is_sync_awaited
    }

    /// Waits until a room waits for a sync, for at most [`SYNC_INTERVAL`]. False once it is closed.
    pub(crate) fn wait_for_sync(&self) -> bool {
        self.wait(|state| state.is_sync_awaited)
    }

    /// Waits until a compaction is due, for at most [`SYNC_INTERVAL`]. False once it is closed.
    pub(crate) fn wait_for_compaction(&self, now: Moment) -> bool {
        self.wait(|state| state.upkeep.is_due(now))
    }

    fn wait(&self, is_due: impl Fn(&JournalState) -> bool) -> bool {
        let mut state = self.state.lock();
        let goes_on = |state: &mut JournalState| !state.is_closed && !is_due(state);
        self.work_is_due.wait_while_for(&mut state, goes_on, SYNC_INTERVAL);
        !state.is_closed
    }

    /// Ends every wait.
    pub(crate) fn close(&self) {
        self.state.lock().is_closed = true;
        self.work_is_due.notify_all();
    }
}
