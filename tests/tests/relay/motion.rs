//! Smooth motion, frame by frame on a virtual clock.

use std::f32::consts::{PI, TAU};
use std::time::Duration;

use roomwire::motion::{Angle, Interpolate, Quaternion, SnapshotBuffer, Step};
use roomwire::{Event, LinkConditions, RoomTime, Spawn, Transfer};
use roomwire_tests::Fault;

use crate::stage::{FRAME, Stage};
use crate::{ms, secs};

/// How far something that moves one unit a second goes in a frame.
const STEP: f64 = FRAME.as_secs_f64();

fn steps(shown: &[f64]) -> Vec<f64> {
    shown.windows(2).map(|pair| pair[1] - pair[0]).collect()
}

#[test]
fn constant_speed_is_steady_at_any_send_rate_and_a_pause_ends_in_one_jump_with_no_replay() {
    for rate in [10, 20, 120] {
        // 30 ms from the fastest message to the slowest, on the way up and again on the way down.
        let mut stage = Stage::<2>::new(rate, Some(LinkConditions::new(ms(30), ms(15), 0.0)));
        let id = stage.spawn(0, Spawn::new("cart", &0.0));
        let run = |stage: &mut Stage<2>, time: Duration| {
            stage.film(time, id, 1, |stage| stage.set(0, id, stage.seconds()))
        };
        run(&mut stage, secs(4));
        let mut shown = run(&mut stage, secs(20));
        let steady =
            steps(&shown).iter().filter(|step| (0.9..1.1).contains(&(**step / STEP))).count();
        assert!(steady * 100 >= shown.len() * 97, "{steady} of {} at {rate} Hz", shown.len());

        stage
            .world
            .net
            .inflict(stage.players[1], Fault::Stall { uplink: ms(0), downlink: secs(5) });
        shown.extend(run(&mut stage, secs(9)));
        let steps = steps(&shown);
        assert!(steps.iter().all(|&step| step >= 0.0), "never backwards at {rate} Hz");
        // The backlog arrives over a frame or two, and so may the jump.
        let fast: Vec<_> = (0..steps.len()).filter(|&frame| steps[frame] > 2.0 * STEP).collect();
        let jump = &steps[fast[0]..=fast[fast.len() - 1]];
        assert!(jump.len() <= 3 && jump.iter().sum::<f64>() > 4.0, "{jump:?} at {rate} Hz");
        assert!(stage.seconds() - shown[shown.len() - 1] < 0.4, "it is up to date again");
    }
}

#[test]
fn after_a_long_rest_there_is_no_crawl_and_it_rests_exactly_though_the_last_update_is_lost() {
    let mut stage = Stage::<3>::new(20, None);
    let id = stage.spawn(0, Spawn::new("crate", &0.0));
    stage.film(secs(10), id, 1, |_| {});
    let start = stage.seconds();
    let mut shown = stage.film(ms(1020), id, 1, |stage| stage.set(0, id, stage.seconds() - start));
    let last = stage.world[stage.players[0]].mirror().object(id).unwrap().state::<f64>().unwrap();

    // Unreliable messages are not replayed after a resume, so this cut loses the last of them.
    let sleeper = stage.players[2];
    let lost = |event: &Event| matches!(event, Event::ObjectState(update) if update.decode() == Ok(last) && !update.motion.rests);
    stage.world.net.outage(sleeper, ms(100));
    shown.extend(stage.film(secs(2), id, 1, |_| {}));
    assert_eq!(
        (stage.world[stage.players[1]].count(lost), stage.world[sleeper].count(lost)),
        (1, 0)
    );

    let moving: Vec<_> = steps(&shown).into_iter().filter(|&step| step != 0.0).collect();
    assert!(
        moving.len() <= 61 + 6,
        "it moves for as long as it really did: {} frames",
        moving.len()
    );
    assert!(
        moving[3..moving.len() - 4].iter().all(|step| (0.9..1.1).contains(&(step / STEP))),
        "{moving:?}"
    );
    assert!(shown.iter().all(|&x| x <= last), "it never overshoots");
    assert_eq!([1, 2].map(|viewer| stage.shown::<f64>(viewer, id)), [last; 2]);
}

#[test]
fn a_rotation_through_half_a_turn_takes_the_short_way_in_both_directions() {
    for speed in [2.0, -2.0] {
        let mut stage = Stage::<2>::new(20, None);
        let id = stage.spawn(0, Spawn::new("vane", &Angle(0.0)));
        let start = stage.seconds();
        let mut last = 0.0;
        let mut turned = 0.0;
        for _ in 0..300 {
            let angle = ((stage.seconds() - start) as f32 * speed + PI).rem_euclid(TAU) - PI;
            stage.set(0, id, Angle(angle));
            stage.frame();
            let Angle(shown) = stage.shown(1, id);
            let step = (shown - std::mem::replace(&mut last, shown) + PI).rem_euclid(TAU) - PI;
            assert!((-1e-4..1.3).contains(&(step / speed / STEP as f32)), "{step}");
            turned += step;
        }
        assert!(turned.abs() > 9.0);
    }
}

