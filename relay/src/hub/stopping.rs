//! The end of a relay, and how its rooms get to the next one.

use std::sync::Arc;

use roomwire_protocol::{Error, ErrorCode, names};

use super::{HostedRoom, Hub, dismiss};
use crate::connection::Origin;
use crate::room::Room;
use crate::saved::{Unreadable, record};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    Running,
    /// It still serves, and asks load balancers to send nobody new.
    Draining,
    /// Its rooms are being saved.
    Restarting,
    Stopped,
}

impl Stage {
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
        match *self.stage.read() {
            Stage::Draining => {
                Err(Error::new(ErrorCode::Unavailable, "the relay is about to stop"))
            }
            stage => stage.check(),
        }
    }

    pub(super) fn check_running(&self) -> Result<(), Error> {
        self.stage.read().check()
    }

    /// Fails the readiness check from now on.
    pub fn drain(&self) {
        *self.stage.write() = Stage::Draining;
    }

    /// Writes out what the rooms have waiting, then closes every connection with `shutdown`.
    pub fn stop(&self) {
        *self.stage.write() = Stage::Stopped;
        let Err(why) = self.check_running() else { return };
        for room in self.directory.all() {
            room.close(self.now(), &why);
        }
        self.dismiss_all(&why);
    }

    /// Closes every connection with `restarting`, and returns the rooms, to be
    /// [frozen](Hub::freeze) one by one.
    pub fn begin_restart(&self) -> Vec<Arc<HostedRoom>> {
        *self.stage.write() = Stage::Restarting;
        let rooms = self.directory.all();
        // First, or the rooms would take the closing connections for drops.
        rooms.iter().for_each(|room| room.halt(self.now()));
        self.dismiss_all(&restarting());
        rooms
    }

    /// Takes a halted room out of this relay, as bytes; `None` if it had ended.
    pub fn freeze(&self, room: &HostedRoom) -> Option<Vec<u8>> {
        room.freeze(self.now(), self.driver.wall_clock()).map(|record| record.seal())
    }

    /// Takes on a room that a relay has frozen.
    pub fn restore(self: &Arc<Self>, frozen: &[u8]) -> Result<(), Unreadable> {
        self.host(self.thaw(frozen)?, true);
        Ok(())
    }

    pub(crate) fn thaw(&self, frozen: &[u8]) -> Result<(Room, Origin), Unreadable> {
        let mut record = record::Room::open(frozen)?;
        // Hellos are folded, and a room may have been saved by a relay that did not fold them.
        record.app = names::fold(&record.app);
        record.app_version = names::fold(&record.app_version);
        let (creator, limits) = (record.creator.into(), Arc::clone(&self.limits));
        Ok((Room::restore(self.now(), self.driver.wall_clock(), limits, record)?, creator))
    }

    /// Runs a thawed room, under its name if it `has_name` and no other room here has that.
    pub(crate) fn host(self: &Arc<Self>, (room, creator): (Room, Origin), has_name: bool) {
        let hosted = HostedRoom::new(self, room, self.rooms.force(creator));
        hosted.with(self.now(), |room| {
            if !(has_name && self.directory.insert_restored(&hosted)) {
                hosted.forget_name();
                self.directory.insert_nameless(&hosted);
            }
            room.hook_restore(self.hooks.as_ref());
        });
        self.driver.run_room(hosted);
    }

    fn dismiss_all(&self, why: &Error) {
        self.all_links()
            .iter()
            .for_each(|link| dismiss(&**link, why.clone(), why.code.is_retryable()));
    }
}
