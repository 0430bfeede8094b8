//! A relay's real UDP port: its settings, and the native SDK's sealed datagrams.

use std::net::{IpAddr, UdpSocket};
use std::time::Duration;

use roomwire::{Config, Event, Join, Target};
use roomwire_protocol::udp::{ClientEnd, FromRelay};
use roomwire_protocol::{ClientMessage, DATAGRAMS, DatagramOffer, Message, Moment, RelayMessage};
use roomwire_relay::{Relay, StartError};
use roomwire_tests::{
    APP, Network, Note, OnNodes, PlayerId, Proxy, RawClient, Real, Sockets, World, wait_until,
};

use crate::datagrams::is_on_datagrams;
use crate::steady;
use crate::webtransport::{open, runtime};

pub fn until_path(world: &mut World<impl Network>, id: PlayerId, wanted: bool) {
    world.until(|world| is_on_datagrams(world, id) == (wanted, wanted));
}

/// Sends unreliable notes each way until one has arrived each way.
pub fn exchange(world: &mut World<impl Network>, a: PlayerId, b: PlayerId, number: u32) {
    world.until(|world| {
        for id in [a, b] {
            world[id].raise_unreliable(&Note(number)).unwrap();
        }
        [a, b].into_iter().all(|id| world[id].notes().contains(&number))
    });
}

fn pair(passes_udp: bool) -> (World<Real>, PlayerId, PlayerId, Proxy) {
    let mut world = World::real();
    let host = world.join(steady());
    let (guest, proxy) = world.add_behind_proxy();
    proxy.pass_udp(passes_udp);
    world.enter(guest, Join::existing("room")).unwrap();
    (world, host, guest, proxy)
}

/// Says hello with the capability, and returns what the welcome offers.
pub fn offered(raw: &mut RawClient) -> Option<DatagramOffer> {
    let mut hello = RawClient::hello();
    if let ClientMessage::Hello { capabilities, .. } = &mut hello {
        capabilities.push(DATAGRAMS.into());
    }
    raw.send(&hello);
    let Some(RelayMessage::Welcome { capabilities, datagrams, .. }) = raw.receive() else {
        panic!("no welcome came");
    };
    assert_eq!(capabilities == [DATAGRAMS], datagrams.is_some());
    datagrams.map(|offer| *offer)
}

/// Runs the calling test again in a network namespace of its own, and is true only in there. That
/// has nothing but a loopback device, with `addresses` added to it.
#[cfg(target_os = "linux")]
pub fn is_isolated(addresses: &[IpAddr]) -> bool {
    use std::process::Command;
    const MARK: &str = "ISOLATED_TEST";
    if std::env::var_os(MARK).is_some() {
        let ip =
            |words: &[&str]| assert!(Command::new("ip").args(words).status().unwrap().success());
        ip(&["link", "set", "lo", "up"]);
        for own in addresses.iter() {
            ip(&["address", "add", &own.to_string(), "dev", "lo"]);
        }
        return true;
    }
    let output = Command::new("unshare")
        .args(["--map-root-user", "--net"])
        .arg(std::env::current_exe().unwrap())
        .args(["--ignored", "--exact", std::thread::current().name().unwrap()])
        .env(MARK, "1")
        .output()
        .expect("unshare is installed");
    let [out, errors] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    assert!(out.contains("ok. 1 passed"), "{out}{errors}");
    false
}

pub fn probe(stay: u32) -> Vec<u8> {
    ClientMessage::Probe { stay, sent: 1 << 40, hears: true }.to_bytes().into()
}

/// A seated client that seals its own datagrams.
struct Sealer {
    raw: RawClient,
    end: ClientEnd,
    offer: DatagramOffer,
}

impl Sealer {
    fn join(world: &World<Real>) -> Self {
        let mut raw = world.raw();
        let offer = offered(&mut raw).unwrap();
        raw.join();
        Self { raw, end: ClientEnd::new(&offer.key), offer }
    }

