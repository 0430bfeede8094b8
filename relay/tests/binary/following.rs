//! `GET /api/messages`, and the errors of a room's rules.

use std::net::SocketAddr;

use roomwire::{ErrorCode, Join, RoomOptions, Spawn, SyncMode, Target, payload};
use roomwire_tests::{APP, Note, PlayerId, Redis};
use serde::Serialize;
use serde_json::{Value, json};

use crate::files::Folder;
use crate::harness::{Harness, steady};
use crate::http::{get, post};
use crate::openapi::Document;

/// Reads the messages of the room `den`.
struct Reader {
    admin: SocketAddr,
    query: String,
    last: Value,
    messages: Vec<Value>,
    missed: u64,
}

impl Reader {
    fn start(admin: SocketAddr, more: &str) -> Self {
        let query = format!("/api/messages?app={APP}&room=den{more}");
        let last = get(admin, &query).json();
        assert!(last["next"].is_string(), "{last}");
        Self { admin, query, last, messages: Vec::new(), missed: 0 }
    }

    fn read(&mut self) {
        let after = self.last["next"].as_str().expect("the room goes on");
        self.last = get(self.admin, &format!("{}&after={after}", self.query)).json();
        self.missed += self.last["missed"].as_u64().unwrap();
        self.messages.extend(self.last["messages"].as_array().unwrap().iter().cloned());
    }

    /// Waits for the next message of a kind, and passes over those before it.
    #[track_caller]
    fn next(&mut self, harness: &mut Harness, kind: &str) -> Value {
        let is_it = |message: &Value| message["kind"] == kind;
        harness.world.until(|_| {
            if !self.messages.iter().any(is_it) {
                self.read();
            }
            self.messages.iter().any(is_it)
        });
        let at = self.messages.iter().position(is_it).unwrap();
        self.messages.drain(..=at).next_back().unwrap()
    }
}

pub fn raise(
    harness: &mut Harness,
    player: PlayerId,
    code: u16,
    data: &impl Serialize,
) -> Result<(), ErrorCode> {
    let data = payload::encode(data).unwrap();
    harness.world.ask(player, |client| client.raise_bytes(code, data, Target::Others, None))
}

#[derive(Serialize)]
struct Door {
    health: u8,
    angle: f32,
}

#[test]
fn each_message_is_shown_once_decoded_with_whom_it_reached_or_why_it_was_refused() {
    let mut harness = Harness::start(&[]);
    let [ada, bea, _] = [(); 3].map(|()| harness.seat("den"));
    assert_eq!(raise(&mut harness, ada, 7, &"before anyone looked"), Ok(()));
    let mut reader = Reader::start(harness.admin, "");
    assert_eq!(reader.last["messages"], json!([]));
    assert!(harness.relay.log_with("the operator follows a room's messages").contains("den"));

    assert_eq!(raise(&mut harness, ada, 7, &json!({"seed": u64::MAX})), Ok(()));
    reader.read();
    Document::of(&harness).check_answer("/api/messages", &reader.last);
    let [event] = &reader.messages[..] else { panic!("{:?}", reader.messages) };
    let fields = json!({"code": 7, "target": "others", "payload": {"seed": u64::MAX}});
    assert_eq!(
        [&event["from"], &event["fields"], &event["reached"]],
        [&json!(1), &fields, &json!([2, 3])]
    );
    reader.messages.clear();

    harness.world[bea].raise_to(&Note(1), Target::Master).unwrap();
    assert_eq!(reader.next(&mut harness, "raise")["reached"], json!([1]));
    harness.world[bea].raise_bytes(1, vec![0xc0], roomwire::ActorId(9), None).unwrap();
    assert_eq!(reader.next(&mut harness, "raise")["refused"]["code"], "no_such_actor");
    harness.world[bea].set_property("name", "Bea").unwrap();
    assert_eq!(reader.next(&mut harness, "set")["fields"]["patch"], json!({"name": "Bea"}));
    reader.read();
    assert_eq!(reader.last["names"], json!({"2": "Bea"}));

    let door = Spawn::new("door", &Door { health: 9, angle: 0.1 }).sync(SyncMode::Reliable);
    let (door, _) = harness.world[ada].spawn(door).unwrap();
    let spawn = reader.next(&mut harness, "spawn");
    assert_eq!(spawn["fields"]["state"], json!({"health": 9, "angle": 0.1}));
    harness.world[ada].set_state(door, &Door { health: 9, angle: f32::NAN }).unwrap();
    let write = &reader.next(&mut harness, "write_states")["fields"]["states"][0];
    assert_eq!(
        [&write["object"], &write["state"]],
        [&json!("1.1"), &json!({"angle": {"$float": "NaN"}})]
    );

    harness.world[ada].set_options(RoomOptions::default().password("hunter2")).unwrap();
    let options = reader.next(&mut harness, "set_options");
    assert_eq!(options["fields"], json!({"options": {"has_password": true}}));
    let told = reader.next(&mut harness, "options");
    assert!(told["from"].is_null() && !told.to_string().contains("hunter2"), "{told}");
}

#[test]
fn a_cursor_of_one_room_does_not_read_that_room_under_the_name_of_another() {
    let mut harness = Harness::start(&[]);
    let [ada, _] = ["den", "attic"].map(|room| harness.seat(room));
    let reader = Reader::start(harness.admin, "");
    assert_eq!(raise(&mut harness, ada, 7, &"in the den"), Ok(()));
    let after = reader.last["next"].as_str().unwrap();
    let answer = get(harness.admin, &format!("/api/messages?app={APP}&room=attic&after={after}"));
    assert_eq!(answer.json()["code"], "invalid");
}

