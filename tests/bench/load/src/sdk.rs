//! Real clients at 60 frames a second: whether they land on the beat, and what a frame costs.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use roomwire::{Client, Config, Event, LinkConditions, RoomOptions, Spawn, Target};

use crate::Bound::AtMost;
use crate::machine::Cores;
use crate::server::{Kind, METRICS, Server};
use crate::{Bench, median};

const FRAME: Duration = Duration::from_micros(16_667);

/// Long enough for every client's clock to settle.
const WARM_UP: Duration = Duration::from_secs(4);

pub(crate) fn run(bench: &Bench) -> Result<()> {
    eprintln!("\nMessages in a write: 16 clients at 10 Hz, with one-way delays of 5 to 80 ms");
    for (name, jitter, keeps_beat) in [
        ("each on a timer of its own", 0, false),
        ("on the beat", 0, true),
        ("on the beat, with a jitter of a quarter of the delay", 25, true),
    ] {
        eprintln!("  {name}: {:.1}", messages_in_a_write(bench, jitter, keeps_beat)?);
    }
    frame_cost(bench)
}

fn join(server: &Server, adjust: impl FnOnce(Config) -> Config) -> Result<Client> {
    let mut client = Client::connect(adjust(Config::new(server.address.to_string(), "bench")))?;
    client.join_or_create("room", RoomOptions::default())?;
    Ok(client)
}

/// Gives each client 60 frames a second, out of step with the others. `frame` gets the client's
/// index and the frame's number.
fn play(
    clients: &mut [Client],
    time: Duration,
    mut frame: impl FnMut(usize, u32, &mut Client) -> Result<()>,
) -> Result<()> {
    let start = Instant::now();
    let count = clients.len() as u32;
    for number in 0..time.div_duration_f64(FRAME) as u32 {
        for (index, client) in clients.iter_mut().enumerate() {
            sleep((FRAME * number + FRAME * index as u32 / count).saturating_sub(start.elapsed()));
            frame(index, number, client)?;
        }
    }
    Ok(())
}

fn messages_in_a_write(bench: &Bench, jitter_percent: u32, keeps_beat: bool) -> Result<f64> {
    let server = bench.launcher.start_with(Kind::Roomwire, Cores::One, &[METRICS])?;
    let client = |index: u32| {
        // Seven is coprime to sixteen, so a client's delay says nothing of its frames' phase.
        let delay = Duration::from_millis(5) * (1 + index * 7 % 16);
        let link = LinkConditions::new(delay, delay * jitter_percent / 100, 0.0);
        join(&server, |config| config.datagrams(false).beats_per_second(10).link(link))
    };
    let mut clients = (0..16).map(client).collect::<Result<Vec<_>>>()?;
    let mut count_deliveries = |time| -> Result<usize> {
        let mut deliveries = 0;
        play(&mut clients, time, |index, number, client| {
            deliveries +=
                client.update().iter().filter(|it| matches!(it, Event::Raised(_))).count();
            if if keeps_beat { client.on_beat() } else { number as usize % 6 == index % 6 } {
                client.raise_bytes_unreliable(1, vec![0; 48], Target::Others)?;
                client.flush();
            }
            Ok(())
        })?;
        Ok(deliveries)
    };
    count_deliveries(WARM_UP)?;
    let before = server.metric("writes_total")?;
    let deliveries = count_deliveries(bench.window)? as f64;
    let expected = 16.0 * 15.0 * 10.0 * bench.window.as_secs_f64();
    ensure!((deliveries / expected - 1.0).abs() < 0.1, "{deliveries} of {expected} events came");
    Ok(deliveries / (server.metric("writes_total")? - before))
}

/// Times one of 64 clients, each of which moves an object in every frame.
fn frame_cost(bench: &Bench) -> Result<()> {
    const ACTORS: usize = 64;
    let server = bench.launcher.start(Kind::Roomwire)?;
    let clients = (0..ACTORS).map(|_| join(&server, |config| config));
    let mut clients = clients.collect::<Result<Vec<_>>>()?;
    let mut objects = [None; ACTORS];
    let mut time_frames = |time| -> Result<_> {
        let mut micros = Vec::new();
        let mut states = 0;
        play(&mut clients, time, |index, number, client| {
            let start = Instant::now();
            let events = client.update();
            if index == 0 {
                micros.push(start.elapsed().as_secs_f64() * 1e6);
                states += events.iter().filter(|it| matches!(it, Event::ObjectState(_))).count();
            }
            // A position and a quaternion.
            let pose = ([number as f32; 3], [index as f32; 4]);
            match objects[index] {
                Some(object) => client.set_state(object, &pose)?,
                None if client.room().is_none() => {}
                None => objects[index] = Some(client.spawn(Spawn::new("soldier", &pose))?.0),
            }
            Ok(())
        })?;
        Ok((micros, states as f64))
    };
    time_frames(WARM_UP)?;
    let (mut micros, states) = time_frames(bench.window)?;
    let expected = (ACTORS - 1) as f64 * 20.0 * bench.window.as_secs_f64();
    ensure!((states / expected - 1.0).abs() < 0.1, "{states} of {expected} states came");
    micros.sort_by(f64::total_cmp);
    let mean = micros.iter().sum::<f64>() / micros.len() as f64;
    let p99 = micros[micros.len() * 99 / 100];
    eprintln!("\nupdate() with {ACTORS} moving actors, in µs a frame");
    eprintln!("  median {:.0}, p99 {p99:.0}", median(micros));
    AtMost(100.0).judge("mean", mean);
    Ok(())
}
