//! Windows only.

use std::fs;

use roomwire::{Client, Config, RoomOptions};
use roomwire_relay::Relay;
use roomwire_tests::wait_until;

use crate::take_turn;
use crate::window::Window;

/// What is done in Ada's window, and the line that Bob's then prints.
const DRILL: &[(&str, &str)] = &[
    ("keydown w", "clip Ada run-forward"),
    ("keydown Shift_L", "clip Ada walk-forward"),
    ("keyup w keydown s", "clip Ada walk-back"),
    ("keyup s keydown a", "clip Ada walk-left"),
    ("keyup Shift_L", "clip Ada run-left"),
    ("keyup a keydown d mousedown 3", "clip Ada aim-run-right"),
    ("key c", "clip Ada aim-sneak-right"),
    ("keyup d mouseup 3", "clip Ada crouch"),
    ("keydown space", "clip Ada jump"),
    ("keyup space", "gesture Ada land"),
    ("key 2", "weapon Ada pistol"),
    ("click 1 mousedown 1", "shot Ada"),
    ("mouseup 1 key r", "gesture Ada reload"),
];

#[test]
#[ignore = "needs Xvfb and xdotool"]
fn keys_and_mouse_in_one_window_animate_its_soldier_in_another_until_the_host_ends_the_game() {
    let _turn = take_turn();
    let home = tempfile::tempdir().unwrap();
    let mut ada = Window::open(home.path(), "--host --listen 127.0.0.1:0 --name Ada");
    let url = ada.last("listening on ");
    ada.shows("scene playing");
    let mut bob = Window::open(home.path(), &format!("--join {url}"));
    bob.shows("clip Ada stand");
    for (input, line) in DRILL {
        ada.input(input);
        bob.shows(line);
    }
    ada.input("key Return");
    ada.type_line("/w player 2 psst");
    bob.shows("chat Ada whispers: psst");

    ada.input("key Escape");
    ada.shows("scene pause");
    ada.input("key Down Down Down Return");
    bob.shows("reason The host ended the game");
}

#[test]
#[ignore = "needs Xvfb and xdotool"]
fn a_killed_game_is_taken_over_and_its_restart_gets_the_soldier_back_while_another_copy_runs() {
    let _turn = take_turn();
    let home = tempfile::tempdir().unwrap();
    let relay = Relay::start("127.0.0.1:0").unwrap();
    // Both copies have the same flags, so only the ticket tells them apart.
    let open = || Window::open(home.path(), &format!("--join {}", relay.url()));
    let mut first = open();
    first.shows("scene playing");
    let mut second = open();
    let soldier = second.last("steering Player 2 ");
    first.shows(&format!("soldier Player 2 is {soldier}, steered by Player 2"));

    drop(second);
    first.shows(&format!("soldier Player 2 is {soldier}, steered by the AI"));
    first.until("clip Player 2 ", |clip| clip.contains("run") || clip.contains("aim"));
    let mut again = open();
    assert_eq!(again.last("steering "), format!("Player 2 {soldier}"));
    first.shows(&format!("soldier Player 2 is {soldier}, steered by Player 2"));
    again.shows("scene playing");
    again.input("key Return");
    again.type_line("back");
    first.shows("chat Player 2: back");
    assert!(!first.lines().iter().any(|line| line.contains("Player 3")));
}

#[test]
#[ignore = "needs Xvfb and xdotool"]
fn the_round_and_the_scores_go_on_when_the_master_leaves_its_relay_running() {
    let _turn = take_turn();
    let home = tempfile::tempdir().unwrap();
    let mut ada =
        Window::open(home.path(), "--host --listen 127.0.0.1:0 --name Ada --bots 10 --round 1h");
    let url = ada.last("listening on ");
    ada.shows("scene playing");
    let mut bob = Window::open(home.path(), &format!("--join {url} --name Bob"));
    let round = bob.last("round ");
    let total = |line: &str| line.parse::<u32>().unwrap();
    let before = total(&bob.until("points ", |line| total(line) >= 10));

    ada.input("key Escape");
    ada.shows("scene pause");
    ada.input("key Down Down Return");
    ada.shows("scene menu");
    bob.shows("master Bob");
    let at_the_change = total(&bob.last("points "));
    bob.until("points ", |line| total(line) >= at_the_change + 10);

    let totals: Vec<_> =
        bob.lines().iter().filter_map(|line| line.strip_prefix("points ")).map(total).collect();
    assert!(totals.is_sorted() && at_the_change >= before, "{totals:?}");
    assert_eq!(bob.last("round "), round);
}

