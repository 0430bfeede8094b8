//! Events and properties on the same delayed timeline as positions.

use roomwire::{Event, LinkConditions, Spawn};
use roomwire_tests::Note;

use crate::stage::{FRAME, Stage};
use crate::{ms, secs};

#[test]
fn a_shot_and_a_pose_are_shown_when_the_body_gets_to_where_they_happened() {
    let mut stage = Stage::<2>::new(20, Some(LinkConditions::CELLULAR));
    let id = stage.spawn(0, Spawn::new("soldier", &0.0));
    stage.film(secs(3), id, 1, |stage| stage.set(0, id, stage.seconds()));
    let (shooter, fired_at) = (stage.players[0], stage.seconds());
    let actor = stage.world[shooter].actor();
    stage.world[shooter].raise(&Note(1)).unwrap();
    stage.world[shooter].set_property("crouch", true).unwrap();
    stage.world[shooter].set_object_property(id, "ammo", 9).unwrap();

    let mut arrived_early = false;
    while stage.released[1].is_empty() {
        assert_eq!(stage.timelines[1].properties(actor).unwrap().get::<bool>("crouch"), None);
        arrived_early |= !stage.world[stage.players[1]].notes().is_empty();
        stage.film(FRAME, id, 1, |stage| stage.set(0, id, stage.seconds()));
    }
    assert!(arrived_early, "the timeline held it back");
    assert!(matches!(
        stage.released[1][..],
        [Event::Raised(_), Event::ActorProperties { .. }, Event::ObjectProperties { .. }]
    ));
    assert!((stage.shown::<f64>(1, id) - fired_at).abs() <= FRAME.as_secs_f64() * 1.1);
    let shown = &stage.timelines[1];
    assert_eq!(
        (shown.properties(actor).unwrap().get("crouch"), shown.properties(id).unwrap().get("ammo")),
        (Some(true), Some(9))
    );
}

#[test]
fn each_sender_has_a_delay_of_its_own() {
    let mut stage = Stage::<3>::new(20, None);
    stage.world.net.route(stage.players[1]).delay = ms(120);
    let ids = [0, 1].map(|who| stage.spawn(who, Spawn::new("cart", &0.0)));
    stage.film(secs(30), ids[0], 2, |stage| {
        (0..2).for_each(|who| stage.set(who, ids[who], stage.seconds()))
    });
    let [near, far] = ids.map(|id| stage.seconds() - stage.shown::<f64>(2, id));
    assert!((0.10..0.13).contains(&near) && (0.22..0.26).contains(&far), "{near} and {far}");
}

#[test]
fn with_smoothing_off_states_are_the_newest_and_nothing_waits() {
    let mut stage = Stage::<2>::new(20, None);
    stage.timelines[1].set_smoothing(false);
    let id = stage.spawn(0, Spawn::new("cart", &0.0));
    stage.film(secs(1), id, 1, |stage| stage.set(0, id, stage.seconds()));
    assert_eq!(
        Some(stage.shown::<f64>(1, id)),
        stage.world[stage.players[1]].mirror().object(id).unwrap().state()
    );

    let sender = stage.players[0];
    stage.world[sender].raise(&Note(1)).unwrap();
    stage.frame();
    assert!(matches!(stage.released[1][..], [Event::Raised(_)]));
}

#[test]
fn an_object_that_its_new_owner_leaves_alone_ends_where_the_relay_has_it_for_everyone() {
    let mut stage = Stage::<3>::new(20, Some(LinkConditions::CELLULAR));
    let id = stage.spawn(0, Spawn::new("ball", &0.0).transfer(roomwire::Transfer::Takeover));
    let push = |stage: &mut Stage<3>| {
        if stage.world[stage.players[0]].is_mine(id) {
            stage.set(0, id, stage.seconds());
        }
    };
    stage.film(secs(2), id, 2, push);
    let taker = stage.players[1];
    stage.world[taker].claim(id).unwrap();
    stage.film(secs(2), id, 2, push);
    let stored: f64 = roomwire::payload::decode(&stage.world.report().objects[&id].state).unwrap();
    assert_eq!([0, 1, 2].map(|who| stage.shown::<f64>(who, id)), [stored; 3]);
}
