//! How smoothly a [`Timeline`] shows an object at constant speed, beside lerp-to-latest on the same
//! packets. The clock is virtual, so the figures are the same on every machine.

use std::ops::Range;
use std::process::ExitCode;
use std::time::Duration;

use roomwire::motion::Timeline;
use roomwire::{Event, Join, LinkConditions, Spawn};
use roomwire_relay::Limits;
use roomwire_tests::{Network, Route, Virtual, World};

const SEEDS: Range<u64> = 0..10;
const WARM_UP: Duration = Duration::from_secs(2);
const MEASURED: Duration = Duration::from_secs(60);

/// The network's step, which is fine enough to give each game a frame phase of its own.
const TICK: Duration = Duration::from_micros(167);

/// That makes 60 frames a second, less the 0.2% by which a real display may be off.
const TICKS_PER_FRAME: u64 = 100;

/// The `k` of `shown += (latest - shown) * k * dt`, per second.
const LERP_RATE: f64 = 10.0;

const LEAST_STEADY: f64 = 0.99;
const MOST_ADDED_DELAY: f64 = 0.180;

#[derive(Default)]
struct Mean {
    sum: f64,
    count: u32,
}

impl Mean {
    fn add(&mut self, value: f64) {
        self.sum += value;
        self.count += 1;
    }

    fn get(&self) -> f64 {
        self.sum / f64::from(self.count)
    }
}

/// How one way of drawing did. The object's position is the true time in seconds, so its speed is
/// 1, and the age of any position can be read without trusting a client's clock.
#[derive(Default)]
struct Score {
    backwards: u32,
    steady: Mean,
    age: Mean,
}

impl Score {
    fn add_frame(&mut self, now: f64, dt: f64, before: f64, shown: f64) {
        let speed = (shown - before) / dt;
        self.backwards += u32::from(speed < 0.0);
        self.steady.add(f64::from((speed - 1.0).abs() <= 0.1));
        self.age.add(now - shown);
    }
}

#[derive(Default)]
struct Scores {
    timeline: Score,
    lerp: Score,
    age_on_arrival: Mean,
}

impl Scores {
    fn added_delay(&self, score: &Score) -> f64 {
        score.age.get() - self.age_on_arrival.get()
    }

    fn meet_targets(&self) -> bool {
        self.timeline.backwards == 0
            && self.timeline.steady.get() >= LEAST_STEADY
            && self.added_delay(&self.timeline) <= MOST_ADDED_DELAY
    }
}

fn run(conditions: LinkConditions, seed: u64, scores: &mut Scores) {
    let mut world = World::new(Virtual::new(seed, Limits::default()));
    let [sender, receiver] = [(); 2].map(|()| {
        let player = world.add_via(Route { conditions: Some(conditions), ..Route::default() });
        world.enter(player, Join::or_create("room")).expect("the room is open");
        player
    });
    let mut timeline = Timeline::new();
    timeline.advance(&world[receiver], &world[receiver].log);
    let start = world.net.elapsed();
    let spawn = Spawn::new("runner", &start.as_secs_f64());
    let (object, _) = world[sender].spawn(spawn).expect("the sender has joined");

    let mut rng = fastrand::Rng::with_seed(seed);
    let sender_phase = rng.u64(..TICKS_PER_FRAME);
    let receiver_phase = (sender_phase + rng.u64(1..TICKS_PER_FRAME)) % TICKS_PER_FRAME;
    let dt = TICK.as_secs_f64() * TICKS_PER_FRAME as f64;
    let [mut latest, mut lerped, mut smoothed] = [start.as_secs_f64(); 3];
    world.net.step = TICK;
    for phase in (0..TICKS_PER_FRAME).cycle() {
        world.net.step();
        let now = world.net.elapsed().as_secs_f64();
        let age = world.net.elapsed() - start;
        if age > WARM_UP + MEASURED {
            break;
        }
        if phase == sender_phase {
            world[sender].update();
            world[sender].set_state(object, &now).expect("the object is the sender's");
            world[sender].flush();
        }
        if phase != receiver_phase {
            continue;
        }
        let events = world[receiver].update();
        timeline.advance(&world[receiver], &events);
        for event in &events {
            if let Event::ObjectState(update) = event {
                latest = update.decode().expect("the state is a number");
                if age > WARM_UP {
                    scores.age_on_arrival.add(now - latest);
                }
            }
        }
        let before = (smoothed, lerped);
        smoothed = timeline.state(&world[receiver], object).unwrap_or(smoothed);
        lerped += (latest - lerped) * LERP_RATE * dt;
        if age > WARM_UP {
            scores.timeline.add_frame(now, dt, before.0, smoothed);
            scores.lerp.add_frame(now, dt, before.1, lerped);
        }
    }
}

fn main() -> ExitCode {
    println!(
        "{} seeds of {MEASURED:?} after {WARM_UP:?} of warm-up; 20 Hz, 60 frames a second; \
         the preset on both links; lerp with k = {LERP_RATE}/s\n",
        SEEDS.count()
    );
    println!("preset      drawn by  frames  backwards  within 10%  added delay  total age");
    let mut is_met = false;
    for &(name, conditions) in LinkConditions::PRESETS {
        let mut scores = Scores::default();
        for seed in SEEDS {
            run(conditions, seed, &mut scores);
        }
        for (method, score) in [("timeline", &scores.timeline), ("lerp", &scores.lerp)] {
            println!(
                "{name:10}  {method:8}  {:6}  {:9}  {:9.2}%  {:8.0} ms  {:6.0} ms",
                score.age.count,
                score.backwards,
                score.steady.get() * 100.0,
                scores.added_delay(score) * 1000.0,
                score.age.get() * 1000.0,
            );
        }
        is_met |= conditions == LinkConditions::CELLULAR && scores.meet_targets();
    }
    println!(
        "\nTarget on cellular: no frame backwards, {}% within 10%, at most {} ms added: {}",
        LEAST_STEADY * 100.0,
        MOST_ADDED_DELAY * 1000.0,
        if is_met { "met" } else { "MISSED" }
    );
    ExitCode::from(u8::from(!is_met))
}
