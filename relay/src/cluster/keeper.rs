//! Renews the node's lease, registers its rooms when Redis may have lost them, and publishes.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use redis::{ErrorKind, InfoDict, RedisError, RedisResult};
use roomwire_protocol::{Moment, RelayMessage};
use tokio::sync::oneshot;
use tokio::time::sleep;
use uuid::Uuid;

use super::Node;
use super::moves::Adoptions;
use super::notes::{NodeState, decode, encode};
use super::outbox::BATCH;
use super::peers::Peer;
use super::store::{Line, Reply};
use crate::hub::{HostedRoom, Hub};
use crate::lobby::NodeId;
use crate::{StartError, Usage};

/// How soon to try again when Redis is down.
pub(super) const RETRY: Duration = Duration::from_millis(250);

pub(super) struct Keeper {
    pub(super) node: Arc<Node>,
    pub(super) hub: Arc<Hub>,
    epoch: String,
    /// Names the run of Redis that the present line goes to.
    run: String,
    beat_at: Moment,
    /// What the last heartbeat earned, once every room is registered.
    earned: Option<Moment>,
    unregistered: Vec<Arc<HostedRoom>>,
    said: Option<(bool, bool)>,
    is_down: bool,
    pub(super) adoptions: Adoptions,
}

impl Node {
    pub(super) fn state(&self, hub: &Hub) -> NodeState {
        let Usage { connections, rooms, actors, memory } = hub.usage();
        let (url, is_stopping) = (self.url.clone(), self.is_stopping.load(SeqCst));
        let accepts_rooms = hub.accepts_rooms() && !is_stopping;
        NodeState { url, is_stopping, accepts_rooms, connections, rooms, actors, memory }
    }
}

impl Keeper {
    pub(super) fn new(node: Arc<Node>, hub: Arc<Hub>) -> Self {
        let (epoch, run, beat_at, earned, unregistered, said, is_down, adoptions) =
            Default::default();
        Self { node, hub, epoch, run, beat_at, earned, unregistered, said, is_down, adoptions }
    }

    /// Fails if Redis is there and refuses the node, which waiting would not mend.
    pub(super) async fn probe(&self) -> Result<(), StartError> {
        let try_it = async {
            let mut connection = self.node.store.connect(Duration::ZERO).await?;
            redis::cmd("EVAL").arg("return 1").arg(0).exec_async(&mut connection).await
        };
        match try_it.await {
            Err(error) if is_refusal(&error) => {
                let why = format!(
                    "Redis refuses this relay: {error}; check the URL's password, and any certificate"
                );
                Err(StartError::setting("cluster.redis", why))
            }
            _ => Ok(()),
        }
    }

    pub(super) async fn run(mut self, mut stopped: oneshot::Receiver<()>) -> Self {
        loop {
            self.turn().await;
            let is_registering = !self.unregistered.is_empty() && self.node.store.is_up();
            let wait = if is_registering { Duration::ZERO } else { self.beat_at - self.hub.now() };
            tokio::select! {
                biased;
                _ = &mut stopped => return self,
                () = self.node.store.bell.notified(), if !self.is_down => {}
                () = sleep(wait) => {}
            }
        }
    }

    pub(super) async fn turn(&mut self) {
        let is_asked = self.node.must_beat.swap(false, SeqCst) || !self.node.store.is_up();
        if is_asked || self.beat_at <= self.hub.now() {
            let result = self.beat().await;
            match (std::mem::replace(&mut self.is_down, result.is_err()), result) {
                (false, Err(error)) => {
                    tracing::warn!(%error, "cannot reach Redis; running rooms go on, and new joins wait for it")
                }
                (true, Ok(())) => tracing::info!("Redis is back"),
                _ => {}
            }
            if self.is_down {
                self.node.store.set_line(None);
                (self.beat_at, self.earned) = (self.hub.now() + RETRY, None);
                return;
            }
        }
        let rest = self.unregistered.len().saturating_sub(BATCH);
        self.unregistered.drain(rest..).for_each(|room| room.republish());
        let is_registered = self.node.flush(&self.hub).await.is_ok() && rest == 0;
        if let Some(until) = self.earned.take_if(|_| is_registered) {
            *self.node.admits_until.lock() = until;
        }
    }

