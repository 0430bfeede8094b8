//! What the admin port shows and does.

use roomwire::{ErrorCode, Event, Join, Spawn};
use roomwire_tests::{APP, Note, Player};
use serde_json::{Value, json};

use crate::harness::{Harness, steady};
use crate::http::{JSON, bearer, get, post, send};
use crate::process::ADMIN_TOKEN;

/// No path could name this room.
const ODD: &str = "../a b/é?&#%";
const ODD_IN_A_QUERY: &str = "..%2Fa+b%2F%C3%A9%3F%26%23%25";

fn announcements(player: &Player) -> Vec<&str> {
    let texts = player.log.iter().filter_map(|event| match event {
        Event::Announcement { text, .. } => Some(text.as_str()),
        _ => None,
    });
    texts.collect()
}

#[test]
fn a_room_is_shown_with_its_actors_round_trips_properties_and_objects() {
    let mut harness = Harness::start(&[]);
    let ada = harness.seat(ODD);
    let bea = harness.seat(ODD);
    harness.world[ada].set_property("name", "Ada").unwrap();
    harness.world[ada].set_room_property("map", [1, 2]).unwrap();
    for _ in 0..3 {
        harness.world[ada].spawn(Spawn::new("crate", &7)).unwrap();
    }
    harness.world.settle();
    harness.world[bea].suspend();

    let admin = harness.admin;
    let mut room = Value::Null;
    harness.world.until(|_| {
        room = get(admin, &format!("/api/room?app={APP}&room={ODD_IN_A_QUERY}&offset=1&limit=1"))
            .json();
        room["actors"][0]["round_trip_ms"].is_number()
            && room["actors"][0]["on_datagrams"] == true
            && room["actors"][1]["presence"] == "inactive"
    });
    assert_eq!(room["actors"][1]["on_datagrams"], false);
    assert_eq!((&room["room"], &room["master"]), (&json!(ODD), &json!(1)));
    assert_eq!(room["properties"], json!({"map": [1, 2]}));
    assert_eq!(room["actors"][0]["properties"], json!({"name": "Ada"}));
    let object = json!({
        "object": "1.2", "archetype": "crate", "owner": 1, "state_authority": 1,
        "input_authority": null, "group": null, "state_bytes": 1, "properties": {},
    });
    assert_eq!((&room["object_count"], &room["objects"]), (&json!(3), &json!([object])));
}

#[test]
fn pages_of_rooms_hold_each_room_once_in_order_and_can_keep_to_one_app() {
    let mut harness = Harness::start(&[]);
    let names: Vec<_> = (0..250).map(|number| format!("{number:03}")).collect();
    harness.leave_rooms_behind(names.iter().cloned());
    for app in ["a", "z"] {
        let player = harness.world.add_with(roomwire::Config::new(harness.game.to_string(), app));
        let hidden = Join::create(app).options(steady().visible(false));
        assert_eq!(harness.world.enter(player, hidden), Ok(()));
    }
    let walk = |start: &str| {
        let mut found = Vec::new();
        let mut query = start.to_owned();
        loop {
            let page = get(harness.admin, &format!("/api/rooms?{query}")).json();
            let rooms = page["rooms"].as_array().unwrap();
            assert!((1..=100).contains(&rooms.len()), "{page}");
            found.extend(rooms.iter().map(|room| room["room"].as_str().unwrap().to_owned()));
            let Some(next) = page["next"].as_object() else { return found };
            let fields =
                next.iter().map(|(key, value)| format!("&{key}={}", value.as_str().unwrap()));
            query = format!("{start}{}", fields.collect::<String>());
        }
    };
    assert_eq!(walk(""), [&["a".into()], &names[..], &["z".into()]].concat());
    assert_eq!(walk("app=tests&limit=50"), names);
}

#[test]
fn the_operator_announces_kicks_bans_and_closes() {
    let mut harness = Harness::start(&[]);
    let [ada, bea, cy] = [(); 3].map(|()| harness.seat(ODD));
    let elsewhere = harness.seat("other");
    let admin = harness.admin;
    let ask = |path, body| assert_eq!(post(admin, path, &body).json(), json!({"done": true}));
    ask("/api/announce", json!({"app": APP, "room": ODD, "text": "here"}));
    ask("/api/announce", json!({"text": "everywhere"}));
    harness.world.settle();
    assert_eq!(announcements(&harness.world[ada]), ["here", "everywhere"]);
    assert_eq!(announcements(&harness.world[elsewhere]), ["everywhere"]);

    ask("/api/kick", json!({"app": APP, "room": ODD, "actor": 2}));
    let banned =
        post(admin, "/api/kick", &json!({"app": APP, "room": ODD, "actor": 3, "ban": true})).json();
    assert_eq!((&banned["done"], &banned["ban"]["actor"]), (&json!(true), &json!(3)));
    // Everyone here has one address, so the ban says what it cannot do.
    assert_eq!(banned["ban"]["also_removed"], json!([]));
    assert!(banned["ban"]["caveat"].is_string());
    for (player, return_) in [(bea, Ok(())), (cy, Err(ErrorCode::Banned))] {
        assert_eq!(harness.world.until_disconnect(player), ErrorCode::Kicked);
        assert_eq!(harness.world.enter(player, Join::existing(ODD)), return_);
    }
    ask("/api/close", json!({"app": APP, "room": ODD}));
    assert_eq!(harness.world.until_disconnect(ada), ErrorCode::RoomClosed);
    assert_eq!(get(admin, "/api/status").json()["usage"]["rooms"], 1);
}

