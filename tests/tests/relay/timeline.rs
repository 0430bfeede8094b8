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
    let shooter = stage.players[0];
    let fired_at = stage.seconds();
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
        for (who, id) in ids.into_iter().enumerate() {
            stage.set(who, id, stage.seconds());
        }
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
        if stage.world[stage.players[0]].has_state_authority(id) {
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

#[test]
fn a_lagging_former_owner_ends_up_drawing_what_the_new_one_wrote() {
    let mut stage = Stage::<2>::new(20, None);
    let id = stage.spawn(0, Spawn::new("ball", &0.0).transfer(roomwire::Transfer::Takeover));
    let [former, taker] = stage.players;
    stage.world.net.route(former).delay = ms(400);
    stage.world[taker].claim(id).unwrap();
    stage.film(secs(4), id, 0, |stage| {
        for (who, x) in [(0, stage.seconds()), (1, -50.0)] {
            if stage.world[stage.players[who]].has_state_authority(id) {
                stage.set(who, id, x);
            }
        }
    });
    assert_eq!(stage.shown::<f64>(0, id), -50.0);
}

#[test]
fn one_stall_long_ago_does_not_delay_a_quiet_senders_events() {
    let mut stage = Stage::<2>::new(20, None);
    let id = stage.spawn(0, Spawn::new("door", &0.0));
    let [sender, viewer] = stage.players;
    stage
        .world
        .net
        .inflict(viewer, roomwire_tests::Fault::Stall { uplink: ms(0), downlink: secs(5) });
    stage.set(0, id, 1.0);
    stage.film(secs(20), id, 1, |_| {});
    stage.world[sender].raise(&Note(1)).unwrap();
    assert!((0..10).any(|_| {
        stage.frame();
        !stage.released[1].is_empty()
    }));
}

#[test]
fn events_in_every_frame_do_not_shorten_the_delay_that_slower_states_need() {
    let mut stage = Stage::<2>::new(10, None);
    let id = stage.spawn(0, Spawn::new("cart", &0.0));
    let sender = stage.players[0];
    stage.film(secs(10), id, 1, |stage| {
        stage.world[sender].raise_unreliable(&Note(0)).unwrap();
        stage.set(0, id, stage.seconds());
    });
    assert!(stage.seconds() - stage.shown::<f64>(1, id) > 0.19);
}

#[test]
fn a_short_lived_object_is_shown_along_its_whole_way() {
    let mut stage = Stage::<2>::new(20, None);
    let gun = stage.spawn(0, Spawn::new("gun", &0.0));
    let shooter = stage.players[0];
    stage.film(secs(2), gun, 1, |stage| stage.set(0, gun, stage.seconds()));
    let (bullet, _) = stage.world[shooter].spawn(Spawn::new("bullet", &0.0)).unwrap();
    let mut drawn = Vec::new();
    let mut told = Vec::new();
    for frame in 1..30 {
        stage.frame();
        if frame <= 9 {
            stage.set(0, bullet, f64::from(frame));
        }
        if frame == 9 {
            stage.world[shooter].despawn(bullet).unwrap();
        }
        let timeline = &stage.timelines[1];
        let viewer = &stage.world[stage.players[1]];
        drawn.extend(
            timeline
                .objects(viewer)
                .any(|object| object.id() == bullet)
                .then(|| stage.shown::<f64>(1, bullet)),
        );
        told.extend(
            stage.released[1]
                .iter()
                .map(|_| (drawn.len(), timeline.object(viewer, bullet).is_some())),
        );
    }
    assert!(drawn[0] <= 1.1 && drawn[drawn.len() - 1] >= 7.9, "{drawn:?}");
    assert!(drawn.windows(2).all(|pair| (0.8..1.2).contains(&(pair[1] - pair[0]))), "{drawn:?}");
    assert_eq!(
        told,
        [(1, true), (drawn.len(), true)],
        "`Spawned` and `Despawned` come at its two ends"
    );
}
