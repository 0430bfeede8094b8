//! Starting the game: the command's failures, and hosting over real sockets.

use std::net::TcpListener;
use std::process::Command;

use roomwire_bootcamp::launch::{Launch, Role};
use roomwire_bootcamp::sim::Intent;
use roomwire_tests::wait_until;

/// Runs the game with no display, and returns what it printed to standard output and error.
#[track_caller]
fn failure(arguments: &[&str]) -> (String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_bootcamp"));
    let output = command.args(arguments).env_remove("DISPLAY").output().unwrap();
    let [out, error] = [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    assert!(!output.status.success() && !error.contains("panicked"), "{arguments:?}: {error}");
    (out, error)
}

#[test]
fn bad_flags_are_named_before_a_window_opens() {
    for (arguments, cause) in [
        (&["--link", "pigeon"][..], "lossy-wifi"),
        (&["--host", "--join", "localhost"], "cannot be used with"),
        (&["--listen", "127.0.0.1:0"], "--host"),
        (&["--join", "http://localhost"], "scheme"),
        (&["--host", "--listen", "127.0.0.1:port"], "HOST:PORT"),
    ] {
        let (_, error) = failure(arguments);
        assert!(error.contains(cause) && !error.contains("window"), "{arguments:?}: {error}");
    }
}

#[test]
fn a_port_in_use_is_named() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    let (_, error) = failure(&["--host", "--listen", &address]);
    assert!(error.contains(&address) && error.contains("choose another"), "{error}");
}

#[test]
#[cfg(target_os = "linux")]
fn a_host_prints_its_real_port_and_a_missing_display_is_named() {
    let (out, error) = failure(&["--host", "--listen", "127.0.0.1:0"]);
    let port = out.trim().strip_prefix("listening on ws://127.0.0.1:").expect(&out);
    assert_ne!(port.parse::<u16>().unwrap(), 0);
    assert!(error.contains("cannot open a window") && error.contains("DISPLAY"), "{error}");
}

#[test]
fn a_host_and_a_guest_meet_on_the_embedded_relay() {
    let launch = |name: &str| Launch { name: name.into(), ..Launch::default() };
    let mut host = launch("Ada").start(Role::Host { listen: "127.0.0.1:0".into() }).unwrap();
    let mut guest = launch("Bob").start(Role::Guest { url: host.url.clone() }).unwrap();
    wait_until("each sees the other", || {
        host.game.update(&Intent::default(), 0.001);
        guest.game.update(&Intent::default(), 0.001);
        host.game.others().iter().any(|soldier| soldier.name == "Bob")
            && guest.game.others().iter().any(|soldier| soldier.name == "Ada")
    });
}
