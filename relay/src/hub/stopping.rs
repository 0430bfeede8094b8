//! The end of a relay, and how its rooms get to the next one.

use std::sync::Arc;

use roomwire_protocol::{Error, ErrorCode, names};

use super::{HostedRoom, Hub, dismiss};
use crate::connection::Origin;
use crate::journal::RecoveredRoom;
use crate::room::{Input, Room};
use crate::saved::{Unreadable, decode_room, encode_room, record};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Lifecycle {
    Running,
    /// It still serves, and asks load balancers to send nobody new.
    Draining,
    /// Its rooms are being saved.
    Restarting,
    Stopped,
}

impl Lifecycle {
    /// Whether it serves; if not, what to close a connection with.
    pub(super) fn check(self) -> Result<(), Error> {
        match self {
            Self::Running | Self::Draining => Ok(()),
            Self::Restarting => Err(restarting()),
            Self::Stopped => Err(Error::new(ErrorCode::Shutdown, "the relay was stopped")),
        }
    }
}

pub(super) fn restarting() -> Error {
    Error::new(ErrorCode::Restarting, "the relay is restarting, and keeps its rooms")
}

impl Hub {
    /// Whether new players should be sent here, and if not, why.
    pub fn readiness(&self) -> Result<(), Error> {
        match *self.lifecycle.read() {
            Lifecycle::Draining => {
                Err(Error::new(ErrorCode::Unavailable, "the relay is about to stop"))
            }
            lifecycle => lifecycle.check(),
        }?;
        match self.journal.get().and_then(|journal| journal.failure(self.now())) {
            Some(_) => {
                Err(Error::new(ErrorCode::Unavailable, "the relay cannot write its journal"))
            }
            None => Ok(()),
        }
    }

    pub(super) fn check_running(&self) -> Result<(), Error> {
        self.lifecycle.read().check()
    }

    /// Fails the readiness check from now on.
    pub fn drain(&self) {
        *self.lifecycle.write() = Lifecycle::Draining;
    }

    /// Writes out what the rooms have waiting, then closes every connection with `shutdown`.
    pub fn stop(&self) {
        *self.lifecycle.write() = Lifecycle::Stopped;
        let Err(why) = self.check_running() else { return };
        for room in self.directory.all() {
            room.close(self.now(), &why);
        }
        self.dismiss_all(&why);
    }

    /// Closes every connection with `restarting`, and returns the rooms, which are halted. The
    /// journal has them as they are. They can also be [saved](Hub::save) one by one.
    pub fn begin_restart(&self) -> Vec<Arc<HostedRoom>> {
        *self.lifecycle.write() = Lifecycle::Restarting;
        let mut rooms = self.directory.all();
        // In a fixed order, so that a simulation gives the same journal each time.
        rooms.sort_unstable_by_key(|room| room.identity.id);
        // First, or the rooms would mark their actors inactive as the connections close.
        for room in &rooms {
            room.halt(self.now());
        }
        self.dismiss_all(&restarting());
        rooms
    }

    /// Takes a halted room out of this relay's memory, as bytes; `None` if it had ended.
    pub fn save(&self, room: &HostedRoom) -> Option<Vec<u8>> {
        room.save(self.now(), self.driver.wall_clock()).map(|record| encode_room(&record))
    }

    /// Runs a room that a relay has saved, unless it runs here already.
    pub fn restore(self: &Arc<Self>, saved: &[u8]) -> Result<(), Unreadable> {
        let room = self.open_saved(saved)?;
        if self.directory.with_id(room.0.identity().id).is_none() {
            self.host(room, true);
        }
        Ok(())
    }

    /// A saved room, and its creator's address.
    pub(crate) fn open_saved(&self, saved: &[u8]) -> Result<(Room, Origin), Unreadable> {
        self.open_record(decode_room(saved)?)
    }

    fn open_record(&self, mut record: record::Room) -> Result<(Room, Origin), Unreadable> {
        // App ids and versions are compared in their folded form, which format 1 did not store.
        record.app = names::fold(&record.app);
        record.app_version = names::fold(&record.app_version);
        let creator = record.creator.into();
        let limits = Arc::clone(&self.limits);
        let wall = self.driver.wall_clock();
        Ok((Room::restore(self.now(), wall, limits, record, self.has_journal())?, creator))
    }

    /// Runs a restored room, under its name if it `has_name` and no other room here has that.
    pub(crate) fn host(self: &Arc<Self>, (room, creator): (Room, Origin), has_name: bool) {
        let hosted = HostedRoom::new(self, room, self.rooms.force(creator), None);
        self.add_restored(&hosted, has_name, false);
        self.driver.run_room(hosted);
    }

    /// Adds a room from this relay's own journal. It is left to the caller to run it.
    pub(super) fn host_recovered(
        self: &Arc<Self>,
        RecoveredRoom { saved, last_frame, may_be_behind }: RecoveredRoom,
    ) -> Result<Arc<HostedRoom>, Unreadable> {
        let (room, creator) = self.open_record(saved)?;
        let hosted = HostedRoom::new(self, room, self.rooms.force(creator), Some(last_frame));
        self.add_restored(&hosted, true, may_be_behind);
        Ok(hosted)
    }

    fn add_restored(&self, hosted: &Arc<HostedRoom>, has_name: bool, may_be_behind: bool) {
        // Under the room's lock, so that whoever finds it waits until its hooks are set.
        hosted.handle_with(self.now(), || {
            if !(has_name && self.directory.insert_restored(hosted)) {
                hosted.forget_name();
                self.directory.insert_nameless(hosted);
            }
            Input::Restored { hooks: self.hooks.as_ref(), may_be_behind }
        });
    }

    fn dismiss_all(&self, why: &Error) {
        for link in self.all_links() {
            dismiss(&*link, why.clone(), why.code.is_retryable());
        }
    }
}
