//! What the room's stream says about objects, applied to the mirror and to what this client sends.

use roomwire_protocol::{Layout, Marks, RelayMessage, RolesChange};

use super::stay::Stay;
use crate::mirror::State;
use crate::undecodable::DecodeLog;
use crate::{ActorId, DespawnReason, Event, Object, ObjectId, Owner, Roles, Room, RoomTime};

/// The object that a `spawned` announces.
pub(super) fn announced(message: RelayMessage, log: &DecodeLog) -> Option<Object> {
    let RelayMessage::Spawned {
        object: id,
        archetype,
        rules,
        roles,
        time,
        state,
        properties,
        layout,
    } = message
    else {
        return None;
    };
    let layout = layout.as_deref().map(Layout::first);
    let state =
        state.map(|fields| State::new(&fields, layout, time, 0, Marks::SPAWNED, log.receipt()));
    Some(Object { id, archetype, rules, roles, properties, state })
}

impl Stay {
    pub(super) fn handle_object_message(
        &mut self,
        room: &mut Room,
        message: RelayMessage,
        log: &DecodeLog,
        events: &mut Vec<Event>,
    ) {
        use RelayMessage as In;
        let (me, heard) = (room.me(), events.len());
        match message {
            In::Despawned { reason, by, objects } => {
                objects
                    .into_iter()
                    .for_each(|id| room.objects.despawn(id, reason, Some(by), events));
            }
            In::Roles { changes } => {
                for RolesChange { object, roles } in changes {
                    self.change_roles(room, object, roles, events);
                    self.resend_own_state(room, object);
                }
            }
            In::States { sender, time, sequence, states } => {
                states.iter().for_each(|write| {
                    _ = room.objects.write_state(sender, time, sequence, write, events)
                });
            }
            // The relay's word from the start of an epoch is older than this client's writes in it.
            In::ObjectState { object, .. }
                if room.has_authority_role(object) && room.objects.has_written_state(object) => {}
            // A datagram with a newer state has overtaken it.
            In::ObjectState { object, sequence, .. }
                if room.objects.has_state_after(object, sequence) => {}
            In::ObjectState { object, time, sequence, marks, fields, layout } => {
                room.objects.replace_state(
                    object,
                    Some(State::new(&fields, layout, time, sequence, marks, log.receipt())),
                    events,
                );
                self.replicator.stop(object);
                self.resend_own_state(room, object);
            }
            In::Hidden { object } => room.objects.replace_state(object, None, events),
            In::Claimed { object, by } => events.push(Event::ObjectClaimed { object, by }),
            In::Level { level, author, time, patch } => {
                room.change_level(level, Some(author), events);
                room.write(Owner::Room, patch, Some(author), time, events);
            }
            other => announced(other, log)
                .into_iter()
                .for_each(|object| self.add_object(room, me, object, events)),
        }
        self.forget_despawned(&events[heard..]);
    }

    /// Puts an object that the relay has announced into the mirror.
    fn add_object(
        &mut self,
        room: &mut Room,
        me: ActorId,
        object: Object,
        events: &mut Vec<Event>,
    ) {
        // The master's role may have moved between a spawn for the room and its echo.
        if object.roles.state_authority != me || object.roles.epoch != 1 {
            self.replicator.forget(object.id);
        }
        room.objects.spawn(me, object, events);
    }

    fn change_roles(
        &mut self,
        room: &mut Room,
        id: ObjectId,
        roles: Roles,
        events: &mut Vec<Event>,
    ) {
        let me = room.me();
        let Some(object) = room.objects.get(id) else { return };
        if object.roles.epoch != roles.epoch {
            self.asked.forget_all_of(id.into());
            if object.roles.state_authority == me {
                self.replicator.lose(object, object.roles.owner == Some(me));
            }
        }
        if roles.owner != Some(me) && roles.state_authority != me {
            self.replicator.forget(id);
        }
        room.objects.set_roles(me, id, roles, events);
    }

    /// Sends again what an owner had set before the master stood in for it.
    fn resend_own_state(&mut self, room: &mut Room, id: ObjectId) {
        let me = room.me();
        // A state that was out of sight comes next, and the comparison waits for it.
        if let Some(object) = room
            .objects
            .get_mut(id)
            .filter(|object| object.roles.state_authority == me && object.state.is_some())
        {
            self.replicator.regain(object);
        }
    }

    fn forget_despawned(&mut self, events: &[Event]) {
        for event in events {
            if let Event::Despawned { object, .. } = *event {
                self.replicator.forget(object);
                self.asked.forget_all_of(object.into());
            }
        }
    }

    /// Makes the mirror's objects those of a snapshot, by the same steps as live changes take.
    pub(super) fn catch_up_objects(
        &mut self,
        room: &mut Room,
        fresh: Room,
        time: RoomTime,
        events: &mut Vec<Event>,
    ) {
        let (me, heard) = (room.me(), events.len());
        room.change_level(fresh.level(), None, events);
        room.objects.hidden.clear();
        room.objects.despawn_where(
            |object| fresh.objects.get(object.id).is_none(),
            DespawnReason::Unknown,
            None,
            events,
        );
        self.forget_despawned(&events[heard..]);
        for object in fresh.objects.live.into_values() {
            let id = object.id;
            let Some(known) = room.objects.live.get(&id) else {
                self.add_object(room, me, object, events);
                continue;
            };
            // All that this client wrote in an unbroken epoch arrives, so its own state stands.
            let is_own =
                known.roles.state_authority == me && known.roles.epoch == object.roles.epoch;
            let changed = known.properties.changes_to(&object.properties);
            self.change_roles(room, id, object.roles, events);
            if !is_own && room.objects.get(id).is_some_and(|known| known.state != object.state) {
                room.objects.replace_state(id, object.state, events);
            }
            self.resend_own_state(room, id);
            room.write(id.into(), changed, None, time, events);
        }
    }
}