#[test]
fn unreliable_messages_are_only_for_readers_who_want_them() {
    let mut harness = Harness::start(&[]);
    let [ada, _] = [(); 2].map(|()| harness.seat("den"));
    let mut calm = Reader::start(harness.admin, "&unreliable=false");
    let mut all = Reader::start(harness.admin, "");
    harness.world.until(|world| {
        world[ada].raise_unreliable(&Note(1)).unwrap();
        all.read();
        !all.messages.is_empty()
    });
    assert_eq!(all.next(&mut harness, "raise_unreliable")["reached"], json!([2]));
    assert_eq!(raise(&mut harness, ada, 7, &0), Ok(()));
    calm.read();
    assert_eq!(Vec::from_iter(calm.messages.iter().map(|it| &it["kind"])), ["raise"]);
}

#[test]
fn a_slow_reader_gets_the_newest_megabyte_and_a_count_of_the_rest() {
    let mut harness = Harness::start(&[]);
    let ada = harness.seat("den");
    let mut reader = Reader::start(harness.admin, "");
    for code in 0..40 {
        assert_eq!(raise(&mut harness, ada, code, &"x".repeat(50_000)), Ok(()));
    }
    reader.read();
    assert!(reader.messages.len() < 10 && reader.last["more"] == true);
    while reader.last["more"] == true {
        reader.read();
    }
    let codes = reader.messages.iter().map(|it| it["fields"]["code"].as_u64().unwrap());
    assert_eq!((reader.missed, codes.collect()), (20, Vec::from_iter(20..40)));
}

#[test]
fn following_is_limited_to_sixteen_rooms_and_stops_when_nobody_reads() {
    let mut harness = Harness::start(&[]);
    harness.leave_rooms_behind((0..16).map(|number| format!("room-{number}")));
    let ada = harness.seat("den");
    let admin = harness.admin;
    let follow = |number| get(admin, &format!("/api/messages?app={APP}&room=room-{number}"));
    let reader = Reader::start(admin, "");
    assert!((0..15).all(|number| follow(number).status == 200));
    assert_eq!(follow(15).json()["code"], "quota");
    assert_eq!(get(admin, &format!("{}&after=x", reader.query)).status, 400);

    // All sixteen end at about the same time, in any order.
    assert!((0..16).any(|_| harness.relay.log_with("nobody follows").contains("den")));
    assert_eq!(raise(&mut harness, ada, 7, &"unseen"), Ok(()));
    let after = reader.last["next"].as_str().unwrap();
    let again = get(admin, &format!("{}&after={after}", reader.query)).json();
    assert!(again["missed"].is_null() && again["next"].is_string(), "{again}");
    assert_eq!(again["messages"], json!([]));
}

#[test]
#[ignore = "needs redis-server"]
fn another_node_follows_a_room_up_to_its_last_message() {
    let redis = Redis::start_settled();
    let mut near = Harness::start_node(&redis, &[]);
    let ada = near.seat("den");
    let far = Harness::start_node(&redis, &[]);
    crate::any_node::wait_for_nodes(&far, 2);
    let mut reader = Reader::start(far.admin, "");
    assert_eq!(raise(&mut near, ada, 7, &"first"), Ok(()));
    assert_eq!(reader.next(&mut near, "raise")["fields"]["payload"], "first");
    assert_eq!(raise(&mut near, ada, 7, &"last"), Ok(()));
    assert_eq!(post(far.admin, "/api/close", &json!({"app": APP, "room": "den"})).status, 200);
    assert_eq!(reader.next(&mut near, "raise")["fields"]["payload"], "last");
    assert!(reader.last["next"].is_null(), "{}", reader.last);
}

#[test]
fn a_room_keeps_its_rules_newest_errors_and_counts_repeats() {
    let folder = Folder::new();
    let script = "export function onEvent(room, { code, data }) {
        if (code === 1) return false;
        throw new Error(data);
    }";
    let script = folder.write("game.js", script);
    let mut harness = Harness::start(&["--rules", &script, "--limits-rules-time=1s"]);
    let [ada, _] = [(); 2].map(|()| harness.seat("den"));
    let other = harness.world.add();
    assert_eq!(harness.world.enter(other, Join::create("loft").options(steady())), Ok(()));
    for number in (0..10).chain([5, 5]) {
        assert_eq!(
            raise(&mut harness, ada, 2, &format!("bad {number}")),
            Err(ErrorCode::Forbidden)
        );
    }
    let admin = harness.admin;
    let room = |name| get(admin, &format!("/api/room?app={APP}&room={name}")).json();
    Document::of(&harness).check_answer("/api/room", &room("den"));
    let errors = room("den")["rule_errors"].as_array().unwrap().clone();
    let summary = |it: &Value| format!("{} x{}", it["message"].as_str().unwrap(), it["count"]);
    let expected = [(5, 3), (9, 1), (8, 1), (7, 1), (6, 1), (4, 1), (3, 1), (2, 1)];
    let expected = expected.map(|(number, count)| format!("Error: bad {number} x{count}"));
    assert_eq!(Vec::from_iter(errors.iter().map(summary)), expected);
    assert!(errors[0]["hook"] == "onEvent" && errors[0]["stack"].to_string().contains("game.js:3"));
    assert_eq!(room("loft")["rule_errors"], json!([]));

    let mut reader = Reader::start(admin, "");
    assert_eq!(raise(&mut harness, ada, 1, &"kept back"), Ok(()));
    assert_eq!(reader.next(&mut harness, "raise")["reached"], json!([]));
}
