//! How long a relay process takes to recover rooms of running games, after SIGKILL and after SIGTERM,
//! how that grows from 250 rooms to 1,000, and for how long compacting them stalls another room.
//!
//! Numbers as arguments are other counts of rooms. With `--websocket`, the clients use no datagrams.

#[expect(dead_code, reason = "shared with the tests, which use the rest")]
#[path = "../tests/binary/harness.rs"]
mod harness;
#[expect(dead_code, reason = "shared with the tests, which use the rest")]
#[path = "../tests/binary/process.rs"]
mod process;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::ExitCode;
use std::thread::sleep;
use std::time::{Duration, Instant};

use roomwire::{Cache, Properties, RoomOptions, Spawn, State, Target};
use roomwire_protocol::{ClientMessage, RelayMessage};
use roomwire_tests::{Player, PlayerId, RawClient, wait_until};

use crate::harness::{Harness, steady};

const ROOMS: usize = 1000;
const ACTORS: usize = 4;
const PROPERTIES_EACH: usize = 10;
const OBJECTS_EACH: usize = 25;
const CACHED_EVENTS_EACH: usize = 25;

/// The first kill finds the journal as the games wrote it, with changes to replay.
const SIGNALS: [&str; 6] = ["KILL", "TERM", "KILL", "TERM", "KILL", "TERM"];

/// For each 1,000 rooms: from the start to listening, and from the signal to listening.
const RECOVERY_TARGET: Duration = Duration::from_millis(600);
const RESTART_TARGET: Duration = Duration::from_secs(2);

/// How much longer a megabyte may take to recover among the most rooms than among the fewest.
const GROWTH_TARGET: f64 = 1.5;

/// The longest round trip in a quiet room during a compaction.
const STALL_TARGET: Duration = Duration::from_millis(10);

struct Outcome {
    has_met_targets: bool,
    /// The median time that a recovery took for each megabyte.
    ms_per_megabyte: f64,
}

fn furnish(player: &mut Player) {
    let properties = || (0..PROPERTIES_EACH).map(|key| (format!("key-{key}"), "sixteen letters."));
    player.set_properties(properties().collect::<Properties>()).expect("it fits");
    for _ in 0..OBJECTS_EACH {
        player.spawn(Spawn::new("crate", &([1.5f32; 3], [0.5f32; 4]))).expect("it fits");
    }
    for _ in 0..CACHED_EVENTS_EACH {
        player.raise_bytes(1, vec![7; 64], Target::Others, Some(Cache::append())).expect("it fits");
    }
}

fn fill(harness: &mut Harness, count: usize, has_datagrams: bool) -> Vec<PlayerId> {
    let mut all = Vec::new();
    for first in (0..count).step_by(100) {
        let rooms = (first..count.min(first + 100)).flat_map(|room| [room; ACTORS]);
        let join = |room| {
            let player = harness.world.add_with(harness.world.config().datagrams(has_datagrams));
            harness.world[player]
                .join_or_create(&format!("room-{room}"), steady())
                .expect("a join");
            player
        };
        let players: Vec<_> = rooms.map(join).collect();
        harness.world.until(|world| players.iter().all(|&player| world[player].room().is_some()));
        for &player in players.iter() {
            furnish(&mut harness.world[player]);
        }
        harness.world.settle();
        all.extend(players);
    }
    all
}

/// The bases and logs in `folder`, each with its size.
fn journal_files(folder: &Path) -> Vec<(OsString, u64)> {
    let files = fs::read_dir(folder).expect("the folder is there").flatten();
    files
        .filter(|file| file.path().extension().is_some_and(|it| it == "base" || it == "log"))
        .filter_map(|file| Some((file.file_name(), file.metadata().ok()?.len())))
        .collect()
}

/// Waits until every player has resumed for the `round`th time, and returns when each had.
fn resume_times(harness: &mut Harness, players: &[PlayerId], round: u64) -> Vec<Instant> {
    let is_back =
        |player: &Player| player.stats().reconnects >= round && player.state() == State::InRoom;
    let mut times = Vec::new();
    harness.world.until(|world| {
        let back = players.iter().filter(|&&player| is_back(&world[player])).count();
        times.resize(back, Instant::now());
        back == players.len()
    });
    times
}

/// The longest round trip of a change in a quiet room before a compaction, and during it.
fn measure_stall(harness: &mut Harness, folder: &Path) -> [Duration; 2] {
    let mut probe = RawClient::open(harness.game).greeted();
    probe.join();
    // The first may be under way already.
    let watched = ["ends", "ends too"].into_iter().find_map(|room| {
        // This has the journal compacted half a minute later.
        let passer = harness.seat(room);
        assert_eq!(harness.world.ask(passer, |client| client.leave()), Ok(()));
        watch_compaction(&mut probe, folder)
    });
    watched.expect("a compaction was seen from its start")
}

