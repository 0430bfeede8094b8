//! The room's networked objects: how they come and go, change hands, and move.

mod object;
pub(in crate::room) mod roles;
mod stored_state;

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use roomwire_protocol::{
    ActorId, DespawnReason, Error, ErrorCode, Group, ObjectId, Properties, RelayMessage, Roles,
    RolesChange, StateWrite, SyncMode, Transfer, no_such_object,
};

use self::object::Object;
pub(in crate::room) use self::object::Spawn;
use self::roles::{fixed_owner, require_authority, sees, sees_with};
pub(in crate::room) use self::stored_state::WriteHeader;
use super::context::Context;
use super::groups::Groups;
use super::properties::PropertyStore;
use super::seats::Seat;
use super::storage::{Footprint, Items};
use crate::ObjectReport;
use crate::connection::Origin;
use crate::room::effect::MessageKind;
use crate::saved::record::{self, MessageTable};
use crate::saved::{Change, Unreadable};

/// How many objects one message may name, which keeps it far below the size of a batch.
const OBJECTS_PER_MESSAGE: usize = 1000;

/// The key of a pickup that was taken. It cannot be used for the rest of the level, or a new master
/// would put the level's pickups back.
#[derive(Clone, Copy)]
struct TakenKey {
    spawner: ActorId,
    is_endorsed: bool,
}

impl TakenKey {
    fn save(self, key: &str) -> record::TakenKey {
        record::TakenKey { key: key.into(), spawner: self.spawner, is_endorsed: self.is_endorsed }
    }
}

fn key_footprint(key: &str) -> Footprint {
    Footprint::of(&[], key.len())
}

#[derive(Default)]
pub(in crate::room) struct Objects {
    all: BTreeMap<ObjectId, Object>,
    by_key: BTreeMap<String, ObjectId>,
    taken_keys: BTreeMap<String, TakenKey>,
    /// Whether an object has gone whose calls may still be in the event cache.
    has_orphaned_calls: bool,
    /// What the journal has not heard of. Objects that have only kept moving may wait for a sample.
    changed: BTreeSet<ObjectId>,
    moved: BTreeSet<ObjectId>,
    changed_keys: BTreeSet<String>,
}

/// Finding objects.
impl Objects {
    pub(crate) fn get(&self, id: ObjectId) -> Result<&Object, Error> {
        self.all.get(&id).ok_or_else(|| no_such_object(id))
    }

    fn get_mut(&mut self, id: ObjectId) -> Result<&mut Object, Error> {
        self.all.get_mut(&id).ok_or_else(|| no_such_object(id))
    }

    /// For a change that the journal must hear of.
    fn edit(&mut self, id: ObjectId) -> Result<&mut Object, Error> {
        self.changed.insert(id);
        self.get_mut(id)
    }

    /// The object, if `actor` is its state authority, and has been ever since it saw `epoch`.
    pub(crate) fn writable_by(
        &self,
        actor: ActorId,
        id: ObjectId,
        epoch: Option<u64>,
    ) -> Result<&Object, Error> {
        let object = self.get(id)?;
        require_authority(id, &object.roles, actor, epoch).map(|()| object)
    }

    pub(crate) fn properties_mut(&mut self, id: ObjectId) -> Result<&mut PropertyStore, Error> {
        self.get_mut(id).map(|object| &mut object.properties)
    }

    pub(crate) fn len(&self) -> usize {
        self.all.len()
    }

    pub(crate) fn contains(&self, id: ObjectId) -> bool {
        self.all.contains_key(&id)
    }

    pub(crate) fn outlives_level(&self, id: ObjectId) -> bool {
        self.all.get(&id).is_some_and(|object| object.rules.outlives_level)
    }

    fn ids_where(&self, wanted: impl Fn(&Object) -> bool) -> Vec<ObjectId> {
        self.all.values().filter(|object| wanted(object)).map(|object| object.id).collect()
    }

    /// All that they take up.
    pub(crate) fn items(&self) -> impl Iterator<Item = (ActorId, Footprint)> {
        self.all.values().flat_map(Object::items).chain(self.taken_key_items())
    }

    /// What the objects take up that go with the level.
    pub(crate) fn level_items(&self) -> Items {
        self.all.values().filter(|it| !it.rules.outlives_level).flat_map(Object::items).collect()
    }

    fn taken_key_items(&self) -> impl Iterator<Item = (ActorId, Footprint)> {
        self.taken_keys.iter().map(|(key, taken)| (taken.spawner, key_footprint(key)))
    }

