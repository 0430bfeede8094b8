//! The deterministic simulation. A seed picks a relay's limits, what some games do and what goes
//! wrong. A quarter of the runs have greedy company too. Checks run throughout; then the network heals and everything must converge.

mod company;
mod crashes;
mod faults;
mod game;
mod history;
mod objects;
mod operations;
pub mod sight;
mod verdict;
mod view;

use std::time::Duration;

use fastrand::Rng;
use roomwire::{Config, Presence, RoomOptions, State, Writers};
use roomwire_protocol::Moment;
use roomwire_relay::{Limits, Usage};

use self::crashes::Downtime;
use self::game::Game;
pub use self::history::Coverage;
use self::history::History;
use crate::greedy::Greedy;
use crate::recordings::Witness;
use crate::{APP, Network, PlayerId, Virtual, assert_mirrors};

const ROOMS: [&str; 2] = ["red", "blue"];

/// The most that a simulated game queues.
const QUEUE_BYTES: usize = 48 * 1024;

/// Longer than any run, so that under it no seat may expire.
const LONG_TTL: Duration = Duration::from_secs(3600);

/// As long, and enough to make a room a lasting one.
const LASTING_TTL: Duration = Duration::from_secs(3601);

fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

struct Simulation {
    rng: Rng,
    limits: Limits,
    /// What rooms are created with.
    options: RoomOptions,
    net: Virtual,
    games: Vec<Game>,
    company: Vec<Greedy>,
    /// The most bytes that a game puts in a payload.
    largest: usize,
    players: usize,
    history: History,
    has_lasting_rooms: bool,
    downtime: Option<Downtime>,
    disk_mends_at: Moment,
    /// Whether the journal had every room's changes, when the relay was last seen alive.
    is_disk_whole: bool,
}

/// Runs one seed, and panics if a guarantee is broken. Returns what the run got to try.
pub fn run(seed: u64) -> Coverage {
    let mut simulation = Simulation::new(seed);
    simulation.play();
    simulation.heal();
    simulation.check_convergence();
    simulation.empty_the_relay();
    simulation.history.check_deliveries();
    simulation.history.check_fairness();
    simulation.history.coverage
}

