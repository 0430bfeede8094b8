//! The game's calls on objects, and the sending of their states.

use roomwire_protocol::payload::{EncodedState, StateEncoder};
use roomwire_protocol::{ClientMessage, Layout, Marks, Message, no_such_object};

use super::Core;
use super::replicator::{Occasion, fields_of};
use super::requests::not_joined;
use super::stay::{Pending, Stay, Step, Topic};
use crate::mirror::State;
use crate::{
    Error, ErrorCode, Group, Object, ObjectId, Properties, RequestId, Roles, Room, Spawn, SyncMode,
    Writers,
};

impl Core {
    /// The stay that calls go to, with its mirror.
    fn joined(&mut self) -> Result<(&mut Stay, &mut Room), Error> {
        let state = self.state();
        let stay = self.stays.back_mut().filter(|stay| stay.has_joined && stay.leave.is_none());
        stay.zip(self.room.as_mut()).ok_or_else(|| not_joined(state))
    }

    /// The mirror, for a call that cannot wait for a join.
    pub(crate) fn joined_room(&self) -> Result<&Room, Error> {
        self.current_room().ok_or_else(|| not_joined(self.state()))
    }

    pub(crate) fn object(&self, id: ObjectId) -> Result<&Object, Error> {
        self.joined_room()?.objects.get(id).ok_or_else(|| no_such_object(id))
    }

    /// The epoch to write an object under. Its owner claims none, so that what it asks for during
    /// an outage still counts when the object comes back to it.
    pub(crate) fn epoch_of(&self, id: ObjectId) -> Result<Option<u64>, Error> {
        let (roles, me) = (self.object(id)?.roles, self.current_room().map(Room::me));
        Ok((roles.owner != me).then_some(roles.epoch))
    }

    /// The level that sends belong to, counting this client's own change that is on its way.
    pub(crate) fn level(&self) -> Option<u64> {
        Some(self.current_room()?.level().max(self.stays.back()?.level_asked))
    }

    /// The master epoch, if storing something relies on the role: because it is `for_room` where
    /// only the master may, or because it is for a level that this client has only asked for.
    pub(crate) fn epoch_to_store(&self, for_room: bool) -> Option<u64> {
        let room = self.current_room()?;
        let relies = (for_room && room.settings().room_writers == Writers::Master)
            || self.level() != Some(room.level());
        relies.then(|| room.master_epoch())
    }

    pub(crate) fn change_level(&mut self, patch: Properties) -> Result<RequestId, Error> {
        let (level, epoch) = (self.level().ok_or_else(|| not_joined(self.state()))?, self.epoch());
        let request = self.queue(
            &ClientMessage::ChangeLevel { level: Some(level), patch, epoch },
            Topic::Level,
        )?;
        self.joined()?.0.level_asked = level + 1;
        Ok(request)
    }

    pub(crate) fn spawn(&mut self, spawn: Spawn) -> Result<(ObjectId, RequestId), Error> {
        let Spawn { archetype, state, rules, for_room, input, group, properties } = spawn;
        let (time, level, epoch) = (self.room_time, self.level(), self.epoch_to_store(for_room));
        let receipt = self.decode_log.receipt();
        let (stay, room) = self.joined()?;
        let last = stay.seat.as_ref().ok_or_else(|| not_joined(crate::State::Joining))?.serial;
        let spent =
            || Error::new(ErrorCode::Quota, "this seat has used up its object ids; join anew");
        let id = ObjectId { spawner: room.me(), serial: last.checked_add(1).ok_or_else(spent)? };
        let mut roles = Roles::new(
            if for_room { room.master() } else { room.me() },
            (!for_room).then_some(room.me()),
        );
        (roles.input_authority, roles.group) = (input, group);

        let EncodedState { bytes, layout } = state?;
        let fields = fields_of(&bytes, rules.sync);
        let first_layout = layout.as_deref().map(Layout::first);
        let state = Some(State::new(&fields, first_layout, time, 0, Marks::SPAWNED, receipt));
        let object = Object {
            id,
            archetype: archetype.clone(),
            rules: rules.clone(),
            roles,
            properties: properties.clone(),
            state,
        };
        let message = ClientMessage::Spawn {
            serial: id.serial,
            archetype,
            rules,
            time: Some(time),
            state: fields,
            level,
            for_room,
            epoch,
            input,
            group,
            properties,
            layout,
        };
        let request = self.queue(&message, Topic::Spawn(id))?;
        let (stay, room) = self.joined()?;
        stay.seat.iter_mut().for_each(|seat| seat.serial = id.serial);
        room.objects.expect(object);
        Ok((id, request))
    }

