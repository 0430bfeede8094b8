//! Properties: patches, compare-and-swap, permissions, and sending only what changed.

use roomwire::{ErrorCode, Event, Owner, Properties, Value, Writers};
use roomwire_tests::World;
use serde::{Deserialize, Serialize};

use crate::{nested, one, steady};

#[test]
fn a_write_shows_in_the_authors_mirror_only_with_its_echo_and_nil_deletes() {
    let mut world = World::simulated();
    let [a, b] = world.party(steady());
    let request = world[a].write(Owner::Room, one("map", "docks").with("round", 1)).unwrap();
    assert!(world[a].mirror().properties().is_empty());
    world.result(a, request).unwrap();
    assert_eq!(world[a].mirror().property("map"), Some("docks".to_owned()));

    world.ask(b, |client| client.set_room_property("map", None::<String>)).unwrap();
    world.settle();
    assert_eq!(world[a].mirror().properties(), &one("round", 1));
    let deletion = one("map", Value::Nil);
    let by_b = Some(world[b].actor());
    assert_eq!(world[a].count(|event| matches!(event, Event::RoomProperties { changed, author, .. } if *changed == deletion && *author == by_b)), 1);
}

#[test]
fn of_two_actors_swapping_one_key_together_one_wins_and_all_agree() {
    let mut world = World::real();
    let party @ [a, b, _] = world.party(steady());
    for round in 0..50 {
        let key = format!("flag {round}");
        let requests = [a, b].map(|id| {
            let request = world[id]
                .write_if(Owner::Room, one(&key, id.0 as u32), one(&key, Value::Nil))
                .unwrap();
            world[id].flush();
            request
        });
        let winner = match (world.result(a, requests[0]), world.result(b, requests[1])) {
            (Ok(()), Err(ErrorCode::Conflict)) => a,
            (Err(ErrorCode::Conflict), Ok(())) => b,
            results => panic!("{results:?}"),
        };
        assert_eq!(world.report().properties.get(&key), Some(winner.0));
    }
    world.settle();
    for id in party {
        world.assert_true_mirror(id);
    }
}

#[test]
fn a_conditional_write_takes_all_keys_or_none_and_one_equals_one_point_zero() {
    let mut world = World::simulated();
    let a = world.join(steady());
    world.ask(a, |client| client.write(Owner::Room, one("x", 1).with("y", 2))).unwrap();
    let mut swap = |expect| {
        world.ask(a, |client| client.write_if(Owner::Room, one("x", 5).with("z", 6), expect))
    };
    assert_eq!(swap(one("x", 1).with("y", 3)), Err(ErrorCode::Conflict));
    assert_eq!(swap(one("y", Value::Nil)), Err(ErrorCode::Conflict));
    assert_eq!(swap(one("x", 1.0).with("y", 2).with("z", Value::Nil)), Ok(()));
    assert_eq!(world.report().properties, one("x", 5).with("y", 2).with("z", 6));
}

#[test]
fn the_relay_enforces_who_writes_what() {
    for (writers, master_writes_actors) in [(Writers::Anyone, false), (Writers::Master, true)] {
        let mut world = World::simulated();
        let [master, guest] =
            world.party(steady().room_writers(writers).master_writes_actors(master_writes_actors));
        let of_master = Owner::from(world[master].actor());
        let of_guest = Owner::from(world[guest].actor());
        let mut may =
            |id, owner: Owner| match world.ask(id, |client| client.write(owner, one("k", 1))) {
                Err(code) => {
                    assert_eq!(code, ErrorCode::Forbidden);
                    false
                }
                Ok(()) => true,
            };
        assert!(may(master, Owner::Room) && may(master, of_master) && may(guest, of_guest));
        assert!(!may(guest, of_master));
        assert_eq!(may(guest, Owner::Room), writers == Writers::Anyone);
        assert_eq!(may(master, of_guest), master_writes_actors);
    }
}

#[test]
fn repeating_a_value_sends_nothing_until_something_may_have_changed_it() {
    let mut world = World::simulated_with(|limits| limits.room_storage = 1000);
    let [master, guest] = world.party(steady().master_writes_actors(true));
    let actor = world[guest].actor();
    let sends = |world: &mut World<_>, value: &str| {
        let sent = world[guest].set_property("team", value).unwrap().is_some();
        world.settle();
        sent
    };
    assert!(sends(&mut world, "red") && !sends(&mut world, "red") && sends(&mut world, "blue"));

    world.ask(master, |client| client.write(actor, one("team", "green"))).unwrap();
    world.settle();
    assert!(sends(&mut world, "blue"), "after someone else's write");
    world
        .ask(guest, |client| client.set_properties_if(one("team", "gold"), one("team", "blue")))
        .unwrap();
    assert!(sends(&mut world, "blue"), "after a conditional write");

    let too_much = "x".repeat(2000);
    assert!(sends(&mut world, &too_much) && sends(&mut world, &too_much), "after a refusal");
    assert_eq!(world.report().actors[&actor].properties, one("team", "blue"));
}

#[test]
fn properties_read_back_as_the_games_own_types() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    enum Weapon {
        Rifle { rounds: u8 },
    }
    let mut world = World::simulated();
    let [a, b] = world.party(steady());
    world[a].set_property("weapon", Weapon::Rifle { rounds: 30 }).unwrap();
    world[a].set_properties(one("from_javascript", 3.0).with("huge", u64::MAX)).unwrap();
    world.settle();

    let seen: &Properties = world[b].mirror().actor(world[a].actor()).unwrap().properties();
    assert_eq!(seen.get("weapon"), Some(Weapon::Rifle { rounds: 30 }));
    assert_eq!((seen.get("from_javascript"), seen.get("huge")), (Some(3u8), Some(u64::MAX)));
    assert_eq!(seen.get::<bool>("weapon"), None);
    assert!(seen.try_get::<bool>("weapon").unwrap_err().message.contains("\"weapon\""));
}

#[test]
fn a_property_nested_exactly_to_the_limit_decodes_inside_a_join_snapshot() {
    let mut world = World::real();
    let a = world.join(steady());
    world.ask(a, |client| client.set_property("deep", nested(16))).unwrap();
    world.ask(a, |client| client.set_room_property("deep", nested(16))).unwrap();
    let late = world.join(steady());
    assert_eq!(world[late].mirror().properties(), &one("deep", nested(16)));
    world.assert_true_mirror(late);
}
