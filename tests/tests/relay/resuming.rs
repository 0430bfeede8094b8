//! Dropping and coming back, on a virtual clock.

use std::collections::BTreeMap;

use roomwire::{ActorId, ErrorCode, Event, Join, LeaveReason, RoomOptions, State, Target};
use roomwire_relay::{Limits, Usage};
use roomwire_tests::{Fault, Note, PlayerId, Route, World};

use crate::{BETWEEN_PINGS, ms, one, secs, steady};

#[test]
fn a_cut_at_any_byte_of_a_session_loses_and_doubles_nothing() {
    for uplink in [true, false] {
        let mut cuts = 0;
        for after in 0..900 {
            let mut world = World::simulated();
            world.net.step = ms(20);
            let host = world.join(steady());
            let guest = world.add();
            world.until(|world| world[guest].state() == State::Connected);
            world.net.inflict(
                guest,
                Fault::Break { uplink, after, client_notices: true, relay_notices: after % 2 == 0 },
            );
            world[guest].join("room").unwrap();
            for number in 0..10 {
                world[guest].raise_to(&Note(number), Target::All).unwrap();
                world.step();
            }
            let refused = world[guest].kick(ActorId(1)).unwrap();
            assert_eq!(world.result(guest, refused), Err(ErrorCode::Forbidden));
            world.settle();

            for id in [host, guest] {
                assert_eq!(world[id].notes(), (0..10).collect::<Vec<_>>(), "cut after {after}");
            }
            assert_eq!(world.usage().actors, 2);
            cuts += world[guest].stats().reconnects;
        }
        assert!((150..900).contains(&cuts), "the cuts span the whole session, and no more: {cuts}");
    }
}

#[test]
fn a_seat_is_held_for_the_actor_ttl_and_the_room_for_its_empty_ttl() {
    let mut world = World::simulated();
    let [host, guest] = world.party(steady().actor_ttl(secs(7)).empty_ttl(secs(4)));
    world[guest].suspend();
    let held = world.until_event(host, |event| {
        matches!(event, Event::ActorLeft { reason: LeaveReason::Expired, .. })
    });
    assert!((secs(7)..ms(7010)).contains(&held), "{held:?}");
    world[guest].reconnect_now();
    assert_eq!(world.until_disconnect(guest), ErrorCode::SeatExpired);

    world.ask(host, |client| client.set_room_property("saved", 1)).unwrap();
    world.ask(host, |client| client.leave()).unwrap();
    world.run_for(secs(3));
    world.enter(guest, Join::existing("room")).unwrap();
    assert_eq!(
        (world[guest].mirror().properties(), world[guest].mirror().is_master()),
        (&one("saved", 1), true)
    );
    world.ask(guest, |client| client.leave()).unwrap();
    let stayed = world.until(|world| world.usage().rooms == 0);
    assert!((ms(3990)..ms(4010)).contains(&stayed), "{stayed:?}");
}

#[test]
fn a_seat_whose_join_was_never_acknowledged_expires_after_ten_seconds() {
    let mut world = World::simulated();
    let guest = world.add();
    world.run_for(BETWEEN_PINGS);
    world.net.inflict(
        guest,
        Fault::Break { uplink: false, after: 1, client_notices: false, relay_notices: true },
    );
    // Its next ping is then due, and goes out behind the join. That confirms nothing.
    world.net.skip(secs(1));
    world[guest].join_or_create("room", RoomOptions::turn_based()).unwrap();
    world[guest].flush();
    world.until(|world| world.usage().actors == 1);
    world[guest].frozen = true;
    let held = world.until(|world| world.usage() == Usage::default());
    assert!((secs(10)..ms(10_010)).contains(&held), "{held:?}");
}

#[test]
fn a_lost_reply_to_a_create_returns_the_same_room() {
    for join in [Join::with_code(), Join::create("room")] {
        let mut world = World::simulated();
        let host = world.add();
        world.run_for(BETWEEN_PINGS);
        world.net.inflict(
            host,
            Fault::Break { uplink: false, after: 1, client_notices: true, relay_notices: true },
        );
        assert_eq!(world.enter(host, join), Ok(()));
        assert_eq!(
            (world.usage().rooms, world[host].actor(), world[host].stats().reconnects),
            (1, ActorId(1), 1)
        );
    }
}

#[test]
fn a_restarted_game_reclaims_its_seat_in_a_closed_and_full_room_and_the_old_one_is_replaced() {
    let mut world = World::simulated();
    let [host, old] = world.party(steady().max_actors(2).password("x"));
    world.ask(host, |client| client.set_options(steady().open(false))).unwrap();
    world[old].raise_unreliable(&Note(1)).unwrap();
    world.ask(old, |client| client.set_property("score", 9)).unwrap();
    let stored = world[old].mirror().ticket().to_string();
    world[old].suspend();

    let new = world.add();
    world
        .ask(new, |client| client.reclaim(format!("\u{feff}{stored}\r\n").parse().unwrap()))
        .unwrap();
    world[new].raise_unreliable(&Note(2)).unwrap();
    world.settle();
    assert_eq!(
        (world[new].actor(), world[new].mirror().ticket().to_string()),
        (ActorId(2), stored)
    );
    assert_eq!(world[new].mirror().actor(ActorId(2)).unwrap().property("score"), Some(9));
    assert_eq!(world[host].notes(), [1, 2], "the new run's movement is not taken for old");

    world[old].reconnect_now();
    assert_eq!(world.until_disconnect(old), ErrorCode::Replaced);
    assert_eq!(world[new].state(), State::InRoom);
}

