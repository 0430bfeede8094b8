//! How messages share writes.

use std::time::Instant;

use roomwire::{ActorId, Target};
use roomwire_protocol::{Message, RelayMessage, RoomTime};
use roomwire_tests::{Network, Note, Route, World};

use crate::{BETWEEN_PINGS, ms, secs, steady};

#[test]
fn unreliable_broadcasts_wait_for_the_window_and_share_one_write_each() {
    let mut world = World::simulated();
    let party: [_; 5] = world.party(steady());
    world.run_for(BETWEEN_PINGS);
    let writes = world.net.writes().0;
    let start = world.net.elapsed();
    for &sender in &party[1..] {
        world[sender].raise_unreliable_to(&Note(1), Target::All).unwrap();
        world[sender].flush();
        world.step();
    }
    world.until(|world| !world[party[0]].notes().is_empty());
    assert_eq!(world.net.elapsed() - start, ms(1 + 8));
    assert!(party.iter().all(|&id| world[id].notes().len() == 4));
    assert_eq!(world.net.writes().0 - writes, 5);
}

#[test]
fn anything_else_goes_out_at_once_and_takes_the_waiting_data_along() {
    let mut world = World::simulated();
    let [receiver, sender, bystander] = world.party(steady().batch_window(ms(50)));
    world.run_for(BETWEEN_PINGS);
    for (number, reliable) in [(0, true), (2, false)] {
        world[sender].raise_unreliable(&Note(number)).unwrap();
        match reliable {
            true => _ = world[sender].raise_to(&Note(number + 1), ActorId(1)).unwrap(),
            false => world[sender].raise_unreliable_to(&Note(number + 1), ActorId(1)).unwrap(),
        }
        world[sender].flush();
        world.step();
    }
    assert_eq!((world[receiver].notes(), world[bystander].notes()), (vec![0, 1, 2, 3], vec![]));
}

#[test]
fn acknowledgements_ride_on_other_traffic() {
    let mut world = World::simulated();
    let [a, b] = world.party(steady());
    world.run_for(BETWEEN_PINGS);
    let writes = world.net.writes().0;
    for number in 0..20 {
        world[[a, b][number % 2]].raise(&Note(0)).unwrap();
        world.run_for(ms(10));
    }
    assert_eq!(world.net.writes().0 - writes, 20);
    assert_eq!(world[a].stats().pending_requests, 0);
}

#[test]
fn clients_on_unequal_links_land_on_the_beat_together() {
    let mut world = World::simulated();
    let players: Vec<_> =
        (0..8).map(|n| world.add_via(Route { delay: ms(n * 11), ..Route::default() })).collect();
    for &id in players.iter() {
        world[id].join_or_create("room", steady()).unwrap();
    }
    world.run_for(secs(3));
    let writes = world.net.writes().0;
    let mut beats = 0;
    for _ in 0..10_000 {
        world.step();
        for &id in &players {
            if world[id].on_beat() {
                world[id].raise_unreliable(&Note(0)).unwrap();
                world[id].flush();
                beats += 1;
            }
        }
    }
    assert_eq!(beats, 8 * 200);
    // One write for each beat, which the pongs ride on. Off the beat it would be about five.
    let each = (world.net.writes().0 - writes) / 8;
    assert!(each <= 200 + 5, "{each}");
}

#[test]
fn a_forwarded_event_costs_at_most_16_bytes_over_its_payload() {
    let sender = ActorId(100);
    let code = 100;
    let payload = vec![0; 200];
    let time = RoomTime::from_start(secs(40 * 24 * 3600));
    let reliable = RelayMessage::Event {
        sender,
        code,
        time,
        payload: payload.clone().into(),
        cache_id: None,
        for_master: false,
    };
    let unreliable = RelayMessage::UnreliableEvent {
        sender,
        code,
        time,
        sequence: u32::MAX,
        payload: payload.into(),
    };
    assert_eq!([reliable, unreliable].map(|event| event.to_bytes().len() - 200), [11, 16]);
}

/// Nagle's algorithm would hold the second of two small writes until the first is acknowledged,
/// and Linux delays that by 40 ms. Noise only adds time, so the best third of many rounds shows it.
#[test]
fn two_small_events_back_to_back_meet_no_nagle_delay_in_either_direction() {
    let mut world = World::real();
    let [a, b] = world.party(steady());
    let mut gaps = Vec::new();
    for round in 0..60 {
        // An exchange first, as delayed acknowledgements only start on an interactive connection.
        world.settle();
        world[a].raise(&Note(2 * round)).unwrap();
        world[a].flush();
        world.until(|world| world[b].notes().last() == Some(&(2 * round)));
        let start = Instant::now();
        world[a].raise(&Note(2 * round + 1)).unwrap();
        world[a].flush();
        world.until(|world| world[b].notes().last() == Some(&(2 * round + 1)));
        gaps.push(start.elapsed());
    }
    gaps.sort();
    assert!(gaps[gaps.len() / 3] < ms(35), "{gaps:?}");
}
