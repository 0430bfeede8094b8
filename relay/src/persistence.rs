//! A running relay's journal: recovery at the start, the two threads that wait for the disk, and the
//! last sync.

use std::fs::{self, File};
use std::io;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Instant;

use crate::hub::Hub;
use crate::journal::{Disk, Folder, Journal, RecoveryError};
use crate::saved::{ROOMS_FILE, read_rooms_file};
use crate::{StartError, StopError};

/// Dropping it ends the threads.
pub(crate) struct Persistence {
    hub: Arc<Hub>,
    folder: Arc<Folder>,
    threads: Vec<JoinHandle<()>>,
}

impl Persistence {
    /// Gives `hub` the rooms in `folder`, and a journal there.
    pub(crate) fn start(
        hub: &Arc<Hub>,
        folder: Arc<Folder>,
        on_rest: fn(),
    ) -> Result<Self, StartError> {
        let start = Instant::now();
        hub.recover(Arc::clone(&folder) as _).map_err(|RecoveryError { file, source }| {
            StartError::Restore { path: folder.path().join(file), why: source.to_string() }
        })?;
        let mut persistence = Self { hub: Arc::clone(hub), folder, threads: Vec::new() };
        persistence.migrate_rooms_file().map_err(|why| StartError::Restore {
            path: persistence.folder.path().join(ROOMS_FILE),
            why: why.to_string(),
        })?;
        let ms = start.elapsed().as_millis() as u64;
        tracing::info!(rooms = hub.usage().rooms, ms, "restored");

        persistence.spawn("roomwire-sync", move |hub, journal| {
            while journal.wait_for_sync() {
                hub.sync_journal();
                on_rest();
            }
        })?;
        persistence.spawn("roomwire-compact", move |hub, journal| {
            while journal.wait_for_compaction(hub.now()) {
                if hub.is_compaction_due() {
                    hub.compact_journal();
                }
                on_rest();
            }
        })?;
        Ok(persistence)
    }

    fn spawn(
        &mut self,
        name: &str,
        work: impl FnOnce(&Hub, &Journal) + Send + 'static,
    ) -> Result<(), StartError> {
        let hub = Arc::clone(&self.hub);
        let run = move || work(&hub, hub.journal.get().expect("the hub has recovered"));
        let thread = thread::Builder::new().name(name.into()).spawn(run);
        self.threads.push(thread.map_err(StartError::threads)?);
        Ok(())
    }

    /// Moves the rooms of a `rooms.saved` into the journal. The file goes only once they are synced.
    fn migrate_rooms_file(&self) -> io::Result<()> {
        let path = self.folder.path().join(ROOMS_FILE);
        if !path.try_exists()? {
            return Ok(());
        }
        let len = fs::metadata(&path)?.len();
        // Read it twice, so that none of a damaged file reaches the journal.
        read_rooms_file(File::open(&path)?, len, |room| self.hub.open_saved(room).map(drop))?;
        read_rooms_file(File::open(&path)?, len, |room| self.hub.restore(room))?;
        for room in self.hub.directory.all() {
            room.service(self.hub.now());
        }
        self.hub.sync_journal();
        if let Some(failure) = self.hub.journal().and_then(|journal| journal.failure) {
            return Err(io::Error::other(format!(
                "cannot write its rooms to the journal: {failure}"
            )));
        }
        self.folder.remove(ROOMS_FILE)?;
        self.folder.sync_names()
    }

    /// Completes the journal, once the hub has halted its rooms.
    pub(crate) fn finish(mut self) -> Result<(), StopError> {
        self.end_threads();
        self.hub.finish_journal().map_err(|why| StopError::Save {
            path: self.folder.path().into(),
            source: io::Error::other(why),
        })
    }

    fn end_threads(&mut self) {
        if let Some(journal) = self.hub.journal.get() {
            journal.close();
        }
        for thread in self.threads.drain(..) {
            // A panic there has been printed.
            let _ = thread.join();
        }
    }
}

impl Drop for Persistence {
    fn drop(&mut self) {
        self.end_threads();
    }
}
