//! The room's networked objects.

mod lifecycle;
mod roles;
mod saving;
mod states;
mod views;

use std::collections::BTreeMap;

use bytes::Bytes;
use roomwire_protocol::{
    ActorId, Archetype, Callee, ClientMessage, Error, ErrorCode, Layout, Marks, ObjectId,
    ObjectRules, Roles, no_such_object,
};

use super::Room;
use super::properties::Store;
use super::storage::{Footprint, Items};
use crate::ObjectReport;

/// How many objects one message about many of them names, which keeps it far below a batch.
const OBJECTS_PER_MESSAGE: usize = 1000;

#[derive(Clone)]
pub(super) struct Object {
    archetype: Archetype,
    pub(super) rules: ObjectRules,
    pub(super) roles: Roles,
    pub(super) properties: Store,
    /// The newest state, as the message that carries it to whoever comes to see it.
    state: Bytes,
    /// That state's layout, which later writes refer to.
    layout: Option<Layout>,
    /// What the state counts as in the quota, and whom it is charged to.
    state_size: usize,
    state_author: ActorId,
    /// Whether an actor who may write for the room has spawned it, or given it to the room. Only
    /// then can it become the room's again, or keep its key from such an actor.
    is_endorsed: bool,
    sequence: u32,
    marks: Marks,
    /// Whether a write was refused, so that changes to it must wait for a whole state.
    has_gap: bool,
    /// Whether it has ever had a cached call, without which a despawn need not search the cache.
    pub(super) has_calls: bool,
}

/// What a state counts as: its fields, its layout, and the most that the rest of its message can
/// take. So a state of the same size always fits, whatever its time stamp and sequence.
fn state_size(fields: &[Bytes], layout: Option<&Layout>) -> usize {
    // The layout is kept twice: in the message, and beside it.
    let layout = layout.map_or(0, |layout| 2 * layout.bytes.len() + 8);
    32 + layout + fields.iter().map(|field| field.len() + 3).sum::<usize>()
}

impl Object {
    /// What it takes up beside its state and properties, which its spawner is charged for.
    fn footprint(&self) -> Footprint {
        let key = self.rules.key.as_ref().map_or(0, String::len);
        Footprint::of(&[], self.archetype.name.len() + 2 * key).as_object()
    }

    fn items(&self, id: ObjectId) -> impl Iterator<Item = (ActorId, Footprint)> {
        let state = (self.state_author, Footprint::sized(self.state_size));
        [(id.spawner, self.footprint()), state].into_iter().chain(self.properties.items())
    }
}

/// What has become of a spawn's key.
#[derive(Clone, Copy)]
enum Key {
    Held(ObjectId),
    /// Its object was taken. It stays spent for the rest of the level, or a new master would put the
    /// level's pickups back.
    Spent {
        spawner: ActorId,
        is_endorsed: bool,
    },
}

#[derive(Default)]
pub(super) struct Objects {
    all: BTreeMap<ObjectId, Object>,
    keys: BTreeMap<String, Key>,
}

impl Objects {
    /// An object that a client named.
    pub(super) fn named(&self, id: ObjectId) -> Result<&Object, Error> {
        self.all.get(&id).ok_or_else(|| no_such_object(id))
    }

    pub(super) fn named_mut(&mut self, id: ObjectId) -> Result<&mut Object, Error> {
        self.all.get_mut(&id).ok_or_else(|| no_such_object(id))
    }

    pub(super) fn len(&self) -> usize {
        self.all.len()
    }

    pub(super) fn outlives_level(&self, id: ObjectId) -> bool {
        self.all.get(&id).is_some_and(|object| object.rules.outlives_level)
    }

    /// The items of the objects that go with the level.
    pub(super) fn level_items(&self) -> Items {
        let objects = self.all.iter().filter(|(_, object)| !object.rules.outlives_level);
        objects.flat_map(|(&id, object)| object.items(id)).collect()
    }

    fn ids_where(&self, wanted: impl Fn(&Object) -> bool) -> Vec<ObjectId> {
        self.all.iter().filter(|(_, object)| wanted(object)).map(|(&id, _)| id).collect()
    }

    /// Copies what a report needs, and returns what makes it.
    pub(super) fn report(&self) -> impl FnOnce() -> BTreeMap<ObjectId, ObjectReport> + use<> {
        let report = |(id, object): (ObjectId, Object)| {
            let (properties, state) = (object.properties.decoded(), object.read_state().1.concat());
            (
                id,
                ObjectReport {
                    archetype: object.archetype,
                    roles: object.roles,
                    properties,
                    state,
                },
            )
        };
        let all = self.all.clone();
        move || all.into_iter().map(report).collect()
    }
}

impl Room {
    pub(super) fn apply_to_object(
        &mut self,
        actor: ActorId,
        message: ClientMessage,
    ) -> Result<(), Error> {
        use ClientMessage as In;
        match message {
            In::Spawn {
                serial,
                archetype,
                rules,
                time,
                state,
                level,
                for_room,
                epoch,
                input,
                group,
                properties,
                layout,
            } => {
                let is_endorsed = self.require_room_writer(actor, None).is_ok();
                let id = self.check_spawn(actor, serial, &rules, level, epoch)?;
                let roles = self.first_roles(actor, for_room, epoch, input, group)?;
                self.hook_write(actor, id.into(), &properties)?;
                self.spawn(
                    id,
                    lifecycle::Spawn {
                        archetype,
                        rules,
                        roles,
                        is_endorsed,
                        time: self.stamp(time),
                        state,
                        properties,
                        layout,
                    },
                )
            }
            In::Despawn { object, epoch } => self.despawn(actor, object, epoch),
            In::Take { object } => self.take(actor, object),
            In::WriteStates { time, sequence, states } => {
                self.write_states(actor, self.stamp(time), sequence, states)
            }
            In::WriteStatesUnreliable { time, sequence, states } => {
                self.write_states_unreliable(actor, self.stamp(time), sequence, states);
                Ok(())
            }
            In::Claim { object, from } => self.claim(actor, object, from),
            In::Give { object, to, epoch } => self.give(actor, object, to, epoch),
            In::SetInput { object, to, epoch } => self.set_input(actor, object, to, epoch),
            In::SetGroup { object, group, epoch } => self.set_group(actor, object, group, epoch),
            In::Call { object, code, callee, callers, time, payload, cache, epoch } => {
                let roles = &self.objects.named(object)?.roles;
                // The room's own objects are always the master's to write.
                let is_masters = callee == Callee::StateAuthority && roles.owner.is_none();
                let target = if is_masters { Callee::Master } else { callee }.target(roles);
                let event = self.event(actor, code, target, time, payload);
                self.call(object, event, callers, cache, epoch)
            }
            _ => Err(Error::protocol("this message is not for a room")),
        }
    }

    /// The object, if `actor` is its state authority, and has been ever since it saw `epoch`.
    pub(super) fn object_to_write(
        &self,
        actor: ActorId,
        id: ObjectId,
        epoch: Option<u64>,
    ) -> Result<&Object, Error> {
        let object = self.objects.named(id)?;
        let why = if object.roles.state_authority != actor {
            format!(
                "only its state authority, actor {}, may change object {id}",
                object.roles.state_authority
            )
        } else if epoch.is_some_and(|epoch| epoch != object.roles.epoch) {
            format!("the state authority of object {id} has moved since this was sent")
        } else {
            return Ok(object);
        };
        Err(Error::new(ErrorCode::Forbidden, why))
    }
}
