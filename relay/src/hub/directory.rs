//! This relay's rooms, by name and by id.

use std::sync::Arc;

use dashmap::{DashMap, Entry};
use uuid::Uuid;

use super::{HostedRoom, codes};
use crate::room::Identity;

#[derive(Default)]
pub(crate) struct Directory {
    /// By app id and name. Versions share names, so that a mismatch can be told.
    names: DashMap<(String, String), Arc<HostedRoom>>,
    ids: DashMap<Uuid, Arc<HostedRoom>>,
}

impl Directory {
    pub(super) fn len(&self) -> usize {
        self.ids.len()
    }

    pub(crate) fn all(&self) -> Vec<Arc<HostedRoom>> {
        self.ids.iter().map(|room| Arc::clone(&room)).collect()
    }

    pub(crate) fn with_id(&self, id: Uuid) -> Option<Arc<HostedRoom>> {
        self.ids.get(&id).map(|room| Arc::clone(&room))
    }

    pub(super) fn named(&self, app: &str, name: &str) -> Option<Arc<HostedRoom>> {
        self.names.get(&(app.to_owned(), name.to_owned())).map(|room| Arc::clone(&room))
    }

    /// The room with this very name, or else with the code that it may be meant as.
    pub(super) fn find(&self, app: &str, name: &str) -> Option<Arc<HostedRoom>> {
        let by_code =
            || self.named(app, &codes::normalise(name)).filter(|room| room.identity.coded);
        self.named(app, name).or_else(by_code)
    }

    /// Adds a room if its name is free, and says whether it was.
    pub(super) fn insert(&self, room: &Arc<HostedRoom>) -> bool {
        let Identity { app, name, .. } = &*room.identity;
        let Entry::Vacant(vacancy) = self.names.entry((app.clone(), name.clone())) else {
            return false;
        };
        self.insert_nameless(room);
        vacancy.insert(Arc::clone(room));
        true
    }

    /// Adds a room that only its tickets lead to.
    pub(super) fn insert_nameless(&self, room: &Arc<HostedRoom>) {
        self.ids.insert(room.identity.id, Arc::clone(room));
    }

    /// Frees a room's name. A newer room of the same name stays.
    pub(super) fn remove_name(&self, Identity { id, app, name, .. }: &Identity) {
        self.names.remove_if(&(app.clone(), name.clone()), |_, room| room.identity.id == *id);
    }

    /// Forgets a room that has ended.
    pub(super) fn remove(&self, room: &Identity) {
        self.remove_name(room);
        self.ids.remove(&room.id);
    }
}
