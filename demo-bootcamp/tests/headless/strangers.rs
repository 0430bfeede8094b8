//! Clients in the room that are not Bootcamp.

use roomwire::motion::Angle;
use roomwire::{Event, Target};
use roomwire_bootcamp::net::events::{Chat, Movement, Shot};
use roomwire_bootcamp::sim::{Weapon, ground};

use crate::table::Table;

fn all(number: f32) -> Movement {
    Movement { position: [number; 3], facing: Angle(number), target: [number; 3] }
}

#[test]
fn an_actor_with_only_a_name_chats_in_bare_text_and_has_no_soldier() {
    let mut table = Table::of(&["Ada"]);
    table.stranger().set_property("name", "Terminal").unwrap();
    table.stranger().raise_unreliable(&all(1.0)).unwrap();
    table.stranger().raise_bytes(1, b"\xa2hi".to_vec(), Target::Others, None).unwrap();
    table.until(|table| table.desks[0].chat().contains(&"Terminal: hi".to_owned()));
    table.desks[0].say("ho");
    let is_reply = |event: &Event| matches!(event, Event::Raised(e) if e.code == 1 && e.payload() == b"\xa2ho");
    table.until(|table| table.overheard.iter().any(is_reply));
    assert_eq!(table.desks[0].game.others(), []);
}

#[test]
fn wild_numbers_never_reach_a_soldier() {
    let mut table = Table::of(&["Ada"]);
    table.stranger().set_property("keys", 0).unwrap();
    table.stranger().raise(&all(1.0)).unwrap();
    table.until(|table| table.desks[0].game.others().len() == 1);
    for number in [f32::NAN, f32::INFINITY, f32::MAX, f32::MIN, f32::NEG_INFINITY, 1e9] {
        table.stranger().raise(&all(number)).unwrap();
        table.stranger().raise(&Shot([number; 3])).unwrap();
        for _ in 0..30 {
            table.run(1);
            let soldier = &table.desks[0].game.others()[0];
            let (placement, shot) = (soldier.placement, soldier.tracer.map(|tracer| tracer.to));
            assert!(placement.position.abs().max_element() < ground::HALF_WIDTH, "{soldier:?}");
            assert!(placement.facing.is_finite() && placement.target.length() < 1e5, "{soldier:?}");
            assert!(shot.is_none_or(|to| to.length() < 1e3), "{soldier:?}");
        }
    }
}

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
    stranger.raise(&all(1.0)).unwrap();
    table.until(|table| table.desks[0].clips() == ["stand"]);
    let soldier = &table.desks[0].game.others()[0];
    assert_eq!((soldier.name.as_str(), soldier.weapon), ("Player 2", Weapon::Rifle));
}

#[test]
fn long_or_odd_text_is_cut_and_cleaned() {
    let mut table = Table::of(&["Ada"]);
    table.stranger().set_property("name", "é".repeat(30_000)).unwrap();
    table.stranger().raise(&Chat(format!("\ta\n\u{1b}b{}", "ü".repeat(30_000)))).unwrap();
    let expected = format!("{}: a  b{}", "é".repeat(20), "ü".repeat(155));
    table.until(|table| table.desks[0].chat().last() == Some(&expected));
}

#[test]
fn floods_and_garbage_leave_a_bounded_game() {
    let mut table = Table::of(&["Ada"]);
    let stranger = table.stranger();
    stranger.set_property("keys", 0).unwrap();
    for number in 0..1000_u16 {
        stranger.raise(&Shot([f32::from(number); 3])).unwrap();
        stranger.raise_bytes(number % 5, vec![0xc1, 0xff], Target::Others, None).unwrap();
        stranger.raise(&Chat(number.to_string())).unwrap();
    }
    stranger.raise(&all(1.0)).unwrap();
    table.until(|table| table.desks[0].game.others().len() == 1);
    let last: Vec<_> = (950..1000).map(|number| format!("Player 2: {number}")).collect();
    assert_eq!(table.desks[0].chat(), last);
    table.until(|table| table.desks[0].game.others()[0].tracer.is_none());
}
