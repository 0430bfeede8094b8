//! What this node has yet to tell Redis.

use std::collections::HashMap;
use std::sync::Arc;

use roomwire_protocol::{Error, ErrorCode};
use uuid::Uuid;

use super::Node;
use super::notes::{Listing, Note, encode, name_key};
use crate::hub::Hub;
use crate::lobby::{Entry, NodeId};
use crate::room::Identity;

/// How many changes go in one call, which holds Redis up for a few milliseconds.
pub(super) const BATCH: usize = 200;

/// Past it, notes are dropped, and whoever waits for one times out.
const MOST_NOTES: usize = 10_000;

pub(super) enum Change {
    /// With no entry if it has lost its name.
    Room(Arc<Identity>, Option<Arc<Entry>>),
    Gone,
}

/// A kind and its three arguments, as the script takes them.
type Item = [Vec<u8>; 4];

#[derive(Default)]
pub(super) struct Outbox {
    /// Only the newest of each room.
    rooms: HashMap<Uuid, Change>,
    /// Unlocks and notes. They go behind the changes, so that whoever they reach has those too.
    notes: Vec<Item>,
}

impl Node {
    pub(super) fn post(&self, id: Uuid, change: Change) {
        self.outbox.lock().rooms.insert(id, change);
        self.store.bell.notify_one();
    }

    pub(super) fn tell(&self, node: NodeId, note: &Note) {
        self.post_note(["tell".into(), node.0.to_string().into(), Vec::new(), encode(note)]);
    }

    pub(super) fn unlock(&self, what: String, token: String) {
        self.post_note(["unlock".into(), what.into(), Vec::new(), token.into()]);
    }

    fn post_note(&self, item: Item) {
        let notes = &mut self.outbox.lock().notes;
        notes.extend((notes.len() < MOST_NOTES).then_some(item));
        self.store.bell.notify_one();
    }

    fn item(&self, id: Uuid, change: &Change) -> Item {
        let (kind, name, listing) = match change {
            Change::Gone => ("gone", None, None),
            Change::Room(room, entry) => {
                let shared = entry.as_ref().filter(|entry| entry.is_shared());
                let listing = shared.map(|entry| encode(&Listing::new(self.id, room, entry)));
                ("room", entry.as_ref().map(|_| name_key(room)), listing)
            }
        };
        [
            kind.into(),
            id.to_string().into(),
            name.unwrap_or_default().into(),
            listing.unwrap_or_default(),
        ]
    }

    /// Sends all that waits. Changes that do not get through wait on; notes are of no use later.
    pub(super) async fn flush(&self, hub: &Hub) -> Result<(), Error> {
        let Outbox { rooms, mut notes } = std::mem::take(&mut *self.outbox.lock());
        let mut rooms: Vec<_> = rooms.into_iter().collect();
        // From the end, so that a name is freed before its next room asks for it.
        rooms.sort_unstable_by_key(|(_, change)| matches!(change, Change::Gone));
        while !rooms.is_empty() || !notes.is_empty() {
            let rest = rooms.len().saturating_sub(BATCH);
            let mut items: Vec<_> =
                rooms[rest..].iter().rev().map(|(id, change)| self.item(*id, change)).collect();
            if rest == 0 {
                items.append(&mut notes);
            }
            if let Err(error) = self.publish_items(hub, &items).await {
                let outbox = &mut self.outbox.lock().rooms;
                rooms.into_iter().for_each(|(id, change)| _ = outbox.entry(id).or_insert(change));
                return Err(error);
            }
            rooms.truncate(rest);
        }
        Ok(())
    }

    /// Frees at once a name that Redis has for a room that is over.
    pub(super) async fn release_now(&self, hub: &Hub, id: Uuid) -> Result<(), Error> {
        self.publish_items(hub, &[self.item(id, &Change::Gone)]).await
    }

    async fn publish_items(&self, hub: &Hub, items: &[Item]) -> Result<(), Error> {
        let arguments: Vec<_> = items.as_flattened().iter().map(Vec::as_slice).collect();
        let mut reply = self.store.call("publish", &arguments).await?;
        while let (Some(fault), Some(id)) = (reply.parsed::<String>(), reply.parsed()) {
            let Some(room) = hub.directory.with_id(id) else { continue };
            let Identity { app, name, .. } = &*room.identity;
            if fault == "nameless" {
                tracing::warn!(
                    app,
                    room = name,
                    "another node has this room's name; it goes on, unlisted"
                );
                room.lose_name(hub);
            } else {
                tracing::warn!(
                    app,
                    room = name,
                    "another node runs this very room; closing this copy"
                );
                room.close(
                    hub.now(),
                    &Error::new(ErrorCode::RoomGone, "another relay has this room"),
                );
            }
            // The other room's entry was kept out of the lobby while this one had its place.
            self.must_reread.store(true, std::sync::atomic::Ordering::SeqCst);
        }
        Ok(())
    }
}