    fn seal(&mut self, payload: &[u8]) -> Vec<u8> {
        self.end.seal(Moment::default(), payload, &mut [0; _]).unwrap().to_vec()
    }

    /// Probes from `socket` and answers the challenge, until an echo comes there.
    fn prove(&mut self, socket: &UdpSocket) {
        loop {
            socket.send(&self.seal(&probe(1))).unwrap();
            match self.end.open(Moment::default(), &mut receive(socket)).unwrap() {
                FromRelay::Challenge(token) => {
                    socket.send(self.end.respond(token, &mut [0; _]).unwrap()).unwrap();
                }
                FromRelay::Payload(_) => return,
                FromRelay::Closed => panic!("the path has ended"),
            }
        }
    }
}

fn socket_to(relay: &Relay) -> UdpSocket {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.connect(relay.addresses()[0]).unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
    socket
}

fn receive(socket: &UdpSocket) -> Vec<u8> {
    let mut buffer = [0; 2048];
    let len = socket.recv(&mut buffer).expect("a datagram comes");
    buffer[..len].to_vec()
}

/// All that has come so far.
fn drain(socket: &UdpSocket) -> Vec<usize> {
    socket.set_nonblocking(true).unwrap();
    std::iter::from_fn(|| socket.recv(&mut [0; 2048]).ok()).collect()
}

#[test]
fn datagrams_flow_both_ways_past_a_stalled_websocket() {
    let (mut world, host, guest, proxy) = pair(true);
    until_path(&mut world, guest, true);
    proxy.stall();
    exchange(&mut world, host, guest, 1);
    assert_eq!(world[guest].stats().reconnects, 0);
}

#[test]
fn with_udp_blocked_from_the_start_all_goes_by_websocket_until_it_opens() {
    let (mut world, host, guest, proxy) = pair(false);
    until_path(&mut world, host, true);
    exchange(&mut world, host, guest, 1);
    assert_eq!(is_on_datagrams(&world, guest), (false, false));
    assert_eq!(world[guest].stats().received.datagrams, 0);
    proxy.pass_udp(true);
    until_path(&mut world, guest, true);
}

#[test]
fn with_udp_cut_either_way_the_client_calls_the_relay_back_and_the_game_notices_nothing() {
    for (up, down) in [(false, false), (true, false), (false, true)] {
        let (mut world, host, guest, proxy) = pair(true);
        until_path(&mut world, guest, true);
        let logged = world[guest].log.len();
        let start = world.net.elapsed();
        let mut sent = 0;
        proxy.pass_udp_each_way(up, down);
        // 10 kB a second each way.
        world.until(|world| {
            while sent < (world.net.elapsed() - start).as_millis() / 10 {
                for id in [host, guest] {
                    world[id].raise_bytes_unreliable(7, vec![0; 100], Target::Others).unwrap();
                }
                sent += 1;
            }
            !world[guest].stats().on_datagrams
        });
        // The relay has read all that the client sent before this, and waits for no timer.
        world.ask(guest, |client| client.set_property("asked", true)).unwrap();
        assert_eq!(is_on_datagrams(&world, guest), (false, false), "up {up}, down {down}");
        exchange(&mut world, host, guest, 1);
        assert_eq!(world[guest].stats().reconnects, 0);
        assert!(world[guest].log[logged..].iter().all(|event| matches!(
            event,
            Event::Raised(_) | Event::ActorProperties { .. } | Event::Succeeded { .. }
        )));
    }
}

#[test]
fn a_client_whose_nat_gives_it_a_new_port_keeps_its_path() {
    let (mut world, host, guest, proxy) = pair(true);
    until_path(&mut world, guest, true);
    // With the WebSocket stalled, it could not ask for another.
    proxy.stall();
    proxy.rebind_udp();
    exchange(&mut world, host, guest, 1);
    assert_eq!(world[guest].stats().reconnects, 0);
}

