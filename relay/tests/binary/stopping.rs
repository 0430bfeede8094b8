//! Signals.

use roomwire_protocol::ErrorCode;
use roomwire_tests::{RawClient, wait_until};

use crate::harness::Harness;
use crate::http::get;
use crate::process::{FREE_PORT, Process};

#[test]
fn a_signal_ends_it_and_every_client_reads_shutdown() {
    for name in ["TERM", "INT"] {
        let mut relay = Process::start(&["--listen", FREE_PORT]);
        let address = relay.address();
        let mut clients = [(); 2].map(|()| RawClient::open(address).greeted());
        clients[0].join();
        relay.signal(name);
        for client in &mut clients {
            let (why, may_retry) = client.closed();
            assert_eq!((why.code, may_retry), (ErrorCode::Shutdown, false));
        }
        assert!(relay.exit().success());
    }
}

#[test]
fn a_client_that_never_hangs_up_does_not_keep_it_running() {
    let mut relay = Process::start(&["--listen", FREE_PORT]);
    let mut deaf = RawClient::open(relay.address()).greeted();
    deaf.join();
    relay.signal("TERM");
    assert!(relay.exit().success());
}

#[test]
fn a_hangup_does_not_end_it() {
    let mut harness = Harness::start(&[]);
    let player = harness.seat("den");
    harness.relay.signal("HUP");
    harness.relay.log_with("SIGHUP");
    harness.world.settle();
    assert_eq!(harness.world[player].state(), roomwire::State::InRoom);
    harness.relay.signal("TERM");
    assert!(harness.relay.exit().success());
}

#[test]
fn while_it_drains_it_is_not_ready_still_serves_and_outlasts_a_second_signal() {
    let mut harness = Harness::start(&["--drain", "1h"]);
    let ports = [harness.game, harness.admin];
    assert_eq!(ports.map(|port| get(port, "/readyz").status), [200; 2]);
    harness.relay.signal("TERM");
    wait_until("it is not ready", || get(harness.admin, "/readyz").status == 503);
    harness.relay.signal("INT");
    harness.seat("den");
    assert_eq!(ports.map(|port| get(port, "/readyz").status), [503; 2]);
    assert_eq!(ports.map(|port| get(port, "/healthz").status), [200; 2]);
    assert!(get(harness.admin, "/metrics").body.contains("\nroomwire_ready 0\n"));
}

#[test]
fn a_stop_that_outlasts_its_time_is_given_up_with_exit_code_one() {
    let mut relay = Process::start(&["--listen", FREE_PORT, "--stop-timeout", "10ms"]);
    // The relay would wait a second for it to hang up.
    let _deaf = RawClient::open(relay.address()).greeted();
    relay.signal("TERM");
    relay.finish().failed(&["did not stop within 10ms", "stop_timeout"]);
}
