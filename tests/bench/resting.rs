//! What objects at rest cost: a room with 100 moving objects, beside one with 9,900 resting ones as
//! well. The two take turns, so that a busy machine slows both alike.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use roomwire::motion::Timeline;
use roomwire::{Event, ObjectId, RoomOptions, Spawn};
use roomwire_tests::{Network, PlayerId, Virtual, World};

const MOVING: usize = 100;
const RESTING: usize = 9_900;
const ROUNDS: usize = 31;
const FRAME: Duration = Duration::from_micros(16_667);
const FRAMES_PER_ROUND: u32 = 600;

/// The default beat falls on every third frame.
const BEATS_PER_ROUND: usize = FRAMES_PER_ROUND as usize / 3;

const MOST_RATIO: f64 = 2.0;

const PARTS: [&str; 4] = ["relay", "sender's update()", "receiver's update()", "Timeline::advance"];

/// The time spent in each of the [`PARTS`].
type Costs = [Duration; PARTS.len()];

fn timed<T>(total: &mut Duration, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    *total += start.elapsed();
    result
}

struct Scene {
    world: World<Virtual>,
    sender: PlayerId,
    receiver: PlayerId,
    timeline: Timeline,
    moving: Vec<ObjectId>,
}

impl Scene {
    fn new(resting: usize) -> Self {
        let mut world = World::simulated();
        let [sender, receiver] = world.party(RoomOptions::default());
        let spawn = |_| world[sender].spawn(Spawn::new("crate", &[0.0f32; 3])).expect("it fits").0;
        let all: Vec<_> = (0..MOVING + resting).map(spawn).collect();
        world.settle();
        // Each moves once, so that whatever fails to forget a stopped object is caught.
        for &object in &all {
            world[sender].set_state(object, &[1.0f32; 3]).expect("it is the sender's");
        }
        world.run_for(Duration::from_secs(1));
        let has_moved = |object: &&roomwire::Object| object.state() == Some([1.0f32; 3]);
        assert_eq!(world[receiver].mirror().objects().filter(has_moved).count(), all.len());

        let mut timeline = Timeline::new();
        timeline.advance(&world[receiver], &world[receiver].log);
        world.net.step = FRAME;
        // Neighbouring ids would share their nodes in every map, which flatters the large room.
        let moving = all.iter().copied().step_by(all.len() / MOVING).collect();
        let mut scene = Self { world, sender, receiver, timeline, moving };
        scene.round();
        scene
    }

    fn round(&mut self) -> Costs {
        let Self { world, sender, receiver, timeline, moving } = self;
        let [mut relay, mut sending, mut receiving, mut advancing] = Costs::default();
        let mut states = 0;
        for _ in 0..FRAMES_PER_ROUND {
            let position = [world.net.elapsed().as_secs_f32(); 3];
            for &object in &*moving {
                world[*sender].set_state(object, &position).expect("it is the sender's");
            }
            // With no `flush()`, it is `update()` that packs and sends the beat's states.
            timed(&mut sending, || world[*sender].update());
            timed(&mut relay, || world.net.step());
            let events = timed(&mut receiving, || world[*receiver].update());
            timed(&mut advancing, || timeline.advance(&world[*receiver], &events));
            states += events.iter().filter(|event| matches!(event, Event::ObjectState(_))).count();
        }
        let beats = states / MOVING;
        assert!(beats.abs_diff(BEATS_PER_ROUND) <= 2, "the states of {beats} beats came");
        [relay, sending, receiving, advancing]
    }
}

fn median_micros_per_frame(rounds: impl Iterator<Item = Duration>) -> f64 {
    let mut times: Vec<_> = rounds.collect();
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1e6 / f64::from(FRAMES_PER_ROUND)
}

fn main() -> ExitCode {
    let mut scenes = [Scene::new(0), Scene::new(RESTING)];
    let rounds: Vec<_> = (0..ROUNDS).map(|_| scenes.each_mut().map(Scene::round)).collect();

    println!("Time per frame; medians of {ROUNDS} rounds of {FRAMES_PER_ROUND} frames\n");
    println!("{:19}  {MOVING} moving  and {RESTING} resting  ratio", "");
    let mut is_met = true;
    for (part, name) in PARTS.into_iter().enumerate() {
        let [alone, crowded] = [0, 1]
            .map(|scene| median_micros_per_frame(rounds.iter().map(|round| round[scene][part])));
        println!("{name:19}  {alone:7.2} µs  {crowded:13.2} µs  {:5.2}", crowded / alone);
        is_met &= crowded / alone <= MOST_RATIO;
    }
    println!("\nTarget: no ratio above {MOST_RATIO}: {}", if is_met { "met" } else { "MISSED" });
    ExitCode::from(u8::from(!is_met))
}
