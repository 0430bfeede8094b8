//! How objects come and go.

use bytes::Bytes;
use roomwire_protocol::{
    ActorId, Archetype, DespawnReason, Error, ErrorCode, Layout, Marks, ObjectId, ObjectRules,
    Properties, RelayMessage, Roles, RoomTime,
};

use super::views::sees;
use super::{Key, OBJECTS_PER_MESSAGE, Object, state_size};
use crate::connection::Origin;
use crate::room::Room;
use crate::room::properties::Store;
use crate::room::storage::{Footprint, Items};

pub(super) struct Spawn {
    pub(super) archetype: Archetype,
    pub(super) rules: ObjectRules,
    pub(super) roles: Roles,
    pub(super) is_endorsed: bool,
    pub(super) time: RoomTime,
    pub(super) state: Vec<Bytes>,
    pub(super) properties: Properties,
    pub(super) layout: Option<Bytes>,
}

pub(super) fn spent_key(key: &str) -> Footprint {
    Footprint::of(&[], key.len())
}

impl Room {
    /// Checks that there is a place for a new object, and returns its id.
    pub(super) fn check_spawn(
        &mut self,
        actor: ActorId,
        serial: u32,
        rules: &ObjectRules,
        level: Option<u64>,
        epoch: Option<u64>,
    ) -> Result<ObjectId, Error> {
        let highest = &mut self.seats[actor].serial;
        if serial <= *highest {
            return Err(Error::invalid(format!(
                "a spawn's serial must be above {highest}, so that no id is reused"
            )));
        }
        *highest = serial;
        self.check_level(actor, level.filter(|_| !rules.outlives_level), epoch)?;
        if let Some(key) = &rules.key {
            self.check_key(actor, key)?;
        }
        Ok(ObjectId { spawner: actor, serial })
    }

    /// Checks that `key` is free for `actor`. Whoever may write for the room can take it from an
    /// actor who may not.
    fn check_key(&self, actor: ActorId, key: &str) -> Result<(), Error> {
        let (spawner, is_endorsed, why) = match self.objects.keys.get(key) {
            None => return Ok(()),
            Some(Key::Held(id)) => {
                let why = format!("object {id} has the key {key:?} already");
                (id.spawner, self.objects.all[id].is_endorsed, why)
            }
            Some(&Key::Spent { spawner, is_endorsed }) => (
                spawner,
                is_endorsed,
                format!("the object with the key {key:?} was taken in this level"),
            ),
        };
        if !is_endorsed && spawner != actor && self.require_room_writer(actor, None).is_ok() {
            return Ok(());
        }
        Err(Error::new(ErrorCode::KeyExists, why))
    }

    /// Despawns the object that has `key`, or forgets that it was taken.
    fn free_key(&mut self, key: &str, by: ActorId) {
        match self.objects.keys.remove(key) {
            Some(Key::Held(id)) => self.despawn_all(&[id], DespawnReason::Despawned, by),
            Some(Key::Spent { spawner, .. }) => {
                self.storage.release(Items::from_iter([(spawner, spent_key(key))]))
            }
            None => {}
        }
    }

    pub(super) fn spawn(&mut self, id: ObjectId, spawn: Spawn) -> Result<(), Error> {
        let Spawn { archetype, rules, roles, is_endorsed, time, state, properties: patch, layout } =
            spawn;
        let layout = layout.as_deref().map(Layout::first);
        let (sequence, marks) = (0, Marks::SPAWNED);
        let stored = RelayMessage::ObjectState {
            object: id,
            time,
            sequence,
            marks,
            fields: state.clone(),
            layout: layout.clone(),
        };
        let mut object = Object {
            archetype,
            rules,
            roles,
            properties: Store::default(),
            state: self.ledger.encode(&stored),
            state_size: state_size(&state, layout.as_ref()),
            layout,
            state_author: id.spawner,
            is_endorsed,
            sequence,
            marks,
            has_gap: false,
            has_calls: false,
        };
        let change = object.properties.prepare(&self.ledger, id.into(), &patch);
        object.properties.commit(id.spawner, change);
        let added = object.items(id).map(|(_, footprint)| footprint).sum();
        self.storage.exchange(self.author(id.spawner), Items::default(), added)?;
        if let Some(key) = &object.rules.key {
            self.free_key(key, id.spawner);
            self.objects.keys.insert(key.clone(), Key::Held(id));
        }

        let mut properties = Properties::new();
        properties.apply(&patch);
        if roles.group.is_some() {
            let unseen = object.announcement(id, time, None, properties.clone());
            self.tell_where(&unseen, |seat| !sees(seat, &roles));
        }
        let seen = object.announcement(id, time, Some(state), properties);
        self.tell_where(&seen, |seat| sees(seat, &roles));
        self.objects.all.insert(id, object);
        Ok(())
    }

