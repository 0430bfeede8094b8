//! The state folder, on a real disk.

use std::fs;
use std::path::{Path, PathBuf};

use roomwire::{ActorId, Cache, ErrorCode, Event, Group, Join, RoomOptions, Spawn, Target};
use roomwire_protocol::{ClientMessage, RelayMessage};
use roomwire_relay::{Config, Relay, StartError, StopError};
use roomwire_tests::{APP, Note, Real, World};
use tempfile::tempdir;

use crate::{one, secs, spawn, steady};

fn config(folder: &Path) -> Config {
    Config::default().state_dir(folder)
}

fn start(folder: &Path) -> Result<Relay, StartError> {
    Relay::start_with(config(folder).listen("127.0.0.1:0"))
}

/// Saves a room that has one of everything, and returns the file and actor 2's ticket.
fn save_a_room(folder: &Path) -> (PathBuf, String) {
    let mut world = World::new(Real::start(config(folder)));
    let options = RoomOptions::turn_based().password("pw").max_actors(4);
    let [master, guest, banned] = world.party(options);
    assert_eq!(world.ask(master, |c| c.change_level(one("map", "docks"))), Ok(()));
    world[guest].set_property("name", "Bo").unwrap();
    world[guest].subscribe([Group(3)]).unwrap();
    spawn(&mut world, guest, Spawn::new("crate", &7).properties(one("open", true)).key("crate"));
    let coin = spawn(&mut world, master, Spawn::new("coin", &1).pickup().key("coin"));
    world[master].take(coin).unwrap();
    for (number, target) in
        [Target::Others, Target::All, ActorId(2).into(), Group(3).into()].into_iter().enumerate()
    {
        world[master].raise_cached(&Note(number as u32), target, Cache::append()).unwrap();
    }
    world[master].store_checkpoint_bytes(vec![9]).unwrap();
    world[master].ban(ActorId(3)).unwrap();
    world.until_disconnect(banned);
    world.settle();
    world.until(|world| world.report().actors.values().all(|actor| actor.backlog == 0));
    let ticket = world[guest].mirror().ticket().to_string();
    world[guest].suspend();
    assert_eq!(world.ask(master, |c| c.raise(&Note(99))), Ok(()));
    world.net.relay.stop().unwrap();
    (folder.join("rooms.saved"), ticket)
}

fn assert_holds_that_room(folder: &Path, ticket: &str) {
    let mut world = World::new(Real::start(config(folder)));
    let room = world.report();
    assert_eq!((room.level, room.master, room.actors.len()), (1, Some(ActorId(1)), 2));
    assert_eq!((room.settings.max_actors, room.settings.actor_ttl), (4, secs(3 * 24 * 3600)));
    assert_eq!(room.bans.len(), 1);
    assert_eq!(world.net.relay.unban(APP, "room", room.bans[0].actor), Ok(()));
    assert!(room.actors[&ActorId(2)].backlog > 0, "the event that it missed waits for it");

    let (guest, late) = (world.add(), world.add());
    assert_eq!(world.ask(guest, |c| c.reclaim(ticket.parse()?)), Ok(()));
    world.settle();
    assert_eq!(world[guest].notes(), [0, 1, 2, 3, 99]);
    let mirror = world[guest].mirror();
    assert_eq!(*mirror.properties(), one("map", "docks"));
    assert_eq!(*mirror.actor(mirror.me()).unwrap().properties(), one("name", "Bo"));
    let object = mirror.object_with_key("crate").unwrap();
    assert_eq!((object.state(), object.properties()), (Some(7), &one("open", true)));
    let again = world[guest].spawn(Spawn::new("coin", &1).key("coin")).unwrap().1;
    assert_eq!(world.result(guest, again), Err(ErrorCode::KeyExists));

    assert_eq!(world.enter(late, Join::existing("room")), Err(ErrorCode::WrongPassword));
    assert_eq!(world.enter(late, Join::existing("room").password("pw")), Ok(()));
    assert_eq!(world[late].actor(), ActorId(4));
    world.net.relay.kick(APP, "room", ActorId(1)).unwrap();
    world.until(|world| world[guest].mirror().is_master());
    assert_eq!(world[guest].mirror().checkpoint().unwrap().payload(), [9]);
}

