//! Writes to objects' states: which are accepted, how they are kept, and who is sent them.

use std::collections::BTreeMap;

use bytes::Bytes;
use roomwire_protocol::{
    ActorId, Error, ErrorCode, Moment, ObjectId, RelayMessage, RoomTime, StateWrite, SyncMode,
};

use super::{Object, state_size};
use crate::room::Room;
use crate::room::seats::Seat;
use crate::room::storage::{Footprint, Items, read_back};

impl Object {
    pub(super) fn read_state(&self) -> (RoomTime, Vec<Bytes>) {
        match read_back(&self.state) {
            RelayMessage::ObjectState { time, fields, .. } => (time, fields),
            _ => unreachable!("a state is stored as `object_state`"),
        }
    }
}

impl Room {
    pub(super) fn write_states(
        &mut self,
        sender: ActorId,
        time: RoomTime,
        sequence: u32,
        states: Vec<StateWrite>,
    ) -> Result<(), Error> {
        self.advance_sequence(sender, sequence);
        let written: Vec<_> = states.iter().map(|write| (write.object, write.epoch)).collect();
        let states = self.store_states(sender, time, sequence, states).inspect_err(|_| {
            for (id, epoch) in written {
                let is_senders = |object: &&mut Object| {
                    (object.roles.state_authority, object.roles.epoch) == (sender, epoch)
                };
                self.objects
                    .all
                    .get_mut(&id)
                    .filter(is_senders)
                    .into_iter()
                    .for_each(|object| object.has_gap = true);
            }
        })?;
        self.forward_states(sender, states, None, |states| RelayMessage::States {
            sender,
            time,
            sequence,
            states,
        });
        Ok(())
    }

    pub(super) fn write_states_unreliable(
        &mut self,
        sender: ActorId,
        time: RoomTime,
        sequence: u32,
        mut states: Vec<StateWrite>,
    ) {
        // Whoever missed such a state could not apply the next reliable change to it.
        let is_unreliable = |object: &Object| object.rules.sync == SyncMode::Unreliable;
        states.retain(|write| self.objects.all.get(&write.object).is_some_and(is_unreliable));
        // A rest that may be lost is no rest: the relay must still settle it for everyone.
        states.iter_mut().for_each(|write| write.marks = write.marks.resting(false));
        if self.advance_sequence(sender, sequence)
            && let Ok(states) = self.store_states(sender, time, sequence, states)
        {
            let message =
                |states| RelayMessage::UnreliableStates { sender, time, sequence, states };
            let due = self.window();
            self.forward_states(sender, states, Some(due), message);
        }
    }

    /// Whether a write comes after all that it builds on, and before anything newer.
    pub(in crate::room) fn is_timely(&self, write: &StateWrite, sequence: u32) -> bool {
        self.objects.all.get(&write.object).is_some_and(|object| {
            let lacks_base = object.has_gap && write.fields.contains(&None);
            let lacks_layout = write.lacks_layout(object.layout.as_ref());
            object.roles.epoch == write.epoch
                && object.sequence < sequence
                && !lacks_base
                && !lacks_layout
        })
    }

    /// Stores all of the writes that are not merely late, or none. Returns those that it stored.
    fn store_states(
        &mut self,
        sender: ActorId,
        time: RoomTime,
        sequence: u32,
        mut states: Vec<StateWrite>,
    ) -> Result<Vec<StateWrite>, Error> {
        states.retain(|write| self.is_timely(write, sequence));
        states.sort_by_key(|write| write.object);
        if states.windows(2).any(|pair| pair[0].object == pair[1].object) {
            return Err(Error::invalid("one message has two states for one object"));
        }
        let (mut freed, mut added) = (Items::default(), Footprint::default());
        let (mut stored, mut effort) = (Vec::with_capacity(states.len()), 0);
        for write in &states {
            let object = self.object_to_write(sender, write.object, None)?;
            let fields = match object.rules.sync {
                SyncMode::Reliable if write.fields.contains(&None) => {
                    write.merged(&object.read_state().1)
                }
                SyncMode::Reliable | SyncMode::Unreliable if !write.fields.contains(&None) => {
                    write.merged(&[])
                }
                sync => {
                    let why = format!(
                        "object {} has the sync mode {sync:?}, which takes no such write",
                        write.object
                    );
                    return Err(Error::new(ErrorCode::Forbidden, why));
                }
            };
            self.limits.client.check_state(fields.len(), fields.iter().map(Bytes::len).sum())?;
            let layout = write.layout_after(object.layout.as_ref());
            let size = state_size(&fields, layout.as_ref());
            let sent: usize = write.fields.iter().flatten().map(Bytes::len).sum();
            effort += (size - sent) / 4;
            freed.add(object.state_author, Footprint::sized(object.state_size));
            added += Footprint::sized(size);
            let state = RelayMessage::ObjectState {
                object: write.object,
                time,
                sequence,
                marks: write.marks,
                fields,
                layout: layout.clone(),
            };
            stored.push((self.ledger.encode(&state), size, layout));
        }
        self.effort += effort;
        self.storage.exchange(self.author(sender), freed, added)?;
        for (write, (bytes, size, layout)) in states.iter().zip(stored) {
            let object = self.objects.named_mut(write.object)?;
            object.state = bytes;
            object.layout = layout;
            object.state_size = size;
            object.state_author = sender;
            object.sequence = sequence;
            object.marks = write.marks;
            object.has_gap = false;
        }
        Ok(states)
    }

    /// Sends the states on, in one message for each interest group; unreliably if `due` is set.
    fn forward_states(
        &mut self,
        sender: ActorId,
        states: Vec<StateWrite>,
        due: Option<Moment>,
        message: impl Fn(Vec<StateWrite>) -> RelayMessage,
    ) {
        let mut by_group = BTreeMap::<_, Vec<_>>::new();
        for write in states {
            by_group.entry(self.objects.all[&write.object].roles.group).or_default().push(write);
        }
        for (group, states) in by_group {
            let message = message(states);
            let wanted = |seat: &Seat| {
                seat.actor != sender && group.is_none_or(|group| seat.groups.contains(group))
            };
            match due {
                Some(due) => self.offer_where(sender, &self.ledger.encode(&message), due, wanted),
                None => self.tell_where(&message, wanted),
            }
        }
    }

    /// Makes the stored state a rest. Only a new epoch starts its sequence over: within one, a late
    /// datagram must find that it is late.
    pub(super) fn restate(&mut self, id: ObjectId, is_new_epoch: bool) {
        let Some(object) = self.objects.all.get_mut(&id) else { return };
        object.has_gap = false;
        if object.sequence > 0 {
            let ((time, fields), marks) = (object.read_state(), object.marks.resting(true));
            let sequence = if is_new_epoch { 0 } else { object.sequence };
            let bytes = self.ledger.encode(&RelayMessage::ObjectState {
                object: id,
                time,
                sequence,
                marks,
                fields,
                layout: object.layout.clone(),
            });
            (object.state, object.sequence, object.marks) = (bytes, sequence, marks);
        }
    }
}
