//! What `--extended` adds, and the flags that find a room. The conformance suite covers the
//! operations themselves.

use serde_json::{Value, json};

use crate::stage::Stage;

fn types(lines: &[Value]) -> Vec<&str> {
    lines.iter().map(|line| line["type"].as_str().unwrap()).collect()
}

#[test]
fn objects_and_successes_are_printed_only_when_asked_for() {
    let run = |flags: &[&str]| {
        let stage = Stage::new();
        let mut client = stage.start(flags);
        client.send(json!({"op": "spawn", "archetype": "ship", "state": {"x": 1}}));
        client.finish().succeeded().json()
    };
    assert_eq!(types(&run(&[])), ["joined"]);
    assert_eq!(types(&run(&["--extended"])), ["joined", "spawned", "object_state", "done"]);
}

#[test]
fn a_tag_is_an_ordinary_object_without_the_flag() {
    let stage = Stage::new();
    let mut plain = stage.join(&[]);
    let mut extended = stage.join(&["--extended"]);
    extended.send(json!({"op": "event", "code": 1, "data": {"$bytes": "00ff"}}));
    assert_eq!(plain.find("event")["data"], json!([0, 255]));
    plain.send(json!({"op": "event", "code": 1, "to": "all", "data": {"$bytes": "no hex"}}));
    assert_eq!(plain.find("event")["data"], json!({"$bytes": "no hex"}));
}

#[test]
fn a_bad_field_of_any_operation_is_named() {
    let stage = Stage::new();
    let mut client = stage.join(&["--extended"]);
    for (line, cause) in [
        (json!({"op": "event", "code": 1, "data": {"$int": "1.5"}}), "is no $int"),
        (json!({"op": "event", "code": 1, "bytes": "abc"}), "bytes in hex"),
        (json!({"op": "event", "code": 1, "bytes": "ab", "data": 1}), "not both"),
        (json!({"op": "spawn", "archetype": "a", "sync": "often"}), r#""sync" must be"#),
        (json!({"op": "take", "object": 7}), "an object's id"),
        (json!({"op": "call", "object": "1.1", "code": 1, "callers": []}), r#""callers" must be"#),
        (json!({"op": "set_options", "options": {"opne": true}}), r#"field "opne""#),
        (json!({"op": "list", "filter": {"key": "mode"}}), r#""key" needs"#),
        (json!({"op": "list", "filter": {"min": 1}}), r#""key" is missing"#),
    ] {
        client.send(line);
        let error = client.find("error");
        assert!(error["message"].as_str().unwrap().contains(cause), "no {cause:?}: {error}");
    }
}

#[test]
fn flags_that_contradict_each_other_are_bad_arguments() {
    let stage = Stage::new();
    let cases: [(&[&str], &str); 6] = [
        (&[], "ROOM"),
        (&["den", "--code"], "--code"),
        (&["den", "--create", "--existing"], "--existing"),
        (&["den", "--pick", "even"], "--pick"),
        (&["den", "--party", "us"], "--party-size"),
        (&["--filter", "[]"], "JSON object"),
    ];
    for (flags, cause) in cases {
        let exit = stage.run("join", flags).exit();
        assert!(exit.code == Some(2) && exit.stderr.contains(cause), "{flags:?}: {exit:?}");
    }
}
