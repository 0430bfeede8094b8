//! Who runs which soldier, as players drop, return, leave and take over bots.

use std::time::Duration;

use roomwire::{ErrorCode, Join};
use roomwire_bootcamp::net::wire::Record;
use roomwire_bootcamp::net::{self, JoinOptions};
use roomwire_bootcamp::sim::KeyState;

use crate::table::{Desk, SECOND, Table, entry};
use crate::yard::keys;

/// Ends a game as a crash does, and returns what it had stored.
fn crash(table: &mut Table, desk: usize, name: &str) -> JoinOptions {
    let Desk { mut game, .. } = table.desks.remove(desk);
    let ticket = game.net.client.room().unwrap().ticket().clone();
    game.net.client.suspend();
    JoinOptions { ticket: Some(ticket), ..entry(name) }
}

#[track_caller]
fn until_all_see(table: &mut Table, labels: &[&str]) {
    table.until(|table| table.desks.iter().all(|desk| desk.frozen || desk.labels() == labels));
}

#[track_caller]
fn until_it_moves(table: &mut Table, viewer: usize, name: &str) {
    let start = table.desks[viewer].feet(name);
    table.until(|table| table.desks[viewer].feet(name).distance(start) > 3.0);
}

#[test]
fn the_ai_runs_a_dropped_players_soldier_until_a_restart_takes_it_back() {
    let mut table = Table::duel(&["Ada", "Bob"]);
    table.shoot_down(1, "Ada");
    let soldier = table.desks[0].id("Bob");
    let stored = crash(&mut table, 1, "Bob");
    until_all_see(&mut table, &["Ada", "Bob (AI)"]);
    until_it_moves(&mut table, 0, "Bob");

    let left_at = table.desks[0].feet("Bob");
    table.seat(stored);
    assert_eq!(table.desks[1].id("Bob"), soldier);
    assert!(table.desks[1].feet("Bob").distance(left_at) < 2.0);
    assert!(table.desks[1].of::<Record>("Bob").score >= 10);
    until_all_see(&mut table, &["Ada", "Bob"]);
    table.desks[1].intent = keys(KeyState::BACK | KeyState::WALK);
    table.until(|table| table.desks[0].clip("Bob") == "walk-back");
}

#[test]
fn a_seat_is_held_for_ten_minutes_and_then_its_ticket_leads_to_a_new_one() {
    let mut table = Table::of(&["Ada", "Bob"]);
    let soldier = table.desks[0].id("Bob");
    let stored = crash(&mut table, 1, "Bob");
    table.net.step = Duration::from_millis(500);
    table.run(2 * 595);
    assert_eq!(table.desks[0].labels(), ["Ada", "Bob (AI)"]);
    table.run(2 * 10);
    assert_eq!(table.desks[0].labels(), ["Ada"]);

    table.net.step = Duration::from_millis(20);
    table.seat(stored);
    assert_ne!(table.desks[1].id("Bob"), soldier);
}

#[test]
fn a_frozen_master_hands_everything_on_and_wakes_where_the_ai_has_got_to() {
    let mut table = Table::of(&["Ada", "Bob"]);
    table.desks[0].game.net.ask_for_bots(1);
    until_all_see(&mut table, &["Ada", "Bob", "Bot Alfa"]);
    table.desks[0].frozen = true;
    until_all_see(&mut table, &["Ada (AI)", "Bob", "Bot Alfa"]);
    until_it_moves(&mut table, 1, "Ada");
    until_it_moves(&mut table, 1, "Bot Alfa");

    let got_to = table.desks[1].feet("Ada");
    table.desks[0].frozen = false;
    table.run(SECOND);
    until_all_see(&mut table, &["Ada", "Bob", "Bot Alfa"]);
    assert!(table.desks[1].room().is_master());
    assert!(table.desks.iter().all(|desk| desk.feet("Ada").distance(got_to) < 2.0));
}

#[test]
fn after_a_short_outage_both_agree_where_the_soldier_is() {
    let mut table = Table::duel(&["Ada", "Bob"]);
    table.net.outage(table.desks[1].link, Duration::from_secs(2));
    table.until(|table| table.desks[0].labels() == ["Ada", "Bob (AI)"]);
    table.until(|table| table.desks[0].labels() == ["Ada", "Bob"]);
    table.run(SECOND);
    assert!(table.desks[0].feet("Bob").distance(table.desks[1].feet("Bob")) < 0.05);
}

