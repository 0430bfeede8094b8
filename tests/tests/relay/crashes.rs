//! The journal, on a virtual disk: kills, power cuts, and disks that fail.

use roomwire::{ActorId, ErrorCode, Event, Filter, Join, Presence, RoomOptions, Spawn, State};
use roomwire_protocol::{ClientMessage, Message};
use roomwire_tests::{
    DiskFault, Network, Note, PlayerId, RawClient, Route, Udp, Virtual, VirtualDisk, World,
};

use crate::{ms, one, secs, spawn, state_of, steady};

pub(crate) fn lasting() -> RoomOptions {
    steady().actor_ttl(secs(2 * 3600))
}

pub(crate) fn disk(world: &World<Virtual>) -> VirtualDisk {
    world.net.disk().unwrap().clone()
}

pub(crate) fn kill(world: &mut World<Virtual>) {
    world.kill_and_recover_relay(ms(100));
}

pub(crate) fn cut_power(world: &mut World<Virtual>) {
    world.net.kill_relay_after(0);
    disk(world).cut_power(None);
    kill(world);
}

pub(crate) fn until_resumed(world: &mut World<Virtual>, players: &[PlayerId]) {
    for &id in players {
        world.until_event(id, |event| *event == Event::Resumed);
    }
    world.settle();
}

#[test]
fn numbered_events_cross_kills_once_and_in_order() {
    let mut world = World::journalled();
    let players: [_; 2] = world.party(steady());
    for id in players {
        world.net.route(id).delay = ms(40);
    }
    for number in 0..600 {
        if number % 100 == 50 {
            kill(&mut world);
        }
        for id in players {
            world[id].raise(&Note(number)).unwrap();
        }
        world.run_for(ms(20));
    }
    until_resumed(&mut world, &players);
    for id in players {
        assert_eq!(world[id].notes(), Vec::from_iter(0..600));
        assert_eq!(world[id].stats().resyncs, 0);
    }
}

#[test]
fn a_lasting_room_keeps_through_a_power_cut_what_it_has_just_acknowledged() {
    let mut world = World::journalled();
    let players: [_; 2] = world.party(lasting());
    assert_eq!(world.ask(players[0], |c| c.set_room_property("turn", 7)), Ok(()));
    cut_power(&mut world);
    assert_eq!(world.report().properties, one("turn", 7));
    until_resumed(&mut world, &players);
}

#[test]
fn another_room_goes_on_after_a_power_cut_if_it_had_been_quiet_for_a_second() {
    let mut world = World::journalled();
    let players: [_; 2] = world.party(steady());
    assert_eq!(world.ask(players[0], |c| c.set_room_property("turn", 7)), Ok(()));
    world.run_for(ms(1010));
    cut_power(&mut world);
    until_resumed(&mut world, &players);
    assert_eq!(world.report().properties, one("turn", 7));
}

#[test]
fn a_room_that_has_lost_what_a_client_saw_ends_and_its_games_are_told() {
    let mut world = World::journalled();
    let [sender, receiver, bystander] = world.party(steady());
    world.run_for(secs(3));
    world.net.hub().sync_journal();
    world[sender].raise_to(&Note(1), ActorId(2)).unwrap();
    world.until(|world| world[receiver].notes() == [1]);
    world.net.outage(receiver, secs(3));
    cut_power(&mut world);
    world.until_event(bystander, |event| *event == Event::Resumed);
    for id in [receiver, sender, bystander] {
        assert_eq!(world.until_disconnect(id), ErrorCode::RoomFailed);
    }
}

#[test]
fn a_lost_acknowledgement_ends_the_room_too() {
    let mut world = World::journalled();
    let [player] = world.party(steady());
    world.run_for(secs(3));
    world.net.hub().sync_journal();
    assert_eq!(world.ask(player, |c| c.subscribe([roomwire::Group(1)])), Ok(()));
    cut_power(&mut world);
    assert_eq!(world.until_disconnect(player), ErrorCode::RoomFailed);
    assert_eq!(world.usage().rooms, 0);
}

#[test]
fn on_a_failing_disk_a_lasting_room_waits_and_others_play_on() {
    for fault in [DiskFault::Full(10), DiskFault::SyncFails] {
        let mut world = World::journalled();
        let [writer, reader] = world.party(lasting());
        let other = world.add();
        assert_eq!(world.enter(other, Join::or_create("quick")), Ok(()));
        disk(&world).set_fault(fault);
        let request = world[writer].raise(&Note(1)).unwrap();
        world.run_for(secs(30));
        assert_eq!(world[writer].results(request), []);
        assert!(world[reader].notes().is_empty());
        assert_eq!(world.ask(other, |c| c.set_room_property("goes", "on")), Ok(()));
        assert!(world.net.hub().readiness().is_err());

        disk(&world).set_fault(DiskFault::None);
        assert_eq!(world.result(writer, request), Ok(()));
        world.until(|world| world[reader].notes() == [1] && world.net.hub().readiness().is_ok());
        world.run_for(ms(1010));
        cut_power(&mut world);
        let quick = world.net.hub().room(roomwire_tests::APP, "quick").unwrap();
        assert_eq!(quick.properties, one("goes", "on"));
    }
}

