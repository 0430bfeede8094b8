//! Listening, and failing to.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};

use roomwire_protocol::ActorId;
use roomwire_tests::RawClient;

use crate::process::{BINARY, FREE_PORT, PATIENCE, Process, command};

fn status_of(address: SocketAddr, path: &str) -> String {
    let mut stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream.write_all(format!("GET {path} HTTP/1.1\r\nHost: {address}\r\n\r\n").as_bytes()).unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    response.split(' ').nth(1).unwrap().to_owned()
}

#[test]
fn it_prints_its_real_port_and_is_healthy_by_then() {
    let relay = Process::start(&["--listen", FREE_PORT]);
    let address = relay.address();
    assert!(address.ip() == Ipv4Addr::LOCALHOST && address.port() != 0, "{address}");
    assert_eq!(status_of(address, "/healthz"), "200");
    assert_eq!(status_of(address, "/elsewhere"), "404");
}

#[test]
fn every_listener_leads_to_the_same_rooms() {
    let relay = Process::start(&["--listen", FREE_PORT, "--listen", FREE_PORT]);
    let addresses = [relay.address(), relay.address()];
    assert_ne!(addresses[0], addresses[1]);
    let mut clients = addresses.map(|address| RawClient::open(address).greeted());
    assert_eq!(clients.each_mut().map(|client| client.join().0), [ActorId(1), ActorId(2)]);
}

#[test]
fn the_environment_names_an_address_and_a_flag_beats_it() {
    let relay = Process::spawn(command(BINARY).env("ROOMWIRE_LISTEN", FREE_PORT));
    assert_eq!(status_of(relay.address(), "/healthz"), "200");
    let mut both = command(BINARY);
    both.env("ROOMWIRE_LISTEN", "nonsense").args(["--listen", FREE_PORT]);
    let relay = Process::spawn(&mut both);
    assert_eq!(status_of(relay.address(), "/healthz"), "200");
}

#[test]
fn a_port_in_use_is_named_and_no_listener_is_announced() {
    let taken = TcpListener::bind(FREE_PORT).unwrap();
    let address = taken.local_addr().unwrap().to_string();
    let mut relay = Process::start(&["--listen", FREE_PORT, "--listen", &address]);
    assert_eq!(relay.exit().code(), Some(1));
    assert!(relay.log_with(&address).contains("choose another"));
    assert_eq!(relay.stdout.iter().next(), None);
}

#[test]
fn a_bad_address_is_named_with_the_form_that_works() {
    for address in ["nonsense", "127.0.0.1:99999"] {
        let mut relay = Process::start(&["--listen", address]);
        assert_eq!(relay.exit().code(), Some(1));
        assert!(relay.log_with(address).contains("HOST:PORT"));
    }
}
