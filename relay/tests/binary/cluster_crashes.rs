//! Nodes of a cluster that are killed or frozen.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use roomwire::{Config, ErrorCode, Event, Join, RoomOptions, State};
use roomwire_tests::{APP, Nodes, Note, OnNodes, PlayerId, Redis, World};
use tempfile::tempdir;

use crate::harness::{Harness, steady};
use crate::http::get;
use crate::process::{ADMIN_TOKEN, FREE_PORT, Process, own_port};

const LEASE: Duration = Duration::from_secs(2);

fn lasting() -> RoomOptions {
    steady().actor_ttl(Duration::from_secs(24 * 3600))
}

/// One node that gets all rooms, and then fails, and a second that is started once it has them.
struct Pair {
    world: World<Nodes>,
    first: Harness,
    redis: Redis,
}

fn start_node(redis: &Redis, listen: &str, folder: Option<&Path>) -> Harness {
    let flags = format!(
        "--listen {listen} --public-url ws://{listen} --admin {FREE_PORT} --admin-token \
         {ADMIN_TOKEN} --redis {} --cluster-lease {LEASE:?} --limits-client-silence 10m",
        redis.url()
    );
    let mut flags: Vec<_> = flags.split(' ').collect();
    if let Some(folder) = folder {
        flags.extend(["--state-dir", folder.to_str().unwrap()]);
    }
    Harness::around(Process::start(&flags))
}

fn rooms_on(node: &Harness) -> u64 {
    get(node.admin, "/api/status").json()["usage"]["rooms"].as_u64().unwrap()
}

impl Pair {
    fn start(folder: Option<&Path>) -> Self {
        let redis = Redis::start_settled();
        let first = start_node(&redis, &own_port(), folder);
        Self { world: World::on(Vec::new(), None), first, redis }
    }

    /// Starts the second node, and waits until the first one's clients know of it.
    fn start_second(&mut self) -> Harness {
        let second = start_node(&self.redis, &own_port(), None);
        let admin = self.first.admin;
        self.world.until(|_| get(admin, "/api/status").json()["nodes"][1].is_object());
        self.world.settle();
        second
    }

    fn kill_first(&mut self) {
        self.first.relay.signal("KILL");
        self.first.relay.exit();
    }

    fn restart_first(&mut self, folder: &Path) {
        self.first = start_node(&self.redis, &self.first.game.to_string(), Some(folder));
    }

    /// Adds a player at the first node, who asks until the answer is no longer `unavailable`.
    fn enter(&mut self, join: Join) -> Result<PlayerId, ErrorCode> {
        let id = self.world.add_with(Config::new(self.first.game.to_string(), APP));
        let mut outcome = Ok(());
        self.world.until(|world| {
            outcome = world.enter(id, join.clone());
            outcome != Err(ErrorCode::Unavailable)
        });
        outcome.map(|()| id)
    }

    fn seat_two(&mut self, room: &str, options: RoomOptions) -> [PlayerId; 2] {
        [(); 2].map(|()| self.enter(Join::or_create(room).options(options.clone())).unwrap())
    }
}

/// Pairs of players who keep sending each other numbered events.
struct Rally {
    pairs: Vec<[PlayerId; 2]>,
    sent: u32,
}

impl Rally {
    fn play_until(
        &mut self,
        world: &mut World<Nodes>,
        mut done: impl FnMut(&mut World<Nodes>) -> bool,
    ) {
        world.until(|world| {
            for &id in self.pairs.as_flattened() {
                world[id].raise(&Note(self.sent)).unwrap();
            }
            self.sent += 1;
            for _ in 0..5 {
                world.step();
            }
            done(world)
        });
    }

    /// Plays until everyone has heard some more, and leaves events on their way.
    fn play_a_while(&mut self, world: &mut World<Nodes>) {
        let players = self.pairs.concat();
        let enough = self.sent as usize + 20;
        self.play_until(world, |world| players.iter().all(|&id| world[id].notes().len() > enough));
        self.play_until(world, |_| true);
    }

    #[track_caller]
    fn assert_nothing_lost_or_doubled(&self, world: &mut World<Nodes>) {
        let players = self.pairs.concat();
        world
            .until(|world| players.iter().all(|&id| world[id].notes().len() >= self.sent as usize));
        world.settle();
        for id in players {
            assert_eq!(world[id].notes(), Vec::from_iter(0..self.sent));
            assert!(world[id].count(|event| *event == Event::Resumed) > 0);
            assert_eq!(world[id].stats().resyncs, 0);
        }
    }
}

