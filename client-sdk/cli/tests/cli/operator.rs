//! What a relay's operator adds: TLS, announcements, and events from the room itself.

use std::fs;

use roomwire::{Error, Target, payload};
use roomwire_relay::hooks::{Joining, Scope};
use roomwire_relay::{Config, Hooks, Tls};
use serde_json::json;

use crate::stage::{ROOM, Stage};

struct Greeter;

impl Hooks for Greeter {
    fn on_join(&mut self, room: &mut Scope, join: &Joining) -> Result<(), Error> {
        room.raise(1, Target::from(join.actor), payload::encode("welcome\x07")?)
    }
}

#[test]
fn the_room_and_the_operator_are_told_from_actors_and_their_text_stays_text() {
    let stage = Stage::on(Config::default().hooks(|| Greeter));
    let mut script = stage.join(&[]);
    let mut person = stage.run("join", &[ROOM]);
    let greeting = json!({"type": "event", "from": 0, "code": 1, "data": "welcome\x07"});
    assert_eq!(script.find("event"), greeting);
    assert_eq!(person.line_with("welcome"), r"<the room> welcome\u0007");

    stage.relay.announce(None, "back\n\x1b[2Jsoon").unwrap();
    assert_eq!(script.find("announcement")["text"], "back\n\x1b[2Jsoon");
    assert_eq!(person.line_with("soon"), r"* The operator announces: back\n\u001b[2Jsoon");
}

#[test]
fn a_self_signed_relay_is_reached_only_with_trust() {
    let folder = tempfile::tempdir().unwrap();
    let [certificate, key, missing] = ["cert.pem", "key.pem", "missing.pem"]
        .map(|name| folder.path().join(name).to_str().unwrap().to_owned());
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    fs::write(&certificate, made.cert.pem()).unwrap();
    fs::write(&key, made.signing_key.serialize_pem()).unwrap();
    let mut config = Config::default();
    config.tls = Some(Tls::new(&certificate, &key));
    let stage = Stage::on(config);

    stage.join(&["--trust", &certificate]).finish().succeeded();
    stage.run("rooms", &[]).exit().failed("--trust FILE");
    stage.run("rooms", &["--trust", &key]).exit().failed("no certificate");
    let unread = stage.run("rooms", &["--trust", &missing]).exit();
    assert!(unread.code == Some(2) && unread.stderr.contains("missing.pem"), "{unread:?}");
}
