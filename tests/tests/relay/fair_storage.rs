//! Nobody can fill a room so that another cannot write.

use roomwire::{Cache, Client, Error, ErrorCode, Event, Group, Join, RequestId, Spawn};
use roomwire_tests::{Note, PlayerId, Virtual, World};

use crate::{add_at, join_at, ms, secs, steady};

const LIMIT: usize = 8 << 20;

fn cache(size: usize) -> impl Fn(&mut Client) -> Result<RequestId, Error> {
    move |client| {
        client.raise_bytes(2, vec![0; size], Group(1), Some(Cache::append().owned_by_room()))
    }
}

/// Repeats a request until it is refused, and returns why.
fn exhaust(
    world: &mut World<Virtual>,
    id: PlayerId,
    request: impl Fn(&mut Client) -> Result<RequestId, Error>,
) -> ErrorCode {
    loop {
        world[id].log.clear();
        for _ in 0..30 {
            request(&mut world[id]).unwrap();
        }
        world.until(|world| world[id].stats().pending_requests == 0);
        for event in &world[id].log {
            if let Event::Failed { error, .. } = event {
                return error.code.clone();
            }
        }
    }
}

fn fill(world: &mut World<Virtual>, id: PlayerId) {
    for size in [60_000, 2000, 0] {
        assert_eq!(exhaust(world, id, cache(size)), ErrorCode::Quota);
    }
}

#[track_caller]
fn assert_can_join_and_write(world: &mut World<Virtual>, address: u8, size: usize) {
    let late = add_at(world, address);
    world[late].set_property("name", "x".repeat(size)).unwrap();
    assert_eq!(world.enter(late, Join::existing("room")), Ok(()));
    assert_eq!(world.ask(late, |it| it.raise_cached(&Note(1), Group(1), Cache::append())), Ok(()));
    assert_eq!(world.ask(late, |it| Ok(it.spawn(Spawn::new("avatar", &0))?.1)), Ok(()));
}

fn room() -> (World<Virtual>, PlayerId, PlayerId) {
    let mut world = World::simulated();
    world.net.step = ms(50);
    let [host, guest] = [1, 9].map(|address| join_at(&mut world, address, steady()));
    (world, host, guest)
}

#[test]
fn a_guest_who_stores_until_it_is_refused_leaves_a_quarter() {
    let (mut world, host, guest) = room();
    fill(&mut world, guest);
    assert!((LIMIT / 4 * 3 - 200..=LIMIT / 4 * 3).contains(&world.report().stored));
    // The same is true after a restart, and of a neighbour at the guest's own address.
    world.restart_relay(secs(1));
    assert_eq!(world.ask(guest, cache(200)), Err(ErrorCode::Quota));
    assert_can_join_and_write(&mut world, 2, 60_000);
    assert_can_join_and_write(&mut world, 9, 60_000);
    for _ in 0..30 {
        assert_eq!(world.ask(host, cache(60_000)), Ok(()));
    }
}

#[test]
fn the_same_holds_for_the_numbers_of_cached_events_and_objects() {
    let (mut world, host, guest) = room();
    assert_eq!(exhaust(&mut world, guest, cache(0)), ErrorCode::Quota);
    let spawn = |client: &mut Client| Ok(client.spawn(Spawn::new("rock", &0))?.1);
    assert_eq!(exhaust(&mut world, guest, spawn), ErrorCode::Quota);
    assert_eq!((world.report().cached_events, world.report().objects.len()), (7500, 7500));
    assert_eq!((world.ask(host, cache(200)), world.ask(host, spawn)), (Ok(()), Ok(())));
    assert_can_join_and_write(&mut world, 2, 200);
}

#[test]
fn an_address_gains_little_by_leaving_its_data_behind_and_joining_again() {
    let (mut world, host, _) = room();
    for _ in 0..6 {
        let seat = join_at(&mut world, 9, steady());
        fill(&mut world, seat);
        world.ask(seat, |client| client.leave()).unwrap();
    }
    assert!(world.report().stored <= LIMIT / 8 * 7);
    assert_eq!(world.ask(host, cache(60_000)), Ok(()));
    assert_can_join_and_write(&mut world, 2, 60_000);
}

#[test]
fn each_seat_and_the_next_master_have_a_reserve_in_a_room_that_its_master_has_filled() {
    let (mut world, host, guest) = room();
    fill(&mut world, host);
    assert!(world.report().stored > LIMIT - 200);
    assert_can_join_and_write(&mut world, 2, 30_000);
    assert_eq!(world.ask(guest, cache(33_000)), Err(ErrorCode::Quota));

    let heir = world[guest].actor();
    world.ask(host, |client| client.set_master(heir)).unwrap();
    fill(&mut world, guest);
    assert!((LIMIT + LIMIT / 4..LIMIT + LIMIT / 3).contains(&world.report().stored));
}

#[test]
fn what_a_guest_stores_counts_against_its_own_address_and_not_the_hosts() {
    let mut world = World::simulated_with(|limits| limits.storage_per_address = 100_000);
    let [host, guest] = [1, 9].map(|address| join_at(&mut world, address, steady()));
    assert_eq!(exhaust(&mut world, guest, cache(60_000)), ErrorCode::AddressLimit);
    assert_eq!(world.ask(host, cache(60_000)), Ok(()));
    assert_can_join_and_write(&mut world, 2, 200);

    world.ask(host, |client| client.remove_cached(roomwire::CacheFilter::all())).unwrap();
    assert_eq!(world.ask(guest, cache(60_000)), Ok(()));
}
