//! The checkpoint: what a master leaves for its successor.

use bytes::Bytes;
use roomwire_protocol::{ActorId, Error, RelayMessage, RoomTime};

use super::context::Context;
use super::storage::{Footprint, Items};
use crate::saved::Unreadable;
use crate::saved::record::{MessageIndex, MessageTable};

/// Its author, and the message that carries it to a new master.
#[derive(Default)]
pub(crate) struct Checkpoint(Option<(ActorId, Bytes)>);

impl Checkpoint {
    pub(in crate::room) fn store(
        &mut self,
        cx: &mut Context,
        author: ActorId,
        time: RoomTime,
        payload: Bytes,
        epoch: Option<u64>,
    ) -> Result<(), Error> {
        cx.master.require(author, epoch, "store a checkpoint")?;
        let message = cx.pool.encode(&RelayMessage::Checkpoint { author, time, payload });
        cx.storage.replace(cx.author(author), self.items(), Footprint::of(&message, 0))?;
        self.0 = Some((author, message));
        Ok(())
    }

    pub(crate) fn message(&self) -> Option<&Bytes> {
        self.0.as_ref().map(|(_, message)| message)
    }

    pub(crate) fn items(&self) -> Items {
        self.0.iter().map(|(author, message)| (*author, Footprint::of(message, 0))).collect()
    }

    pub(crate) fn save(&self, table: &mut MessageTable) -> Option<MessageIndex> {
        self.0.as_ref().map(|(author, message)| table.add_by(message, *author))
    }

    pub(crate) fn restore(
        saved: Option<MessageIndex>,
        table: &MessageTable,
    ) -> Result<Self, Unreadable> {
        let Some(index) = saved else { return Ok(Self(None)) };
        Ok(Self(Some((table.author(index), table.get(index)?))))
    }
}
