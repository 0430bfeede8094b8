//! Clients in the room that are not Bootcamp, or not this version of it.

use glam::Vec3;
use roomwire::{Archetype, Callee, Spawn, Target};
use roomwire_bootcamp::net::wire::{self, Chat, Verdict};
use roomwire_bootcamp::sim::{Placement, Stance, Weapon};

use crate::table::{SECOND, Table, entry};

#[test]
fn properties_of_the_wrong_type_read_as_their_defaults() {
    let mut table = Table::of(&["Ada"]);
    let stranger = table.stranger();
    stranger.set_property("keys", "all of them").unwrap();
    stranger.set_property("aim", 7).unwrap();
    stranger.set_property("crouch", [true]).unwrap();
    stranger.set_property("in_air", f64::NAN).unwrap();
    stranger.set_property("weapon", "banana").unwrap();
    stranger.set_property("name", 12).unwrap();
    let me = stranger.room().unwrap().me();
    stranger
        .spawn(Spawn::new("soldier", &Placement::new(Vec3::ZERO, 0.0)).input_authority(me))
        .unwrap();
    table.until(|table| table.desks[0].labels() == ["Ada", "Player 2"]);
    assert_eq!(table.desks[0].of::<Stance>("Player 2"), Stance::default());
}

#[test]
fn an_object_that_cannot_be_built_is_named_once_and_left_out() {
    let mut table = Table::of(&["Ada"]);
    let place = Placement::new(Vec3::ZERO, 0.0);
    let stranger = table.stranger();
    for _ in 0..2 {
        stranger.spawn(Spawn::new("tank", &place)).unwrap();
        stranger.spawn(Spawn::new(Archetype::new("soldier").with_digest(1), &place)).unwrap();
        stranger.spawn(Spawn::new("soldier", &[f32::NAN; 3])).unwrap();
    }
    table.run(SECOND);
    let chat = table.desks[0].chat();
    let mentions = |word: &str| chat.iter().filter(|line| line.contains(word)).count();
    assert_eq!(["tank", "differs", "has no place"].map(mentions), [1; 3], "{chat:?}");
    assert_eq!(table.desks[0].labels(), ["Ada"]);
}

#[test]
fn only_the_referee_writes_scores_and_gives_verdicts() {
    let mut table = Table::of(&["Ada"]);
    let ada = table.desks[0].id("Ada");
    let game = table.stranger().room().unwrap().object_with_key(wire::MATCH).unwrap().id();
    let verdict = Verdict {
        shooter: ada,
        victim: ada,
        weapon: Weapon::Rifle,
        weak_spot: true,
        is_fatal: true,
    };
    let record = wire::Record { damage: 100, ..wire::Record::default() };
    table.stranger().call(game, &verdict, Callee::All).unwrap();
    table.stranger().set_object_property(game, &ada.to_string(), record).unwrap();
    table.run(SECOND);
    let refusals =
        table.overheard.iter().filter(|event| matches!(event, roomwire::Event::Failed { .. }));
    assert_eq!((refusals.count(), table.desks[0].health("Ada")), (2, 100));
}

#[test]
fn long_or_odd_text_is_cut_and_cleaned() {
    let mut table = Table::of(&["Ada"]);
    table.stranger().set_property("name", "é".repeat(30_000)).unwrap();
    table.stranger().raise(&Chat(format!("\ta\n\u{1b}b{}", "ü".repeat(30_000)))).unwrap();
    let expected = format!("{}: a  b{}", "é".repeat(20), "ü".repeat(155));
    table.until(|table| table.desks[0].has_heard(&expected));
}

#[test]
fn floods_and_garbage_leave_a_bounded_game() {
    let mut table = Table::of(&["Ada"]);
    let entities = table.desks[0].game.sim.world.len();
    let stranger = table.stranger();
    for number in 0..1000_u16 {
        stranger
            .spawn(Spawn::new("crate", &Placement::new(Vec3::splat(f32::MAX), f32::NAN)))
            .unwrap();
        stranger.raise_bytes(number % 5, vec![0xc1, 0xff], Target::Others, None).unwrap();
        stranger.raise(&Chat(number.to_string())).unwrap();
    }
    table.run(2 * SECOND);
    let last: Vec<_> = (950..1000).map(|number| format!("Player 2: {number}")).collect();
    assert_eq!(table.desks[0].chat(), last);
    assert!((300..400).contains(&(table.desks[0].game.sim.world.len() - entities)));
    table.seat(entry("Late"));
    table.until(|table| table.desks.iter().all(|desk| desk.labels() == ["Ada", "Late"]));
}