#[test]
fn a_room_that_played_on_with_a_full_disk_does_not_come_back_stale() {
    let mut world = World::journalled();
    let [player] = world.party(steady());
    disk(&world).set_fault(DiskFault::Full(0));
    assert_eq!(world.ask(player, |c| c.set_room_property("turn", 7)), Ok(()));
    world.net.kill_relay_after(0);
    disk(&world).set_fault(DiskFault::None);
    kill(&mut world);
    assert_eq!(world.until_disconnect(player), ErrorCode::RoomGone);
    assert_eq!(world.net.hub().readiness(), Ok(()));
}

#[test]
fn a_join_sent_behind_a_leave_is_answered_after_it() {
    let mut world = World::journalled();
    let [player, _] = world.party(lasting());
    world[player].leave().unwrap();
    assert_eq!(world.enter(player, Join::or_create("next")), Ok(()));
    assert_eq!((world[player].state(), world[player].stats().reconnects), (State::InRoom, 0));
}

#[test]
fn a_seat_s_time_runs_while_a_relay_does_and_the_clock_runs_always() {
    let mut world = World::journalled();
    let [stays, away] = world.party(steady().actor_ttl(secs(600)));
    world.remove_keeping_seat(away);
    world.net.step = ms(200);
    for _ in 0..2 {
        world.run_for(secs(200));
        world.net.kill_relay_after(0);
        world.run_for(secs(250));
        world.net.recover_relay();
    }
    let age = world.net.hub().rooms(None, 1)[0].age;
    assert!(age.abs_diff(world.net.elapsed()) < ms(500), "the clock shows {age:?}");
    world.run_for(secs(190));
    assert_eq!(world.report().actors[&ActorId(2)].presence, Presence::Inactive);
    // A crash may forget the last half minute.
    world.run_for(secs(75));
    assert_eq!(world.report().actors.len(), 1);
    assert_eq!(world[stays].state(), State::InRoom);
}

#[test]
fn a_restarted_game_moves_its_object_on_from_where_a_crash_left_it() {
    let mut world = World::journalled();
    let [watcher, mover] = world.party(steady());
    let object = spawn(&mut world, mover, Spawn::new("ball", &0u32));
    for state in 1..=30u32 {
        world[mover].set_state(object, &state).unwrap();
        world.run_for(ms(50));
    }
    let ticket = world[mover].mirror().ticket().clone();
    world.net.kill_relay_after(0);
    world.remove_keeping_seat(mover);
    kill(&mut world);
    let restarted = world.add();
    assert_eq!(world.ask(restarted, |c| c.reclaim(ticket)), Ok(()));
    until_resumed(&mut world, &[watcher]);
    world.assert_true_mirror(watcher);
    world[restarted].set_state(object, &99u32).unwrap();
    world.until(|world| state_of(world, watcher, object) == Some(99));
}

#[test]
fn a_lasting_room_shows_no_movement_whose_start_is_not_on_the_disk() {
    let mut world = World::journalled();
    let [mover] = world.party(lasting());
    let watcher = world.add_via(Route { udp: Some(Udp::default()), ..Route::default() });
    assert_eq!(world.enter(watcher, Join::existing("room")), Ok(()));
    let object = spawn(&mut world, mover, Spawn::new("ball", &0u32));
    world.until(|world| world[watcher].stats().on_datagrams);
    disk(&world).set_fault(DiskFault::SyncFails);
    for state in 1..=10u32 {
        world[mover].set_state(object, &state).unwrap();
        world.run_for(ms(50));
    }
    assert_eq!(state_of(&world, watcher, object), Some(0));
    disk(&world).set_fault(DiskFault::None);
    world.until(|world| state_of(world, watcher, object) == Some(10));
}

