//! What the game port does besides plain WebSockets: TLS, origins, proxies, checks and files.

use std::fs;
use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::path::Path;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use roomwire::{Client, ErrorCode, Join, Target};
use roomwire_relay::{Config, Relay, Tls};
use roomwire_tests::{APP, Note, RawClient, Real, World, wait_until};
use tempfile::tempdir;

use crate::{secs, steady};

/// Writes a certificate for `host` from a new authority, and returns that authority's.
pub fn issue(folder: &Path, host: &str) -> String {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let authority = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let certificate = CertificateParams::new([host.into()]).unwrap().signed_by(&key, &authority);
    fs::write(folder.join("cert.pem"), certificate.unwrap().pem()).unwrap();
    fs::write(folder.join("key.pem"), key.serialize_pem()).unwrap();
    authority.pem()
}

fn with_tls(folder: &Path) -> Config {
    let mut config = Config::default();
    config.tls = Some(Tls::new(folder.join("cert.pem"), folder.join("key.pem")));
    config
}

fn try_join(world: &mut World<Real>, config: roomwire::Config) -> Result<(), ErrorCode> {
    let id = world.add_with(config);
    world.enter(id, Join::or_create("room").options(steady()))
}

/// The whole answer to a plain request.
fn get(address: SocketAddr, path: &str) -> String {
    let mut stream = TcpStream::connect(address).unwrap();
    write!(stream, "GET {path} HTTP/1.1\r\nHost: relay\r\n\r\n").unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).unwrap();
    answer
}

#[test]
fn megabytes_cross_tls_intact_to_a_reader_that_pauses() {
    let folder = tempdir().unwrap();
    let authority = issue(folder.path(), "127.0.0.1");
    let mut world = World::new(Real::start(with_tls(folder.path())));
    let [a, b] = [(); 2].map(|()| world.add_with(world.config().trust(authority.clone())));
    for id in [a, b] {
        assert_eq!(world.enter(id, Join::or_create("room").options(steady())), Ok(()));
    }
    let payload = |number: u8| Vec::from_iter((0..60_000).map(|at| number ^ at as u8));
    world[b].frozen = true;
    (0..50).for_each(|n| _ = world[a].raise_bytes(5, payload(n), Target::Others, None).unwrap());
    world.settle();
    world[b].frozen = false;
    world.until(|world| world[b].raised().count() == 50);
    assert!(world[b].raised().zip(0..).all(|(raised, n)| raised.payload() == payload(n)));
}

#[test]
fn a_certificate_that_is_not_to_be_trusted_says_so() {
    let folder = tempdir().unwrap();
    let other = issue(folder.path(), "127.0.0.1");
    let authority = issue(folder.path(), "relay.example");
    let mut world = World::new(Real::start(with_tls(folder.path())));
    for config in [world.config(), world.config().trust(other), world.config().trust(authority)] {
        assert_eq!(try_join(&mut world, config), Err(ErrorCode::Certificate));
    }
    let pinned = world.config().trust(fs::read(folder.path().join("cert.pem")).unwrap());
    assert_eq!(try_join(&mut world, pinned), Ok(()));
    assert!(Client::connect(world.config().trust("no PEM")).is_err());
}

#[test]
fn the_wrong_scheme_is_named_either_way() {
    let folder = tempdir().unwrap();
    issue(folder.path(), "127.0.0.1");
    for (config, scheme, remedy) in
        [(with_tls(folder.path()), "ws", "wss://"), (Config::default(), "wss", "use ws://")]
    {
        let mut world = World::new(Real::start(config));
        let address = world.net.relay.addresses()[0];
        let id = world.add_with(roomwire::Config::new(format!("{scheme}://{address}"), APP));
        world.until_disconnect(id);
        assert!(world[id].disconnect().unwrap().message.contains(remedy), "{:?}", world[id].log);
        assert!(get(address, "/healthz").starts_with("HTTP/1.1 200"));
    }
}