#[test]
fn forged_replayed_reflected_and_cut_datagrams_are_counted_and_get_no_answer() {
    let world = World::real();
    let relay = &world.net.relay;
    let [own, other] = [(); 2].map(|()| socket_to(relay));
    let mut client = Sealer::join(&world);
    // Even before the path is open, a forgery does not use the offer up.
    let mut forged = client.seal(&probe(1));
    *forged.last_mut().unwrap() ^= 1;
    other.send(&forged).unwrap();
    client.prove(&own);
    let replayed = client.seal(&probe(1));
    own.send(&replayed).unwrap();
    let reflected = receive(&own);
    let cut = client.seal(&probe(1));
    let bad = [&forged, &replayed, &reflected, &cut[..cut.len() - 1], &cut[..20], &[4], &[0; 1400]];
    for datagram in bad {
        other.send(datagram).unwrap();
    }
    client.prove(&own);
    wait_until("all are counted", || relay.traffic().datagrams_dropped == 1 + bad.len() as u64);
    assert_eq!(drain(&other), [0; 0]);
}

#[test]
fn an_address_that_does_not_answer_its_challenge_gets_nothing_else() {
    let mut world = World::real();
    let host = world.join(steady());
    let [own, victim] = [(); 2].map(|()| socket_to(&world.net.relay));
    let mut client = Sealer::join(&world);
    client.prove(&own);
    let forged = client.seal(&probe(1));
    victim.send(&forged).unwrap();
    world.until(|world| {
        world[host].raise_bytes_unreliable(7, vec![0; 500], Target::Others).unwrap();
        victim.send(&client.seal(&probe(1))).unwrap();
        receive(&own).len() > 500
    });
    let sizes = drain(&victim);
    assert!(!sizes.is_empty() && sizes.iter().all(|&size| size <= forged.len()), "{sizes:?}");
}

#[test]
fn a_sealed_path_uses_its_key_up_and_ends_with_its_websocket() {
    let world = World::real();
    let socket = socket_to(&world.net.relay);
    let mut client = Sealer::join(&world);
    client.prove(&socket);
    assert!(open(&runtime(), &world.net.relay, &client.offer).is_none());
    client.raw.send(&ClientMessage::Leave {});
    client.raw.find(|message| matches!(message, RelayMessage::Left {}).then_some(()));
    drop(client.raw);
    while client.end.open(Moment::default(), &mut receive(&socket)) != Some(FromRelay::Closed) {}
    wait_until("its memory is back", || world.usage().memory == 0);
}

#[test]
fn a_resume_sets_the_path_up_again() {
    let (mut world, host, guest, proxy) = pair(true);
    until_path(&mut world, guest, true);
    proxy.cut();
    world.until_event(guest, |event| *event == Event::Resumed);
    until_path(&mut world, guest, true);
    proxy.stall();
    exchange(&mut world, host, guest, 1);
}

#[test]
#[ignore = "needs redis-server"]
fn a_redirect_and_a_rooms_move_to_another_node_set_the_path_up_again() {
    let mut world = World::cluster(2);
    let ids = [0, 1].map(|node| world.add_at(node));
    let flies = |world: &mut World<_>| ids.iter().all(|&id| world[id].stats().on_datagrams);
    for id in ids {
        world.enter(id, Join::or_create("room").options(steady())).unwrap();
    }
    world.until(flies);
    let home = world.net.relays.iter().position(|relay| relay.usage().rooms == 1).unwrap();
    world.net.relays.remove(home).stop().unwrap();
    for id in ids {
        _ = world.until_event(id, |event| *event == Event::Resumed);
    }
    world.until(flies);
    exchange(&mut world, ids[0], ids[1], 1);
}

