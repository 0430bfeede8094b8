//! The relay's settings, from a TOML file, `ROOMWIRE_*` variables and flags. [`table`] lists them
//! all, and everything else here follows from it.

mod example;
mod failure;
mod file;
mod kinds;
mod loaded;
#[cfg(test)]
mod manual;
mod quantities;
mod secrets;
mod setting;
mod sources;
mod suggest;
mod table;
mod variables;

use std::time::Duration;

use roomwire_relay::Config;
use tracing::level_filters::LevelFilter;

pub use self::example::example;
pub use self::failure::Failure;
pub use self::loaded::Loaded;
pub use self::quantities::parse_duration;
pub use self::setting::{SPELLINGS, Spelling};
pub use self::sources::Sources;
pub use self::variables::CONFIG;
use crate::logging::Format;

pub struct Settings {
    pub relay: Config,
    pub stop_timeout: Duration,
    pub log_level: LevelFilter,
    pub log_format: Format,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            relay: Config::default(),
            // With the log's last moment, within the ten seconds after which Docker kills.
            stop_timeout: Duration::from_secs(9),
            log_level: LevelFilter::INFO,
            log_format: Format::Text,
        }
    }
}
