//! The local player: predicted, rolled back and smoothed.

use arena::{Action, SWING};
use roomwire::prediction::Stick;
use roomwire::{LinkConditions, RoomOptions};
use roomwire_tests::Fault;
use roomwire_tests::prediction::Party;
use roomwire_tests::prediction::race::{FIRE, Race};

use crate::{BAD_LINKS, CELLULAR, measure, ms, secs, truth, world};

#[test]
fn local_input_shows_in_the_next_tick() {
    for link in BAD_LINKS {
        let mut party = measure::arena(1, link, 2, false);
        for index in [0, 1] {
            let id = party.object_of(index);
            let tick = party[index].game.tick();
            let before = party[index].game.object(id).unwrap().clone();
            party[index].steer(|controls| controls.set(Stick::new([-1.0, 0.0], 0.0)));
            party.until(|party| party[index].game.tick() > tick);
            let drawn = party[index].game.object(id).unwrap();
            assert_eq!(drawn.action, Action::Walk);
            assert!(drawn.position[0] < before.position[0], "{drawn:?} after {before:?}");

            let tick = party[index].game.tick();
            party[index].steer(|controls| controls.set_button(SWING, true));
            party.until(|party| party[index].game.tick() > tick);
            assert_eq!(party[index].game.object(id).unwrap().action, Action::Swing);
        }
    }
}

#[test]
fn with_no_interference_and_no_late_input_there_is_no_correction_at_all() {
    for link in BAD_LINKS {
        for seed in 0..4 {
            let stats = measure::alone(seed, link, secs(30));
            assert_eq!((stats.late_inputs, stats.corrections), (0, 0), "{link:?}, seed {seed}");
        }
    }
}

#[test]
fn the_lead_is_just_enough_and_follows_the_link_by_speed() {
    let mut party = Race::default().party(Some(LinkConditions::new(ms(20), ms(0), 0.0)), 2);
    let id = party.object_of(1);
    let near = party[1].game.stats().lead;
    // Two links, a tick, and up to a frame at each end and in the conditioner.
    assert!((ms(40)..ms(120)).contains(&near), "{near:?}");
    assert_eq!(party[0].game.stats().lead, ms(0));

    party[1].steer(|controls| controls.set(1));
    party.wait(secs(1));
    let mut last = *party[1].game.object(id).unwrap();
    for (extra, least, most) in
        [(Some(ms(60)), near + ms(45), near + ms(100)), (None, ms(40), near + ms(20))]
    {
        party[1].client.set_link(extra.map(|delay| LinkConditions::new(delay, ms(0), 0.0)));
        party.play(secs(12), |index, member, _| {
            if index == 1 {
                let now = *member.game.object(id).unwrap();
                let step = now - std::mem::replace(&mut last, now);
                assert!((0.7..1.3).contains(&step), "it neither stops nor jumps: {step}");
            }
        });
        let lead = party[1].game.stats().lead;
        assert!((least..most).contains(&lead), "{lead:?} after {near:?}");
    }
}

#[test]
fn the_tick_is_apart_from_the_frame_rate() {
    let mut party = Race::default().party(CELLULAR, 4);
    for (member, rate) in party.members.iter_mut().zip([24, 20, 60, 240]) {
        member.frame = secs(1) / rate;
        member.steer(|controls| controls.set(1));
    }
    party.wait(secs(5));
    let ids = [0, 1, 2, 3].map(|index| party.object_of(index));
    let tick = world(&mut party[0]).tick();
    let before = ids.map(|id| truth(&mut party, 0, id).place);
    let mut drawn = Vec::new();
    party.play(secs(10), |index, member, _| {
        drawn.extend(member.game.object(ids[3]).filter(|_| index == 3));
    });
    let ticks = world(&mut party[0]).tick() - tick;
    assert!((595..=605).contains(&ticks), "{ticks}");
    for (id, before) in ids.into_iter().zip(before) {
        assert_eq!(truth(&mut party, 0, id).place - before, ticks as f32);
    }
    let is_even = |pair: &[f32]| (0.15..0.4).contains(&(pair[1] - pair[0]));
    assert!(drawn.windows(2).all(is_even), "a fast screen draws between the ticks");
}

#[test]
fn after_a_knock_back_the_client_converges_exactly() {
    for link in BAD_LINKS {
        let mut party = measure::arena(1, link, 2, false);
        let attacker = party.object_of(0);
        let victim = party.object_of(1);
        let mut host = world(&mut party[0]);
        for (id, position) in [(attacker, [400.0, 300.0]), (victim, [400.0, 335.0])] {
            host.get_mut(id).unwrap().figure.position = position;
        }
        party.wait(secs(2));
        let corrections = party[1].game.stats().corrections;
        party[0].steer(|controls| controls.set_button(SWING, true));
        party.wait(secs(1));
        assert_eq!(party[1].game.stats().corrections, corrections + 1, "one blow, one rollback");

        party.wait(secs(3));
        let real = truth(&mut party, 0, victim);
        assert!(real.figure.position[1] > 400.0 && real.figure.health == 3, "{real:?}");
        assert_eq!(party[1].game.state(victim), Some(&real));
        assert_eq!(party[1].game.object(victim), Some(&real.figure));
        assert_eq!(party[1].game.stats().corrections, corrections + 1);
    }
}