#[test]
#[cfg(not(target_os = "macos"))]
fn a_public_address_leads_datagrams_around_a_proxy() {
    let port = Relay::start("127.0.0.1:0").unwrap().addresses()[0].port();
    // A loopback address of its own, where no other test takes the number meanwhile.
    let mut config = roomwire_relay::Config::default().listen(format!("127.0.0.3:{port}"));
    config.datagrams.public_address = Some(format!("127.0.0.3:{port}"));
    let mut world = World::new(Real::start(config));
    let (guest, _proxy) = world.add_behind_proxy();
    world.enter(guest, Join::create("room")).unwrap();
    until_path(&mut world, guest, true);
}

#[test]
fn a_public_address_that_nobody_could_reach_is_refused_by_name() {
    for address in ["example.org", "0.0.0.0:1", "udp://example.org:1", "example.org:0", ":1"] {
        let mut config = roomwire_relay::Config::default();
        config.datagrams.public_address = Some(address.into());
        let Err(StartError::Setting { name, .. }) = config.check() else { panic!("{address}") };
        assert_eq!(name, "datagrams.public_address");
    }
}

#[test]
fn a_relay_with_datagrams_off_offers_none_and_leaves_the_port_alone() {
    let mut config = roomwire_relay::Config::default().listen("127.0.0.1:0");
    config.datagrams.enabled = false;
    let is_alone = |_| {
        let relay = Relay::start_with(config.clone()).unwrap();
        assert_eq!(offered(&mut RawClient::open(relay.addresses()[0])), None);
        UdpSocket::bind(relay.addresses()[0]).is_ok()
    };
    // Another test may have that number on UDP.
    assert!((0..5).any(is_alone));
}

#[test]
fn a_client_with_datagrams_off_sends_none() {
    let mut world = World::real();
    let host = world.join(steady());
    let guest = world.add_with(world.config().datagrams(false));
    world.enter(guest, Join::existing("room")).unwrap();
    until_path(&mut world, host, true);
    exchange(&mut world, host, guest, 1);
    assert_eq!(world[guest].stats().sent.datagrams, 0);
}

#[test]
fn a_relay_whose_udp_port_is_taken_starts_and_takes_it_once_it_is_free() {
    let start = |_| {
        let taken = UdpSocket::bind("127.0.0.1:0").unwrap();
        Relay::start(&taken.local_addr().unwrap().to_string()).ok().map(|relay| (relay, taken))
    };
    let (relay, taken) = (0..5).find_map(start).expect("one such number is free on TCP");
    let offer = || offered(&mut RawClient::open(relay.addresses()[0]));
    assert_eq!(offer(), None);
    drop(taken);
    wait_until("it offers datagrams", || offer().is_some());
}

#[test]
fn an_address_that_is_added_later_has_datagrams_too() {
    let mut world = World::real();
    let address = world.net.relay.listen("127.0.0.1:0").unwrap();
    let id = world.add_with(Config::new(address.to_string(), APP));
    world.enter(id, Join::create("room")).unwrap();
    until_path(&mut world, id, true);
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs ip, and leave to unshare the network"]
fn a_wildcard_that_replaces_a_loopback_listener_takes_over_its_datagrams() {
    let outside = IpAddr::from([192, 0, 2, 1]);
    if !is_isolated(&[outside]) {
        return;
    }
    let mut world = World::real();
    let host = world.join(steady());
    let port = world.net.relay.addresses()[0].port();
    until_path(&mut world, host, true);
    let wildcard = world.net.relay.listen(&format!("0.0.0.0:{port}")).unwrap();
    assert_eq!(world.net.relay.addresses(), [wildcard]);
    let guest = world.add_with(Config::new(format!("{outside}:{port}"), APP));
    world.enter(guest, Join::existing("room")).unwrap();
    for id in [guest, host] {
        until_path(&mut world, id, true);
    }
    exchange(&mut world, host, guest, 1);
    assert_eq!(world[host].stats().reconnects, 0);
}