#[test]
fn quaternions_turn_the_short_way_at_a_steady_rate() {
    let about_z = |degrees: f32| {
        Quaternion([
            0.0,
            0.0,
            (degrees.to_radians() / 2.0).sin(),
            (degrees.to_radians() / 2.0).cos(),
        ])
    };
    for (from, to, t, expected) in [
        (170.0, -170.0, 0.5, 180.0),
        (0.0, 120.0, 0.25, 30.0),
        (0.0, 40.0, 1.5, 60.0),
        (10.0, 10.0, 0.5, 10.0),
    ] {
        let Quaternion(blend) = about_z(from).interpolate(&about_z(to), t);
        let likeness: f32 = blend.iter().zip(about_z(expected).0).map(|(a, b)| a * b).sum();
        assert!(likeness.abs() > 0.999_99, "{from} to {to} at {t}: {blend:?}");
    }
}

#[test]
fn no_position_is_ever_shown_between_the_two_ends_of_a_teleport() {
    for frames_before in 0..3 {
        let mut stage = Stage::<2>::new(20, Some(LinkConditions::CELLULAR));
        let id = stage.spawn(0, Spawn::new("hero", &0.0));
        let mut shown = stage.film(secs(2) + FRAME * frames_before, id, 1, |stage| {
            stage.set(0, id, stage.seconds())
        });
        let player = stage.players[0];
        stage.world[player].teleport(id, &1000.0).unwrap();
        stage.set(0, id, 1000.0 + stage.seconds());
        shown
            .extend(stage.film(secs(1), id, 1, |stage| stage.set(0, id, 1000.0 + stage.seconds())));
        assert!(shown.iter().all(|x| !(10.0..1000.0).contains(x)), "{shown:?}");
        assert!(shown[shown.len() - 1] > 1000.0);
    }
}

#[test]
fn a_moving_object_passes_from_a_to_b_to_a_and_snaps_back_on_nobodys_screen() {
    for (b_keeps_it, is_given) in
        [(ms(0), false), (ms(100), false), (ms(1000), false), (ms(1000), true)]
    {
        let mut stage = Stage::<3>::new(20, Some(LinkConditions::CELLULAR));
        let id = stage.spawn(0, Spawn::new("ball", &0.0).transfer(Transfer::Takeover));
        let mut carried = [Some(0.0), None];
        let mut shown = [const { Vec::new() }; 3];
        let mut play = |stage: &mut Stage<3>, done: &dyn Fn(&Stage<3>) -> bool| {
            while !done(stage) {
                stage.frame();
                for (who, position) in carried.iter_mut().enumerate() {
                    let client = &stage.world[stage.players[who]];
                    let carried_on =
                        || stage.timelines[who].present_state::<f64>(client, id).unwrap();
                    *position = client
                        .has_state_authority(id)
                        .then(|| position.map_or_else(carried_on, |x| x + STEP));
                    for x in position.iter() {
                        stage.set(who, id, x);
                    }
                }
                for (who, seen) in shown.iter_mut().enumerate() {
                    seen.push(stage.shown::<f64>(who, id));
                }
            }
        };
        play(&mut stage, &|stage| stage.seconds() > 6.0);
        for (who, keeps_it) in [(1, b_keeps_it), (0, secs(2))] {
            let player = stage.players[who];
            let giver = stage.players[1 - who];
            let actor = stage.world[player].actor();
            match is_given {
                true => stage.world[giver].give(id, Some(actor)).unwrap(),
                false => stage.world[player].claim(id).unwrap(),
            };
            play(&mut stage, &|stage| {
                stage.world[player].has_state_authority(id)
                    && !stage.world[stage.players[1 - who]].has_state_authority(id)
            });
            let end = stage.seconds() + keeps_it.as_secs_f64();
            play(&mut stage, &|stage| stage.seconds() >= end);
        }
        for (who, shown) in shown.iter().enumerate() {
            let worst = steps(shown).into_iter().fold(0.0, f64::min);
            assert!(
                worst > -0.25 * STEP,
                "player {who} saw it go back {worst} when B kept it {b_keeps_it:?}"
            );
        }
    }
}

#[test]
fn extrapolation_stops_after_a_quarter_of_a_second() {
    let at = |millis| RoomTime::from_start(ms(millis));
    let mut buffer = SnapshotBuffer::new();
    for millis in (1000..=2000).step_by(50) {
        buffer.push(at(millis), at(millis), millis as f64);
    }
    assert_eq!(
        [2200, 2350, 9000].map(|now| buffer.sample(at(now))),
        [2100.0, 2250.0, 2250.0].map(Some)
    );
}

#[test]
fn integers_round_and_what_has_no_in_between_changes_at_the_next_state() {
    let from = (10u8, false, Step("idle"));
    let to = (20u8, true, Step("run"));
    assert_eq!([0.26, 1.0].map(|t| from.interpolate(&to, t)), [(13, false, Step("idle")), to]);
}

#[test]
fn glam_and_mint_types_interpolate() {
    use glam::{Quat, Vec3};
    let turned = Quat::from_rotation_z(3.0).interpolate(&Quat::from_rotation_z(-3.0), 0.5);
    assert!(turned.angle_between(Quat::from_rotation_z(PI)) < 1e-3);
    assert_eq!(Vec3::ZERO.interpolate(&Vec3::new(2.0, 4.0, 8.0), 0.5), Vec3::new(1.0, 2.0, 4.0));

    assert_eq!(
        mint::Point2::from([0.0, 2.0]).interpolate(&[4.0, 2.0].into(), 0.25),
        [1.0, 2.0].into()
    );
    let [from, to] =
        [3.0, -3.0].map(|angle| mint::Quaternion::from(Quat::from_rotation_z(angle).to_array()));
    assert_eq!(from.interpolate(&to, 0.5), turned.to_array().into());
}