/// Times round trips until a compaction has ended. `None` unless some came before it and some during it.
fn watch_compaction(probe: &mut RawClient, folder: &Path) -> Option<[Duration; 2]> {
    let mut longest = [None; 2];
    let names = || journal_files(folder).into_iter().map(|(name, _)| name);
    let is_base = |name: &OsString| Path::new(name).extension().is_some_and(|it| it == "base");
    wait_until("the files that a base replaces are gone", || {
        !names().collect::<BTreeSet<_>>().iter().skip(1).any(is_base)
    });
    let oldest = names().min();
    let newest = names().max();
    let deadline = Instant::now() + Duration::from_secs(120);
    // A compaction begins with a new log, and ends with the removal of the old files.
    for number in (0..).take_while(|_| names().min() == oldest) {
        assert!(Instant::now() < deadline, "no compaction came");
        let start = Instant::now();
        let options = RoomOptions::default().max_actors(2 + number % 2);
        probe.send(&ClientMessage::SetOptions { options, epoch: None });
        probe.find(|message| matches!(message, RelayMessage::Ack { .. }).then_some(()));
        let round_trip = Some(start.elapsed());
        let longest = &mut longest[usize::from(names().max() != newest)];
        *longest = round_trip.max(*longest);
        probe.send(&ClientMessage::Ack { count: probe.received });
        sleep(Duration::from_millis(1));
    }
    Some([longest[0]?, longest[1]?])
}

#[cfg(unix)]
fn measure(rooms: usize, has_datagrams: bool) -> Outcome {
    let files = rlimit::increase_nofile_limit(u64::MAX).expect("the limit can be read");
    assert!(files > 2 * (rooms * ACTORS) as u64, "raise `ulimit -Hn`");
    let folder =
        tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).expect("a folder on a real disk");
    let state = folder.path().to_str().expect("UTF-8");
    let mut flags =
        vec![format!("--state-dir={state}"), "--limits-client-messages-per-second=10000".into()];
    if rooms > ROOMS {
        flags.push(format!("--limits-rooms={}", 10 * rooms));
        flags.push(format!("--limits-connections={}", 10 * rooms));
        flags.push(format!("--limits-memory={rooms}MiB"));
    }
    let flags: Vec<_> = flags.iter().map(String::as_str).collect();
    let mut harness = Harness::start(&flags);
    let players = fill(&mut harness, rooms, has_datagrams);

    println!(
        "{rooms} rooms of {ACTORS} connected actors. Each actor has {PROPERTIES_EACH} properties, {OBJECTS_EACH} objects and {CACHED_EVENTS_EACH} cached events."
    );
    let mut slowest_recovery = Duration::ZERO;
    let mut slowest_restart = Duration::ZERO;
    let mut rates = Vec::new();
    for (round, signal) in (1..).zip(SIGNALS) {
        let start = Instant::now();
        harness.relay.signal(signal);
        assert_eq!(harness.relay.exit().success(), signal == "TERM");
        let stop = start.elapsed();
        let bytes: u64 = journal_files(folder.path()).iter().map(|(_, len)| len).sum();
        let megabytes = bytes as f64 / 1e6;
        harness.start_next(&flags);
        let both = start.elapsed();
        let recovery = both - stop;
        let rate = recovery.as_secs_f64() * 1e3 / megabytes;
        let resumed = resume_times(&mut harness, &players, round);
        println!(
            "SIG{signal} to exit {stop:.2?}, start to listening {recovery:.2?}, together {both:.2?}; half resumed after {:.1?}, and all after {:.1?}; {megabytes:.1} MB, {rate:.1} ms for each",
            resumed[resumed.len() / 2] - start,
            start.elapsed(),
        );
        harness.world.settle();
        slowest_recovery = slowest_recovery.max(recovery);
        slowest_restart = slowest_restart.max(both);
        rates.push(rate);
    }
    let scale = (rooms as f64 / ROOMS as f64).max(1.0);
    let recovery_target = RECOVERY_TARGET.mul_f64(scale);
    let restart_target = RESTART_TARGET.mul_f64(scale);
    println!(
        "The slowest recovery took {slowest_recovery:.2?}, and the target is {recovery_target:?}."
    );
    println!(
        "The slowest restart took {slowest_restart:.2?}, and the target is {restart_target:?}."
    );

    // The clients' threads would be the cause of any delay. Their rooms stay.
    for player in players {
        harness.world.remove_keeping_seat(player);
    }
    let [before, stall] = measure_stall(&mut harness, folder.path());
    println!(
        "The longest round trip took {stall:.2?} during a compaction, and the target is {STALL_TARGET:?}. Before it, the longest took {before:.2?}."
    );
    rates.sort_by(f64::total_cmp);
    Outcome {
        has_met_targets: slowest_recovery < recovery_target
            && slowest_restart < restart_target
            && stall < STALL_TARGET,
        ms_per_megabyte: rates[rates.len() / 2],
    }
}

#[cfg(unix)]
fn main() -> ExitCode {
    let has_datagrams = !std::env::args().any(|word| word == "--websocket");
    // Cargo adds `--bench`.
    let words = std::env::args().skip(1).filter(|word| !word.starts_with('-'));
    let mut counts: Vec<usize> =
        words.map(|word| word.parse().expect("a count of rooms")).collect();
    if counts.is_empty() {
        counts = vec![ROOMS / 4, ROOMS];
    }
    counts.sort_unstable();
    let outcomes: Vec<_> = counts.iter().map(|&rooms| measure(rooms, has_datagrams)).collect();
    let mut has_met_targets = outcomes.iter().all(|outcome| outcome.has_met_targets);
    if let [fewest, .., most] = &outcomes[..] {
        let growth = most.ms_per_megabyte / fewest.ms_per_megabyte;
        println!(
            "A megabyte takes {growth:.2} times as long to recover among the most rooms as among the fewest, and the target is {GROWTH_TARGET}."
        );
        has_met_targets &= growth < GROWTH_TARGET;
    }
    if has_met_targets { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

#[cfg(not(unix))]
fn main() -> ExitCode {
    eprintln!("this benchmark needs SIGTERM");
    ExitCode::FAILURE
}