#[test]
fn a_silent_link_is_noticed_by_both_ends_within_the_timeout() {
    let mut world = World::simulated();
    let [host, guest] = world.party(steady());
    world.net.inflict(guest, Fault::SILENCE);
    world.net.route(guest).down_until = world.net.now() + secs(15);
    world.run_for(ms(9400));
    let noticed = |world: &World<_>| {
        (
            world[guest].state() == State::Reconnecting,
            !world[host].mirror().actor(ActorId(2)).unwrap().is_active(),
        )
    };
    assert_eq!(noticed(&world), (false, false));
    world.run_for(ms(610));
    assert_eq!(noticed(&world), (true, true));
    world.until_event(guest, |event| *event == Event::Resumed);
}

#[test]
fn reconnecting_lasts_for_the_actor_ttl_and_then_gives_up_with_the_cause() {
    let mut world = World::simulated();
    let guest = world.join(steady().actor_ttl(secs(40)));
    world.net.outage(guest, secs(1000));
    let tried = world.until(|world| world[guest].state() == State::Disconnected);
    assert!((secs(40)..secs(56)).contains(&tried), "{tried:?}");
    assert_eq!(world[guest].disconnect().unwrap().code, ErrorCode::ConnectionRefused);
    assert!(world.net.dials().windows(2).all(|pair| pair[1].1 - pair[0].1 <= ms(5010)));
}

#[test]
fn reconnect_now_skips_the_backoff() {
    let mut world = World::simulated();
    let [guest] = world.party(steady());
    world.net.outage(guest, secs(20));
    world.run_for(secs(20));
    world[guest].reconnect_now();
    assert!(world.until(|world| world[guest].state() == State::InRoom) < ms(10));
}

#[test]
fn a_leave_whose_answer_is_lost_still_ends_and_the_next_join_goes_on() {
    let mut world = World::simulated();
    let [_, guest] = world.party(steady());
    world.run_for(BETWEEN_PINGS);
    world.net.inflict(
        guest,
        Fault::Break { uplink: false, after: 1, client_notices: true, relay_notices: true },
    );
    let leave = world[guest].leave().unwrap();
    assert_eq!(world.enter(guest, Join::create("next")), Ok(()));
    assert_eq!((world.result(guest, leave), world[guest].disconnect()), (Ok(()), None));
    assert_eq!(world[guest].mirror().name(), "next");
}

/// Seats 500 players in rooms of five.
fn crowd(world: &mut World<roomwire_tests::Virtual>) -> Vec<PlayerId> {
    world.net.step = ms(10);
    let players: Vec<_> =
        (0..500).map(|_| world.add_with(world.config().queue_bytes(64 * 1024))).collect();
    for &id in &players {
        world[id].join_or_create(&format!("room {}", id.0 / 5), steady()).unwrap();
    }
    world.run_for(ms(500));
    players
}

#[test]
fn five_hundred_clients_back_off_with_jitter_and_replay_bounded_queues_without_being_closed() {
    let mut world = World::simulated_with(|limits| limits.client.messages_per_second = 100);
    let players = crowd(&mut world);
    let mut accepted = vec![0; players.len()];
    for &id in players.iter() {
        world.net.outage(id, secs(12));
    }
    for _ in 0..1100 {
        for &id in &players {
            let next = ActorId(world[id].actor().0 % 5 + 1);
            match world[id].raise_to(&Note(accepted[id.0]), next) {
                Ok(_) => accepted[id.0] += 1,
                Err(error) => assert_eq!(error.code, ErrorCode::QueueFull),
            }
        }
        world.step();
    }
    assert!(accepted.iter().all(|count| (700..1000).contains(count)), "each queue filled up");
    world.until(|world| players.iter().all(|&id| world[id].stats().pending_requests == 0));
    world.run_for(ms(100));

    for &id in &players {
        assert_eq!((world[id].state(), world[id].stats().reconnects), (State::InRoom, 1));
        assert_eq!(world[id].notes(), (0..accepted[id.0]).collect::<Vec<_>>());
    }
    let mut last_dials = BTreeMap::new();
    for &(id, at) in world.net.dials().iter() {
        _ = last_dials.insert(id, at.since_start().as_millis() / 100);
    }
    let mut per_tenth = BTreeMap::<_, u32>::new();
    for tenth in last_dials.into_values() {
        *per_tenth.entry(tenth).or_default() += 1;
    }
    assert!(per_tenth.values().all(|&count| count < 40), "no stampede: {per_tenth:?}");
    assert!(world.net.dials().len() < 500 * 12);
}

#[test]
fn room_gone_ends_the_retries() {
    let mut world = World::simulated();
    let players = crowd(&mut world);
    world.net.crash_relay(Limits::default());
    assert!(players.iter().all(|&id| world.until_disconnect(id) == ErrorCode::RoomGone));
    world.run_for(secs(20));
    assert_eq!(world.net.dials().len(), 2 * 500);
}

#[test]
fn a_slow_link_neither_times_out_on_a_large_snapshot_nor_starts_it_over_after_a_cut() {
    let mut world = World::simulated();
    world.net.step = ms(20);
    let host = world.join(steady());
    for key in 0..3 {
        world
            .ask(host, |client| client.set_room_property(&key.to_string(), "x".repeat(60_000)))
            .unwrap();
    }
    // One chunk takes 12 s, which is longer than the link may be silent.
    let slow = world.add_via(Route { bytes_per_second: 5000, ..Route::default() });
    world[slow].join("room").unwrap();
    world.run_for(secs(26));
    assert_eq!((world[slow].room().is_none(), world[slow].stats().reconnects), (true, 0));
    world.net.inflict(slow, Fault::CUT);
    assert!(world.until(|world| world[slow].room().is_some()) < secs(14));
    world.assert_true_mirror(slow);
}
