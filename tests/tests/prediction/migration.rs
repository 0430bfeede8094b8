//! Changes of host, and the dedicated host that never changes.

use std::collections::BTreeMap;

use roomwire::{ErrorCode, Event, LinkConditions, Properties, RoomOptions};
use roomwire_tests::Fault;
use roomwire_tests::prediction::Party;
use roomwire_tests::prediction::race::{FIRE, Race, Runner};

use crate::{BAD_LINKS, CELLULAR, measure, ms, secs, truth, world};

fn despawns(party: &Party<Race>, index: usize) -> usize {
    party[index].log.iter().filter(|event| matches!(event, Event::Despawned { .. })).count()
}

#[test]
fn when_the_hosts_connection_is_closed_play_resumes_within_a_second_and_nothing_jumps_far_back() {
    for seed in 0..10 {
        let seen = measure::handover(seed, LinkConditions::CELLULAR);
        assert!((ms(50)..=secs(1)).contains(&seen.resumed_after), "{seen:?}, seed {seed}");
        assert!(seen.set_back <= ms(250), "{seen:?}, seed {seed}");
        let seen = measure::handover(seed, LinkConditions::CONGESTED);
        assert!(seen.resumed_after <= secs(2) && seen.set_back <= ms(250), "{seen:?}, seed {seed}");
    }
}

#[test]
fn inputs_since_the_checkpoint_are_sent_again_so_none_is_lost_and_no_effect_is_doubled() {
    for link in BAD_LINKS {
        let mut party = Race::default().party(Some(link), 3);
        let ids = [1, 2].map(|index| party.object_of(index));
        let mut frames = [0; 3];
        let mut play = |party: &mut Party<Race>, time| {
            party.play(time, |index, member, _| {
                frames[index] += 1;
                let is_down = frames[index] % 4 == 0 && frames[index] <= 240;
                member.steer(|controls| controls.set_button(FIRE, is_down));
            });
        };
        play(&mut party, secs(2));
        party.net.outage(party[0].id, secs(20));
        play(&mut party, secs(4));
        for (index, id) in (1..).zip(ids) {
            let real = truth(&mut party, 1, id);
            assert_eq!(real.presses, 60, "member {index} on {link:?}");
            assert_eq!(party[index].game.state(id), Some(&real));
            let bangs = party[index].game.game().bangs.iter().filter(|(object, _)| *object == id);
            assert_eq!(bangs.count(), 60);
        }
    }
}

#[test]
fn the_ai_takes_the_old_hosts_object_on_from_the_present_not_from_the_checkpoint() {
    let mut party = Race::new(0, -1).party(CELLULAR, 3);
    let id = party.object_of(0);
    party[0].steer(|controls| controls.set(1));
    party.wait(secs(2));
    party.net.outage(party[0].id, secs(20));
    let mut last = BTreeMap::new();
    party.play(secs(2), |index, member, _| {
        let drawn = *member.game.object(id).unwrap();
        let step = drawn - last.insert(index, drawn).unwrap_or(drawn);
        assert!(step >= -15.0, "member {index} drew a jump of {step} ticks");
    });
    assert!(truth(&mut party, 1, id).place < 60.0, "the AI has turned it round");
}