    pub(super) fn despawn(
        &mut self,
        actor: ActorId,
        id: ObjectId,
        epoch: Option<u64>,
    ) -> Result<(), Error> {
        self.object_to_write(actor, id, epoch)?;
        self.despawn_all(&[id], DespawnReason::Despawned, actor);
        Ok(())
    }

    pub(super) fn take(&mut self, actor: ActorId, id: ObjectId) -> Result<(), Error> {
        let &Object { ref rules, is_endorsed, .. } = self.objects.named(id)?;
        if !rules.pickup {
            return Err(Error::new(
                ErrorCode::Forbidden,
                format!("object {id} was not spawned as a pickup"),
            ));
        }
        let key = rules.key.clone();
        // First, while the spawner is sure to have an address on the books.
        if let Some(key) = &key {
            self.storage.book(id.spawner, Origin::Local, spent_key(key));
        }
        self.despawn_all(&[id], DespawnReason::Taken, actor);
        let spent = Key::Spent { spawner: id.spawner, is_endorsed };
        self.objects.keys.extend(key.map(|key| (key, spent)));
        Ok(())
    }

    /// Despawns what a leaver owned, or passes it to the room. The roles are reviewed afterwards.
    /// The room inherits nothing of its own making from one who could not write for it.
    pub(in crate::room) fn clear_objects_of(&mut self, actor: ActorId, was_writer: bool) {
        let mut doomed = Vec::new();
        for (&id, object) in &mut self.objects.all {
            if object.roles.owner == Some(actor) {
                object.is_endorsed |= was_writer && id.spawner == actor;
                if !(object.rules.outlives_owner && object.is_endorsed) {
                    doomed.push(id);
                }
            }
        }
        self.despawn_all(&doomed, DespawnReason::OwnerLeft, actor);
        let is_inherited =
            |id| self.objects.all.get(&id).is_some_and(|it| it.roles.owner == Some(actor));
        self.storage.release(self.cache.pass_calls_to_room(actor, is_inherited));
    }

    /// Removes the objects of a level that has ended. Clients do the same by themselves.
    pub(in crate::room) fn clear_level_objects(&mut self) {
        self.remove_objects(&self.objects.ids_where(|object| !object.rules.outlives_level));
        self.storage.release(self.objects.spent_keys().collect());
        self.objects.keys.retain(|_, key| matches!(key, Key::Held(_)));
    }

    fn despawn_all(&mut self, ids: &[ObjectId], reason: DespawnReason, by: ActorId) {
        self.remove_objects(ids);
        for objects in ids.chunks(OBJECTS_PER_MESSAGE) {
            self.broadcast(&RelayMessage::Despawned { reason, by, objects: objects.to_vec() });
        }
    }

    fn remove_objects(&mut self, ids: &[ObjectId]) {
        let mut had_calls = false;
        for (id, object) in ids.iter().filter_map(|id| self.objects.all.remove_entry(id)) {
            self.storage.release(object.items(id).collect());
            object.rules.key.and_then(|key| self.objects.keys.remove(&key));
            had_calls |= object.has_calls;
        }
        if had_calls {
            self.effort += self.cache.len();
            self.storage
                .release(self.cache.remove_calls_on(|id| !self.objects.all.contains_key(&id)));
        }
    }
}
