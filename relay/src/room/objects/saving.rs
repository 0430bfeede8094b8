//! Objects in a saved room.

use roomwire_protocol::{Message, Properties, RelayMessage, RoomTime};

use super::lifecycle::spent_key;
use super::{Object, Objects, state_size};
use crate::room::properties::Store;
use crate::room::saving::misplaced;
use crate::room::storage::{Footprint, try_read_back};
use crate::saved::Unreadable;
use crate::saved::record::{self, Shelf};

impl Objects {
    fn spent_keys(&self) -> impl Iterator<Item = &String> {
        self.keys.iter().filter(|(_, holder)| holder.is_none()).map(|(key, _)| key)
    }

    /// All that they take up.
    pub(in crate::room) fn footprint(&self) -> Footprint {
        let objects = self
            .all
            .values()
            .flat_map(|object| [object.footprint(), object.properties.footprint()]);
        objects.chain(self.spent_keys().map(|key| spent_key(key))).sum()
    }

    /// The objects, and the keys of those that were taken.
    pub(in crate::room) fn save(&self, shelf: &mut Shelf) -> (Vec<record::Object>, Vec<String>) {
        let objects = self.all.iter().map(|(&id, object)| record::Object {
            head: object.announcement(id, RoomTime::default(), None, Properties::new()).to_bytes(),
            state: shelf.put(&object.state),
            sequence: object.sequence,
            properties: object.properties.save(shelf),
            has_gap: object.has_gap,
            has_calls: object.has_calls,
        });
        (objects.collect(), self.spent_keys().cloned().collect())
    }

    pub(in crate::room) fn restore(
        saved: Vec<record::Object>,
        spent_keys: Vec<String>,
        shelf: &Shelf,
    ) -> Result<Self, Unreadable> {
        let keys = spent_keys.into_iter().map(|key| (key, None)).collect();
        let mut objects = Self { keys, ..Self::default() };
        for record::Object { head, state, sequence, properties, has_gap, has_calls } in saved {
            let state = shelf.get(state)?;
            let (
                Some(RelayMessage::Spawned { object: id, archetype, rules, roles, .. }),
                Some(RelayMessage::ObjectState { marks, fields, .. }),
            ) = (try_read_back(&head), try_read_back(&state))
            else {
                return Err(misplaced());
            };
            objects.keys.extend(rules.key.clone().map(|key| (key, Some(id))));
            let (properties, state_size) =
                (Store::restore(properties, shelf)?, state_size(&fields));
            let object = Object {
                archetype,
                rules,
                roles,
                properties,
                state,
                state_size,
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
