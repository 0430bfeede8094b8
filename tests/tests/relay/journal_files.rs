//! The journal of an embedded relay, on a real disk.

use std::fs;
use std::path::{Path, PathBuf};

use roomwire::{ActorId, ErrorCode, Event, Join, Party, RoomOptions, Spawn, Target};
use roomwire_protocol::{ClientMessage, RelayMessage};
use roomwire_relay::{Config, Relay, StartError};
use roomwire_tests::{APP, Note, Real, Sockets, World};
use tempfile::{TempDir, tempdir};

use crate::journal_edits::edits;
use crate::{one, sample_room, steady};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/journal");

/// The names under which the kinds of change are stored.
const CHANGES: &str = "clock head seat ended_seats reservations bans checkpoint property cached \
                       object taken_key author author_gone log broadcasts applied snapshot cursor \
                       dropped losses";

/// How many events the crowded room gets, which is more than its backlog holds.
const FLOOD: u64 = 12;
const FLOOD_CODE: u16 = 2;

pub fn config(folder: &Path) -> Config {
    Config::default().state_dir(folder)
}

pub fn start(folder: &Path) -> Result<Relay, StartError> {
    Relay::start_with(config(folder).listen("127.0.0.1:0"))
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let mut files: Vec<_> = fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()).collect();
    files.sort();
    files
}

/// The last file with this extension.
fn newest(folder: &Path, extension: &str) -> Option<PathBuf> {
    files_in(folder).into_iter().rfind(|file| file.extension().is_some_and(|it| it == extension))
}

fn copy_files(from: &Path, to: &Path) {
    for file in
        files_in(from).iter().filter(|file| !file.ends_with("lock") && !file.ends_with("reserve"))
    {
        fs::copy(file, to.join(file.file_name().unwrap())).unwrap();
    }
}

/// A copy of a running relay's folder, which is what a kill would leave of it now.
pub fn copy_as_killed(folder: &Path) -> TempDir {
    let copy = tempdir().unwrap();
    copy_files(folder, copy.path());
    copy
}

fn contains(bytes: &[u8], text: &str) -> bool {
    bytes.windows(text.len()).any(|window| window == text.as_bytes())
}

/// Makes a room with the changes that the sample room lacks: a reservation, a writer who has gone,
/// and a seat that has lost events. Returns that seat's ticket.
fn make_crowded_room(world: &mut World<Real>) -> String {
    let join = || Join::or_create("crowded").options(RoomOptions::turn_based().max_actors(4));
    let [sender, away, visitor] = [(); 3].map(|()| world.add());
    assert_eq!(world.enter(sender, join()), Ok(()));
    assert_eq!(world.enter(away, join()), Ok(()));
    assert_eq!(world.enter(visitor, join()), Ok(()));
    assert_eq!(world.ask(visitor, |c| c.set_property("name", "Cy")), Ok(()));
    assert_eq!(world.ask(visitor, |c| c.spawn(Spawn::new("hat", &0)).map(|it| it.1)), Ok(()));
    assert_eq!(world.ask(visitor, |c| c.leave()), Ok(()));
    let party = Party::new("friends", 2).hold(Party::MAX_HOLD);
    assert_eq!(world.enter(visitor, join().party(party)), Ok(()));
    world.settle();
    let ticket = world[away].mirror().ticket().to_string();
    let to_away = Target::from(world[away].actor());
    world[away].suspend();
    for _ in 0..FLOOD {
        let flood = |c: &mut roomwire::Client| {
            c.raise_bytes(FLOOD_CODE, vec![7; 900], to_away.clone(), None)
        };
        assert_eq!(world.ask(sender, flood), Ok(()));
    }
    ticket
}

