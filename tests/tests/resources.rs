//! Counts the process's own threads and sockets, and so runs in a process of its own.
#![cfg(target_os = "linux")]

use roomwire::{Event, LeaveReason, RoomOptions};
use roomwire_tests::{World, wait_until};

fn threads_and_files() -> [usize; 2] {
    ["/proc/self/task", "/proc/self/fd"].map(|folder| std::fs::read_dir(folder).unwrap().count())
}

#[test]
fn a_client_made_and_dropped_a_hundred_times_frees_its_sockets_and_threads() {
    // Built with its `signal` feature, tokio opens one socket pair for the life of the process.
    drop(tokio::runtime::Builder::new_current_thread().enable_all().build());
    let at_start = threads_and_files();
    let mut world = World::real();
    // Seats are held for days, so only a leave can free one.
    let watcher = world.join(RoomOptions::turn_based().keep_seat_on_drop(false));
    // Its UDP socket opens a moment after the join, and must be in the count.
    world.until(|world| world[watcher].stats().on_datagrams);
    let with_one_client = threads_and_files();
    for round in 1..=100 {
        let id = world.join(RoomOptions::turn_based());
        assert_eq!(threads_and_files()[0], with_one_client[0], "clients share one IO thread");
        world.remove(id);
        let has_left =
            |event: &Event| matches!(event, Event::ActorLeft { reason: LeaveReason::Left, .. });
        world.until(|world| world[watcher].count(has_left) == round);
    }
    wait_until("the sockets are closed", || threads_and_files() == with_one_client);
    drop(world);
    wait_until("the relay's and the SDK's threads end", || threads_and_files() == at_start);
}
