//! What each request costs the relay at the usual size, and with ten times the message, the stored
//! data, the seats or the backlog of a seat that is away. A cost in step with its job grows tenfold
//! at most, and a quadratic one a hundredfold.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use roomwire::{
    Cache, CacheFilter, Callee, Client, Filter, Group, Join, ObjectId, Properties, RoomOptions,
    Rpc, Spawn, State, SyncMode, Target, Transfer,
};
use roomwire_tests::{Network, PlayerId, Virtual, World};
use serde::{Deserialize, Serialize};

const ROUNDS: usize = 9;

/// Tenfold, and what a larger working set costs in the processor's caches.
const MOST_RATIO: f64 = 20.0;

#[derive(Clone, Copy)]
struct Size {
    /// The keys, groups or states in a message, and a thirtieth of its payload.
    message: usize,
    /// The room's properties, cached events and objects, each.
    stored: usize,
    seats: usize,
    /// The events that wait for one more seat.
    backlog: usize,
}

const USUAL: Size = Size { message: 100, stored: 500, seats: 16, backlog: 10_000 };

#[derive(Serialize, Deserialize)]
struct Poke(String);

impl Rpc for Poke {
    const CODE: u16 = 1;
}

struct Scene {
    world: World<Virtual>,
    size: Size,
    master: PlayerId,
    guest: PlayerId,
    /// The master's, in an interest group that nobody else hears.
    objects: Vec<ObjectId>,
    round: usize,
    /// The relay's time in the requests that are measured.
    spent: Duration,
}

fn options() -> RoomOptions {
    RoomOptions::turn_based()
}

fn thing() -> Spawn {
    Spawn::new("thing", &0).transfer(Transfer::Takeover).open_input().outlives_level()
}

impl Scene {
    fn new(size: Size) -> Self {
        let mut world = World::simulated_with(|limits| limits.bans = 10 * ROUNDS);
        world.net.step = Duration::from_millis(100);
        let seats: Vec<_> = (0..size.seats).map(|_| world.join(options())).collect();
        let master = seats[0];
        let guest = seats[1];
        let mut objects = Vec::new();
        for index in 0..size.stored.max(size.message) {
            let spawn = thing().sync(SyncMode::Reliable).group(Group(0));
            objects.push(world[master].spawn(spawn).expect("it fits").0);
            world[master].set_room_property(&index.to_string(), 0).expect("it fits");
            let cache = Cache::keyed(index.to_string()).outlives_level();
            world[master].raise_bytes(1, vec![0], Target::Others, Some(cache)).expect("it fits");
        }
        let away = world.join(options());
        let actor = world[away].actor();
        world.remove_keeping_seat(away);
        for _ in 0..size.backlog / 1000 {
            for _ in 0..1000 {
                world[master].raise_bytes(2, vec![0], actor, None).expect("it fits");
            }
            world.settle();
        }
        Self { world, size, master, guest, objects, round: 0, spent: Duration::ZERO }
    }

    fn payload(&self) -> Vec<u8> {
        vec![0; 30 * self.size.message]
    }

    fn patch(&self) -> Properties {
        (0..self.size.message).map(|key| (key.to_string(), self.round as u64)).collect()
    }

    /// Has a player act, and times the relay until that is done, the others' acknowledgements included.
    fn timed<T>(&mut self, id: PlayerId, act: impl FnOnce(&mut Client) -> T) -> T {
        let result = act(&mut self.world[id]);
        self.world[id].flush();
        let mut steps = 0;
        while steps < 4
            || self.world[id].stats().pending_requests > 0
            || self.world[id].state() == State::Reconnecting
        {
            let start = Instant::now();
            self.world.net.step();
            self.spent += start.elapsed();
            self.world.update();
            steps += 1;
        }
        let is_refusal = |event: &roomwire::Event| matches!(event, roomwire::Event::Failed { .. });
        assert_eq!(self.world[id].count(is_refusal), 0, "a refusal would measure nothing");
        result
    }

    fn by_master<T, E: std::fmt::Debug>(
        &mut self,
        act: impl FnOnce(&mut Client) -> Result<T, E>,
    ) -> T {
        self.timed(self.master, act).expect("the SDK accepts it")
    }

    fn by_guest<T, E: std::fmt::Debug>(
        &mut self,
        act: impl FnOnce(&mut Client) -> Result<T, E>,
    ) -> T {
        self.timed(self.guest, act).expect("the SDK accepts it")
    }

    /// Seats one more player, untimed.
    fn newcomer(&mut self) -> PlayerId {
        self.world.join(options())
    }
}

type Request = fn(&mut Scene);

