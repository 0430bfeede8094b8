//! How long a relay process takes to recover 1,000 rooms of running games, after SIGKILL and after
//! SIGTERM. Numbers as arguments are other counts of rooms, which are measured in turn.

#[expect(dead_code, reason = "shared with the tests, which use the rest")]
#[path = "../tests/binary/harness.rs"]
mod harness;
#[expect(dead_code, reason = "shared with the tests, which use the rest")]
#[path = "../tests/binary/process.rs"]
mod process;

use std::fs;
use std::path::Path;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use roomwire::{Cache, Properties, Spawn, State, Target};
use roomwire_tests::{Player, PlayerId};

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

fn fill(harness: &mut Harness, count: usize) -> Vec<PlayerId> {
    let mut all = Vec::new();
    for first in (0..count).step_by(100) {
        let rooms = (first..count.min(first + 100)).flat_map(|room| [room; ACTORS]);
        let join = |room| {
            let player = harness.world.add();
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

fn bytes_in(folder: &Path) -> u64 {
    let files = fs::read_dir(folder).expect("the folder is there");
    files.filter_map(|file| Some(file.ok()?.metadata().ok()?.len())).sum()
}

/// Returns whether the targets were met.
#[cfg(unix)]
fn measure(rooms: usize) -> bool {
    let files = rlimit::increase_nofile_limit(u64::MAX).expect("the limit can be read");
    assert!(files > 2 * (rooms * ACTORS) as u64, "raise `ulimit -Hn`");
    let folder =
        tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).expect("a folder on a real disk");
    let state = folder.path().to_str().expect("UTF-8");
    let mut flags = vec![format!("--state-dir={state}")];
    if rooms > ROOMS {
        flags.push(format!("--limits-rooms={}", 10 * rooms));
        flags.push(format!("--limits-connections={}", 10 * rooms));
        flags.push(format!("--limits-memory={rooms}MiB"));
    }
    let flags: Vec<_> = flags.iter().map(String::as_str).collect();
    let mut harness = Harness::start(&flags);
    let players = fill(&mut harness, rooms);

    println!(
        "{rooms} rooms of {ACTORS} connected actors. Each actor has {PROPERTIES_EACH} properties, {OBJECTS_EACH} objects and {CACHED_EVENTS_EACH} cached events."
    );
    let mut slowest_recovery = Duration::ZERO;
    let mut slowest_restart = Duration::ZERO;
    for (round, signal) in (1..).zip(SIGNALS) {
        let start = Instant::now();
        harness.relay.signal(signal);
        assert_eq!(harness.relay.exit().success(), signal == "TERM");
        let stop = start.elapsed();
        let megabytes = bytes_in(folder.path()) as f64 / 1e6;
        harness.start_next(&flags);
        let both = start.elapsed();
        let recovery = both - stop;
        let is_back =
            |player: &Player| player.stats().reconnects >= round && player.state() == State::InRoom;
        harness.world.until(|world| players.iter().all(|&player| is_back(&world[player])));
        println!(
            "SIG{signal} to exit {stop:.2?}, start to listening {recovery:.2?}, together {both:.2?}; all resumed after {:.1?}; {megabytes:.1} MB, {:.1} ms for each",
            start.elapsed(),
            recovery.as_secs_f64() * 1e3 / megabytes,
        );
        harness.world.settle();
        slowest_recovery = slowest_recovery.max(recovery);
        slowest_restart = slowest_restart.max(both);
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
    slowest_recovery < recovery_target && slowest_restart < restart_target
}

#[cfg(unix)]
fn main() -> ExitCode {
    // Cargo adds `--bench`.
    let words = std::env::args().skip(1).filter(|word| !word.starts_with('-'));
    let mut counts: Vec<usize> =
        words.map(|word| word.parse().expect("a count of rooms")).collect();
    if counts.is_empty() {
        counts.push(ROOMS);
    }
    let misses = counts.into_iter().filter(|&rooms| !measure(rooms)).count();
    if misses == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

#[cfg(not(unix))]
fn main() -> ExitCode {
    eprintln!("this benchmark needs SIGTERM");
    ExitCode::FAILURE
}
