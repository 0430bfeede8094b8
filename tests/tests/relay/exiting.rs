//! What a game sends just before its process ends.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use roomwire::{Client, Config, Event, LeaveReason, State, Target};
use roomwire_tests::{APP, Note, PlayerId, Proxy, Real, World, wait_until};

use crate::child::{self, Child};
use crate::{ms, steady};

/// Together they are more than a stalled link's buffers hold.
const LAST_EVENTS: usize = 50;

fn raise_last_events(client: &mut Client) {
    for _ in 0..LAST_EVENTS {
        client.raise_bytes(2, vec![0; 60_000], Target::Others, None).unwrap();
    }
}

/// It says hello once it has joined, waits for the file `go` in the folder `SIGNALS`, and makes the
/// file `dropped` there once its client is gone.
#[test]
#[ignore = "other tests run it as a process"]
fn a_game_that_raises_and_returns() {
    let Some(url) = child::argument() else { return };
    let signals = PathBuf::from(std::env::var("SIGNALS").unwrap());
    let mut client = Client::connect(Config::new(url, APP)).unwrap();
    client.join("room").unwrap();
    client.raise(&Note(0)).unwrap();
    wait_until("it is told to go", || {
        client.update();
        signals.join("go").exists()
    });
    raise_last_events(&mut client);
    drop(client);
    fs::write(signals.join("dropped"), "").unwrap();
    child::report("dropped");
}

/// A host, and a game whose client has been dropped while nothing got through to the relay.
fn dropped_behind_a_stall(world: &mut World<Real>) -> (PlayerId, Child, Proxy) {
    let host = world.join(steady());
    let proxy = Proxy::start(world.net.relay.addresses()[0]);
    let signals = tempfile::tempdir().unwrap();
    let variables = [("SIGNALS", signals.path().to_str().unwrap())];
    let game = Child::start("exiting::a_game_that_raises_and_returns", &proxy.url(), &variables);
    world.until(|world| world[host].notes() == [0]);
    world[host].log.clear();
    proxy.stall();
    fs::write(signals.path().join("go"), "").unwrap();
    world.until(|_| signals.path().join("dropped").exists());
    (host, game, proxy)
}

fn fast_world() -> World<Real> {
    World::real_with(|limits| limits.client.bytes_per_second = 1 << 30)
}

#[test]
fn what_is_raised_before_main_returns_arrives_over_a_slow_link() {
    let mut world = fast_world();
    let (host, game, proxy) = dropped_behind_a_stall(&mut world);
    let end = Instant::now() + ms(200);
    world.until(|_| Instant::now() > end);
    proxy.heal();
    world.until_event(host, |event| {
        matches!(
            event,
            Event::ActorLeft { reason: LeaveReason::Left, .. } | Event::ActorInactive { .. }
        )
    });
    assert_eq!(world[host].raised().count(), LAST_EVENTS);
    assert_eq!(game.finish(), "dropped");
}

#[test]
fn a_dead_link_holds_the_exit_only_briefly() {
    let mut world = fast_world();
    let (_, mut game, _proxy) = dropped_behind_a_stall(&mut world);
    let waited = world.until(|_| game.has_exited());
    assert!(waited < Duration::from_millis(4500), "{waited:?}");
}

#[test]
fn dropping_a_client_on_a_blocked_link_holds_up_no_frame() {
    let mut world = fast_world();
    world.join(steady());
    let mut quickest = Duration::MAX;
    // The best of a few, as the machine may be busy.
    for _ in 0..5 {
        let proxy = Proxy::start(world.net.relay.addresses()[0]);
        let mut client = Client::connect(Config::new(proxy.url(), APP)).unwrap();
        client.join("room").unwrap();
        wait_until("it has joined", || {
            client.update();
            client.state() == State::InRoom
        });
        proxy.stall();
        raise_last_events(&mut client);
        let start = Instant::now();
        drop(client);
        quickest = quickest.min(start.elapsed());
    }
    assert!(quickest < ms(50), "{quickest:?}");
}

#[test]
#[ignore = "other tests run it as a process"]
fn a_program_that_never_updates() {
    let Some(url) = child::argument() else { return };
    let mut client = Client::connect(Config::new(url, APP)).unwrap();
    client.join("room").unwrap();
    client.raise(&Note(1)).unwrap();
    client.raise(&Note(2)).unwrap();
    drop(client);
    child::report("dropped");
}

#[test]
fn what_is_raised_before_the_client_has_connected_arrives() {
    let mut world = World::real();
    let host = world.join(steady());
    let url = world.net.relay.url().to_string();
    let program = Child::start("exiting::a_program_that_never_updates", &url, &[]);
    assert_eq!(program.finish(), "dropped");
    world.until_event(host, |event| {
        matches!(event, Event::ActorLeft { reason: LeaveReason::Left, .. })
    });
    assert_eq!(world[host].notes(), [1, 2]);
}

#[test]
fn a_relay_that_never_answers_holds_the_exit_only_briefly() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = silent.local_addr().unwrap().to_string();
    let start = Instant::now();
    let program = Child::start("exiting::a_program_that_never_updates", &url, &[]);
    assert_eq!(program.finish(), "dropped");
    assert!(start.elapsed() < Duration::from_millis(4500), "{:?}", start.elapsed());
}

#[test]
fn a_client_that_is_dropped_while_it_reconnects_delivers_and_loses_nothing() {
    let mut world = World::real();
    let [host, guest] = world.party(roomwire::RoomOptions::turn_based());
    let ticket = world[guest].mirror().ticket().clone();
    world[guest].suspend();
    world.ask(host, |client| client.raise(&Note(1))).unwrap();
    world[guest].raise(&Note(2)).unwrap();
    world[guest].reconnect_now();
    world.remove(guest);
    world.until(|world| world[host].notes() == [2]);

    let again = world.add();
    world.ask(again, |client| client.reclaim(ticket)).unwrap();
    world.settle();
    assert_eq!(world[again].notes(), [1]);
}
