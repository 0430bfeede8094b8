//! The WebTransport sessions that browsers open on a relay's UDP port.

use std::net::{IpAddr, Ipv4Addr, SocketAddr, UdpSocket};
use std::time::Duration;

use roomwire::Target;
use roomwire_protocol::{ClientMessage, DatagramOffer, Message, Secret};
use roomwire_relay::Relay;
use roomwire_tests::{Network, Sockets, World, wait_until};
use tokio::runtime::{Builder, Runtime};
use wtransport::{ClientConfig, Connection, Endpoint, quinn};

use crate::steady;
use crate::udp::{exchange, offered, probe, until_path};

pub fn runtime() -> Runtime {
    Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap()
}

pub fn open(runtime: &Runtime, relay: &Relay, offer: &DatagramOffer) -> Option<Connection> {
    open_at(runtime, relay.addresses()[0], offer)
}

fn open_at(runtime: &Runtime, address: SocketAddr, offer: &DatagramOffer) -> Option<Connection> {
    let hash: [u8; 32] = offer.certificate[..].try_into().unwrap();
    let config = ClientConfig::builder()
        .with_bind_address(([127, 0, 0, 1], 0).into())
        .with_server_certificate_hashes([hash.into()])
        .keep_alive_interval(Some(Duration::from_secs(1)))
        .build();
    let url = format!("https://{address}{}", offer.path());
    runtime.block_on(async { Endpoint::client(config).unwrap().connect(url).await.ok() })
}

/// Makes a QUIC connection from `own`, and presents no key.
fn knock(
    runtime: &Runtime,
    relay: &Relay,
    offer: &DatagramOffer,
    own: IpAddr,
) -> Option<quinn::Connection> {
    let hash: [u8; 32] = offer.certificate[..].try_into().unwrap();
    let config = ClientConfig::builder()
        .with_bind_address((own, 0).into())
        .with_server_certificate_hashes([hash.into()])
        .keep_alive_interval(Some(Duration::from_secs(1)))
        .build();
    runtime.block_on(async {
        let endpoint = quinn::Endpoint::client((own, 0).into()).unwrap();
        let config = config.quic_config().clone();
        endpoint.connect_with(config, relay.addresses()[0], "relay").unwrap().await.ok()
    })
}

fn until_closed(connection: &Connection) {
    wait_until("the path is closed", || connection.quic_connection().close_reason().is_some());
}

#[test]
fn forged_and_replayed_packets_of_a_webtransport_session_are_counted() {
    let world = World::real();
    let relay = &world.net.relay;
    let runtime = runtime();
    let mut raw = world.raw();
    let offer = offered(&mut raw).unwrap();
    // The session goes through this socket, which keeps the client's last packet.
    let between = UdpSocket::bind("127.0.0.1:0").unwrap();
    between.set_read_timeout(Some(Duration::from_millis(10))).unwrap();
    let (address, target) = (between.local_addr().unwrap(), relay.addresses()[0]);
    let (mut client, mut last, mut buffer) = (None, Vec::new(), [0; 2048]);
    let _path = std::thread::scope(|scope| {
        let opening = scope.spawn(|| open_at(&runtime, address, &offer).unwrap());
        while !opening.is_finished() {
            let Ok((len, from)) = between.recv_from(&mut buffer) else { continue };
            if from != target {
                (client, last) = (Some(from), buffer[..len].to_vec());
            }
            let to = if from == target { client.unwrap() } else { target };
            between.send_to(&buffer[..len], to).unwrap();
        }
        opening.join().unwrap()
    });
    let mut forged = last.clone();
    *forged.last_mut().unwrap() ^= 1;
    let before = relay.traffic().datagrams_dropped;
    for _ in 0..20 {
        between.send_to(&last, target).unwrap();
        between.send_to(&forged, target).unwrap();
    }
    wait_until("all are counted", || relay.traffic().datagrams_dropped >= before + 40);
}

#[test]
fn a_webtransport_client_as_released_plays_with_a_native_one() {
    let mut world = World::real();
    let host = world.join(steady());
    until_path(&mut world, host, true);
    let runtime = runtime();
    let mut raw = world.raw();
    let path = open(&runtime, &world.net.relay, &offered(&mut raw).unwrap()).unwrap();
    raw.join();
    let mut sequence = 0;
    let mut has_heard = false;
    world.until(|world| {
        sequence += 1;
        let (target, payload) = Default::default();
        let datagram = [
            ClientMessage::Datagram { stay: 1, first: sequence.into() },
            ClientMessage::RaiseUnreliable { code: 7, target, time: None, sequence, payload },
        ];
        path.send_datagram(probe(1)).unwrap();
        path.send_datagram(datagram.map(|message| message.to_bytes()).concat()).unwrap();
        world[host].raise_bytes_unreliable(7, vec![b'x'; 500], Target::Others).unwrap();
        let next = || tokio::time::timeout(Duration::from_millis(50), path.receive_datagram());
        while let Ok(datagram) = runtime.block_on(async { next().await }) {
            has_heard |= datagram.unwrap().ends_with(&[b'x'; 500]);
        }
        has_heard && world[host].raised().count() > 0
    });
}

#[test]
fn a_key_opens_one_path_once_and_the_path_ends_with_its_websocket() {
    let world = World::real();
    let runtime = runtime();
    let relay = &world.net.relay;
    let mut raw = world.raw();
    let offer = offered(&mut raw).unwrap();
    assert!(
        open(&runtime, relay, &DatagramOffer { key: Secret([7; 16]), ..offer.clone() }).is_none()
    );
    let path = open(&runtime, relay, &offer).unwrap();
    assert!(open(&runtime, relay, &offer).is_none());
    assert!(world.usage().memory > 40_000);
    drop(raw);
    until_closed(&path);
    wait_until("its memory is back", || world.usage().memory == 0);
}

