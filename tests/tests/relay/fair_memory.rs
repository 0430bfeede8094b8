//! One address cannot take the relay's memory from the others.

use roomwire::{ActorId, ErrorCode, Event, Group, Join, RoomOptions, Target};
use roomwire_tests::greedy::{Appetite, Greedy, Vice};
use roomwire_tests::{APP, Network, Note, PlayerId, Virtual, World};

use crate::{add_at, join_at, ms, secs, steady};

const GREEDY: PlayerId = PlayerId(usize::MAX);

/// Runs greedy clients at one address for this many steps, and returns the most memory in use.
fn run(world: &mut World<Virtual>, gang: &mut [Greedy], steps: usize) -> usize {
    world.net.route(GREEDY).address = [203, 0, 113, 1].into();
    let mut most = 0;
    for _ in 0..steps {
        for greedy in gang.iter_mut() {
            greedy.step(|| Some(world.net.socket(GREEDY)));
        }
        world.step();
        most = most.max(world.usage().memory);
    }
    most
}

#[track_caller]
fn assert_serves_a_newcomer(world: &mut World<Virtual>) {
    let id = add_at(world, 50);
    assert_eq!(world.enter(id, Join::with_code()), Ok(()));
    assert_eq!(world.ask(id, |client| client.set_room_property("k", "x".repeat(60_000))), Ok(()));
}

fn lost(world: &World<Virtual>, id: PlayerId) -> Vec<ActorId> {
    let sender = |event: &Event| match event {
        Event::Lost { sender, .. } => Some(*sender),
        _ => None,
    };
    world[id].log.iter().filter_map(sender).collect()
}

#[test]
fn an_address_that_piles_data_on_its_own_dropped_seats_is_the_only_one_to_lose_any() {
    let mut world = World::simulated();
    world.net.step = ms(20);
    let [host, away] =
        [1, 2].map(|address| join_at(&mut world, address, RoomOptions::turn_based()));
    world[away].suspend();
    // More than any one of the greedy address's seats has waiting.
    for _ in 0..150 {
        world
            .ask(host, |client| client.raise_bytes(2, vec![0; 60_000], Target::Others, None))
            .unwrap();
    }
    let appetite = Appetite { payload: 65_000, messages: 16, steps_a_seat: 4, seats: 50 };
    let mut gang: Vec<_> =
        (0..10).map(|id| Greedy::new(id, Vice::PilesUpRooms, appetite, (APP, ""))).collect();
    let limit = world.net.config.limits.memory;
    let most = run(&mut world, &mut gang, 300);
    assert!((limit / 4 * 3..=limit).contains(&most), "{most}");
    assert_serves_a_newcomer(&mut world);

    drop(gang);
    world.restart_relay(secs(1));
    assert_serves_a_newcomer(&mut world);
    world[away].reconnect_now();
    world.until(|world| world[away].raised().count() == 150);
    assert_eq!(world[away].stats().resyncs, 0);
}

#[test]
fn short_of_memory_the_relay_sheds_the_greedy_party_be_that_the_sender_or_the_reader() {
    for vice in [Vice::FloodsEvents, Vice::FloodsChanges, Vice::NeverAcknowledges] {
        let mut world = World::simulated_with(|limits| limits.memory = 16 << 20);
        world.net.step = ms(20);
        let [host, away] =
            [1, 2].map(|address| join_at(&mut world, address, RoomOptions::turn_based()));
        world[away].suspend();
        world[host].raise(&Note(0)).unwrap();
        // One that never acknowledges sends nothing here. The host sends to it, and it hoards that.
        let hoards = vice == Vice::NeverAcknowledges;
        let appetite =
            Appetite { payload: 36_000, messages: usize::from(!hoards), steps_a_seat: 0, seats: 0 };
        let mut gang = [Greedy::new(0, vice, appetite, (APP, "room"))];
        run(&mut world, &mut gang, 5);
        for number in 1..=100 {
            world[host].raise(&Note(number)).unwrap();
            for _ in 0..6 * usize::from(hoards) {
                world[host].raise_bytes(2, vec![0; 60_000], ActorId(3), None).unwrap();
            }
            assert!(run(&mut world, &mut gang, 10) <= 16 << 20);
            assert_eq!(world[host].count(|event| matches!(event, Event::Failed { .. })), 0);
            world[host].log.clear();
        }
        assert_serves_a_newcomer(&mut world);
        drop(gang);
        world[away].reconnect_now();
        world.until(|world| world[away].notes().len() == 101);
        let expected = if vice == Vice::FloodsEvents { vec![ActorId(3)] } else { Vec::new() };
        assert_eq!(lost(&world, away), expected, "{vice:?}");
    }
}