    /// Copies what a report needs, and returns a function that makes it.
    pub(crate) fn report(&self) -> impl FnOnce() -> BTreeMap<ObjectId, ObjectReport> + use<> {
        let all = self.all.clone();
        move || all.into_iter().map(|(id, object)| (id, object.into_report())).collect()
    }
}

/// Spawning and despawning.
impl Objects {
    /// Checks that `actor` may spawn an object with `key`. An actor who may write for the room can
    /// take a key from one who may not.
    pub(crate) fn check_key(&self, cx: &Context, actor: ActorId, key: &str) -> Result<(), Error> {
        let (spawner, is_endorsed, why) = if let Some(id) = self.by_key.get(key) {
            let why = format!("object {id} has the key {key:?} already");
            (id.spawner, self.all[id].is_endorsed, why)
        } else if let Some(taken) = self.taken_keys.get(key) {
            let why = format!("the object with the key {key:?} was taken in this level");
            (taken.spawner, taken.is_endorsed, why)
        } else {
            return Ok(());
        };
        if !is_endorsed && spawner != actor && cx.is_room_writer(actor) {
            return Ok(());
        }
        Err(Error::new(ErrorCode::KeyExists, why))
    }

    /// Its key must have been [checked](Objects::check_key).
    pub(crate) fn spawn(&mut self, cx: &mut Context, spawn: Spawn) -> Result<(), Error> {
        let object = Object::new(cx, &spawn);
        let Spawn { id, roles, time, state, properties: patch, .. } = spawn;
        let added = object.items().map(|(_, footprint)| footprint).sum();
        cx.storage.replace(cx.author(id.spawner), Items::default(), added)?;
        if let Some(key) = &object.rules.key {
            if let Some(&holder) = self.by_key.get(key) {
                self.despawn_all(cx, &[holder], DespawnReason::Despawned, id.spawner);
            } else if let Some(taken) = self.taken_keys.remove(key) {
                self.changed_keys.insert(key.clone());
                cx.storage.release(Items::from_iter([(taken.spawner, key_footprint(key))]));
            }
        }

        let mut properties = Properties::new();
        properties.apply(&patch);
        if roles.group.is_some() {
            let without_state = object.spawned_message(time, None, properties.clone());
            cx.send_change(&without_state, |seat| !sees(seat, &roles));
        }
        let with_state = object.spawned_message(time, Some(state), properties);
        cx.send_change(&with_state, |seat| sees(seat, &roles));
        cx.properties_changed(id.into(), &patch);
        self.insert(object);
        Ok(())
    }

    pub(crate) fn despawn(
        &mut self,
        cx: &mut Context,
        actor: ActorId,
        id: ObjectId,
        epoch: Option<u64>,
    ) -> Result<(), Error> {
        self.writable_by(actor, id, epoch)?;
        self.despawn_all(cx, &[id], DespawnReason::Despawned, actor);
        Ok(())
    }

    /// Lets `actor` take a pickup.
    pub(crate) fn take(
        &mut self,
        cx: &mut Context,
        actor: ActorId,
        id: ObjectId,
    ) -> Result<(), Error> {
        let object = self.get(id)?;
        if !object.rules.pickup {
            let why = format!("object {id} was not spawned as a pickup");
            return Err(Error::new(ErrorCode::Forbidden, why));
        }
        if let Some(key) = object.rules.key.clone() {
            // Before the despawn, while the storage is sure to know the spawner's address.
            cx.storage.add(id.spawner, Origin::Local, key_footprint(&key));
            let taken = TakenKey { spawner: id.spawner, is_endorsed: object.is_endorsed };
            self.changed_keys.insert(key.clone());
            self.taken_keys.insert(key, taken);
        }
        self.despawn_all(cx, &[id], DespawnReason::Taken, actor);
        Ok(())
    }

    /// Despawns the objects of an actor who has left, except those that the room inherits: those
    /// that outlive their owner, and are endorsed. Review the roles afterwards.
    pub(crate) fn despawn_owned_by(&mut self, cx: &mut Context, actor: ActorId, was_writer: bool) {
        let mut despawned = Vec::new();
        for id in self.ids_where(|object| object.roles.owner == Some(actor)) {
            let Ok(object) = self.edit(id) else { continue };
            object.is_endorsed |= was_writer && id.spawner == actor;
            if !(object.rules.outlives_owner && object.is_endorsed) {
                despawned.push(id);
            }
        }
        self.despawn_all(cx, &despawned, DespawnReason::OwnerLeft, actor);
    }

    /// Removes the objects of a level that has ended. Clients do the same, so nothing is sent.
    pub(crate) fn end_level(&mut self, cx: &mut Context) {
        for id in self.ids_where(|object| !object.rules.outlives_level) {
            self.remove(cx, id);
        }
        cx.storage.release(self.taken_key_items().collect());
        self.changed_keys.extend(std::mem::take(&mut self.taken_keys).into_keys());
    }

