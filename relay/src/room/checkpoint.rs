//! What a master leaves for its successor.

use bytes::Bytes;
use roomwire_protocol::{ActorId, Error, RelayMessage, RoomTime};

use super::Room;
use super::storage::Footprint;

impl Room {
    pub(super) fn checkpoint_footprint(&self) -> Footprint {
        self.checkpoint.iter().map(|stored| Footprint::of(stored, 0)).sum()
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
        let (freed, added) = (self.checkpoint_footprint(), Footprint::of(&bytes, 0));
        self.storage.exchange(freed, added, self.pressure)?;
        self.checkpoint = Some(bytes);
        Ok(())
    }

    pub(super) fn send_checkpoint(&mut self, to: ActorId) {
        if let Some(bytes) = self.checkpoint.clone() {
            self.effort += bytes.len();
            self.send_where(&bytes, |seat| seat.actor == to);
        }
    }
}