#[test]
fn a_host_that_hangs_is_replaced_and_plays_on_as_a_guest() {
    let mut party = Race::default().party(CELLULAR, 3);
    let ids = [0, 1, 2].map(|index| party.object_of(index));
    for member in &mut party.members {
        member.steer(|controls| controls.set(1));
    }
    party.wait(secs(1));
    party[0].frozen_until = party.net.now() + secs(5);
    let mut furthest = 0.0f32;
    party.play(secs(5), |index, member, _| {
        if index == 2 {
            let drawn = *member.game.object(ids[2]).unwrap();
            furthest = furthest.max(drawn);
            assert!(furthest - drawn <= 15.0, "{drawn} after {furthest}");
        }
    });
    assert!(party[1].game.is_host());

    party.play(secs(3), |_, member, _| member.steer(|controls| controls.set(-1)));
    party.play(secs(2), |_, member, _| member.steer(|controls| controls.set(0)));
    assert!(!party[0].game.is_host());
    for (index, id) in ids.into_iter().enumerate() {
        let real = truth(&mut party, 1, id);
        assert_eq!(party[index].game.state(id), Some(&real));
        assert_eq!(despawns(&party, index), 0);
    }
    assert!(truth(&mut party, 1, ids[0]).place < 0.0, "the old host steers again");
    let is_failure = |event: &&Event| matches!(event, Event::Failed { .. });
    assert_eq!(party[0].log.iter().find(is_failure), None, "its last checkpoints fail quietly");
}

#[test]
fn private_state_and_late_spawns_survive_a_host_that_leaves_and_one_that_hands_on() {
    let mut party = Race::default().party(CELLULAR, 3);
    let leaver = party.object_of(0);
    let heir = party[2].actor();
    world(&mut party[0]).get_mut(leaver).unwrap().presses = 77;
    party.wait(ms(300));
    // The host goes before it can store a checkpoint with this in it.
    let late = Runner { holds: 5, ..Runner::default() };
    let newcomer = world(&mut party[0]).spawn("crate", late.clone(), None).unwrap();
    party.members.remove(0);
    party.until(|party| party[0].game.is_host());
    party.wait(secs(1));
    party[0].client.set_master(heir).unwrap();
    party.until(|party| party[1].game.is_host());
    party.wait(secs(1));
    assert_eq!(truth(&mut party, 1, leaver).presses, 77);
    assert_eq!(truth(&mut party, 1, newcomer), late);
    assert!(party.members.iter().all(|member| member.game.objects().len() == 4));
    assert_eq!(despawns(&party, 0), 0);
}

#[test]
fn what_a_cut_off_host_spawns_is_removed_when_it_arrives() {
    let mut party = Race::default().party(CELLULAR, 2);
    party.net.outage(party[0].id, secs(2));
    party.wait(secs(1));
    let stray = world(&mut party[0]).spawn("crate", Runner::default(), None).unwrap();
    party.wait(secs(10));
    assert_eq!(despawns(&party, 1), 1);
    for member in &party.members {
        assert!(member.client.room().unwrap().object(stray).is_none());
        assert_eq!(member.game.objects().len(), 2);
    }
}

#[test]
fn a_level_change_removes_objects_but_for_those_that_outlive_it() {
    let mut party = Race::default().party(CELLULAR, 2);
    let old = party.object_of(1);
    let score = Runner { presses: 9, ..Runner::default() };
    let kept =
        world(&mut party[0]).spawn_with("score", Runner::default(), None, |it| it.outlives_level());
    let kept = kept.unwrap();
    *world(&mut party[0]).get_mut(kept).unwrap() = score.clone();
    party[0].client.change_level(Properties::new()).unwrap();
    party.wait(secs(1));
    assert!(party.object_of(1) != old && party[1].game.object(old).is_none());
    party.net.outage(party[0].id, secs(20));
    party.wait(secs(1));
    assert_eq!(truth(&mut party, 1, kept), score);
    assert_eq!(party[1].game.objects().len(), 3);
}

