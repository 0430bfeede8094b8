//! The checkpoint: what a master leaves for its successor.

use bytes::Bytes;
use roomwire_protocol::{ActorId, Error, RelayMessage, RoomTime};

use super::context::Context;
use super::storage::{Footprint, Items};
use crate::saved::record::{MessageIndex, MessageTable};
use crate::saved::{Change, Unreadable};

#[derive(Default)]
pub(crate) struct Checkpoint {
    /// Its author, and the message that carries it to a new master.
    stored: Option<(ActorId, Bytes)>,
    has_changed: bool,
}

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
        self.stored = Some((author, message));
        self.has_changed = true;
        Ok(())
    }

    pub(crate) fn message(&self) -> Option<&Bytes> {
        self.stored.as_ref().map(|(_, message)| message)
    }

    pub(crate) fn items(&self) -> Items {
        self.stored.iter().map(|(author, message)| (*author, Footprint::of(message, 0))).collect()
    }

    pub(crate) fn take_changes(&mut self, table: &mut MessageTable, list: &mut Vec<Change>) {
        if std::mem::take(&mut self.has_changed) {
            list.push(Change::Checkpoint(self.save(table)));
        }
    }

    pub(crate) fn save(&self, table: &mut MessageTable) -> Option<MessageIndex> {
        self.stored.as_ref().map(|(author, message)| table.add_by(message, *author))
    }

    pub(crate) fn restore(
        saved: Option<MessageIndex>,
        table: &MessageTable,
    ) -> Result<Self, Unreadable> {
        let Some(index) = saved else { return Ok(Self::default()) };
        Ok(Self { stored: Some((table.author(index), table.get(index)?)), has_changed: false })
    }
}
