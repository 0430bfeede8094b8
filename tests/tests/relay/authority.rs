//! Ownership, state authority and input authority.

use roomwire::{ActorId, ErrorCode, Event, RoomOptions, Spawn, Transfer};
use roomwire_tests::{Fault, PlayerId, Virtual, World};

use crate::{ms, secs, spawn, state_of, steady};

/// What a player has heard of the two authorities: `S` or `I`, and the actor or 0.
fn hand_overs(world: &World<Virtual>, id: PlayerId) -> String {
    let line = |event: &Event| match event {
        Event::StateAuthorityChanged { actor, .. } => Some(format!("S{actor}")),
        Event::InputAuthorityChanged { actor, .. } => {
            Some(format!("I{}", actor.unwrap_or(ActorId(0))))
        }
        _ => None,
    };
    world[id].log.iter().filter_map(line).collect::<Vec<_>>().join(" ")
}

#[test]
fn of_two_claims_together_one_wins_and_the_object_stays_when_its_creator_leaves() {
    let mut world = World::real();
    let [creator, a, b] = world.party(steady());
    let ball = spawn(&mut world, creator, Spawn::new("ball", &0).transfer(Transfer::Takeover));
    let claims = [a, b].map(|id| world[id].claim(ball).unwrap());
    let winner = match (world.result(a, claims[0]), world.result(b, claims[1])) {
        (Ok(()), Err(ErrorCode::Conflict)) => a,
        (Err(ErrorCode::Conflict), Ok(())) => b,
        results => panic!("{results:?}"),
    };
    world.ask(creator, |client| client.leave()).unwrap();
    world.settle();
    for id in [a, b] {
        assert_eq!(world[id].mirror().object(ball).unwrap().owner(), Some(world[winner].actor()));
        assert_eq!(world[id].has_state_authority(ball), id == winner);
    }
}

#[test]
fn a_fixed_object_never_moves_and_one_on_request_moves_when_it_is_given() {
    let mut world = World::simulated();
    let [owner, asker] = world.party(steady());
    let fixed = spawn(&mut world, owner, Spawn::new("avatar", &0));
    assert_eq!(world.ask(asker, |client| client.claim(fixed)), Err(ErrorCode::Forbidden));
    assert_eq!(
        world.ask(owner, |client| client.give(fixed, Some(ActorId(2)))),
        Err(ErrorCode::Forbidden)
    );

    let torch = spawn(&mut world, owner, Spawn::new("torch", &0).transfer(Transfer::OnRequest));
    world.ask(asker, |client| client.claim(torch)).unwrap();
    world.until_event(owner, |event| matches!(*event, Event::ObjectClaimed { object, by: ActorId(2), .. } if object == torch));
    assert!(world[owner].has_state_authority(torch));
    world[owner].set_state(torch, &5).unwrap();
    world.ask(owner, |client| client.give(torch, Some(ActorId(2)))).unwrap();
    assert_eq!(
        (world[asker].has_state_authority(torch), state_of(&world, asker, torch)),
        (true, Some(5)),
        "its last state goes with it"
    );
    assert_eq!(world[owner].set_state(torch, &6).unwrap_err().code, ErrorCode::Forbidden);

    world.ask(asker, |client| client.give(torch, None)).unwrap();
    assert!(world[owner].has_state_authority(torch), "what is the room's is the master's to run");
}

#[test]
fn both_authorities_lapse_while_an_actor_is_away_or_stalled_and_return_with_it() {
    for drops in [true, false] {
        let mut world = World::simulated();
        let [master, player, watcher] = world.party(RoomOptions::default());
        let soldier =
            spawn(&mut world, player, Spawn::new("soldier", &0).input_authority(ActorId(2)));
        match drops {
            true => world.net.outage(player, secs(5)),
            false => world[player].frozen = true,
        }
        world.until(|world| world[master].has_state_authority(soldier));
        world[master].set_state(soldier, &8).unwrap();
        world.run_for(secs(1));
        world[player].frozen = false;
        world.until(|world| !world[master].has_state_authority(soldier));
        world.run_for(secs(1));

        assert_eq!(hand_overs(&world, watcher), "S1 I0 S2 I2");
        assert!(
            [master, player, watcher].iter().all(|&id| state_of(&world, id, soldier) == Some(8)),
            "it is where the AI left it"
        );
    }
}

#[test]
fn input_authority_is_given_taken_and_released_and_ends_when_its_actor_leaves() {
    let mut world = World::simulated();
    let [master, a, b] = world.party(steady());
    let bot = spawn(&mut world, master, Spawn::new("bot", &0).owned_by_room().open_input());
    let avatar = spawn(&mut world, master, Spawn::new("avatar", &0));
    assert_eq!(world.ask(a, |client| client.take_input(avatar)), Err(ErrorCode::Forbidden));
    assert_eq!(world.ask(a, |client| client.take_input(bot)), Ok(()));
    assert_eq!(world.ask(b, |client| client.take_input(bot)), Err(ErrorCode::Conflict));
    assert_eq!(world.ask(b, |client| client.release_input(bot)), Err(ErrorCode::Forbidden));
    assert_eq!(
        world.ask(a, |client| client.give_input(bot, Some(ActorId(3)))),
        Err(ErrorCode::Forbidden)
    );
    assert_eq!(world.ask(a, |client| client.release_input(bot)), Ok(()));
    assert_eq!(world.ask(master, |client| client.give_input(bot, Some(ActorId(3)))), Ok(()));
    world.ask(b, |client| client.leave()).unwrap();
    world.settle();
    assert_eq!(hand_overs(&world, a), "I2 I0 I3 I0");
}