#[test]
fn a_dedicated_host_has_no_object_keeps_the_role_and_restarts_from_its_checkpoint() {
    let options = RoomOptions::default().dedicated_master(true);
    let mut party = Party::start(1, CELLULAR, 3, options, Race::default);
    assert_eq!((party[0].own(), party[0].game.objects().len()), (None, 2));
    let id = party.object_of(1);
    party[1].steer(|controls| controls.set(1));
    party.wait(secs(2));
    party[1].steer(|controls| controls.set(0));
    party.wait(secs(1));
    let before = truth(&mut party, 0, id);
    let ticket = party[0].client.room().unwrap().ticket().clone();

    party.net.inflict(party[0].id, Fault::CUT);
    party[0] = party.launch();
    party.play(secs(6), |_, member, _| assert!(!member.game.is_host()));
    party[0].client.reclaim(ticket).unwrap();
    party.until(|party| party[0].game.is_host());
    assert_eq!(truth(&mut party, 0, id), before);
    party.wait(secs(1));
    party[1].steer(|controls| controls.set(1));
    party.wait(secs(2));
    assert!(*party[2].game.object(id).unwrap() > before.place + 60.0);

    party.members.remove(0);
    party.play(secs(1), |_, member, _| assert!(!member.game.is_host()));
    let is_closed = |event: &Event| matches!(event, Event::Disconnected { error, .. } if error.code == ErrorCode::RoomClosed);
    assert!(party[0].log.iter().any(is_closed));
    assert_eq!(party[0].game.objects().len(), 0);
}

#[test]
fn checkpoints_go_on_though_the_game_often_keeps_an_update_to_itself() {
    let mut party = Race::default().party(CELLULAR, 2);
    let id = party.object_of(1);
    for _ in 0..60 {
        party[0].frozen_until = party.net.now() + ms(310);
        for _ in 0..3 {
            party.wait(ms(100));
            party[0].client.update();
        }
        party.wait(ms(300));
    }
    world(&mut party[0]).get_mut(id).unwrap().presses = 77;
    party.wait(ms(500));
    party.net.outage(party[0].id, secs(20));
    party.wait(secs(1));
    assert_eq!(truth(&mut party, 1, id).presses, 77);
}

#[test]
fn a_simulation_starts_afresh_in_the_next_room() {
    let mut party = Race::default().party(CELLULAR, 2);
    for member in &mut party.members {
        member.steer(|controls| controls.set(1));
    }
    party.wait(secs(1));
    party[0].client.leave().unwrap();
    party[0].client.create("another", RoomOptions::default()).unwrap();
    party.wait(secs(2));
    let places: Vec<_> = party[0].game.objects().map(|(_, place)| *place).collect();
    assert!(party[0].game.is_host() && places == [0.0], "{places:?}");
    assert!(party[1].game.is_host() && party[1].game.objects().len() == 2);
}

#[test]
fn a_host_that_goes_just_after_a_level_change_leaves_what_outlives_it_as_it_was() {
    let mut party = Race::default().party(CELLULAR, 2);
    let kept =
        world(&mut party[0]).spawn_with("score", Runner::default(), None, |it| it.outlives_level());
    let kept = kept.unwrap();
    world(&mut party[0]).get_mut(kept).unwrap().presses = 9;
    party.wait(secs(1));
    party[0].client.change_level(Properties::new()).unwrap();
    party.members.remove(0);
    party.wait(secs(2));
    assert_eq!(truth(&mut party, 0, kept).presses, 9);
    assert_eq!(party[0].game.objects().len(), 2);
}

#[test]
fn a_new_host_gets_the_inputs_of_many_objects_in_messages_that_fit_a_datagram() {
    let mut party = Race::default().party(CELLULAR, 3);
    let player = Some(party[2].actor());
    let ids =
        [(); 8].map(|()| world(&mut party[0]).spawn("runner", Runner::default(), player).unwrap());
    party.wait(secs(1));
    let mut frames = 0;
    let mut play = |party: &mut Party<Race>, time| {
        party.play(time, |index, member, _| {
            if index == 2 {
                frames += 1;
                let is_down = frames % 4 == 0 && frames <= 240;
                for (_, controls) in member.game.controls() {
                    controls.set_button(FIRE, is_down);
                }
            }
        });
    };
    play(&mut party, secs(2));
    party.net.outage(party[0].id, secs(20));
    play(&mut party, secs(4));
    assert_eq!(ids.map(|id| truth(&mut party, 1, id).presses), [60; 8]);
    assert!(party[1].largest <= 1100, "{}", party[1].largest);
}