#[test]
fn a_saved_room_opens_whole() {
    let folder = tempdir().unwrap();
    let (file, ticket) = save_a_room(folder.path());
    // This is how the fixture of a new format version is made. Those of old ones must stay.
    if let Some(fixture) = std::env::var_os("ROOMWIRE_NEW_FIXTURE").map(PathBuf::from) {
        fs::create_dir_all(&fixture).unwrap();
        fs::copy(file, fixture.join("rooms.saved")).unwrap();
        fs::write(fixture.join("ticket.txt"), &ticket).unwrap();
    }
    assert_holds_that_room(folder.path(), &ticket);
}

#[test]
fn the_files_of_every_format_version_open_whole() {
    let fixtures = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/saved")).unwrap();
    let fixtures: Vec<_> = fixtures.map(|entry| entry.unwrap().path()).collect();
    assert!(!fixtures.is_empty());
    for fixture in fixtures {
        let folder = tempdir().unwrap();
        fs::copy(fixture.join("rooms.saved"), folder.path().join("rooms.saved")).unwrap();
        assert_holds_that_room(
            folder.path(),
            &fs::read_to_string(fixture.join("ticket.txt")).unwrap(),
        );
    }
}

#[test]
fn a_file_is_never_restored_twice() {
    let folder = tempdir().unwrap();
    let (file, _) = save_a_room(folder.path());
    let relay = start(folder.path()).unwrap();
    assert_eq!(relay.usage().rooms, 1);
    assert!(!file.exists(), "a crash now would bring the old state back");
}

#[test]
fn a_start_that_fails_leaves_the_file_for_the_next() {
    let folder = tempdir().unwrap();
    let (file, _) = save_a_room(folder.path());
    let (bytes, taken) = (fs::read(&file).unwrap(), Relay::start("127.0.0.1:0").unwrap());
    let error = Relay::start_with(config(folder.path()).listen(taken.addresses()[0].to_string()));
    assert!(matches!(error, Err(StartError::Listen { .. })));
    assert_eq!(fs::read(&file).unwrap(), bytes);
}

#[test]
fn a_damaged_or_newer_file_is_named_and_kept() {
    let folder = tempdir().unwrap();
    let (file, _) = save_a_room(folder.path());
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
}

#[cfg(unix)]
#[test]
fn only_its_owner_can_read_the_file() {
    use std::os::unix::fs::PermissionsExt;
    let parent = tempdir().unwrap();
    let folder = parent.path().join("not/there/yet");
    let (file, _) = save_a_room(&folder);
    for (path, mode) in [(file, 0o600), (folder, 0o700)] {
        assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o777, mode);
    }
}

#[test]
fn a_save_that_fails_is_reported() {
    let folder = tempdir().unwrap();
    let mut world = World::new(Real::start(config(folder.path())));
    world.join(steady());
    fs::create_dir(folder.path().join("rooms.saved")).unwrap();
    assert!(matches!(world.net.relay.stop(), Err(StopError::Save { .. })));
    assert!(!folder.path().join("rooms.draft").exists());
}

#[test]
fn the_next_relay_waits_for_the_one_that_is_saving_and_its_clients_resume() {
    let folder = tempdir().unwrap();
    let mut world = World::new(Real::start(config(folder.path())));
    let [player] = world.party(steady());
    let mut raw = world.raw().greeted();
    let (_, ticket) = raw.join();
    let next = config(folder.path()).listen(world.net.relay.addresses()[0].to_string());
    let next = std::thread::spawn(|| Relay::start_with(next).unwrap());
    let spare = Relay::start("127.0.0.1:0").unwrap();
    std::mem::replace(&mut world.net.relay, spare).stop().unwrap();
    world.net.relay = next.join().unwrap();

    let (why, retry) = raw.closed();
    assert_eq!((why.code, retry), (ErrorCode::Restarting, true));
    world.until_event(player, |event| *event == Event::Resumed);
    let mut back = world.raw().greeted();
    let received = raw.received;
    back.send(&ClientMessage::Resume {
        ticket,
        incarnation: 1,
        attempt: 2,
        received,
        cache_seen: 0,
        acknowledged: None,
    });
    assert_eq!(back.receive(), Some(RelayMessage::Resumed { received: 0, complete: true }));
}
