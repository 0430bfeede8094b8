//! `--ticket-file`.

use std::fs;
use std::path::Path;

use roomwire_tests::wait_until;
use serde_json::json;
use tempfile::TempDir;

use crate::stage::{ROOM, Stage, start_at};

/// The path of a ticket file that does not exist yet.
struct Place {
    path: String,
    folder: TempDir,
}

impl Place {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        Self { path: folder.path().join("seat").to_str().unwrap().into(), folder }
    }

    fn flags(&self) -> [&str; 2] {
        ["--ticket-file", &self.path]
    }

    fn exists(&self) -> bool {
        Path::new(&self.path).exists()
    }
}

#[test]
fn a_killed_client_reclaims_its_seat_and_a_leave_spends_the_ticket() {
    let stage = Stage::new();
    let place = Place::new();
    let _game = stage.game();
    let mut watcher = stage.join(&[]);
    let mut first = stage.join(&place.flags());
    first.send(json!({"op": "set", "target": "self", "props": {"score": 7}}));
    first.find("props");
    drop(first);
    assert_eq!(watcher.find("actor_inactive")["actor"], 3);

    let mut second = stage.start(&place.flags());
    assert_eq!(second.next(), json!({"type": "joined", "room": ROOM, "actor": 3, "master": 1}));
    assert_eq!(second.state()["actors"]["3"]["props"], json!({"score": 7}));
    assert_eq!(watcher.find("actor_returned")["actor"], 3);
    second.finish().succeeded();
    assert!(!place.exists());
}

#[test]
fn an_empty_file_has_the_ticket_by_the_time_of_joined_for_its_owner_alone() {
    let stage = Stage::new();
    let place = Place::new();
    fs::write(&place.path, "\n").unwrap();
    let _client = stage.join(&place.flags());
    assert_eq!(
        roomwire::TicketFile::open(&place.path).unwrap().ticket().unwrap().room(),
        Some(ROOM)
    );
    assert_eq!(fs::read_dir(&place.folder).unwrap().count(), 1);
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        assert_eq!(fs::metadata(&place.path).unwrap().permissions().mode() & 0o077, 0);
    }
}

#[test]
fn a_stale_ticket_is_an_error_and_is_removed() {
    let stage = Stage::new();
    let place = Place::new();
    drop(stage.join(&[&place.flags()[..], &["--actor-ttl", "100ms"]].concat()));
    wait_until("the room closes", || stage.room().is_none());
    assert!(stage.start(&place.flags()).exit().refused("room_gone").contains(&place.path));
    assert!(!place.exists());

    let _host = stage.join(&["--actor-ttl", "100ms"]);
    drop(stage.join(&place.flags()));
    wait_until("the seat expires", || stage.room().unwrap().actors.len() == 1);
    stage.start(&place.flags()).exit().refused("seat_expired");
    assert!(!place.exists());
}

#[test]
fn a_ticket_outlives_a_failed_connection_and_a_wrong_version() {
    let stage = Stage::new();
    let place = Place::new();
    let _game = stage.game();
    drop(stage.join(&place.flags()));
    let proxy = stage.proxy();
    proxy.outage();
    start_at(&proxy.url(), &place.flags()).exit().refused("link_lost");
    let flags = [&place.flags()[..], &["--app-version", "2"]].concat();
    stage.start(&flags).exit().refused("version_mismatch");
    assert_eq!(stage.start(&place.flags()).next()["actor"], 2);
}

#[test]
fn a_replaced_client_leaves_the_file_to_its_successor() {
    let stage = Stage::new();
    let place = Place::new();
    let mut first = stage.join(&place.flags());
    let _second = stage.join(&place.flags());
    first.exit().disconnected("replaced");
    assert!(place.exists());
}

#[test]
fn a_kick_spends_the_ticket() {
    let stage = Stage::new();
    let place = Place::new();
    let mut game = stage.game();
    let mut guest = stage.join(&place.flags());
    game.kick(roomwire::ActorId(2)).unwrap();
    game.flush();
    guest.exit().disconnected("kicked");
    assert!(!place.exists());
}

#[test]
fn a_file_that_is_no_ticket_is_named_and_left_alone() {
    let stage = Stage::new();
    let place = Place::new();
    for content in [&b"my notes\n"[..], b"1234\n", b"\xff\x00", &[b'a'; 10_000]] {
        fs::write(&place.path, content).unwrap();
        assert!(stage.start(&place.flags()).exit().refused("invalid_ticket").contains(&place.path));
        assert_eq!(fs::read(&place.path).unwrap(), content);
    }
}

#[test]
fn a_path_that_cannot_hold_a_ticket_is_an_error_in_place_of_joined() {
    let stage = Stage::new();
    let place = Place::new();
    for path in [place.folder.path(), &place.folder.path().join("missing/seat")] {
        let path = path.to_str().unwrap();
        assert!(stage.start(&["--ticket-file", path]).exit().refused("ticket_file").contains(path));
    }
}

#[test]
fn the_named_room_is_entered_and_the_seat_in_another_stays_even_from_a_format_1_file() {
    for is_format_1 in [false, true] {
        let stage = Stage::new();
        let place = Place::new();
        let _game = stage.game();
        drop(stage.join(&place.flags()));
        if is_format_1 {
            let file = roomwire::TicketFile::open(&place.path).unwrap();
            fs::write(&place.path, format!("{}\n", file.ticket().unwrap())).unwrap();
        }
        let mut other = stage.run("join", &[&["attic", "--json"][..], &place.flags()].concat());
        assert_eq!(other.next()["room"], "attic");
        other.finish().succeeded();

        let mut back = stage.start(&place.flags());
        assert_eq!(back.next(), json!({"type": "joined", "room": ROOM, "actor": 2, "master": 1}));
        back.finish().succeeded();
        assert!(!place.exists());
    }
}
