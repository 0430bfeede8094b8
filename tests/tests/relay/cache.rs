//! Events kept for late joiners.

use roomwire::{Cache, CacheFilter, ErrorCode, Group, Join, Target, Writers};
use roomwire_tests::{Note, PlayerId, Virtual, World};

use crate::steady;

fn cache(world: &mut World<Virtual>, id: PlayerId, number: u32, how: Cache) {
    world.ask(id, |client| client.raise_cached(&Note(number), Target::Others, how)).unwrap();
}

/// What someone who joins now is given.
fn replayed(world: &mut World<Virtual>) -> Vec<u32> {
    let late = world.join(steady());
    world.settle();
    assert!(world[late].raised().all(|raised| raised.replayed));
    let notes = world[late].notes();
    world.remove(late);
    notes
}

#[test]
fn a_keyed_event_replaces_only_its_owners_earlier_one_and_takes_the_newest_place() {
    let mut world = World::simulated();
    let [a, b] = world.party(steady());
    cache(&mut world, a, 1, Cache::keyed("hand"));
    cache(&mut world, a, 2, Cache::append());
    cache(&mut world, b, 3, Cache::keyed("hand"));
    cache(&mut world, a, 4, Cache::keyed("hand").owned_by_room());
    cache(&mut world, b, 5, Cache::keyed("hand").owned_by_room());
    cache(&mut world, a, 6, Cache::keyed("hand"));
    assert_eq!(replayed(&mut world), [2, 3, 5, 6]);
    assert!(world[b].raised().all(|raised| !raised.replayed));
}

#[test]
fn a_senders_events_leave_with_it_and_the_rooms_stay() {
    let mut world = World::simulated();
    let [_, b] = world.party(steady());
    cache(&mut world, b, 1, Cache::append());
    cache(&mut world, b, 2, Cache::append().owned_by_room());
    world.ask(b, |client| client.leave()).unwrap();
    assert_eq!(replayed(&mut world), [2]);
}

#[test]
fn events_are_removed_by_code_key_or_sender_and_only_by_those_who_may() {
    let mut world = World::simulated();
    let [master, b, c] = world.party(steady());
    for (id, number, key) in [(b, 1, "x"), (b, 2, "y"), (c, 3, "x"), (c, 4, "y"), (master, 5, "z")]
    {
        cache(&mut world, id, number, Cache::keyed(key));
    }
    let of_c = CacheFilter::all().sender(world[c].actor());
    let mut remove =
        |id, filter| (world.ask(id, |client| client.remove_cached(filter)), replayed(&mut world));

    assert_eq!(remove(b, CacheFilter::all().code(9)), (Ok(()), vec![1, 2, 3, 4, 5]));
    assert_eq!(remove(b, of_c.clone()), (Err(ErrorCode::Forbidden), vec![1, 2, 3, 4, 5]));
    assert_eq!(remove(b, CacheFilter::all().key("x")), (Ok(()), vec![2, 3, 4, 5]));
    assert_eq!(remove(master, of_c), (Ok(()), vec![2, 5]));
    assert_eq!(remove(master, CacheFilter::all().code(1)), (Ok(()), vec![]));
    assert_eq!(world.report().stored, 0);
}

#[test]
fn the_rooms_own_cache_follows_the_rule_for_its_properties() {
    let mut world = World::simulated();
    let [master, b] = world.party(steady().room_writers(Writers::Master));
    cache(&mut world, master, 1, Cache::keyed("board").owned_by_room());
    let forged = world.ask(b, |client| {
        client.raise_cached(&Note(2), Target::All, Cache::keyed("board").owned_by_room())
    });
    assert_eq!(forged, Err(ErrorCode::Forbidden));
    world.ask(b, |client| client.remove_cached(CacheFilter::all())).unwrap();
    assert_eq!(replayed(&mut world), [1]);
    assert!(world[master].notes().is_empty());
}

#[test]
fn a_cached_event_is_replayed_only_to_those_it_was_for() {
    let mut world = World::simulated();
    let [dealer, player] = world.party(steady());
    let dealer_actor = world[dealer].actor();
    let player_actor = world[player].actor();
    world[dealer].raise_cached(&Note(1), player_actor, Cache::keyed("hand")).unwrap();
    world[dealer].raise_cached(&Note(2), Group(3), Cache::append()).unwrap();
    world.settle();
    world[player].raise_cached(&Note(3), Target::Others, Cache::append()).unwrap();
    world[player].raise_cached(&Note(4), dealer_actor, Cache::append()).unwrap();
    world.settle();
    assert_eq!(replayed(&mut world), [3]);

    let member = world.add();
    world[member].subscribe([Group(3)]).unwrap();
    world.enter(member, Join::existing("room")).unwrap();
    let restarted = world.add();
    let ticket = world[player].mirror().ticket().clone();
    world.ask(restarted, |client| client.reclaim(ticket)).unwrap();
    world.until_disconnect(player);
    world.settle();
    assert_eq!(world[member].notes(), [2, 3]);
    assert_eq!(world[restarted].notes(), [1, 3], "its hand, and its own broadcast");
}

#[test]
fn an_event_for_the_master_cannot_be_cached() {
    let mut world = World::simulated();
    let a = world.join(steady());
    assert_eq!(
        world.ask(a, |client| client.raise_cached(&Note(1), Target::Master, Cache::append())),
        Err(ErrorCode::Invalid)
    );
}
