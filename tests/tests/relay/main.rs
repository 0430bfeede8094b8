//! The relay and the SDK together. One binary, because each more costs a link step.

mod joining;

use std::time::Duration;

use roomwire::RoomOptions;

fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// Options under which a busy test machine cannot move the master's role.
fn steady() -> RoomOptions {
    RoomOptions::default().never_stall()
}
