//! One relay process after another, under running games.

use std::fs;

use roomwire::{ActorId, ErrorCode, Event, State};
use roomwire_tests::{Note, Player, PlayerId};

use crate::files::Folder;
use crate::process::{BINARY, FREE_PORT, Process, command, run};
use crate::stage::{Stage, on_free_ports, steady};

const PLAYERS: usize = 200;
const SEATS: usize = 8;

fn resumes(player: &Player) -> usize {
    player.count(|event| matches!(event, Event::Resumed))
}

struct Match {
    stage: Stage,
    players: Vec<PlayerId>,
    sent: u32,
}

impl Match {
    /// Every player raises its next number each frame, connected or not.
    fn play_until(&mut self, mut done: impl FnMut(&mut Stage, &[PlayerId]) -> bool) {
        roomwire_tests::wait_until("the match gets there", || {
            for &player in &self.players {
                self.stage.world[player].raise(&Note(self.sent)).unwrap();
            }
            self.sent += 1;
            (0..5).for_each(|_| self.stage.world.step());
            done(&mut self.stage, &self.players)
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
    let mut stage = Stage::start(&flags);
    let players: Vec<_> = (0..PLAYERS).map(|_| stage.world.add()).collect();
    for (index, &player) in players.iter().enumerate() {
        stage.world[player].join_or_create(&format!("room-{}", index / SEATS), steady()).unwrap();
    }
    let is_full = |player: &Player| player.room().is_some_and(|room| room.actors().len() == SEATS);
    stage.world.until(|world| players.iter().all(|&player| is_full(&world[player])));

    let mut game = Match { stage, players, sent: 0 };
    for (restarts, signal) in (1..).zip(["TERM", "INT"]) {
        game.play_frames(20);
        game.stage.relay.signal(signal);
        game.play_until(|stage, _| stage.relay.child.try_wait().unwrap().is_some());
        assert!(game.stage.relay.exit().success());
        game.play_frames(5);
        game.stage.start_next(&flags);
        game.play_until(|stage, players| {
            players.iter().all(|&player| resumes(&stage.world[player]) >= restarts)
        });
    }
    game.play_frames(20);
    game.stage.world.settle();

    for &id in &game.players {
        let player = &game.stage.world[id];
        assert_eq!((player.state(), player.stats().resyncs), (State::InRoom, 0));
        for sender in (1..=SEATS as u32).map(ActorId).filter(|&sender| sender != player.actor()) {
            let notes = player.raised().filter(|raised| raised.sender == sender);
            let numbers = notes.map(|raised| raised.decode::<Note>().unwrap().0);
            assert!(numbers.eq(0..game.sent), "actor {sender} to {id:?}, of {}", game.sent);
        }
    }
}

#[test]
fn a_save_that_fails_is_reported_exits_with_one_and_leaves_no_half_file() {
    let folder = Folder::new();
    let flags = ["--state-dir", &folder.path("state")];
    // A limit on the size of files stands in for a full disk.
    let mut command = command("sh");
    command.args(["-c", "trap '' XFSZ; ulimit -f 1 && exec \"$0\" \"$@\"", BINARY]);
    let mut stage = Stage::around(Process::spawn(on_free_ports(&mut command).args(flags)));
    let player = stage.seat("den");
    stage.world[player].set_room_property("map", "x".repeat(10_000)).unwrap();
    stage.world.settle();
    stage.relay.signal("TERM");
    stage.relay.finish().failed(&["cannot save the rooms", "rooms.saved"]);
    assert_eq!(
        fs::read_dir(flags[1]).unwrap().map(|file| file.unwrap().file_name()).collect::<Vec<_>>(),
        ["lock"]
    );
    stage.start_next(&flags);
    assert_eq!(stage.world.until_disconnect(player), ErrorCode::RoomGone);
}

#[test]
fn after_a_crash_clients_are_told_that_their_room_is_gone_and_no_older_save_comes_back() {
    let folder = Folder::new();
    let flags = ["--state-dir", &folder.path("state")];
    let mut stage = Stage::start(&flags);
    let player = stage.seat("den");
    stage.world.settle();
    stage.relay.signal("TERM");
    assert!(stage.relay.exit().success());
    stage.start_next(&flags);
    stage.world.until(|world| resumes(&world[player]) == 1);

    stage.relay.signal("KILL");
    stage.relay.exit();
    stage.start_next(&flags);
    assert_eq!(stage.world.until_disconnect(player), ErrorCode::RoomGone);
}

#[test]
fn a_relay_that_starts_while_the_last_one_drains_gets_its_rooms_and_both_ports() {
    let folder = Folder::new();
    let (state, admin) = (folder.path("state"), crate::process::own_port());
    let mut stage = Stage::start(&["--state-dir", &state, "--drain", "500ms", "--admin", &admin]);
    let player = stage.seat("den");
    stage.world.settle();
    stage.relay.signal("TERM");
    let (game, admin) = (stage.game.to_string(), stage.admin.to_string());
    let next = Stage::around(Process::start(&[
        "--listen",
        &game,
        "--admin",
        &admin,
        "--state-dir",
        &state,
    ]));
    assert_eq!(next.admin, stage.admin);
    stage.world.until(|world| resumes(&world[player]) == 1);
}

#[test]
fn a_damaged_file_stops_the_start_and_is_named_and_kept() {
    let folder = Folder::new();
    let file = folder.write("state/rooms.saved", "not what a relay writes");
    run(&["--listen", FREE_PORT, "--state-dir", &folder.path("state")]).failed(&[&file, "damaged"]);
    assert_eq!(fs::read(file).unwrap(), b"not what a relay writes");
}
