//! How a soldier moves.

use std::iter;

use macroquad::math::{Quat, Vec3, vec2};
use roomwire::ActorId;
use roomwire_bootcamp::sim::{Intent, KeyState, Player, ground};

fn holding(keys: KeyState) -> Intent {
    Intent { keys, ..Intent::default() }
}

/// The first actor's soldier, which faces -Z, after these frames.
fn after(intent: &Intent, frames: u32, dt: f32) -> Player {
    let mut player = Player::spawn(ActorId(1), "Ada".into());
    (0..frames).for_each(|_| _ = player.advance(intent, iter::empty(), dt));
    player
}

fn travelled(intent: &Intent, frames: u32, dt: f32) -> Vec3 {
    after(intent, frames, dt).soldier().placement.position - ground::spawn(ActorId(1)).position
}

#[test]
fn a_diagonal_goes_both_ways_and_no_farther() {
    let straight = travelled(&holding(KeyState::FORWARD), 10, 0.05);
    let diagonal = travelled(&holding(KeyState::FORWARD | KeyState::RIGHT), 10, 0.05);
    assert!(straight.z < -1.0 && straight.x == 0.0, "{straight}");
    assert!(diagonal.x > 1.0 && (diagonal.x + diagonal.z).abs() < 1e-3, "{diagonal}");
    assert!((diagonal.length() - straight.length()).abs() < 1e-3);
}

#[test]
fn opposite_keys_cancel() {
    let keys = KeyState::FORWARD | KeyState::BACK | KeyState::LEFT | KeyState::RIGHT;
    assert_eq!(travelled(&holding(keys), 10, 0.05), Vec3::ZERO);
}

#[test]
fn running_outdoes_walking_which_outdoes_sneaking() {
    let [run, walk, sneak] = [
        holding(KeyState::FORWARD),
        holding(KeyState::FORWARD | KeyState::WALK),
        Intent { crouch: true, ..holding(KeyState::FORWARD) },
    ]
    .map(|intent| travelled(&intent, 10, 0.05).length());
    assert!(run > walk && walk > sneak && sneak > 0.0);
}

#[test]
fn the_frame_rate_does_not_change_a_running_jump() {
    let intent = holding(KeyState::FORWARD | KeyState::JUMP);
    let (slow, fast) = (travelled(&intent, 2, 0.25), travelled(&intent, 120, 1.0 / 240.0));
    assert!(slow.y > 0.5 && slow.distance(fast) < 0.01, "{slow} and {fast}");
}

#[test]
fn a_jump_lands_again() {
    let mut player = after(&holding(KeyState::JUMP), 1, 0.02);
    assert!(player.soldier().stance.in_air);
    (0..50).for_each(|_| _ = player.advance(&Intent::default(), iter::empty(), 0.02));
    assert!(!player.soldier().stance.in_air);
    assert_eq!(player.soldier().placement.position.y, 0.0);
}

#[test]
fn neither_soldier_nor_eye_enters_a_crate_or_leaves_the_ground() {
    let mut player = Player::spawn(ActorId(1), "Ada".into());
    let mut stood_on_a_crate = false;
    for frame in 0..20_000 {
        let mut intent = holding(KeyState::FORWARD);
        intent.keys.set(KeyState::JUMP, frame % 7 == 0);
        intent.turn = vec2(if frame % 23 == 0 { 2.0 } else { 0.0 }, (frame as f32).sin() * 0.3);
        player.advance(&intent, iter::empty(), 0.2);
        let feet = player.soldier().placement.position;
        for point in [feet, player.view().eye] {
            assert!(point.y >= ground::height_at(point, 0.0), "{point} in frame {frame}");
        }
        assert!(feet.abs().max_element() < ground::HALF_WIDTH, "{feet}");
        stood_on_a_crate |= feet.y > 0.0 && !player.soldier().stance.in_air;
    }
    assert!(stood_on_a_crate);
}

#[test]
fn soldiers_start_apart_and_face_inwards() {
    let places: Vec<_> = (1..=32).map(|actor| ground::spawn(ActorId(actor))).collect();
    for (index, place) in places.iter().enumerate() {
        let forward = Quat::from_rotation_y(place.facing) * Vec3::NEG_Z;
        assert!(forward.distance(-place.position.normalize()) < 1e-3);
        assert!(places[..index].iter().all(|other| other.position.distance(place.position) > 0.8));
    }
}
