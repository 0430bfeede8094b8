//! The real clock, real randomness, and one task for each room.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use roomwire_protocol::Moment;
use tokio::runtime::Handle;
use tokio::task::{coop::unconstrained, yield_now};
use tokio::time::{Instant, sleep_until};
use uuid::Uuid;

use super::wake_batching;
use crate::hub::{Driver, HostedRoom};

#[derive(Clone, Copy, Debug)]
pub(crate) struct RelayClock(Instant);

impl RelayClock {
    pub(crate) fn start() -> Self {
        Self(Instant::now())
    }

    pub(super) fn now(self) -> Moment {
        Moment::from_start(self.0.elapsed())
    }

    /// When to wake for `deadline`. An `Instant` cannot hold "never", so that is a day at a time.
    pub(super) fn instant(self, deadline: Moment) -> Instant {
        const DAY: Duration = Duration::from_secs(24 * 60 * 60);
        self.0 + deadline.min(self.now() + DAY).since_start()
    }
}

/// The time since 1970, for what is shared with other processes: tokens, and saved rooms' clocks.
#[allow(clippy::disallowed_types)]
pub(crate) fn wall_clock() -> Duration {
    std::time::SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

pub(crate) struct TokioDriver {
    pub(crate) clock: RelayClock,
    pub(crate) runtime: Handle,
}

impl Driver for TokioDriver {
    fn now(&self) -> Moment {
        self.clock.now()
    }

    fn wall_clock(&self) -> Duration {
        wall_clock()
    }

    fn random(&self) -> [u8; 16] {
        Uuid::new_v4().into_bytes()
    }

    fn run_room(&self, room: Arc<HostedRoom>) {
        // Tokio's cooperative budget would defer every write after the 128th in one poll, so it is
        // turned off, and `run_room` yields by itself.
        self.runtime.spawn(unconstrained(run_room(self.clock, room)));
    }
}

async fn run_room(clock: RelayClock, room: Arc<HostedRoom>) {
    let mut timer = pin!(sleep_until(clock.instant(Moment::NEVER)));
    while let Some(deadline) = room.service(clock.now()) {
        let has_more = deadline <= clock.now();
        if !has_more {
            timer.as_mut().reset(clock.instant(deadline));
            tokio::select! {
                biased;
                () = room.rescheduled.notified() => {}
                () = &mut timer => {}
            }
        }
        // Let ready connections run first, so that their messages go out in the same writes.
        if has_more || !wake_batching::take_single_message() {
            wake_batching::note_due_room();
            yield_now().await;
            if wake_batching::take_due_room() && room.prepare(clock.now()) {
                go_to_back_of_queue().await;
            }
        }
    }
}

/// Lets the tasks that are ready run first. Unlike `yield_now`, it does not look for more.
async fn go_to_back_of_queue() {
    let mut has_waited = false;
    poll_fn(|context| {
        if std::mem::replace(&mut has_waited, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}
