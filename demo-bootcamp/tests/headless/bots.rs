//! The AI, with no room.

use glam::{Vec3, vec3};
use hecs::Entity;
use roomwire_bootcamp::sim::bots::{Activity, Brain};
use roomwire_bootcamp::sim::events::Fired;
use roomwire_bootcamp::sim::{Intent, Placement, Stance, Vitals, spawning};

use crate::yard::{EAST, OPEN, Yard};

fn add_bot(yard: &mut Yard, at: Vec3, facing: f32) -> Entity {
    let bot = spawning::add_soldier(&mut yard.sim, &yard.catalog, Placement::new(at, facing));
    yard.sim.set(bot, Some(Brain::default()));
    bot
}

#[test]
fn a_bot_on_patrol_gets_everywhere_and_is_never_stuck_for_long() {
    let mut yard = Yard { rate: 15.0, ..Yard::at(OPEN, 0.0) };
    yard.sim.ceasefire = true;
    let bot = add_bot(&mut yard, -OPEN, 0.0);
    let mut visited = Vec::new();
    yard.watch(Intent::default(), 400.0, |yard| {
        visited.push(yard.sim.get::<Placement>(bot).unwrap().position)
    });
    for way in [Vec3::X, Vec3::NEG_X, Vec3::Z, Vec3::NEG_Z, Vec3::Y * 8.0] {
        assert!(visited.iter().any(|at| at.dot(way) > 15.0), "it never went towards {way}");
    }
    for stretch in visited.chunks_exact(75) {
        assert!(stretch.iter().any(|at| at.distance(stretch[0]) > 2.0), "stuck at {}", stretch[0]);
    }
}

#[test]
fn a_bot_shoots_at_whom_it_sees_after_a_moment_and_does_not_always_hit() {
    let mut yard = Yard::at(OPEN, EAST);
    add_bot(&mut yard, OPEN + Vec3::X * 14.0, -EAST);
    yard.watch(Intent::default(), 0.6, |yard| assert!(yard.sim.events.read::<Fired>().is_empty()));
    let mut hits = Vec::new();
    yard.watch(Intent::default(), 6.0, |yard| {
        hits.extend(
            yard.sim.events.read::<Fired>().iter().map(|shot| shot.victim == Some(yard.me)),
        );
    });
    assert!(hits.len() > 10 && hits.contains(&true) && hits.contains(&false), "{hits:?}");
}

#[test]
fn a_wounded_bot_crouches_where_its_enemy_cannot_see_it() {
    let mut yard = Yard::at(vec3(-6.0, 0.0, 21.0), 0.0);
    let bot = add_bot(&mut yard, vec3(-1.0, 0.0, 12.0), 2.6);
    yard.sim.set(bot, Some(Vitals { health: 20, life: 0 }));
    let is_seen = |yard: &Yard| {
        let head = yard.sim.get::<Stance>(bot).unwrap().height() - 0.15;
        let head = yard.sim.get::<Placement>(bot).unwrap().position + Vec3::Y * head;
        yard.sim.space.is_clear(yard.placement().shoulder(&yard.stance()), head)
    };
    assert!(is_seen(&yard));
    yard.run(Intent::default(), 2.5);
    assert_eq!(yard.sim.get::<Brain>(bot).unwrap().activity, Activity::Hide);
    assert!(yard.sim.get::<Stance>(bot).unwrap().crouch && !is_seen(&yard));
}
