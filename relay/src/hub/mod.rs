//! Joins connections to rooms. The relay's locks are all here; its sockets, tasks and clock are
//! behind [`Link`] and [`Driver`], so that a simulation can stand in for them.

mod codes;
mod deferred;
mod directory;
mod guesses;
mod hosted;
mod link;
mod meter;
mod operator;
mod passes;
mod session;
mod stopping;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use dashmap::DashMap;
use parking_lot::RwLock;
use roomwire_protocol::Moment;

use self::directory::Directory;
use self::guesses::Guesses;
pub use self::hosted::HostedRoom;
pub use self::link::Link;
pub(crate) use self::link::dismiss;
use self::meter::Meter;
pub use self::passes::Pass;
use self::passes::Tally;
pub use self::session::Session;
use self::stopping::Stage;
use crate::hooks::Factory;
use crate::memory::Budget;
use crate::token::Gate;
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
    directory: Directory,
    connections: Arc<Tally>,
    rooms: Arc<Tally>,
    /// Every session's link, for the shutdown.
    links: DashMap<u64, Arc<dyn Link>>,
    last_connection: AtomicU64,
    gate: Arc<Gate>,
    guesses: Guesses,
    hooks: Option<Factory>,
    /// Read while a room is created, so that none appears behind the back of a stop.
    stage: RwLock<Stage>,
}

impl Hub {
    /// A hub with no rooms.
    pub fn new(config: &Config, driver: impl Driver + 'static) -> Result<Arc<Self>, StartError> {
        let limits = config.limits.clone();
        Ok(Arc::new(Self {
            budget: Budget::new(limits.memory),
            meter: Arc::new(Meter::new(limits.outgoing_bytes_per_second)),
            driver: Box::new(driver),
            directory: Directory::default(),
            connections: Tally::new(
                "connections",
                limits.connections,
                limits.connections_per_address,
                0,
            ),
            rooms: Tally::new(
                "rooms",
                limits.rooms,
                limits.rooms_per_address,
                limits.storage_per_address,
            ),
            links: DashMap::new(),
            last_connection: AtomicU64::new(0),
            gate: Arc::new(Gate::new(&config.access)?),
            guesses: Guesses::default(),
            hooks: config.hooks.clone(),
            stage: RwLock::new(Stage::Running),
            limits: Arc::new(limits),
        }))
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
