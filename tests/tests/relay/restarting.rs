//! Rooms that go on in the next relay.

use roomwire::{
    ActorId, Cache, ErrorCode, Event, Group, Join, Presence, RoomOptions, Spawn, State, Target,
};
use roomwire_tests::{Fault, Network, Note, PlayerId, Virtual, World};

use crate::{ms, one, secs, spawn, steady};

fn until_resumed(world: &mut World<Virtual>, id: PlayerId) {
    world.until_event(id, |event| *event == Event::Resumed);
}

fn presence_news(event: &Event) -> bool {
    matches!(
        event,
        Event::ActorInactive { .. } | Event::ActorStalled { .. } | Event::MasterChanged { .. }
    )
}

#[test]
fn numbered_events_cross_a_restart_once_and_in_order() {
    let mut world = World::simulated();
    let players: [_; 2] = world.party(RoomOptions::default());
    for id in players {
        world.net.route(id).delay = ms(40);
    }
    let mut rooms = Vec::new();
    for number in 0..300 {
        match number {
            100 => rooms = world.net.save_relay(),
            200 => world.net.restore_relay(&rooms),
            _ => {}
        }
        for id in players {
            world[id].raise(&Note(number)).unwrap();
        }
        world.run_for(ms(20));
    }
    for id in players {
        until_resumed(&mut world, id);
    }
    world.settle();
    for id in players {
        assert_eq!(world[id].notes(), Vec::from_iter(0..300));
        assert_eq!(world[id].count(|event| matches!(event, Event::Reconnecting { .. })), 1);
        assert_eq!(world[id].count(presence_news), 0);
    }
}

#[test]
fn all_that_a_room_holds_is_there_after_a_restart() {
    let mut world = World::simulated();
    let [master, guest, banned] = world.party(steady().password("pw").max_actors(5));
    assert_eq!(world.ask(master, |c| c.change_level(one("map", "docks"))), Ok(()));
    let crate_ = Spawn::new("crate", &7).properties(one("open", true)).group(Group(3));
    spawn(&mut world, guest, crate_);
    let coin = spawn(&mut world, master, Spawn::new("coin", &1).pickup().key("coin"));
    world[guest].take(coin).unwrap();
    world[guest].set_property("name", "Bo").unwrap();
    world[guest].subscribe([Group(3)]).unwrap();
    world[guest].raise_cached(&Note(1), Target::Others, Cache::keyed("k")).unwrap();
    world[master].raise_cached(&Note(2), ActorId(2), Cache::append()).unwrap();
    world[master].store_checkpoint_bytes(vec![9]).unwrap();
    let stale = world[banned].mirror().ticket().clone();
    world[master].ban(ActorId(3)).unwrap();
    world.until_disconnect(banned);
    world.settle();

    let plain = |world: &World<Virtual>| {
        let mut report = world.report();
        for actor in report.actors.values_mut() {
            actor.round_trip = None;
            actor.backlog = 0;
        }
        report
    };
    let before = plain(&world);
    world.restart_relay(secs(1));
    assert_eq!(plain(&world), before);

    let join = || Join::existing("room").password("pw");
    assert_eq!(world.enter(banned, join()), Err(ErrorCode::Banned));
    assert_eq!(world.ask(banned, |c| c.reclaim(stale)), Err(ErrorCode::Kicked));
    let late = world.add();
    assert_eq!(world.enter(late, Join::existing("room")), Err(ErrorCode::WrongPassword));
    assert_eq!(world.enter(late, join()), Ok(()));
    let again = world[late].spawn(Spawn::new("coin", &1).key("coin")).unwrap().1;
    assert_eq!(world.result(late, again), Err(ErrorCode::KeyExists));
    assert_eq!((world[late].actor(), world[late].notes()), (ActorId(4), vec![1]));
    until_resumed(&mut world, master);
    assert_eq!(world.ask(master, |c| c.set_master(ActorId(4))), Ok(()));
    world.settle();
    assert_eq!(world[late].mirror().checkpoint().unwrap().payload(), [9]);
}