fn assert_holds_crowded_room(folder: &Path, ticket: &str) {
    let mut world = World::new(Real::start(config(folder)));
    assert_eq!(world.usage().rooms, 2, "the room that ended is not back");
    let room = world.net.relay.room(APP, "crowded").unwrap();
    assert!(room.actors.keys().eq(&[ActorId(1), ActorId(2), ActorId(4)]));
    assert!(room.objects.is_empty());
    let stranger = world.add();
    assert_eq!(world.enter(stranger, Join::existing("crowded")), Err(ErrorCode::RoomFull));

    let away = world.add();
    assert_eq!(world.ask(away, |c| c.reclaim(ticket.parse()?)), Ok(()));
    world.settle();
    let heard = world[away].raised().filter(|raised| raised.code == FLOOD_CODE).count() as u64;
    let lost = world[away].log.iter().map(|event| match event {
        Event::Lost { events, .. } => *events,
        _ => 0,
    });
    assert!(heard < FLOOD);
    assert_eq!(heard + lost.sum::<u64>(), FLOOD);
}

/// A killed relay's folder, with a base, a log with changes of every kind, and `tickets.txt`.
fn make_fixture() -> TempDir {
    let folder = tempdir().unwrap();
    let mut config = config(folder.path());
    config.limits.client.payload = 1024;
    config.limits.backlog = 8 * 1024;
    let mut world = World::new(Real::start(config));
    let sample = sample_room::make(&mut world, |world| world.net.relay.hub().compact_journal());
    let passer = world.add();
    assert_eq!(world.enter(passer, Join::or_create("ended").options(steady())), Ok(()));
    world.net.relay.close_room(APP, "ended").unwrap();
    world.until_disconnect(passer);
    let crowded = make_crowded_room(&mut world);
    let killed = copy_as_killed(folder.path());
    fs::write(killed.path().join("tickets.txt"), format!("{sample}\n{crowded}\n")).unwrap();
    killed
}

fn assert_opens_whole(fixture: &Path) {
    let tickets = fs::read_to_string(fixture.join("tickets.txt")).unwrap();
    let tickets: Vec<_> = tickets.lines().collect();
    let compacted = copy_as_killed(fixture);
    start(compacted.path()).unwrap().hub().compact_journal();
    for folder in [fixture, compacted.path()] {
        sample_room::assert_is_in(copy_as_killed(folder).path(), tickets[0]);
        assert_holds_crowded_room(copy_as_killed(folder).path(), tickets[1]);
    }
}

#[test]
fn a_killed_relays_folder_opens_whole() {
    let killed = make_fixture();
    assert!(newest(killed.path(), "base").is_some());
    let log = fs::read(newest(killed.path(), "log").unwrap()).unwrap();
    for change in CHANGES.split(' ') {
        assert!(contains(&log, change), "the log has no change of the kind {change}");
    }
    assert_opens_whole(killed.path());
    // This is how the fixture of a new format version is made. Those of old ones must stay.
    if let Some(fixture) = std::env::var_os("ROOMWIRE_NEW_FIXTURE").map(PathBuf::from) {
        fs::create_dir(&fixture).unwrap();
        copy_files(killed.path(), &fixture);
    }
}

#[test]
fn the_folders_of_every_format_version_open_whole() {
    let fixtures = files_in(Path::new(FIXTURES));
    assert!(!fixtures.is_empty());
    for fixture in fixtures {
        assert_opens_whole(&fixture);
    }
}

#[test]
fn a_stopped_relays_folder_opens_whole() {
    let folder = tempdir().unwrap();
    let mut world = World::new(Real::start(config(folder.path())));
    let ticket = sample_room::make(&mut world, |_| {});
    world.net.relay.stop().unwrap();
    sample_room::assert_is_in(folder.path(), &ticket);
}

#[test]
fn a_last_record_that_is_cut_short_anywhere_is_dropped_and_is_no_damage() {
    let fixture = Path::new(FIXTURES).join("1");
    let tickets = fs::read_to_string(fixture.join("tickets.txt")).unwrap();
    let log = newest(&fixture, "log").unwrap();
    let whole = fs::read(&log).unwrap();
    let longest = edits::split(&whole).into_iter().max_by_key(|frame| frame.body.len()).unwrap();
    let record = edits::join(&[longest]);
    // In the marker, in the header, at its end, and in the body.
    for len in [1, 8, 30, 53, 54, 55, record.len() - 1] {
        let folder = copy_as_killed(&fixture);
        let torn = [&whole[..], &record[..len]].concat();
        fs::write(folder.path().join(log.file_name().unwrap()), torn).unwrap();
        sample_room::assert_is_in(folder.path(), tickets.lines().next().unwrap());
        assert_eq!(start(folder.path()).unwrap().usage().rooms, 2);
        assert_eq!(newest(folder.path(), "damaged"), None);
    }
}