#[test]
#[ignore = "needs redis-server"]
fn a_dead_nodes_lasting_rooms_go_on_at_another_with_nothing_lost_or_doubled() {
    let mut pair = Pair::start(None);
    let mut pairs: Vec<_> =
        (0..4).map(|room| pair.seat_two(&room.to_string(), lasting())).collect();
    let became_lasting = pair.seat_two("became lasting", steady());
    assert_eq!(pair.world.ask(became_lasting[0], |c| c.set_options(lasting())), Ok(()));
    pairs.push(became_lasting);
    let [doomed, _] = pair.seat_two("was lasting", lasting());
    assert_eq!(pair.world.ask(doomed, |c| c.set_options(steady())), Ok(()));
    let second = pair.start_second();
    let mut rally = Rally { pairs, sent: 0 };
    rally.play_a_while(&mut pair.world);

    let killed_at = Instant::now();
    pair.kill_first();
    rally.play_until(&mut pair.world, |_| rooms_on(&second) == 5);
    let takeover = killed_at.elapsed();
    assert!(takeover < LEASE + Duration::from_secs(5), "{takeover:?}");
    rally.play_a_while(&mut pair.world);
    println!("taken over after {takeover:?}, and all play after {:?}", killed_at.elapsed());
    rally.assert_nothing_lost_or_doubled(&mut pair.world);
    assert_eq!(pair.world.until_disconnect(doomed), ErrorCode::RoomGone);
}

#[test]
#[ignore = "needs redis-server"]
fn a_rooms_clock_runs_on_through_a_takeover_and_its_timers_count_only_while_it_has_a_node() {
    let mut pair = Pair::start(None);
    let [player, _] = pair.seat_two("room", lasting());
    for room in ["waits", "expires"] {
        for id in pair.seat_two(room, lasting().empty_ttl(Duration::from_secs(3600))) {
            assert_eq!(pair.world.ask(id, |c| c.leave()), Ok(()));
        }
    }
    let clock = pair.world[player].room_time().since_start();
    let read_at = Instant::now();
    pair.kill_first();
    // As if the node had died two hours ago, when one room had been empty for two hours already.
    let backdate = "
        redis.call('ZINCRBY', KEYS[3], -7200000, redis.call('ZRANGE', KEYS[3], 0, 0)[1])
        for _, id in ipairs(redis.call('HKEYS', KEYS[1])) do
            local hours = redis.call('HGET', KEYS[2], id):find('expires') and 4 or 2
            local writer, started, rest = redis.call('HGET', KEYS[1], id):match('^(%d+) (%d+) (.*)')
            redis.call('HSET', KEYS[1], id, string.format('%s %.0f %s', writer, started - hours * 3600000, rest))
        end";
    let keys = ["roomwire:journals", "roomwire:name_of", "roomwire:last_seen"];
    assert_eq!(pair.redis.command(&[&["eval", backdate, "3"][..], &keys].concat()), "");

    pair.first = start_node(&pair.redis, &own_port(), None);
    pair.world.until(|_| pair.redis.command(&["hlen", "roomwire:journals"]) == "2");
    assert_eq!(pair.enter(Join::existing("expires")), Err(ErrorCode::NoSuchRoom));
    assert!(pair.enter(Join::existing("waits")).is_ok());
    let joiner = pair.enter(Join::existing("room")).unwrap();
    pair.world.until(|world| {
        let error = world[joiner].room_time().since_start().abs_diff(clock + read_at.elapsed());
        error < LEASE / 2
    });
}

