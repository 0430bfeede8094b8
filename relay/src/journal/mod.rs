//! The journal: every room's changes, appended to one log, so that a crash ends no room.
//!
//! A room writes its frame before its clients are told of what is in it. That write reaches only the
//! system's cache, which is quick and survives the process. [`Journal::sync`] then makes the frames
//! of all rooms survive a power cut, and only lasting rooms wait for that.
//!
//! When the disk fails, the rooms whose frames may be lost are *behind*. Each of those writes itself
//! whole, once a new log file can be made.

mod compaction;
mod contents;
mod disk;
mod folder;
mod format;
mod recovery;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};
use roomwire_protocol::Moment;
use tokio::sync::Notify;
use uuid::Uuid;

pub use self::disk::{AppendFile, Disk, ReadFile};
pub(crate) use self::folder::{Folder, StateDir};
use self::format::{FileName, FrameKind, Frames, Header, Synced};
use self::recovery::INCOMPLETE;
pub use self::recovery::RecoveryError;
pub(crate) use self::recovery::{RecoveredRoom, Recovery};
use crate::JournalReport;
use crate::saved::record::{self, micros};
use crate::saved::{Changes, encode_room};

/// How often frames that nobody waits for are synced, and a failed disk is tried again.
pub(crate) const SYNC_INTERVAL: Duration = Duration::from_secs(1);

/// How often a journal with rooms notes the time, so that their timers can be set after a crash.
const TIME_INTERVAL: Duration = Duration::from_secs(30);

/// The logs are compacted once they have this many bytes, and a quarter as many as the base.
const LOG_BYTES: u64 = 16 * 1024 * 1024;

/// They are also compacted this long after a room has ended, or the rooms have shrunk to far less than the base.
const STALE_DATA: Duration = Duration::from_secs(30);

/// Each start and each failure leaves a log file. This many are compacted, however small.
const MOST_FILES: usize = 8;

/// A larger journal is not compacted at a stop, as that would take seconds.
const COMPACTED_AT_STOP: u64 = 256 * 1024 * 1024;

/// How long to wait after a compaction has failed. It doubles with each failure, up to the second.
const COMPACTION_RETRY: (Duration, Duration) = (Duration::from_secs(5), Duration::from_secs(40));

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

/// What a room and the journal tell each other without taking the room's lock.
pub(crate) struct RoomStatus {
    id: Uuid,
    /// The number of its last frame that would survive a power cut.
    synced: AtomicU64,
    /// Whether its next frame must hold it whole.
    is_behind: AtomicBool,
    /// Whether one of those has changed in a way that the room must act on.
    has_news: AtomicBool,
    wake: Arc<Notify>,
}

impl RoomStatus {
    pub(crate) fn synced(&self) -> u64 {
        self.synced.load(SeqCst)
    }

    pub(crate) fn is_behind(&self) -> bool {
        self.is_behind.load(SeqCst)
    }

    pub(crate) fn has_news(&self) -> bool {
        self.has_news.load(SeqCst)
    }

    pub(crate) fn take_news(&self) -> bool {
        self.has_news() && self.has_news.swap(false, SeqCst)
    }

    fn wake_room(&self) {
        self.has_news.store(true, SeqCst);
        self.wake.notify_one();
    }
}

/// What a room writes.
pub(crate) enum Record<'a> {
    Whole(&'a record::Room),
    Changes(&'a Changes),
    Ended,
}

pub(crate) struct Journal {
    disk: Arc<dyn Disk>,
    /// The journal's time is this plus the relay's.
    time_offset: u64,
    state: Mutex<JournalState>,
    /// Whether a log file is open. If not, rooms need not prepare their frames.
    is_writable: AtomicBool,
    /// Rings when a room waits for a sync, and when a compaction is due.
    work_is_due: Condvar,
    /// Held for the whole of a sync, and while a log file is made. It comes before `state`.
    syncing: Mutex<()>,
}

struct LogFile {
    name: FileName,
    file: Arc<dyn AppendFile>,
}

/// A room's frames since the last sync.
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

    base_bytes: u64,
    log_bytes: u64,
    file_count: usize,
    /// When the files must be compacted for the stale data in them, and when they next may be.
    compact_by: Option<Moment>,
    compact_after: Moment,
    compaction_retry: Duration,
    is_closed: bool,
    writes: u64,
    syncs: u64,
    failures: u64,
}

