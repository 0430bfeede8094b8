//! The real hub and real clients in one thread, on a virtual clock and a network that can be
//! broken at will. The same calls always give the same run.

mod connection;
mod pipe;
mod udp;
mod wire;

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use roomwire::transport::{Conditioner, Transport};
use roomwire::{Client, Config, ErrorCode, LinkConditions};
use roomwire_protocol::{Message, Moment, RelayMessage};
use roomwire_relay::Limits;
use roomwire_relay::engine::{Driver, HostedRoom, Hub, Link, Session};

use self::connection::Connection;
pub use self::udp::Udp;
use self::wire::{ClientEnd, RawEnd, RelayEnd, Wire};
use crate::greedy::Socket;
use crate::{Network, PlayerId, World};

/// What lies between one player and the relay.
#[derive(Clone, Copy, Debug)]
pub struct Route {
    /// Where the relay sees the player come from.
    pub address: IpAddr,
    /// The delay each way.
    pub delay: Duration,
    /// The speed each way.
    pub bytes_per_second: usize,
    /// Until then, new connections are refused.
    pub down_until: Moment,
    /// A seeded link conditioner, which must be set before the player is added.
    pub conditions: Option<LinkConditions>,
    /// Without this when the player is added, its transport has no datagrams.
    pub udp: Option<Udp>,
}

impl Default for Route {
    fn default() -> Self {
        Self {
            address: Ipv4Addr::LOCALHOST.into(),
            delay: Duration::ZERO,
            bytes_per_second: 1 << 30,
            down_until: Moment::default(),
            conditions: None,
            udp: None,
        }
    }
}

/// Something that happens to a player's present connections.
#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// They break after this many more bytes in one direction.
    Break {
        /// Whether those are the bytes towards the relay.
        uplink: bool,
        /// How many still get through.
        after: usize,
        /// Whether the client learns of it at once, as from a reset.
        client_notices: bool,
        /// Whether the relay does.
        relay_notices: bool,
    },
    /// Nothing moves for a while, and then it all does.
    Stall {
        /// Towards the relay.
        uplink: Duration,
        /// Towards the client.
        downlink: Duration,
    },
}

impl Fault {
    /// A break that both ends notice at once.
    pub const CUT: Self =
        Self::Break { uplink: true, after: 0, client_notices: true, relay_notices: true };
    /// A break that neither end notices.
    pub const SILENCE: Self =
        Self::Break { uplink: true, after: 0, client_notices: false, relay_notices: false };
}

struct Shared {
    micros: AtomicU64,
    rng: Mutex<fastrand::Rng>,
    dialed: Mutex<Vec<(PlayerId, Arc<Mutex<Wire>>)>>,
    rooms: Mutex<Vec<Arc<HostedRoom>>>,
    /// How far each player's own clock has jumped ahead.
    skews: Mutex<BTreeMap<PlayerId, Duration>>,
    /// The hash of the relay's certificate for datagrams.
    certificate: Mutex<[u8; 32]>,
    writes: AtomicU64,
    written: AtomicU64,
}

impl Shared {
    fn now(&self) -> Moment {
        Moment::from_start(Duration::from_micros(self.micros.load(Relaxed)))
    }

    fn count_write(&self, bytes: usize) {
        self.writes.fetch_add(1, Relaxed);
        self.written.fetch_add(bytes as u64, Relaxed);
    }
}

struct VirtualDriver(Arc<Shared>);

impl Driver for VirtualDriver {
    fn now(&self) -> Moment {
        self.0.now()
    }

    fn wall_clock(&self) -> Duration {
        self.0.now().since_start()
    }

    fn random(&self) -> [u8; 16] {
        self.0.rng.lock().u128(..).to_le_bytes()
    }

    fn run_room(&self, room: Arc<HostedRoom>) {
        self.0.rooms.lock().push(room);
    }
}

fn with_limits(limits: Limits) -> roomwire_relay::Config {
    let mut config = roomwire_relay::Config::default();
    config.limits = limits;
    config
}

fn start_hub(config: &roomwire_relay::Config, shared: &Arc<Shared>) -> Arc<Hub> {
    let hub = Hub::new(config, VirtualDriver(Arc::clone(shared))).expect("the settings are sound");
    hub.offer_datagrams(*shared.certificate.lock());
    hub
}

/// A relay and a network that exist only in memory.
pub struct Virtual {
    /// How much time each step takes.
    pub step: Duration,
    shared: Arc<Shared>,
    /// What the relay starts with, next time too.
    pub config: roomwire_relay::Config,
    hub: Arc<Hub>,
    routes: BTreeMap<PlayerId, Route>,
    connections: Vec<Connection>,
    dials: Vec<(PlayerId, Moment)>,
}

