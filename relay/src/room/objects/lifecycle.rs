//! How objects come and go.

use bytes::Bytes;
use roomwire_protocol::{
    ActorId, Archetype, DespawnReason, Error, ErrorCode, Marks, ObjectId, ObjectRules, Properties,
    RelayMessage, Roles, RoomTime,
};

use super::views::sees;
use super::{OBJECTS_PER_MESSAGE, Object, state_size};
use crate::room::Room;
use crate::room::properties::Store;
use crate::room::storage::Footprint;

pub(super) struct Spawn {
    pub(super) archetype: Archetype,
    pub(super) rules: ObjectRules,
    pub(super) roles: Roles,
    pub(super) time: RoomTime,
    pub(super) state: Vec<Bytes>,
    pub(super) properties: Properties,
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
        if let Some((key, holder)) =
            rules.key.as_ref().and_then(|key| self.objects.keys.get_key_value(key))
        {
            let why = match holder {
                Some(holder) => format!("object {holder} has the key {key:?} already"),
                None => format!("the object with the key {key:?} was taken in this level"),
            };
            return Err(Error::new(ErrorCode::KeyExists, why));
        }
        let limit = self.limits.objects;
        if self.objects.all.len() >= limit {
            return Err(Error::new(
                ErrorCode::Quota,
                format!("the room has its limit of {limit} objects; despawn some"),
            ));
        }
        Ok(ObjectId { spawner: actor, serial })
    }

    pub(super) fn spawn(&mut self, id: ObjectId, spawn: Spawn) -> Result<(), Error> {
        let Spawn { archetype, rules, roles, time, state, properties: patch } = spawn;
        let (sequence, marks) = (0, Marks::SPAWNED);
        let stored =
            RelayMessage::ObjectState { object: id, time, sequence, marks, fields: state.clone() };
        let mut object = Object {
            archetype,
            rules,
            roles,
            properties: Store::default(),
            state: self.ledger.encode(&stored),
            state_size: state_size(&state),
            sequence,
            marks,
            has_gap: false,
            has_calls: false,
        };
        let change = object.properties.prepare(&self.ledger, id.into(), &patch);
        let mut added = object.footprint();
        added += change.added;
        self.storage.exchange(Footprint::default(), added, self.pressure)?;
        object.properties.commit(change);

        let mut properties = Properties::new();
        properties.apply(&patch);
        if roles.group.is_some() {
            let unseen =
                self.ledger.encode(&object.announcement(id, time, None, properties.clone()));
            self.send_where(&unseen, |seat| !sees(seat, &roles));
        }
        let seen = self.ledger.encode(&object.announcement(id, time, Some(state), properties));
        self.send_where(&seen, |seat| sees(seat, &roles));
        self.objects.keys.extend(object.rules.key.clone().map(|key| (key, Some(id))));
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
        let rules = &self.objects.named(id)?.rules;
        if !rules.pickup {
            return Err(Error::new(
                ErrorCode::Forbidden,
                format!("object {id} was not spawned as a pickup"),
            ));
        }
        let key = rules.key.clone();
        self.despawn_all(&[id], DespawnReason::Taken, actor);
        if let Some(key) = key {
            self.storage.keep_part(spent_key(&key));
            self.objects.keys.insert(key, None);
        }
        Ok(())
    }

    /// Despawns what a leaver owned, or passes it to the room. The roles are reviewed afterwards.
    pub(in crate::room) fn clear_objects_of(&mut self, actor: ActorId) {
        let is_owned = |object: &Object| object.roles.owner == Some(actor);
        let doomed =
            self.objects.ids_where(|object| is_owned(object) && !object.rules.outlives_owner);
        self.despawn_all(&doomed, DespawnReason::OwnerLeft, actor);
        let is_inherited = |id| self.objects.all.get(&id).is_some_and(is_owned);
        self.storage.release(self.cache.pass_calls_to_room(actor, is_inherited));
    }

    /// Removes the objects of a level that has ended. Clients do the same by themselves.
    pub(in crate::room) fn clear_level_objects(&mut self) {
        self.remove_objects(&self.objects.ids_where(|object| !object.rules.outlives_level));
        for (key, _) in self.objects.keys.extract_if(.., |_, holder| holder.is_none()) {
            self.storage.release(spent_key(&key));
        }
    }

    fn despawn_all(&mut self, ids: &[ObjectId], reason: DespawnReason, by: ActorId) {
        self.remove_objects(ids);
        for objects in ids.chunks(OBJECTS_PER_MESSAGE) {
            self.broadcast(&RelayMessage::Despawned { reason, by, objects: objects.to_vec() });
        }
    }

    fn remove_objects(&mut self, ids: &[ObjectId]) {
        let mut had_calls = false;
        for object in ids.iter().filter_map(|id| self.objects.all.remove(id)) {
            self.storage.release(object.footprint());
            self.storage.release(object.properties.footprint());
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
