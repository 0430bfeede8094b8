//! The end of a relay, and how its rooms get to the next one.

use std::sync::Arc;

use roomwire_protocol::{Error, ErrorCode, names};

use super::{HostedRoom, Hub, dismiss};
use crate::connection::Origin;
use crate::room::{Input, Room};
use crate::saved::{Unreadable, decode_room, encode_room};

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

    /// Closes every connection with `restarting`, and returns the rooms, to be
    /// [saved](Hub::save) one by one.
    pub fn begin_restart(&self) -> Vec<Arc<HostedRoom>> {
        *self.lifecycle.write() = Lifecycle::Restarting;
        let rooms = self.directory.all();
        // First, or the rooms would mark their actors inactive as the connections close.
        for room in &rooms {
            room.halt(self.now());
        }
        self.dismiss_all(&restarting());
        rooms
    }

    /// Takes a halted room out of this relay, as bytes; `None` if it had ended.
    pub fn save(&self, room: &HostedRoom) -> Option<Vec<u8>> {
        room.save(self.now(), self.driver.wall_clock()).map(|record| encode_room(&record))
    }

    /// Runs a room that a relay has saved.
    pub fn restore(self: &Arc<Self>, saved: &[u8]) -> Result<(), Unreadable> {
        self.host(self.open_saved(saved)?, true);
        Ok(())
    }

    /// A saved room, and its creator's address.
    pub(crate) fn open_saved(&self, saved: &[u8]) -> Result<(Room, Origin), Unreadable> {
        let mut record = decode_room(saved)?;
        // App ids and versions are compared in their folded form, which format 1 did not store.
        record.app = names::fold(&record.app);
        record.app_version = names::fold(&record.app_version);
        let creator = record.creator.into();
        let limits = Arc::clone(&self.limits);
        Ok((Room::restore(self.now(), self.driver.wall_clock(), limits, record)?, creator))
    }

    /// Runs a restored room, under its name if it `has_name` and no other room here has that.
    pub(crate) fn host(self: &Arc<Self>, (room, creator): (Room, Origin), has_name: bool) {
        let hosted = HostedRoom::new(self, room, self.rooms.force(creator));
        // Under the room's lock, so that whoever finds it waits until its hooks are set.
        hosted.handle_with(self.now(), || {
            if !(has_name && self.directory.insert_restored(&hosted)) {
                hosted.forget_name();
                self.directory.insert_nameless(&hosted);
            }
            Input::Restored { hooks: self.hooks.as_ref() }
        });
        self.driver.run_room(hosted);
    }

    fn dismiss_all(&self, why: &Error) {
        for link in self.all_links() {
            dismiss(&*link, why.clone(), why.code.is_retryable());
        }
    }
}
