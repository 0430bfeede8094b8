//! A `Failed` names the call that it ends.

use roomwire::{ActorId, Event, Operation, Spawn, Writers};
use roomwire_tests::{Note, Player, World};

use crate::{secs, spawn, steady};

fn failures(player: &Player) -> Vec<Operation> {
    let operation = |event: &Event| match event {
        Event::Failed { operation, .. } => Some(operation.clone()),
        _ => None,
    };
    player.log.iter().filter_map(operation).collect()
}

#[test]
fn a_refusal_names_its_call() {
    let mut world = World::simulated();
    let [master, guest] = world.party(steady().room_writers(Writers::Master));
    let car = spawn(&mut world, master, Spawn::new("car", &0));
    world[guest].set_room_property("score", 1).unwrap();
    world[guest].raise_to(&Note(1), ActorId(9)).unwrap();
    world[guest].ban(ActorId(1)).unwrap();
    world[guest].take(car).unwrap();
    world[guest].spawn(Spawn::new("flag", &0).owned_by_room()).unwrap();
    world.settle();
    let named: Vec<_> = failures(&world[guest]).iter().map(Operation::to_string).collect();
    let expected = [
        r#"write of ["score"] to the room"#,
        "raise of event 1",
        "ban of actor 1",
        "take of object 1.1",
        r#"spawn of a "flag""#,
    ];
    assert_eq!(named, expected);
}

#[test]
fn so_does_each_request_that_a_lost_connection_ends() {
    let mut world = World::simulated();
    let player = world.add();
    world.net.outage(player, secs(600));
    world[player].join("room").unwrap();
    world[player].raise(&Note(1)).unwrap();
    world[player].list_rooms().unwrap();
    world.until_disconnect(player);
    let expected = [Operation::Join, Operation::Raise(1), Operation::ListRooms];
    assert_eq!(failures(&world[player]), expected);
}