impl Simulation {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let mut limits = Limits::default();
        limits.client.payload = 2048;
        limits.backlog = [6, 24, 4096][rng.usize(..3)] * 1024;
        limits.room_storage = [12, 8192][rng.usize(..2)] * 1024;
        limits.client.messages_per_second = [150, 5000, 5000][rng.usize(..3)];
        limits.room_bytes_per_second = [24, 32_768, 32_768][rng.usize(..3)] * 1024;
        let mut company = Vec::new();
        let mut largest = usize::MAX;
        if rng.u8(..4) == 0 {
            limits = company::limits(&mut rng);
            company = company::gather(&mut rng);
            largest = company::MODEST;
        }
        let options = RoomOptions::default()
            .actor_ttl([ms(0), ms(4000), LONG_TTL, LASTING_TTL, LASTING_TTL][rng.usize(..5)])
            .empty_ttl([ms(0), ms(2000)][rng.usize(..2)])
            .stall_after([ms(0), ms(1000), ms(3000)][rng.usize(..3)])
            .room_writers([Writers::Anyone, Writers::Anyone, Writers::Master][rng.usize(..3)])
            .master_writes_actors(rng.bool());
        let mut history = History::new(options.actor_ttl >= Some(LONG_TTL), !company.is_empty());
        history.masters_get_all = company.is_empty() && limits.backlog > 1024 * 1024;
        let mut net = Virtual::new(rng.u64(..), limits.clone());
        if rng.u8(..5) > 0 {
            net = net.with_journal();
        }
        let has_lasting_rooms = options.actor_ttl == Some(LASTING_TTL);
        // Half of the relays have been up for more than 2^32 ms.
        net.skip(ms(u64::from(rng.bool()) << 32));
        let mut simulation = Self {
            rng,
            limits,
            options,
            net,
            games: Vec::new(),
            company,
            largest,
            players: 0,
            history,
            has_lasting_rooms,
            downtime: None,
            disk_mends_at: Moment::default(),
            is_disk_whole: true,
        };
        for _ in 0..simulation.rng.usize(2..=5) {
            let game = simulation.start_game();
            simulation.games.push(game);
        }
        if let Some(game) = simulation.games.first_mut().filter(|_| seed.is_multiple_of(4)) {
            game.witness = Some(Witness::new(&mut game.client));
        }
        simulation
    }

    fn start_game(&mut self) -> Game {
        let id = PlayerId(self.players);
        self.players += 1;
        *self.net.route(id) = faults::route(&mut self.rng);
        let config = Config::new(self.net.url(), APP).queue_bytes(QUEUE_BYTES);
        let client = self.net.connect(id, config);
        if self.history.has_company {
            self.net.route(id).address = [192, 0, 2, id.0 as u8].into();
        }
        Game::new(id, client)
    }

    /// Lets time pass, and runs a frame of each game that is not frozen.
    fn step(&mut self, time: Duration) {
        self.net.step = time;
        self.net.step();
        self.watch_for_hoarding_master();
        let now = self.net.now();
        self.watch_disk();
        self.tend_relay();
        for game in self.games.iter_mut().filter(|game| game.frozen_until <= now) {
            let before = game.client.stats();
            game.update(&mut self.history);
            self.history.coverage.add_datagrams(&before, &game.client.stats());
        }
        self.history.tick += 1;
    }

    fn play(&mut self) {
        let busy = self.rng.f64() * 0.6 + 0.1;
        let troubled = self.rng.f64() * 0.02;
        for step in 0..self.rng.usize(200..700) {
            let time = ms(self.rng.u64(1..60));
            self.step(time);
            self.let_company_act();
            for index in 0..self.games.len() {
                if self.games[index].frozen_until <= self.net.now() && self.rng.f64() < busy {
                    self.operate(index);
                }
                if self.rng.f64() < troubled {
                    self.disturb(index);
                }
            }
            if step % 8 == 0 {
                self.check_bounds();
            }
        }
    }

    fn check_bounds(&mut self) {
        // A room that a closing link has just woken holds its seats to their bounds in that turn.
        self.net.run_rooms(self.net.now());
        if self.net.is_dead() {
            return;
        }
        for room in ROOMS.iter().filter_map(|name| self.net.hub().room(APP, name)) {
            // Past the limit there are only the reserves of its masters and seats.
            assert!(room.stored <= 2 * self.limits.room_storage, "the room stores too much");
            assert!(
                room.actors.values().all(|actor| actor.backlog <= self.limits.backlog),
                "a backlog is too long"
            );
            let most_changes = self.limits.backlog + 2 * self.limits.room_storage;
            assert!(
                room.actors.values().all(|it| it.pending_changes <= most_changes),
                "too many changes wait"
            );
            let master = room.master.filter(|master| room.actors.contains_key(master));
            assert_eq!(
                master.is_some(),
                !room.actors.is_empty(),
                "a room with actors has one master among them"
            );
        }
        assert!(
            self.net.hub().usage().memory <= self.limits.memory,
            "the relay is over its budget"
        );
        for game in &self.games {
            assert!(
                game.client.stats().queued_bytes <= QUEUE_BYTES + game.parting_bytes,
                "a client queues too much"
            );
        }
    }

    /// Ends all faults, and runs until nothing is pending and nothing more happens.
    fn heal(&mut self) {
        self.net.heal();
        self.net.call_off_kill();
        self.company.clear();
        self.disk_mends_at = self.net.now();
        if let Some(downtime) = &mut self.downtime {
            downtime.until = self.net.now();
        }
        for game in &mut self.games {
            game.frozen_until = self.net.now();
            if game.client.state() == State::Suspended {
                game.client.reconnect_now();
            }
        }
        let start = self.net.now();
        let mut last_news = self.net.now();
        // Longer than a silent link takes to be noticed and replaced, or a seat to expire.
        while self.net.now() - last_news < ms(16_000) || self.has_stall_under_way() {
            let before = self.news();
            self.step(ms(if self.net.now() - last_news < ms(300) { 50 } else { 240 }));
            let is_idle = |game: &Game| {
                matches!(
                    game.client.state(),
                    State::InRoom | State::Connected | State::Disconnected
                ) && game.client.stats().pending_requests == 0
            };
            if before != self.news() || !self.games.iter().all(is_idle) {
                last_news = self.net.now();
            }
            assert!(
                self.net.now() - start < ms(300_000),
                "the healed network does not come to rest"
            );
        }
    }

    /// What changes when anything happens. A stall can begin and end within a step, and move a role.
    fn news(&self) -> impl PartialEq + use<> {
        let rooms = ROOMS.map(|name| self.net.hub().room(APP, name).map(crashes::stored_part));
        (self.history.events_heard, rooms)
    }

    /// A lossy link stays lossy, and may just have made a game stall, which nobody has heard yet.
    fn has_stall_under_way(&self) -> bool {
        self.games.iter().filter_map(|game| game.client.room()).any(|mirror| {
            let room = self.net.hub().room(APP, mirror.name());
            let seat = room.as_ref().and_then(|room| room.actors.get(&mirror.me()));
            seat.is_some_and(|seat| seat.presence == Presence::Stalled)
        })
    }

    fn check_convergence(&mut self) {
        self.check_bounds();
        for game in &mut self.games {
            if let Some(mirror) = game.client.room() {
                let room = self.net.hub().room(APP, mirror.name()).expect("a mirrored room exists");
                assert_mirrors(mirror, &room);
                assert_eq!(
                    room.actors[&mirror.master()].presence,
                    Presence::Active,
                    "the master is there"
                );
            }
            game.check_at_rest(&mut self.history);
        }
    }

    fn empty_the_relay(&mut self) {
        self.games.clear();
        // The company's own rooms hold their seats for days.
        let week = 7 * 24 * 3_600_000;
        for time in
            [100, 100, 100, 11_000, 100, LASTING_TTL.as_millis() as u64, 100, 3000, 100, week, 100]
        {
            self.step(ms(time));
        }
        assert_eq!(
            self.net.hub().usage(),
            Usage::default(),
            "something is left when all have gone"
        );
        if let Some(disk) = self.net.disk().cloned() {
            self.step(ms(60_000));
            let files = disk.files();
            let kept = files.iter().filter(|(name, _)| !name.ends_with(".damaged"));
            let bytes: usize = kept.map(|(_, bytes)| bytes.len()).sum();
            assert!(bytes < 1024, "{bytes} bytes are on the disk when all rooms have ended");
        }
    }
}
