//! Level changes.

use roomwire_protocol::{ActorId, Error, ErrorCode, Owner, Properties, RelayMessage};

use super::Room;

impl Room {
    /// Checks that what was sent for `level` has not been overtaken by a level change.
    ///
    /// A master that sends for the level that it has just asked for gives its `epoch` too: if it
    /// was deposed, the level with that number is someone else's.
    pub(super) fn check_level(
        &self,
        actor: ActorId,
        level: Option<u64>,
        epoch: Option<u64>,
    ) -> Result<(), Error> {
        if epoch.is_some() {
            self.require_master(actor, epoch, "send this")?;
        }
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
        self.check_level(author, level, None)?;
        self.hook_write(author, Owner::Room, &patch)?;
        self.prepare_listing(&patch)?;
        self.effort += 2 * (self.objects.len() + self.cache.len());
        // What the change frees pays for its patch, so that a full room can move on.
        let mut freed = self.objects.level_items();
        freed.extend(self.cache.items_where(|object, outlives_level| match object {
            Some(object) => !self.objects.outlives_level(object),
            None => !outlives_level,
        }));
        let change = self.properties.prepare(&self.ledger, Owner::Room, &patch);
        freed.extend(change.freed.clone());
        self.storage.check(self.author(author), &freed, change.added)?;
        self.storage.release(change.freed.clone());
        self.storage.book(author, self.cause.origin, change.added);
        self.properties.commit(author, change);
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