    fn despawn_all(
        &mut self,
        cx: &mut Context,
        ids: &[ObjectId],
        reason: DespawnReason,
        by: ActorId,
    ) {
        for &id in ids {
            self.remove(cx, id);
        }
        for objects in ids.chunks(OBJECTS_PER_MESSAGE) {
            cx.broadcast(&RelayMessage::Despawned { reason, by, objects: objects.to_vec() });
        }
    }

    fn insert(&mut self, object: Object) {
        self.by_key.extend(object.rules.key.clone().map(|key| (key, object.id)));
        self.changed.insert(object.id);
        self.all.insert(object.id, object);
    }

    fn remove(&mut self, cx: &mut Context, id: ObjectId) {
        let Some(object) = self.all.remove(&id) else { return };
        self.changed.insert(id);
        cx.storage.release(object.items().collect());
        if let Some(key) = &object.rules.key {
            self.by_key.remove(key);
        }
        self.has_orphaned_calls |= object.has_calls;
    }

    pub(crate) fn note_cached_call(&mut self, id: ObjectId) -> Result<(), Error> {
        if !self.get(id)?.has_calls {
            self.edit(id)?.has_calls = true;
        }
        Ok(())
    }

    /// Whether, since the last call, an object has gone whose calls may still be in the event cache.
    pub(crate) fn take_orphaned_calls(&mut self) -> bool {
        std::mem::take(&mut self.has_orphaned_calls)
    }
}

/// Roles.
impl Objects {
    /// Brings every object's roles up to date, after a change of presence or of master.
    pub(crate) fn review_roles(&mut self, cx: &mut Context) {
        cx.add_work(2 * self.all.len());
        let changes = self.all.values().filter_map(|object| {
            let roles = roles::resolve(cx, object.roles);
            (roles != object.roles).then_some(RolesChange { object: object.id, roles })
        });
        for changes in changes.collect::<Vec<_>>().chunks(OBJECTS_PER_MESSAGE) {
            self.apply_roles(cx, changes);
        }
    }

    fn change_roles(
        &mut self,
        cx: &mut Context,
        id: ObjectId,
        change: impl FnOnce(&mut Roles),
    ) -> Result<(), Error> {
        let before = self.get(id)?.roles;
        let mut roles = before;
        change(&mut roles);
        if roles != before {
            let roles = roles::resolve(cx, roles);
            self.apply_roles(cx, &[RolesChange { object: id, roles }]);
        }
        Ok(())
    }

    fn apply_roles(&mut self, cx: &mut Context, changes: &[RolesChange]) {
        cx.broadcast(&RelayMessage::Roles { changes: changes.to_vec() });
        for change in changes {
            if let Ok(object) = self.edit(change.object) {
                cx.add_journal_work(object.state.message.len());
                object.set_roles(cx, change.roles);
            }
        }
    }

    /// `actor` wants to own an object, which it believes `from` owns.
    pub(crate) fn claim(
        &mut self,
        cx: &mut Context,
        actor: ActorId,
        id: ObjectId,
        from: Option<ActorId>,
    ) -> Result<(), Error> {
        let object = self.get(id)?;
        let Roles { owner, state_authority, .. } = object.roles;
        match object.rules.transfer {
            _ if owner == Some(actor) => Ok(()),
            Transfer::Takeover if owner != from => Err(Error::new(
                ErrorCode::Conflict,
                format!("object {id} changed owner before this claim came"),
            )),
            Transfer::OnRequest if state_authority != actor => {
                let request = RelayMessage::Claimed { object: id, by: actor };
                let to = cx.seats.select(|seat| seat.actor == state_authority);
                cx.send(MessageKind::Event, cx.cause(), to, &request);
                Ok(())
            }
            Transfer::Takeover | Transfer::OnRequest => {
                self.change_roles(cx, id, |roles| roles.owner = Some(actor))
            }
            _ => Err(fixed_owner(id)),
        }
    }

    /// Gives an object to an actor, or with `None` to the room.
    pub(crate) fn give(
        &mut self,
        cx: &mut Context,
        actor: ActorId,
        id: ObjectId,
        to: Option<ActorId>,
        epoch: Option<u64>,
    ) -> Result<(), Error> {
        let object = self.writable_by(actor, id, epoch)?;
        if object.rules.transfer == Transfer::Fixed {
            return Err(fixed_owner(id));
        }
        if let Some(to) = to {
            cx.seats.require(to)?;
        } else if !object.is_endorsed {
            cx.require_room_writer(actor, None)?;
            self.edit(id)?.is_endorsed = true;
        }
        self.change_roles(cx, id, |roles| roles.owner = to)
    }