#[test]
fn downtime_does_not_count_against_a_seat_but_the_time_before_it_does() {
    let mut world = World::simulated();
    world.net.step = ms(20);
    let [stays, away] = world.party(RoomOptions::default().actor_ttl(secs(40)));
    world[away].suspend();
    world.run_for(secs(15));
    world.restart_relay(secs(200));
    let left = world.until_event(stays, |event| matches!(event, Event::ActorLeft { .. }));
    assert!((ms(24_500)..ms(25_500)).contains(&left), "{left:?}");
    assert_eq!(world[stays].state(), State::InRoom);
}

#[test]
fn an_actor_that_does_not_come_back_is_inactive_after_ten_seconds() {
    let mut world = World::simulated();
    let [master, guest] = world.party(RoomOptions::default());
    world.restart_relay(ms(100));
    world.net.outage(master, secs(600));
    let waited = world.until_event(guest, presence_news);
    assert!((secs(10)..ms(10_100)).contains(&waited), "{waited:?}");
    assert!(world[guest].mirror().is_master());
    assert_eq!(world.report().actors[&ActorId(1)].presence, Presence::Inactive);
}

#[test]
fn a_room_that_holds_no_dropped_seat_survives_a_restart_too() {
    let mut world = World::simulated();
    let [player] = world.party(RoomOptions::default().actor_ttl(secs(0)));
    world.restart_relay(secs(30));
    until_resumed(&mut world, player);
}

#[test]
fn the_rooms_clock_runs_on_through_the_downtime() {
    let mut world = World::simulated();
    let [player] = world.party(steady());
    let before = world[player].room_time();
    let start = world.net.elapsed();
    world.restart_relay(secs(20));
    until_resumed(&mut world, player);
    world.run_for(secs(3));
    let shown = world[player].room_time() - before;
    let real = world.net.elapsed() - start;
    assert!(shown.abs_diff(real) < ms(10), "{shown:?} of {real:?}");
}

#[test]
fn an_empty_room_waits_out_the_rest_of_its_time() {
    let mut world = World::simulated();
    world.net.step = ms(20);
    let [player] = world.party(steady().empty_ttl(secs(30)));
    assert_eq!(world.ask(player, |c| c.leave()), Ok(()));
    world.run_for(secs(10));
    world.restart_relay(secs(100));
    let lasted = world.until(|world| world.usage().rooms == 0);
    assert!((ms(19_900)..ms(20_100)).contains(&lasted), "{lasted:?}");
}

#[test]
fn a_join_whose_answer_the_restart_lost_gets_the_same_seat() {
    let mut world = World::simulated();
    let player = world.add();
    world.until_event(player, |event| *event == Event::Connected);
    world.net.inflict(player, Fault::Stall { uplink: ms(0), downlink: secs(1) });
    let request = world[player].create_with_code(steady()).unwrap();
    world.until(|world| world.usage().actors == 1);
    let rooms = world.net.save_relay();
    world.net.inflict(player, Fault::CUT);
    world.net.restore_relay(&rooms);
    assert_eq!(world.result(player, request), Ok(()));
    assert_eq!((world.usage().rooms, world.usage().actors), (1, 1));
}

#[test]
fn rooms_past_the_next_relays_limits_are_restored_whole() {
    let mut world = World::simulated();
    let [player] = world.party(steady());
    assert_eq!(world.ask(player, |c| c.set_room_property("big", "x".repeat(5000))), Ok(()));
    let limits = &mut world.net.config.limits;
    limits.rooms = 0;
    limits.room_storage = 1000;
    world.restart_relay(ms(100));
    until_resumed(&mut world, player);
    world.assert_true_mirror(player);
    assert_eq!(world.ask(player, |c| c.set_room_property("more", 1)), Err(ErrorCode::Quota));
    assert_eq!(world.ask(player, |c| c.set_room_property("big", None::<u8>)), Ok(()));
}

#[test]
fn a_backlog_that_many_seats_share_is_saved_once() {
    let mut world = World::simulated();
    let players: [_; 20] = world.party(steady());
    for &id in players[1..].iter() {
        world[id].suspend();
    }
    let request = world[players[0]].raise_bytes(5, vec![7; 60_000], Target::Others, None).unwrap();
    assert_eq!(world.result(players[0], request), Ok(()));
    assert!((60_000..80_000).contains(&world.net.save_relay()[0].len()));
}
