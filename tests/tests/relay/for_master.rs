//! An event or call for the master belongs to the role until a master has acknowledged it.

use roomwire::{ActorId, Callee, Event, RoomOptions, Rpc, Spawn, Target};
use roomwire_tests::{Fault, Note, PlayerId, Virtual, World};
use serde::{Deserialize, Serialize};

use crate::{ms, secs, spawn, steady};

fn tell_master(world: &mut World<Virtual>, from: PlayerId, number: u32) {
    world[from].raise_to(&Note(number), Target::Master).unwrap();
}

#[test]
fn a_successor_gets_all_that_a_silent_master_had_not_acknowledged_and_nothing_else() {
    let mut world = World::simulated();
    let [master, heir, player] = world.party(steady());
    tell_master(&mut world, player, 99);
    world.until(|world| world[master].notes() == [99]);
    world.run_for(ms(5));
    world.net.inflict(master, Fault::Stall { uplink: secs(9), downlink: secs(9) });
    for number in 0..50 {
        if number == 20 {
            world.net.outage(master, secs(5));
        }
        tell_master(&mut world, player, number);
        world.run_for(ms(100));
    }
    world.until_event(master, |event| *event == Event::Resumed);
    world.settle();
    assert_eq!((world[master].notes(), world[heir].notes()), (vec![99], (0..50).collect()));
}

#[test]
fn a_master_that_wakes_after_losing_the_role_does_not_act_on_them_too() {
    let mut world = World::simulated();
    let [master, heir, player] = world.party(RoomOptions::default());
    world[master].frozen = true;
    tell_master(&mut world, player, 1);
    world[player].raise_to(&Note(2), ActorId(1)).unwrap();
    world.until(|world| world[heir].notes() == [1]);
    world[master].frozen = false;
    world.settle();
    assert_eq!((world[master].notes(), world[heir].notes()), (vec![2], vec![1]));
}

#[test]
fn one_that_the_master_was_given_and_died_on_goes_to_its_successor() {
    for answers in [false, true] {
        let mut world = World::simulated();
        let [master, heir, player] = world.party(steady());
        // Long enough for any acknowledgement to be due.
        world[master].frozen = true;
        world[player].raise_bytes(2, vec![0; 65_000], Target::Master, None).unwrap();
        tell_master(&mut world, player, 1);
        world.run_for(secs(1));
        assert_eq!(world[master].update().iter().filter_map(Event::raised::<Note>).count(), 1);
        if answers {
            world[master].set_room_property("done", 1).unwrap();
        }
        world[master].flush();
        world.run_for(ms(5));
        world.net.outage(master, secs(99));
        world.until(|world| world[heir].is_master());
        world.settle();
        let is_done = world[heir].mirror().properties().contains("done");
        assert_eq!((is_done, world[heir].notes().is_empty()), (answers, answers));
    }
}

#[test]
fn each_is_acted_on_once_when_the_role_is_handed_on_or_left_under_traffic() {
    let mut world = World::simulated();
    let masters: [_; 4] = world.party(steady());
    let player = world.join(steady());
    for id in masters {
        world.net.route(id).delay = ms(40);
    }
    for number in 0..400 {
        match number {
            50 => _ = world[masters[0]].set_master(ActorId(77)).unwrap(),
            100 => _ = world[masters[0]].set_master(ActorId(2)).unwrap(),
            150 => _ = world[masters[0]].leave().unwrap(),
            200 => _ = world[masters[1]].leave().unwrap(),
            300 => world[masters[2]].suspend(),
            _ => {}
        }
        tell_master(&mut world, player, number);
        world.run_for(ms(10));
    }
    world.settle();
    let handled = masters.map(|id| world[id].notes());
    assert_eq!(handled.concat(), (0..400).collect::<Vec<_>>());
    assert!(handled.iter().all(|notes| notes.len() > 80));
}

#[derive(Serialize, Deserialize)]
struct Knock(u32);

impl Rpc for Knock {
    const CODE: u16 = 1;
}

#[test]
fn so_does_a_call_to_the_master_or_to_the_authority_of_a_rooms_object() {
    let mut world = World::simulated();
    let [master, heir, player] = world.party(steady());
    let door = spawn(&mut world, master, Spawn::new("door", &0).owned_by_room());
    world[master].frozen = true;
    world[player].call(door, &Knock(1), Callee::Master).unwrap();
    world[player].call(door, &Knock(2), ActorId(1)).unwrap();
    world.ask(player, |client| client.call(door, &Knock(3), Callee::StateAuthority)).unwrap();
    world.net.outage(master, secs(99));
    world.until(|world| world[heir].is_master());
    world.settle();
    let knock = |event: &Event| match event {
        Event::Called(call) => call.decode().ok().map(|Knock(number)| number),
        _ => None,
    };
    assert_eq!(world[heir].log.iter().filter_map(knock).collect::<Vec<_>>(), [1, 3]);
}

#[test]
fn they_wait_in_an_empty_room_and_through_a_restart_for_the_next_master() {
    let mut world = World::simulated();
    let [master, player] = world.party(steady().empty_ttl(secs(100)).actor_ttl(secs(1)));
    world[master].frozen = true;
    tell_master(&mut world, player, 1);
    world.ask(player, |client| client.leave()).unwrap();
    world.net.outage(master, secs(99));
    world.until(|world| world.usage().actors == 0);
    world.restart_relay(secs(1));
    let next = world.join(steady());
    world.settle();
    assert_eq!(world[next].notes(), [1]);
}

#[test]
fn an_acknowledgement_does_not_leave_ahead_of_an_answer_that_has_to_wait() {
    let mut world = World::simulated();
    let [master, heir, player] = world.party(steady());
    for _ in 0..60 {
        world[master].raise_bytes(2, vec![0; 60_000], ActorId(3), None).unwrap();
    }
    tell_master(&mut world, player, 1);
    world.until(|world| world[master].notes() == [1]);
    world[master].set_room_property("done", 1).unwrap();
    world.run_for(ms(300));
    world.net.outage(master, secs(99));
    world.until(|world| world[heir].is_master());
    world.settle();
    assert!(!world[heir].mirror().properties().contains("done"));
    assert_eq!(world[heir].notes(), [1]);
}
