//! Kills a relay at random moments, under games that check all that they are told.
//!
//! `ROOMWIRE_KILLS` sets how often, and `ROOMWIRE_SEED` repeats the choices of a run.

use std::collections::{BTreeMap, VecDeque};
use std::thread::sleep;
use std::time::Duration;

use fastrand::Rng;
use roomwire::{ActorId, Event, ObjectId, Owner, Properties, Room, Spawn, State};
use roomwire_tests::{Note, Player, PlayerId, wait_until};

use crate::files::Folder;
use crate::harness::{Harness, lasting, steady};
use crate::process::Process;

const ROOMS: usize = 4;
const SEATS: usize = 3;
const OBJECTS_EACH: usize = 3;

/// A game makes no move while this many of its requests wait.
const MOST_PENDING: usize = 40;

/// One player's moves, and what it has heard of the others'.
struct Game {
    player: PlayerId,
    actor: ActorId,
    moves: u32,
    /// Its objects, oldest first, each with the move that made it.
    objects: VecDeque<(ObjectId, u32)>,
    /// How many events have come from each of the others.
    heard: BTreeMap<ActorId, u32>,
    resumes: u32,
}

impl Game {
    fn counter_key(&self) -> String {
        format!("moves of {}", self.actor)
    }

    /// Each write depends on the one before, so one that is lost or doubled makes a request fail.
    fn make_move(&mut self, player: &mut Player) {
        let number = self.moves;
        self.moves += 1;
        player.raise(&Note(number)).unwrap();
        let counter = |value: u32| Properties::new().with(self.counter_key(), value);
        let expected = if number == 0 { Properties::new() } else { counter(number) };
        player.write_if(Owner::Room, counter(self.moves), expected).unwrap();
        player.set_property("moves", self.moves).unwrap();
        let spawn = Spawn::new("stone", &number).properties(Properties::new().with("move", number));
        self.objects.push_back((player.spawn(spawn).unwrap().0, number));
        if self.objects.len() > OBJECTS_EACH {
            let (oldest, _) = self.objects.pop_front().unwrap();
            player.despawn(oldest).unwrap();
        }
        player.flush();
    }

    fn check_events(&mut self, player: &mut Player) {
        for event in player.log.drain(..) {
            if let Some((sender, Note(number))) = event.raised() {
                let heard = self.heard.entry(sender).or_default();
                assert_eq!(number, *heard, "an event from {sender} to {:?}", self.player);
                *heard += 1;
            }
            match event {
                Event::Resumed => self.resumes += 1,
                Event::Failed { .. }
                | Event::Disconnected { .. }
                | Event::Resynced
                | Event::Lost { .. }
                | Event::ActorLeft { .. } => panic!("{:?} heard {event:?}", self.player),
                _ => {}
            }
        }
    }

    /// Checks that `room` shows all of its moves.
    fn assert_shown_in(&self, room: &Room) {
        assert_eq!(room.property(&self.counter_key()), Some(self.moves));
        assert_eq!(room.actor(self.actor).unwrap().property("moves"), Some(self.moves));
        for &(id, number) in &self.objects {
            let object = room.object(id).unwrap();
            assert_eq!((object.state(), object.property("move")), (Some(number), Some(number)));
        }
    }
}

struct Load {
    harness: Harness,
    games: Vec<Game>,
    rng: Rng,
}

impl Load {
    fn play_frame(&mut self) {
        self.harness.world.step();
        for game in &mut self.games {
            let player = &mut self.harness.world[game.player];
            game.check_events(player);
            if self.rng.bool() && player.stats().pending_requests < MOST_PENDING {
                game.make_move(player);
            }
        }
    }

    /// Plays until every game has resumed once more than `before` says.
    fn play_until_resumed(&mut self, before: &[u32]) {
        wait_until("every game has resumed", || {
            self.play_frame();
            self.games.iter().zip(before).all(|(game, &before)| game.resumes > before)
        });
    }

    fn wait_up_to(&mut self, millis: u64) {
        sleep(Duration::from_micros(self.rng.u64(..millis * 1000)));
    }
}

fn variable(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|value| value.parse().expect(name))
}

#[test]
fn nothing_that_a_game_was_told_is_lost_doubled_or_reordered_by_random_kills() {
    let kills = variable("ROOMWIRE_KILLS").unwrap_or(8);
    let seed = variable("ROOMWIRE_SEED").unwrap_or_else(|| fastrand::u64(..));
    println!("ROOMWIRE_SEED={seed}");
    let folder = Folder::new();
    let flags = ["--state-dir", &folder.path("state")];
    let mut harness = Harness::start(&flags);
    let mut games = Vec::new();
    for room in (0..ROOMS).flat_map(|room| [room; SEATS]) {
        let options = if room % 2 == 0 { lasting() } else { steady() };
        let player = harness.seat_with(&format!("room-{room}"), options);
        let actor = harness.world[player].actor();
        let objects = VecDeque::new();
        games.push(Game { player, actor, moves: 0, objects, heard: BTreeMap::new(), resumes: 0 });
    }
    harness.world.settle();

    let mut load = Load { harness, games, rng: Rng::with_seed(seed) };
    for _ in 0..kills {
        for _ in 0..load.rng.u32(1..30) {
            load.play_frame();
        }
        load.wait_up_to(3);
        load.harness.relay.kill();
        let resumes: Vec<_> = load.games.iter().map(|game| game.resumes).collect();
        load.play_frame();
        // Some relays are killed as they recover, and some as the games come back.
        if load.rng.u8(..4) == 0 {
            let address = load.harness.game.to_string();
            let mut starting = Process::start(&["--listen", &address, flags[0], flags[1]]);
            load.wait_up_to(60);
            starting.kill();
        }
        load.harness.start_next(&flags);
        for game in &load.games {
            let player = &mut load.harness.world[game.player];
            if player.state() != State::InRoom {
                player.reconnect_now();
            }
        }
        if load.rng.u8(..4) > 0 {
            load.play_until_resumed(&resumes);
        }
    }
    let Load { mut harness, mut games, .. } = load;
    for game in &games {
        // This is answered only by the last relay.
        assert_eq!(harness.world.ask(game.player, |it| it.set_property("done", true)), Ok(()));
    }
    harness.world.until(|world| games.iter().all(|it| world[it.player].state() == State::InRoom));
    harness.world.settle();

    for (room, games) in games.chunks_mut(SEATS).enumerate() {
        let late = harness.seat(&format!("room-{room}"));
        for game in games.iter_mut() {
            game.check_events(&mut harness.world[game.player]);
        }
        for viewer in games.iter().map(|game| game.player).chain([late]) {
            let mirror = harness.world[viewer].mirror();
            assert_eq!(
                mirror.objects().len(),
                games.iter().map(|it| it.objects.len()).sum::<usize>()
            );
            for game in games.iter().filter(|game| game.moves > 0) {
                game.assert_shown_in(mirror);
            }
        }
        for game in games.iter() {
            let others = games.iter().filter(|other| other.actor != game.actor && other.moves > 0);
            assert_eq!(game.heard, others.map(|other| (other.actor, other.moves)).collect());
        }
    }
    let moves: u32 = games.iter().map(|game| game.moves).sum();
    let resumes: u32 = games.iter().map(|game| game.resumes).sum();
    println!("{kills} kills, {moves} moves, {resumes} resumes");
}
