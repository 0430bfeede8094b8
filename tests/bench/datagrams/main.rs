//! Compares the datagram path with the WebSocket, between two network namespaces of its own.
//!
//! `cargo bench -p roomwire-tests --bench datagrams`. It needs Linux, `unshare`, `ip` and `nft`.

mod far_side;

use std::process::{Command, ExitCode};
use std::thread::sleep;
use std::time::{Duration, Instant};
use std::{array, env};

use roomwire::{Client, Config, Event, RoomOptions, Target};

use self::far_side::{FarSide, URL};

/// Each path has this many pairs of a sender and a watcher, for this long.
const PAIRS: usize = 4;
const WATCH: Duration = Duration::from_secs(60);

const PAYLOAD: usize = 48;
const PATHS: [(&str, bool); 2] = [("WebSocket", false), ("datagrams", true)];

fn main() -> ExitCode {
    match env::args().nth(1).as_deref() {
        Some("--relay") => far_side::serve(),
        Some("--players") => {
            let [by_websocket, by_datagram] = ages();
            if by_datagram > by_websocket / 4 {
                eprintln!("the p99 of datagrams is more than a quarter of the WebSocket's");
                return ExitCode::FAILURE;
            }
        }
        _ => {
            let mut command = Command::new("unshare");
            command.args(["--map-root-user", "--net"]).arg(env::current_exe().unwrap());
            if !command.arg("--players").status().expect("unshare is installed").success() {
                return ExitCode::FAILURE;
            }
        }
    }
    ExitCode::SUCCESS
}

/// Seats `count` clients in each room, and waits until all are on their path.
fn seat(rooms: impl Iterator<Item = (String, bool)>, count: usize) -> Vec<Client> {
    let mut clients = Vec::<(Client, bool)>::new();
    for (room, datagrams) in rooms {
        for _ in 0..count {
            let config = Config::new(URL, "bench").datagrams(datagrams);
            let mut client = Client::connect(config).unwrap();
            client.join_or_create(&room, RoomOptions::default()).unwrap();
            clients.push((client, datagrams));
        }
        let is_ready = |(client, datagrams): &(Client, bool)| {
            client.room().is_some_and(|room| room.actors().count() == count)
                && client.stats().on_datagrams == *datagrams
        };
        let start = Instant::now();
        while !clients.iter().all(is_ready) {
            assert!(
                start.elapsed() < Duration::from_secs(60),
                "not everyone got its seat and path"
            );
            for (client, _) in clients.iter_mut() {
                client.update();
            }
            sleep(Duration::from_millis(1));
        }
    }
    clients.into_iter().map(|(client, _)| client).collect()
}

/// Prints how old the newest position is, looked at every millisecond. Returns each path's p99.
fn ages() -> [Duration; 2] {
    let relay = FarSide::start();
    relay.lose_packets(5);
    let mut paths = PATHS.map(|(name, datagrams)| {
        (seat((0..PAIRS).map(|pair| (format!("{name} {pair}"), datagrams)), 2), [None; PAIRS])
    });
    let start = Instant::now();
    let mut ticks = 0;
    let mut ages: [Vec<Duration>; 2] = Default::default();
    while start.elapsed() < WATCH {
        let is_due = start.elapsed() >= Duration::from_secs(ticks) / 30;
        ticks += u64::from(is_due);
        for ((clients, newest), ages) in paths.iter_mut().zip(&mut ages) {
            for ([sender, watcher], newest) in clients.as_chunks_mut().0.iter_mut().zip(newest) {
                if is_due {
                    let mut position = (start.elapsed().as_micros() as u64).to_le_bytes().to_vec();
                    position.resize(PAYLOAD, 0);
                    sender.raise_bytes_unreliable(1, position, Target::Others).unwrap();
                }
                sender.update();
                for event in watcher.update() {
                    if let Event::Raised(raised) = event {
                        let micros = u64::from_le_bytes(*raised.payload().first_chunk().unwrap());
                        *newest = Some(Duration::from_micros(micros));
                    }
                }
                ages.extend(newest.map(|sent| start.elapsed() - sent));
            }
        }
        sleep(Duration::from_millis(1));
    }
    array::from_fn(|path| {
        ages[path].sort();
        let [p50, p99] = [50, 99].map(|rank| ages[path][ages[path].len() * rank / 100]);
        let messages: u64 =
            paths[path].0.iter().map(|client| client.stats().received.messages).sum();
        println!("{}: age p50 {p50:.1?}, p99 {p99:.1?}, from {messages} messages", PATHS[path].0);
        p99
    })
}
