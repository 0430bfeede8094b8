//! What it costs a running room that the operator pages through 100,000 others without a pause.

#[expect(dead_code, reason = "shared with the tests, which use the rest")]
#[path = "../tests/binary/harness.rs"]
mod harness;
#[expect(dead_code, reason = "shared with the tests, which use the rest")]
#[path = "../tests/binary/http.rs"]
mod http;
#[expect(dead_code, reason = "shared with the tests, which use the rest")]
#[path = "../tests/binary/process.rs"]
mod process;

use std::net::SocketAddr;
use std::thread;
use std::time::{Duration, Instant};

use roomwire::{Client, Config, Target};
use roomwire_tests::{APP, Note};

use crate::harness::{Harness, steady};

const ROOMS: usize = 100_000;

/// The two cases take turns, so that a busy machine slows both alike.
const TURNS: usize = 10;
const TURN: Duration = Duration::from_millis(500);

/// The times from raising an event to hearing it back.
fn round_trips(client: &mut Client) -> Vec<Duration> {
    let start = Instant::now();
    let mut times = Vec::new();
    while start.elapsed() < TURN {
        thread::sleep(Duration::from_millis(1));
        let sent = Instant::now();
        client.raise_to(&Note(0), Target::All).expect("the queue has space");
        while !client.update().iter().any(|event| matches!(event, roomwire::Event::Raised(_))) {
            thread::park_timeout(Duration::from_millis(100));
        }
        times.push(sent.elapsed());
    }
    times
}

fn page_times(admin: SocketAddr) -> Vec<Duration> {
    let start = Instant::now();
    let mut times = Vec::new();
    while start.elapsed() < TURN {
        let asked = Instant::now();
        assert_eq!(http::get(admin, "/api/rooms").status, 200);
        times.push(asked.elapsed());
    }
    times
}

fn report(what: &str, mut times: Vec<Duration>) {
    times.sort_unstable();
    let at = |percent: usize| times[(times.len() - 1) * percent / 100];
    println!("{what}: median {:.2?}, p99 {:.2?}, most {:.2?}", at(50), at(99), at(100));
}

fn main() {
    let mut harness = Harness::start(&[
        "--limits-rooms",
        "200000",
        "--limits-memory",
        "4GiB",
        "--threads",
        "1",
        "--log",
        "warn",
    ]);
    harness.leave_rooms_behind((0..ROOMS).map(|number| format!("room-{number}")));
    let main = thread::current();
    let config = Config::new(harness.game.to_string(), APP).on_wake(move || main.unpark());
    let mut client = Client::connect(config).expect("the settings are sound");
    client.join_or_create("running", steady()).expect("a join");
    round_trips(&mut client);

    let mut alone = Vec::new();
    let mut watched = Vec::new();
    let mut pages = Vec::new();
    for _ in 0..TURNS {
        alone.extend(round_trips(&mut client));
        let admin = harness.admin;
        let operator = thread::spawn(move || page_times(admin));
        watched.extend(round_trips(&mut client));
        pages.extend(operator.join().expect("the pages come"));
    }
    report(&format!("A page of {ROOMS} rooms"), pages);
    report("An event's round trip, with nobody looking", alone);
    report("An event's round trip, while pages are fetched", watched);
}