#[test]
fn a_renewed_certificate_is_served_without_a_restart() {
    let folder = tempdir().unwrap();
    let old = issue(folder.path(), "127.0.0.1");
    let mut world = World::new(Real::start(with_tls(folder.path())));
    let early = world.add_with(world.config().trust(old));
    assert_eq!(world.enter(early, Join::create("room").options(steady())), Ok(()));
    let new = world.config().trust(issue(folder.path(), "127.0.0.1"));
    wait_until("the new certificate is in use", || try_join(&mut world, new.clone()).is_ok());
    assert_eq!(world.ask(early, |c| c.raise(&Note(1))), Ok(()));
    assert_eq!(world[early].stats().reconnects, 0);
}

#[test]
fn a_bad_certificate_file_stops_the_start_and_is_named() {
    let (folder, other) = (tempdir().unwrap(), tempdir().unwrap());
    issue(folder.path(), "127.0.0.1");
    issue(other.path(), "127.0.0.1");
    let (certificate, key) = (folder.path().join("cert.pem"), folder.path().join("key.pem"));
    for (tls, cause) in [
        (Tls::new(&certificate, folder.path().join("missing.pem")), "tls.key: cannot read"),
        (Tls::new(&key, &key), "holds no certificate"),
        (Tls::new(&certificate, &certificate), "holds no private key"),
        (Tls::new(&certificate, other.path().join("key.pem")), "that they are a pair"),
    ] {
        let mut config = Config::default().listen("127.0.0.1:0");
        config.tls = Some(tls);
        let error = Relay::start_with(config).unwrap_err().to_string();
        assert!(error.contains(cause) && error.contains(".pem"), "{error}");
    }
}

#[test]
fn only_the_listed_origins_and_native_games_get_in() {
    let mut config = Config::default();
    config.access.origins = vec!["https://Game.example:443/".into()];
    let mut world = World::new(Real::start(config));
    let address = world.net.relay.addresses()[0];
    let opens = |origin| RawClient::open_with(address, &[("Origin", origin)]).is_some();
    assert!(opens("https://game.example"));
    for origin in ["http://game.example", "https://game.example.evil.example", "null"] {
        assert!(!opens(origin), "{origin}");
    }
    world.join(steady());
}

#[test]
fn a_forwarded_address_counts_only_from_a_trusted_proxy() {
    for (trusted, refusal) in [("127.0.0.0/8", Some(ErrorCode::AddressLimit)), ("192.0.2.9", None)]
    {
        let mut config = Config::default();
        (config.trusted_proxies, config.limits.connections_per_address) = (vec![trusted.into()], 1);
        let world = World::new(Real::start(config));
        let open = |chain| {
            RawClient::open_with(world.net.relay.addresses()[0], &[("X-Forwarded-For", chain)])
                .unwrap()
        };
        let _held = [open("192.0.2.1").greeted(), open("192.0.2.1, 192.0.2.2").greeted()];
        let mut forger = open("192.0.2.3, 192.0.2.1");
        match refusal {
            Some(code) => assert_eq!(forger.closed().0.code, code),
            None => drop(forger.greeted()),
        }
    }
}

#[test]
fn the_web_folder_is_served_and_nothing_outside_or_hidden_is() {
    let parent = tempdir().unwrap();
    let web = parent.path().join("web");
    fs::create_dir_all(web.join(".git")).unwrap();
    assert!(Config::default().web(&web).check().unwrap_err().to_string().contains("index.html"));
    for (name, text) in [
        ("index.html", "page"),
        ("a.wasm", "module"),
        (".git/config", "secret"),
        ("../key", "secret"),
    ] {
        fs::write(web.join(name), text).unwrap();
    }
    let mut world = World::new(Real::start(Config::default().web(web)));
    let address = world.net.relay.addresses()[0];
    assert!(get(address, "/?room=K7WQ4M").ends_with("page"));
    let module = get(address, "/a.wasm");
    assert!(module.contains("application/wasm") && module.ends_with("module"), "{module}");
    for path in
        ["/../key", "/%2e%2e/key", "/..%2Fkey", "/.git/config", "/%2Egit/config", "/missing"]
    {
        assert!(get(address, path).starts_with("HTTP/1.1 404"), "{path}");
    }
    world.join(steady());
}

