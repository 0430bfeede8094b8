//! The datagram path on a virtual clock: its order, its accounts, and its coming and going.

use std::time::Duration;

use roomwire::{
    Event, Group, Join, LinkConditions, ObjectId, Presence, RoomOptions, Spawn, State, Target,
};
use roomwire_protocol::Moment;
use roomwire_tests::{Fault, Network, Note, PlayerId, Route, Udp, Virtual, World};

use crate::{ms, secs, spawn, state_of, steady};

type Sim = World<Virtual>;

fn seat(world: &mut Sim, options: RoomOptions) -> PlayerId {
    seat_via(world, options, Route::default())
}

fn seat_via(world: &mut Sim, options: RoomOptions, route: Route) -> PlayerId {
    let id = world.add_via(Route { udp: Some(Udp::default()), delay: ms(10), ..route });
    world.enter(id, Join::or_create("room").options(options)).unwrap();
    world.until(|world| is_on_datagrams(world, id) == (true, true));
    id
}

fn pair() -> (Sim, PlayerId, PlayerId) {
    let mut world = World::simulated();
    let [a, b] = [(); 2].map(|()| seat(&mut world, steady()));
    (world, a, b)
}

/// As the client sees it, and as the relay does.
pub fn is_on_datagrams(world: &World<impl Network>, id: PlayerId) -> (bool, bool) {
    (world[id].stats().on_datagrams, world.report().actors[&world[id].actor()].on_datagrams)
}

fn udp(world: &mut Sim, id: PlayerId) -> &mut Udp {
    world.net.route(id).udp.as_mut().unwrap()
}

/// Raises an unreliable note every 10 ms, and waits for the last.
fn stream(world: &mut Sim, from: PlayerId, numbers: std::ops::Range<u32>) {
    for number in numbers {
        world[from].raise_unreliable(&Note(number)).unwrap();
        world.run_for(ms(10));
    }
    world.run_for(ms(100));
}

fn stall(world: &mut Sim, id: PlayerId, uplink: u64, downlink: u64) {
    world.net.inflict(id, Fault::Stall { uplink: ms(uplink), downlink: ms(downlink) });
}

/// Has each of `senders` raise `bytes` every 10 ms, for so long.
fn load(world: &mut Sim, senders: &[PlayerId], bytes: usize, time: Duration) {
    for _ in 0..time.as_millis() / 10 {
        for &id in senders {
            world[id].raise_bytes_unreliable(7, vec![0; bytes], Target::Others).unwrap();
        }
        world.run_for(ms(10));
    }
}

/// Sets a state that changes every 50 ms.
fn drive(world: &mut Sim, id: PlayerId, ball: ObjectId, states: std::ops::Range<u32>) {
    for state in states {
        world[id].set_state(ball, &state).unwrap();
        world.run_for(ms(50));
    }
}

fn states_seen(world: &Sim, id: PlayerId) -> Vec<u32> {
    let state = |event: &Event| match event {
        Event::ObjectState(update) => roomwire::payload::decode::<u32>(update.bytes()).ok(),
        _ => None,
    };
    world[id].log.iter().filter_map(state).collect()
}

#[test]
fn unreliable_events_and_states_pass_websockets_that_are_stuck() {
    let (mut world, a, b) = pair();
    let ball = spawn(&mut world, a, Spawn::new("ball", &0));
    stall(&mut world, a, 900, 900);
    stall(&mut world, b, 900, 900);
    world[a].raise(&Note(99)).unwrap();
    stream(&mut world, a, 0..10);
    drive(&mut world, a, ball, 1..6);
    assert_eq!(world[b].notes(), Vec::from_iter(0..10));
    assert!(state_of(&world, b, ball) >= Some(4));
}

#[test]
fn a_long_stall_of_the_websocket_costs_only_what_fits_no_datagram() {
    let (mut world, a, b) = pair();
    stall(&mut world, a, 0, 5000);
    stream(&mut world, a, 0..400);
    world[a].raise_bytes_unreliable(7, vec![0; 5000], Target::Others).unwrap();
    world.run_for(secs(2));
    assert_eq!((world[b].notes(), world[b].raised().count()), (Vec::from_iter(0..400), 400));
}

#[test]
fn actors_on_either_path_share_a_room() {
    let (mut world, a, _) = pair();
    let plain = world.join(steady());
    world.settle();
    stream(&mut world, a, 0..5);
    stream(&mut world, plain, 5..10);
    assert_eq!(
        (world[plain].notes(), world[a].notes()),
        (vec![0, 1, 2, 3, 4], vec![5, 6, 7, 8, 9])
    );
    assert_eq!(is_on_datagrams(&world, plain), (false, false));
    assert_eq!(world[plain].stats().sent.datagrams, 0);
}

