//! Joins connections to rooms. The relay's locks are all here; its sockets, tasks and clock are
//! behind [`Link`] and [`Driver`], so that a simulation can stand in for them.

pub(crate) mod cluster;
mod codes;
mod deferred;
mod directory;
#[cfg(feature = "admin")]
mod following;
mod friends;
mod guesses;
mod hosted;
mod joining;
mod journaling;
mod link;
mod lobby_request;
#[cfg(feature = "admin")]
mod locating;
mod logins;
mod matching;
mod meter;
#[cfg_attr(not(feature = "backend"), expect(dead_code, reason = "nothing posts them"))]
pub(crate) mod notices;
mod offers;
#[cfg(feature = "admin")]
mod opening;
mod operator;
mod quota;
mod request_context;
mod seating;
mod session;
mod shedding;
mod stopping;

use std::net::IpAddr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use dashmap::DashMap;
use parking_lot::{Mutex, RwLock};
use roomwire_protocol::{DatagramOffer, Error, Moment, Secret};

use self::cluster::{Cluster, ClusterGuard, Location};
use self::directory::Directory;
#[cfg(feature = "admin")]
pub(crate) use self::following::FollowedRoom;
use self::friends::OnlineUsers;
pub(crate) use self::friends::UserKey;
use self::guesses::Guesses;
pub use self::hosted::HostedRoom;
#[cfg(feature = "cluster")]
pub(crate) use self::hosted::room_moved;
pub use self::link::Link;
pub(crate) use self::link::dismiss;
#[cfg(feature = "admin")]
pub(crate) use self::locating::Whereabouts;
pub(crate) use self::logins::Logins;
pub(crate) use self::meter::Meter;
use self::notices::NoticeQueue;
pub use self::offers::OfferClaim;
use self::offers::{Offers, PendingOffer};
#[cfg(feature = "admin")]
pub(crate) use self::opening::NewRoom;
pub use self::operator::OperatorRoom;
pub use self::quota::ConnectionPermit;
pub(crate) use self::quota::{Permit, Quota};
use self::seating::SeatedUsers;
pub use self::session::Session;
use self::stopping::Lifecycle;
#[cfg(feature = "cluster")]
pub(crate) use self::stopping::OpenedRoom;
use crate::auth::Authenticator;
use crate::connection::Game;
use crate::hooks::Factory;
use crate::journal::Journal;
use crate::lobby::Lobbies;
use crate::memory::Budget;
use crate::room::{Identity, Services};
#[cfg(feature = "rules")]
use crate::script::Scripts;
use crate::{Config, Limits, StartError, Traffic, Usage, WebhookReport};

/// What runs a hub.
pub trait Driver: Send + Sync {
    /// Reads a monotonic clock.
    fn now(&self) -> Moment;

    /// Reads the time since 1970, which may jump.
    fn wall_clock(&self) -> Duration;

    /// Sixteen bytes that nobody can guess.
    fn random(&self) -> [u8; 16];

    /// Takes on a new room, and calls [`HostedRoom::service`] whenever it is due until it ends.
    fn run_room(&self, room: Arc<HostedRoom>);
}

/// All the rooms and connections of one relay.
pub struct Hub {
    pub(crate) limits: Arc<Limits>,
    pub(crate) budget: Arc<Budget>,
    pub(crate) meter: Arc<Meter>,
    driver: Box<dyn Driver>,
    pub(crate) directory: Directory,
    pub(crate) lobbies: Arc<Lobbies>,
    /// Set before the hub has any room or client, if it is a node of one.
    pub(crate) cluster: OnceLock<Arc<dyn Cluster>>,
    /// What answers the calls of other nodes.
    #[cfg(any(feature = "admin", feature = "cluster"))]
    pub(crate) call_handler: OnceLock<cluster::CallHandler>,
    /// Set before the hub has any room, if it has one.
    pub(crate) journal: OnceLock<Arc<Journal>>,
    connections: Arc<Quota>,
    rooms: Arc<Quota>,
    /// Every session's link, for the shutdown.
    links: DashMap<u64, Arc<dyn Link>>,
    last_connection: AtomicU64,
    offers: Arc<Offers>,
    pub(crate) logins: Logins,
    pub(crate) online: OnlineUsers,
    /// Present if the relay posts webhooks.
    pub(crate) notices: Option<Arc<NoticeQueue>>,
    /// Whether the last attempt to get a certificate from an authority has failed.
    #[cfg(any(feature = "acme", feature = "admin"))]
    pub(crate) is_certificate_failing: std::sync::atomic::AtomicBool,
    seated: Arc<SeatedUsers>,
    #[cfg(feature = "admin")]
    followed: following::FollowedRooms,
    guesses: Guesses,
    hooks: Option<Factory>,
    #[cfg(feature = "rules")]
    pub(crate) scripts: Option<Arc<Scripts>>,
    /// Held while waiting data is shed. It comes before any room's lock.
    shedding: Mutex<()>,
    /// Read while a room is created, so that a stop cannot miss it.
    lifecycle: RwLock<Lifecycle>,
}

