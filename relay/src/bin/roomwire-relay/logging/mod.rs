//! The log, on standard error. Whatever reads it can be slow or stuck without holding up a room.

mod queue;
mod throttle;

use std::sync::Arc;

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;
use tracing_subscriber::{Layer, fmt};

use self::queue::Queue;
use self::throttle::Throttle;
use crate::failure::Failure;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Text,
    Json,
}

pub struct Log {
    queue: Arc<Queue>,
    is_json: bool,
}

impl Log {
    pub fn start(level: LevelFilter, format: Format) -> Self {
        let queue = Queue::start();
        let lines = fmt::layer().with_writer(Arc::clone(&queue)).with_target(false);
        let lines = match format {
            Format::Text => lines.boxed(),
            Format::Json => lines.json().flatten_event(true).boxed(),
        };
        // The debug log is not throttled.
        let throttle = (level < LevelFilter::DEBUG).then(|| Throttle::new(Arc::clone(&queue)));
        // Libraries' debug lines would bury the relay's, and show secrets such as datagram keys.
        let sources = Targets::new()
            .with_target("roomwire_relay", level)
            .with_default(level.min(LevelFilter::WARN));
        tracing_subscriber::registry().with(lines).with(throttle).with(sources).init();
        // The usual hook would write straight to standard error, under a room's lock.
        std::panic::set_hook(Box::new(|panic| {
            let at = panic.location().map(ToString::to_string);
            let cause = panic.payload_as_str();
            tracing::error!(at, cause, "the relay has a bug; please report this line");
        }));
        Self { queue, is_json: format == Format::Json && level != LevelFilter::OFF }
    }

    /// Writes what is waiting, and last why the relay fails, if it does.
    pub fn finish(self, failure: Option<&Failure>) {
        self.queue.prepare_to_exit();
        match failure {
            Some(failure) if self.is_json => {
                for cause in &failure.0 {
                    tracing::error!("{cause}");
                }
            }
            Some(failure) => {
                for line in failure.to_string().lines() {
                    self.queue.push(line);
                }
            }
            None => {}
        }
        self.queue.flush();
    }
}
