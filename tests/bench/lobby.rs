//! Listing and matchmaking among 100,000 rooms, on a real relay with one thread. Times are round trips
//! over loopback, so they include the sockets and the client's own decoding.

use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use roomwire::{Filter, Pick, Properties, RoomOptions, Target};
use roomwire_protocol::{ClientMessage, JoinMode, Matching, Message, RelayMessage};
use roomwire_relay::{Config, Relay};
use roomwire_tests::RawClient;

const ROOMS: u64 = 100_000;
const ROUNDS: usize = 200;
const TARGET: Duration = Duration::from_millis(5);

fn join(client: &RawClient, number: u64, fill: impl FnOnce(&mut ClientMessage)) -> ClientMessage {
    let mut join = client.join_request(RoomOptions::default().never_stall(), 1);
    if let ClientMessage::Join { request, .. } = &mut join {
        *request = number;
    }
    fill(&mut join);
    join
}

/// Every room is open with free seats, which is the most that a search can have to look at.
fn make_rooms(client: &mut RawClient) {
    for batch in (0..ROOMS).step_by(100) {
        let mut bytes = Vec::new();
        for number in batch..batch + 100 {
            let create = join(client, number, |join| {
                let ClientMessage::Join { room, options, room_properties, .. } = join else {
                    return;
                };
                *room = Some(format!("room {:x}", number.wrapping_mul(0x9e37_79b9_7f4a_7c15)));
                *options = RoomOptions::turn_based()
                    .max_actors(8)
                    .empty_ttl(Duration::from_secs(3600))
                    .listed(["mode", "skill"]);
                *room_properties = Properties::new()
                    .with("mode", ["duel", "race", "maze", "coop"][number as usize % 4])
                    .with("skill", number % 2000);
            });
            create.encode(&mut bytes);
            ClientMessage::Leave {}.encode(&mut bytes);
        }
        client.send_bytes(&bytes);
        for _ in 0..100 {
            until_left(client);
        }
    }
}

fn until_left(client: &mut RawClient) {
    client.find(|message| matches!(message, RelayMessage::Left {}).then_some(()));
}

/// Returns how many rooms the answer had.
fn list(client: &mut RawClient, filter: &Filter) -> usize {
    client.send(&ClientMessage::List {
        request: 1,
        after: None,
        filter: filter.clone(),
        limit: None,
    });
    client.find(|message| match message {
        RelayMessage::Rooms { rooms, .. } => Some(rooms.len()),
        _ => None,
    })
}

/// Returns how many rooms it got into.
fn join_random(client: &mut RawClient, number: u64, filter: &Filter) -> usize {
    let request = join(client, number, |join| {
        let ClientMessage::Join { mode, room, matching, .. } = join else { return };
        let mut wanted = Matching::default();
        wanted.pick = [Pick::Fill, Pick::Even, Pick::Random][number as usize % 3];
        wanted.filter = filter.clone();
        *mode = JoinMode::Join;
        *room = None;
        *matching = Some(wanted.into());
    });
    client.send(&request);
    client.find(|message| match message {
        RelayMessage::Joined { .. } => Some(1),
        RelayMessage::Failed { .. } => Some(0),
        _ => None,
    })
}

/// The round trips of an event in a running room, one a millisecond until `stop`.
fn echo(player: &mut RawClient, stop: &AtomicBool) -> Vec<Duration> {
    let mut trips = Vec::new();
    while !stop.load(Relaxed) {
        let time = None;
        let payload = Default::default();
        let cache = None;
        let epoch = None;
        let level = None;
        let start = Instant::now();
        player.send(&ClientMessage::Raise {
            code: 1,
            target: Target::All,
            time,
            payload,
            cache,
            epoch,
            level,
        });
        player.find(|message| matches!(message, RelayMessage::Event { .. }).then_some(()));
        trips.push(start.elapsed());
        player.send(&ClientMessage::Ack { count: player.received });
        thread::sleep(Duration::from_millis(1));
    }
    trips
}

fn percentile(times: &mut [Duration], percent: usize) -> Duration {
    times.sort_unstable();
    times[(times.len() - 1) * percent / 100]
}

fn main() -> ExitCode {
    let mut config = Config::default().listen("127.0.0.1:0");
    let limits = &mut config.limits;
    limits.rooms = 2 * ROOMS as usize;
    limits.memory = 8 << 30;
    limits.client.silence = Duration::from_secs(600);
    // One client stands for many, so its rates must not be what is measured.
    limits.client.messages_per_second = u32::MAX;
    limits.client.bytes_per_second = u32::MAX;
    config.threads = 1.try_into().ok();
    let relay = Relay::start_with(config).expect("a free port");
    let [mut asker, mut player] = [(); 2].map(|()| RawClient::open(relay.addresses()[0]).greeted());
    make_rooms(&mut asker);
    assert_eq!(relay.usage().rooms, ROOMS as usize);
    player.join();

    let many = Filter::equal("mode", "duel").and(Filter::range("skill", 500..1500));
    let none = Filter::equal("mode", "duel").and(Filter::range("skill", 5000..));
    let mut number = ROOMS;
    let mut has_failed = false;
    println!("{ROOMS} rooms, {ROUNDS} of each request; times in ms");
    println!("{:<34}{:>8}{:>8}{:>24}", "", "p50", "p99", "a running room's p99");
    for (name, is_join, filter, expected) in [
        ("no request", false, None, 0),
        ("first page, no filter", false, Some(Filter::default()), 256),
        ("first page, 1 in 8 match", false, Some(many.clone()), 256),
        ("random join, 1 in 8 match", true, Some(many), 1),
        ("first page, nothing matches", false, Some(none.clone()), 0),
        ("random join, nothing matches", true, Some(none), 0),
    ] {
        let stop = AtomicBool::new(false);
        let (mut times, mut trips) = thread::scope(|scope| {
            let echoing = scope.spawn(|| echo(&mut player, &stop));
            let once = |_| {
                thread::sleep(Duration::from_millis(3));
                number += 1;
                let start = Instant::now();
                let found = match &filter {
                    Some(filter) if is_join => join_random(&mut asker, number, filter),
                    Some(filter) => list(&mut asker, filter),
                    None => 0,
                };
                let time = start.elapsed();
                assert_eq!(found, expected, "{name}");
                if is_join && found == 1 {
                    asker.send(&ClientMessage::Leave {});
                    until_left(&mut asker);
                }
                time
            };
            let times: Vec<_> = (0..ROUNDS).map(once).collect();
            stop.store(true, Relaxed);
            (times, echoing.join().expect("the room ran"))
        });
        let figures =
            [percentile(&mut times, 50), percentile(&mut times, 99), percentile(&mut trips, 99)];
        has_failed |= expected > 0 && figures[0] > TARGET;
        let [p50, p99, room] = figures.map(|time| time.as_secs_f64() * 1000.0);
        println!("{name:<34}{p50:>8.2}{p99:>8.2}{room:>24.2}");
    }
    ExitCode::from(u8::from(has_failed))
}