impl JournalState {
    fn is_compaction_due(&self, now: Moment) -> bool {
        let is_wanted = self.log_bytes > LOG_BYTES + self.base_bytes / 4
            || self.file_count > MOST_FILES
            || self.compact_by.is_some_and(|time| time <= now);
        is_wanted && self.compact_after <= now
    }

    fn mark_behind(&mut self, status: &RoomStatus, has_ended: bool) {
        status.is_behind.store(true, SeqCst);
        if has_ended {
            self.unwritten_ends.insert(status.id);
        } else if self.rooms.contains_key(&status.id) {
            self.behind.insert(status.id);
        }
    }
}

/// Writing.
impl Journal {
    /// Goes on from a recovery. Call [`Journal::begin`] once its rooms are restored.
    pub(crate) fn new(disk: Arc<dyn Disk>, recovery: &Recovery, now: Moment) -> Self {
        let contents = recovery.contents();
        let state = JournalState {
            last_file: recovery.last_file,
            file_count: recovery.file_count,
            base_bytes: contents.base_bytes,
            log_bytes: contents.log_bytes,
            compact_by: contents.has_ended_rooms().then(|| now + STALE_DATA),
            failure: recovery.is_incomplete.then(|| "the disk failed before this start".into()),
            ..JournalState::default()
        };
        Self {
            disk,
            time_offset: contents.time.wrapping_sub(micros(now.since_start())),
            state: Mutex::new(state),
            is_writable: false.into(),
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

    /// Takes on a room. If the journal has it already, `last_frame` is the number of its last frame.
    pub(crate) fn add_room(
        &self,
        id: Uuid,
        last_frame: Option<u64>,
        wake: Arc<Notify>,
    ) -> Arc<RoomStatus> {
        let status = Arc::new(RoomStatus {
            id,
            synced: last_frame.unwrap_or(0).into(),
            is_behind: last_frame.is_none().into(),
            has_news: false.into(),
            wake,
        });
        let mut state = self.state.lock();
        state.unwritten_ends.remove(&id);
        state.unsynced_ends.remove(&id);
        state.rooms.insert(id, Arc::clone(&status));
        status
    }

    /// Forgets a room that is gone from memory.
    pub(crate) fn forget_room(&self, status: &RoomStatus) {
        let mut state = self.state.lock();
        state.rooms.remove(&status.id);
        state.behind.remove(&status.id);
    }

    pub(crate) fn is_writable(&self) -> bool {
        self.is_writable.load(SeqCst)
    }

    /// Notes that a room has changes which it does not write, as the disk has failed.
    pub(crate) fn skip(&self, status: &RoomStatus) {
        let mut state = self.state.lock();
        state.mark_behind(status, false);
        // It may have been repaired since the room looked.
        if state.log.is_some() {
            status.wake_room();
        }
    }

    /// Writes a room's frame. If that fails, the room is behind. If it `is_awaited`, a sync starts at
    /// once, and the room is woken after it.
    pub(crate) fn write(
        &self,
        now: Moment,
        status: &Arc<RoomStatus>,
        number: u64,
        record: Record,
        is_awaited: bool,
    ) {
        let header = |kind| Header { kind, room: status.id, number, time: self.time(now) };
        let mut frames = Frames::default();
        match record {
            Record::Whole(room) => {
                frames.push_value(header(FrameKind::Name), &(&room.app, &room.name));
                frames.push(header(FrameKind::Whole), &encode_room(room));
            }
            Record::Changes(changes) => frames.push_value(header(FrameKind::Changes), changes),
            Record::Ended => frames.push(header(FrameKind::Ended), &[]),
        }
        let has_ended = matches!(record, Record::Ended);
        let is_changes = matches!(record, Record::Changes(_));

        let mut state = self.state.lock();
        // A sync may have failed since the room chose to write only its changes.
        if (is_changes && status.is_behind()) || !self.append(&mut state, &mut frames) {
            state.mark_behind(status, has_ended);
            if has_ended {
                state.behind.remove(&status.id);
            }
            if state.log.is_some() {
                status.wake_room();
            }
            return;
        }
        if !is_changes {
            status.is_behind.store(false, SeqCst);
            state.behind.remove(&status.id);
        }
        if has_ended {
            state.compact_by.get_or_insert(now + STALE_DATA);
        }
        let unsynced = state.unsynced.entry(status.id).or_insert_with(|| Unsynced {
            status: Arc::clone(status),
            last_frame: number,
            is_awaited,
            has_ended,
        });
        unsynced.last_frame = number;
        unsynced.is_awaited |= is_awaited;
        unsynced.has_ended = has_ended;
        state.is_sync_awaited |= is_awaited;
        if is_awaited || state.is_compaction_due(now) {
            self.work_is_due.notify_all();
        }
    }

    /// Returns whether it could.
    fn append(&self, state: &mut JournalState, frames: &mut Frames) -> bool {
        let Some(log) = &state.log else { return false };
        if let Err(error) = log.file.append(frames.for_file(log.name)) {
            self.fail(state, &error);
            return false;
        }
        state.log_bytes += frames.len() as u64;
        state.writes += 1;
        true
    }

    /// Gives the log file up, as a part of a frame may be at its end.
    fn fail(&self, state: &mut JournalState, error: &io::Error) {
        self.is_writable.store(false, SeqCst);
        state.closed_logs.extend(state.log.take().map(|log| log.file));
        state.failures += 1;
        if state.failure.replace(error.to_string()).is_none() {
            tracing::error!(
                %error,
                "cannot write the journal; lasting rooms wait, and a crash now would end the others"
            );
        }
        // An empty file needs no space. If even this fails, clients' counts still reveal the loss.
        let _ = self.disk.create(INCOMPLETE);
    }

    fn time(&self, now: Moment) -> u64 {
        self.time_offset.wrapping_add(micros(now.since_start()))
    }

    fn synced_frame(&self, environment: &dyn Environment, synced: Synced) -> Frames {
        let time = self.time(environment.now());
        let synced = Synced { wall: micros(environment.wall_clock()), ..synced };
        let mut frames = Frames::default();
        frames.push_value(
            Header { kind: FrameKind::Synced, room: Uuid::nil(), number: 0, time },
            &synced,
        );
        frames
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
            bytes: state.base_bytes + state.log_bytes,
            writes: state.writes,
            syncs: state.syncs,
            failures: state.failures,
        }
    }
}

/// Syncing and compacting. These wait for the disk, so they are not for a thread that serves players.
impl Journal {
    /// Makes all frames so far survive a power cut. After a failure, tries to go on in a new file.
    pub(crate) fn sync(&self, environment: &dyn Environment) {
        let syncing = self.syncing.lock();
        if !self.is_writable()
            && let Err(error) = self.start_log(&syncing, environment)
        {
            self.fail(&mut self.state.lock(), &error);
        }
        let now = environment.now();
        let mut state = self.state.lock();
        let is_made_good =
            state.log.is_some() && state.behind.is_empty() && state.unwritten_ends.is_empty();
        let failures = state.failures;
        let must_note_time = !state.rooms.is_empty() && state.time_noted_at + TIME_INTERVAL <= now;
        let unsynced = std::mem::take(&mut state.unsynced);
        let mut ends = std::mem::take(&mut state.unsynced_ends);
        let mut files = std::mem::take(&mut state.closed_logs);
        state.is_sync_awaited = false;
        if unsynced.is_empty() && ends.is_empty() && state.failure.is_none() && !must_note_time {
            return;
        }
        files.extend(state.log.as_ref().map(|log| Arc::clone(&log.file)));
        state.syncing_since = Some(now);
        let result = MutexGuard::unlocked(&mut state, || sync_all(&files));
        state.syncing_since = None;
        if let Err(error) = result {
            // The system may have dropped what it could not write, so another try would prove nothing.
            self.fail(&mut state, &error);
            state.closed_logs.clear();
            ends.retain(|id| !state.rooms.contains_key(id));
            state.unwritten_ends.append(&mut ends);
            for room in unsynced.values().chain(std::mem::take(&mut state.unsynced).values()) {
                state.mark_behind(&room.status, room.has_ended);
            }
            return;
        }

        state.syncs += 1;
        state.time_noted_at = now;
        if state.base_bytes > LOG_BYTES + 2 * environment.live_bytes() && !unsynced.is_empty() {
            state.compact_by.get_or_insert(now + STALE_DATA);
        }
        let mut synced = Synced::default();
        for (&id, room) in &unsynced {
            // A room that had moved away may have come back during the sync.
            let is_back = state.rooms.get(&id).is_some_and(|it| !Arc::ptr_eq(it, &room.status));
            match room.has_ended {
                _ if is_back => {}
                true => synced.ended.push(id.as_u128()),
                false => synced.rooms.push((id.as_u128(), room.last_frame)),
            }
        }
        self.append(&mut state, &mut self.synced_frame(environment, synced));
        let is_made_good = is_made_good && state.behind.is_empty() && state.failures == failures;
        if is_made_good && state.failure.is_some() {
            // Under the lock, so that it cannot undo the mark of a new failure.
            let removed = self.disk.remove(INCOMPLETE);
            if removed.is_ok() || removed.is_err_and(|it| it.kind() == io::ErrorKind::NotFound) {
                state.failure = None;
                tracing::info!("the journal is whole again");
                MutexGuard::unlocked(&mut state, || _ = self.disk.sync_names());
            }
        }
        drop(state);
        for room in unsynced.into_values() {
            room.status.synced.fetch_max(room.last_frame, SeqCst);
            if room.is_awaited {
                room.status.wake_room();
            }
        }
    }