#[test]
fn a_relay_that_is_short_of_memory_opens_no_path() {
    let world = World::real_with(|limits| limits.memory = 400 << 10);
    let runtime = runtime();
    let mut raws: Vec<_> = (0..6).map(|_| world.raw()).collect();
    let offers: Vec<_> = raws.iter_mut().map(|raw| offered(raw).unwrap()).collect();
    let paths: Vec<_> =
        offers.iter().filter_map(|offer| open(&runtime, &world.net.relay, offer)).collect();
    assert_eq!(paths.len(), 3);
}

#[test]
fn paths_are_given_back_before_they_cost_anyone_a_seat() {
    const MEMORY: usize = 2 << 20;
    let mut world = World::real_with(|limits| limits.memory = MEMORY);
    let ids: [_; 2] = world.party(steady());
    let runtime = runtime();
    let mut raws: Vec<_> = (0..12).map(|_| world.raw()).collect();
    let paths: Vec<_> = (raws.iter_mut())
        .map(|raw| open(&runtime, &world.net.relay, &offered(raw).unwrap()).unwrap())
        .collect();
    // With twelve paths, this much would be past the 60% from which seats are refused.
    for key in 0..24 {
        let value = "x".repeat(30_000);
        world.ask(ids[0], |client| client.set_room_property(&key.to_string(), value)).unwrap();
        // A path is looked at when it brings something, as a game's does several times a second.
        for path in &paths {
            let _ = path.send_datagram(probe(0));
        }
        world.until(|world| world.usage().memory < MEMORY / 2);
    }
    assert_eq!(world.usage().connections, 14);
    world.join(steady());
    exchange(&mut world, ids[0], ids[1], 1);
    assert!(ids.into_iter().all(|id| world[id].stats().reconnects == 0));
}

#[test]
fn connections_with_no_key_are_capped_and_one_that_ends_makes_room() {
    let world = World::real_with(|limits| limits.handshake = Duration::from_secs(600));
    let runtime = runtime();
    let offer = offered(&mut world.raw()).unwrap();
    let knock = || knock(&runtime, &world.net.relay, &offer, Ipv4Addr::LOCALHOST.into());
    // The test process's own descriptors: each connection has a socket.
    rlimit::increase_nofile_limit(4096).unwrap();
    let held: Vec<_> = (0..300).map_while(|_| knock()).collect();
    assert_eq!(held.len(), 256);
    held[0].close(0u8.into(), b"");
    wait_until("there is room again", || knock().is_some());
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs ip, and leave to unshare the network"]
fn connections_with_no_key_are_capped_for_each_address() {
    let addresses = [1, 2].map(|last| IpAddr::from([192, 0, 2, last]));
    if !crate::udp::is_isolated(&addresses) {
        return;
    }
    let world = World::real_with(|limits| limits.handshake = Duration::from_secs(600));
    let runtime = runtime();
    let offer = offered(&mut world.raw()).unwrap();
    let held = addresses.map(|own| {
        Vec::from_iter((0..40).map_while(|_| knock(&runtime, &world.net.relay, &offer, own)))
    });
    assert_eq!(held.each_ref().map(Vec::len), [32, 32]);
}

#[test]
fn a_connection_that_presents_no_key_is_closed_in_the_time_of_a_handshake() {
    let world = World::real_with(|limits| limits.handshake = Duration::from_secs(2));
    let runtime = runtime();
    let offer = offered(&mut world.raw()).unwrap();
    let quic = knock(&runtime, &world.net.relay, &offer, Ipv4Addr::LOCALHOST.into()).unwrap();
    wait_until("it is closed", || quic.close_reason().is_some());
    wait_until("its memory is back", || world.usage().memory == 0);
}

#[test]
fn a_flood_of_datagrams_is_held_to_the_rate_and_costs_the_path_but_not_the_seat() {
    let mut world = World::real_with(|limits| limits.client.messages_per_second = 100);
    let host = world.join(steady());
    let runtime = runtime();
    let mut raw = world.raw();
    let path = open(&runtime, &world.net.relay, &offered(&mut raw).unwrap()).unwrap();
    let (actor, _) = raw.join();
    world.settle();
    let mut sequence = 0;
    let start = world.net.elapsed();
    world.until(|_| {
        for _ in 0..50 {
            sequence += 1;
            let target = Default::default();
            let payload = Default::default();
            let datagram = [
                ClientMessage::Datagram { stay: 1, first: sequence.into() },
                ClientMessage::RaiseUnreliable { code: 7, target, time: None, sequence, payload },
                ClientMessage::Leave {},
            ];
            let _ = path.send_datagram(datagram.map(|message| message.to_bytes()).concat());
            let _ = path.send_datagram([0xc1, 0xc1]);
        }
        path.quic_connection().close_reason().is_some()
    });
    world.settle();
    let heard = world[host].raised().count();
    let time = world.net.elapsed() - start;
    // The burst of 200 messages is half events. After it, each datagram's first may get through.
    assert!(
        heard > 50 && heard as f64 <= 101.0 + 100.0 * time.as_secs_f64(),
        "{heard} in {time:?}"
    );
    assert!(world.report().actors.contains_key(&actor));
}