#[test]
#[ignore = "needs Xvfb and xdotool"]
fn the_menu_hosts_a_private_room_that_a_friend_enters_by_its_link_and_password() {
    let _turn = take_turn();
    let home = tempfile::tempdir().unwrap();
    let relay = Relay::start("127.0.0.1:0").unwrap();
    let mut ada = Window::open(home.path(), "");
    ada.shows("scene menu");
    ada.type_line("Ada");
    ada.input("key Down Return");
    ada.shows("scene menu-host");
    // Fewer seats and the password, then the relay, and last the switch that hides a row.
    ada.input("key Down Down Down Left Down Down s e s a m e Down");
    ada.input(&format!("type {}", relay.url()));
    ada.input("key Up Up Up Up Up Right Up Return");
    ada.shows("scene playing");
    ada.input("key Escape");
    ada.shows("scene pause");
    ada.input("key Down Down Down Return");
    let link = ada.last("copied ");
    let room = relay.room("bootcamp", &ada.last("room ")).unwrap();
    assert_eq!((room.settings.max_actors, room.settings.visible), (7, false));

    let mut friend = Window::open(home.path(), "");
    friend.shows("scene menu");
    friend.input("key 2 Down Down Return");
    friend.shows("scene menu-join");
    friend.type_line(&link);
    friend.shows("reason This room needs its password");
    friend.shows("scene disconnected");
    friend.type_line("sesame");
    // It is a copy on the same machine, so it remembers the name.
    ada.shows("chat * Ada2 joined");
}

#[test]
#[ignore = "needs Xvfb and xdotool"]
fn a_hosts_link_is_a_web_address_only_with_the_browser_build_beside_the_program() {
    let _turn = take_turn();
    let home = tempfile::tempdir().unwrap();
    let folder = home.path().join("game");
    let program = folder.join("bootcamp");
    fs::create_dir_all(folder.join("web")).unwrap();
    fs::copy(env!("CARGO_BIN_EXE_bootcamp"), &program).unwrap();
    let invite = || {
        let flags = "--host --listen 127.0.0.1:0 --room K7";
        let mut ada = Window::open_program(&program, home.path(), flags);
        let url = ada.last("listening on ");
        ada.shows("scene playing");
        ada.input("key Escape");
        ada.shows("scene pause");
        ada.input("key Down Down Down Down Return");
        (url, ada.last("copied "))
    };

    let (url, link) = invite();
    assert_eq!(link, format!("{url}/?room=K7"));

    for file in ["web/index.html", "web/bootcamp.wasm"] {
        fs::write(folder.join(file), "").unwrap();
    }
    let (url, link) = invite();
    assert_eq!(link, format!("{}/?room=K7", url.replace("ws:", "http:")));
}

#[test]
#[ignore = "needs Xvfb and xdotool"]
fn a_link_to_a_private_game_that_is_gone_says_so_and_opens_no_room() {
    let _turn = take_turn();
    let home = tempfile::tempdir().unwrap();
    let relay = Relay::start("127.0.0.1:0").unwrap();
    let mut host = Client::connect(Config::new(relay.url(), "bootcamp")).unwrap();
    host.create_with_code(RoomOptions::default().never_stall()).unwrap();
    wait_until("the room is made", || {
        host.update();
        host.room().is_some()
    });
    let code = host.room().unwrap().name().to_owned();
    let follow = || Window::open(home.path(), &format!("--join {}/?room={code}", relay.url()));
    let mut guest = follow();
    guest.shows(&format!("room {code}"));

    relay.close_room("bootcamp", &code).unwrap();
    guest.shows("scene disconnected");
    guest.input("key Return");
    guest.shows("reason There is no such game");
    follow().shows("reason There is no such game");
    assert_eq!(relay.usage().rooms, 0);
}
