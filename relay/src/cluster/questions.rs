//! What the hub asks of the cluster, on a client's behalf.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use roomwire_protocol::{Error, Moment, names};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, timeout};
use uuid::Uuid;

use super::Node;
use super::notes::{
    NodeState, Note, Reserve, decode, name_key, shared_key, version_key, wrap_filter,
};
use super::outbox::Change;
use super::store::{PATIENCE, unavailable, unreachable};
use crate::NodeReport;
use crate::hub::Hub;
use crate::hub::cluster::{Cluster, Held, Referral, Sought, Whereabouts};
use crate::lobby::Entry;
use crate::room::Identity;

/// How long a turn lasts if its node dies with it.
const LOCK: Duration = Duration::from_secs(5);

/// How soon to look again at what another task or node is about to finish.
const MOMENT: Duration = Duration::from_millis(3);

/// Runs when dropped, so that a request that is given up halfway leaves nothing behind.
pub(super) struct Undo<F: FnMut()>(pub(super) F);

impl<F: FnMut()> Drop for Undo<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}

impl Node {
    fn parts(&self) -> Result<(Arc<Self>, Arc<Hub>), Error> {
        self.this.upgrade().zip(self.hub.upgrade()).ok_or_else(unreachable)
    }

    async fn find(&self, room: Sought<'_>) -> Result<Whereabouts, Error> {
        let (node, hub) = self.parts()?;
        let mut reply = match room {
            Sought::Named(game, name) => {
                let own = version_key(game, name);
                let shared = shared_key(&game.app, name);
                let code = shared_key(&game.app, &names::as_code(name));
                let keys = [own.as_bytes(), shared.as_bytes(), code.as_bytes()];
                self.store.call("locate_name", &keys).await?
            }
            Sought::Id(id) => self.store.call("locate_id", &[id.to_string().as_bytes()]).await?,
        };
        let status = std::mem::take(&mut reply.status);
        if status == "at" {
            let url =
                reply.bytes().and_then(|state| decode::<NodeState>(&state)).map(|state| state.url);
            // This very address: the relay that was here before has died, and its lease has not yet.
            let url = url.filter(|url| *url != self.url);
            return url
                .map(Whereabouts::At)
                .ok_or_else(|| unavailable("the room's relay is not answering"));
        }
        let Some(id) = reply.parsed::<Uuid>() else { return Ok(Whereabouts::Nowhere) };
        // In this order, as a room is in the directory before it has stopped arriving.
        if self.arriving.lock().contains(&id) {
            sleep(MOMENT).await;
        } else if status == "saved" {
            // On a task of its own, which goes on if the client does not.
            tokio::spawn(node.adopt(hub, id)).await.map_err(|_| unreachable())??;
        } else if hub.directory.with_id(id).is_none() {
            self.release_now(&hub, id).await?;
            return Ok(Whereabouts::Nowhere);
        }
        Ok(Whereabouts::Here)
    }

    async fn take_name(&self, room: &Identity) -> Result<Option<Held>, Error> {
        let ((node, hub), id) = (self.parts()?, room.id);
        self.check_lease(hub.now())?;
        self.arriving.lock().insert(id);
        let claim = Undo(move || {
            if hub.directory.with_id(id).is_none() {
                node.post(id, Change::Gone);
            }
            node.arriving.lock().remove(&id);
        });
        let (id, name) = (id.to_string(), name_key(room));
        let reply = self.store.call("claim", &[id.as_bytes(), name.as_bytes()]).await?;
        Ok((reply.status == "ok").then(|| Box::new(claim) as Held))
    }

    async fn reach(&self, position: Option<u64>) -> Result<(), Error> {
        let mut read = self.position.subscribe();
        let reached =
            timeout(PATIENCE, read.wait_for(|read| read.is_some() && *read >= position)).await;
        reached
            .map(drop)
            .map_err(|_| unavailable("this relay is behind with the cluster's listings"))
    }

    async fn take_turn(&self, what: String) -> Result<Held, Error> {
        let (node, token) = (self.parts()?.0, format!("{}.{}", self.id.0, self.serial()));
        let (span, deadline) = (LOCK.as_millis().to_string(), Instant::now() + LOCK + PATIENCE);
        let arguments = [what.as_bytes(), token.as_bytes(), span.as_bytes()];
        let (what, token) = (what.clone(), token.clone());
        let turn = Undo(move || node.unlock(what.clone(), token.clone()));
        while Instant::now() < deadline {
            let mut reply = self.store.call("lock", &arguments).await?;
            if reply.status == "ok" {
                return self.reach(reply.parsed()).await.map(|()| Box::new(turn) as Held);
            }
            sleep(MOMENT).await;
        }
        Err(unavailable("matchmaking is too busy"))
    }

