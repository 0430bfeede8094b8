//! The copies of rooms in Redis and in state folders, and which of them goes on. Tests that kill or
//! freeze a node are with the relay's binary.

use std::net::{Shutdown, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use roomwire::{ActorId, Cache, ErrorCode, Event, Filter, Join, RoomOptions, Target};
use roomwire_relay::{Config, Relay};
use roomwire_tests::{
    APP, Nodes, Note, OnNodes, PlayerId, Proxy, Redis, World, listen, splice, wait_until,
};
use tempfile::tempdir;

use crate::{secs, steady};

pub(crate) fn lasting() -> RoomOptions {
    steady().actor_ttl(secs(24 * 3600))
}

/// Options of a room that is not lasting, and whose seats outlast any test.
pub(crate) fn brief() -> RoomOptions {
    steady().actor_ttl(secs(600))
}

pub(crate) fn config(redis: &str) -> Config {
    let mut config = Nodes::config(redis);
    config.cluster.as_mut().unwrap().lease = secs(2);
    config
}

pub(crate) fn start(config: &Config) -> Relay {
    Relay::start_with(config.clone()).unwrap()
}

pub(crate) fn one_node(redis: &Redis) -> World<Nodes> {
    World::on(vec![start(&config(&redis.url()))], None)
}

/// Asks until the answer is no longer `unavailable`, and returns it.
pub(crate) fn enter(world: &mut World<Nodes>, id: PlayerId, join: Join) -> Result<(), ErrorCode> {
    let mut outcome = Ok(());
    world.until(|world| {
        outcome = world.enter(id, join.clone());
        outcome != Err(ErrorCode::Unavailable)
    });
    outcome
}

#[track_caller]
pub(crate) fn seat(world: &mut World<Nodes>, room: &str, options: RoomOptions) -> PlayerId {
    let id = world.add();
    assert_eq!(enter(world, id, Join::or_create(room).options(options)), Ok(()));
    id
}

/// Stops the first node, and has `config` name its port.
fn stop_first(world: &mut World<Nodes>, config: &mut Config) {
    let old = world.net.relays.remove(0);
    config.listen = vec![old.addresses()[0].to_string()];
    old.stop().unwrap();
}

fn journals(redis: &Redis) -> usize {
    redis.command(&["keys", "roomwire:journal:*"]).lines().count()
}

/// Checks that a lasting room tells nothing from `fail` until `repair` while another room plays on,
/// and that it then has lost nothing.
pub(crate) fn assert_only_lasting_rooms_wait(
    redis: &mut Redis,
    fail: impl FnOnce(&mut World<Nodes>, &mut Redis),
    repair: impl FnOnce(&mut Redis),
) {
    let mut world = one_node(redis);
    let [a, b] = [(); 2].map(|()| seat(&mut world, "lasting", lasting()));
    let [c, d] = [(); 2].map(|()| seat(&mut world, "brief", brief()));
    world[a].raise(&Note(0)).unwrap();
    world.settle();
    fail(&mut world, redis);
    let write = world[a].set_room_property("turn", 1).unwrap();
    for number in 1..=50 {
        world[a].raise(&Note(number)).unwrap();
        world[c].raise(&Note(number)).unwrap();
        world.until(|world| world[d].notes().last() == Some(&number));
    }
    assert_eq!(world[b].notes(), [0]);
    assert!(world[a].results(write).is_empty());

    repair(redis);
    assert_eq!(world.result(a, write), Ok(()));
    world.until(|world| world[b].notes().len() > 50);
    assert_eq!(world[b].notes(), Vec::from_iter(0..=50));
    assert_eq!(journals(redis), 1);
    world.until(|world| world.net.relays[0].hub().readiness().is_ok());
}

#[test]
#[ignore = "needs redis-server"]
fn while_redis_is_down_lasting_rooms_wait_and_lose_nothing_and_others_play_on() {
    let mut redis = Redis::start_settled();
    assert_only_lasting_rooms_wait(&mut redis, |_, redis| redis.stop(), Redis::restart);
}

#[test]
#[ignore = "needs redis-server"]
fn a_room_has_a_journal_in_redis_exactly_while_it_is_lasting() {
    let mut redis = Redis::start_settled();
    let mut world = one_node(&redis);
    let [a, b] = [(); 2].map(|()| seat(&mut world, "room", brief()));
    assert_eq!(journals(&redis), 0);
    assert_eq!(world.ask(a, |c| c.set_options(lasting())), Ok(()));
    assert_eq!(journals(&redis), 1);
    assert_eq!(world.ask(a, |c| c.set_options(brief())), Ok(()));
    assert_eq!(journals(&redis), 0);
    redis.stop();
    world[a].raise(&Note(1)).unwrap();
    world.until(|world| world[b].notes() == [1]);
}

#[test]
#[ignore = "needs redis-server"]
fn a_rooms_journal_stays_small_and_goes_when_the_room_ends() {
    let redis = Redis::start_settled();
    let mut world = one_node(&redis);
    let player = seat(&mut world, "room", lasting());
    let key = redis.command(&["keys", "roomwire:journal:*"]);
    for turn in 0..100 {
        let board = format!("{turn:010}").repeat(500);
        assert_eq!(world.ask(player, |c| c.set_room_property("board", board)), Ok(()));
        if turn % 10 == 9 {
            let bytes = redis.command(&["memory", "usage", &key, "samples", "0"]);
            assert!(bytes.parse::<usize>().unwrap() < 300_000, "{bytes}");
        }
    }
    assert_eq!(world.ask(player, |c| c.leave()), Ok(()));
    let keys = ["journals", "journal_writers", "saved_names", "rooms", "names", "generations"];
    wait_until("nothing is left of the room", || {
        keys.iter().all(|key| redis.command(&["exists", &format!("roomwire:{key}")]) == "0")
    });
    assert_eq!(journals(&redis), 0);
}

#[test]
#[ignore = "needs redis-server"]
fn the_writes_of_many_rooms_share_a_call() {
    const ROOMS: usize = 100;
    let redis = Redis::start_settled();
    let mut world = World::on(vec![start(&Nodes::config(&redis.url()))], None);
    let players: Vec<_> =
        (0..ROOMS).map(|room| seat(&mut world, &room.to_string(), lasting())).collect();
    world.settle();
    redis.command(&["config", "resetstat"]);
    // As if Redis were far away: all rooms write during one round trip.
    redis.signal("STOP");
    let received = world.net.relays[0].traffic().messages_in + ROOMS as u64;
    for &id in &players {
        world[id].set_room_property("turn", 1).unwrap();
    }
    world.until(|world| world.net.relays[0].traffic().messages_in >= received);
    redis.signal("CONT");
    world.until(|world| players.iter().all(|&id| world[id].stats().pending_requests == 0));
    let statistics = redis.info("cmdstat_evalsha");
    let calls: usize = statistics.split(['=', ',']).nth(1).unwrap().parse().unwrap();
    assert!(calls < ROOMS / 2, "{statistics}");
}

#[test]
#[ignore = "needs redis-server"]
fn the_only_nodes_rooms_go_on_from_its_folder_if_redis_restarts_empty() {
    let mut redis = Redis::start_settled();
    let folder = tempdir().unwrap();
    let mut config = config(&redis.url()).state_dir(folder.path());
    let mut world = World::on(vec![start(&config)], None);
    let pairs = [("lasting", lasting()), ("brief", brief())]
        .map(|(room, options)| [(); 2].map(|()| seat(&mut world, room, options.clone())));
    // First from Redis, and then from the folder.
    for round in 0..2 {
        stop_first(&mut world, &mut config);
        assert_eq!(redis.command(&["hlen", "roomwire:saved"]), "2");
        if round == 1 {
            redis.restart();
        }
        world.net.relays.push(start(&config));
        for [a, b] in pairs {
            world[a].raise(&Note(round)).unwrap();
            world.until(|world| world[b].notes() == Vec::from_iter(0..=round));
        }
    }
}

#[test]
#[ignore = "needs redis-server"]
fn a_stopped_nodes_folder_never_undoes_what_another_node_did_since() {
    let mut redis = Redis::start_settled();
    let folder = tempdir().unwrap();
    let other = config(&redis.url());
    let mut config = other.clone().state_dir(folder.path());
    let mut world = World::on(vec![start(&config)], None);
    let [stayer, leaver] = ["goes on", "ends"].map(|room| seat(&mut world, room, brief()));
    let ticket = world[leaver].mirror().ticket().clone();
    world.net.relays.push(start(&other));
    world.until(|world| world.net.relays[0].nodes().len() == 2);
    stop_first(&mut world, &mut config);
    assert_eq!(world.ask(stayer, |c| c.set_room_property("turn", 2)), Ok(()));
    assert_eq!(world.ask(leaver, |c| c.leave()), Ok(()));
    world.until(|world| world.net.rooms() == 1);

    // With Redis down, it cannot know which of its rooms are still its own.
    redis.stop();
    world.net.relays.push(start(&config));
    assert_eq!(world.net.relays[1].usage().rooms, 2);
    let late = world.add_at(1);
    assert_eq!(world.ask(late, |c| c.reclaim(ticket.clone())), Err(ErrorCode::Unavailable));

    // Redis knows nothing, but the other node does.
    redis.restart();
    world.until(|world| world.net.relays[1].usage().rooms == 0);
    assert_eq!(enter(&mut world, late, Join::existing("ends")), Err(ErrorCode::NoSuchRoom));
    assert_eq!(enter(&mut world, late, Join::existing("goes on")), Ok(()));
    assert_eq!(world[late].mirror().properties().get("turn"), Some(2));
}

#[test]
#[ignore = "needs redis-server"]
fn after_redis_lost_its_data_a_late_folder_counts_only_if_it_undoes_nothing() {
    let mut redis = Redis::start_settled();
    let folders = [(); 2].map(|()| tempdir().unwrap());
    let [mut early, mut late] = [0, 1].map(|n| config(&redis.url()).state_dir(folders[n].path()));
    let mut world = World::on(vec![start(&early)], None);
    let [played, idle] = ["played", "idle"].map(|room| seat(&mut world, room, lasting()));
    world.net.relays.push(start(&late));
    world.until(|world| world.net.relays[0].nodes().len() == 2);
    stop_first(&mut world, &mut early);
    for id in [played, idle] {
        assert_eq!(world.ask(id, |c| c.set_room_property("turn", 2)), Ok(()));
        world.remove_keeping_seat(id);
    }
    stop_first(&mut world, &mut late);

    redis.restart();
    world.net.relays.push(start(&early));
    let player = world.add();
    assert_eq!(enter(&mut world, player, Join::existing("played")), Ok(()));
    assert_eq!(world.ask(player, |c| c.set_room_property("turn", 3)), Ok(()));
    world.net.relays.push(start(&late));
    world.until(|world| world.net.rooms() == 2);
    for (room, turn) in [("played", 3), ("idle", 2)] {
        let visitor = world.add();
        assert_eq!(enter(&mut world, visitor, Join::existing(room)), Ok(()));
        assert_eq!(world[visitor].mirror().properties().get("turn"), Some(turn), "{room}");
    }
}

#[test]
#[ignore = "needs redis-server"]
fn a_room_in_an_old_snapshot_waits_for_its_nodes_folder_but_not_for_ever() {
    let mut redis = Redis::start_settled();
    let folder = tempdir().unwrap();
    let other = config(&redis.url());
    let mut config = other.clone().state_dir(folder.path());
    let mut world = World::on(vec![start(&config)], None);
    for is_node_back in [true, false] {
        let room = is_node_back.to_string();
        let player = seat(&mut world, &room, lasting());
        assert_eq!(world.ask(player, |c| c.set_room_property("turn", 1)), Ok(()));
        assert_eq!(redis.command(&["save"]), "OK");
        assert_eq!(world.ask(player, |c| c.set_room_property("turn", 2)), Ok(()));
        world.remove_keeping_seat(player);
        redis.stop();
        stop_first(&mut world, &mut config);
        redis.restart();
        world.net.relays.push(start(&other));
        let visitor = world.add();
        assert_eq!(world.enter(visitor, Join::existing(&room)), Err(ErrorCode::Unavailable));

        if is_node_back {
            world.net.relays.pop().unwrap().stop().unwrap();
            world.net.relays.push(start(&config));
        } else {
            let expire = "for _, id in ipairs(redis.call('HKEYS', KEYS[1])) do \
                redis.call('HINCRBY', KEYS[1], id, -300000) end";
            redis.command(&["eval", expire, "1", "roomwire:reserved_until"]);
        }
        let visitor = world.add();
        assert_eq!(enter(&mut world, visitor, Join::existing(&room)), Ok(()));
        let turn = if is_node_back { 2 } else { 1 };
        assert_eq!(world[visitor].mirror().properties().get("turn"), Some(turn));
        world.remove_keeping_seat(visitor);
    }
    world.until(|_| redis.command(&["exists", "roomwire:reserved_until"]) == "0");
}

#[test]
#[ignore = "needs redis-server"]
fn an_old_snapshot_leaves_no_hole_in_a_journal_though_the_node_may_not_run_info() {
    let mut redis = Redis::start_with(&["--rename-command", "INFO", ""]);
    let mut world = one_node(&redis);
    let player = seat(&mut world, "room", lasting());
    assert_eq!(redis.command(&["save"]), "OK");
    assert_eq!(world.ask(player, |c| c.set_room_property("first", 1)), Ok(()));
    world.settle();
    redis.restart();
    let other = seat(&mut world, "other", brief());
    assert_eq!(world.ask(player, |c| c.set_room_property("second", 2)), Ok(()));
    for id in [player, other] {
        world.remove_keeping_seat(id);
    }
    // A full Redis takes no saved room, so the journal is what the node leaves.
    redis.command(&["config", "set", "maxmemory", "1"]);
    world.net.relays.pop().unwrap().stop().unwrap_err();
    redis.command(&["config", "set", "maxmemory", "0"]);
    world.net.relays.push(start(&config(&redis.url())));
    let visitor = world.add();
    assert_eq!(enter(&mut world, visitor, Join::existing("room")), Ok(()));
    let properties = world[visitor].mirror().properties();
    assert_eq!([properties.get("first"), properties.get("second")], [Some(1), Some(2)]);
}

#[test]
#[ignore = "needs redis-server"]
fn an_idle_lasting_room_does_not_expire_while_redis_is_down() {
    let mut redis = Redis::start_settled();
    let mut world = one_node(&redis);
    let player = seat(&mut world, "room", lasting().empty_ttl(secs(6)));
    assert_eq!(world.ask(player, |c| c.leave()), Ok(()));
    redis.stop();
    let hub = world.net.relays[0].hub();
    let overdue = hub.now() + secs(7);
    wait_until("the room is overdue", || hub.now() > overdue);
    assert!(hub.room(APP, "room").is_some());
}

#[test]
#[ignore = "needs redis-server"]
fn a_folder_that_is_older_than_what_redis_remembers_brings_no_ended_room_back() {
    let redis = Redis::start_settled();
    let folder = tempdir().unwrap();
    let other = config(&redis.url());
    let mut config = other.clone().state_dir(folder.path());
    let mut world = World::on(vec![start(&config)], None);
    let player = seat(&mut world, "room", lasting());
    world.net.relays.push(start(&other));
    world.until(|world| world.net.relays[0].nodes().len() == 2);
    stop_first(&mut world, &mut config);
    assert_eq!(world.ask(player, |c| c.set_room_property("turn", 2)), Ok(()));
    // As if the other node had adopted it long before the first had synced its folder.
    let earlier = "redis.call('ZINCRBY', KEYS[1], -60000, redis.call('ZRANGE', KEYS[1], 0, 0)[1])";
    redis.command(&["eval", earlier, "1", "roomwire:generation_times"]);
    assert_eq!(world.ask(player, |c| c.leave()), Ok(()));
    world.until(|_| redis.command(&["hlen", "roomwire:rooms"]) == "0");
    // So many rooms end after it that its generation is forgotten.
    let fill = "for n = 1, 50000 do redis.call('ZADD', KEYS[1], 9e12, n) end";
    redis.command(&["eval", fill, "1", "roomwire:generation_times"]);
    world.until(|_| redis.command(&["hlen", "roomwire:generations"]) == "0");
    world.net.relays.push(start(&config));
    world.until(|world| world.net.rooms() == 0);
}

#[test]
#[ignore = "needs redis-server"]
fn a_lasting_room_that_has_ended_does_not_come_back_with_an_old_snapshot() {
    let mut redis = Redis::start_settled();
    let mut world = one_node(&redis);
    let player = seat(&mut world, "room", lasting());
    assert_eq!(redis.command(&["save"]), "OK");
    assert_eq!(world.ask(player, |c| c.leave()), Ok(()));
    redis.restart();
    assert_eq!(enter(&mut world, player, Join::existing("room")), Err(ErrorCode::NoSuchRoom));
    assert_eq!(journals(&redis), 0);
}

#[test]
#[ignore = "needs redis-server"]
fn a_node_with_no_folder_that_stops_while_redis_is_down_leaves_its_lasting_rooms_there() {
    let mut redis = Redis::start_settled();
    let mut config = config(&redis.url());
    let mut world = World::on(vec![start(&config)], None);
    let [a, b] = [(); 2].map(|()| seat(&mut world, "room", lasting()));
    world[a].raise(&Note(1)).unwrap();
    world.settle();
    assert_eq!(redis.command(&["save"]), "OK");
    redis.stop();
    world[a].raise(&Note(2)).unwrap();
    stop_first(&mut world, &mut config);
    redis.restart();
    world.net.relays.push(start(&config));
    world.until(|world| world[b].notes() == [1, 2]);
    assert_eq!(world[b].count(|event| *event == Event::Resumed), 1);
}

#[test]
#[ignore = "needs redis-server"]
fn a_journal_of_a_later_version_stays_in_redis() {
    let redis = Redis::start_settled();
    let mut world = one_node(&redis);
    let player = seat(&mut world, "room", lasting());
    world.remove_keeping_seat(player);
    // A full Redis takes no saved room, so the journal is what the node leaves.
    redis.command(&["config", "set", "maxmemory", "1"]);
    world.net.relays.pop().unwrap().stop().unwrap();
    redis.command(&["config", "set", "maxmemory", "0"]);
    let key = redis.command(&["keys", "roomwire:journal:*"]);
    redis.command(&["rpush", &key, "a frame of the future"]);
    world.net.relays.push(start(&config(&redis.url())));
    let joiner = world.add();
    assert_eq!(enter(&mut world, joiner, Join::or_create("room")), Err(ErrorCode::Unsupported));
    assert_eq!(journals(&redis), 1);
}

/// A way to `redis` that passes the first call of `operation` on, and breaks for good before its reply.
/// Returns its URL, and whether that has happened.
fn lose_the_reply_to(operation: &str, redis: &Redis) -> (String, Arc<AtomicBool>) {
    let redis = redis.address();
    let word = format!("\r\n{operation}\r\n");
    let is_broken = Arc::new(AtomicBool::new(false));
    let has_broken = Arc::clone(&is_broken);
    let address = listen(move |node| {
        if is_broken.load(SeqCst) {
            return Ok(());
        }
        let node = Arc::new(node);
        let (word, is_broken) = (word.clone(), Arc::clone(&is_broken));
        splice(&Arc::clone(&node), &TcpStream::connect(redis)?, move |piece| {
            if piece.windows(word.len()).any(|it| it == word.as_bytes()) {
                is_broken.store(true, SeqCst);
                let _ = node.shutdown(Shutdown::Both);
            }
        })
    });
    (format!("redis://{address}"), has_broken)
}

#[test]
#[ignore = "needs redis-server"]
fn a_room_goes_on_though_the_reply_to_its_adoption_is_lost_and_that_node_stops() {
    let redis = Redis::start_settled();
    let mut world = one_node(&redis);
    let player = seat(&mut world, "room", brief());
    let ticket = world[player].mirror().ticket().clone();
    world.remove_keeping_seat(player);
    world.net.relays.pop().unwrap().stop().unwrap();

    let (url, has_broken) = lose_the_reply_to("adopt", &redis);
    let unlucky = start(&config(&url));
    wait_until("Redis has granted the adoption", || {
        has_broken.load(SeqCst) && redis.command(&["hlen", "roomwire:saved"]) == "0"
    });
    assert_eq!(unlucky.usage().rooms, 0);
    unlucky.stop().unwrap();

    world.net.relays.push(start(&config(&redis.url())));
    world.until(|world| world.net.relays[0].room(APP, "room").is_some());
    let back = world.add();
    world.until(|world| world.ask(back, |c| c.reclaim(ticket.clone())).is_ok());
    assert_eq!(journals(&redis), 0);
}

/// A way to `redis` on which each connection carries 200 kB a second each way. Returns its URL.
fn slow_way_to(redis: &Redis) -> String {
    let redis = redis.address();
    let trickle = |piece: &[u8]| thread::sleep(Duration::from_micros(5 * piece.len() as u64));
    let address = listen(move |node| splice(&node, &TcpStream::connect(redis)?, trickle));
    format!("redis://{address}")
}

#[test]
#[ignore = "needs redis-server"]
fn a_room_that_takes_longer_to_move_than_a_heartbeat_may_is_taken_over() {
    let redis = Redis::start_settled();
    let mut world = one_node(&redis);
    let player = seat(&mut world, "room", lasting());
    for _ in 0..60 {
        let cache = Some(Cache::append());
        world[player].raise_bytes(1, vec![7; 10_000], Target::Others, cache).unwrap();
        world.settle();
    }
    world.remove_keeping_seat(player);
    world.net.relays.pop().unwrap().stop().unwrap();
    world.net.relays.push(start(&config(&slow_way_to(&redis))));
    world.until(|world| world.net.rooms() == 1);
    let visitor = world.add();
    assert_eq!(enter(&mut world, visitor, Join::existing("room")), Ok(()));
}

#[test]
#[ignore = "needs redis-server"]
fn a_restarted_node_keeps_its_folders_copy_of_a_room_that_it_had_saved_to_redis() {
    let mut redis = Redis::start_settled();
    let folder = tempdir().unwrap();
    let (url, has_fetched) = lose_the_reply_to("fetch", &redis);
    let mut config = config(&url).state_dir(folder.path());
    let mut world = World::on(vec![start(&config)], None);
    let players = [("lasting", lasting()), ("brief", brief())]
        .map(|(room, options)| seat(&mut world, room, options));
    stop_first(&mut world, &mut config);
    world.net.relays.push(start(&config));
    world.until(|_| has_fetched.load(SeqCst) || redis.command(&["hlen", "roomwire:saved"]) == "0");
    redis.restart();
    assert_eq!(world.net.rooms(), 2);
    for id in players {
        assert_eq!(world.ask(id, |c| c.set_room_property("turn", 1)), Ok(()));
    }
}

#[test]
#[ignore = "needs redis-server"]
fn a_backup_of_a_folder_does_not_replace_the_room_that_its_node_saved_later() {
    let redis = Redis::start_settled();
    let folder = tempdir().unwrap();
    let mut config = config(&redis.url()).state_dir(folder.path());
    let mut world = World::on(vec![start(&config)], None);
    let player = seat(&mut world, "room", lasting());
    let backup = crate::journal_files::copy_as_killed(folder.path());
    assert_eq!(world.ask(player, |c| c.set_room_property("turn", 2)), Ok(()));
    world.remove_keeping_seat(player);
    stop_first(&mut world, &mut config);
    world.net.relays.push(start(&config.state_dir(backup.path())));
    let visitor = world.add();
    assert_eq!(enter(&mut world, visitor, Join::existing("room")), Ok(()));
    assert_eq!(world[visitor].mirror().properties().get("turn"), Some(2));
}

#[test]
#[ignore = "needs redis-server"]
fn a_saved_room_in_an_old_snapshot_waits_for_the_folder_of_the_node_that_adopted_it() {
    let mut redis = Redis::start_settled();
    let folder = tempdir().unwrap();
    let other = config(&redis.url());
    let mut config = other.clone().state_dir(folder.path());
    let mut world = World::on(vec![start(&other)], None);
    let player = seat(&mut world, "room", lasting());
    // The snapshot has the node with the folder, which is about to stop and so adopts nothing.
    let draining = start(&config);
    draining.hub().drain();
    world.net.relays.pop().unwrap().stop().unwrap();
    assert_eq!(redis.command(&["hlen", "roomwire:saved"]), "1");
    assert_eq!(redis.command(&["save"]), "OK");
    draining.stop().unwrap();
    world.remove_keeping_seat(player);

    world.net.relays.push(start(&config));
    let player = world.add();
    assert_eq!(enter(&mut world, player, Join::existing("room")), Ok(()));
    assert_eq!(world.ask(player, |c| c.set_room_property("turn", 2)), Ok(()));
    world.remove_keeping_seat(player);
    redis.stop();
    stop_first(&mut world, &mut config);
    redis.restart();
    world.net.relays.push(start(&other));
    let visitor = world.add();
    assert_eq!(world.enter(visitor, Join::existing("room")), Err(ErrorCode::Unavailable));
    world.net.relays.push(start(&config));
    assert_eq!(enter(&mut world, visitor, Join::existing("room")), Ok(()));
    assert_eq!(world[visitor].mirror().properties().get("turn"), Some(2));
}

/// Has Redis show the only room as taken over by a live node, of which its own node knows nothing.
fn give_room_to_another_node(redis: &Redis) {
    let take_over = "
        local id = redis.call('HKEYS', 'roomwire:journals')[1]
        redis.call('ZADD', 'roomwire:leases', 9e12, 7)
        redis.call('HSET', 'roomwire:nodes', 7, 'unknown')
        redis.call('HSET', 'roomwire:rooms', id, 7)
        redis.call('HINCRBY', 'roomwire:generations', id, 1)
        local journal = redis.call('HGET', 'roomwire:journals', id)
        redis.call('HSET', 'roomwire:journals', id, (journal:gsub('^%d+', '7')))
        return 'done'";
    assert_eq!(redis.command(&["eval", take_over, "0"]), "done");
}

#[test]
#[ignore = "needs redis-server"]
fn redis_takes_no_change_from_a_node_that_has_lost_the_room_though_its_lease_holds() {
    let redis = Redis::start_settled();
    let mut world = one_node(&redis);
    let [writer, reader] = [(); 2].map(|()| seat(&mut world, "room", lasting()));
    world.settle();
    give_room_to_another_node(&redis);
    let key = redis.command(&["keys", "roomwire:journal:*"]);
    let frames = redis.command(&["llen", &key]);
    let request = world[writer].raise(&Note(1)).unwrap();
    world.until(|world| world.net.rooms() == 0 || !world[reader].notes().is_empty());
    world.until_event(writer, |event| matches!(event, Event::Reconnecting { .. }));
    assert!(world[reader].notes().is_empty() && world[writer].results(request).is_empty());
    assert_eq!((world.net.rooms(), redis.command(&["llen", &key])), (0, frames));
}

#[test]
#[ignore = "needs redis-server"]
fn a_refusal_that_waits_for_redis_is_not_given_if_the_room_has_moved() {
    let redis = Redis::start_settled();
    let proxy = Proxy::start(redis.address());
    let config = Nodes::config(&format!("redis://{}", proxy.address()));
    let mut world = World::on(vec![start(&config)], None);
    let [master, away] = [(); 2].map(|()| seat(&mut world, "room", lasting()));
    let ticket = world[away].mirror().ticket().clone();
    world.remove_keeping_seat(away);
    let back = world.add();
    world.until(|world| world[back].state() == roomwire::State::Connected);
    world.settle();

    proxy.stall();
    give_room_to_another_node(&redis);
    world[master].kick(ActorId(2)).unwrap();
    world
        .until(|world| world.net.relays[0].room(APP, "room").is_none_or(|it| it.actors.len() == 1));
    let request = world[back].reclaim(ticket).unwrap();
    for _ in 0..100 {
        world.step();
    }
    proxy.heal();
    assert_eq!(world.result(back, request), Err(ErrorCode::Unavailable));
}

#[test]
#[ignore = "needs redis-server"]
fn no_node_lists_a_change_that_redis_has_not_stored() {
    let redis = Redis::start_settled();
    let config = config(&redis.url());
    let mut world = World::on(vec![start(&config)], None);
    let player = seat(&mut world, "lasting", lasting().listed(["turn"]));
    let other = seat(&mut world, "other", brief().listed(["turn"]));
    assert_eq!(world.ask(player, |c| c.set_room_property("turn", 1)), Ok(()));
    world.net.relays.push(start(&config));
    let watchers = [0, 1].map(|node| world.add_at(node));
    for id in watchers {
        world.until(|world| world.ask(id, |c| c.watch_rooms(Filter::default())).is_ok());
    }
    let all_see = |world: &World<Nodes>, turns: [Option<u32>; 2]| {
        let seen = |id| world[id].watched_rooms().map(|room| room.properties.get("turn"));
        watchers.into_iter().all(|id: PlayerId| seen(id).eq(turns))
    };
    world.until(|world| all_see(world, [Some(1), None]));

    // A full Redis takes listings, and no frames.
    redis.command(&["config", "set", "maxmemory", "1"]);
    world[player].set_room_property("turn", 2).unwrap();
    world.until(|world| {
        world.net.relays[0].room(APP, "lasting").unwrap().properties.get("turn") == Some(2)
    });
    world[other].set_room_property("turn", 9).unwrap();
    world.until(|world| all_see(world, [Some(1), Some(9)]));
    redis.command(&["config", "set", "maxmemory", "0"]);
    world.until(|world| all_see(world, [Some(2), Some(9)]));
}

#[test]
#[ignore = "needs redis-server"]
fn the_operators_command_fails_if_redis_does_not_store_it() {
    let redis = Redis::start_settled();
    let mut world = World::on(vec![start(&Nodes::config(&redis.url()))], None);
    let [_, _, _] = [(); 3].map(|()| seat(&mut world, "room", lasting()));
    let relay = &world.net.relays[0];
    assert_eq!(relay.kick(APP, "room", ActorId(2)), Ok(()));
    redis.signal("STOP");
    assert_eq!(relay.kick(APP, "room", ActorId(3)).unwrap_err().code, ErrorCode::Unavailable);
    redis.signal("CONT");
}

#[test]
#[ignore = "needs redis-server"]
fn frames_that_wait_for_redis_count_against_the_memory_limit_and_stay_within_it() {
    const MIB: usize = 1 << 20;
    const LIMIT: usize = 24 * MIB;
    let redis = Redis::start_settled();
    let mut config = Nodes::config(&redis.url());
    config.limits.memory = LIMIT;
    let mut world = World::on(vec![start(&config)], None);
    let players: Vec<_> =
        (0..12).map(|room| seat(&mut world, &room.to_string(), brief())).collect();
    for _ in 0..18 {
        for &id in &players {
            let cache = Some(Cache::append());
            world[id].raise_bytes(1, vec![7; 60_000], Target::Others, cache).unwrap();
        }
        world.settle();
    }
    let before = world.usage().memory;
    assert!(2 * before > LIMIT, "{before}");

    redis.signal("STOP");
    let requests: Vec<_> =
        players.iter().map(|&id| world[id].set_options(lasting()).unwrap()).collect();
    let mut most = 0;
    world.until(|world| {
        most = most.max(world.usage().memory);
        let rooms = (0..players.len())
            .map(|room| world.net.relays[0].hub().operate(APP, &room.to_string()));
        rooms
            .map(|room| room.unwrap().report().unwrap())
            .all(|room| room.settings.actor_ttl > secs(3600))
    });
    redis.signal("CONT");
    world.until(|world| {
        most = most.max(world.usage().memory);
        players.iter().zip(&requests).all(|(&id, &request)| world[id].results(request) == [Ok(())])
    });
    assert!(before + 2 * MIB < most && most < LIMIT, "from {before} to {most}");
    world.until(|world| world.usage().memory < before + MIB);
}
