//! The run from start to verdict.

use std::hash::{BuildHasher, RandomState};
use std::net::IpAddr;
use std::thread::sleep;
use std::time::{Duration, Instant};

use fastrand::Rng;
use roomwire_relay::Limits;
use roomwire_tests::greedy::{Gang, Vice};

use crate::faults::Faults;
use crate::ledger::Ledger;
use crate::player::Player;
use crate::relay_process::{Reading, RelayProcess};
use crate::{Arguments, Failure};

/// How often each client is updated.
pub const TICK: Duration = Duration::from_millis(50);

pub const APP: &str = "soak";

const CLIENTS_PER_ROOM: usize = 5;

/// How many times the relay's memory is read, and which of them the last is compared with.
const READINGS: u32 = 10;
const BASELINE: u32 = READINGS / 5;

const MOST_DRIFT_PERCENT: f64 = 10.0;

/// How long the healed network gets to deliver what is outstanding.
const SETTLING: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Tally {
    pub sent: u64,
    pub delivered: u64,
    pub joins: u64,
    pub leaves: u64,
    pub drops: u64,
    pub resumes: u64,
}

/// What the players share.
pub struct Scene {
    pub rng: Rng,
    pub rooms: usize,
    pub ledger: Ledger,
    pub tally: Tally,
    pub lose_every: Option<u64>,
}

pub fn soak(arguments: &Arguments) -> Result<(), Failure> {
    let &Arguments { duration, lose_every, kill_every, .. } = arguments;
    let clients = usize::from(arguments.clients);
    allow_sockets_for(clients)?;
    let seed = arguments.seed.unwrap_or_else(|| RandomState::new().hash_one(0) >> 32);
    println!("{clients} clients for {}, seed {seed}", humantime::format_duration(duration));

    let folder = tempfile::tempdir()?;
    let (mut relay, address) =
        RelayProcess::start("127.0.0.1:0", kill_every.map(|_| folder.path()))?;
    let mut kills = 0;
    let mut faults = Faults::new(address);
    let players = (0..clients).map(|player| Player::new(faults.url_for(player)));
    let mut players = players.collect::<Result<Vec<_>, _>>()?;
    let rooms = clients.div_ceil(CLIENTS_PER_ROOM);
    let (ledger, tally) = Default::default();
    let mut scene = Scene { rng: Rng::with_seed(seed), rooms, ledger, tally, lose_every };

    // Each visits a room of its own, as they would otherwise spend their time on each other.
    let greedy =
        Vice::ALL.into_iter().enumerate().filter(|_| !arguments.alone && kill_every.is_none());
    let greedy = greedy.map(|(index, vice)| {
        (IpAddr::from([203, 0, 113, 1]), vice, format!("room-{}", index % rooms))
    });
    let gang = Gang::start(address, APP, greedy.collect(), 2 * TICK);

    println!("  time   RSS KiB  budget KiB  links  seats   delivered  resumes");
    let start = Instant::now();
    let mut resident = Vec::new();
    for reading in 1..=READINGS {
        while start.elapsed() < duration / READINGS * reading {
            let tick = Instant::now();
            faults.step(&mut scene.rng);
            for player in &mut players {
                player.listen(&mut scene)?;
                player.act(&mut scene)?;
            }
            if kill_every.is_some_and(|interval| start.elapsed() > interval * (kills + 1)) {
                relay.crash(address, folder.path())?;
                kills += 1;
            }
            sleep(TICK.saturating_sub(tick.elapsed()));
        }
        let reading = relay.read()?;
        print_row(start.elapsed(), reading, &scene.tally);
        resident.push(reading.resident);
    }
    faults.end();
    gang.stop();
    settle(&mut players, &mut scene)?;

    let Tally { sent, delivered, joins, leaves, drops, resumes } = scene.tally;
    let cuts = faults.count;
    println!(
        "{joins} joins, {leaves} leaves, {drops} dropped clients, {cuts} cuts, {kills} kills, {resumes} resumes"
    );
    if delivered == 0 || resumes == 0 {
        return Err("too little happened to show anything; raise --duration or --clients".into());
    }
    println!("{sent} reliable events made {delivered} deliveries: none lost, doubled or reordered");
    if kill_every.is_some() {
        Ok(())
    } else if arguments.alone {
        judge_memory(resident[BASELINE as usize - 1], resident[READINGS as usize - 1])
    } else {
        judge_peak(resident.into_iter().max().unwrap_or(0))
    }
}

fn judge_peak(resident: usize) -> Result<(), Failure> {
    let budget = Limits::default().memory;
    let finding = format!(
        "the relay's RSS reached {} MiB, and its budget is {}",
        resident >> 20,
        budget >> 20
    );
    if resident > budget {
        return Err(finding.into());
    }
    println!("{finding}");
    Ok(())
}

/// A client has one socket here and two in its proxy, and more for a moment when it is replaced.
fn allow_sockets_for(clients: usize) -> Result<(), Failure> {
    let needed = 4 * clients as u64 + 256;
    match rlimit::increase_nofile_limit(needed)? {
        allowed if allowed < needed => Err(format!(
            "{clients} clients need {needed} open files, and the limit is {allowed}; \
             raise `ulimit -n`, or lower --clients"
        )
        .into()),
        _ => Ok(()),
    }
}

fn print_row(time: Duration, reading: Reading, tally: &Tally) {
    let Reading { resident, budgeted, connections, actors } = reading;
    println!(
        "{:>5}s {:>9} {:>11} {connections:>6} {actors:>6} {:>11} {:>8}",
        time.as_secs(),
        resident / 1024,
        budgeted / 1024,
        tally.delivered,
        tally.resumes
    );
}

fn settle(players: &mut [Player], scene: &mut Scene) -> Result<(), Failure> {
    let start = Instant::now();
    loop {
        players.iter_mut().try_for_each(|player| player.listen(scene))?;
        match players.iter().try_for_each(|player| player.is_settled(scene)) {
            Ok(()) => return Ok(()),
            Err(why) if start.elapsed() > SETTLING => {
                return Err(format!("{SETTLING:?} after the last fault, {why}").into());
            }
            Err(_) => sleep(TICK),
        }
    }
}

fn judge_memory(baseline: usize, end: usize) -> Result<(), Failure> {
    let drift = (end as f64 / baseline as f64 - 1.0) * 100.0;
    let baseline = baseline / 1024;
    let end = end / 1024;
    let finding = format!(
        "the relay's RSS went from {baseline} KiB at a fifth of the run to {end} KiB: {drift:+.1}%"
    );
    if drift.abs() > MOST_DRIFT_PERCENT {
        return Err(format!(
            "{finding}, and the limit is {MOST_DRIFT_PERCENT}%; \
             note that it takes a minute or so to level off"
        )
        .into());
    }
    println!("{finding}");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_may_drift_by_a_tenth_and_no_more() {
        assert!(judge_memory(10_000_000, 10_990_000).is_ok());
        assert!(judge_memory(10_000_000, 11_010_000).is_err());
    }
}
