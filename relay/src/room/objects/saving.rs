//! Objects in a saved room.

use roomwire_protocol::{ActorId, Message, Properties, RelayMessage, RoomTime};

use super::lifecycle::spent_key;
use super::{Key, Object, Objects, state_size};
use crate::room::properties::Store;
use crate::room::saving::misplaced;
use crate::room::storage::{Footprint, try_read_back};
use crate::saved::Unreadable;
use crate::saved::record::{self, Shelf};

impl Objects {
    pub(super) fn spent_keys(&self) -> impl Iterator<Item = (ActorId, Footprint)> {
        self.keys.iter().filter_map(|(key, state)| match *state {
            Key::Spent { spawner, .. } => Some((spawner, spent_key(key))),
            Key::Held(_) => None,
        })
    }

    /// All that they take up.
    pub(in crate::room) fn items(&self) -> impl Iterator<Item = (ActorId, Footprint)> {
        self.all.iter().flat_map(|(&id, object)| object.items(id)).chain(self.spent_keys())
    }

    /// The objects, and the keys of those that were taken.
    pub(in crate::room) fn save(
        &self,
        shelf: &mut Shelf,
    ) -> (Vec<record::Object>, Vec<record::TakenKey>) {
        let objects = self.all.iter().map(|(&id, object)| record::Object {
            head: object.announcement(id, RoomTime::default(), None, Properties::new()).to_bytes(),
            state: shelf.put_by(&object.state, object.state_author),
            sequence: object.sequence,
            properties: object.properties.save(shelf),
            has_gap: object.has_gap,
            has_calls: object.has_calls,
            is_unendorsed: !object.is_endorsed,
        });
        let taken = self.keys.iter().filter_map(|(key, state)| match *state {
            Key::Spent { spawner, is_endorsed } => {
                Some(record::TakenKey { key: key.clone(), spawner, is_endorsed })
            }
            Key::Held(_) => None,
        });
        (objects.collect(), taken.collect())
    }

    pub(in crate::room) fn restore(
        saved: Vec<record::Object>,
        taken: Vec<record::TakenKey>,
        shelf: &Shelf,
    ) -> Result<Self, Unreadable> {
        let spent = |record::TakenKey { key, spawner, is_endorsed }| {
            (key, Key::Spent { spawner, is_endorsed })
        };
        let keys = taken.into_iter().map(spent).collect();
        let mut objects = Self { keys, ..Self::default() };
        for record::Object {
            head,
            state,
            sequence,
            properties,
            has_gap,
            has_calls,
            is_unendorsed,
        } in saved
        {
            let state_author = shelf.author(state);
            let state = shelf.get(state)?;
            let (
                Some(RelayMessage::Spawned { object: id, archetype, rules, roles, .. }),
                Some(RelayMessage::ObjectState { marks, fields, layout, .. }),
            ) = (try_read_back(&head), try_read_back(&state))
            else {
                return Err(misplaced());
            };
            objects.keys.extend(rules.key.clone().map(|key| (key, Key::Held(id))));
            let (properties, state_size) =
                (Store::restore(properties, shelf)?, state_size(&fields, layout.as_ref()));
            let object = Object {
                archetype,
                rules,
                roles,
                properties,
                state,
                layout,
                state_size,
                state_author,
                is_endorsed: !is_unendorsed,
                sequence,
                marks,
                has_gap,
                has_calls,
            };
            objects.all.insert(id, object);
        }
        Ok(objects)
    }
}
