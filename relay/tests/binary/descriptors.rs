//! Running out of file descriptors.

use std::net::TcpStream;

use roomwire_protocol::ActorId;
use roomwire_tests::RawClient;

use crate::process::{BINARY, FREE_PORT, Process, command};

const DESCRIPTORS: usize = 32;

#[test]
fn without_descriptors_it_waits_calmly_and_then_serves_again() {
    let script = format!("ulimit -n {DESCRIPTORS} && exec \"$0\" --listen {FREE_PORT}");
    let relay = Process::spawn(command("sh").args(["-c", &script, BINARY]));
    let address = relay.address();

    let crowd: Vec<_> =
        (0..3 * DESCRIPTORS).map(|_| TcpStream::connect(address).unwrap()).collect();
    assert!(relay.log_with("cannot accept connections").contains("ulimit -n"));
    #[cfg(target_os = "linux")]
    assert_idle(relay.child.id());

    drop(crowd);
    assert_eq!(RawClient::open(address).greeted().join().0, ActorId(1));
}

#[cfg(target_os = "linux")]
#[test]
fn it_raises_its_own_limit_and_warns_only_if_that_is_not_enough() {
    for (connections, warns) in [(200, false), (2000, true)] {
        let script = format!(
            "ulimit -Sn {DESCRIPTORS} && ulimit -Hn 512 && \
             exec \"$0\" --listen {FREE_PORT} --limits-connections {connections}"
        );
        let mut relay = Process::spawn(command("sh").args(["-c", &script, BINARY]));
        let address = relay.address();
        let mut crowd: Vec<_> =
            (0..2 * DESCRIPTORS).map(|_| RawClient::open(address).greeted()).collect();
        assert_eq!(crowd[0].join().0, ActorId(1));
        relay.signal("TERM");
        let log = relay.finish().stderr;
        assert_eq!(log.contains("allows 512 open files"), warns, "{log}");
        assert!(!log.contains("cannot accept"), "{log}");
    }
}

/// Watches the process for 200 clock ticks. Waiting costs it about one of them, and spinning all
/// that it can get.
#[cfg(target_os = "linux")]
fn assert_idle(process: u32) {
    use std::time::{Duration, Instant};

    let ticks = || -> u64 {
        let stat = std::fs::read_to_string(format!("/proc/{process}/stat")).unwrap();
        let after_name = stat.rsplit_once(") ").unwrap().1;
        let user_and_system = after_name.split(' ').skip(11).take(2);
        user_and_system.map(|field| field.parse::<u64>().unwrap()).sum()
    };
    let start = Instant::now();
    let before = ticks();
    roomwire_tests::wait_until("the watch is over", || {
        let used = ticks() - before;
        let elapsed = start.elapsed();
        assert!(used < 30.max(elapsed.as_secs() * 15), "{used} ticks of CPU in {elapsed:?}");
        elapsed > Duration::from_secs(2)
    });
}
