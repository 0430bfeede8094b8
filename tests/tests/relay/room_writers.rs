//! What `room_writers` forbids cannot be had another way.

use roomwire::{Cache, Callee, ErrorCode, Event, RoomOptions, Rpc, Spawn, Transfer, Writers};
use roomwire_tests::{PlayerId, Virtual, World};
use serde::{Deserialize, Serialize};

use crate::{secs, spawn, steady};

fn strict() -> RoomOptions {
    steady().room_writers(Writers::Master)
}

fn ball() -> Spawn {
    Spawn::new("ball", &0).transfer(Transfer::Takeover).outlives_owner()
}

fn try_spawn(world: &mut World<Virtual>, id: PlayerId, spawn: Spawn) -> Result<(), ErrorCode> {
    world.ask(id, |client| Ok(client.spawn(spawn)?.1))
}

#[test]
fn a_guest_cannot_give_the_room_an_object_or_leave_it_one() {
    let mut world = World::simulated();
    let [master, guest, next] = world.party(strict());
    let [kept, planted] = [0; 2].map(|_| spawn(&mut world, guest, ball()));
    assert_eq!(world.ask(guest, |client| client.give(kept, None)), Err(ErrorCode::Forbidden));
    let owner = world[master].actor();
    world.ask(guest, |client| client.give(planted, Some(owner))).unwrap();
    world.restart_relay(secs(1));
    world.ask(guest, |client| client.leave()).unwrap();
    assert_eq!(world.report().objects.keys().collect::<Vec<_>>(), [&planted]);
    world.ask(master, |client| client.leave()).unwrap();
    world.settle();
    assert_eq!(world[next].mirror().objects().len(), 0);
}

#[derive(Serialize, Deserialize)]
struct Paint;

impl Rpc for Paint {
    const CODE: u16 = 1;
}

#[test]
fn the_rooms_own_object_returns_to_it_without_the_guests_cached_calls() {
    let mut world = World::simulated();
    let [master, guest] = world.party(strict());
    let ball = spawn(&mut world, master, ball().owned_by_room());
    world.ask(guest, |client| client.claim(ball)).unwrap();
    assert_eq!(world.ask(guest, |client| client.give(ball, None)), Ok(()));
    world.ask(guest, |client| client.claim(ball)).unwrap();
    world
        .ask(guest, |client| client.call_cached(ball, &Paint, Callee::Others, Cache::append()))
        .unwrap();
    world.ask(guest, |client| client.leave()).unwrap();
    let room = world.report();
    assert_eq!((room.objects[&ball].roles.owner, room.cached_events), (None, 0));
}

#[test]
fn a_guest_cannot_keep_a_key_from_the_master() {
    let mut world = World::simulated();
    let [master, guest, other] = world.party(strict());
    let squatter = spawn(&mut world, guest, ball().key("ball"));
    let coin = spawn(&mut world, guest, Spawn::new("coin", &0).pickup().key("coin"));
    world.ask(guest, |client| client.take(coin)).unwrap();
    world.restart_relay(secs(1));
    for key in ["ball", "coin"] {
        assert_eq!(try_spawn(&mut world, other, ball().key(key)), Err(ErrorCode::KeyExists));
        assert_eq!(try_spawn(&mut world, master, ball().key(key).owned_by_room()), Ok(()));
        assert_eq!(try_spawn(&mut world, master, ball().key(key)), Err(ErrorCode::KeyExists));
    }
    world.settle();
    assert_eq!(
        world[guest]
            .count(|it| matches!(it, Event::Despawned { object, .. } if *object == squatter)),
        1
    );
    assert_eq!(world[other].mirror().object_with_key("ball").unwrap().owner(), None);
}

#[test]
fn where_anyone_may_write_a_key_is_first_come() {
    let mut world = World::simulated();
    let [master, guest] = world.party(steady());
    spawn(&mut world, guest, ball().key("ball"));
    assert_eq!(try_spawn(&mut world, master, ball().key("ball")), Err(ErrorCode::KeyExists));
}

#[test]
fn a_masters_cached_calls_pass_to_the_room_though_it_drops_and_so_loses_the_role_first() {
    let mut world = World::simulated();
    let [master, _] = world.party(strict().actor_ttl(secs(1)));
    let ball = spawn(&mut world, master, ball());
    world
        .ask(master, |client| client.call_cached(ball, &Paint, Callee::Others, Cache::append()))
        .unwrap();
    world[master].suspend();
    world.until(|world| world.usage().actors == 1);
    assert_eq!((world.report().objects.len(), world.report().cached_events), (1, 1));
}
