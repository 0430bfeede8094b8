//! The real hub and real clients in one thread, on a virtual clock and a network that can be
//! broken at will. The same calls always give the same run.

mod connection;
mod disk;
mod pipe;
mod udp;
mod wire;

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use parking_lot::Mutex;
use roomwire::transport::{Conditioner, Transport};
use roomwire::{Client, Config, ErrorCode, LinkConditions};
use roomwire_protocol::{Message, Moment, RelayMessage};
use roomwire_relay::engine::{Driver, HostedRoom, Hub, Link, Session};
use roomwire_relay::{Hooks, Limits};

use self::connection::Connection;
use self::disk::Process;
pub use self::disk::{DiskFault, VirtualDisk};
use self::pipe::Frame;
pub use self::udp::Udp;
pub use self::wire::Socket;
use self::wire::{ClientEnd, RawEnd, RelayEnd, Wire};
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
    fn new(seed: u64, now: Moment) -> Arc<Self> {
        Arc::new(Self {
            micros: (now.since_start().as_micros() as u64).into(),
            rng: Mutex::new(fastrand::Rng::with_seed(seed)),
            dialed: Mutex::default(),
            rooms: Mutex::default(),
            skews: Mutex::default(),
            certificate: Mutex::default(),
            writes: 0.into(),
            written: 0.into(),
        })
    }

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

#[cfg_attr(not(feature = "rules"), allow(unused))]
fn logging_to(
    lines: mpsc::Sender<String>,
    mut config: roomwire_relay::Config,
) -> roomwire_relay::Config {
    #[cfg(feature = "rules")]
    config.rules_log.replace(lines);
    config
}

fn start_hub(config: &roomwire_relay::Config, shared: &Arc<Shared>) -> Arc<Hub> {
    let hub = Hub::new(config, VirtualDriver(Arc::clone(shared)));
    let hub = hub.unwrap_or_else(|error| panic!("the relay cannot start: {error}"));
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
    process: Arc<Process>,
    /// If the relay has a journal, and when that is next synced even if no room waits.
    disk: Option<VirtualDisk>,
    sync_at: Moment,
    /// Decides where in a step the journal's work falls.
    interleaving: fastrand::Rng,
    routes: BTreeMap<PlayerId, Route>,
    connections: Vec<Connection>,
    dials: Vec<(PlayerId, Moment)>,
    /// What a script has logged, and what the relay has logged of it since the last step.
    rules_log: Vec<String>,
    new_lines: Receiver<String>,
}

impl Virtual {
    /// A relay whose secrets and link conditioners follow from `seed`.
    pub fn new(seed: u64, limits: Limits) -> Self {
        Self::with_config(seed, with_limits(limits))
    }

    /// As [`Virtual::new`], with hooks or rules of access.
    pub fn with_config(seed: u64, config: roomwire_relay::Config) -> Self {
        let shared = Shared::new(seed, Moment::default());
        let (lines, new_lines) = mpsc::channel();
        let config = logging_to(lines, config);
        Self {
            step: Duration::from_millis(1),
            hub: start_hub(&config, &shared),
            shared,
            config,
            process: Process::new(),
            disk: None,
            sync_at: Moment::default(),
            interleaving: fastrand::Rng::with_seed(seed),
            routes: BTreeMap::new(),
            connections: Vec::new(),
            dials: Vec::new(),
            rules_log: Vec::new(),
            new_lines,
        }
    }

    /// Gives a relay that has no rooms yet a journal, on an empty disk.
    pub fn with_journal(mut self) -> Self {
        self.disk = Some(VirtualDisk::default());
        self.recover_relay();
        self
    }