    /// Makes a new log file, and writes to that from now on. Returns its number.
    fn start_log(
        &self,
        _syncing: &MutexGuard<()>,
        environment: &dyn Environment,
    ) -> io::Result<u64> {
        let number = self.state.lock().last_file + 1;
        let name = FileName { number, is_base: false, marker: environment.random() };
        let file = self.disk.create(&name.to_string())?;
        let mut first = self.synced_frame(environment, Synced::default());
        let started = (file.append(first.for_file(name)))
            .and_then(|()| file.sync())
            .and_then(|()| self.disk.sync_names());
        started.inspect_err(|_| _ = self.disk.remove(&name.to_string()))?;

        let mut state = self.state.lock();
        state.last_file = number;
        state.file_count += 1;
        let former = state.log.replace(LogFile { name, file });
        state.closed_logs.extend(former.map(|log| log.file));
        self.is_writable.store(true, SeqCst);
        let now = environment.now();
        let ends = std::mem::take(&mut state.unwritten_ends);
        let mut frames = Frames::default();
        for &room in &ends {
            frames.push(
                Header { kind: FrameKind::Ended, room, number: 0, time: self.time(now) },
                &[],
            );
            state.compact_by.get_or_insert(now + STALE_DATA);
        }
        if !ends.is_empty() && !self.append(&mut state, &mut frames) {
            state.unwritten_ends = ends;
        } else {
            state.unsynced_ends.extend(ends);
        }
        for status in state.rooms.values().filter(|status| status.is_behind()) {
            status.wake_room();
        }
        Ok(number)
    }

