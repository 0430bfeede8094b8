//! Makes frames survive a power cut, and starts new logs. This waits for the disk, so it is not for a
//! thread that serves players.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use parking_lot::MutexGuard;
use uuid::Uuid;

use super::format::{FileName, FrameKind, Frames, Header, Synced};
use super::recovery::INCOMPLETE;
use super::{AppendFile, Environment, Journal, LogFile};
use crate::saved::record::micros;

/// How often a journal with rooms notes the time, so that their timers can be set after a crash.
const TIME_INTERVAL: Duration = Duration::from_secs(30);

impl Journal {
    /// Makes all frames so far survive a power cut. After a failure, tries to go on in a new file.
    pub(crate) fn sync(&self, environment: &dyn Environment) {
        let syncing = self.syncing.lock();
        if !self.is_writable() {
            let may_grow = self.state.lock().upkeep.check_may_grow();
            if let Err(error) = may_grow.and_then(|()| self.start_log(&syncing, environment)) {
                self.fail(&mut self.state.lock(), &error);
            }
        }
        self.sync_frames(&syncing, environment);
        self.fill_reserve(&syncing, environment);
    }

    fn sync_frames(&self, _syncing: &MutexGuard<()>, environment: &dyn Environment) {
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
        let checks =
            state.log.as_ref().and_then(|log| Some((log.name, log.len, log.checks.clone()?)));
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
        if !unsynced.is_empty() {
            state.upkeep.note_live_bytes(now, environment.live_bytes());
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
        let check = checks.map(|(log, len, file)| {
            (log, file, self.synced_frame(environment, len, synced.clone()))
        });
        self.append(&mut state, &mut self.synced_frame(environment, 0, synced));
        if let Some((log, file, mut frame)) = check {
            // Without it, damage to the log's end is only taken for a write that was cut short.
            let _ = MutexGuard::unlocked(&mut state, || file.append(frame.for_file(log)));
            self.count_log_bytes(&mut state, frame.len());
        }
        let is_made_good = is_made_good && state.behind.is_empty() && state.failures == failures;
        if is_made_good && state.failure.is_some() {
            // Under the lock, so that it cannot undo the mark of a new failure.
            let removed = self.disk.remove(INCOMPLETE);
            if removed.is_ok() || removed.is_err_and(|it| it.kind() == io::ErrorKind::NotFound) {
                state.failure = None;
                state.is_marked = false;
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

    /// Makes a new log file, and writes to that from now on.
    pub(super) fn start_log(
        &self,
        _syncing: &MutexGuard<()>,
        environment: &dyn Environment,
    ) -> io::Result<()> {
        let number = self.state.lock().last_file + 1;
        let name = FileName { number, is_base: false, marker: environment.random() };
        let file = self.disk.create(&name.to_string())?;
        let mut first = self.cache_frame(environment, name);
        let started = (file.append(first.for_file(name)))
            .and_then(|()| file.sync())
            .and_then(|()| self.disk.sync_names());
        started.inspect_err(|_| _ = self.disk.remove(&name.to_string()))?;
        let checks = self.disk.create(&name.checks()).ok();

        let mut state = self.state.lock();
        state.last_file = number;
        state.upkeep.count_file();
        let former = state.log.replace(LogFile { name, file, len: first.len() as u64, checks });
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
            state.upkeep.note_stale_data(now);
        }
        if !ends.is_empty() && !self.append(&mut state, &mut frames) {
            state.unwritten_ends = ends;
        } else {
            state.unsynced_ends.extend(ends);
        }
        for status in state.rooms.values().filter(|status| status.is_behind()) {
            status.wake_room();
        }
        Ok(())
    }

    /// Every room has written that it [may be behind](super::Recovery::may_be_behind), so the next
    /// relay need not think so of all.
    pub(crate) fn confirm_crash_is_noted(&self, environment: &dyn Environment) {
        self.has_unnoted_crash.store(false, SeqCst);
        let mut state = self.state.lock();
        if let Some(log) = state.log.as_ref().map(|log| log.name) {
            self.append(&mut state, &mut self.cache_frame(environment, log));
        }
    }

    fn cache_frame(&self, environment: &dyn Environment, log: FileName) -> Frames {
        let is_whole = !self.has_unnoted_crash.load(SeqCst);
        let cache = self.disk.cache_id(&log.to_string()).filter(|_| is_whole);
        self.synced_frame(environment, 0, Synced { cache, ..Synced::default() })
    }

    /// Syncs for the last time, and notes that the relay has stopped. Every room must have written
    /// its last frame. Returns what is wrong with the disk, if the journal is not whole.
    pub(crate) fn finish(&self, environment: &dyn Environment) -> Result<(), String> {
        self.sync(environment);
        let state = self.state.lock();
        if let Some(failure) = state.failure.clone() {
            return Err(failure);
        }
        drop(state);
        self.tidy_for_stop(environment);
        let mut stop =
            self.synced_frame(environment, 0, Synced { is_stop: true, ..Synced::default() });
        if let Some(log) = &self.state.lock().log {
            // Without this frame, the next relay only takes the stop for a crash.
            let _ = log.file.append(stop.for_file(log.name));
        }
        Ok(())
    }

    fn synced_frame(&self, environment: &dyn Environment, number: u64, synced: Synced) -> Frames {
        let time = self.time(environment.now());
        let synced = Synced { wall: micros(environment.wall_clock()), ..synced };
        let mut frames = Frames::default();
        frames.push_value(
            Header { kind: FrameKind::Synced, room: Uuid::nil(), number, time },
            &synced,
        );
        frames
    }
}

fn sync_all(files: &[Arc<dyn AppendFile>]) -> io::Result<()> {
    for file in files {
        file.sync()?;
    }
    Ok(())
}
