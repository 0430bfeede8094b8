//! `--domain`. Every relay that starts here is given an authority on loopback.

#![allow(clippy::disallowed_types, reason = "the relay logs its next attempt by the date")]

use std::fs;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use roomwire::{Client, Config, RoomOptions};
use roomwire_tests::{APP, wait_until};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, ClientConnection, RootCertStore, ServerConfig, ServerConnection};
use serde_json::Value;

use crate::files::Folder;
use crate::http::get;
use crate::pebble::{Pebble, UNKNOWN, provider};
use crate::process::{BINARY, FREE_PORT, Process, command, own_port};

const DAY: u64 = 24 * 60 * 60;
const IN_USE: &str = "the certificate is in use";
const FAILED: &str = "cannot get a certificate";

/// A relay that the authority reaches, and the address at which `localhost` does.
fn start(pebble: &Pebble, folder: &Folder, flags: &[&str]) -> (Process, SocketAddr) {
    let ports = ["--listen", FREE_PORT, "--listen", &pebble.port_443.to_string()];
    let relay = Process::spawn(pebble.relay(&folder.path("state")).args(ports).args(flags));
    let address = relay.address_after("listening on wss://");
    (relay, address)
}

/// The certificate that the relay shows, if it is good for `name`.
fn shown(address: SocketAddr, name: &str, root: &[u8]) -> Option<CertificateDer<'static>> {
    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_slice(root).unwrap()).unwrap();
    let config = ClientConfig::builder_with_provider(provider().into())
        .with_safe_default_protocol_versions()
        .unwrap();
    let config = config.with_root_certificates(roots).with_no_client_auth();
    let mut tls =
        ClientConnection::new(Arc::new(config), name.to_owned().try_into().unwrap()).unwrap();
    tls.complete_io(&mut TcpStream::connect(address).unwrap()).ok()?;
    Some(tls.peer_certificates()?[0].clone())
}

fn record_in(folder: &Folder) -> PathBuf {
    let files = fs::read_dir(folder.path("state")).unwrap().map(|file| file.unwrap().path());
    files.into_iter().find(|path| path.extension().is_some_and(|it| it == "json")).unwrap()
}

fn stored(folder: &Folder, field: &str) -> Value {
    serde_json::from_slice::<Value>(&fs::read(record_in(folder)).unwrap()).unwrap()[field].take()
}

/// What the metrics of a relay with an admin port say of its last attempt.
fn is_failing(relay: &Process) -> bool {
    // `start` has read only the first of the two game ports.
    relay.address_after("listening on wss://");
    let metrics = get(relay.address_after("dashboard on http://"), "/metrics").body;
    let value = metrics.lines().find_map(|it| it.strip_prefix("roomwire_certificate_failing "));
    value.unwrap() == "1"
}

/// When a line about a failure says that the relay will try again.
fn retry_of(line: &str) -> SystemTime {
    humantime::parse_rfc3339(&line.split_once("retry=").unwrap().1[..20]).unwrap()
}

/// A relay whose authority is at this address, with no port that anyone else could reach.
fn relay_of(authority: SocketAddr) -> Command {
    let mut relay = command(BINARY);
    relay.args(["--listen", FREE_PORT, "--acme-directory", &format!("https://{authority}/dir")]);
    relay
}

#[test]
#[ignore = "needs pebble"]
fn a_name_is_enough_for_wss_and_datagrams_and_a_restart_asks_for_nothing() {
    let (pebble, folder) = (Pebble::start(90 * DAY), Folder::new());
    let root = pebble.root();
    let (mut relay, address) = start(&pebble, &folder, &["--domain", "wss://LocalHost/"]);
    relay.log_with(IN_USE);
    let first = shown(address, "localhost", &root).unwrap();
    assert_eq!(fs::metadata(record_in(&folder)).unwrap().permissions().mode() & 0o777, 0o600);

    let config =
        Config::new(format!("wss://localhost:{}", address.port()), APP).trust(root.clone());
    let mut client = Client::connect(config).unwrap();
    client.join_or_create("den", RoomOptions::default()).unwrap();
    wait_until("a seat with datagrams", || {
        client.update();
        client.room().is_some() && client.stats().on_datagrams
    });

    relay.kill();
    let (mut relay, address) = start(&pebble, &folder, &["--domain", "localhost"]);
    assert_eq!(shown(address, "localhost", &root), Some(first));
    relay.log_with(IN_USE);

    relay.kill();
    let flags = ["--domain", "localhost,play.example.test", "--acme-email", "ada@example.test"];
    let (relay, address) = start(&pebble, &folder, &flags);
    relay.log_with(IN_USE);
    for name in ["localhost", "play.example.test"] {
        assert!(shown(address, name, &root).is_some(), "{name}");
    }
    assert_eq!(pebble.finish(), (1, 2), "accounts and orders");
}