#[test]
fn one_windows_messages_share_datagrams_and_the_relay_counts_them() {
    let (mut world, a, b) = pair();
    // Past the last echo, and well before the next probe.
    world.run_for(ms(50));
    let sent = world[a].stats().sent.datagrams;
    let received = world[b].stats().received.datagrams;
    let traffic = world.net.hub().traffic();
    for _ in 0..30 {
        world[a].raise_bytes_unreliable(7, vec![0; 100], Target::Others).unwrap();
    }
    world.run_for(ms(40));
    assert_eq!(world[b].raised().count(), 30);
    assert_eq!(
        (world[a].stats().sent.datagrams - sent, world[b].stats().received.datagrams - received),
        (3, 3)
    );
    let after = world.net.hub().traffic();
    assert_eq!(after.messages_out - traffic.messages_out, 30);
    assert!(after.bytes_in - traffic.bytes_in > 3000 && after.bytes_out - traffic.bytes_out > 3000);
}

#[test]
fn one_that_fits_no_datagram_comes_by_websocket_though_newer_ones_overtake_it() {
    let (mut world, a, b) = pair();
    stall(&mut world, a, 300, 0);
    world[a].raise_bytes_unreliable(7, vec![0; 5000], Target::Others).unwrap();
    world[a].raise_unreliable(&Note(1)).unwrap();
    world.settle();
    assert_eq!(Vec::from_iter(world[b].raised().map(|raised| raised.code)), [1, 7]);
    assert_eq!(world[b].stats().lost, 0);
}

#[test]
fn every_message_is_delivered_in_order_or_counted_as_lost_or_late() {
    let (mut world, a, b) = pair();
    *udp(&mut world, b) = Udp { loss: 0.1, duplication: 0.3, jitter: ms(40), ..Udp::default() };
    stream(&mut world, a, 0..1000);
    world.run_for(secs(3));
    let notes = world[b].notes();
    let stats = world[b].stats();
    assert!(notes.is_sorted_by(|earlier, later| earlier < later));
    assert_eq!(notes.len() as u64 + stats.lost + stats.out_of_order, 1000);
    assert!((60..140).contains(&stats.lost), "{stats:?}");
    assert!(stats.duplicates > 150 && stats.out_of_order > 50, "{stats:?}");
}

#[test]
fn datagrams_that_a_pong_overtakes_are_not_counted_as_lost() {
    let (mut world, a, b) = pair();
    for number in 0..300 {
        world[a].raise_unreliable(&Note(number)).unwrap();
        world.run_for(ms(10));
        assert_eq!(world[b].stats().lost, 0);
    }
    assert!(world[b].notes().len() > 290);
}

#[test]
fn a_senders_doubled_datagram_is_applied_once_and_counted() {
    let (mut world, a, b) = pair();
    udp(&mut world, a).duplication = 1.0;
    stream(&mut world, a, 0..20);
    assert_eq!((world[b].notes().len(), world[b].stats().duplicates), (20, 0));
    assert_eq!(world.net.hub().traffic().datagrams_dropped, 20);
}

#[test]
fn the_relay_counts_states_that_overtake_their_spawn() {
    let (mut world, a, _) = pair();
    let dropped = |world: &Sim| world.net.hub().traffic().datagrams_dropped;
    stall(&mut world, a, 500, 0);
    let (ball, _) = world[a].spawn(Spawn::new("ball", &0)).unwrap();
    drive(&mut world, a, ball, 1..6);
    world.settle();
    let early = dropped(&world);
    assert!(early >= 4, "{early}");
    drive(&mut world, a, ball, 6..12);
    assert_eq!(dropped(&world), early);
}

#[test]
fn an_object_that_comes_back_into_sight_is_no_older_than_a_datagram_has_shown_it() {
    let (mut world, a, b) = pair();
    world.ask(b, |client| client.subscribe([Group(4)])).unwrap();
    let ball = spawn(&mut world, a, Spawn::new("ball", &0).group(Group(4)));
    stall(&mut world, b, 0, 1000);
    world[a].set_group(ball, Some(Group(5))).unwrap();
    drive(&mut world, a, ball, 1..4);
    world[a].set_group(ball, Some(Group(4))).unwrap();
    drive(&mut world, a, ball, 4..10);
    world.run_for(secs(2));
    assert_eq!(world[b].count(|event| matches!(event, Event::ObjectHidden { .. })), 1);
    assert!(states_seen(&world, b).is_sorted(), "{:?}", states_seen(&world, b));
    assert_eq!(state_of(&world, b, ball), Some(9));
}

#[test]
fn late_states_never_undo_newer_ones_or_the_rest_that_ends_them() {
    let (mut world, a, b) = pair();
    let ball = spawn(&mut world, a, Spawn::new("ball", &0));
    for id in [a, b] {
        udp(&mut world, id).jitter = ms(400);
    }
    for run in 0..10 {
        drive(&mut world, a, ball, run * 10 + 1..run * 10 + 11);
        world.run_for(secs(1));
        assert_eq!(state_of(&world, b, ball), Some(run * 10 + 10));
    }
    assert!(states_seen(&world, b).is_sorted());
    assert!(world[b].stats().out_of_order > 5);
}