impl Virtual {
    /// A relay whose secrets and link conditioners follow from `seed`.
    pub fn new(seed: u64, limits: Limits) -> Self {
        Self::with_config(seed, with_limits(limits))
    }

    /// As [`Virtual::new`], with hooks or rules of access.
    pub fn with_config(seed: u64, config: roomwire_relay::Config) -> Self {
        let (micros, dialed, rooms, skews, certificate, writes, written) = Default::default();
        let rng = Mutex::new(fastrand::Rng::with_seed(seed));
        let shared =
            Arc::new(Shared { micros, rng, dialed, rooms, skews, certificate, writes, written });
        let hub = start_hub(&config, &shared);
        let (routes, connections, dials) = Default::default();
        Self { step: Duration::from_millis(1), shared, config, hub, routes, connections, dials }
    }

    /// The relay, for a test that opens sessions itself.
    pub fn shared_hub(&self) -> Arc<Hub> {
        Arc::clone(&self.hub)
    }

    /// The virtual time.
    pub fn now(&self) -> Moment {
        self.shared.now()
    }

    /// Moves the clock on, with nothing happening meanwhile.
    pub fn skip(&mut self, time: Duration) {
        self.shared.micros.fetch_add(time.as_micros() as u64, Relaxed);
    }

    /// Moves one player's own clock on, so that it misreads the room's until it next measures it.
    pub fn jump_clock(&mut self, player: PlayerId, time: Duration) {
        *self.shared.skews.lock().entry(player).or_default() += time;
    }

    /// A player's route, to change it.
    pub fn route(&mut self, player: PlayerId) -> &mut Route {
        self.routes.entry(player).or_default()
    }

    /// Opens a connection on a player's route, for a client that has no SDK.
    pub fn socket(&mut self, player: PlayerId) -> Box<dyn Socket> {
        let shared = Arc::clone(&self.shared);
        let mut end = ClientEnd { player, has_datagrams: false, wire: None, shared };
        end.connect(&self.url());
        Box::new(RawEnd(end))
    }

    /// Gives the relay a new certificate, so that its earlier offers open no path.
    pub fn replace_certificate(&mut self) {
        let mut certificate = self.shared.certificate.lock();
        certificate[0] += 1;
        self.hub.offer_datagrams(*certificate);
    }

    /// Every attempt to connect so far.
    pub fn dials(&self) -> &[(PlayerId, Moment)] {
        &self.dials
    }

    /// How many WebSocket messages the relay has written, and their bytes.
    pub fn writes(&self) -> (u64, u64) {
        (self.shared.writes.load(Relaxed), self.shared.written.load(Relaxed))
    }

    /// Damages a player's present connections.
    pub fn inflict(&mut self, player: PlayerId, fault: Fault) {
        let now = self.now();
        self.accept(now);
        for connection in self.connections.iter().filter(|connection| connection.player == player) {
            let wire = &mut *connection.wire.lock();
            match fault {
                Fault::Break { uplink, after, client_notices, relay_notices } => {
                    let pipe = if uplink { &mut wire.up } else { &mut wire.down };
                    pipe.breaks_after = Some(after);
                    wire.is_broken |= after == 0;
                    wire.notices_break = (client_notices, relay_notices);
                }
                Fault::Stall { uplink, downlink } => {
                    (wire.up.stalled_until, wire.down.stalled_until) =
                        (now + uplink, now + downlink);
                }
            }
        }
    }

    /// Cuts a player off, and refuses its new connections for `time`.
    pub fn outage(&mut self, player: PlayerId, time: Duration) {
        self.inflict(player, Fault::CUT);
        self.route(player).down_until = self.now() + time;
    }

    /// Ends every stall and outage, and calls off the breaks that have not happened yet.
    pub fn heal(&mut self) {
        for route in self.routes.values_mut() {
            let udp = route.udp.map(|_| Udp::default());
            *route = Route { address: route.address, udp, ..Route::default() };
        }
        for connection in &self.connections {
            let wire = &mut *connection.wire.lock();
            for pipe in [&mut wire.up, &mut wire.down] {
                (pipe.stalled_until, pipe.breaks_after) = (Moment::default(), None);
            }
        }
    }

    /// Replaces the relay with a fresh one, as after a crash.
    pub fn crash_relay(&mut self, limits: Limits) {
        for connection in self.connections.drain(..) {
            connection.wire.lock().close_client(ErrorCode::LinkLost);
        }
        self.shared.rooms.lock().clear();
        self.config.limits = limits;
        self.hub = start_hub(&self.config, &self.shared);
    }

