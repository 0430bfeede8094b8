//! Remote procedure calls on objects.

use roomwire::{ActorId, Cache, CacheFilter, Callee, Callers, ErrorCode, Event, Rpc, Spawn};
use roomwire_tests::{PlayerId, Virtual, World};
use serde::{Deserialize, Serialize};

use crate::{spawn, steady};

#[derive(Debug, Serialize, Deserialize)]
struct Honk(u32);

impl Rpc for Honk {
    const CODE: u16 = 1;
}

#[derive(Debug, Serialize, Deserialize)]
struct Fire;

impl Rpc for Fire {
    const CODE: u16 = 2;
    const CALLERS: Callers = Callers::INPUT_AUTHORITY.or(Callers::MASTER);
}

fn honks(world: &World<Virtual>, id: PlayerId) -> Vec<u32> {
    let honk = |event: &Event| match event {
        Event::Called(call) => call.decode().ok().map(|Honk(number)| number),
        _ => None,
    };
    world[id].log.iter().filter_map(honk).collect()
}

#[test]
fn each_callee_is_exactly_who_it_says() {
    let mut world = World::simulated();
    let party @ [_, owner, _, caller] = world.party(steady());
    let car = spawn(&mut world, owner, Spawn::new("car", &0).input_authority(ActorId(3)));
    let callees = [
        Callee::All,
        Callee::Others,
        Callee::Master,
        Callee::StateAuthority,
        Callee::InputAuthority,
        ActorId(3).into(),
    ];
    for (number, callee) in (0..).zip(callees) {
        world.ask(caller, |client| client.call(car, &Honk(number), callee)).unwrap();
    }
    assert_eq!(
        party.map(|id| honks(&world, id)),
        [vec![0, 1, 2], vec![0, 1, 3], vec![0, 1, 4, 5], vec![0]]
    );

    world.ask(owner, |client| client.give_input(car, None)).unwrap();
    assert_eq!(
        world.ask(caller, |client| client.call(car, &Honk(9), Callee::InputAuthority)),
        Err(ErrorCode::NoSuchActor)
    );
    world.ask(owner, |client| client.despawn(car)).unwrap();
    assert_eq!(
        world.ask(caller, |client| client.call(car, &Honk(9), Callee::All)),
        Err(ErrorCode::NoSuchObject)
    );
}

#[test]
fn a_limited_call_is_judged_by_the_relays_view_and_not_the_callers_word() {
    /// What an altered game would send: the same call, with the limit left off.
    #[derive(Serialize, Deserialize)]
    struct Forged;
    impl Rpc for Forged {
        const CODE: u16 = Fire::CODE;
    }
    let mut world = World::simulated();
    let [master, driver, cheat] = world.party(steady());
    let tank = spawn(&mut world, master, Spawn::new("tank", &0).input_authority(ActorId(2)));
    assert_eq!(world.ask(driver, |client| client.call(tank, &Fire, Callee::Master)), Ok(()));
    assert_eq!(
        world.ask(cheat, |client| client.call(tank, &Fire, Callee::Master)),
        Err(ErrorCode::Forbidden)
    );
    world.ask(cheat, |client| client.call(tank, &Forged, Callee::Master)).unwrap();

    let verdict = |event: &Event| match event {
        Event::Called(call) => Some((
            call.caller.0,
            call.is::<Fire>(),
            call.decode::<Fire>().err().map(|error| error.code),
            call.payload(Fire::CALLERS).err().map(|error| error.code),
        )),
        _ => None,
    };
    let verdicts: Vec<_> = world[master].log.iter().filter_map(verdict).collect();
    let forbidden = Some(ErrorCode::Forbidden);
    assert_eq!(verdicts, [(2, true, None, None), (3, false, forbidden.clone(), forbidden)]);
}

#[test]
fn states_and_calls_can_be_bytes_that_the_game_has_encoded() {
    let mut world = World::simulated();
    let [owner, other] = world.party(steady());
    let car = spawn(&mut world, owner, Spawn::from_bytes("car", vec![0xc1, 1]));
    let honk = |client: &mut roomwire::Client| {
        client.call_bytes(car, 7, Callers::OWNER, vec![0xc1], Callee::Others, None)
    };
    world[owner].set_state_bytes(car, vec![0xc1, 2]).unwrap();
    honk(&mut world[owner]).unwrap();
    world[owner].teleport_bytes(car, vec![0xc1, 3]).unwrap();
    world.ask(owner, |client| client.despawn(car)).unwrap();
    world.settle();

    let heard = |event: &Event| match event {
        Event::ObjectState(update) => Some((update.bytes().to_vec(), update.motion.teleported)),
        Event::Called(call) => Some((call.payload(Callers::OWNER).unwrap().to_vec(), false)),
        _ => None,
    };
    assert_eq!(
        world[other].log.iter().filter_map(heard).collect::<Vec<_>>(),
        [(vec![0xc1, 1], true), (vec![0xc1, 2], false), (vec![0xc1], false), (vec![0xc1, 3], true)]
    );
}