#[test]
fn a_draining_relay_is_not_ready_and_still_serves() {
    let mut config = Config::default().listen("127.0.0.1:0");
    config.drain = secs(3600);
    let relay = Relay::start_with(config).unwrap();
    let address = relay.addresses()[0];
    assert!(get(address, "/readyz").starts_with("HTTP/1.1 200"));
    // Its stop outlasts the test.
    std::thread::spawn(|| relay.stop());
    wait_until("it is not ready", || get(address, "/readyz").starts_with("HTTP/1.1 503"));
    assert!(get(address, "/healthz").starts_with("HTTP/1.1 200"));
    RawClient::open(address).greeted().join();
}

#[test]
fn a_running_relay_takes_another_address_and_keeps_its_own_if_it_cannot() {
    let mut world = World::real();
    let [early] = world.party(steady());
    let taken = Relay::start("127.0.0.1:0").unwrap();
    assert!(world.net.relay.listen(&taken.addresses()[0].to_string()).is_err());
    let added = world.net.relay.listen("127.0.0.1:0").unwrap();
    assert_eq!(world.net.relay.addresses().len(), 2);
    assert_eq!(try_join(&mut world, roomwire::Config::new(added.to_string(), APP)), Ok(()));
    assert_eq!(world[early].stats().reconnects, 0);
}

#[test]
fn under_a_cap_a_download_is_charged_as_it_goes() {
    let web = tempdir().unwrap();
    fs::write(web.path().join("index.html"), vec![b'x'; 10_000_000]).unwrap();
    let mut config = Config::default().web(web.path());
    config.limits.outgoing_bytes_per_second = Some(50_000);
    let mut world = World::new(Real::start(config));
    for _ in 0..10 {
        let mut stream = TcpStream::connect(world.net.relay.addresses()[0]).unwrap();
        stream.write_all(b"GET / HTTP/1.1\r\nHost: relay\r\n\r\n").unwrap();
        stream.read_exact(&mut [0; 12]).unwrap();
    }
    let player = world.join(steady());
    assert_eq!(world.ask(player, |c| c.raise(&Note(1))), Ok(()));
    assert!(world.net.relay.traffic().bytes_out < 10_000_000);
}

#[test]
fn a_broken_tls_record_costs_the_link_and_not_the_seat() {
    let folder = tempdir().unwrap();
    let authority = issue(folder.path(), "127.0.0.1");
    let mut world = World::new(Real::start(with_tls(folder.path())));
    let (middle, relay) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), world.net.relay.addresses()[0]);
    let url = format!("wss://{}", middle.local_addr().unwrap());
    let (links, made) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        for client in middle.incoming().take(8).map(Result::unwrap) {
            let relay = TcpStream::connect(relay).unwrap();
            _ = links.send(relay.try_clone().unwrap());
            for (from, to) in [(&client, &relay), (&relay, &client)] {
                let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                std::thread::spawn(move || {
                    (std::io::copy(&mut from, &mut to), to.shutdown(Shutdown::Both))
                });
            }
        }
    });
    let id = world.add_with(roomwire::Config::new(url, APP).trust(authority));
    assert_eq!(world.enter(id, Join::create("room").options(steady())), Ok(()));
    world.settle();
    made.recv().unwrap().write_all(&[[23, 3, 3, 0, 32].as_slice(), &[0; 32]].concat()).unwrap();
    world.until_event(id, |event| *event == roomwire::Event::Resumed);
}