#[test]
fn no_seat_of_a_lasting_room_expires_while_its_player_cannot_return() {
    for is_killed in [false, true] {
        let mut world = World::journalled();
        let [writer, away] = world.party(lasting());
        let ticket = world[away].mirror().ticket().clone();
        world.remove_keeping_seat(away);
        world.run_for(secs(1));
        disk(&world).set_fault(DiskFault::Full(0));
        world[writer].set_room_property("turn", 2).unwrap();
        world.run_for(secs(1));
        world.remove_keeping_seat(writer);
        world.net.step = secs(60);
        world.run_for(secs(5 * 3600));
        if is_killed {
            // That is enough to note the time, and too little for the room.
            disk(&world).set_fault(DiskFault::Full(100));
            world.run_for(secs(120));
            world.net.kill_relay_after(0);
        }
        disk(&world).set_fault(DiskFault::None);
        if is_killed {
            kill(&mut world);
        }
        world.run_for(secs(600));
        world.net.step = ms(1);
        let back = world.add();
        assert_eq!(world.ask(back, |c| c.reclaim(ticket)), Ok(()));
        let unacknowledged = (!is_killed).then(|| one("turn", 2));
        assert_eq!(*world[back].mirror().properties(), unacknowledged.unwrap_or_default());
    }
}

#[test]
fn a_room_that_played_on_unwritten_is_not_continued_although_no_file_could_be_made() {
    for first in [DiskFault::Full(0), DiskFault::OutOfFiles] {
        let mut world = World::journalled();
        let [player] = world.party(steady());
        world.run_for(secs(3));
        disk(&world).set_fault(first);
        assert_eq!(world.ask(player, |c| c.set_room_property("turn", 2)), Ok(()));
        disk(&world).set_fault(DiskFault::OutOfFiles);
        world.run_for(secs(3));
        world.net.kill_relay_after(0);
        disk(&world).set_fault(DiskFault::None);
        kill(&mut world);
        assert_eq!(world.usage().rooms, 0, "{first:?}");
        assert_eq!(world.until_disconnect(player), ErrorCode::RoomGone);
    }
}

#[test]
fn the_operator_is_not_told_of_a_kick_that_a_full_disk_cannot_keep() {
    let mut world = World::journalled();
    let [writer, _] = world.party(lasting());
    disk(&world).set_fault(DiskFault::Full(0));
    world[writer].set_room_property("turn", 2).unwrap();
    world.run_for(secs(1));
    let room = world.net.hub().operate(roomwire_tests::APP, "room").unwrap();
    assert_eq!(room.kick(ActorId(2)).unwrap_err().code, ErrorCode::Unavailable);
    assert_eq!(world.report().actors.len(), 2);
}

#[test]
fn a_refusal_waits_for_the_change_that_it_tells_of() {
    let mut world = World::journalled();
    let [_, away] = world.party(lasting());
    let ticket = world[away].mirror().ticket().clone();
    world.remove_keeping_seat(away);
    let back = world.add();
    world.run_for(secs(1));
    let request = world[back].reclaim(ticket).unwrap();
    world.update();
    // The kick comes just ahead of the reclaim, and after this step's sync.
    world.net.hub().operate(roomwire_tests::APP, "room").unwrap().kick(ActorId(2)).unwrap();
    assert_eq!(world.result(back, request), Err(ErrorCode::Kicked));
    cut_power(&mut world);
    assert_eq!(world.report().actors.len(), 1);
}

#[test]
fn a_loss_is_still_noticed_after_a_later_restart() {
    let mut world = World::journalled();
    let [player] = world.party(steady());
    world.run_for(secs(3));
    world.net.hub().sync_journal();
    assert_eq!(world.ask(player, |c| c.set_room_property("turn", 7)), Ok(()));
    world.net.outage(player, secs(3));
    cut_power(&mut world);
    world.run_for(ms(100));
    assert!(world.net.stop_relay());
    world.net.recover_relay();
    assert_eq!(world.until_disconnect(player), ErrorCode::RoomFailed);
    assert_eq!(world.usage().rooms, 0);
}

#[test]
fn after_a_kill_no_clients_word_ends_a_room() {
    let mut world = World::journalled();
    let [stays, liar] = world.party(steady());
    let ticket = world[liar].mirror().ticket().clone();
    world.remove_keeping_seat(liar);
    kill(&mut world);
    let resume = ClientMessage::Resume {
        ticket,
        incarnation: 1,
        attempt: 2,
        received: 1000,
        cache_seen: 0,
        acknowledged: Some(1000),
    };
    let mut socket = world.net.socket(liar);
    socket.send([RawClient::hello().to_bytes(), resume.to_bytes()].concat());
    world.run_for(secs(1));
    let answers: Vec<_> = std::iter::from_fn(|| socket.receive()).collect();
    assert!(answers.len() >= 2, "it is welcomed, and then refused");
    until_resumed(&mut world, &[stays]);
    assert_eq!(world.ask(stays, |c| c.set_room_property("turn", 1)), Ok(()));
}

