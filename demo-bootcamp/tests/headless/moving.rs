//! Walking, jumping, the camera and the weapons, with no room.

use glam::{Vec3, vec2, vec3};
use roomwire_bootcamp::sim::events::Fired;
use roomwire_bootcamp::sim::space::Ray;
use roomwire_bootcamp::sim::{Collider, Intent, KeyState, Layers, Soldier, Weapon, spawning};

use crate::yard::{EAST, OPEN, Yard, keys};

#[test]
fn distance_jump_height_and_rate_of_fire_do_not_depend_on_the_frame_rate() {
    for rate in [10.0, 30.0, 240.0] {
        let mut yard = Yard { rate, ..Yard::at(OPEN, EAST) };
        let mut shots = 0;
        let mut highest = 0.0_f32;
        let intent = Intent { fire: true, ..keys(KeyState::FORWARD) };
        yard.watch(intent, 2.0, |yard| shots += yard.sim.events.read::<Fired>().len());
        let run = yard.feet().x - OPEN.x;
        yard.watch(keys(KeyState::JUMP), 0.6, |yard| highest = highest.max(yard.feet().y));
        assert!((run - 10.1).abs() < 0.1, "{run} m at {rate}");
        assert!((highest - 1.15).abs() < 0.03, "{highest} m at {rate}");
        assert!((16..=17).contains(&shots), "{shots} shots at {rate}");
    }
}

#[test]
fn a_diagonal_is_no_faster_and_opposite_keys_cancel() {
    let distance = |held| {
        let mut yard = Yard::at(OPEN, EAST);
        yard.run(keys(held), 0.5);
        yard.feet().distance(OPEN)
    };
    assert!(
        (distance(KeyState::FORWARD) - distance(KeyState::FORWARD | KeyState::RIGHT)).abs() < 0.01
    );
    assert_eq!(distance(KeyState::FORWARD | KeyState::BACK), 0.0);
}

#[test]
fn a_ramp_leads_up_to_the_platform_and_down_again_without_leaving_the_ground() {
    let mut yard = Yard::at(vec3(1.5, 0.0, 12.0), 0.0);
    yard.watch(keys(KeyState::FORWARD), 2.2, |yard| assert!(!yard.stance().in_air));
    assert!(yard.feet().y == 2.0 && yard.feet().z < 3.0, "{}", yard.feet());
    yard.watch(keys(KeyState::BACK), 2.6, |yard| assert!(!yard.stance().in_air));
    assert_eq!(yard.feet().y, 0.0);
}

#[test]
fn thin_cover_stops_a_runner_even_in_long_frames_and_can_be_jumped() {
    let mut yard = Yard { rate: 4.0, ..Yard::at(vec3(-6.0, 0.0, 17.0), 0.0) };
    yard.run(keys(KeyState::FORWARD), 2.0);
    assert!((13.69..13.8).contains(&yard.feet().z), "{}", yard.feet());
    yard.run(keys(KeyState::FORWARD | KeyState::JUMP), 2.0);
    assert!(yard.feet().z < 12.5, "{}", yard.feet());
}

#[test]
fn a_mask_says_which_layers_block() {
    let mut yard = Yard::at(vec3(-6.0, 0.0, 17.0), 0.0);
    yard.sim.world.get::<&mut Collider>(yard.me).unwrap().mask = Layers::FENCE;
    yard.run(keys(KeyState::FORWARD), 12.0);
    assert!((-23.4..-23.2).contains(&yard.feet().z), "{}", yard.feet());
    // The fence keeps soldiers in, and lets bullets out.
    let over_the_wall = Ray::bullet(yard.me, Vec3::Y * 9.0, vec3(0.0, 9.0, 80.0));
    assert_eq!(yard.sim.space.cast(over_the_wall).entity, None);
}

#[test]
fn no_romp_puts_the_soldier_or_the_camera_inside_anything() {
    let mut yard = Yard { rate: 30.0, ..Yard::at(OPEN, 0.0) };
    let mut rng = fastrand::Rng::with_seed(4);
    let mut closest = f32::MAX;
    for _ in 0..500 {
        let held = KeyState::from_bits_truncate(rng.u8(..)) - KeyState::WALK;
        let turn = vec2(rng.f32() - 0.5, rng.f32() - 0.5) * 0.2;
        yard.watch(Intent { turn, aim: rng.bool(), ..keys(held) }, 0.7, |yard| {
            let feet = yard.feet();
            let eye = yard.sim.view.eye;
            let space = &yard.sim.space;
            assert!(
                !space.blocks(feet, Soldier::BULK) && feet.abs().max_element() < 24.0,
                "{feet}"
            );
            assert!(space.is_clear(feet + Vec3::Y * 1.55, eye) && eye.y > 0.1, "{eye} from {feet}");
            closest = closest.min(eye.distance(feet + Vec3::Y * 1.55));
        });
    }
    assert!(closest < 0.5, "the romp never backed into a wall");
}

#[test]
fn the_camera_closes_in_when_aiming_and_the_target_is_under_the_sights() {
    let mut yard = Yard::at(OPEN, EAST);
    let mut distance = |aim| {
        yard.run(Intent { aim, ..Intent::default() }, 1.0);
        let view = yard.sim.view;
        assert!(view.direction().angle_between(yard.placement().target - view.eye) < 0.001);
        view.eye.distance(yard.feet() + Vec3::Y * 1.55)
    };
    assert!(distance(false) > distance(true) + 1.0);
}

#[test]
fn an_empty_magazine_is_changed_and_each_weapon_keeps_its_own() {
    let mut yard = Yard::at(OPEN, EAST);
    let mut shots = |weapon, seconds| {
        let mut count = 0;
        let intent = Intent { fire: true, weapon: Some(weapon), ..Intent::default() };
        yard.watch(intent, seconds, |yard| count += yard.sim.events.read::<Fired>().len());
        (count, yard.stance().reloading)
    };
    assert_eq!(shots(Weapon::Rifle, 4.0), (24, true));
    assert_eq!(shots(Weapon::Pistol, 3.5), (8, true));
    assert_eq!(shots(Weapon::Rifle, 1.8), (0, true));
    assert_eq!(shots(Weapon::Rifle, 0.2), (1, false));
}

#[test]
fn soldiers_spawn_at_random_in_the_spawn_areas_facing_inwards() {
    let mut yard = Yard::at(Vec3::Y * 2.0, 0.0);
    let mut places = std::collections::BTreeSet::new();
    for _ in 0..100 {
        let spawn = spawning::choose(&mut yard.sim);
        assert!((18.0..=20.0).contains(&spawn.position.abs().max_element()), "{spawn:?}");
        assert!((spawn.rotation() * Vec3::NEG_Z).angle_between(-spawn.position) < 0.001);
        places.insert(spawn.position.as_ivec3().to_array());
    }
    assert!(places.len() > 40, "{places:?}");
}