    async fn ask_for_seats(
        &self,
        room: &Entry,
        referral: Referral<'_>,
    ) -> Result<Option<String>, Error> {
        let Referral { visitor, need, filter } = referral;
        let (serial, (answer, answered)) = (self.serial(), oneshot::channel());
        if let Some(node) = room.node.filter(|&node| self.peers.lock().is_worth_asking(node)) {
            self.asked.lock().insert(serial, answer);
            let _forget = Undo(|| drop(self.asked.lock().remove(&serial)));
            let ask = Reserve {
                from: self.id,
                serial,
                room: room.id.into_bytes(),
                user: visitor.user.map(str::to_owned),
                address: visitor.origin.address(),
                key: visitor.key.0,
                party: need.party,
                seats: need.seats,
                filter: wrap_filter(filter),
            };
            self.tell(node, &Note::Reserve(ask.into()));
            if let Ok(Ok(url)) = timeout(PATIENCE, answered).await {
                return Ok(url);
            }
            self.beat_now();
        }
        if room.parties.contains(&need.party) {
            return Err(unavailable("the relay that has the party's room is not answering"));
        }
        self.check_listings().map(|()| None)
    }
}

impl Cluster for Node {
    fn check_lease(&self, now: Moment) -> Result<(), Error> {
        let holds = *self.admits_until.lock() > now;
        holds
            .then_some(())
            .ok_or_else(|| unavailable("this relay cannot be sure of its rooms' names"))
    }

    fn check_listings(&self) -> Result<(), Error> {
        (self.store.is_up() && self.position.borrow().is_some())
            .then_some(())
            .ok_or_else(unreachable)
    }

    fn locate<'a>(&'a self, room: Sought<'a>) -> BoxFuture<'a, Result<Whereabouts, Error>> {
        Box::pin(self.find(room))
    }

    fn version_with<'a>(
        &'a self,
        app: &'a str,
        name: &'a str,
    ) -> BoxFuture<'a, Result<Option<String>, Error>> {
        Box::pin(async move {
            let key = shared_key(app, name);
            Ok(self.store.call("version_with", &[key.as_bytes()]).await?.parsed())
        })
    }

    fn place(&self) -> Option<String> {
        let own = self.state(&*self.hub.upgrade()?);
        self.peers.lock().place(&own)
    }

    fn claim<'a>(&'a self, room: &'a Arc<Identity>) -> BoxFuture<'a, Result<Option<Held>, Error>> {
        Box::pin(self.take_name(room))
    }

    fn publish(&self, room: &Arc<Identity>, entry: Option<Arc<Entry>>) {
        self.post(room.id, Change::Room(Arc::clone(room), entry));
    }

    fn release(&self, room: &Arc<Identity>) {
        self.post(room.id, Change::Gone);
    }

    fn catch_up(&self) -> BoxFuture<'_, Result<(), Error>> {
        Box::pin(async { self.reach(self.store.call("position", &[]).await?.parsed()).await })
    }

    fn lock(&self, what: String) -> BoxFuture<'_, Result<Held, Error>> {
        Box::pin(self.take_turn(what))
    }

    fn refer<'a>(
        &'a self,
        room: &'a Entry,
        referral: Referral<'a>,
    ) -> BoxFuture<'a, Result<Option<String>, Error>> {
        Box::pin(self.ask_for_seats(room, referral))
    }

    fn announce(&self, text: &str) -> Result<(), Error> {
        self.store.is_up().then_some(()).ok_or_else(unreachable)?;
        let others = self.peers.lock().ids();
        for node in others {
            self.tell(node, &Note::Announce { text: text.into() });
        }
        Ok(())
    }

    fn peers(&self) -> Vec<String> {
        self.peers.lock().urls()
    }

    fn nodes(&self) -> Vec<NodeReport> {
        let own = self.hub.upgrade().map(|hub| self.state(&hub));
        own.map(|own| self.peers.lock().reports(&own)).unwrap_or_default()
    }
}
