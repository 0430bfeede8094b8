//! One relay process after another, under running games.

use std::fs;

use roomwire::{ActorId, Event, State};
use roomwire_tests::{Note, Player, PlayerId};

use crate::files::Folder;
use crate::harness::{Harness, steady};
use crate::process::{FREE_PORT, Process, run};

const PLAYERS: usize = 200;
const SEATS: usize = 8;

pub fn resumes(player: &Player) -> usize {
    player.count(|event| matches!(event, Event::Resumed))
}

struct Match {
    harness: Harness,
    players: Vec<PlayerId>,
    sent: u32,
}

impl Match {
    /// Every player raises its next number each frame, connected or not.
    fn play_until(&mut self, mut done: impl FnMut(&mut Harness, &[PlayerId]) -> bool) {
        roomwire_tests::wait_until("the match gets there", || {
            for &player in &self.players {
                self.harness.world[player].raise(&Note(self.sent)).unwrap();
            }
            self.sent += 1;
            for _ in 0..5 {
                self.harness.world.step();
            }
            done(&mut self.harness, &self.players)
        });
    }

    fn play_frames(&mut self, mut frames: u32) {
        self.play_until(|_, _| {
            frames -= 1;
            frames == 0
        });
    }
}

#[test]
fn two_hundred_clients_lose_and_double_no_event_across_restarts() {
    rlimit::increase_nofile_limit(4096).unwrap();
    let folder = Folder::new();
    let flags = ["--state-dir", &folder.path("state")];
    let mut harness = Harness::start(&flags);
    let players: Vec<_> = (0..PLAYERS).map(|_| harness.world.add()).collect();
    for (index, &player) in players.iter().enumerate() {
        harness.world[player].join_or_create(&format!("room-{}", index / SEATS), steady()).unwrap();
    }
    let is_full = |player: &Player| player.room().is_some_and(|room| room.actors().len() == SEATS);
    harness.world.until(|world| players.iter().all(|&player| is_full(&world[player])));

    let mut game = Match { harness, players, sent: 0 };
    for (restarts, signal) in (1..).zip(["TERM", "INT"]) {
        game.play_frames(20);
        game.harness.relay.signal(signal);
        game.play_until(|harness, _| harness.relay.child.try_wait().unwrap().is_some());
        assert!(game.harness.relay.exit().success());
        game.play_frames(5);
        game.harness.start_next(&flags);
        game.play_until(|harness, players| {
            players.iter().all(|&player| resumes(&harness.world[player]) >= restarts)
        });
    }
    game.play_frames(20);
    game.harness.world.settle();

    for &id in &game.players {
        let player = &game.harness.world[id];
        assert_eq!((player.state(), player.stats().resyncs), (State::InRoom, 0));
        for sender in (1..=SEATS as u32).map(ActorId).filter(|&sender| sender != player.actor()) {
            let notes = player.raised().filter(|raised| raised.sender == sender);
            let numbers = notes.map(|raised| raised.decode::<Note>().unwrap().0);
            assert!(numbers.eq(0..game.sent), "actor {sender} to {id:?}, of {}", game.sent);
        }
    }
}

#[test]
fn a_relay_that_starts_while_the_last_one_drains_gets_its_rooms_and_both_ports() {
    let folder = Folder::new();
    let state = folder.path("state");
    let admin = crate::process::own_port();
    let mut harness =
        Harness::start(&["--state-dir", &state, "--drain", "500ms", "--admin", &admin]);
    let player = harness.seat("den");
    harness.world.settle();
    harness.relay.signal("TERM");
    let game = harness.game.to_string();
    let admin = harness.admin.to_string();
    let next = Harness::around(Process::start(&[
        "--listen",
        &game,
        "--admin",
        &admin,
        "--state-dir",
        &state,
    ]));
    assert_eq!(next.admin, harness.admin);
    harness.world.until(|world| resumes(&world[player]) == 1);
}

#[test]
fn a_damaged_file_of_an_earlier_relay_stops_the_start_and_is_named_and_kept() {
    let folder = Folder::new();
    let file = folder.write("state/rooms.saved", "not what a relay writes");
    run(&["--listen", FREE_PORT, "--state-dir", &folder.path("state")]).failed(&[&file, "damaged"]);
    assert_eq!(fs::read(file).unwrap(), b"not what a relay writes");
}
