//! Getting a seat, and the ways that it ends.

use std::time::Duration;

use roomwire_tests::wait_until;
use serde_json::json;

use crate::process::Process;
use crate::stage::{ROOM, Stage, start_at};

#[test]
fn with_no_input_it_joins_and_leaves() {
    let stage = Stage::new();
    let exit = stage.start(&[]).finish().succeeded();
    assert_eq!(exit.json(), [json!({"type": "joined", "room": ROOM, "actor": 1, "master": 1})]);
    wait_until("the room closes", || stage.room().is_none());
}

#[test]
fn a_bare_host_and_port_is_an_address() {
    let stage = Stage::new();
    let exit = start_at(&stage.relay.addresses()[0].to_string(), &[]).finish().succeeded();
    assert_eq!(exit.all("joined").len(), 1);
}

#[test]
fn others_see_a_join_a_leave_and_the_new_master() {
    let stage = Stage::new();
    let mut first = stage.join(&[]);
    let second = stage.join(&["--name", "Bea"]);
    let joined = json!({"type": "actor_joined", "actor": 2, "props": {"name": "Bea"}});
    assert_eq!(first.find("actor_joined"), joined);
    first.finish().succeeded();
    let told = second.finish().succeeded();
    assert_eq!(
        told.all("actor_left"),
        [json!({"type": "actor_left", "actor": 1, "reason": "left"})]
    );
    assert_eq!(told.all("master").last(), Some(&json!({"type": "master", "actor": 2})));
}

#[test]
fn room_options_apply_only_on_creation() {
    let stage = Stage::new();
    let _first = stage.join(&["--max-actors", "2", "--actor-ttl", "2m"]);
    let _second = stage.join(&["--max-actors", "9", "--actor-ttl", "500ms"]);
    let settings = stage.room().unwrap().settings;
    assert_eq!((settings.max_actors, settings.actor_ttl), (2, Duration::from_secs(120)));
    stage.start(&[]).exit().refused("room_full");
}

#[test]
fn a_password_keeps_others_out() {
    let stage = Stage::new();
    let _host = stage.join(&["--password", "sesame"]);
    stage.start(&[]).exit().failed("--password").refused("wrong_password");
    stage.start(&["--password", "barley"]).exit().refused("wrong_password");
    stage.join(&["--password", "sesame"]).finish().succeeded();
}

#[test]
fn apps_never_meet_and_versions_do_not_mix() {
    let stage = Stage::new();
    let _host = stage.join(&["--app-version", "1", "--token", "anything"]);
    assert_eq!(stage.start(&["--app", "other"]).next()["actor"], 1);
    let mut newer = stage.start(&["--app-version", "2"]);
    assert_eq!(newer.next()["actor"], 1);
    assert_eq!(stage.start(&["--app-version", "1"]).next()["actor"], 2);
}

#[test]
fn a_join_that_cannot_start_is_one_error() {
    let stage = Stage::new();
    let proxy = stage.proxy();
    proxy.outage();
    assert!(start_at(&proxy.url(), &[]).exit().refused("link_lost").contains("127.0.0.1"));
    assert!(start_at("ftp://127.0.0.1:0", &[]).exit().refused("invalid").contains("scheme"));
    assert!(stage.start(&["--max-actors", "0"]).exit().refused("invalid").contains("max_actors"));
}

#[test]
fn only_the_master_kicks_and_the_kicked_actor_is_told() {
    let stage = Stage::new();
    let mut game = stage.game();
    let mut master = stage.join(&[]);
    let mut guest = stage.join(&[]);
    game.leave().unwrap();
    game.flush();
    master.find("master");

    guest.send(json!({"op": "kick", "actor": 2}));
    assert_eq!(guest.find("error")["code"], "forbidden");
    master.send(json!({"op": "kick", "actor": 3, "ban": true}));
    guest.exit().failed("banned").disconnected("kicked");
    assert_eq!(master.line_with("kicked"), r#"{"type":"actor_left","actor":3,"reason":"kicked"}"#);
}

#[test]
fn a_relay_that_stops_is_a_final_disconnect() {
    let stage = Stage::new();
    let mut client = stage.join(&[]);
    drop(stage);
    client.exit().disconnected("shutdown");
}

#[test]
fn a_closed_output_ends_it_quietly_and_frees_the_seat() {
    use std::io::Write;

    let stage = Stage::new();
    let _game = stage.game();
    let mut client = Process::start_reading(&["join", &stage.relay.url(), ROOM, "--json"], 1);
    client.find("joined");
    let stdin = client.stdin.as_mut().unwrap();
    wait_until("it stops reading", || stdin.write_all(b"{\"op\":\"state\"}\n").is_err());
    assert_eq!(client.exit().code, Some(0));
    wait_until("the seat is free", || stage.room().unwrap().actors.len() == 1);
}