    pub(crate) fn set_input(
        &mut self,
        cx: &mut Context,
        actor: ActorId,
        id: ObjectId,
        to: Option<ActorId>,
        epoch: Option<u64>,
    ) -> Result<(), Error> {
        let object = self.get(id)?;
        let is_for_itself = epoch.is_none() && to.is_none_or(|to| to == actor);
        if is_for_itself {
            roles::check_own_input(id, &object.roles, object.rules.open_input, actor, to)?;
        } else {
            require_authority(id, &object.roles, actor, epoch)?;
            to.map(|to| cx.seats.require(to)).transpose()?;
        }
        self.change_roles(cx, id, |roles| roles.input_authority = to)
    }

    pub(crate) fn set_group(
        &mut self,
        cx: &mut Context,
        actor: ActorId,
        id: ObjectId,
        group: Option<Group>,
        epoch: Option<u64>,
    ) -> Result<(), Error> {
        self.writable_by(actor, id, epoch)?;
        self.change_roles(cx, id, |roles| roles.group = group)
    }
}

/// States, and who is sent them.
impl Objects {
    /// Whether a write is from the present state authority's epoch, and can be applied now.
    pub(crate) fn is_timely(&self, write: &StateWrite, sequence: u32) -> bool {
        self.all.get(&write.object).is_some_and(|object| {
            object.roles.epoch == write.epoch && object.state.can_take(write, sequence)
        })
    }

    pub(crate) fn write_states(
        &mut self,
        cx: &mut Context,
        header: WriteHeader,
        states: Vec<StateWrite>,
    ) -> Result<(), Error> {
        let WriteHeader { sender, time, sequence } = header;
        let written: Vec<_> = states.iter().map(|write| (write.object, write.epoch)).collect();
        let states = self.store_states(cx, header, states, true).inspect_err(|_| {
            for (id, epoch) in written {
                if self.writable_by(sender, id, Some(epoch)).is_ok_and(|it| !it.state.has_gap)
                    && let Ok(object) = self.edit(id)
                {
                    object.state.has_gap = true;
                }
            }
        })?;
        for (roles, states) in self.by_group(states) {
            let message = RelayMessage::States { sender, time, sequence, states };
            cx.send_change(&message, |seat| seat.actor != sender && sees(seat, &roles));
        }
        Ok(())
    }

    pub(crate) fn write_states_unreliable(
        &mut self,
        cx: &mut Context,
        header: WriteHeader,
        mut states: Vec<StateWrite>,
    ) {
        let WriteHeader { sender, time, sequence } = header;
        // Only for objects that are synced unreliably. For any other, a client that missed this
        // write could not apply the next change to single fields.
        let is_unreliable = |object: &Object| object.rules.sync == SyncMode::Unreliable;
        states.retain(|write| self.all.get(&write.object).is_some_and(is_unreliable));
        // Ignore the "stopped moving" mark. This write may be lost, so if its sender goes, the relay
        // must still send the final state reliably.
        for write in &mut states {
            write.marks = write.marks.resting(false);
        }
        let Ok(states) = self.store_states(cx, header, states, false) else { return };
        for (roles, states) in self.by_group(states) {
            let message = RelayMessage::UnreliableStates { sender, time, sequence, states };
            let wanted = |seat: &Seat| seat.actor != sender && sees(seat, &roles);
            cx.send_unreliable(sender, &message, true, wanted);
        }
    }

    /// Drops the writes that are late, and stores all of the rest or none. Returns those it stored.
    fn store_states(
        &mut self,
        cx: &mut Context,
        header: WriteHeader,
        mut writes: Vec<StateWrite>,
        is_reliable: bool,
    ) -> Result<Vec<StateWrite>, Error> {
        writes.retain(|write| self.is_timely(write, header.sequence));
        writes.sort_by_key(|write| write.object);
        if writes.windows(2).any(|pair| pair[0].object == pair[1].object) {
            return Err(Error::invalid("one message has two states for one object"));
        }
        let mut freed = Items::default();
        let mut states = Vec::with_capacity(writes.len());
        for write in &writes {
            let object = self.writable_by(header.sender, write.object, None)?;
            states.push(object.state.after(cx, object.rules.sync, header, write)?);
            freed.extend([object.state.item()]);
        }
        let added = states.iter().map(|state| state.item().1).sum();
        cx.storage.replace(cx.author(header.sender), freed, added)?;
        for (write, state) in writes.iter().zip(states) {
            let before = std::mem::replace(&mut self.get_mut(write.object)?.state, state);
            // The start of a movement must be journalled at once. If the relay thought after a crash
            // that the object had never moved, it would not correct it when its authority goes.
            let only_keeps_moving = !is_reliable && before.is_moving() && before.sequence > 0;
            let list = if only_keeps_moving { &mut self.moved } else { &mut self.changed };
            list.insert(write.object);
        }
        Ok(writes)
    }

