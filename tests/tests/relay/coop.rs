//! What co-op games need: keyed spawns, pickups and level changes.

use roomwire::{Cache, Client, DespawnReason, ErrorCode, Event, Spawn, Target};
use roomwire_tests::{Note, World};

use crate::{one, spawn, steady};

fn set_up_level(client: &mut Client) {
    for key in ["door", "coin"] {
        client.spawn(Spawn::new(key, &0).owned_by_room().key(key).pickup()).unwrap();
    }
}

#[test]
fn a_new_master_that_sets_the_level_up_again_duplicates_nothing_and_restores_no_loot() {
    let mut world = World::simulated();
    let [first, second] = world.party(steady());
    set_up_level(&mut world[first]);
    world.settle();
    let coin = world[second].mirror().object_with_key("coin").unwrap().id();
    world.ask(second, |client| client.take(coin)).unwrap();
    world.ask(first, |client| client.leave()).unwrap();

    set_up_level(&mut world[second]);
    world.settle();
    assert_eq!(world[second].count(|event| matches!(event, Event::Failed { error, .. } if error.code == ErrorCode::KeyExists)), 2);
    assert_eq!(world.report().objects.len(), 1);

    world[second].change_level(one("map", 2)).unwrap();
    set_up_level(&mut world[second]);
    world.settle();
    assert_eq!(world.report().objects.len(), 2, "the next level has the keys afresh");
}

#[test]
fn a_pickup_has_one_winner_whom_everyone_is_told() {
    let mut world = World::real();
    let party: [_; 4] = world.party(steady());
    let coin = spawn(&mut world, party[0], Spawn::new("coin", &0).owned_by_room().pickup());
    let takes = party.map(|id| (id, world[id].take(coin).unwrap()));
    let results = takes.map(|(id, take)| (world[id].actor(), world.result(id, take)));
    let (winners, losers): (Vec<_>, Vec<_>) =
        results.into_iter().partition(|(_, result)| result.is_ok());
    assert!(
        winners.len() == 1
            && losers.iter().all(|(_, result)| *result == Err(ErrorCode::NoSuchObject))
    );
    let names_winner = |event: &Event| matches!(*event, Event::Despawned { reason: DespawnReason::Taken, by, .. } if by == Some(winners[0].0));
    assert!(party.iter().all(|&id| world[id].count(names_winner) == 1));
}

#[test]
fn a_level_change_is_one_step_and_refuses_the_old_levels_late_sends() {
    let mut world = World::simulated();
    let [master, slow] = world.party(steady());
    let hero = spawn(&mut world, slow, Spawn::new("hero", &0).outlives_level());
    spawn(&mut world, slow, Spawn::new("arrow", &0));
    world[master].raise_cached(&Note(1), Target::Others, Cache::append().owned_by_room()).unwrap();
    world[master].raise_cached(&Note(2), Target::Others, Cache::append().outlives_level()).unwrap();
    world.settle();

    world[slow].frozen = true;
    world[master].change_level(one("map", "caves")).unwrap();
    let boss = spawn(&mut world, master, Spawn::new("boss", &0));
    let late = [
        world[slow].spawn(Spawn::new("arrow", &0)).unwrap().1,
        world[slow].raise_cached(&Note(3), Target::Others, Cache::append()).unwrap(),
    ];
    world[slow].log.clear();
    world[slow].frozen = false;
    assert_eq!(
        late.map(|request| world.result(slow, request)),
        [const { Err(ErrorCode::StaleLevel) }; 2]
    );
    assert!(matches!(
        world[slow].log[..3],
        [
            Event::LevelChanged { level: 1, .. },
            Event::Despawned { reason: DespawnReason::LevelChanged, .. },
            Event::RoomProperties { .. }
        ]
    ));

    let joiner = world.join(steady());
    world.settle();
    let objects: Vec<_> = world[joiner].mirror().objects().map(|object| object.id()).collect();
    assert_eq!(
        (objects, world[joiner].notes(), world[joiner].mirror().level()),
        (vec![boss, hero], vec![2], 1)
    );
    world.assert_true_mirror(slow);
}

#[test]
fn a_deposed_masters_spawns_do_not_land_in_its_successors_level() {
    let mut world = World::simulated();
    let [old, new] = world.party(roomwire::RoomOptions::default());
    world[old].frozen = true;
    world.until(|world| world[new].mirror().is_master());
    world.ask(new, |client| client.change_level(one("map", "caves"))).unwrap();
    let change = world[old].change_level(one("map", "desert")).unwrap();
    let (_, cactus) = world[old].spawn(Spawn::new("cactus", &0)).unwrap();
    world[old].frozen = false;
    assert_eq!(
        [change, cactus].map(|request| world.result(old, request)),
        [const { Err(ErrorCode::Forbidden) }; 2]
    );
}

#[test]
fn a_full_room_can_change_level() {
    let mut world = World::simulated_with(|limits| limits.room_storage = 2000);
    let master = world.join(steady());
    spawn(&mut world, master, Spawn::new("map", &"x".repeat(1600)));
    let mut change =
        |size| world.ask(master, |client| client.change_level(one("intro", "x".repeat(size))));
    assert_eq!((change(3000), change(1000)), (Err(ErrorCode::Quota), Ok(())));
    assert_eq!((world.report().level, world.report().objects.len()), (1, 0));
}
