//! What a master leaves for its successor.

use bytes::Bytes;
use roomwire_protocol::{ActorId, Error, RelayMessage, RoomTime};

use super::Room;
use super::storage::{Footprint, Items};

impl Room {
    pub(super) fn checkpoint_items(&self) -> Items {
        self.checkpoint.iter().map(|(author, stored)| (*author, Footprint::of(stored, 0))).collect()
    }

    pub(super) fn store_checkpoint(
        &mut self,
        author: ActorId,
        time: RoomTime,
        payload: Bytes,
        epoch: Option<u64>,
    ) -> Result<(), Error> {
        self.require_master(author, epoch, "store a checkpoint")?;
        let bytes = self.ledger.encode(&RelayMessage::Checkpoint { author, time, payload });
        self.storage.exchange(
            self.author(author),
            self.checkpoint_items(),
            Footprint::of(&bytes, 0),
        )?;
        self.checkpoint = Some((author, bytes));
        Ok(())
    }

    pub(super) fn send_checkpoint(&mut self, to: ActorId) {
        if let Some((_, bytes)) = self.checkpoint.clone() {
            self.effort += bytes.len();
            self.send_to(to, &bytes);
        }
    }
}