#[test]
#[ignore = "needs pebble"]
fn with_no_state_dir_the_certificate_is_kept_in_the_default_folder() {
    let (pebble, home) = (Pebble::start(90 * DAY), Folder::new());
    for _ in 0..2 {
        let flags = ["--listen", &pebble.port_443.to_string(), "--domain", "relay.example.test"];
        let mut relay = pebble.relay_with_no_state_dir();
        let mut relay = Process::spawn(relay.args(flags).env("XDG_STATE_HOME", home.path("state")));
        relay.log_with(IN_USE);
        assert!(shown(pebble.port_443, "relay.example.test", &pebble.root()).is_some());
        relay.kill();
    }
    assert_eq!(pebble.finish(), (1, 1), "accounts and orders");
}

#[test]
#[ignore = "needs pebble"]
fn the_certificate_is_renewed_while_the_relay_runs() {
    let (pebble, folder) = (Pebble::start(12), Folder::new());
    let (relay, _) = start(&pebble, &folder, &["--domain", "relay.example.test"]);
    let stored = || {
        stored(&folder, "certificate")
            .as_str()
            .map(|pem| CertificateDer::from_pem_slice(pem.as_bytes()).unwrap())
    };
    relay.log_with("asking for a certificate");
    relay.log_with("expires=");
    let first = stored().unwrap();
    let root = pebble.root();
    // A machine so busy that the first is due on arrival renews a minute later.
    let deadline = Instant::now() + Duration::from_secs(180);
    while shown(pebble.port_443, "relay.example.test", &root).is_none_or(|now| now == first) {
        assert!(Instant::now() < deadline, "no new certificate");
        std::thread::sleep(Duration::from_millis(100));
    }
    wait_until("the new one is stored", || stored().unwrap() != first);
}

