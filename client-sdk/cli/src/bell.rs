//! Lets the main thread sleep until another has work for it.

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::Instant;

/// Rings that come while nobody waits count as one, and end the next wait at once.
pub struct Bell {
    ringer: SyncSender<()>,
    rings: Receiver<()>,
}

impl Bell {
    pub fn new() -> Self {
        let (ringer, rings) = sync_channel(1);
        Self { ringer, rings }
    }

    /// A function that rings it from any thread, and never blocks.
    pub fn ringer(&self) -> impl Fn() + Send + Sync + 'static {
        let ringer = self.ringer.clone();
        move || _ = ringer.try_send(())
    }

    pub fn wait(&self) {
        _ = self.rings.recv();
    }

    pub fn wait_until(&self, deadline: Instant) {
        _ = self.rings.recv_timeout(deadline.saturating_duration_since(Instant::now()));
    }
}