#[test]
fn a_late_state_of_an_earlier_run_does_not_undo_the_rest_that_its_reclaim_brings() {
    let (mut world, a, b) = pair();
    let ball = spawn(&mut world, a, Spawn::new("ball", &0));
    let ticket = world[a].mirror().ticket().clone();
    let next = world.add();
    udp(&mut world, b).jitter = ms(900);
    drive(&mut world, a, ball, 1..12);
    world[a].frozen = true;
    world.ask(next, |client| client.reclaim(ticket)).unwrap();
    world.run_for(secs(2));
    world.assert_true_mirror(b);
    assert!(states_seen(&world, b).is_sorted());
}

#[test]
fn what_overtakes_its_senders_join_or_its_objects_spawn_is_dropped_and_counted() {
    let (mut world, a, b) = pair();
    stall(&mut world, b, 0, 1000);
    let c = seat(&mut world, steady());
    stream(&mut world, c, 0..3);
    assert_eq!((world[b].notes(), world[b].stats().out_of_order), (vec![], 3));

    let (ball, _) = world[a].spawn(Spawn::new("ball", &0)).unwrap();
    drive(&mut world, a, ball, 1..5);
    assert!(world[b].stats().out_of_order > 3);
    world.settle();
    world.assert_true_mirror(b);
    assert_eq!((state_of(&world, b, ball), world[b].stats().lost), (Some(4), 0));
}

#[test]
fn a_late_datagram_stays_out_of_the_next_room() {
    let (mut world, a, b) = pair();
    let [c, d] = [(); 2].map(|()| world.add());
    world.enter(c, Join::create("next")).unwrap();
    world.enter(d, Join::existing("next")).unwrap();
    udp(&mut world, b).jitter = ms(900);
    for number in 0..20 {
        world[a].raise_unreliable(&Note(number)).unwrap();
        world[b].raise_unreliable(&Note(number)).unwrap();
        world.run_for(ms(10));
    }
    world.ask(b, |client| client.leave()).unwrap();
    let heard = world[b].notes();
    world.enter(b, Join::existing("next")).unwrap();
    world.run_for(secs(3));
    assert_eq!((world[b].notes(), world[c].notes()), (heard, vec![]));
    assert_eq!((world[b].state(), world[b].stats().reconnects), (State::InRoom, 0));
}

#[test]
fn traffic_is_back_on_the_websocket_within_two_seconds_whichever_way_udp_dies() {
    let past = Moment::default();
    let never = Moment::NEVER;
    for blocked in [(never, never), (never, past), (past, never)] {
        for phase in [0, 130, 260, 390] {
            let (mut world, a, b) = pair();
            world.run_for(ms(phase));
            let logged = world[b].log.len();
            udp(&mut world, b).blocked_until = blocked;
            let time = world.until(|world| is_on_datagrams(world, b) == (false, false));
            assert!(time < secs(2), "{time:?}");
            assert_eq!(world[b].log.len(), logged);
            stream(&mut world, a, 0..3);
            stream(&mut world, b, 3..6);
            assert_eq!((world[b].notes(), world[a].notes()), (vec![0, 1, 2], vec![3, 4, 5]));
        }
    }
}

#[test]
fn a_dead_downlink_is_left_as_soon_when_it_chokes_the_uplink() {
    for bytes in [80, 100, 120, 160, 240] {
        for phase in [0, 130, 260, 390] {
            let (mut world, _, b) = pair();
            world.run_for(ms(phase));
            udp(&mut world, b).blocked_until.1 = Moment::NEVER;
            load(&mut world, &[b], bytes, ms(1900));
            assert_eq!(is_on_datagrams(&world, b), (false, false), "{bytes} bytes, at {phase}");
        }
    }
}

#[test]
fn what_waited_in_a_blocked_path_does_not_come_when_the_block_ends() {
    let (mut world, a, b) = pair();
    let end = world.net.now() + secs(4);
    udp(&mut world, b).blocked_until = (end, end);
    stall(&mut world, b, 5000, 5000);
    load(&mut world, &[a, b], 400, ms(500));
    for id in [a, b] {
        world[id].raise_unreliable(&Note(1)).unwrap();
    }
    world.run_for(secs(6));
    assert_eq!((world[a].notes(), world[b].notes()), (vec![], vec![]));
    assert_eq!(is_on_datagrams(&world, b), (true, true));
}

