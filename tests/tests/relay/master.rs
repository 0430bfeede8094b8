//! The master's role, stalls, kicks and bans.

use roomwire::{
    ActorId, ErrorCode, Event, Join, LeaveReason, Presence, RoomOptions, State, Writers,
};
use roomwire_tests::{Fault, Network, Note, PlayerId, Virtual, World};

use crate::{ms, secs, steady};

/// The masters that a player has been told of.
fn succession(world: &World<Virtual>, id: PlayerId) -> Vec<u32> {
    let master = |event: &Event| match event {
        Event::MasterChanged { actor, .. } => Some(actor.0),
        _ => None,
    };
    world[id].log.iter().filter_map(master).collect()
}

#[test]
fn the_longest_present_responsive_actor_takes_over() {
    let mut world = World::simulated();
    let [first, second, third, fourth] = world.party(RoomOptions::default());
    world[second].suspend();
    world.until_event(fourth, |event| matches!(event, Event::ActorInactive { .. }));
    world.ask(first, |client| client.leave()).unwrap();
    world[second].reconnect_now();
    world.run_for(secs(5));
    assert_eq!(succession(&world, fourth), [3]);
    assert!(world[third].mirror().is_master());
}

#[test]
fn a_master_that_stops_updating_loses_the_role_and_its_late_writes_are_refused() {
    let mut world = World::simulated();
    let [master, heir] = world.party(RoomOptions::default().room_writers(Writers::Master));
    world[master].frozen = true;
    let took = world.until(|world| world[heir].mirror().is_master());
    assert!((ms(2500)..=ms(3010)).contains(&took), "{took:?}");
    world.run_for(secs(20));
    assert_eq!(
        world.report().actors[&ActorId(1)].presence,
        Presence::Stalled,
        "its socket is still up"
    );

    let stale = world[master].set_room_property("round", 2).unwrap();
    world[master].flush();
    world[master].frozen = false;
    assert_eq!(world.result(master, stale), Err(ErrorCode::Forbidden));
    world.run_for(secs(5));
    assert_eq!(succession(&world, heir), [2]);
    assert_eq!(world[heir].count(|event| matches!(event, Event::ActorWoke { .. })), 1);
}

#[test]
fn a_write_from_an_earlier_epoch_is_refused_though_its_author_is_master_again() {
    let mut world = World::simulated();
    let [a, b] = world.party(steady().room_writers(Writers::Master));
    world[a].set_master(ActorId(2)).unwrap();
    world[a].flush();
    world[a].frozen = true;
    world.until(|world| world[b].mirror().is_master());
    world.ask(b, |client| client.set_master(ActorId(1))).unwrap();

    let stale = world[a].set_room_property("round", 2).unwrap();
    world[a].frozen = false;
    assert_eq!(world.result(a, stale), Err(ErrorCode::Forbidden));
    assert_eq!(world.ask(a, |client| client.set_room_property("round", 3)), Ok(()));
}

#[test]
fn when_master_and_successor_drop_together_the_role_does_not_bounce_back() {
    let mut world = World::simulated();
    let party @ [first, second, third] = world.party(RoomOptions::default());
    world.net.outage(first, secs(2));
    world.net.outage(second, secs(4));
    world.run_for(secs(15));
    for id in party {
        assert_eq!(
            (world[id].state(), world[id].mirror().master()),
            (State::InRoom, world[third].actor())
        );
        world.assert_true_mirror(id);
    }
}

#[test]
fn with_nobody_responsive_the_role_stays_put_and_the_master_gets_a_moment() {
    for (master_is_late_by, expected) in [(ms(500), vec![]), (ms(1500), vec![2])] {
        let mut world = World::simulated();
        let party @ [master, second, _] = world.party(RoomOptions::default());
        for id in party {
            world[id].frozen = true;
            world.run_for(ms(150));
        }
        world.run_for(secs(8));
        world[second].frozen = false;
        world.run_for(master_is_late_by);
        world[master].frozen = false;
        world.run_for(secs(3));
        assert_eq!(succession(&world, second), expected);
    }
}

#[test]
fn a_declared_load_is_no_stall_until_its_time_is_up() {
    let mut world = World::simulated();
    let [master, other] = world.party(RoomOptions::default());
    world[master].declare_loading(secs(20)).unwrap();
    world[master].frozen = true;
    let took = world.until(|world| world[other].mirror().is_master());
    assert!((secs(20)..ms(20_100)).contains(&took), "{took:?}");
}

#[test]
fn a_stalled_actor_keeps_its_seat_and_gets_only_what_is_reliable() {
    let mut world = World::simulated();
    let [sender, sleeper] = world.party(RoomOptions::default());
    world[sleeper].frozen = true;
    world.until_event(sender, |event| matches!(event, Event::ActorStalled { .. }));
    world[sender].raise_unreliable(&Note(1)).unwrap();
    world[sender].raise(&Note(2)).unwrap();
    world.run_for(secs(40));
    world[sleeper].frozen = false;
    world.settle();
    assert_eq!(world[sleeper].notes(), [2]);
    assert_eq!(world[sleeper].stats().reconnects, 0);
}

#[test]
fn a_turn_based_room_never_stalls_and_holds_a_seat_for_days() {
    let mut world = World::simulated();
    let [master, other] = world.party(RoomOptions::turn_based());
    world[master].frozen = true;
    world.run_for(secs(30));
    assert!(succession(&world, other).is_empty());

    for id in [master, other] {
        world[id].suspend();
    }
    world.run_for(ms(10));
    world.net.skip(secs(2 * 24 * 3600));
    world[other].reconnect_now();
    world.until_event(other, |event| *event == Event::Resumed);
    assert_eq!(world.usage().actors, 2);
}

