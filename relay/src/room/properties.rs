//! The properties of the room, its actors and its objects: who may write them, and compare-and-swap.

use std::collections::BTreeMap;

use bytes::Bytes;
use roomwire_protocol::{
    ActorId, Error, ErrorCode, Owner, Properties, RelayMessage, RoomTime, Value, payload,
};

use super::Room;
use super::ledger::Ledger;
use super::storage::{Footprint, Items, read_back};
use crate::saved::Unreadable;
use crate::saved::record::{self, Shelf};

/// One owner's properties, each kept as the snapshot message that carries it. A snapshot then
/// copies nothing, and the quota counts what is really held: a decoded value can be 32 times larger.
#[derive(Clone, Default)]
pub(super) struct Store(BTreeMap<String, Stored>);

#[derive(Clone)]
struct Stored {
    message: Bytes,
    author: ActorId,
}

/// A patch that is encoded and measured, and not yet applied.
pub(super) struct Change {
    entries: Vec<(String, Option<Bytes>)>,
    pub(super) freed: Items,
    pub(super) added: Footprint,
}

impl Store {
    pub(super) fn prepare(&self, ledger: &Ledger, owner: Owner, patch: &Properties) -> Change {
        let mut change =
            Change { entries: Vec::new(), freed: Items::default(), added: Footprint::default() };
        for (key, value) in patch.clone() {
            if let Some(old) = self.0.get(&key) {
                change.freed.add(old.author, Footprint::of(&old.message, key.len()));
            }
            let bytes = (!value.is_nil()).then(|| {
                ledger.encode(&RelayMessage::SnapshotProperty { owner, key: key.clone(), value })
            });
            if let Some(new) = &bytes {
                change.added += Footprint::of(new, key.len());
            }
            change.entries.push((key, bytes));
        }
        change
    }

    pub(super) fn commit(&mut self, author: ActorId, change: Change) {
        for (key, bytes) in change.entries {
            match bytes {
                Some(message) => self.0.insert(key, Stored { message, author }),
                None => self.0.remove(&key),
            };
        }
    }

    pub(super) fn items(&self) -> impl Iterator<Item = (ActorId, Footprint)> {
        self.0
            .iter()
            .map(|(key, stored)| (stored.author, Footprint::of(&stored.message, key.len())))
    }

    pub(super) fn save(&self, shelf: &mut Shelf) -> record::Properties {
        self.0.iter().map(|(key, it)| (key.clone(), shelf.put_by(&it.message, it.author))).collect()
    }

    pub(super) fn restore(saved: record::Properties, shelf: &Shelf) -> Result<Self, Unreadable> {
        let restore = |(key, place)| {
            Ok((key, Stored { message: shelf.get(place)?, author: shelf.author(place) }))
        };
        saved.into_iter().map(restore).collect::<Result<_, _>>().map(Self)
    }

    pub(super) fn snapshot(&self) -> impl Iterator<Item = Bytes> {
        self.0.values().map(|stored| stored.message.clone())
    }

    pub(super) fn value(&self, key: &str) -> Value {
        let Some(Stored { message, .. }) = self.0.get(key) else { return Value::Nil };
        match read_back(message) {
            RelayMessage::SnapshotProperty { value, .. } => value,
            _ => unreachable!("the store holds only what `prepare` encoded"),
        }
    }

    pub(super) fn stored_len(&self, key: &str) -> usize {
        self.0.get(key).map_or(0, |stored| stored.message.len())
    }

    pub(super) fn decoded(&self) -> Properties {
        self.0.keys().map(|key| (key, self.value(key))).collect()
    }

    /// Decodes the stored value only if its size allows a match, so that a small request is cheap.
    fn has(&self, key: &str, expected: &Value) -> bool {
        // Equal numbers can differ ninefold in length.
        let longest = payload::encode(expected).map_or(0, |bytes| 9 * bytes.len()) + key.len() + 32;
        self.stored_len(key) <= longest && self.value(key) == *expected
    }

    /// Checks that every expected value stands.
    pub(super) fn check(&self, expect: &Properties) -> Result<(), Error> {
        match expect.iter().find(|&(key, expected)| !self.has(key, expected)) {
            None => Ok(()),
            Some((key, _)) => {
                let why = format!(
                    "property {key:?} does not have the expected value; nothing was written"
                );
                Err(Error::new(ErrorCode::Conflict, why))
            }
        }
    }
}

impl Room {
    pub(super) fn check_write(
        &self,
        author: ActorId,
        owner: Owner,
        expect: &Properties,
        epoch: Option<u64>,
    ) -> Result<(), Error> {
        match owner {
            Owner::Object(object) => {
                self.object_to_write(author, object, epoch)?.properties.check(expect)
            }
            Owner::Actor(actor) if actor == author => self.seats[actor].properties.check(expect),
            Owner::Actor(_) if !self.settings.master_writes_actors => Err(Error::new(
                ErrorCode::Forbidden,
                "an actor writes only its own properties, unless the room has master_writes_actors",
            )),
            Owner::Actor(actor) => {
                self.require_master(author, epoch, "write another actor's properties")?;
                self.seats.named(actor)?.properties.check(expect)
            }
            _ => {
                self.require_room_writer(author, epoch).and_then(|()| self.properties.check(expect))
            }
        }
    }

    /// Applies a permitted patch, whole or not at all, and tells everyone.
    pub(super) fn write_properties(
        &mut self,
        author: ActorId,
        owner: Owner,
        time: RoomTime,
        patch: Properties,
    ) -> Result<(), Error> {
        if !patch.is_empty() {
            self.hook_write(author, owner, &patch)?;
            self.store_properties(author, owner, &patch)?;
            self.broadcast(&RelayMessage::Properties { owner, author, time, patch });
        }
        Ok(())
    }

    pub(super) fn store_properties(
        &mut self,
        author: ActorId,
        owner: Owner,
        patch: &Properties,
    ) -> Result<(), Error> {
        if owner == Owner::Room {
            self.prepare_listing(patch)?;
        }
        let author = self.author(author);
        let store = match owner {
            Owner::Actor(actor) => &mut self.seats[actor].properties,
            Owner::Object(object) => &mut self.objects.named_mut(object)?.properties,
            _ => &mut self.properties,
        };
        let mut change = store.prepare(&self.ledger, owner, patch);
        self.storage.exchange(author, std::mem::take(&mut change.freed), change.added)?;
        store.commit(author.actor, change);
        Ok(())
    }
}
