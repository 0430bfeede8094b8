//! Level changes.

use roomwire_protocol::{ActorId, Error, ErrorCode, Owner, Properties, RelayMessage};

use super::Room;

impl Room {
    /// Checks that what was sent for `level` has not been overtaken by a level change.
    pub(super) fn check_level(&self, level: Option<u64>) -> Result<(), Error> {
        match level {
            Some(level) if level != self.level => {
                let why = format!(
                    "this was sent for level {level}, and the room is at level {}",
                    self.level
                );
                Err(Error::new(ErrorCode::StaleLevel, why))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn change_level(
        &mut self,
        author: ActorId,
        level: Option<u64>,
        patch: Properties,
        epoch: Option<u64>,
    ) -> Result<(), Error> {
        self.require_master(author, epoch, "change the level")?;
        self.check_level(level)?;
        self.store_properties(Owner::Room, &patch)?;
        self.clear_level_objects();
        self.storage.release(self.cache.remove_level_events());
        self.level += 1;
        self.broadcast(&RelayMessage::Level {
            level: self.level,
            author,
            time: self.stamp(None),
            patch,
        });
        Ok(())
    }
}