#[test]
fn a_base_that_is_cut_short_between_two_records_is_damaged_and_kept() {
    for frames_left in [0, 1] {
        let folder = copy_as_killed(&Path::new(FIXTURES).join("1"));
        let base = newest(folder.path(), "base").unwrap();
        let short = edits::join(&edits::split(&fs::read(&base).unwrap())[..frames_left]);
        fs::write(&base, &short).unwrap();
        let relay = start(folder.path()).unwrap();
        assert!(relay.room(APP, "room").is_none() && relay.room(APP, "crowded").is_some());
        assert_eq!(fs::read(base.with_extension("base.damaged")).unwrap(), short);
    }
}

#[test]
fn a_newer_format_stops_the_start_and_its_file_is_named_and_kept() {
    const VERSION_AT: usize = 8;
    for extension in ["base", "log"] {
        let folder = copy_as_killed(&Path::new(FIXTURES).join("1"));
        let file = newest(folder.path(), extension).unwrap();
        let mut frames = edits::split(&fs::read(&file).unwrap());
        frames.last_mut().unwrap().head[VERSION_AT] = 200;
        let newer = edits::join(&frames);
        fs::write(&file, &newer).unwrap();
        let error = start(folder.path()).unwrap_err();
        assert!(matches!(&error, StartError::Restore { path, .. } if *path == file), "{error}");
        assert!(error.to_string().contains("version 200"), "{error}");
        assert_eq!(fs::read(&file).unwrap(), newer);
    }
}

#[test]
fn a_compaction_leaves_nothing_of_a_room_that_has_ended() {
    let folder = tempdir().unwrap();
    let mut world = World::new(Real::start(config(folder.path())));
    let [player] = world.party(steady());
    assert_eq!(world.ask(player, |c| c.set_properties(one("name", "Rumpelstiltskin"))), Ok(()));
    assert_eq!(world.ask(player, |c| c.raise(&Note(1))), Ok(()));
    let is_on_disk = || {
        let files = files_in(folder.path());
        files.iter().any(|file| contains(&fs::read(file).unwrap_or_default(), "Rumpelstiltskin"))
    };
    assert!(is_on_disk());
    world.net.relay.close_room(APP, "room").unwrap();
    world.until_disconnect(player);
    world.net.relay.hub().compact_journal();
    assert!(!is_on_disk());
}

#[cfg(unix)]
#[test]
fn only_its_owner_can_read_the_folder() {
    use std::os::unix::fs::PermissionsExt;
    let parent = tempdir().unwrap();
    let folder = parent.path().join("not/there/yet");
    let mut world = World::new(Real::start(config(&folder)));
    sample_room::make(&mut world, |world| world.net.relay.hub().compact_journal());
    world.net.relay.stop().unwrap();
    let base = newest(&folder, "base").unwrap();
    fs::write(&base, "damage").unwrap();
    start(&folder).unwrap().stop().unwrap();
    assert!(newest(&folder, "damaged").is_some());

    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!(mode(&folder), 0o700);
    for file in files_in(&folder) {
        assert_eq!(mode(&file), 0o600, "{file:?}");
    }
}

#[test]
fn the_next_relay_waits_for_the_one_that_is_stopping_and_its_clients_resume() {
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

#[test]
fn the_checks_of_a_stored_folder_show_that_its_log_has_lost_its_end() {
    let folder = copy_as_killed(&Path::new(FIXTURES).join("1-with-checks"));
    let log = newest(folder.path(), "log").unwrap();
    let whole = fs::read(&log).unwrap();
    fs::write(&log, &whole[..whole.len() / 2]).unwrap();
    assert!(start(folder.path()).unwrap().room(APP, "crowded").is_none());
    assert!(newest(folder.path(), "damaged").is_some());
}
