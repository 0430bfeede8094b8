//! A program with no frame loop needs no `flush()`.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use roomwire::{Client, Config, State};
use roomwire_tests::{APP, Note, Proxy, World, wait_until};

use crate::{ms, secs, steady};

#[test]
fn a_send_wakes_the_program_long_before_its_next_heartbeat() {
    let mut world = World::real();
    world.join(steady());
    let proxy = Proxy::start(world.net.relay.addresses()[0]);
    let (wake, woken) = mpsc::sync_channel(1);
    let config = Config::new(proxy.url(), APP).datagrams(false);
    let mut client = Client::connect(config.on_wake(move || _ = wake.try_send(()))).unwrap();
    client.join("room").unwrap();
    wait_until("it has joined", || {
        client.update();
        client.state() == State::InRoom
    });
    // From here on, no message can wake it.
    proxy.stall();
    let mut quickest = Duration::MAX;
    // The best of a few, as the machine may be busy.
    for number in 0..3 {
        wait_until("nothing is due for a while", || {
            client.update();
            let due_in = client.next_update_in();
            woken.recv_timeout(ms(50)).is_err() && due_in > ms(400)
        });
        client.raise(&Note(number)).unwrap();
        let start = Instant::now();
        woken.recv_timeout(secs(60)).unwrap();
        quickest = quickest.min(start.elapsed());
    }
    assert!(quickest < ms(150), "{quickest:?}");
}
