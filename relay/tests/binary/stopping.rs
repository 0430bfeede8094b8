//! Signals.

use std::process::Command;

use roomwire_protocol::ErrorCode;
use roomwire_tests::RawClient;

use crate::process::{FREE_PORT, Process};

fn signal(relay: &Process, name: &str) {
    let kill = format!("kill -{name} {}", relay.child.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
}

#[test]
fn a_signal_ends_it_and_every_client_reads_shutdown() {
    for name in ["TERM", "INT"] {
        let mut relay = Process::start(&["--listen", FREE_PORT]);
        let address = relay.address();
        let mut clients = [(); 2].map(|()| RawClient::open(address).greeted());
        clients[0].join();
        signal(&relay, name);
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
    signal(&relay, "TERM");
    assert!(relay.exit().success());
}
