//! The `event` operation, and the `event` line.

use roomwire::Target;
use serde_json::{Value, json};

use crate::process::Exit;
use crate::stage::Stage;

fn data(exit: &Exit) -> Vec<Value> {
    exit.all("event").iter().map(|event| event["data"].clone()).collect()
}

#[test]
fn an_event_reaches_just_its_target() {
    let stage = Stage::new();
    let game = stage.game();
    let [mut master, mut sender, third] = [(); 3].map(|()| stage.join(&[]));
    drop(game);
    master.find("master");
    sender.send(json!({"op": "event", "code": 7, "data": "default"}));
    for to in [json!("others"), json!("all"), json!("master"), json!([3, 4])] {
        sender.send(json!({"op": "event", "code": 7, "data": to, "to": to}));
    }
    assert_eq!(data(&sender.finish().succeeded()), [json!("all"), json!([3, 4])]);
    assert_eq!(
        master.find("event"),
        json!({"type": "event", "from": 3, "code": 7, "data": "default"})
    );
    assert_eq!(data(&master.finish()), ["others", "all", "master"]);
    assert_eq!(
        data(&third.finish()),
        [json!("default"), json!("others"), json!("all"), json!([3, 4])]
    );
}

#[test]
fn every_json_value_comes_back_as_it_went() {
    let values = [
        "null",
        "true",
        "18446744073709551615",
        "-9223372036854775808",
        "1.0",
        "0.1",
        "-0.0",
        "2.2250738585072014e-308",
        "0.21291890726713458",
        r#""né 🦀 \u0000 \u009b""#,
        r#"{"":[],"a":[1,{"b":null}]}"#,
    ];
    let stage = Stage::new();
    let mut client = stage.join(&[]);
    for value in values {
        client.write(format!(
            "{{\"op\":\"event\",\"code\":65535,\"to\":\"all\",\"data\":{value}}}\n"
        ));
        let expected = format!(r#"{{"type":"event","from":1,"code":65535,"data":{value}}}"#);
        assert_eq!(client.line_with(r#""event""#), expected);
    }
    client.send(json!({"op": "event", "code": 0, "to": "all"}));
    assert_eq!(client.find("event"), json!({"type": "event", "from": 1, "code": 0, "data": null}));
}

#[test]
fn a_payload_that_is_no_plain_value_comes_as_hex() {
    let stage = Stage::new();
    let mut game = stage.game();
    let mut client = stage.join(&[]);
    for (payload, hex) in [(vec![0xc1, 0x0a], "c10a"), (vec![0x81, 1, 2], "810102"), (vec![], "")] {
        game.raise_bytes(9, payload, Target::Others, None).unwrap();
        game.flush();
        let line = json!({"type": "event", "from": 1, "code": 9, "data": null, "bytes": hex});
        assert_eq!(client.find("event"), line);
    }
}

#[test]
fn a_late_joiner_gets_the_cache_with_the_newest_of_each_key() {
    let stage = Stage::new();
    let mut host = stage.join(&[]);
    host.send(json!({"op": "event", "code": 1, "data": "kept", "cache": true}));
    host.send(json!({"op": "event", "code": 1, "data": "old", "key": "k"}));
    host.send(json!({"op": "event", "code": 1, "data": "new", "key": "k", "cache": true}));
    host.send(json!({"op": "event", "code": 1, "data": "live", "cache": false, "to": "all"}));
    host.find("event");
    assert_eq!(data(&stage.join(&[]).finish().succeeded()), ["kept", "new"]);
}

#[test]
fn an_unreliable_event_arrives_even_as_the_last_line() {
    let stage = Stage::new();
    let _game = stage.game();
    let mut listener = stage.join(&[]);
    let mut sender = stage.start(&[]);
    sender.send(json!({"op": "event", "code": 2, "data": 5, "reliable": false}));
    sender.finish().succeeded();
    assert_eq!(listener.find("event"), json!({"type": "event", "from": 3, "code": 2, "data": 5}));
}

#[test]
fn a_refused_event_is_an_error_that_names_its_line() {
    let stage = Stage::new();
    let mut client = stage.start(&[]);
    client.send(json!({"op": "event", "code": 1, "data": "x".repeat(70_000)}));
    client.send(json!({"op": "event", "code": 1, "to": [9]}));
    let errors = client.finish().succeeded().all("error");
    let errors: Vec<_> = errors.iter().map(|error| json!([error["line"], error["code"]])).collect();
    assert_eq!(errors, [json!([1, "too_large"]), json!([2, "no_such_actor"])]);
}
