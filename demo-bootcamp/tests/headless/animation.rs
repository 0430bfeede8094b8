//! The animator, fed by the simulation.

use glam::{Vec3, vec3};
use roomwire_bootcamp::anim::{Animator, Clip, Gesture, Skeleton};
use roomwire_bootcamp::sim::{Intent, KeyState, Placement, Stance, Weapon};

use crate::yard::{EAST, OPEN, Yard, keys};

const WAYS: [KeyState; 4] = [KeyState::FORWARD, KeyState::BACK, KeyState::LEFT, KeyState::RIGHT];

/// The animator in each frame of a run of intents, on empty ground.
fn film(script: &[(Intent, f32)]) -> Vec<Animator> {
    let mut yard = Yard { rate: 120.0, ..Yard::at(vec3(100.0, 0.0, 100.0), EAST) };
    let mut animator = Animator::new(&yard.placement(), &yard.stance(), false);
    let mut frames = Vec::new();
    for &(intent, seconds) in script {
        yard.watch(intent, seconds, |yard| {
            animator.advance(&yard.placement(), &yard.stance(), false, yard.sim.dt);
            frames.push(animator.clone());
        });
    }
    frames
}

fn settled(placement: Placement, stance: Stance, is_down: bool) -> Skeleton {
    let mut animator = Animator::new(&placement, &Stance::default(), false);
    for _ in 0..60 {
        animator.advance(&placement, &stance, is_down, 0.02);
    }
    animator.skeleton()
}

#[test]
fn each_stance_has_its_own_clip() {
    let clip = |keys, crouch, in_air, aim| {
        Clip::of(&Stance { keys, crouch, in_air, aim, ..Stance::default() }, false).to_string()
    };
    for (aim, prefix) in [(false, ""), (true, "aim-")] {
        assert_eq!(clip(KeyState::WALK, false, false, aim), format!("{prefix}stand"));
        assert_eq!(clip(KeyState::empty(), true, false, aim), format!("{prefix}crouch"));
        assert_eq!(clip(KeyState::FORWARD, true, true, aim), format!("{prefix}jump"));
        for (way, name) in WAYS.into_iter().zip(["forward", "back", "left", "right"]) {
            assert_eq!(clip(way, false, false, aim), format!("{prefix}run-{name}"));
            assert_eq!(
                clip(way | KeyState::WALK, false, false, aim),
                format!("{prefix}walk-{name}")
            );
            assert_eq!(clip(way, true, false, aim), format!("{prefix}sneak-{name}"));
        }
    }
    assert_eq!(
        Clip::of(&Stance { aim: true, in_air: true, ..Stance::default() }, true).to_string(),
        "die"
    );
}

#[test]
fn a_foot_on_the_ground_stays_where_it_is_in_every_gait() {
    for (way, pace, toggle_crouch) in WAYS.into_iter().flat_map(|way| {
        [
            (way, KeyState::WALK, false),
            (way, KeyState::empty(), false),
            (way, KeyState::empty(), true),
        ]
    }) {
        let frames =
            film(&[(Intent { toggle_crouch, ..Intent::default() }, 0.0), (keys(way | pace), 2.0)]);
        let ankles: Vec<_> =
            frames[80..].iter().map(|frame| frame.skeleton().legs[0].end).collect();
        let planted = ankles.windows(2).filter(|pair| pair.iter().all(|ankle| ankle.y < 0.0901));
        let slips: Vec<_> = planted.map(|pair| pair[0].distance(pair[1])).collect();
        let clip = frames[80].clip();
        assert!(slips.len() > 25 && slips.iter().all(|&slip| slip < 0.002), "{clip}: {slips:?}");
    }
}

#[test]
fn clips_fade_into_each_other_with_no_jump() {
    let crouch = Intent { toggle_crouch: true, ..Intent::default() };
    let aiming = Intent { aim: true, ..keys(KeyState::RIGHT) };
    let frames = film(&[
        (keys(KeyState::LEFT), 0.4),
        (aiming, 0.1),
        (crouch, 0.0),
        (Intent::default(), 0.5),
    ]);
    let heads: Vec<_> = frames.iter().map(|frame| frame.skeleton().head.translation.y).collect();
    assert!(heads[0] - heads[heads.len() - 1] > 0.4, "{heads:?}");
    assert!(heads.windows(2).all(|pair| (pair[0] - pair[1]).abs() < 0.04), "{heads:?}");
}

#[test]
fn the_weapon_and_the_chest_follow_the_target_and_both_hands_stay_on_it() {
    for weapon in Weapon::ALL {
        let stance = Stance { aim: true, weapon, ..Stance::default() };
        let leans = [vec3(20.0, 14.0, -5.0), vec3(20.0, -8.0, 6.0)].map(|offset| {
            let placement = Placement { target: OPEN + offset, ..Placement::new(OPEN, EAST) };
            let bones = settled(placement, stance, false);
            let barrel = bones.weapon.transform_vector3(Vec3::NEG_Z);
            assert!(
                barrel.angle_between(placement.target - bones.muzzle) < 0.03,
                "{weapon:?} {offset}"
            );
            let [left, right] =
                bones.arms.map(|arm| bones.weapon.inverse().transform_point3(arm.end));
            assert!(
                right.length() < 0.04 && left.x.hypot(left.y) < 0.09,
                "{weapon:?}: {left} {right}"
            );
            bones.chest.transform_vector3(Vec3::Y).x
        });
        assert!(leans[0] < leans[1] - 0.2, "{leans:?}");
    }
}

#[test]
fn a_jump_ends_in_a_landing_and_a_reload_takes_the_magazine_out() {
    let frames = film(&[(keys(KeyState::JUMP), 0.1), (Intent::default(), 1.2)]);
    let mut story: Vec<_> =
        frames.iter().map(|frame| (frame.clip().to_string(), frame.gesture())).collect();
    story.dedup();
    assert_eq!(
        story,
        [("jump".into(), None), ("stand".into(), Some(Gesture::Land)), ("stand".into(), None)]
    );

    let script =
        [Intent { fire: true, ..Intent::default() }, Intent { reload: true, ..Intent::default() }];
    let halfway = film(&[(script[0], 0.1), (script[1], 0.9)]).pop().unwrap();
    assert_eq!(halfway.gesture(), Some(Gesture::Reload));
    assert!(
        halfway.skeleton().magazine.translation.distance(halfway.skeleton().weapon.translation)
            > 0.3
    );
}

#[test]
fn the_dead_lie_flat_on_the_ground() {
    let bones = settled(Placement::new(OPEN, 1.0), Stance::default(), true);
    let limbs =
        bones.arms.iter().chain(&bones.legs).flat_map(|limb| [limb.root, limb.joint, limb.end]);
    for joint in limbs.chain([bones.head.translation.into(), bones.muzzle]) {
        assert!((0.0..0.5).contains(&joint.y), "{bones:#?}");
    }
}