#[test]
fn a_certificate_that_changes_while_a_client_is_in_the_lobby_does_not_delay_its_path() {
    let mut world = World::simulated();
    let id = world.add_via(Route { udp: Some(Udp::default()), delay: ms(10), ..Route::default() });
    world.run_for(secs(30));
    world.net.replace_certificate();
    world.enter(id, Join::create("room")).unwrap();
    assert!(world.until(|world| is_on_datagrams(world, id) == (true, true)) < secs(1));
}

#[test]
fn what_a_dying_path_swallows_is_counted_as_lost_even_across_a_resume() {
    for is_cut in [false, true] {
        let (mut world, a, b) = pair();
        stream(&mut world, a, 0..10);
        udp(&mut world, b).blocked_until.1 = Moment::NEVER;
        stream(&mut world, a, 10..30);
        if is_cut {
            world[b].reconnect_now();
        }
        world.run_for(secs(3));
        assert_eq!((world[b].notes().len(), world[b].stats().lost), (10, 20));
    }
}

#[test]
fn the_path_comes_back_after_a_short_or_a_long_block_a_freeze_a_resume_and_a_restart() {
    let troubles: [fn(&mut Sim, PlayerId); 5] = [
        |world, id| block(world, id, secs(3)),
        |world, id| block(world, id, secs(25)),
        |world, id| {
            world[id].frozen = true;
            world.run_for(secs(30));
            world[id].frozen = false;
        },
        |world, id| world.net.inflict(id, Fault::CUT),
        |world, _| world.restart_relay(ms(100)),
    ];
    for (trouble, seconds) in troubles.into_iter().zip([1, 30, 1, 1, 1]) {
        let (mut world, a, b) = pair();
        trouble(&mut world, b);
        world.run_for(secs(seconds));
        assert_eq!(is_on_datagrams(&world, b), (true, true));
        stall(&mut world, b, 500, 500);
        stream(&mut world, a, 0..3);
        assert_eq!(world[b].notes(), [0, 1, 2]);
    }
}

fn block(world: &mut Sim, id: PlayerId, time: Duration) {
    let end = world.net.now() + time;
    udp(world, id).blocked_until = (end, end);
    world.run_for(time);
    assert_eq!(is_on_datagrams(world, id), (false, false));
}

#[test]
fn datagrams_keep_neither_an_actor_active_nor_a_dead_websocket_open() {
    let mut world = World::simulated();
    let [a, b] = [(); 2].map(|()| seat(&mut world, RoomOptions::default()));
    let actor = world[a].actor();
    stall(&mut world, a, 60_000, 60_000);
    stream(&mut world, a, 0..400);
    assert_eq!(world.report().actors[&actor].presence, Presence::Stalled);
    assert_eq!(world[b].mirror().master(), world[b].actor());
    assert!(world.until_event(a, |event| *event == Event::Resumed) < secs(8));
}

#[test]
fn one_rate_covers_both_paths_and_neither_starves_the_other() {
    let mut world = World::simulated_with(|limits| limits.client.messages_per_second = 100);
    let [a, b] = [(); 2].map(|()| seat(&mut world, steady()));
    for number in 0..500 {
        world[a].raise_unreliable(&Note(number)).unwrap();
        world[a].raise_bytes(7, vec![], Target::Others, None).unwrap();
        world.run_for(ms(10));
    }
    let unreliable = world[b].notes().len();
    let all = world[b].raised().count();
    assert!(unreliable > 150 && all - unreliable > 150 && all < 600, "{unreliable} of {all}");
    assert_eq!(world[a].disconnect(), None);
}

#[test]
fn the_cap_on_outgoing_traffic_covers_datagrams() {
    let mut world = World::simulated_with(|limits| limits.outgoing_bytes_per_second = Some(20_000));
    let [a, b] = [(); 2].map(|()| seat(&mut world, steady()));
    for _ in 0..500 {
        world[a].raise_bytes_unreliable(7, vec![0; 1000], Target::Others).unwrap();
        world.run_for(ms(10));
    }
    let count = world[b].raised().count();
    assert!((80..=120).contains(&count), "{count} of 500");
    assert_eq!(is_on_datagrams(&world, a), (true, true));
}

#[test]
fn the_conditioner_loses_and_reorders_datagrams_and_holds_none_up() {
    let mut world = World::simulated();
    let a = seat(&mut world, steady());
    // A route's conditioner has the world's seed, and that of `set_link` a random one.
    let conditions = Some(LinkConditions::new(ms(20), ms(15), 0.05));
    let b = seat_via(&mut world, steady(), Route { conditions, ..Route::default() });
    for number in 0..2000 {
        world[a].raise_unreliable(&Note(number)).unwrap();
        let before = world[b].notes().len();
        world.run_for(ms(10));
        assert!(world[b].notes()[before..].iter().all(|&heard| number - heard < 10));
    }
    let stats = world[b].stats();
    assert!((40..200).contains(&stats.lost) && stats.out_of_order > 20, "{stats:?}");
}
