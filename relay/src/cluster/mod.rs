//! A relay as one node of a cluster on Redis.
//!
//! Redis has the names, listings and leases, and rooms only while they move. Three things run here:
//! the `keeper` renews the lease and publishes, the `feed` follows what other nodes publish, and
//! clients' requests ask `questions` of their own.

mod feed;
mod keeper;
mod moves;
mod notes;
mod outbox;
mod peers;
mod questions;
mod settings;
mod store;

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use roomwire_protocol::Moment;
use tokio::sync::{oneshot, watch};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep};
use uuid::Uuid;

use self::keeper::Keeper;
pub use self::settings::Cluster;
use crate::hub::Hub;
use crate::lobby::NodeId;
use crate::{Config, StartError};

struct Node {
    this: Weak<Node>,
    hub: Weak<Hub>,
    id: NodeId,
    url: String,
    lease: Duration,
    store: store::Store,
    /// Until when, by this relay's own clock, no other node can have taken its names.
    admits_until: Mutex<Moment>,
    outbox: Mutex<outbox::Outbox>,
    peers: Mutex<peers::Peers>,
    /// Rooms that are this node's in Redis, or about to be, and not in its directory yet.
    arriving: Mutex<HashSet<Uuid>>,
    /// How much of the feed the lobbies have; `None` while they are being read anew.
    position: watch::Sender<Option<u64>>,
    must_reread: AtomicBool,
    must_beat: AtomicBool,
    is_stopping: AtomicBool,
    /// Who waits for another node's answer.
    asked: Mutex<HashMap<u64, oneshot::Sender<Option<String>>>>,
    last_serial: AtomicU64,
}

impl Node {
    fn serial(&self) -> u64 {
        self.last_serial.fetch_add(1, SeqCst) + 1
    }

    fn beat_now(&self) {
        self.must_beat.store(true, SeqCst);
        self.store.bell.notify_one();
    }
}

/// A node, from its first heartbeat to its last.
pub(crate) struct Membership {
    node: Arc<Node>,
    keeper: Option<Keeper>,
    running: Option<(oneshot::Sender<()>, JoinHandle<Keeper>)>,
}

impl Membership {
    /// Makes `hub` a node, if it is to be one. It fails if Redis answers and will not have it. If Redis is down the relay
    /// starts all the same, as the rooms that it restores do not need it.
    pub(crate) async fn join(hub: &Arc<Hub>, config: &Config) -> Result<Option<Self>, StartError> {
        let Some(settings) = &config.cluster else { return Ok(None) };
        let (id, url) = (NodeId(Uuid::new_v4().as_u64_pair().1), settings.url()?);
        let store = store::Store::new(settings.client()?, settings.prefix.clone(), id);
        let node = Arc::new_cyclic(|this| Node {
            this: this.clone(),
            hub: Arc::downgrade(hub),
            id,
            url,
            lease: settings.lease,
            store,
            admits_until: Mutex::default(),
            outbox: Mutex::default(),
            peers: Mutex::default(),
            arriving: Mutex::default(),
            position: watch::Sender::new(None),
            must_reread: false.into(),
            must_beat: false.into(),
            is_stopping: false.into(),
            asked: Mutex::default(),
            last_serial: 0.into(),
        });
        let keeper = Keeper::new(Arc::clone(&node), Arc::clone(hub));
        keeper.probe().await?;
        hub.cluster.get_or_init(|| Arc::clone(&node) as _);
        Ok(Some(Self { node, keeper: Some(keeper), running: None }))
    }

    /// Starts the heartbeat, and waits until the node can seat players, unless Redis is down or there
    /// are restored rooms whose players must not be kept waiting.
    pub(crate) async fn start(&mut self, hub: &Arc<Hub>) {
        let Some(mut keeper) = self.keeper.take() else { return };
        let has_rooms = hub.usage().rooms > 0;
        keeper.turn().await;
        let (node, (stop, stopped)) = (&self.node, oneshot::channel());
        self.running = Some((stop, tokio::spawn(keeper.run(stopped))));
        tokio::spawn(feed::follow(Arc::clone(node), Arc::clone(hub)));
        let is_ready = || *node.admits_until.lock() > hub.now() && node.position.borrow().is_some();
        let deadline = Instant::now() + 2 * node.lease;
        while !has_rooms && node.store.is_up() && !is_ready() && Instant::now() < deadline {
            sleep(Duration::from_millis(5)).await;
        }
    }

    /// Asks the other nodes to send nobody new.
    pub(crate) fn drain(&self) {
        self.node.is_stopping.store(true, SeqCst);
        self.node.beat_now();
    }
}