#[test]
fn cached_calls_reach_late_joiners_and_go_with_their_object_or_caller() {
    let mut world = World::simulated();
    let [master, guest] = world.party(steady());
    let [wall, doomed] = [0; 2].map(|_| spawn(&mut world, master, Spawn::new("wall", &0)));
    let turret = spawn(&mut world, guest, Spawn::new("turret", &0).outlives_owner());
    for (id, object, number, cache) in [
        (master, wall, 1, Cache::keyed("paint")),
        (master, doomed, 2, Cache::keyed("paint")),
        (master, wall, 3, Cache::keyed("paint")),
        (guest, wall, 4, Cache::append()),
        (master, turret, 5, Cache::keyed("aim").owned_by_room()),
        (guest, turret, 6, Cache::keyed("aim")),
    ] {
        world
            .ask(id, |client| client.call_cached(object, &Honk(number), Callee::Others, cache))
            .unwrap();
    }
    let replayed = |world: &mut World<Virtual>| {
        let late = world.join(steady());
        world.settle();
        honks(world, late)
    };
    assert_eq!(replayed(&mut world), [2, 3, 4, 5, 6]);
    world.ask(master, |client| client.despawn(doomed)).unwrap();
    world.ask(guest, |client| client.leave()).unwrap();
    assert_eq!(replayed(&mut world), [3, 6], "the turret's call passes to the room with it");
    world.ask(master, |client| client.remove_cached(CacheFilter::all().calls_on(wall))).unwrap();
    assert_eq!(replayed(&mut world), [6]);

    let for_a_role =
        world[master].call_cached(wall, &Honk(0), Callee::StateAuthority, Cache::append());
    assert_eq!(for_a_role.unwrap_err().code, ErrorCode::Invalid);
}

#[test]
fn a_state_set_before_a_call_or_a_despawn_arrives_before_it() {
    let mut world = World::simulated();
    let [owner, other] = world.party(steady());
    let car = spawn(&mut world, owner, Spawn::new("car", &0));
    world[other].log.clear();
    world[owner].set_state(car, &1).unwrap();
    world[owner].call(car, &Honk(0), Callee::Others).unwrap();
    world[owner].set_state(car, &2).unwrap();
    world.ask(owner, |client| client.despawn(car)).unwrap();
    assert!(matches!(
        &world[other].log[..],
        [Event::ObjectState(first), Event::Called(_), Event::ObjectState(last), Event::Despawned { .. }]
            if (first.bytes(), last.bytes()) == (&[1], &[2])
    ));
}

#[test]
fn a_call_shows_the_roles_that_its_caller_had() {
    let mut world = World::simulated();
    let [master, owner] = world.party(steady());
    let car = spawn(&mut world, owner, Spawn::new("car", &0));
    world.ask(owner, |client| client.call(car, &Honk(1), Callee::Master)).unwrap();
    world.settle();
    let roles = world[master].log.iter().find_map(|event| match event {
        Event::Called(call) => Some(call.roles),
        _ => None,
    });
    let has = |wanted| roles.unwrap().contains(wanted);
    assert!(has(Callers::OWNER.or(Callers::STATE_AUTHORITY)));
    assert!(!has(Callers::MASTER) && !has(Callers::OWNER.or(Callers::MASTER)));
}

#[test]
fn no_call_on_an_object_waits_for_a_join_and_so_none_reaches_the_next_room() {
    let mut world = World::simulated();
    let id = world.join(steady());
    let coin = spawn(&mut world, id, Spawn::new("coin", &0).pickup());
    let client = &mut world[id];
    client.leave().unwrap();
    client.join_or_create("another", steady()).unwrap();
    let results =
        [client.call(coin, &Honk(1), Callee::All), client.take(coin), client.release_input(coin)];
    for result in results {
        assert_eq!(result.unwrap_err().code, ErrorCode::NotInRoom);
    }
}
