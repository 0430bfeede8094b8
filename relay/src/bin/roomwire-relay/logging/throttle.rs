//! Keeps players from filling the operator's disk with lines that they can cause.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tracing::callsite::Identifier;
use tracing::{Event, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::layer::Context;

use super::queue::Queue;

const WINDOW: Duration = Duration::from_secs(60);

/// How many lines each place in the code may log in a window. A flood from one hides no other.
const LINES: u32 = 1000;

pub(super) struct Throttle {
    /// For each place in the code that logs: when its window began, and its lines since.
    callsites: Mutex<HashMap<Identifier, (Instant, u32)>>,
    queue: Arc<Queue>,
}

impl Throttle {
    pub(super) fn new(queue: Arc<Queue>) -> Self {
        Self { callsites: Mutex::default(), queue }
    }

    fn admits(&self, callsite: Identifier, now: Instant) -> bool {
        let mut callsites = self.callsites.lock();
        let (start, lines) = callsites.entry(callsite).or_insert((now, 0));
        if now.duration_since(*start) >= WINDOW {
            *start = now;
            *lines = 0;
        }
        *lines = lines.saturating_add(1);
        *lines <= LINES
    }
}

impl<S: Subscriber> Layer<S> for Throttle {
    fn event_enabled(&self, event: &Event<'_>, _: Context<'_, S>) -> bool {
        let is_admitted = self.admits(event.metadata().callsite(), Instant::now());
        if !is_admitted {
            self.queue.count_dropped();
        }
        is_admitted
    }
}

#[cfg(test)]
mod tests {
    use tracing::Callsite;
    use tracing::metadata::Kind;

    use super::*;

    #[test]
    fn a_flood_of_one_kind_is_cut_until_the_next_window_and_hides_no_other() {
        let flood = tracing::callsite!(name: "flood", kind: Kind::EVENT, fields:);
        let other = tracing::callsite!(name: "other", kind: Kind::EVENT, fields:);
        let throttle = Throttle::new(Arc::default());
        let now = Instant::now();
        let admitted = (0..3 * LINES).filter(|_| throttle.admits(flood.metadata().callsite(), now));
        assert_eq!(admitted.count(), LINES as usize);
        assert!(throttle.admits(other.metadata().callsite(), now));
        assert!(throttle.admits(flood.metadata().callsite(), now + WINDOW));
    }
}
