//! Joins connections to rooms. The relay's locks are all here; its sockets, tasks and clock are
//! behind [`Link`] and [`Driver`], so that a simulation can stand in for them.

pub(crate) mod cluster;
mod codes;
mod deferred;
mod directory;
mod errand;
mod guesses;
mod hosted;
mod joining;
mod link;
mod matching;
mod meter;
mod offers;
mod operator;
mod passes;
mod session;
mod shedding;
mod stopping;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use dashmap::DashMap;
use parking_lot::{Mutex, RwLock};
use roomwire_protocol::{Message, Moment, RelayMessage};

use self::cluster::Cluster;
use self::directory::Directory;
use self::guesses::Guesses;
pub use self::hosted::HostedRoom;
pub use self::link::Link;
pub(crate) use self::link::dismiss;
pub(crate) use self::meter::Meter;
pub use self::offers::Claim;
use self::offers::Offers;
pub use self::operator::Operated;
pub use self::passes::Pass;
pub(crate) use self::passes::Tally;
pub use self::session::Session;
use self::stopping::Stage;
use crate::gate::Gate;
use crate::hooks::Factory;
use crate::lobby::Lobbies;
use crate::memory::Budget;
use crate::{Config, Limits, StartError, Traffic, Usage};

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
    connections: Arc<Tally>,
    rooms: Arc<Tally>,
    /// Every session's link, for the shutdown.
    links: DashMap<u64, Arc<dyn Link>>,
    last_connection: AtomicU64,
    offers: Arc<Offers>,
    gate: Arc<Gate>,
    guesses: Guesses,
    hooks: Option<Factory>,
    /// Held while waiting data is shed. It comes before any room's lock.
    shedding: Mutex<()>,
    /// Read while a room is created, so that none appears behind the back of a stop.
    stage: RwLock<Stage>,
}

impl Hub {
    /// A hub with no rooms.
    pub fn new(config: &Config, driver: impl Driver + 'static) -> Result<Arc<Self>, StartError> {
        let limits = config.limits.clone();
        Ok(Arc::new(Self {
            budget: Budget::new(&limits),
            meter: Arc::new(Meter::new(limits.outgoing_bytes_per_second)),
            driver: Box::new(driver),
            directory: Directory::default(),
            lobbies: Arc::default(),
            cluster: OnceLock::new(),
            connections: Tally::new(
                "connections",
                limits.connections,
                limits.connections_per_address,
            ),
            rooms: Tally::new("rooms", limits.rooms, limits.rooms_per_address),
            links: DashMap::new(),
            last_connection: AtomicU64::new(0),
            offers: Offers::new(config.datagrams.public_address.clone()),
            gate: Arc::new(Gate::new(&config.access)?),
            guesses: Guesses::default(),
            hooks: config.hooks.clone(),
            shedding: Mutex::new(()),
            stage: RwLock::new(Stage::Running),
            limits: Arc::new(limits),
        }))
    }

    fn cluster(&self) -> Option<&Arc<dyn Cluster>> {
        self.cluster.get()
    }

    /// Sends every client a message that is outside any room.
    #[cfg_attr(not(feature = "cluster"), allow(dead_code))]
    pub(crate) fn tell_all(&self, message: &RelayMessage) {
        let bytes = message.to_bytes();
        for link in self.all_links().iter().filter(|link| !link.is_congested()) {
            link.send(&bytes);
            link.flush();
        }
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

    /// What the relay has carried since it started.
    pub fn traffic(&self) -> Traffic {
        self.meter.totals()
    }
}
