//! Rooms on their way from a node that stops to one that goes on.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use parking_lot::Mutex;
use roomwire_protocol::{Error, ErrorCode};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep};
use uuid::Uuid;

use super::keeper::{Keeper, RETRY};
use super::notes::name_key;
use super::questions::Undo;
use super::store::{PATIENCE, unavailable};
use super::{Membership, Node};
use crate::hub::{HostedRoom, Hub};
use crate::saved::SEAL;

/// How many bytes of rooms go in one call.
const PARCEL: usize = 1024 * 1024;

/// Takes on the saved rooms that no client has asked for, so that their timers run again.
#[derive(Default)]
pub(super) struct Adoptions {
    task: Option<JoinHandle<()>>,
    /// Those that this version cannot read, which are left for a node that can.
    unreadable: Arc<Mutex<HashSet<Uuid>>>,
}

impl Adoptions {
    pub(super) fn offer(
        &mut self,
        node: &Arc<Node>,
        hub: &Arc<Hub>,
        orphans: impl Iterator<Item = Uuid>,
    ) {
        let orphans: Vec<_> = orphans.filter(|id| !self.unreadable.lock().contains(id)).collect();
        if orphans.is_empty() || self.task.as_ref().is_some_and(|task| !task.is_finished()) {
            return;
        }
        let (node, hub, unreadable) =
            (Arc::clone(node), Arc::clone(hub), Arc::clone(&self.unreadable));
        self.task = Some(tokio::spawn(async move {
            for id in orphans {
                match Arc::clone(&node).adopt(Arc::clone(&hub), id).await {
                    Err(why) if why.code == ErrorCode::Unsupported => {
                        _ = unreadable.lock().insert(id)
                    }
                    Err(_) => return,
                    Ok(()) => {}
                }
            }
            node.beat_now();
        }));
    }
}

impl Node {
    /// Claims a saved room and runs it, unless another node or task gets there first.
    pub(super) async fn adopt(self: Arc<Self>, hub: Arc<Hub>, id: Uuid) -> Result<(), Error> {
        if !self.arriving.lock().insert(id) {
            return Ok(());
        }
        let _arrived = Undo(|| _ = self.arriving.lock().remove(&id));
        if !self.state(&hub).accepts_rooms {
            return Err(unavailable("the room is waiting for a relay that has space for it"));
        }
        let key = id.to_string();
        let Some(frozen) = self.store.call("fetch", &[key.as_bytes()]).await?.bytes() else {
            return Ok(());
        };
        let room = hub.thaw(&frozen).map_err(|why| {
            tracing::warn!(room = key, %why, "leaving a saved room in Redis");
            Error::new(
                ErrorCode::Unsupported,
                format!("this relay cannot restore the room, as {why}"),
            )
        })?;
        // Once it has asked, this may be the room's only copy, so it asks until it knows.
        let name = name_key(room.0.identity());
        let mut is_repeat = "false";
        let mut reply = loop {
            let arguments =
                [key.as_bytes(), &frozen[..SEAL], name.as_bytes(), is_repeat.as_bytes()];
            match self.store.call("adopt", &arguments).await {
                Ok(reply) => break reply,
                Err(_) => sleep(RETRY).await,
            }
            is_repeat = "true";
        };
        if let Some(has_name) = reply.parsed().filter(|_| hub.directory.with_id(id).is_none()) {
            hub.host(room, has_name);
        }
        Ok(())
    }
}

/// A node that has stopped publishing, and can still save.
pub(crate) struct Departure(Keeper);

impl Membership {
    /// Tells clients which nodes there are; `None` if Redis is down.
    pub(crate) async fn depart(mut self) -> Option<Departure> {
        self.drain();
        let deadline = Instant::now() + PATIENCE;
        while !self.node.arriving.lock().is_empty() && Instant::now() < deadline {
            sleep(Duration::from_millis(2)).await;
        }
        let (stop, task) = self.running.take()?;
        drop(stop);
        let mut keeper = task.await.ok()?;
        self.node.must_beat.store(true, SeqCst);
        keeper.turn().await;
        self.node.store.is_up().then_some(Departure(keeper))
    }
}

impl Departure {
    /// Saves halted rooms to Redis, gives the lease up, and returns those that Redis did not take.
    pub(crate) async fn save(mut self, rooms: Vec<Arc<HostedRoom>>) -> Vec<Vec<u8>> {
        let (node, hub) = (Arc::clone(&self.0.node), Arc::clone(&self.0.hub));
        let (mut rooms, mut left) = (rooms.into_iter().peekable(), Vec::new());
        while rooms.peek().is_some() {
            let (mut parcel, mut bytes) = (Vec::new(), 0);
            while bytes < PARCEL
                && let Some(room) = rooms.next()
            {
                let is_awaited = room.awaits_a_party().to_string();
                let Some(frozen) = hub.freeze(&room) else { continue };
                let name = room.has_name().then(|| name_key(&room.identity));
                bytes += frozen.len() + 4096;
                parcel.push([
                    room.identity.id.to_string().into(),
                    name.unwrap_or_default().into(),
                    is_awaited.into(),
                    frozen,
                ]);
            }
            // Halted rooms publish nothing new, so none is this node's again once it is saved.
            if left.is_empty() {
                self.0.turn().await;
            }
            let arguments: Vec<_> = parcel.as_flattened().iter().map(Vec::as_slice).collect();
            if !left.is_empty() || node.store.call("save", &arguments).await.is_err() {
                left.extend(parcel.into_iter().map(|[.., frozen]| frozen));
            }
        }
        let _ = node.store.call("leave", &[]).await;
        left
    }
}