#[test]
fn a_player_takes_over_a_bot_and_releases_it_but_never_its_only_soldier() {
    let mut table = Table::of(&["Ada", "Bob"]);
    table.desks[1].intent.take_over = true;
    table.until(|table| table.desks[1].has_heard("* No bot is free"));
    table.desks[0].game.net.ask_for_bots(1);
    until_all_see(&mut table, &["Ada", "Bob", "Bot Alfa"]);

    table.desks[1].intent.take_over = true;
    until_all_see(&mut table, &["Ada", "Bob (AI)", "Bob as Bot Alfa"]);
    table.desks[1].intent = keys(KeyState::BACK | KeyState::WALK);
    table.until(|table| table.desks[0].clip("Bot Alfa") == "walk-back");
    until_it_moves(&mut table, 0, "Bob");

    table.desks[1].intent.release = true;
    until_all_see(&mut table, &["Ada", "Bob", "Bot Alfa"]);
    table.until(|table| {
        table.desks[0].game.net.client.has_state_authority(table.desks[0].id("Bot Alfa"))
    });
    table.desks[1].intent.release = true;
    table.run(SECOND);
    assert!(table.desks[1].has_heard("* You cannot release your only soldier"));
    assert_eq!(table.desks[1].steering().unwrap(), "Bob");
}

#[test]
fn of_two_who_want_one_bot_one_gets_it_and_it_stays_when_that_player_leaves() {
    let mut table = Table::of(&["Ada", "Bob", "Cy"]);
    table.desks[0].game.net.ask_for_bots(1);
    until_all_see(&mut table, &["Ada", "Bob", "Bot Alfa", "Cy"]);
    for desk in table.desks[1..].iter_mut() {
        desk.intent.take_over = true;
    }
    until_all_see(&mut table, &["Ada", "Bob (AI)", "Bob as Bot Alfa", "Cy"]);
    assert!(table.desks[2].has_heard("* Someone else got that bot first"));

    table.desks.remove(1);
    until_all_see(&mut table, &["Ada", "Bot Alfa", "Cy"]);
    until_it_moves(&mut table, 1, "Bot Alfa");
    table.desks[1].game.net.ask_for_bots(0);
    until_all_see(&mut table, &["Ada", "Cy"]);
}

#[test]
fn a_game_stands_in_for_a_terminal_that_created_the_room_until_a_game_is_master() {
    let mut table = Table::of(&[]);
    table.stranger();
    table.seat(JoinOptions { bots: Some(1), ..entry("Ada") });
    table.seat(entry("Bob"));
    until_all_see(&mut table, &["Ada", "Bob", "Bot Alfa"]);
    until_it_moves(&mut table, 1, "Bot Alfa");

    let soldier = table.desks[0].id("Ada");
    let stored = crash(&mut table, 0, "Ada");
    until_all_see(&mut table, &["Ada (AI)", "Bob", "Bot Alfa"]);
    table.run(SECOND);
    until_it_moves(&mut table, 0, "Ada");
    until_it_moves(&mut table, 0, "Bot Alfa");
    table.seat(stored);
    assert_eq!(table.desks[1].id("Ada"), soldier);
    until_all_see(&mut table, &["Ada", "Bob", "Bot Alfa"]);

    table.stranger = None;
    table.run(2 * SECOND);
    let room = table.desks[1].room();
    assert!(room.is_master() && room.settings().actor_ttl == net::SEAT_HELD_FOR);
    let owned: Vec<_> = room
        .objects()
        .filter(|object| object.owner().is_some())
        .map(|object| object.id())
        .collect();
    assert_eq!(owned, [soldier, table.desks[1].id("Bob")]);
}

#[test]
fn hits_still_count_when_a_terminal_becomes_master() {
    let mut table = Table::duel(&["Ada", "Bob"]);
    let terminal = table.stranger().room().unwrap().me();
    table.desks[0].game.net.client.set_master(terminal).unwrap();
    table.until(|table| table.desks[1].room().master() == terminal);
    table.shoot_down(1, "Ada");
    table.until(|table| table.desks[1].health("Ada") == 100);
    assert_eq!(table.desks[0].of::<Record>("Bob").score, 10);
}

#[test]
fn a_refusal_ends_the_game_with_its_reason() {
    let mut table = Table::of(&[]);
    let locked = Join::create("room").options(net::room_options().max_actors(2)).password("sesame");
    table.seat(JoinOptions::new("Ada", locked));
    let mut refusal = |join| {
        table.seat(JoinOptions::new("", join));
        table.desks.last().unwrap().game.net.ended().map(|error| error.code.clone())
    };
    assert_eq!(refusal(Join::existing("other")), Some(ErrorCode::NoSuchRoom));
    assert_eq!(refusal(Join::existing("room")), Some(ErrorCode::WrongPassword));
    assert_eq!(refusal(Join::existing("room").password("sesame")), None);
    assert_eq!(refusal(Join::existing("room").password("sesame")), Some(ErrorCode::RoomFull));
}

#[test]
fn a_ticket_for_a_room_that_is_gone_is_known_to_be_lost() {
    let mut table = Table::of(&["Ada"]);
    let stored = crash(&mut table, 0, "Ada");
    table.net.crash_relay(roomwire_relay::Limits::default());
    table.seat(JoinOptions { join: Join::existing("room"), ..stored });
    let net = &table.desks[0].game.net;
    assert!(net.has_lost_seat() && net.ended().unwrap().code == ErrorCode::NoSuchRoom);
}
