//! The room's clock, and measurements of the link.

use std::time::Duration;

use roomwire::{Join, LinkConditions, RoomOptions, State};
use roomwire_tests::{Network, Note, PlayerId, Route, Virtual, World};

use crate::{ms, secs, steady};

fn join_over(world: &mut World<Virtual>, conditions: LinkConditions) -> PlayerId {
    let id = world.add_via(Route { conditions: Some(conditions), ..Route::default() });
    world.enter(id, Join::or_create("room").options(steady())).unwrap();
    id
}

#[test]
fn room_clocks_agree_over_jittery_links_and_never_run_backwards() {
    let mut world = World::simulated();
    let near = world.join(steady());
    world.run_for(secs(3));
    let far = join_over(&mut world, LinkConditions::CELLULAR);
    let mut last = world[far].room_time();
    for millis in 0..30_000 {
        world.step();
        let time = world[far].room_time();
        let truth = world[near].room_time();
        assert!(time >= std::mem::replace(&mut last, time));
        assert!(
            millis < 3000 || time.since_start().abs_diff(truth.since_start()) <= ms(12),
            "{time:?}, {truth:?}"
        );
    }
}

#[test]
fn nothing_breaks_when_the_relay_and_a_room_are_fifty_days_old() {
    const FIFTY_DAYS: Duration = Duration::from_secs(50 * 24 * 3600);
    let mut world = World::simulated_with(|limits| limits.client.ttl = 2 * FIFTY_DAYS);
    world.net.skip(FIFTY_DAYS);
    let founder = world.join(RoomOptions::default().empty_ttl(2 * FIFTY_DAYS));
    world.remove(founder);
    world.run_for(ms(10));
    world.net.skip(FIFTY_DAYS);

    let [a, b] = world.party(RoomOptions::default());
    let mut position = roomwire::motion::SnapshotBuffer::<f64>::new();
    let start = world.net.elapsed();
    for _ in 0..20_000 {
        if world[a].on_beat() {
            let millis = (world.net.elapsed() - start).as_millis() as u32;
            world[a].raise_unreliable(&Note(millis)).unwrap();
        }
        world.step();
        let now = world[b].room_time();
        for raised in world[b].raised() {
            position.push(raised.time, now, raised.decode::<Note>().unwrap().0.into())
        }
        world[b].log.clear();
        position.sample(now);
    }
    assert!(world[b].room_time().since_start() > FIFTY_DAYS);
    let behind = 20_000.0 - position.sample(world[b].room_time()).unwrap();
    assert!((100.0..125.0).contains(&behind), "{behind}");
    assert_eq!(
        (world[a].state(), world[a].mirror().is_master(), world[a].stats().reconnects),
        (State::InRoom, true, 0)
    );
}

#[test]
fn the_statistics_measure_each_preset() {
    for (conditions, round_trip, jitter) in [
        (LinkConditions::WIFI, 8..14, 0..5),
        (LinkConditions::CELLULAR, 90..112, 3..20),
        (LinkConditions::CONGESTED, 135..190, 10..50),
    ] {
        let mut world = World::simulated();
        let id = join_over(&mut world, conditions);
        world.run_for(secs(30));
        let stats = world[id].stats();
        assert!(
            round_trip.contains(&stats.round_trip.as_millis())
                && jitter.contains(&stats.jitter.as_millis()),
            "{stats:?}"
        );
    }
}

#[test]
fn the_statistics_count_every_byte_that_the_relay_wrote() {
    let mut world = World::simulated();
    let id = world.join(steady());
    let before = world[id].stats();
    world
        .ask(id, |client| client.raise_bytes(1, vec![0; 1000], roomwire::Target::All, None))
        .unwrap();
    let after = world[id].stats();
    assert_eq!(after.received.bytes, world.net.writes().1);
    assert!((1000..1030).contains(&(after.sent.bytes - before.sent.bytes)));
    assert!(
        after.sent.messages > before.sent.messages
            && after.received.messages >= before.received.messages + 2
    );
}