    /// The disk of the relay's journal, if it has one.
    pub fn disk(&self) -> Option<&VirtualDisk> {
        self.disk.as_ref()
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

    /// Each line of a script's `console`, and each of its failures with the stack. They are also
    /// printed, so a test that fails shows them.
    pub fn rules_log(&self) -> &[String] {
        &self.rules_log
    }

    /// Has the relay load the scripts whose files have changed, as a real one does within a second.
    #[cfg(feature = "rules")]
    pub fn reload_rules(&mut self) {
        self.hub.recheck_rules();
        self.hub.recheck_rules();
        self.collect_rules_log();
    }

    fn collect_rules_log(&mut self) {
        self.rules_log.extend(self.new_lines.try_iter().inspect(|line| eprintln!("{line}")));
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
                    wire.up.stalled_until = now + uplink;
                    wire.down.stalled_until = now + downlink;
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
                pipe.stalled_until = Moment::default();
                pipe.breaks_after = None;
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
        for room in rooms {
            self.hub.restore(room).expect("what was saved can be read");
        }
    }

    /// Kills the relay in the middle of a later change to its disk, or with 0 at once. It refuses
    /// everyone until [`Virtual::recover_relay`].
    pub fn kill_relay_after(&mut self, disk_changes: usize) {
        self.process.kill_after(disk_changes);
    }

    /// Lets a relay live that was to be killed later.
    pub fn call_off_kill(&mut self) {
        self.process.spare();
    }

    /// Whether the relay's process has ended.
    pub fn is_dead(&self) -> bool {
        self.process.is_dead()
    }

    /// Stops a relay that has a journal, and returns whether all was written.
    pub fn stop_relay(&mut self) -> bool {
        self.hub.prepare_journal_for_stop();
        self.hub.begin_restart();
        let is_whole = self.hub.finish_journal().is_ok() && !self.is_dead();
        self.kill_relay_after(0);
        is_whole
    }

    /// Starts the next relay, from the journal on the disk.
    pub fn recover_relay(&mut self) {
        self.recover_relay_to_die_after(usize::MAX);
    }

    /// The same for a relay that is killed after so many changes to its disk.
    pub fn recover_relay_to_die_after(&mut self, disk_changes: usize) {
        self.kill_relay_after(0);
        self.close_sockets_of_the_dead();
        self.process = Process::new();
        self.process.kill_after(disk_changes);
        self.hub = start_hub(&self.config, &self.shared);
        let disk = self.disk.as_ref().expect("the relay has a journal");
        self.hub.recover(disk.opened_by(&self.process)).expect("the journal can be read");
    }

    /// A relay that has recovered from a copy of the disk, and that nothing runs.
    pub fn recover_copy(&self) -> Arc<Hub> {
        let shared = Shared::new(0, self.now());
        let hub = start_hub(&self.config, &shared);
        let disk = self.disk.as_ref().expect("the relay has a journal").duplicate();
        hub.recover(disk.opened_by(&Process::new())).expect("the journal can be read");
        hub
    }

    /// What a dead relay had sent still arrives, and then its connections close.
    fn close_sockets_of_the_dead(&mut self) {
        let now = self.now();
        for connection in &mut self.connections {
            if connection.served.take().is_some() {
                connection.wire.lock().down.send(now, Frame::Close);
            }
        }
        self.shared.rooms.lock().clear();
    }

    /// Does the work of the journal's threads. A sync ends a step after it was asked for.
    fn run_journal(&mut self, now: Moment) {
        if self.hub.is_sync_awaited() || self.sync_at <= now {
            self.sync_at = now + Duration::from_secs(1);
            self.hub.sync_journal();
        }
        if self.hub.is_compaction_due() {
            self.hub.compact_journal();
        }
    }

    fn accept(&mut self, now: Moment) {
        let dialed = std::mem::take(&mut *self.shared.dialed.lock());
        for (player, wire) in dialed {
            self.dials.push((player, now));
            let route = *self.route(player);
            if now < route.down_until || self.is_dead() {
                wire.lock().close_client(ErrorCode::ConnectionRefused);
                continue;
            }
            let link = Arc::new(RelayEnd {
                process: Arc::clone(&self.process),
                wire: Arc::clone(&wire),
                shared: Arc::clone(&self.shared),
            });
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
    #[doc(hidden)]
    pub fn run_rooms(&mut self, now: Moment) {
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
        let now = self.now();
        let seconds = self.step.as_secs_f64();
        let budget = |route: &Route| (route.bytes_per_second as f64 * seconds).ceil() as usize;
        // A late sync or compaction meets the frames of prepared rooms.
        let is_journal_late = self.disk.is_some() && self.interleaving.bool();
        if self.is_dead() {
            self.close_sockets_of_the_dead();
        } else if !is_journal_late {
            self.run_journal(now);
        }
        self.accept(now);
        // A room is then prepared before some of the step's messages, after them, or not at all.
        let places = 0..self.connections.len() + 2;
        let prepare_at = self.disk.is_some().then(|| self.interleaving.usize(places));
        let prepare_rooms = |place| {
            if prepare_at == Some(place) {
                let rooms = self.shared.rooms.lock().clone();
                rooms.iter().for_each(|room| _ = room.prepare(now));
            }
        };
        prepare_rooms(self.connections.len());
        for (place, connection) in self.connections.iter_mut().enumerate() {
            let route = &self.routes[&connection.player];
            connection.run_uplink(now, route, budget(route));
            connection.run_udp_uplink(&self.shared, &self.hub, route);
            prepare_rooms(place);
        }
        if is_journal_late && !self.is_dead() {
            self.run_journal(now);
        }
        self.run_rooms(now);
        for connection in &mut self.connections {
            let route = &self.routes[&connection.player];
            connection.run_downlink(now, route, budget(route));
            // A relay that died in this step sent nothing after that.
            if !self.process.is_dead() {
                connection.run_udp_downlink(&self.shared, route);
            }
        }
        self.connections.retain(|connection| !connection.is_over());
        self.collect_rules_log();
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

    /// The same, whose relay has a journal on a [`VirtualDisk`].
    pub fn journalled() -> Self {
        Self::new(Virtual::new(1, Limits::default()).with_journal())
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

    /// A world on a virtual clock whose relay has these hooks, and a journal.
    pub fn with_hooks<H: Hooks>(make: impl Fn() -> H + Send + Sync + 'static) -> Self {
        Self::new(
            Virtual::with_config(1, roomwire_relay::Config::default().hooks(make)).with_journal(),
        )
    }

    /// A world on a virtual clock whose relay runs this script, and has a journal. It panics, with
    /// the file and the line, if the script does not load.
    ///
    /// A script's time is real, and a test's build is slow, so its limits on time are a hundred
    /// times the relay's. [`Virtual::with_config`] takes any limits, and any seed.
    #[cfg(feature = "rules")]
    pub fn with_rules(file: impl Into<std::path::PathBuf>) -> Self {
        let mut config = roomwire_relay::Config::default().rules(file);
        config.limits.rules_time *= 100;
        config.limits.rules_time_per_second *= 100;
        Self::new(Virtual::with_config(1, config).with_journal())
    }

    /// Kills a relay that has a journal, and after `downtime` starts the next one from that.
    pub fn kill_and_recover_relay(&mut self, downtime: Duration) {
        self.net.kill_relay_after(0);
        self.run_for(downtime);
        self.net.recover_relay();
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