#[test]
fn a_loss_is_still_noticed_after_a_kill_that_follows_the_power_cut_at_once() {
    let mut world = World::journalled();
    let [player] = world.party(steady());
    world.run_for(secs(3));
    world.net.hub().sync_journal();
    assert_eq!(world.ask(player, |c| c.set_room_property("turn", 7)), Ok(()));
    cut_power(&mut world);
    kill(&mut world);
    assert_eq!(world.until_disconnect(player), ErrorCode::RoomFailed);
}

#[test]
fn a_random_join_passes_over_a_room_that_waits_for_the_disk() {
    let mut world = World::journalled();
    let [writer, _] = world.party(lasting());
    disk(&world).set_fault(DiskFault::Full(0));
    world[writer].set_room_property("turn", 2).unwrap();
    world.run_for(secs(1));
    let [host, joiner] = [(); 2].map(|()| world.add());
    assert_eq!(world.enter(joiner, Join::random(Filter::default())), Err(ErrorCode::Unavailable));
    assert_eq!(world.enter(host, Join::create("quick")), Ok(()));
    assert_eq!(world.enter(joiner, Join::random(Filter::default())), Ok(()));
    assert_eq!(world[joiner].mirror().name(), "quick");
}

#[test]
fn the_lobby_shows_nothing_of_a_lasting_room_before_it_is_stored() {
    let mut world = World::journalled();
    let [writer] = world.party(lasting().listed(["turn"]));
    assert_eq!(world.ask(writer, |c| c.set_room_property("turn", 1)), Ok(()));
    let [watcher, maker] = [(); 2].map(|()| world.add());
    assert_eq!(world.ask(watcher, |c| c.watch_rooms(Filter::default())), Ok(()));
    let turns = |world: &World<Virtual>| -> Vec<Option<u32>> {
        world[watcher].watched_rooms().map(|room| room.properties.get("turn")).collect()
    };
    disk(&world).set_fault(DiskFault::SyncFails);
    world[writer].set_room_property("turn", 2).unwrap();
    world[maker].create("the next", lasting()).unwrap();
    world.run_for(secs(5));
    assert_eq!((world.usage().rooms, turns(&world)), (2, vec![Some(1)]));
    disk(&world).set_fault(DiskFault::None);
    world.until(|world| turns(world) == [Some(2), None]);
}

#[test]
fn a_restart_just_after_a_long_outage_does_not_inherit_its_backoff() {
    let mut world = World::journalled();
    let [player] = world.party(steady());
    world.net.kill_relay_after(0);
    world.run_for(secs(10));
    world.net.recover_relay();
    until_resumed(&mut world, &[player]);
    world.forget();
    world.net.hub().begin_restart();
    world.run_for(ms(10));
    world.net.recover_relay();
    let waited = world.until_event(player, |event| *event == Event::Resumed);
    assert!(waited < ms(500), "{waited:?}");
}

fn eight_rooms(world: &mut World<Virtual>) -> [PlayerId; 8] {
    std::array::from_fn(|room| {
        let player = world.add();
        assert_eq!(world.enter(player, Join::create(room.to_string()).options(steady())), Ok(()));
        player
    })
}

/// Has all of them write in the same step.
fn set_turns(world: &mut World<Virtual>, players: [PlayerId; 8], turn: i32) {
    let requests = players.map(|id| world[id].set_room_property("turn", turn).unwrap());
    for (id, request) in players.into_iter().zip(requests) {
        assert_eq!(world.result(id, request), Ok(()));
    }
}

fn turns_after_a_kill(world: &World<Virtual>) -> [Option<i32>; 8] {
    let hub = world.net.recover_copy();
    std::array::from_fn(|room| {
        hub.room(roomwire_tests::APP, &room.to_string())?.properties.get("turn")
    })
}

#[test]
fn rooms_that_are_due_together_share_a_write_and_acknowledge_only_after_it() {
    let mut world = World::journalled();
    let players = eight_rooms(&mut world);
    let writes = |world: &World<Virtual>| world.net.hub().journal().unwrap().writes;
    let before = writes(&world);
    for turn in 0..100 {
        set_turns(&mut world, players, turn);
        assert_eq!(turns_after_a_kill(&world), [Some(turn); 8]);
    }
    // The virtual relay prepares a random part of its rooms.
    assert!(writes(&world) - before < 700, "{} writes", writes(&world) - before);
}

#[test]
fn every_room_of_a_shared_write_that_failed_is_written_again() {
    let mut world = World::journalled();
    let players = eight_rooms(&mut world);
    for turn in 0..20 {
        disk(&world).set_fault(DiskFault::Full(0));
        set_turns(&mut world, players, turn);
        disk(&world).set_fault(DiskFault::None);
        world.until(|world| world.net.hub().readiness().is_ok());
        assert_eq!(turns_after_a_kill(&world), [Some(turn); 8]);
    }
}