impl Hub {
    /// A hub with no rooms.
    pub fn new(config: &Config, driver: impl Driver + 'static) -> Result<Arc<Self>, StartError> {
        let limits = config.limits.clone();
        let hooks = config.hooks.clone();
        #[cfg(feature = "rules")]
        let scripts = Scripts::load(config)?;
        #[cfg(feature = "rules")]
        let hooks = scripts.as_ref().map(Scripts::factory).or(hooks);
        Ok(Arc::new(Self {
            budget: Budget::new(&limits),
            meter: Arc::new(Meter::new(limits.outgoing_bytes_per_second)),
            driver: Box::new(driver),
            directory: Directory::default(),
            lobbies: Arc::default(),
            cluster: OnceLock::new(),
            #[cfg(any(feature = "admin", feature = "cluster"))]
            call_handler: OnceLock::new(),
            journal: OnceLock::new(),
            connections: Quota::new(
                "connections",
                limits.connections,
                limits.connections_per_address,
            ),
            rooms: Quota::new("rooms", limits.rooms, limits.rooms_per_address),
            links: DashMap::new(),
            last_connection: AtomicU64::new(0),
            offers: Offers::new(config.datagrams.public_address.clone()),
            logins: Logins::new(Authenticator::new(&config.access)?),
            online: OnlineUsers::default(),
            notices: config.webhook_queue().map(|limit| Arc::new(NoticeQueue::new(limit))),
            #[cfg(any(feature = "acme", feature = "admin"))]
            is_certificate_failing: false.into(),
            seated: Arc::default(),
            #[cfg(feature = "admin")]
            followed: Default::default(),
            guesses: Guesses::default(),
            hooks,
            #[cfg(feature = "rules")]
            scripts,
            shedding: Mutex::new(()),
            lifecycle: RwLock::new(Lifecycle::Running),
            limits: Arc::new(limits),
        }))
    }

    /// Reads the scripts' files once. A change is taken when a second reading finds the same.
    #[cfg(feature = "rules")]
    pub fn recheck_rules(&self) {
        if let Some(scripts) = &self.scripts {
            scripts.recheck();
        }
    }

    /// Whether a room's changes may have to be written, to the disk or to the cluster.
    fn has_journal(&self) -> bool {
        self.journal.get().is_some() || self.cluster().is_some()
    }

    fn cluster(&self) -> Option<&Arc<dyn Cluster>> {
        self.cluster.get()
    }

    /// Where in the cluster a room is that this relay does not have.
    async fn locate_name(&self, game: &Game, name: &str) -> Result<Location, Error> {
        let Some(cluster) = self.cluster() else { return Ok(Location::Nowhere) };
        cluster.locate_name(game, name).await
    }

    /// Holds a name in the cluster for a new room; `None` if it is taken there.
    async fn claim_name(&self, room: &Arc<Identity>) -> Result<Option<ClusterGuard>, Error> {
        let Some(cluster) = self.cluster() else { return Ok(Some(Box::new(()))) };
        cluster.claim(room).await
    }

    /// Sends every client a message that is outside any room.
    #[cfg(feature = "cluster")]
    pub(crate) fn tell_all(&self, message: &roomwire_protocol::RelayMessage) {
        let bytes = roomwire_protocol::Message::to_bytes(message);
        for link in self.all_links().iter().filter(|link| !link.is_congested()) {
            link.send(&bytes);
            link.flush();
        }
    }

    /// Decides whether there is a place for a new connection from `address`.
    pub fn admit(&self, address: IpAddr) -> Result<ConnectionPermit, Error> {
        ConnectionPermit::new(self.now(), &self.connections, &self.budget, address)
    }

    /// From now on, offers datagram paths under the certificate with this SHA-256.
    pub fn offer_datagrams(&self, certificate: [u8; 32]) {
        self.offers.set_certificate(certificate);
    }

    /// Uses up an offer's key.
    pub fn claim_offer(&self, key: Secret) -> Option<OfferClaim> {
        self.offers.claim(key)
    }

    /// The key of the open offer whose sealed datagrams would have this id.
    #[cfg(feature = "datagrams")]
    pub(crate) fn offered_key(&self, id: u64) -> Option<Secret> {
        self.offers.key_of(id)
    }

    pub(crate) fn make_offer(&self) -> Option<(Box<DatagramOffer>, PendingOffer)> {
        self.offers.make(|| Secret(self.driver.random()))
    }

    /// What a room is given as it begins to run here.
    fn services(&self) -> Services<'_> {
        let hooks = self.hooks.as_ref();
        let seed = hooks.map(|_| self.driver.random()).unwrap_or_default();
        let notice_time = self.notices.as_ref().map(|_| self.driver.wall_clock());
        Services { hooks, seed, notice_time }
    }

    fn all_links(&self) -> Vec<Arc<dyn Link>> {
        self.links.iter().map(|link| Arc::clone(&link)).collect()
    }

    /// Reads the driver's clock.
    pub fn now(&self) -> Moment {
        self.driver.now()
    }

    /// How much of the relay is in use.
    pub fn usage(&self) -> Usage {
        Usage {
            connections: self.connections.total(),
            rooms: self.directory.len(),
            actors: self.budget.seats.load(Ordering::Relaxed),
            memory: self.budget.used(),
        }
    }

    /// How its webhooks are doing, if it posts any.
    pub fn webhooks(&self) -> Option<WebhookReport> {
        self.notices.as_ref().map(|queue| queue.report())
    }

    /// What the relay has carried since it started.
    pub fn traffic(&self) -> Traffic {
        self.meter.totals()
    }
}