    /// Splits one actor's writes by interest group, each with roles that decide who sees them.
    fn by_group(&self, writes: Vec<StateWrite>) -> impl Iterator<Item = (Roles, Vec<StateWrite>)> {
        let mut groups = BTreeMap::new();
        for write in writes {
            let roles = self.all[&write.object].roles;
            groups.entry(roles.group).or_insert((roles, Vec::new())).1.push(write);
        }
        groups.into_values()
    }

    /// Stops the objects that the former occupant of `actor`'s seat left moving.
    pub(crate) fn stop_moved_by(&mut self, cx: &mut Context, actor: ActorId) {
        let is_unfinished = |object: &Object| {
            object.roles.state_authority == actor
                && (object.state.has_gap || object.state.is_moving())
        };
        for id in self.ids_where(is_unfinished) {
            let Ok(object) = self.edit(id) else { continue };
            // The sequence number must not fall, or clients would take this state for a late one.
            let sequence = object.state.sequence.max(cx.seats[actor].restored_sequence);
            object.state.stop(cx, id, sequence);
            cx.send_encoded_change(&object.state.message, |seat| sees(seat, &object.roles));
        }
    }

    /// Shows and hides states after an actor's groups have changed from `before`.
    pub(crate) fn update_view(&self, cx: &mut Context, actor: ActorId, before: &Groups) {
        cx.add_work(2 * self.all.len());
        for object in self.all.values() {
            let was_seen = sees_with(actor, before, &object.roles);
            let message = match (was_seen, sees(&cx.seats[actor], &object.roles)) {
                (false, true) => object.state.message.clone(),
                (true, false) => cx.pool.encode(&RelayMessage::Hidden { object: object.id }),
                _ => continue,
            };
            cx.add_work(message.len());
            cx.send_encoded_change_to(actor, &message);
        }
    }

    pub(crate) fn add_to_snapshot(&self, cx: &Context, seat: &Seat, snapshot: &mut Vec<Bytes>) {
        for object in self.all.values() {
            snapshot.push(cx.pool.encode(&object.snapshot_message()));
            snapshot.extend(sees(seat, &object.roles).then(|| object.state.message.clone()));
            snapshot.extend(object.properties.snapshot());
        }
    }
}

/// Saving.
impl Objects {
    pub(crate) fn save(&self, table: &mut MessageTable) -> Vec<record::Object> {
        let save = |object: &Object| {
            let saved = object.save(table);
            record::Object { properties: object.properties.save(table), ..saved }
        };
        self.all.values().map(save).collect()
    }

    pub(crate) fn save_taken_keys(&self) -> Vec<record::TakenKey> {
        self.taken_keys.iter().map(|(key, taken)| taken.save(key)).collect()
    }

    pub(crate) fn take_changes(&mut self, table: &mut MessageTable, list: &mut Vec<Change>) {
        for id in std::mem::take(&mut self.changed) {
            self.moved.remove(&id);
            list.push(Change::Object(id, self.all.get(&id).map(|it| Box::new(it.save(table)))));
        }
        for key in std::mem::take(&mut self.changed_keys) {
            let saved = self.taken_keys.get(&key).map(|taken| taken.save(&key));
            list.push(Change::TakenKey(key, saved));
        }
    }

    /// Adds the newest states of the objects that are moving.
    pub(crate) fn take_moves(&mut self, table: &mut MessageTable, list: &mut Vec<Change>) {
        self.changed.append(&mut self.moved);
        self.take_changes(table, list);
    }

    pub(crate) fn forget_changes(&mut self) {
        self.changed.clear();
        self.moved.clear();
        self.changed_keys.clear();
    }

    pub(crate) fn restore(
        saved: Vec<record::Object>,
        taken_keys: Vec<record::TakenKey>,
        table: &MessageTable,
    ) -> Result<Self, Unreadable> {
        let mut objects = Self::default();
        for record::TakenKey { key, spawner, is_endorsed } in taken_keys {
            objects.taken_keys.insert(key, TakenKey { spawner, is_endorsed });
        }
        for object in saved {
            objects.insert(Object::restore(object, table)?);
        }
        Ok(objects)
    }
}