#[test]
#[ignore = "needs pebble"]
fn a_failed_proof_names_its_cause_and_a_restart_does_not_repeat_it() {
    let (pebble, folder) = (Pebble::start(90 * DAY), Folder::new());
    let unreachable = || {
        let flags = ["--listen", FREE_PORT, "--domain", "relay.example.test"];
        Process::spawn(pebble.relay(&folder.path("state")).args(flags))
    };
    let began = SystemTime::now();
    let mut relay = unreachable();
    let line = relay.log_with(FAILED);
    assert!(line.contains("Failed to connect") && line.contains("forward that port"), "{line}");
    assert!(retry_of(&line) >= began + Duration::from_secs(59), "{line}");
    assert_eq!(get(relay.address_after("listening on wss://"), "/healthz").status, 200);

    // This wait outlasts the test, however busy the machine is.
    relay.kill();
    let record = fs::read_to_string(record_in(&folder)).unwrap();
    fs::write(record_in(&folder), record.replace(r#""count": 1"#, r#""count": 3"#)).unwrap();
    let mut relay = unreachable();
    let again = relay.log_with(FAILED);
    assert!(again.contains("Failed to connect"), "{again}");
    assert_eq!(retry_of(&again), retry_of(&line) + Duration::from_secs(15 * 60));

    relay.kill();
    let (relay, _) = start(&pebble, &folder, &["--domain", &format!("{UNKNOWN}.example.test")]);
    let line = relay.log_with(FAILED);
    assert!(line.contains("resolve") && line.contains("nowhere.example.test"), "{line}");
    assert_eq!(pebble.finish(), (1, 2), "accounts and orders");
}

#[test]
#[ignore = "needs pebble"]
fn the_old_certificate_stays_in_use_while_no_new_one_can_be_had() {
    let (pebble, folder) = (Pebble::start(90 * DAY), Folder::new());
    let start = |names| start(&pebble, &folder, &["--domain", names, "--admin", FREE_PORT]);
    let (mut relay, _) = start("localhost");
    relay.log_with(IN_USE);
    assert!(!is_failing(&relay));
    relay.kill();
    let names = format!("localhost,{UNKNOWN}.test");
    let (relay, address) = start(&names);
    assert!(relay.log_with(FAILED).contains("expires="));
    assert!(is_failing(&relay));
    assert!(shown(address, "localhost", &pebble.root()).is_some());
}

#[test]
#[ignore = "needs pebble"]
fn an_account_that_is_gone_and_an_address_that_is_refused_cost_no_certificate() {
    let (pebble, folder) = (Pebble::start(90 * DAY), Folder::new());
    let (mut relay, _) = start(&pebble, &folder, &["--domain", "localhost"]);
    relay.log_with(IN_USE);
    relay.kill();
    let flags = ["--domain", "one.example.test", "--acme-email", "ada@example..test"];
    let (mut relay, _) = start(&pebble, &folder, &flags);
    relay.log_with("did not take acme.email");
    relay.log_with(IN_USE);
    relay.kill();

    let record = fs::read_to_string(record_in(&folder)).unwrap();
    assert!(record.contains("/my-account/"), "{record}");
    fs::write(record_in(&folder), record.replace("/my-account/", "/my-account/f")).unwrap();
    let get_certificate = |name| {
        let flags = ["--domain", name, "--acme-email", "ada@example.test"];
        let (mut relay, address) = start(&pebble, &folder, &flags);
        let (lines, _) = relay.log_until(IN_USE);
        assert!(!lines.concat().contains("acme.email"), "{lines:#?}");
        assert!(shown(address, name, &pebble.root()).is_some());
        relay.kill();
    };
    get_certificate("two.example.test");

    pebble.deactivate(serde_json::from_value(stored(&folder, "account")).unwrap());
    get_certificate("three.example.test");
    assert_eq!(pebble.finish().0, 3, "accounts");
}

#[test]
fn an_authority_that_is_away_is_named_and_a_damaged_file_stops_the_start() {
    let folder = Folder::new();
    let nobody = TcpListener::bind(own_port()).unwrap().local_addr().unwrap();
    let (roots, _) = folder.certificate();
    let start = || {
        let flags = ["--state-dir", &folder.path("state"), "--acme-directory-authority", &roots];
        Process::spawn(relay_of(nobody).args(flags).env("ROOMWIRE_DOMAIN", "relay.example.test"))
    };
    let mut relay = start();
    let line = relay.log_with(FAILED);
    assert!(
        line.contains(&format!("cannot talk to https://{nobody}: Connection refused")),
        "{line}"
    );
    relay.kill();
    for (contents, cause) in [("{", "it is damaged"), (r#"{"version":2}"#, "a later relay")] {
        fs::write(record_in(&folder), contents).unwrap();
        start().finish().failed(&["acme-", cause, "Move it away"]);
    }
}

#[test]
fn the_relay_waits_for_as_long_as_a_busy_authority_asks() {
    let folder = Folder::new();
    let (certificate, key) = folder.certificate();
    let authority = TcpListener::bind(FREE_PORT).unwrap();
    let flags = ["--domain", "relay.example.test", "--state-dir", &folder.path("state")];
    let mut relay = relay_of(authority.local_addr().unwrap());
    let relay =
        Process::spawn(relay.args(flags).args(["--acme-directory-authority", &certificate]));

    let chain = vec![CertificateDer::from_pem_file(certificate).unwrap()];
    let key = PrivateKeyDer::from_pem_file(key).unwrap();
    let config = ServerConfig::builder_with_provider(provider().into())
        .with_safe_default_protocol_versions()
        .unwrap();
    let config = config.with_no_client_auth().with_single_cert(chain, key);
    let tls = ServerConnection::new(Arc::new(config.unwrap())).unwrap();
    relay.log_with("asking for a certificate");
    let mut stream = rustls::StreamOwned::new(tls, authority.accept().unwrap().0);
    assert!(stream.read(&mut [0; 1024]).unwrap() > 0);
    let asked_at = SystemTime::now();
    let answer = format!("HTTP/1.1 503 Busy\r\nRetry-After: {DAY}\r\nContent-Length: 0\r\n\r\n");
    stream.write_all(answer.as_bytes()).unwrap();
    let line = relay.log_with(FAILED);
    assert!(line.contains("answered 503"), "{line}");
    assert!(retry_of(&line) >= asked_at + Duration::from_secs(DAY - 1), "{line}");
}

#[test]
fn settings_that_cannot_work_stop_the_start() {
    let folder = Folder::new();
    let nobody = TcpListener::bind(own_port()).unwrap().local_addr().unwrap();
    let (certificate, key) = folder.certificate();
    let cases: [(&[&str], &[&str]); 7] = [
        (&["--domain", "*.example.test"], &["--domain", "wildcard"]),
        (&["--domain", "a.test", "--ephemeral"], &["--domain", "ephemeral"]),
        (&["--domain", "a.test"], &["--domain", "needs a state folder"]),
        (&["--domain", "a.test", "--acme-email", "ada"], &["--acme-email", "email address"]),
        (&["--domain", "a.test", "--acme-directory-authority", &key], &["holds no certificate"]),
        (
            &["--domain", "a.test", "--tls-certificate", &certificate, "--tls-key", &key],
            &["keep one"],
        ),
        (&[], &["--acme-directory", "--domain"]),
    ];
    for (flags, causes) in cases {
        Process::spawn(relay_of(nobody).args(flags)).finish().failed(causes);
    }
}
