//! Links that drop, and what both sides print.

use roomwire_tests::wait_until;
use serde_json::json;

use crate::stage::{Stage, join_at};

#[test]
fn lines_given_during_an_outage_wait_and_nothing_is_lost_either_way() {
    let stage = Stage::new();
    let proxy = stage.proxy();
    let mut steady = stage.join(&[]);
    let mut shaky = join_at(&proxy.url(), &[]);
    let event = |data| json!({"op": "event", "code": 1, "data": data});
    proxy.stall();
    shaky.send(event("in flight"));
    shaky.state();
    proxy.outage();
    assert_eq!(shaky.find("reconnecting"), json!({"type": "reconnecting"}));
    assert_eq!(steady.find("actor_inactive"), json!({"type": "actor_inactive", "actor": 2}));
    assert_eq!(steady.state()["actors"]["2"]["active"], false);

    shaky.send(event("reliable"));
    shaky.send(json!({"op": "event", "code": 1, "data": "unreliable", "reliable": false}));
    shaky.stdin = None;
    steady.send(json!({"op": "event", "code": 1, "data": "missed", "to": "all"}));
    steady.find("event");
    proxy.heal();

    assert_eq!(shaky.find("resumed"), json!({"type": "resumed"}));
    let heard = shaky.exit().succeeded().all("event");
    assert_eq!(heard, [json!({"type": "event", "from": 1, "code": 1, "data": "missed"})]);
    assert_eq!(steady.find("actor_returned"), json!({"type": "actor_returned", "actor": 2}));
    let heard = steady.finish().succeeded().all("event");
    let heard: Vec<_> = heard.iter().map(|event| event["data"].clone()).collect();
    assert_eq!(heard, ["in flight", "reliable", "unreliable"]);
}

#[test]
fn a_gap_too_long_to_replay_ends_in_a_resync() {
    let stage = Stage::with(|limits| limits.backlog = 128 * 1024);
    let proxy = stage.proxy();
    let mut steady = stage.join(&[]);
    let mut shaky = join_at(&proxy.url(), &[]);
    proxy.outage();
    steady.find("actor_inactive");
    for _ in 0..4 {
        steady.send(json!({"op": "event", "code": 1, "data": "x".repeat(60_000)}));
    }
    steady.send(json!({"op": "set", "target": "room", "props": {"round": 2}}));
    steady.find("props");
    proxy.heal();
    assert_eq!(shaky.find("resynced"), json!({"type": "resynced", "lost": {"1": 2}}));
    assert_eq!(shaky.find("props")["props"], json!({"round": 2}));
}

#[test]
fn coming_back_to_a_room_that_has_closed_is_a_final_disconnect() {
    let stage = Stage::new();
    let proxy = stage.proxy();
    let mut client = join_at(&proxy.url(), &["--actor-ttl", "100ms"]);
    proxy.outage();
    wait_until("the room closes", || stage.room().is_none());
    proxy.heal();
    client.exit().disconnected("room_gone");
}

#[cfg(unix)]
#[test]
fn a_frozen_client_stalls_and_wakes_without_being_inactive() {
    let stage = Stage::new();
    let mut watcher = stage.join(&[]);
    let frozen = stage.join(&[]);
    frozen.signal("STOP");
    watcher.line_with(r#"{"type":"actor_stalled","actor":2}"#);
    frozen.signal("CONT");
    watcher.line_with(r#"{"type":"actor_woke","actor":2}"#);
    assert!(watcher.finish().succeeded().all("actor_returned").is_empty());
}
