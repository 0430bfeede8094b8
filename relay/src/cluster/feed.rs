//! Keeps the lobbies up to date with other nodes' rooms, and takes the notes that they send.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use redis::RedisResult;
use redis::aio::MultiplexedConnection;
use redis::streams::{StreamId, StreamReadReply};
use roomwire_protocol::Secret;
use tokio::task::yield_now;
use tokio::time::sleep;
use uuid::Uuid;

use super::Node;
use super::keeper::RETRY;
use super::notes::{Listing, Note, Reserve, decode, unwrap_filter};
use crate::hub::Hub;
use crate::hub::cluster::Cluster;
use crate::lobby::{Entry, LobbyRef};
use crate::room::{Need, Visitor};

/// How long one read waits for news.
const BLOCK: Duration = Duration::from_millis(250);

const COUNT: usize = 256;

struct Feed {
    node: Arc<Node>,
    hub: Arc<Hub>,
    entries: HashMap<Uuid, (LobbyRef, Arc<Entry>)>,
    last_note: String,
}

pub(super) async fn follow(node: Arc<Node>, hub: Arc<Hub>) {
    let mut feed = Feed { node, hub, entries: HashMap::new(), last_note: "0".into() };
    loop {
        let result =
            if feed.node.store.is_up() { feed.read().await.map_err(drop) } else { Err(()) };
        feed.node.position.send_replace(None);
        if result.is_err() {
            sleep(RETRY / 5).await;
        }
    }
}

impl Feed {
    /// Reads all listings and then their changes, until it must start again.
    async fn read(&mut self) -> RedisResult<()> {
        let node = Arc::clone(&self.node);
        node.must_reread.store(false, SeqCst);
        let mut connection = node.store.connect(BLOCK).await?;
        let mut position = self.read_listings(&mut connection).await?;
        let (feed, inbox) =
            (node.store.key("feed"), node.store.key(&format!("inbox:{}", node.id.0)));
        while !node.must_reread.load(SeqCst) {
            node.position.send_replace(Some(position));
            let mut read = redis::cmd("XREAD");
            read.arg("COUNT").arg(COUNT).arg("BLOCK").arg(BLOCK.as_millis() as u64);
            read.arg("STREAMS")
                .arg(&feed)
                .arg(&inbox)
                .arg(format!("0-{position}"))
                .arg(&self.last_note);
            let reply: Option<StreamReadReply> = read.query_async(&mut connection).await?;
            for stream in reply.unwrap_or_default().keys {
                for item in stream.ids {
                    if stream.key == inbox {
                        self.take_note(item);
                        continue;
                    }
                    position += 1;
                    // The feed is trimmed, and this node was too far behind.
                    if item.id != format!("0-{position}") {
                        return Ok(());
                    }
                    match item.get::<String>("id").and_then(|id| id.parse().ok()) {
                        Some(id) => {
                            self.apply(id, &item.get::<Vec<u8>>("listing").unwrap_or_default())
                        }
                        None => node.beat_now(),
                    }
                }
            }
        }
        Ok(())
    }

    /// Returns the position from which the feed has whatever changed meanwhile.
    async fn read_listings(&mut self, connection: &mut MultiplexedConnection) -> RedisResult<u64> {
        let (sequence, listings) =
            (self.node.store.key("sequence"), self.node.store.key("listings"));
        let position: Option<u64> = redis::cmd("GET").arg(sequence).query_async(connection).await?;
        let (mut gone, mut cursor): (HashSet<_>, _) = (self.entries.keys().copied().collect(), 0);
        loop {
            let mut scan = redis::cmd("HSCAN");
            scan.arg(&listings).arg(cursor).arg("COUNT").arg(COUNT);
            let (next, page): (u64, Vec<(String, Vec<u8>)>) = scan.query_async(connection).await?;
            for (id, listing) in page {
                let Ok(id) = id.parse() else { continue };
                gone.remove(&id);
                self.apply(id, &listing);
            }
            cursor = next;
            if cursor == 0 {
                break;
            }
        }
        for (count, id) in gone.into_iter().enumerate() {
            self.apply(id, &[]);
            if count % COUNT == 0 {
                yield_now().await;
            }
        }
        Ok(position.unwrap_or(0))
    }

    fn apply(&mut self, id: Uuid, listing: &[u8]) {
        let listed = decode::<Listing>(listing).and_then(|listing| listing.open(id));
        match listed.filter(|(_, entry)| entry.node != Some(self.node.id)) {
            Some((game, entry)) => {
                let (lobby, entry) = (self.hub.lobbies.of(game), Arc::new(entry));
                lobby.index.lock().post(Arc::clone(&entry));
                self.entries.insert(id, (lobby, entry));
            }
            None => self
                .entries
                .remove(&id)
                .iter()
                .for_each(|(lobby, entry)| lobby.index.lock().withdraw(entry)),
        }
    }

    fn take_note(&mut self, item: StreamId) {
        match item.get::<Vec<u8>>("note").and_then(|note| decode(&note)) {
            Some(Note::Reserved { serial, url }) => {
                self.node
                    .asked
                    .lock()
                    .remove(&serial)
                    .into_iter()
                    .for_each(|asker| _ = asker.send(url.clone()));
            }
            Some(Note::Unsure { serial }) => drop(self.node.asked.lock().remove(&serial)),
            Some(Note::Announce { text }) => self.hub.announce_here(&text),
            Some(Note::Reserve(ask)) => {
                let (from, serial) = (ask.from, ask.serial);
                let url = self.reserve(*ask).map(|()| self.node.url.clone());
                let is_sure =
                    self.node.check_lease(self.hub.now()).is_ok() && self.hub.readiness().is_ok();
                let answer = if is_sure || url.is_some() {
                    Note::Reserved { serial, url }
                } else {
                    Note::Unsure { serial }
                };
                self.node.tell(from, &answer);
            }
            None => {}
        }
        self.last_note = item.id;
    }

    fn reserve(&self, ask: Reserve) -> Option<()> {
        let now = self.hub.now();
        let room = self.hub.directory.with_id(Uuid::from_bytes(ask.room))?;
        let visitor =
            Visitor { key: Secret(ask.key), user: ask.user.as_deref(), origin: ask.address.into() };
        let (need, filter) = (
            Need { party: ask.party, seats: ask.seats, hold: Duration::ZERO },
            unwrap_filter(ask.filter)?,
        );
        (room.has_name() && self.node.check_lease(now).is_ok()).then_some(())?;
        room.with(now, |room| room.reserve(visitor, need, &filter))?.ok()
    }
}
