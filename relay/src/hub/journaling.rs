//! The hub's journal: recovering its rooms, and the work that keeps it on the disk.

use std::sync::Arc;
use std::time::Duration;

use roomwire_protocol::{Error, Moment};

use super::Hub;
use crate::JournalReport;
use crate::journal::{Disk, Environment, Journal, Recovery, RecoveryError};
use crate::room::{Input, Room};

impl Environment for Hub {
    fn now(&self) -> Moment {
        self.driver.now()
    }

    fn wall_clock(&self) -> Duration {
        self.driver.wall_clock()
    }

    fn live_bytes(&self) -> u64 {
        self.budget.used() as u64
    }

    fn random(&self) -> u64 {
        u128::from_be_bytes(self.driver.random()) as u64
    }
}

impl Hub {
    /// Runs the rooms that the journal on `disk` holds, and journals all rooms there from now on.
    /// This comes before the hub has any room. Its driver must then call [`Hub::sync_journal`] each
    /// second and whenever a room waits for that, and [`Hub::compact_journal`] when that is due.
    pub fn recover(self: &Arc<Self>, disk: Arc<dyn Disk>) -> Result<(), RecoveryError> {
        let mut recovery = Recovery::read(&*disk)?;
        let journal =
            self.journal.get_or_init(|| Arc::new(Journal::new(disk, &recovery, self.now())));
        let mut rooms = Vec::new();
        recovery.restore_rooms(|recovered| {
            rooms.push(self.host_recovered(recovered)?);
            Ok(())
        })?;
        let may_be_behind = recovery.may_be_behind();
        let was_failing = recovery.is_incomplete;
        journal.begin(recovery, &**self);
        // The rooms could not write that they were waiting for the disk, and its time went on.
        for room in rooms.iter().filter(|_| was_failing) {
            room.handle(self.now(), Input::Unreachable);
        }
        if may_be_behind {
            for room in &rooms {
                room.handle(self.now(), Input::Tick);
            }
            journal.confirm_crash_is_noted(&**self);
        }
        for room in rooms {
            self.driver.run_room(room);
        }
        Ok(())
    }

    /// Checks that the cluster can journal a new room, if it must.
    pub(super) fn check_space_for(&self, room: &Room) -> Result<(), Error> {
        let cluster = self.cluster().filter(|_| room.is_lasting());
        cluster.map_or(Ok(()), |cluster| cluster.check_space_to_last())
    }

    /// Whether a lasting room waits for [`Hub::sync_journal`].
    pub fn is_sync_awaited(&self) -> bool {
        self.journal.get().is_some_and(|journal| journal.is_sync_awaited())
    }

    /// Makes the journal so far survive a power cut. This waits for the disk.
    pub fn sync_journal(&self) {
        if let Some(journal) = self.journal.get() {
            journal.sync(self);
        }
    }

    /// Whether it is time for [`Hub::compact_journal`].
    pub fn is_compaction_due(&self) -> bool {
        self.journal.get().is_some_and(|journal| journal.is_compaction_due(self.now()))
    }

    /// Rewrites the journal without what is out of date. This waits for the disk, and only one call
    /// may run at a time.
    pub fn compact_journal(&self) {
        if let Some(journal) = self.journal.get() {
            journal.compact(self);
        }
    }

    /// Call this before a stop halts the rooms. If the journal has failed, it is their last chance to
    /// write themselves. This waits for the disk.
    pub fn prepare_journal_for_stop(&self) {
        if let Some(journal) = self.journal.get() {
            journal.begin_stop(self);
        }
    }

    /// Completes the journal, after [`Hub::begin_restart`]. On an error, says what is wrong with the disk.
    pub fn finish_journal(&self) -> Result<(), String> {
        self.journal.get().map_or(Ok(()), |journal| journal.finish(self))
    }

    /// How the journal is doing, if there is one.
    pub fn journal(&self) -> Option<JournalReport> {
        self.journal.get().map(|journal| journal.report(self.now()))
    }
}