/// Each leaves the room as large as it found it.
const REQUESTS: &[(&str, Request)] = &[
    ("raise, ack, ping", |it| {
        let payload = it.payload();
        it.by_guest(|client| client.raise_bytes(2, payload, Target::Others, None));
    }),
    ("raise to actors", |it| {
        let actors = it.world[it.guest].mirror().actors().map(|actor| actor.id()).collect();
        let payload = it.payload();
        it.by_guest(|client| client.raise_bytes(2, payload, Target::Actors(actors), None));
    }),
    ("raise_unreliable", |it| {
        let payload = it.payload();
        it.by_guest(|client| client.raise_bytes_unreliable(2, payload, Target::Others));
    }),
    ("cached raise, uncache", |it| {
        let payload = it.payload();
        it.by_guest(|client| client.raise_bytes(2, payload, Target::Others, Some(Cache::append())));
        it.by_guest(|client| client.remove_cached(CacheFilter::all().code(2)));
    }),
    ("set, with expect", |it| {
        let patch = it.patch();
        let owner = it.world[it.guest].actor();
        it.by_guest(|client| client.write(owner, patch.clone()));
        it.by_guest(|client| client.write_if(owner, patch.clone(), patch));
    }),
    ("subscribe", |it| {
        let groups = || (0..it.size.message as u16).map(Group).collect::<Vec<_>>();
        let add = groups();
        let remove = groups();
        it.by_guest(|client| client.subscribe(add));
        it.by_guest(|client| client.unsubscribe(remove));
    }),
    ("spawn, despawn", |it| {
        let spawn = thing().properties(it.patch());
        let (object, _) = it.by_guest(|client| client.spawn(spawn));
        it.by_guest(|client| client.despawn(object));
    }),
    ("take", |it| {
        let spawn = thing().pickup().key(format!("coin {}", it.round));
        let (object, _) = it.by_master(|client| client.spawn(spawn));
        it.by_guest(|client| client.take(object));
    }),
    ("write_states", |it| {
        let objects = it.objects[..it.size.message].to_vec();
        let state = it.round;
        it.by_master(|client| objects.iter().try_for_each(|&id| client.set_state(id, &state)));
    }),
    ("write_states_unreliable", |it| {
        let state = "x".repeat(30 * it.size.message);
        let (object, _) = it.by_guest(|client| client.spawn(thing().sync(SyncMode::Unreliable)));
        it.by_guest(|client| client.set_state(object, &state));
        it.by_guest(|client| client.despawn(object));
    }),
    ("claim, give", |it| {
        let object = it.objects[0];
        let master = it.world[it.master].actor();
        it.by_guest(|client| client.claim(object));
        it.by_guest(|client| client.give(object, Some(master)));
    }),
    ("set_input, set_group", |it| {
        let object = it.objects[0];
        it.by_guest(|client| client.take_input(object));
        it.by_guest(|client| client.release_input(object));
        it.by_master(|client| client.set_group(object, None));
        it.by_master(|client| client.set_group(object, Some(Group(0))));
    }),
    ("call", |it| {
        let object = it.objects[0];
        let poke = Poke("x".repeat(30 * it.size.message));
        it.by_guest(|client| client.call(object, &poke, Callee::Others));
    }),
    ("change_level", |it| {
        let patch = it.patch();
        it.by_master(|client| client.change_level(patch));
    }),
    ("store_checkpoint", |it| {
        let payload = it.payload();
        it.by_master(|client| client.store_checkpoint_bytes(payload));
    }),
    ("set_master", |it| {
        let master = it.world[it.master].actor();
        let guest = it.world[it.guest].actor();
        it.by_master(|client| client.set_master(guest));
        it.by_guest(|client| client.set_master(master));
    }),
    ("set_options, loading", |it| {
        it.by_master(|client| client.set_options(options().listed(["0", "1"])));
        it.by_master(|client| client.declare_loading(Duration::from_secs(1)));
    }),
    ("kick, unban", |it| {
        let pest = it.newcomer();
        let actor = it.world[pest].actor();
        it.by_master(|client| client.ban(actor));
        it.by_master(|client| client.unban(actor));
        it.world.remove(pest);
    }),
    ("join, leave", |it| {
        let id = it.world.add();
        let patch = it.patch();
        it.world[id].set_properties(patch).expect("it fits");
        it.timed(id, |client| client.enter(Join::existing("room"))).expect("it is sound");
        it.timed(id, Client::leave).expect("it is seated");
        it.world.remove(id);
    }),
    ("drop, resume", |it| {
        it.timed(it.master, Client::suspend);
        it.timed(it.master, Client::reconnect_now);
        let master = it.world[it.master].actor();
        it.by_guest(|client| client.set_master(master));
    }),
    ("reclaim", |it| {
        let ticket = it.world[it.guest].mirror().ticket().clone();
        let id = it.world.add();
        it.world.remove_keeping_seat(std::mem::replace(&mut it.guest, id));
        it.by_guest(|client| client.reclaim(ticket));
    }),
    ("list, watch", |it| {
        it.by_guest(Client::list_rooms);
        it.by_guest(|client| client.watch_rooms(Filter::free_seats(1)));
        it.timed(it.guest, Client::stop_watching);
    }),
];

/// The least cost of a request in each scene. They take turns, so that a busy machine slows all.
fn measure(scenes: &mut [Scene; 5], request: Request) -> [f64; 5] {
    let mut least = [Duration::MAX; 5];
    for _ in 0..ROUNDS {
        for (scene, least) in scenes.iter_mut().zip(&mut least) {
            scene.round += 1;
            scene.spent = Duration::ZERO;
            request(scene);
            *least = scene.spent.min(*least);
            scene.world.forget();
        }
    }
    least.map(|time| time.as_secs_f64())
}

fn main() -> ExitCode {
    let sizes = [
        USUAL,
        Size { message: 10 * USUAL.message, ..USUAL },
        Size { stored: 10 * USUAL.stored, ..USUAL },
        Size { seats: 10 * USUAL.seats, ..USUAL },
        Size { backlog: 10 * USUAL.backlog, ..USUAL },
    ];
    let mut scenes = sizes.map(Scene::new);
    println!(
        "{:<26}{:>10}{:>10}{:>10}{:>10}{:>10}",
        "", "usual, µs", "message", "stored", "seats", "backlog"
    );
    let mut worst = 0.0f64;
    for (name, request) in REQUESTS {
        let [usual, larger @ ..] = measure(&mut scenes, *request);
        let ratios = larger.map(|time| time / usual);
        let columns: String = ratios.iter().map(|ratio| format!("{ratio:>9.1}x")).collect();
        println!("{name:<26}{:>10.0}{columns}", usual * 1e6);
        worst = ratios.into_iter().fold(worst, f64::max);
    }
    println!("The largest ratio is {worst:.1}, and the limit {MOST_RATIO}.");
    if worst <= MOST_RATIO { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
