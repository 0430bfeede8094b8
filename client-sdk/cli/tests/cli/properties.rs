//! The `set` and `state` operations, and the lines that they cause.

use serde_json::json;

use crate::stage::Stage;

#[test]
fn everyone_sees_a_change_and_a_deletion_the_author_included() {
    let stage = Stage::new();
    let mut author = stage.join(&[]);
    let mut other = stage.join(&[]);
    author.send(json!({"op": "set", "target": "self", "props": {"hp": 3, "id": u64::MAX}}));
    author.send(json!({"op": "set", "target": "room", "props": {"map": "docks"}}));
    author.send(json!({"op": "set", "target": 1, "props": {"hp": null}}));
    for client in [&mut author, &mut other] {
        for (target, props) in [
            (json!(1), json!({"hp": 3, "id": u64::MAX})),
            (json!("room"), json!({"map": "docks"})),
            (json!(1), json!({"hp": null})),
        ] {
            assert_eq!(
                client.find("props"),
                json!({"type": "props", "target": target, "props": props})
            );
        }
    }
}

#[test]
fn state_is_the_mirror_and_only_a_given_name_is_set() {
    let stage = Stage::new();
    let _game = stage.game();
    let _named = stage.join(&["--name", "Ada"]);
    let mut client = stage.join(&[]);
    client.send(json!({"op": "set", "target": "room", "props": {"round": 2}}));
    client.find("props");
    let bare = json!({"active": true, "props": {}});
    let actors = json!({"1": bare, "2": {"active": true, "props": {"name": "Ada"}}, "3": bare});
    let state = json!({"type": "state", "master": 1, "props": {"round": 2}, "actors": actors});
    assert_eq!(client.state(), state);
}

#[test]
fn state_does_not_wait_for_earlier_writes() {
    let stage = Stage::new();
    let proxy = stage.proxy();
    let mut client = crate::stage::join_at(&proxy.url(), &[]);
    proxy.stall();
    client.send(json!({"op": "set", "target": "room", "props": {"round": 2}}));
    assert_eq!(client.state()["props"], json!({}));
}

#[test]
fn repeating_an_own_value_sends_nothing() {
    let stage = Stage::new();
    let mut client = stage.start(&[]);
    for (target, aim) in
        [(json!("self"), true), (json!("self"), true), (json!(1), true), (json!(1), false)]
    {
        client.send(json!({"op": "set", "target": target, "props": {"aim": aim}}));
    }
    let changes = client.finish().succeeded().all("props");
    assert_eq!(
        changes.iter().map(|line| line["props"]["aim"].clone()).collect::<Vec<_>>(),
        [true, false]
    );
}

#[test]
fn a_failed_expectation_is_a_conflict_and_writes_nothing() {
    let stage = Stage::new();
    let mut client = stage.join(&[]);
    for target in ["room", "self"] {
        let swap = |to, from| json!({"op": "set", "target": target, "props": {"n": to}, "expect": {"n": from}});
        client.send(swap(1, None));
        assert_eq!(client.find("props")["props"], json!({"n": 1}));
        client.send(swap(2, None));
        assert_eq!(client.find("error")["code"], "conflict");
        client.send(swap(3, Some(1)));
        assert_eq!(client.find("props")["props"], json!({"n": 3}));
    }
}

#[test]
fn a_write_against_the_rules_is_an_error_and_the_client_goes_on() {
    let stage = Stage::new();
    let _other = stage.join(&[]);
    let mut client = stage.join(&[]);
    let deep = (0..17).fold(json!(0), |inner, _| json!([inner]));
    for (target, value, code) in [
        (json!(1), json!(0), "forbidden"),
        (json!("self"), json!("x".repeat(70_000)), "too_large"),
        (json!("room"), deep, "too_deep"),
    ] {
        client.send(json!({"op": "set", "target": target, "props": {"k": value}}));
        assert_eq!(client.find("error")["code"], code);
    }
    assert!(client.finish().succeeded().all("props").is_empty());
}
