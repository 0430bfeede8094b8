//! How long a relay process takes to save 1,000 rooms of running games, and the next to restore them.

#[expect(dead_code, reason = "shared with the tests, which use the rest")]
#[path = "../tests/binary/harness.rs"]
mod harness;
#[expect(dead_code, reason = "shared with the tests, which use the rest")]
#[path = "../tests/binary/process.rs"]
mod process;

use std::fs;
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
const ROUNDS: u64 = 5;

const TARGET: Duration = Duration::from_secs(2);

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

fn fill(harness: &mut Harness) -> Vec<PlayerId> {
    let mut all = Vec::new();
    for first in (0..ROOMS).step_by(100) {
        let rooms = (first..first + 100).flat_map(|room| [room; ACTORS]);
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

#[cfg(unix)]
fn main() -> ExitCode {
    let files = rlimit::increase_nofile_limit(u64::MAX).expect("the limit can be read");
    assert!(files > 2 * (ROOMS * ACTORS) as u64, "raise `ulimit -Hn`");
    let folder =
        tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).expect("a folder on a real disk");
    let flags = ["--state-dir", folder.path().to_str().expect("UTF-8")];
    let mut harness = Harness::start(&flags);
    let players = fill(&mut harness);

    println!(
        "{ROOMS} rooms of {ACTORS} connected actors. Each actor has {PROPERTIES_EACH} properties, {OBJECTS_EACH} objects and {CACHED_EVENTS_EACH} cached events."
    );
    let mut worst = Duration::ZERO;
    for round in 1..=ROUNDS {
        let start = Instant::now();
        harness.relay.signal("TERM");
        assert!(harness.relay.exit().success());
        let stop = start.elapsed();
        let bytes = fs::metadata(folder.path().join("rooms.saved")).expect("it was saved").len();
        harness.start_next(&flags);
        let both = start.elapsed();
        let is_back =
            |player: &Player| player.stats().reconnects >= round && player.state() == State::InRoom;
        harness.world.until(|world| players.iter().all(|&player| is_back(&world[player])));
        println!(
            "SIGTERM to exit {stop:.2?}, start to listening {:.2?}, together {both:.2?}; all resumed after {:.1?}; {:.1} MB",
            both - stop,
            start.elapsed(),
            bytes as f64 / 1e6,
        );
        harness.world.settle();
        worst = worst.max(both);
    }
    println!("The slowest took {worst:.2?}, and the target is {TARGET:?}.");
    if worst < TARGET { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

#[cfg(not(unix))]
fn main() -> ExitCode {
    eprintln!("this benchmark needs SIGTERM");
    ExitCode::FAILURE
}
