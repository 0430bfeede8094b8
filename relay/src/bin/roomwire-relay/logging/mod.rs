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
use crate::settings::Failure;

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
        // Who asks for the debug log wants all of it.
        let throttle = (level < LevelFilter::DEBUG).then(|| Throttle::new(Arc::clone(&queue)));
        // Libraries' debug lines would bury the relay's, and show secrets such as datagram keys.
        let sources = Targets::new()
            .with_target("roomwire_relay", level)
            .with_default(level.min(LevelFilter::WARN));
        tracing_subscriber::registry().with(lines).with(throttle).with(sources).init();
        // The usual hook would write straight to standard error, under a room's lock.
        std::panic::set_hook(Box::new(|panic| {
            let (at, cause) = (panic.location().map(ToString::to_string), panic.payload_as_str());
            tracing::error!(at, cause, "the relay has a bug; please report this line");
        }));
        Self { queue, is_json: format == Format::Json && level != LevelFilter::OFF }
    }

    /// Writes what is waiting, and last why the relay fails, if it does.
    pub fn finish(self, failure: Option<&Failure>) {
        self.queue.open_reserve();
        match failure {
            Some(failure) if self.is_json => {
                failure.causes().for_each(|cause| tracing::error!("{cause}"));
            }
            Some(failure) => failure.to_string().lines().for_each(|line| self.queue.push(line)),
            None => {}
        }
        self.queue.flush();
    }
}

/// One line, with all that a terminal would act on spelt out as JSON spells it. In a line of JSON
/// such characters can stand nowhere but in strings, so it keeps its meaning.
pub fn printable(line: &str) -> String {
    let mut safe = String::with_capacity(line.len());
    for c in line.chars() {
        if c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            safe += &format!("\\u{:04x}", u32::from(c));
        } else {
            safe.push(c);
        }
    }
    safe
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_text_can_start_a_line_or_steer_a_terminal() {
        let safe = super::printable("é\n\x1b[2J\u{9b}\u{202e}🦀");
        assert_eq!(safe, r"é\u000a\u001b[2J\u009b\u202e🦀");
    }
}