#[test]
fn a_correction_is_smoothed_away_and_a_teleport_is_not() {
    let mut party = Race::default().party(CELLULAR, 2);
    let id = party.object_of(1);
    party[1].steer(|controls| controls.set(1));
    party.wait(secs(1));
    let steps_after = |party: &mut Party<Race>, is_teleport: bool| {
        let mut host = world(&mut party[0]);
        host.get_mut(id).unwrap().place += 90.0;
        if is_teleport {
            host.mark_teleport(id);
        }
        let mut drawn: Vec<f32> = Vec::new();
        party.play(secs(1), |index, member, _| {
            drawn.extend(member.game.object(id).filter(|_| index == 1));
        });
        let error = party[1].game.state(id).unwrap().place - drawn[drawn.len() - 1];
        assert!((0.0..=1.0).contains(&error), "it ends within its newest tick: {error}");
        drawn
            .windows(2)
            .map(|pair| pair[1] - pair[0])
            .filter(|&step| step > 1.5)
            .collect::<Vec<_>>()
    };
    // 150 ms is nine ticks, so each takes ten units of the error.
    let steps = steps_after(&mut party, false);
    assert!((9..=11).contains(&steps.len()) && steps.iter().all(|&step| step < 12.5), "{steps:?}");
    let steps = steps_after(&mut party, true);
    assert!(steps.len() == 1 && steps[0] > 89.0, "{steps:?}");
}

#[test]
fn a_rollback_replays_only_the_predicted_object_and_fires_no_effect_twice() {
    let mut party = Race::new(3, 1).party(CELLULAR, 2);
    let id = party.object_of(1);
    let mut frames = 0;
    party.play(secs(5), |index, member, _| match index {
        0 => world(member).get_mut(id).unwrap().place += 0.5,
        _ => {
            frames += 1;
            member.steer(|controls| controls.set_button(FIRE, frames % 10 == 0 && frames <= 200));
        }
    });
    let stats = party[1].game.stats();
    assert!(stats.corrections > 100 && stats.replayed_ticks > 1000, "{stats:?}");
    let predicted = party[1].game.game().bangs.clone();
    let mut hosted = party[0].game.game().bangs.clone();
    hosted.retain(|(object, _)| *object == id);
    assert_eq!(predicted.len(), 20, "the bots' presses and the replays are not among them");
    assert_eq!(predicted, hosted);
}

#[test]
fn others_are_shown_smoothly_in_the_past_and_the_host_shows_the_present() {
    for link in BAD_LINKS {
        let mut party = Race::default().party(Some(link), 3);
        let id = party.object_of(1);
        party[1].steer(|controls| controls.set(1));
        party.wait(secs(2));
        let mut drawn: Vec<f32> = Vec::new();
        party.play(secs(20), |index, member, _| match index {
            0 => assert_eq!(member.game.object(id), member.game.state(id).map(|it| &it.place)),
            2 => drawn.extend(member.game.object(id)),
            _ => {}
        });
        let steady = drawn.windows(2).filter(|pair| (0.85..1.15).contains(&(pair[1] - pair[0])));
        assert!(steady.count() * 100 >= drawn.len() * 98, "on {link:?}");
        assert!(drawn.is_sorted() && drawn[drawn.len() - 1] < truth(&mut party, 0, id).place - 4.0);
        assert_eq!(party[2].game.state(id), None, "the full state is for its player alone");
    }
}

#[test]
fn with_no_snapshots_a_client_predicts_for_one_second_and_then_waits() {
    let options = RoomOptions::default().never_stall();
    let mut party = Party::start(1, CELLULAR, 2, options, Race::default);
    let id = party.object_of(1);
    party[1].steer(|controls| controls.set(1));
    party.wait(secs(1));
    let start = truth(&mut party, 0, id).place;
    party.net.inflict(party[1].id, Fault::Stall { uplink: secs(4), downlink: secs(4) });
    party.wait(secs(3));
    let gone = party[1].game.state(id).unwrap().place - start;
    assert!((50.0..=60.0).contains(&gone), "{gone}");

    party.wait(secs(5));
    party[1].steer(|controls| controls.set(0));
    party.wait(secs(2));
    let real = truth(&mut party, 0, id);
    assert!(real.place > start + 150.0, "{real:?}");
    assert_eq!(party[1].game.state(id), Some(&real));
}

#[test]
fn play_goes_on_after_the_hosts_or_a_guests_reading_of_the_room_clock_jumps_and_comes_back() {
    for (index, jump) in [(0, ms(400)), (0, secs(8)), (1, ms(400)), (1, secs(8))] {
        let mut party = Race::default().party(CELLULAR, 2);
        let ids = [0, 1].map(|index| party.object_of(index));
        party.net.jump_clock(party[index].id, jump);
        party.play(secs(6), |_, member, _| member.steer(|controls| controls.set(0)));
        for member in &mut party.members {
            member.steer(|controls| controls.set(1));
        }
        party.wait(secs(1));
        for member in &mut party.members {
            member.steer(|controls| controls.set(0));
        }
        party.wait(secs(1));
        for id in ids {
            let real = truth(&mut party, 0, id).place;
            assert!((45.0..75.0).contains(&real), "{real} after member {index} jumped {jump:?}");
            assert!(party.members.iter().all(|member| member.game.object(id) == Some(&real)));
        }
    }
}