    async fn open_line(&mut self) -> RedisResult<Line> {
        let mut connection = self.node.store.connect(Duration::ZERO).await?;
        // Where INFO is not allowed, only the loss of all data is noticed.
        self.run =
            match redis::cmd("INFO").arg("server").query_async::<InfoDict>(&mut connection).await {
                Ok(info) => info.get("run_id").unwrap_or_default(),
                Err(error) if error.code().is_some() => String::new(),
                Err(error) => return Err(error),
            };
        Ok(Line { connection, number: self.node.serial(), epoch: self.epoch.clone() })
    }

    async fn beat(&mut self) -> RedisResult<()> {
        let node = Arc::clone(&self.node);
        let mut line = match node.store.line() {
            Some(line) => line,
            None => self.open_line().await?,
        };
        let (sent_at, state) = (self.hub.now(), node.state(&self.hub));
        let standing = Some((state.is_stopping, state.accepts_rooms));
        let has_news =
            if std::mem::replace(&mut self.said, standing) == standing { "0" } else { "1" };
        let (fresh, lease) = (Uuid::new_v4().to_string(), node.lease.as_millis().to_string());
        let arguments = [
            self.run.as_bytes(),
            fresh.as_bytes(),
            lease.as_bytes(),
            &encode(&state),
            has_news.as_bytes(),
            node.url.as_bytes(),
        ];
        let reply = node.store.call_on(&mut line, "beat", &arguments).await?;
        self.hear(line, sent_at, reply)
            .ok_or_else(|| (ErrorKind::Client, "the heartbeat's answer makes no sense").into())
    }

    fn hear(&mut self, mut line: Line, sent_at: Moment, mut reply: Reply) -> Option<()> {
        let (node, hub) = (&self.node, &self.hub);
        let (epoch, had_held): (String, bool) = (reply.parsed()?, reply.parsed()?);
        let (settling, has_more): (_, bool) =
            (Duration::from_millis(reply.parsed()?), reply.parsed()?);
        let orphans: String = reply.parsed()?;
        if epoch != self.epoch {
            node.must_reread.store(true, SeqCst);
            if !settling.is_zero() {
                tracing::info!(
                    ?settling,
                    "Redis is new or has restarted; no names are given out until every node has registered"
                );
            }
        }
        if !had_held {
            self.unregistered = hub.directory.all();
        }
        (line.epoch, self.epoch) = (epoch.clone(), epoch);
        node.store.set_line(Some(line));

        // While it settles, a node whose lease had run out may be registering a name that it lost.
        // The tenth is for clocks that run at different speeds.
        let is_unbroken = *node.admits_until.lock() > hub.now();
        self.earned = (settling.is_zero() || is_unbroken).then(|| sent_at + node.lease * 9 / 10);
        let interval =
            if settling.is_zero() { node.lease / 5 } else { settling.min(node.lease / 5) };
        self.beat_at = if has_more { sent_at } else { sent_at + interval };

        let mut others = Vec::new();
        while let (Some(id), Some(left), Some(state)) =
            (reply.parsed().map(NodeId), reply.parsed(), reply.bytes())
        {
            let is_responsive = Duration::from_millis(left) > node.lease / 2;
            others.extend(decode(&state).filter(|_| id != node.id).map(|state| Peer {
                id,
                state,
                is_responsive,
            }));
        }
        let mut peers = node.peers.lock();
        if peers.replace(others, node.id) {
            let nodes = peers.urls();
            drop(peers);
            hub.tell_all(&RelayMessage::Nodes { nodes });
        }
        self.adoptions.offer(node, hub, orphans.split(' ').filter_map(|id| id.parse().ok()));
        Some(())
    }
}

fn is_refusal(error: &RedisError) -> bool {
    let is_certificate = error.is_io_error() && error.to_string().contains("certificate");
    is_certificate
        || error.kind() == ErrorKind::AuthenticationFailed
        || matches!(error.code(), Some("NOAUTH" | "WRONGPASS" | "NOPERM"))
}