#[test]
fn late_writes_lose_even_after_the_object_has_come_back_to_their_author() {
    let mut world = World::simulated();
    let party @ [a, b, watcher] = world.party(steady());
    let ball = spawn(&mut world, a, Spawn::new("ball", &0).transfer(Transfer::Takeover));
    world.net.inflict(a, Fault::Stall { uplink: secs(1), downlink: secs(1) });
    world[a].set_state(ball, &1).unwrap();
    world.run_for(ms(200));
    world.ask(b, |client| client.claim(ball)).unwrap();
    world[b].set_state(ball, &2).unwrap();
    world.ask(b, |client| client.give(ball, Some(ActorId(1)))).unwrap();
    world.run_for(secs(2));

    assert_eq!(hand_overs(&world, watcher), "S2 S1");
    assert_eq!(
        world[watcher]
            .count(|event| matches!(event, Event::ObjectState(update) if update.decode() == Ok(1))),
        0
    );
    assert!(party.iter().all(|&id| state_of(&world, id, ball) == Some(2)));
}

#[test]
fn a_restarted_game_has_its_objects_back_and_spawns_under_new_ids() {
    let mut world = World::simulated();
    let [_, old] = world.party(steady());
    let first = spawn(&mut world, old, Spawn::new("avatar", &3));
    let new = world.add();
    let ticket = world[old].mirror().ticket().clone();
    world.ask(new, |client| client.reclaim(ticket)).unwrap();
    assert_eq!(
        (world[new].has_state_authority(first), state_of(&world, new, first)),
        (true, Some(3))
    );
    assert_ne!(spawn(&mut world, new, Spawn::new("bullet", &0)), first);
}

#[test]
fn an_objects_properties_are_sent_on_change_and_again_after_a_change_of_authority() {
    let mut world = World::simulated();
    let [a, b] = world.party(steady());
    let ball = spawn(&mut world, a, Spawn::new("ball", &0).transfer(Transfer::Takeover));
    let sends = |world: &mut World<Virtual>| {
        world[a].set_object_property(ball, "hot", true).unwrap().is_some()
    };
    assert!(sends(&mut world) && !sends(&mut world));
    for id in [b, a] {
        world.ask(id, |client| client.claim(ball)).unwrap();
    }
    assert!(sends(&mut world));
    assert_eq!(
        world.ask(b, |client| client.set_object_property(ball, "hot", false)),
        Err(ErrorCode::Forbidden)
    );
}

#[test]
fn a_master_that_hands_the_role_on_or_starts_loading_first_sends_its_last_states() {
    for hands_on in [true, false] {
        let mut world = World::simulated();
        let [master, other] = world.party(steady());
        let door = spawn(&mut world, master, Spawn::new("door", &0).owned_by_room());
        world[master].set_state(door, &1).unwrap();
        match hands_on {
            true => world[master].set_master(ActorId(2)).unwrap(),
            false => world[master].declare_loading(secs(9)).unwrap(),
        };
        world[master].frozen = !hands_on;
        world.until(|world| state_of(world, other, door) == Some(1));
    }
}

#[test]
fn an_object_is_not_given_away_without_its_last_state_when_the_queue_is_full() {
    let mut world = World::simulated();
    let _ = world.join(steady());
    let giver = world.add_with(world.config().queue_bytes(1000));
    world.enter(giver, roomwire::Join::existing("room")).unwrap();
    let note = spawn(&mut world, giver, Spawn::new("note", &"").transfer(Transfer::OnRequest));
    world[giver].set_room_property("ballast", "x".repeat(600)).unwrap();
    world[giver].set_state(note, &"y".repeat(600)).unwrap();
    assert_eq!(world[giver].give(note, None).unwrap_err().code, ErrorCode::QueueFull);
    world.run_for(ms(10));
    world.ask(giver, |client| client.give(note, None)).unwrap();
    assert_eq!(world.report().objects[&note].state.len(), 603);
}

#[test]
fn what_was_the_rooms_returns_to_it_when_its_claimant_leaves() {
    let mut world = World::simulated();
    let [master, guest] = world.party(steady());
    let ball = spawn(
        &mut world,
        master,
        Spawn::new("ball", &0).owned_by_room().transfer(Transfer::Takeover),
    );
    world.ask(guest, |client| client.claim(ball)).unwrap();
    world.ask(guest, |client| client.leave()).unwrap();
    assert!(world[master].has_state_authority(ball));
}
