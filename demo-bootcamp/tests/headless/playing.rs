//! What players see of each other.

use std::time::Duration;

use macroquad::input::KeyCode;
use roomwire::{ErrorCode, Event, Properties, RoomOptions};
use roomwire_bootcamp::input::Input;
use roomwire_bootcamp::sim::Weapon;

use crate::table::{Table, press, release};

#[test]
fn properties_are_sent_only_when_they_change() {
    let mut table = Table::of(&["Ada"]);
    table.stranger();
    for input in [press(KeyCode::W), press(KeyCode::Q), release(KeyCode::W)] {
        table.run(50);
        table.desks[0].inputs.push(input);
    }
    table.run(50);
    let writes = table.overheard.iter().filter_map(|event| match event {
        Event::ActorProperties { changed, .. } => Some(changed.clone()),
        _ => None,
    });
    let only = Properties::new;
    let expected = [only().with("keys", 1), only().with("aim", true), only().with("keys", 0)];
    assert_eq!(writes.collect::<Vec<_>>(), expected);
}

#[test]
fn movement_goes_out_unreliably_on_the_beat() {
    let mut table = Table::of(&["Ada"]);
    table.stranger();
    table.overheard.clear();
    table.run(250);
    let raised = table.overheard.iter().filter_map(|event| match event {
        Event::Raised(raised) => Some(raised.reliable),
        _ => None,
    });
    let reliable: Vec<_> = raised.collect();
    assert!((98..=102).contains(&reliable.len()), "{} in five virtual seconds", reliable.len());
    assert!(!reliable.contains(&true));
}

#[test]
fn a_remote_soldier_ends_up_where_its_player_left_it() {
    let mut table = Table::of(&["Ada", "Bob"]);
    let start = table.desks[0].me().placement;
    table.desks[0].inputs.extend([press(KeyCode::W), press(KeyCode::Left)]);
    table.run(30);
    table.desks[0].inputs.extend([release(KeyCode::W), release(KeyCode::Left)]);
    table.run(1);
    let end = table.desks[0].me().placement;
    assert!(end.position.distance(start.position) > 1.0 && end.facing > 1.0);
    table.until(|table| {
        let seen = table.desks[1].game.others()[0].placement;
        seen.position == end.position
            && (seen.facing - end.facing).abs() < 1e-3
            && seen.target.distance(end.target) < 1e-3
    });
}

#[test]
fn a_late_joiner_sees_the_pose_in_the_first_frame_that_shows_the_soldier() {
    let mut table = Table::of(&["Ada"]);
    table.desks[0].inputs.extend([KeyCode::C, KeyCode::Q, KeyCode::A, KeyCode::Key2].map(press));
    table.run(50);
    table.seat("Bob");
    table.until(|table| !table.desks[1].game.others().is_empty());
    let ada = &table.desks[1].game.others()[0];
    assert_eq!((ada.name.as_str(), ada.weapon), ("Ada", Weapon::Pistol));
    assert_eq!(table.desks[1].clips(), ["aim-sneak-left"]);
}

#[test]
fn a_soldier_stands_still_while_its_chat_box_is_open() {
    let mut table = Table::of(&["Ada", "Bob"]);
    table.desks[0].inputs.push(press(KeyCode::W));
    table.until(|table| table.desks[1].clips() == ["run-forward"]);
    let place = table.desks[0].me().placement.position;
    table.desks[0].inputs.extend([press(KeyCode::Enter), Input::Typed('d'), press(KeyCode::D)]);
    table.run(50);
    assert_eq!(table.desks[0].me().placement.position, place);
    assert_eq!(table.desks[1].clips(), ["stand"]);
    table.desks[0].inputs.push(press(KeyCode::Enter));
    table.until(|table| table.desks[1].chat() == ["Ada: d"]);
}

#[test]
fn a_shot_shows_as_a_tracer_that_fades() {
    let mut table = Table::of(&["Ada", "Bob"]);
    table.desks[0].inputs.extend([press(KeyCode::F), release(KeyCode::F)]);
    table.run(1);
    let fired = table.desks[0].me().tracer;
    assert!(fired.is_some());
    table.until(|table| table.desks[1].game.others()[0].tracer == fired);
    table.until(|table| table.desks[1].game.others()[0].tracer.is_none());
}

#[test]
fn a_late_joiner_gets_the_last_fifty_lines_and_the_relay_keeps_no_more() {
    let mut table = Table::of(&["Ada"]);
    (0..120).for_each(|number| table.desks[0].say(&number.to_string()));
    table.until(|table| table.desks[0].game.chat().total() == 120);
    table.seat("Bob");
    table.run(50);
    let last: Vec<_> = (70..120).map(|number| format!("Ada: {number}")).collect();
    assert_eq!((table.desks[1].chat(), table.desks[1].game.chat().total()), (last, 50));
}

#[test]
fn a_blank_name_becomes_player_and_the_number() {
    let table = Table::of(&["Ada", "  "]);
    assert_eq!(table.desks[1].me().name, "Player 2");
    assert_eq!(table.desks[0].game.others()[0].name, "Player 2");
}

#[test]
fn a_stalled_players_soldier_stands_marked_until_it_wakes() {
    let mut table = Table::of(&["Ada", "Bob"]);
    table.desks[0].inputs.push(press(KeyCode::W));
    table.until(|table| table.desks[1].clips() == ["run-forward"]);
    table.desks[0].frozen = true;
    for absence in ["lagging", "stalled"] {
        table.until(|table| table.desks[1].game.others()[0].absence == Some(absence));
        assert_eq!(table.desks[1].clips(), ["stand"]);
    }
    table.desks[0].frozen = false;
    table.until(|table| table.desks[1].clips() == ["run-forward"]);
    assert_eq!(table.desks[1].game.others()[0].absence, None);
}

#[test]
fn a_dropped_players_soldier_stands_marked_until_it_returns() {
    let mut table = Table::of(&["Ada", "Bob"]);
    table.desks[0].inputs.push(press(KeyCode::W));
    table.until(|table| table.desks[1].clips() == ["run-forward"]);
    table.net.outage(table.desks[0].link, Duration::from_secs(3));
    table.until(|table| table.desks[1].game.others()[0].absence == Some("disconnected"));
    assert_eq!(table.desks[1].clips(), ["stand"]);
    table.desks[0].inputs.push(press(KeyCode::Q));
    table.until(|table| table.desks[1].clips() == ["aim-run-forward"]);
}

#[test]
fn a_player_who_quits_loses_the_soldier_and_is_announced() {
    let mut table = Table::of(&["Ada", "Bob"]);
    table.desks.pop();
    table.until(|table| table.desks[0].game.others().is_empty());
    assert_eq!(table.desks[0].chat(), ["* Bob joined", "* Bob left"]);
}

#[test]
fn a_refusal_or_a_kick_ends_the_game_with_its_reason() {
    let mut table = Table::of(&[]);
    table.stranger().set_options(RoomOptions::default().max_actors(2)).unwrap();
    table.seat("Ada");
    table.seat("Bob");
    assert_eq!(table.desks[1].game.ended().unwrap().code, ErrorCode::RoomFull);
    let ada = table.desks[0].me().actor;
    table.stranger().kick(ada).unwrap();
    table.until(|table| table.desks[0].game.ended().is_some());
    assert_eq!(table.desks[0].game.ended().unwrap().code, ErrorCode::Kicked);
}