#[test]
fn an_address_that_holds_seat_after_seat_runs_out_of_its_own_share() {
    let mut world = World::simulated_with(|limits| limits.memory = 16 << 20);
    let mut seats = 0;
    let refusal = loop {
        let id = add_at(&mut world, 9);
        world[id].subscribe((0..1024).map(Group)).unwrap();
        let join = Join::or_create((seats / 200).to_string()).options(RoomOptions::turn_based());
        if let Err(code) = world.enter(id, join) {
            break code;
        }
        world.remove_keeping_seat(id);
        seats += 1;
    };
    assert_eq!(refusal, ErrorCode::AddressLimit);
    assert!(seats > 100 && world.usage().memory < 4 << 20, "{seats} seats");
    assert_serves_a_newcomer(&mut world);
}

#[test]
fn the_messages_that_wait_their_turn_count_against_their_address() {
    let mut world = World::simulated_with(|limits| {
        limits.memory = 16 << 20;
        limits.room_bytes_per_second = 100_000;
    });
    world.net.step = ms(20);
    let host = join_at(&mut world, 1, steady());
    let appetite = Appetite { payload: 36_000, messages: 1, steps_a_seat: 0, seats: 0 };
    let mut gang: Vec<_> =
        (0..8).map(|id| Greedy::new(id, Vice::FloodsEvents, appetite, (APP, "room"))).collect();
    // Unchecked, the relay would read 4 MiB ahead for each of them.
    assert!((2 << 20..8 << 20).contains(&run(&mut world, &mut gang, 200)));
    assert_serves_a_newcomer(&mut world);
    assert_eq!(world.ask(host, |client| client.raise(&Note(1))), Ok(()));
}

#[test]
fn coming_and_going_is_slowed_for_the_address_that_makes_the_relay_work_and_for_no_other() {
    let mut world = World::simulated();
    let host = join_at(&mut world, 1, steady());
    for key in 0..5000 {
        world[host].set_property(&key.to_string(), "x".repeat(50)).unwrap();
    }
    world.settle();
    let mut visit = |address| {
        let start = world.net.elapsed();
        let id = join_at(&mut world, address, steady());
        world.remove(id);
        world.net.elapsed() - start
    };
    let times: Vec<_> = (0..220).map(|_| visit(9)).collect();
    assert!(times[..100].iter().all(|&time| time < ms(10)), "a class can join at once");
    assert!(times[219] > ms(20), "{:?}", times[219]);
    assert!(visit(2) < ms(10));
}

#[test]
fn seats_that_hoard_refusals_end_before_anyone_else_loses_anything() {
    let mut world = World::simulated_with(|limits| limits.memory = 4 << 20);
    world.net.step = ms(20);
    let [host, away] =
        [1, 2].map(|address| join_at(&mut world, address, RoomOptions::turn_based()));
    world[away].suspend();
    for number in 0..100 {
        world[host].raise(&Note(number)).unwrap();
    }
    let appetite = Appetite { payload: 0, messages: 90, steps_a_seat: 0, seats: 0 };
    let mut gang: Vec<_> =
        (0..4).map(|id| Greedy::new(id, Vice::HoardsRefusals, appetite, (APP, "room"))).collect();
    assert!((3 << 20..=4 << 20).contains(&run(&mut world, &mut gang, 300)));
    assert!(world[host].count(|event| matches!(event, Event::ActorLeft { .. })) > 0);
    world[away].reconnect_now();
    world.until(|world| world[away].notes().len() == 100);
    assert_eq!(world[away].stats().resyncs, 0);
}
