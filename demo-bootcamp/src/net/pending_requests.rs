//! Lets a system ask for something in every frame while it is missing, and sends the request once.

use std::collections::BTreeMap;
use std::time::Duration;

use roomwire::{Error, Event, RequestId, RoomTime};

/// The wait after a refusal, which is mostly a race that another game has won.
const PAUSE: Duration = Duration::from_millis(500);

enum Progress {
    Asked(RequestId),
    RefusedAt(RoomTime),
}

/// The requests that are under way, by name.
#[derive(Default)]
pub(super) struct PendingRequests {
    open: BTreeMap<String, Progress>,
    now: RoomTime,
}

impl PendingRequests {
    /// Makes the request, unless one of this name is under way or has just been refused.
    pub fn run(&mut self, name: String, ask: impl FnOnce() -> Result<RequestId, Error>) {
        let now = self.now;
        self.open
            .entry(name)
            .or_insert_with(|| ask().map_or(Progress::RefusedAt(now), Progress::Asked));
    }

    /// Whether the relay's refusal of this request came in this frame.
    pub fn has_just_failed(&self, name: &str) -> bool {
        matches!(self.open.get(name), Some(&Progress::RefusedAt(time)) if time == self.now)
    }

    /// Forgets what has succeeded, as the mirror shows its effect by then.
    pub fn follow(&mut self, events: &[Event], now: RoomTime) {
        self.now = now;
        self.open.retain(|_, progress| match *progress {
            Progress::RefusedAt(time) => now - time < PAUSE,
            Progress::Asked(asked) => !events.iter().any(|event| match *event {
                Event::Succeeded { request, .. } => request == asked,
                Event::Failed { request, .. } if request == asked => {
                    *progress = Progress::RefusedAt(now);
                    false
                }
                _ => false,
            }),
        });
    }
}
