//! Who sees an object's state, and keeping what they have the same as what the relay has.

use bytes::Bytes;
use roomwire_protocol::{ActorId, ObjectId, Properties, RelayMessage, Roles, RoomTime};

use super::Object;
use crate::room::Room;
use crate::room::groups::Groups;
use crate::room::seats::Seat;

pub(super) fn sees(seat: &Seat, roles: &Roles) -> bool {
    sees_with(seat.actor, &seat.groups, roles)
}

fn sees_with(actor: ActorId, groups: &Groups, roles: &Roles) -> bool {
    actor == roles.state_authority || roles.group.is_none_or(|group| groups.contains(group))
}

impl Object {
    pub(super) fn announcement(
        &self,
        id: ObjectId,
        time: RoomTime,
        state: Option<Vec<Bytes>>,
        properties: Properties,
    ) -> RelayMessage {
        let (archetype, rules) = (self.archetype.clone(), self.rules.clone());
        let layout = self.layout.as_ref().filter(|_| state.is_some());
        RelayMessage::Spawned {
            object: id,
            archetype,
            rules,
            roles: self.roles,
            time,
            state,
            properties,
            layout: layout.map(|layout| layout.bytes.clone()),
        }
    }
}

impl Room {
    pub(in crate::room) fn add_objects_to(&self, snapshot: &mut Vec<Bytes>, seat: &Seat) {
        for (&id, object) in &self.objects.all {
            snapshot.push(self.ledger.encode(&object.announcement(
                id,
                RoomTime::default(),
                None,
                Properties::new(),
            )));
            snapshot.extend(sees(seat, &object.roles).then(|| object.state.clone()));
            snapshot.extend(object.properties.snapshot());
        }
    }

    /// Shows and hides states after an actor's groups have changed from `before`.
    pub(in crate::room) fn change_view(&mut self, actor: ActorId, before: &Groups) {
        self.effort += 2 * self.objects.all.len();
        let seat = &self.seats[actor];
        let news = self.objects.all.iter().filter_map(|(&id, object)| {
            match (sees_with(actor, before, &object.roles), sees(seat, &object.roles)) {
                (false, true) => Some(object.state.clone()),
                (true, false) => Some(self.ledger.encode(&RelayMessage::Hidden { object: id })),
                _ => None,
            }
        });
        for bytes in news.collect::<Vec<_>>() {
            self.effort += bytes.len();
            self.send_to(actor, &bytes);
        }
    }

    /// Shows, hides and corrects an object's state after its roles have changed from `before`.
    pub(super) fn follow_roles(&mut self, id: ObjectId, before: &Roles) {
        let object = &self.objects.all[&id];
        let (roles, was_moving) = (object.roles, !object.marks.rests());
        let has_moved_on = roles.epoch != before.epoch;
        if !has_moved_on && roles.group == before.group {
            return;
        }
        if has_moved_on {
            self.restate(id, true);
        }
        // The old authority may have writes in flight, which lose. If it was moving the object,
        // anyone may have missed its last state, and no final one will come from it.
        let may_differ =
            |seat: &Seat| has_moved_on && (was_moving || seat.actor == before.state_authority);
        let state = self.objects.all[&id].state.clone();
        self.effort += state.len();
        self.send_where(&state, |seat| {
            sees(seat, &roles) && (!sees(seat, before) || may_differ(seat))
        });
        if roles.group.is_some() {
            let hidden = RelayMessage::Hidden { object: id };
            self.tell_where(&hidden, |seat| sees(seat, before) && !sees(seat, &roles));
        }
    }

    /// Ends the motion that an actor's earlier run left unfinished.
    pub(in crate::room) fn bring_to_rest(&mut self, actor: ActorId) {
        for id in self.objects.ids_where(|object| {
            object.roles.state_authority == actor && (object.has_gap || !object.marks.rests())
        }) {
            self.restate(id, false);
            let object = &self.objects.all[&id];
            let (state, roles) = (object.state.clone(), object.roles);
            self.send_where(&state, |seat| sees(seat, &roles));
        }
    }
}