#[test]
#[ignore = "needs redis-server"]
fn a_frozen_node_acknowledges_nothing_once_it_has_lost_a_room_and_sends_its_clients_on() {
    let mut pair = Pair::start(None);
    let [a, b] = pair.seat_two("room", lasting());
    let second = pair.start_second();
    let ticket = pair.world[b].mirror().ticket().clone();
    pair.world.remove_keeping_seat(b);
    pair.first.relay.signal("STOP");
    // These wait in the frozen node's socket, and are the first things that it reads.
    pair.world[a].raise(&Note(1)).unwrap();
    let write = pair.world[a].set_room_property("turn", "a").unwrap();
    pair.world.until(|_| rooms_on(&second) == 1);
    let b = pair.world.add_with(Config::new(second.game.to_string(), APP));
    pair.world.until(|world| world.ask(b, |c| c.reclaim(ticket.clone())).is_ok());
    pair.world[b].raise(&Note(2)).unwrap();

    pair.first.relay.signal("CONT");
    assert_eq!(pair.world.result(a, write), Ok(()));
    // It was the second node that answered, so its players know of it.
    pair.world.until(|world| world[b].mirror().properties().get("turn") == Some("a".to_owned()));
    pair.world.until(|world| !world[a].notes().is_empty());
    pair.world.settle();
    assert_eq!([pair.world[a].notes(), pair.world[b].notes()], [[2], [1]]);
    assert_eq!(pair.world[a].state(), State::InRoom);
    pair.world.until(|_| rooms_on(&pair.first) == 0);
}

#[test]
#[ignore = "needs redis-server"]
fn a_killed_node_that_restarts_gets_all_of_its_rooms_back() {
    let folder = tempdir().unwrap();
    let mut pair = Pair::start(Some(folder.path()));
    let pairs = vec![pair.seat_two("lasting", lasting()), pair.seat_two("brief", steady())];
    let mut rally = Rally { pairs, sent: 0 };
    for _ in 0..2 {
        rally.play_a_while(&mut pair.world);
        pair.kill_first();
        pair.restart_first(folder.path());
    }
    rally.play_a_while(&mut pair.world);
    rally.assert_nothing_lost_or_doubled(&mut pair.world);
    assert_eq!(rooms_on(&pair.first), 2);
}

#[test]
#[ignore = "needs redis-server"]
fn a_killed_node_that_restarts_late_undoes_nothing_that_another_did_with_its_rooms() {
    let folder = tempdir().unwrap();
    let mut pair = Pair::start(Some(folder.path()));
    let [stayer, _] = pair.seat_two("goes on", lasting());
    let leavers = pair.seat_two("ends", lasting());
    let second = pair.start_second();
    pair.kill_first();
    assert_eq!(pair.world.ask(stayer, |c| c.set_room_property("turn", 2)), Ok(()));
    for id in leavers {
        assert_eq!(pair.world.ask(id, |c| c.leave()), Ok(()));
    }
    pair.world.until(|_| rooms_on(&second) == 1);

    // With the second node dead too, only Redis knows better than the folder.
    drop(second);
    pair.restart_first(folder.path());
    assert_eq!(pair.enter(Join::existing("ends")), Err(ErrorCode::NoSuchRoom));
    let joiner = pair.enter(Join::existing("goes on")).unwrap();
    assert_eq!(pair.world[joiner].mirror().properties().get("turn"), Some(2));
}

#[test]
#[ignore = "needs redis-server"]
fn a_killed_node_that_restarts_at_another_address_gets_its_rooms_back_too() {
    let folder = tempdir().unwrap();
    let mut pair = Pair::start(Some(folder.path()));
    let rooms = [("lasting", lasting()), ("brief", steady())];
    for (room, options) in &rooms {
        pair.seat_two(room, options.clone());
    }
    pair.world.settle();
    pair.kill_first();
    pair.first = start_node(&pair.redis, &own_port(), Some(folder.path()));
    for (room, _) in rooms {
        let joiner = pair.enter(Join::existing(room)).unwrap();
        assert_eq!(pair.world[joiner].mirror().actors().len(), 3);
    }
}

#[test]
#[ignore = "needs redis-server"]
fn a_copy_of_a_live_nodes_folder_takes_none_of_its_rooms() {
    let [folder, copy] = [(); 2].map(|()| tempdir().unwrap());
    let mut pair = Pair::start(Some(folder.path()));
    let pairs = [pair.seat_two("lasting", lasting()), pair.seat_two("brief", steady())];
    pair.world.settle();
    for file in fs::read_dir(folder.path()).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), copy.path().join(file.file_name())).unwrap();
    }
    let twin = start_node(&pair.redis, &own_port(), Some(copy.path()));
    twin.relay.log_with("rooms=2");
    pair.world.until(|_| rooms_on(&twin) == 0);
    for [a, b] in pairs {
        pair.world[a].raise(&Note(1)).unwrap();
        pair.world.until(|world| world[b].notes() == [1]);
    }
}