    pub(crate) fn state_encoder(&mut self, id: ObjectId) -> Result<&mut StateEncoder, Error> {
        self.object(id)?;
        Ok(self.joined()?.0.replicator.encoder(id))
    }

    pub(crate) fn set_state(
        &mut self,
        id: ObjectId,
        EncodedState { bytes, layout }: EncodedState,
        teleported: bool,
    ) -> Result<(), Error> {
        self.limits.check_state(1, bytes.len())?;
        let time = self.room_time;
        let receipt = self.decode_log.receipt();
        let (stay, room) = self.joined()?;
        let me = room.me();
        let object = room.objects.get_mut(id).ok_or_else(|| no_such_object(id))?;
        if object.roles.state_authority != me {
            let why = format!(
                "only its state authority, actor {}, may write object {id}; check `has_state_authority`",
                object.roles.state_authority
            );
            return Err(Error::new(ErrorCode::Forbidden, why));
        }
        // The same bytes under other names are another state.
        let has_same_names = object.state.as_ref().and_then(State::layout_bytes) == layout.as_ref();
        let is_fixed = object.rules.sync == SyncMode::Off;
        if object.state_bytes() == Some(&bytes) && (has_same_names || is_fixed) {
            return Ok(());
        }
        if is_fixed {
            return Err(Error::new(
                ErrorCode::Forbidden,
                format!("object {id} was spawned with its sync off"),
            ));
        }
        let marks =
            object.state.as_ref().map_or(Marks::SPAWNED, |state| state.marks).resting(false);
        let marks = if teleported { marks.teleported() } else { marks };
        let fields = fields_of(&bytes, object.rules.sync);
        let layout = layout.map(|bytes| Layout { id: 0, bytes });
        stay.replicator
            .set(object, State { bytes, fields, layout, time, sequence: 0, marks, receipt });
        Ok(())
    }

    pub(crate) fn set_group(
        &mut self,
        object: ObjectId,
        group: Option<Group>,
    ) -> Result<RequestId, Error> {
        let epoch = self.epoch_of(object)?;
        // Everyone is about to see the relay's state, which must not be an older, secret one.
        if group.is_none() {
            self.send_states(|id| id == object, Occasion::HandOver)?;
        }
        let request = self.request(&ClientMessage::SetGroup { object, group, epoch })?;
        let (stay, _) = self.joined()?;
        stay.replicator.keep_behind(object, stay.outbox.queued());
        Ok(request)
    }

    /// Sends the states of the beat that the last update fell on, now that the game has set them.
    pub(crate) fn send_beat(&mut self) {
        let is_linked = self.stays.front().is_some_and(|stay| stay.step == Step::Attached);
        if std::mem::take(&mut self.beat_is_owed) && is_linked {
            // What finds no space stays due for the next beat.
            let _ = self.send_states(|_| true, Occasion::Beat);
        }
    }

    /// Queues the `wanted` objects' states. Those that find no space stay due, which is an error.
    pub(crate) fn send_states(
        &mut self,
        wanted: impl Fn(ObjectId) -> bool,
        occasion: Occasion,
    ) -> Result<(), Error> {
        let (now, time, mut result) = (self.now, Some(self.room_time), Ok(()));
        let Ok((stay, room)) = self.joined() else { return result };
        stay.replicator.handle_acknowledged(stay.outbox.acknowledged());
        for pack in stay.replicator.collect(&mut room.objects, wanted, occasion) {
            let seat =
                self.joined()?.0.seat.as_mut().ok_or_else(|| not_joined(crate::State::Joining))?;
            seat.sequence = seat.sequence.saturating_add(1);
            let ids: Vec<_> =
                pack.states.iter().filter(|_| pack.is_reliable).map(|write| write.object).collect();
            let (sequence, states) = (seat.sequence, pack.states);
            let bytes = match pack.is_reliable {
                true => ClientMessage::WriteStates { time, sequence, states }.to_bytes(),
                false => ClientMessage::WriteStatesUnreliable { time, sequence, states }.to_bytes(),
            };
            let has_space = occasion == Occasion::Leaving || self.has_space_for(&bytes);
            let (stay, _) = self.joined()?;
            match (has_space, pack.is_reliable) {
                (true, true) => {
                    stay.outbox.push(bytes, Pending { request: None, topic: Topic::States(ids) })
                }
                (true, false) => stay.outbox.push_unreliable(now, bytes),
                (false, _) => {
                    stay.replicator.resend(&ids, false);
                    result = Err(self.queue_full());
                }
            }
        }
        result
    }
}