#[test]
fn a_wrong_request_is_refused_with_its_cause_and_does_nothing() {
    let mut harness = Harness::start(&[]);
    let player = harness.seat("den");
    let long = |bytes| json!({"text": "x".repeat(bytes)}).to_string();
    for (request, body, status, cause) in [
        ("POST /api/announce", r#"{"text":"hi","rom":"den"}"#, 400, "unknown field `rom`"),
        ("POST /api/announce", r#"{"text":"hi","room":"den"}"#, 400, "both `app` and `room`"),
        ("POST /api/announce", &long(1025), 400, "1024 bytes"),
        ("POST /api/announce", &long(17_000), 413, "16384 bytes"),
        ("POST /api/announce", "text=hi", 400, "the body is wrong"),
        ("POST /api/kick", r#"{"app":"tests","room":"den","actor":9}"#, 404, "9"),
        ("POST /api/close", r#"{"app":"other","room":"den"}"#, 404, "no room"),
        ("GET /api/close?app=tests&room=den", "", 404, "POST /api/kick, unban, close"),
        ("GET /api/room?app=tests", "", 400, "missing field `room`"),
        ("GET /api/rooms?limit=0", "", 400, "from 1 to 1000"),
        ("GET /api/rooms?after_room=a", "", 400, "`after_app`"),
    ] {
        let reply = send(
            harness.admin,
            &format!("{request} HTTP/1.1"),
            &[JSON, &bearer(ADMIN_TOKEN)],
            body,
        );
        let says_why = reply.json()["message"].as_str().unwrap().contains(cause);
        assert!(reply.status == status && says_why, "{request}: {reply:?}");
    }
    harness.world.settle();
    assert!(
        harness.world[player].room().is_some() && announcements(&harness.world[player]).is_empty()
    );
}

fn series(harness: &Harness) -> Vec<(String, u64)> {
    let text = get(harness.admin, "/metrics").body;
    assert!(text.ends_with("# EOF\n"), "{text}");
    let samples = text
        .lines()
        .filter(|line| !line.starts_with('#'))
        .map(|line| line.rsplit_once(' ').unwrap());
    let mut series: Vec<_> =
        samples.map(|(name, value)| (name.into(), value.parse().unwrap())).collect();
    series.sort();
    series
}

#[test]
fn metrics_and_history_follow_the_traffic_and_players_add_no_series() {
    let mut harness = Harness::start(&[]);
    let before = series(&harness);
    let [sender, ..] = [(); 4].map(|()| harness.seat("den"));
    harness.seat(ODD);
    for number in 0..1000 {
        harness.world[sender].raise(&Note(number)).unwrap();
    }
    harness.world.settle();

    let after = series(&harness);
    assert!(before.iter().map(|(name, _)| name).eq(after.iter().map(|(name, _)| name)));
    let value =
        |name: &str| after.iter().find(|(own, _)| *own == format!("roomwire_{name}")).unwrap().1;
    assert_eq!(["connections", "actors", "rooms", "ready"].map(value), [5, 5, 2, 1]);
    assert!((1000..3000).contains(&value(r#"messages_total{direction="in"}"#)), "{after:?}");
    assert!(value(r#"messages_total{direction="out"}"#) >= 3000, "{after:?}");
    for (name, _) in &after {
        let name = format!("`{}`", name.split('{').next().unwrap());
        assert!(include_str!("../../../docs/admin.md").contains(&name), "{name} is not documented");
    }

    let admin = harness.admin;
    harness.world.until(|world| {
        world[sender].raise(&Note(0)).unwrap();
        let history = get(admin, "/api/history").json();
        let last = |name: &str| history[name].as_array().unwrap().last().and_then(Value::as_u64);
        last("actors") == Some(5) && last("messages_out") > Some(0) && last("bytes_in") > Some(0)
    });
}