#[test]
fn only_the_master_kicks_changes_options_and_hands_on() {
    let mut world = World::real();
    let [master, guest, victim] = world.party(steady());
    let guest_actor = world[guest].actor();
    let victim_actor = world[victim].actor();
    assert_eq!(world.ask(guest, |client| client.kick(victim_actor)), Err(ErrorCode::Forbidden));
    assert_eq!(
        world.ask(guest, |client| client.set_master(guest_actor)),
        Err(ErrorCode::Forbidden)
    );
    assert_eq!(
        world.ask(guest, |client| client.set_options(steady().open(false))),
        Err(ErrorCode::Forbidden)
    );
    assert_eq!(world.ask(master, |client| client.kick(ActorId(9))), Err(ErrorCode::NoSuchActor));
    assert_eq!(world.ask(master, |client| client.kick(ActorId(1))), Err(ErrorCode::Invalid));

    world[master].raise_to(&Note(1), victim_actor).unwrap();
    world.ask(master, |client| client.kick(victim_actor)).unwrap();
    assert_eq!(world.until_disconnect(victim), ErrorCode::Kicked);
    assert_eq!(world[victim].notes(), [1], "what came before the kick still arrives");
    world.until_event(guest, |event| {
        matches!(event, Event::ActorLeft { reason: LeaveReason::Kicked, .. })
    });
    assert_eq!(world.enter(victim, Join::existing("room")), Ok(()), "a kick is no ban");

    world.ask(master, |client| client.set_master(guest_actor)).unwrap();
    world.settle();
    assert_eq!(world.ask(guest, |client| client.set_options(steady().max_actors(3))), Ok(()));
    assert_eq!(world[guest].mirror().settings().max_actors, 3);
}

#[test]
fn an_actor_kicked_while_away_learns_it_on_its_return() {
    let mut world = World::simulated();
    let [master, victim] = world.party(steady());
    world.net.inflict(victim, Fault::SILENCE);
    world.ask(master, |client| client.kick(ActorId(2))).unwrap();
    assert_eq!(world.until_disconnect(victim), ErrorCode::Kicked);
}

fn checkpoint(world: &World<impl Network>, id: PlayerId) -> Option<(ActorId, Vec<u8>)> {
    world[id].mirror().checkpoint().map(|stored| (stored.author, stored.payload().to_vec()))
}

#[test]
fn only_a_new_master_gets_the_newest_checkpoint() {
    let mut world = World::simulated();
    let [host, heir, other] = world.party(steady());
    assert_eq!(world.ask(heir, |c| c.store_checkpoint(&0)), Err(ErrorCode::Forbidden));
    let received = world[other].stats().received.bytes;
    for bytes in [vec![1; 9000], vec![2]] {
        assert_eq!(world.ask(host, |c| c.store_checkpoint_bytes(bytes)), Ok(()));
    }
    world.remove(host);
    world.until(|world| world[heir].mirror().is_master());
    assert_eq!(checkpoint(&world, heir), Some((ActorId(1), vec![2])));
    world.settle();
    assert_eq!(checkpoint(&world, other), None);
    assert!(world[other].stats().received.bytes - received < 9000);

    let ticket = world[heir].mirror().ticket().clone();
    let again = world.add();
    assert_eq!(world.ask(again, |c| c.reclaim(ticket)), Ok(()));
    assert_eq!(checkpoint(&world, again), Some((ActorId(1), vec![2])));

    assert_eq!(world.ask(again, |c| c.change_level(Default::default())), Ok(()));
    world.remove(again);
    world.until(|world| world[other].mirror().is_master());
    assert_eq!(checkpoint(&world, other), Some((ActorId(1), vec![2])));
}

#[test]
fn a_dedicated_master_keeps_its_role_and_the_room_ends_with_its_seat() {
    let mut world = World::simulated();
    let [host, player] =
        world.party(RoomOptions::default().dedicated_master(true).actor_ttl(secs(20)));
    assert_eq!(world.ask(host, |c| c.set_master(ActorId(2))), Err(ErrorCode::Forbidden));
    world[host].frozen = true;
    world.until_event(player, |event| matches!(event, Event::ActorStalled { .. }));
    world.net.inflict(host, Fault::CUT);
    assert_eq!(world.until_disconnect(player), ErrorCode::RoomClosed);
    assert_eq!(world[player].count(|event| matches!(event, Event::MasterChanged { .. })), 0);
    assert_eq!(world.usage().rooms, 0);
}

#[test]
fn a_master_reads_its_own_newest_checkpoint_as_the_type_that_it_stored() {
    let mut world = World::simulated();
    let [host, heir] = world.party(steady());
    let read = |world: &World<Virtual>, id: PlayerId| {
        world[id].mirror().checkpoint().map(|stored| stored.decode::<(String, u8)>().unwrap().1)
    };
    world.ask(host, |client| client.store_checkpoint(&("deck", 1))).unwrap();
    assert_eq!(read(&world, host), Some(1));
    world.ask(host, |client| client.set_master(ActorId(2))).unwrap();
    world.settle();
    assert_eq!((read(&world, host), read(&world, heir)), (None, Some(1)));
    assert!(world[heir].is_master() && !world[host].is_master());

    let request = world[heir].store_checkpoint(&("deck", 2)).unwrap();
    assert_eq!(read(&world, heir), Some(1), "the relay may still refuse it");
    assert_eq!((world.result(heir, request), read(&world, heir)), (Ok(()), Some(2)));
    let error = world[heir].mirror().checkpoint().unwrap().decode::<bool>().unwrap_err();
    assert!(error.message.contains("the checkpoint of actor 2"), "{error}");
}
