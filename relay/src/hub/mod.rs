//! Joins connections to rooms. The relay's locks are all here; its sockets, tasks and clock are
//! behind [`Link`] and [`Driver`], so that a simulation can stand in for them.

mod codes;
mod deferred;
mod directory;
mod hosted;
mod link;
mod meter;
mod passes;
mod session;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use dashmap::DashMap;
use roomwire_protocol::{Error, ErrorCode, Moment};

use self::directory::Directory;
pub use self::hosted::HostedRoom;
pub use self::link::Link;
pub(crate) use self::link::dismiss;
use self::meter::Meter;
pub use self::passes::Pass;
use self::passes::Tally;
pub use self::session::Session;
use crate::memory::Budget;
use crate::{Limits, RoomReport, Traffic, Usage};

/// What runs a hub.
pub trait Driver: Send + Sync {
    /// Reads a monotonic clock.
    fn now(&self) -> Moment;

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
    stopping: AtomicBool,
}

fn shutdown() -> Error {
    Error::new(ErrorCode::Shutdown, "the relay was stopped")
}

impl Hub {
    /// A hub with no rooms.
    pub fn new(limits: Limits, driver: impl Driver + 'static) -> Arc<Self> {
        Arc::new(Self {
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
            stopping: AtomicBool::new(false),
            limits: Arc::new(limits),
        })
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

    /// Whether new players should be sent here, and if not, why.
    pub fn readiness(&self) -> Result<(), Error> {
        self.check_running()
    }

    /// The state of one room.
    pub fn room(&self, app: &str, name: &str) -> Option<RoomReport> {
        self.directory.named(app, name)?.read(|room| room.report())
    }

    /// Writes out what the rooms have waiting, then closes every connection with `shutdown`.
    pub fn stop(&self) {
        self.stopping.store(true, Ordering::SeqCst);
        for room in self.directory.all() {
            room.close(self.now(), &shutdown());
        }
        let links: Vec<_> = self.links.iter().map(|link| Arc::clone(&link)).collect();
        links.iter().for_each(|link| dismiss(&**link, shutdown(), false));
    }

    fn check_running(&self) -> Result<(), Error> {
        if self.stopping.load(Ordering::SeqCst) { Err(shutdown()) } else { Ok(()) }
    }
}
