//! The client's own life: connecting, waking and stopping.

use std::net::TcpListener;
use std::sync::{Arc, mpsc};

use roomwire::{Client, Config, ErrorCode, Event, Join, RoomOptions, State};
use roomwire_relay::Relay;
use roomwire_tests::{APP, Note, Proxy, World};

use crate::{ms, secs, steady};

/// A port that refuses connections for as long as the socket is kept.
fn deaf_port() -> (tokio::net::TcpSocket, String) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = socket.local_addr().unwrap().to_string();
    (socket, address)
}

#[test]
fn a_first_connection_fails_with_its_cause_and_so_do_the_requests_behind_it() {
    let mut world = World::real();
    let (_socket, deaf) = deaf_port();
    let mute = TcpListener::bind("127.0.0.1:0").unwrap();
    let slamming = Proxy::start(world.net.relay.addresses()[0]);
    slamming.outage();
    for (config, code) in [
        (Config::new(&deaf, APP), ErrorCode::ConnectionRefused),
        (
            Config::new(mute.local_addr().unwrap().to_string(), APP).connect_timeout(ms(200)),
            ErrorCode::Timeout,
        ),
        (Config::new(slamming.url(), APP), ErrorCode::LinkLost),
        // A label this long is refused by the resolver itself, with no query.
        (Config::new("x".repeat(300), APP), ErrorCode::NameNotFound),
    ] {
        let id = world.add_with(config);
        let join = world[id].join("room").unwrap();
        let note = world[id].raise(&Note(1)).unwrap();
        assert_eq!(world[id].state(), State::Connecting, "no call has waited for the network");
        assert_eq!(world.until_disconnect(id), code);
        assert_eq!(
            (world.result(id, join), world.result(id, note)),
            (Err(code), Err(ErrorCode::NotInRoom))
        );
    }
}

#[test]
fn a_game_may_load_between_connecting_and_its_first_update_even_on_a_conditioned_link() {
    let mut world = World::simulated();
    let id = world.add_with(world.config().link(roomwire::LinkConditions::CELLULAR));
    world[id].frozen = true;
    world.run_for(secs(30));
    world[id].frozen = false;
    assert_eq!((world.enter(id, Join::create("room")), world[id].stats().reconnects), (Ok(()), 0));
}

#[test]
fn a_join_after_a_disconnect_dials_without_waiting_for_an_update() {
    let mut world = World::simulated();
    let [master, guest] = world.party(steady());
    world[master].kick(roomwire::ActorId(2)).unwrap();
    world.until_disconnect(guest);
    world[guest].frozen = true;
    world[guest].join("room").unwrap();
    world.until(|world| world.net.dials().len() == 3);
}

#[test]
fn the_next_relay_is_tried_when_one_is_down() {
    let mut world = World::real();
    let (_socket, deaf) = deaf_port();
    let id = world.add_with(Config::new(deaf, APP).or_relay(world.net.relay.url()));
    assert_eq!(world.enter(id, Join::create("room")), Ok(()));
}

#[tokio::test]
async fn the_sdk_and_an_embedded_relay_start_and_stop_inside_tokio() {
    let mut world = World::real();
    let [a, b] = world.party(steady());
    world[a].raise(&Note(1)).unwrap();
    world.settle();
    assert_eq!(world[b].notes(), [1]);
}

#[test]
fn dropping_an_embedded_relay_tells_its_clients_and_frees_its_port() {
    let relay = Relay::start("127.0.0.1:0").unwrap();
    let address = relay.addresses()[0];
    let busy = Relay::start(&address.to_string()).unwrap_err().to_string();
    assert!(busy.contains(&address.to_string()) && busy.contains("choose another"), "{busy}");

    let mut world = World::real();
    let [seated, idle] = [0; 2].map(|_| world.add_with(Config::new(relay.url(), APP)));
    world.enter(seated, Join::create("room")).unwrap();
    world.until(|world| world[idle].state() == State::Connected);
    let hub = Arc::downgrade(relay.hub());
    drop(relay);
    for id in [seated, idle] {
        assert_eq!(world.until_disconnect(id), ErrorCode::Shutdown);
        assert_eq!(world[id].count(|event| matches!(event, Event::Reconnecting { .. })), 0);
    }
    assert!(hub.upgrade().is_none(), "its tasks, and so its listeners, are gone");
}

#[test]
fn dropping_a_client_sends_what_it_had_queued_and_frees_the_seat() {
    let mut world = World::real();
    let [host, guest] = world.party(RoomOptions::turn_based().keep_seat_on_drop(false));
    for number in 0..100 {
        world[guest].raise(&Note(number)).unwrap();
    }
    world.remove(guest);
    world.until(|world| world[host].mirror().actors().len() == 1);
    assert_eq!(world[host].notes(), (0..100).collect::<Vec<_>>());
}

#[test]
fn a_program_with_no_frame_loop_is_woken_for_messages_and_for_heartbeats() {
    let mut world = World::real();
    let host = world.join(steady());
    let (wake, woken) = mpsc::sync_channel(1);
    let mut client =
        Client::connect(world.config().on_wake(move || _ = wake.try_send(()))).unwrap();
    client.join("room").unwrap();
    let mut run_until = |done: &dyn Fn(&Client, &[Event]) -> bool| loop {
        woken.recv_timeout(secs(60)).unwrap();
        let events = client.update();
        if done(&client, &events) {
            break;
        }
    };
    run_until(&|client, _| client.state() == State::InRoom);
    world.ask(host, |client| client.raise(&Note(1))).unwrap();
    run_until(&|_, events| events.iter().any(|event| matches!(event, Event::Raised(_))));
    // Nothing else is sent to it now, so only its own timer can make it ping.
    run_until(&|client, _| client.stats().sent.messages > 10);
    assert_eq!((client.state(), world.usage().actors), (State::InRoom, 2));
}