    pub(crate) fn is_compaction_due(&self, now: Moment) -> bool {
        self.state.lock().is_compaction_due(now)
    }

    /// Replaces the files so far with one base. Only one call may run at a time.
    pub(crate) fn compact(&self, environment: &dyn Environment) {
        self.compact_keeping(environment, false);
    }

    /// A room that the files no longer hold is asked to write itself again. If the rooms `are_halted`
    /// and cannot, the files stay as they are.
    fn compact_keeping(&self, environment: &dyn Environment, are_halted: bool) {
        let mut state = self.state.lock();
        let old_bytes = state.log_bytes;
        let compact_by = state.compact_by.take();
        let rooms: BTreeSet<_> = state.rooms.keys().copied().collect();
        state.compact_after = Moment::NEVER;
        let compacted = MutexGuard::unlocked(&mut state, || {
            let log = self.start_log(&self.syncing.lock(), environment)?;
            let base = FileName { number: log - 1, is_base: true, marker: environment.random() };
            let none = BTreeSet::new();
            compaction::compact(&*self.disk, base, if are_halted { &rooms } else { &none })
        });
        match compacted {
            Ok(compacted) => {
                state.base_bytes = compacted.bytes;
                state.log_bytes -= old_bytes;
                state.file_count = 2;
                state.compaction_retry = Duration::ZERO;
                for id in rooms.difference(&compacted.rooms) {
                    if let Some(status) = state.rooms.get(id).cloned() {
                        state.mark_behind(&status, false);
                        status.wake_room();
                    }
                }
            }
            Err(error) => {
                tracing::warn!(%error, "cannot compact the journal; trying again shortly");
                let (shortest, longest) = COMPACTION_RETRY;
                state.failures += 1;
                state.compact_by = compact_by.or(state.compact_by);
                state.compaction_retry = (2 * state.compaction_retry).clamp(shortest, longest);
            }
        }
        state.compact_after = environment.now() + state.compaction_retry;
    }

