//! Two builds of a game, whose states have the same fields in another order.

use roomwire::motion::Timeline;
use roomwire::{Event, Group, Join, ObjectId, Spawn, SyncMode, Transfer, payload};
use roomwire_tests::{Fault, PlayerId, Route, Udp, Virtual, World};
use serde::{Deserialize, Serialize};

use crate::{ms, secs, spawn, steady};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Ship {
    hull: u32,
    fuel: u32,
    cargo: Vec<Crate>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Crate {
    kind: u32,
    count: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct SwappedShip {
    fuel: u32,
    hull: u32,
    cargo: Vec<SwappedCrate>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct SwappedCrate {
    count: u32,
    kind: u32,
}

fn ship(fuel: u32, crates: usize) -> Ship {
    Ship { hull: 100, fuel, cargo: vec![Crate { kind: 1, count: 2 }; crates] }
}

fn swapped(fuel: u32, crates: usize) -> SwappedShip {
    SwappedShip { hull: 100, fuel, cargo: vec![SwappedCrate { kind: 1, count: 2 }; crates] }
}

/// Checks a player's newest state of the ship, and that it has misread none before.
#[track_caller]
fn assert_reads(world: &mut World<Virtual>, id: PlayerId, object: ObjectId, newest: SwappedShip) {
    world.run_for(ms(300));
    assert_eq!(world[id].mirror().object(object).unwrap().try_state(), Ok(Some(newest)));
    for event in &world[id].log {
        if let Event::ObjectState(update) = event {
            let state: SwappedShip = update.decode().unwrap();
            assert_eq!(state, swapped(state.fuel, state.cargo.len()));
        }
    }
}

#[test]
fn nested_fields_agree_live_for_late_joiners_and_in_a_saved_room() {
    for sync in [SyncMode::Unreliable, SyncMode::Reliable] {
        let mut world = World::simulated();
        let [writer, reader] = world.party(steady());
        let id = spawn(&mut world, writer, Spawn::new("ship", &ship(1, 0)).sync(sync));
        assert_reads(&mut world, reader, id, swapped(1, 0));
        world[writer].set_state(id, &ship(2, 2)).unwrap();
        assert_reads(&mut world, reader, id, swapped(2, 2));
        let late = world.join(steady());
        assert_reads(&mut world, late, id, swapped(2, 2));

        world.restart_relay(ms(100));
        let later = world.join(steady());
        assert_reads(&mut world, later, id, swapped(2, 2));
        world.until_event(writer, |event| *event == Event::Resumed);
        world[writer].set_state(id, &ship(3, 1)).unwrap();
        assert_reads(&mut world, later, id, swapped(3, 1));
    }
}

#[test]
fn the_names_come_with_a_resync_and_with_sight_of_a_group() {
    let mut world = World::simulated_with(|limits| limits.backlog = 100_000);
    let [writer, reader] = world.party(steady());
    let id = spawn(&mut world, writer, Spawn::new("ship", &ship(1, 0)).group(Group(1)));
    world[reader].subscribe([Group(1)]).unwrap();
    assert_reads(&mut world, reader, id, swapped(1, 0));
    world[reader].suspend();
    world[writer].set_state(id, &ship(2, 1)).unwrap();
    for number in 0..20 {
        world[writer].set_room_property("filler", format!("{number:20000}")).unwrap();
    }
    world.run_for(secs(1));
    world[reader].reconnect_now();
    world.until_event(reader, |event| *event == Event::Resynced);
    assert_reads(&mut world, reader, id, swapped(2, 1));
}

#[test]
fn a_new_owner_of_the_other_build_brings_its_own_names() {
    let mut world = World::simulated();
    let [first, second] = world.party(steady());
    let id = spawn(&mut world, first, Spawn::new("ship", &ship(1, 0)).transfer(Transfer::Takeover));
    assert_eq!(world.ask(second, |client| client.claim(id)), Ok(()));
    // These are the very bytes of the state before.
    world[second].set_state(id, &SwappedShip { fuel: 100, hull: 1, cargo: Vec::new() }).unwrap();
    world.run_for(ms(300));
    let seen = world[first].mirror().object(id).unwrap().state();
    assert_eq!(seen, Some(Ship { hull: 1, fuel: 100, cargo: Vec::new() }));
}

#[test]
fn a_datagram_that_overtakes_its_names_is_not_misread() {
    for (is_uplink, has_bare_state) in [(true, false), (false, false), (true, true), (false, true)]
    {
        let mut world = World::simulated();
        let [writer, reader] = [(); 2].map(|()| {
            let id = world.add_via(Route { udp: Some(Udp::default()), ..Route::default() });
            assert_eq!(world.enter(id, Join::or_create("room").options(steady())), Ok(()));
            world.until(|world| world[id].stats().on_datagrams);
            id
        });
        let id = spawn(&mut world, writer, Spawn::new("ship", &ship(0, 0)));
        match is_uplink {
            true => world.net.inflict(writer, Fault::Stall { uplink: ms(500), downlink: ms(0) }),
            false => world.net.inflict(reader, Fault::Stall { uplink: ms(0), downlink: ms(500) }),
        }
        if has_bare_state {
            // The next layout must not take the id of the one before this.
            world[writer].set_state(id, &()).unwrap();
        }
        for fuel in 1..=20 {
            world[writer].set_state(id, &ship(fuel, 1)).unwrap();
            world.run_for(ms(50));
        }
        assert_reads(&mut world, reader, id, swapped(20, 1));
    }
}

#[test]
fn a_state_with_no_names_goes_by_position_and_a_missing_name_is_an_error() {
    #[derive(Debug, Deserialize)]
    #[expect(dead_code)]
    struct Renamed {
        hull: u32,
        petrol: u32,
        cargo: Vec<Crate>,
    }
    let mut world = World::simulated();
    let [writer, reader] = world.party(steady());
    let id = spawn(&mut world, writer, Spawn::new("ship", &ship(1, 1)));
    let object = world[reader].mirror().object(id).unwrap();
    assert!(object.try_state::<Renamed>().unwrap_err().message.contains("petrol"));
    // A client that knows nothing of layouts reads and writes these bytes.
    assert_eq!(payload::decode(object.state_bytes().unwrap()), Ok(ship(1, 1)));
    world[writer].set_state_bytes(id, payload::encode_positional(&swapped(2, 1)).unwrap()).unwrap();
    assert_reads(&mut world, reader, id, swapped(2, 1));
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Spot {
    x: f32,
    y: f32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct SwappedSpot {
    y: f32,
    x: f32,
}

roomwire::interpolate!(SwappedSpot { y, x });

#[test]
fn a_timeline_reads_by_name() {
    let mut world = World::simulated();
    let [writer, reader] = world.party(steady());
    let id = spawn(&mut world, writer, Spawn::new("spot", &Spot { x: 1.0, y: 2.0 }));
    let mut timeline = Timeline::new();
    timeline.advance(&world[reader], &world[reader].log);
    assert_eq!(timeline.state(&world[reader], id), Some(SwappedSpot { x: 1.0, y: 2.0 }));
}

/// The bytes that a reader gets while ten objects move for five seconds.
fn traffic<T: Serialize>(state: impl Fn(f32) -> T) -> u64 {
    let mut world = World::simulated();
    let [writer, reader] = world.party(steady());
    let before = world[reader].stats().received.bytes;
    let ids = [(); 10].map(|()| world[writer].spawn(Spawn::new("spot", &state(0.0))).unwrap().0);
    for step in 1..=100 {
        for id in ids {
            world[writer].set_state(id, &state(step as f32)).unwrap();
        }
        world.run_for(ms(50));
    }
    world[reader].stats().received.bytes - before
}

#[test]
fn the_names_cost_less_than_a_tenth() {
    let named = traffic(|x| Spot { x, y: 0.5 });
    let bare = traffic(|x| (x, 0.5f32));
    assert!(bare < named && named < bare * 11 / 10, "{named} against {bare}");
}

#[test]
fn the_relay_counts_a_layout_as_stored() {
    let mut world = World::simulated();
    let [writer] = world.party(steady());
    let empty = world.report().stored;
    let id = spawn(&mut world, writer, Spawn::new("spot", &(1.0f32, 2.0f32)));
    let bare = world.report().stored;
    world[writer].set_state(id, &Spot { x: 1.0, y: 2.0 }).unwrap();
    world.run_for(ms(300));
    assert!(world.report().stored > bare);
    assert_eq!(world.ask(writer, |client| client.despawn(id)), Ok(()));
    assert_eq!(world.report().stored, empty);
}
