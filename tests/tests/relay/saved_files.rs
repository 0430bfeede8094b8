//! `rooms.saved`, in which earlier relays left their rooms.

use std::fs;
use std::path::{Path, PathBuf};

use roomwire_relay::{Relay, StartError};
use roomwire_tests::APP;
use tempfile::tempdir;

use crate::journal_files::{config, copy_as_killed, start};
use crate::sample_room;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/saved");

/// Puts the file of a format version into `folder`. Returns its path, and actor 2's ticket.
fn copy_fixture(version: &str, folder: &Path) -> (PathBuf, String) {
    let fixture = Path::new(FIXTURES).join(version);
    let file = folder.join("rooms.saved");
    fs::copy(fixture.join("rooms.saved"), &file).unwrap();
    (file, fs::read_to_string(fixture.join("ticket.txt")).unwrap())
}

#[test]
fn the_files_of_every_format_version_open_whole() {
    for version in ["1", "2"] {
        let folder = tempdir().unwrap();
        let (_, ticket) = copy_fixture(version, folder.path());
        sample_room::assert_is_in(folder.path(), &ticket);
    }
}

#[test]
fn a_kill_just_after_the_upgrade_loses_nothing() {
    for version in ["1", "2"] {
        let folder = tempdir().unwrap();
        let (file, ticket) = copy_fixture(version, folder.path());
        let _relay = start(folder.path()).unwrap();
        assert!(!file.exists());
        sample_room::assert_is_in(copy_as_killed(folder.path()).path(), &ticket);
    }
}

#[test]
fn a_file_that_a_kill_left_beside_the_journal_undoes_nothing() {
    let folder = tempdir().unwrap();
    copy_fixture("2", folder.path());
    let relay = start(folder.path()).unwrap();
    relay.unban(APP, "room", relay.room(APP, "room").unwrap().bans[0].actor).unwrap();
    relay.stop().unwrap();
    copy_fixture("2", folder.path());
    let relay = start(folder.path()).unwrap();
    assert_eq!(relay.usage().rooms, 1);
    assert!(relay.room(APP, "room").unwrap().bans.is_empty());
}

#[test]
fn a_start_that_fails_leaves_the_file_for_the_next() {
    let folder = tempdir().unwrap();
    let (file, _) = copy_fixture("2", folder.path());
    let bytes = fs::read(&file).unwrap();
    let taken = Relay::start("127.0.0.1:0").unwrap();
    let error = Relay::start_with(config(folder.path()).listen(taken.addresses()[0].to_string()));
    assert!(matches!(error, Err(StartError::Listen { .. })));
    assert_eq!(fs::read(&file).unwrap(), bytes);
}

#[test]
fn a_damaged_or_newer_file_is_named_and_kept() {
    let folder = tempdir().unwrap();
    let (file, _) = copy_fixture("2", folder.path());
    let good = fs::read(&file).unwrap();
    let flipped = |at: usize| {
        let mut bytes = good.clone();
        bytes[at] ^= 4;
        bytes
    };
    let end_at = good.windows(8).rposition(|window| window == b"ROOMWIRE").unwrap();
    let mut cases = vec![
        (Vec::new(), "cut short"),
        (b"these are no rooms at all".to_vec(), "does not start as"),
        (good[..end_at].to_vec(), "not whole"),
        (good[end_at..].to_vec(), "not whole"),
        ([&good[..], b"x"].concat(), "damaged"),
        (flipped(11), "version 6"),
    ];
    cases.extend((12..good.len()).step_by(97).map(|at| (flipped(at), "")));
    for (bytes, cause) in cases {
        fs::write(&file, &bytes).unwrap();
        let error = start(folder.path()).unwrap_err().to_string();
        assert!(error.contains("rooms.saved") && error.contains(cause), "{error}");
        assert_eq!(fs::read(&file).unwrap(), bytes);
    }
    fs::remove_file(&file).unwrap();
    assert_eq!(start(folder.path()).unwrap().usage().rooms, 0, "none of it reached the journal");
}