    /// Has the relay save its rooms and stop. It refuses everyone until [`Virtual::restore_relay`].
    pub fn save_relay(&mut self) -> Vec<Vec<u8>> {
        self.hub.begin_restart().iter().filter_map(|room| self.hub.save(room)).collect()
    }

    /// Replaces a stopped relay with one that has these rooms.
    pub fn restore_relay(&mut self, rooms: &[Vec<u8>]) {
        self.hub = start_hub(&self.config, &self.shared);
        rooms.iter().for_each(|room| self.hub.restore(room).expect("what was saved can be read"));
    }

    fn accept(&mut self, now: Moment) {
        let dialed = std::mem::take(&mut *self.shared.dialed.lock());
        for (player, wire) in dialed {
            self.dials.push((player, now));
            let route = *self.route(player);
            if now < route.down_until {
                wire.lock().close_client(ErrorCode::ConnectionRefused);
                continue;
            }
            let link =
                Arc::new(RelayEnd { wire: Arc::clone(&wire), shared: Arc::clone(&self.shared) });
            let served = match self.hub.admit(route.address) {
                Ok(pass) => Some((Session::new(&self.hub, &pass, link), pass)),
                Err(error) => {
                    link.send(&RelayMessage::Closed { error, retry: true }.to_bytes());
                    link.close(&ErrorCode::ServerFull);
                    None
                }
            };
            self.connections.push(Connection {
                player,
                wire,
                served,
                kept_alive: now,
                has_said_goodbye: false,
            });
        }
    }

    /// Gives each room its turn, until it has nothing more to do now.
    pub(crate) fn run_rooms(&mut self, now: Moment) {
        self.shared.rooms.lock().retain(|room| {
            for _ in 0..10_000 {
                match room.deadline() {
                    Some(deadline) if deadline <= now => room.service(now),
                    other => return other.is_some(),
                };
            }
            panic!("a room is always due, and would spin its task");
        });
    }
}

impl Network for Virtual {
    fn url(&self) -> String {
        "ws://virtual".into()
    }

    fn connect(&mut self, player: PlayerId, config: Config) -> Client {
        let has_datagrams = self.route(player).udp.is_some();
        let end = ClientEnd { player, has_datagrams, wire: None, shared: Arc::clone(&self.shared) };
        let transport =
            Conditioner::new(end, self.route(player).conditions, self.shared.rng.lock().u64(..));
        Client::with_transport(config, transport).expect("the settings are sound")
    }

    fn step(&mut self) {
        self.skip(self.step);
        let (now, seconds) = (self.now(), self.step.as_secs_f64());
        let budget = |route: &Route| (route.bytes_per_second as f64 * seconds).ceil() as usize;
        self.accept(now);
        for connection in &mut self.connections {
            let route = &self.routes[&connection.player];
            connection.run_uplink(now, route, budget(route));
            connection.run_udp_uplink(&self.shared, &self.hub, route);
        }
        self.run_rooms(now);
        for connection in &mut self.connections {
            let route = &self.routes[&connection.player];
            connection.run_downlink(now, route, budget(route));
            connection.run_udp_downlink(&self.shared, route);
        }
        self.connections.retain(|connection| !connection.is_over());
    }

    fn elapsed(&self) -> Duration {
        self.now().since_start()
    }

    fn hub(&self) -> &Hub {
        &self.hub
    }
}

impl World<Virtual> {
    /// A world on a virtual clock with the default limits.
    pub fn simulated() -> Self {
        Self::simulated_with(|_| {})
    }

    /// A world on a virtual clock with adjusted limits.
    pub fn simulated_with(adjust: impl FnOnce(&mut Limits)) -> Self {
        let mut limits = Limits::default();
        adjust(&mut limits);
        Self::new(Virtual::new(1, limits))
    }

    /// A world on a virtual clock whose relay has these settings.
    pub fn simulated_on(config: roomwire_relay::Config) -> Self {
        Self::new(Virtual::with_config(1, config))
    }

    /// Restarts the relay with its rooms, after `downtime`.
    pub fn restart_relay(&mut self, downtime: Duration) {
        let rooms = self.net.save_relay();
        self.run_for(downtime);
        self.net.restore_relay(&rooms);
    }

    /// Adds a player at the far end of `route`.
    pub fn add_via(&mut self, route: Route) -> PlayerId {
        let id = self.next_id();
        *self.net.route(id) = route;
        self.add()
    }

    /// Runs for this much virtual time.
    pub fn run_for(&mut self, time: Duration) {
        let end = self.net.now() + time;
        while self.net.now() < end {
            self.step();
        }
    }
}