    /// Syncs for the last time, and notes that the relay has stopped. Every room must have written
    /// its last frame. Returns what is wrong with the disk, if the journal is not whole.
    pub(crate) fn finish(&self, environment: &dyn Environment) -> Result<(), String> {
        self.sync(environment);
        let state = self.state.lock();
        if let Some(failure) = state.failure.clone() {
            return Err(failure);
        }
        // Or an ended room's data would stay for as long as no relay runs.
        let must_compact =
            state.compact_by.is_some() && state.base_bytes + state.log_bytes < COMPACTED_AT_STOP;
        drop(state);
        if must_compact {
            self.compact_keeping(environment, true);
        }
        let mut stop =
            self.synced_frame(environment, Synced { is_stop: true, ..Synced::default() });
        if let Some(log) = &self.state.lock().log {
            // Without this frame, the next relay only takes the stop for a crash.
            let _ = log.file.append(stop.for_file(log.name));
        }
        Ok(())
    }

    pub(crate) fn is_sync_awaited(&self) -> bool {
        self.state.lock().is_sync_awaited
    }

    /// Waits until a room waits for a sync, for at most [`SYNC_INTERVAL`]. False once it is closed.
    pub(crate) fn wait_for_sync(&self) -> bool {
        self.wait(|state| state.is_sync_awaited)
    }

    /// Waits until a compaction is due, for at most [`SYNC_INTERVAL`]. False once it is closed.
    pub(crate) fn wait_for_compaction(&self, now: Moment) -> bool {
        self.wait(|state| state.is_compaction_due(now))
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

fn sync_all(files: &[Arc<dyn AppendFile>]) -> io::Result<()> {
    for file in files {
        file.sync()?;
    }
    Ok(())
}
