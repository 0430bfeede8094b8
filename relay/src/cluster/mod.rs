//! A relay as one node of a cluster on Redis.
//!
//! Redis holds the rooms' names and listings, and each node's lease. It holds a room itself only
//! while that migrates: a stopping node saves it there, and another node adopts it.
//!
//! | Module | Job |
//! |---|---|
//! | `node` | The state that the tasks share, and the requests that the hub makes for its clients |
//! | `heartbeat` | The task that renews the lease and sends the `outbox` to Redis |
//! | `feed` | The task that reads other nodes' listings, and their `messages` to this one |
//! | `adoption` | The task that restores saved rooms which no client has asked for |
//! | `store` | The connection to Redis, and calls of `directory.lua` |

mod adoption;
mod feed;
mod heartbeat;
mod lease;
mod messages;
mod node;
mod outbox;
mod peers;
pub(crate) mod settings;
mod store;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep};

use self::heartbeat::Heartbeat;
use self::messages::name_key;
use self::node::Node;
use crate::hub::{HostedRoom, Hub};
use crate::{Config, StartError};

/// How many bytes of rooms are saved in one call to Redis.
const SAVE_BATCH: usize = 1024 * 1024;

/// This relay's part in the cluster, from its first heartbeat to its last.
pub(crate) struct Membership {
    hub: Arc<Hub>,
    node: Arc<Node>,
    /// The heartbeat's task, and the sender whose drop stops it.
    running: Option<(oneshot::Sender<()>, JoinHandle<Heartbeat>)>,
}

impl Membership {
    /// Makes `hub` a node, if `config` names a cluster. Fails if Redis rejects this relay. If Redis
    /// is only down, the relay starts: the rooms that it restores do not need Redis.
    pub(crate) async fn join(hub: &Arc<Hub>, config: &Config) -> Result<Option<Self>, StartError> {
        let Some(settings) = &config.cluster else { return Ok(None) };
        let node = Node::new(hub, settings)?;
        node.store.check_credentials().await?;
        hub.cluster.get_or_init(|| Arc::clone(&node) as _);
        Ok(Some(Self { hub: Arc::clone(hub), node, running: None }))
    }

    /// Starts the tasks, and waits until the node can seat players. It does not wait if Redis is
    /// down, or if there are restored rooms, whose players are waiting to resume.
    pub(crate) async fn start(&mut self, hub: &Arc<Hub>) {
        let node = &self.node;
        let has_rooms = hub.usage().rooms > 0;
        let mut heartbeat = Heartbeat::new(Arc::clone(node), Arc::clone(hub));
        heartbeat.step().await;
        let (stop, stopped) = oneshot::channel();
        self.running = Some((stop, tokio::spawn(heartbeat.run(stopped))));
        tokio::spawn(feed::follow(Arc::clone(node), Arc::clone(hub)));
        let is_ready = || node.lease.is_valid(hub.now()) && node.has_listings();
        let deadline = Instant::now() + 2 * node.lease.duration;
        while !has_rooms && node.store.is_up() && !is_ready() && Instant::now() < deadline {
            sleep(Duration::from_millis(5)).await;
        }
    }

    /// Tells the other nodes to send no new players here.
    pub(crate) fn drain(&self) {
        self.node.mark_stopping();
    }

    /// Stops the heartbeat's task, and sends one more heartbeat, which gives clients a current list
    /// of the nodes to fall back on. `None` if Redis is down.
    pub(crate) async fn depart(mut self) -> Option<Departure> {
        self.drain();
        let deadline = Instant::now() + store::TIMEOUT;
        while self.node.has_arriving_rooms() && Instant::now() < deadline {
            sleep(Duration::from_millis(2)).await;
        }
        let (stop, task) = self.running.take()?;
        drop(stop);
        let mut heartbeat = task.await.ok()?;
        self.node.request_heartbeat();
        heartbeat.step().await;
        self.node.store.is_up().then_some(Departure { hub: self.hub, node: self.node, heartbeat })
    }
}

/// A stopping node whose heartbeat task has ended, and which can still save its rooms to Redis.
pub(crate) struct Departure {
    hub: Arc<Hub>,
    node: Arc<Node>,
    heartbeat: Heartbeat,
}

impl Departure {
    /// Saves halted rooms to Redis, and gives up the lease. Returns how many Redis did not take.
    /// Those stay in the journal, if there is one.
    pub(crate) async fn save(mut self, rooms: Vec<Arc<HostedRoom>>) -> usize {
        let store = &self.node.store;
        let mut rooms = rooms.into_iter().peekable();
        let mut unsaved = 0;
        while rooms.peek().is_some() {
            let mut batch = Vec::new();
            let mut ids = Vec::new();
            let mut bytes = 0;
            while bytes < SAVE_BATCH
                && let Some(room) = rooms.next()
            {
                let is_awaited = room.awaits_a_party().to_string();
                let Some(saved) = self.hub.save(&room) else { continue };
                let name = room.has_name().then(|| name_key(&room.identity));
                bytes += saved.len() + 4096;
                ids.push(room.identity.id);
                batch.push([
                    room.identity.id.to_string().into(),
                    name.unwrap_or_default().into(),
                    is_awaited.into(),
                    saved,
                ]);
            }
            // Keep the lease alive during a long save. Halted rooms publish nothing, so this cannot
            // register a room here again after it was saved.
            if unsaved == 0 {
                self.heartbeat.step().await;
            }
            let arguments: Vec<_> = batch.as_flattened().iter().map(Vec::as_slice).collect();
            if unsaved > 0 || store.call("save", &arguments).await.is_err() {
                unsaved += batch.len();
            } else if let Some(journal) = self.hub.journal.get() {
                for id in ids {
                    journal.remove_room(self.hub.now(), id);
                }
            }
        }
        let _ = store.call("leave", &[]).await;
        unsaved
    }
}
