//! One row of the table of settings, and the values that the rows write to.

use std::sync::Arc;
use std::time::Duration;

use roomwire_relay::Config;
use tracing::level_filters::LevelFilter;

use super::kinds::{Kind, RawValue};
use crate::logging::Format;

/// The variable that names the settings file.
pub const CONFIG_VARIABLE: &str = "ROOMWIRE_CONFIG";

/// The values of all settings.
pub struct Values {
    pub relay: Config,
    pub is_ephemeral: bool,
    pub stop_timeout: Duration,
    pub log_level: LevelFilter,
    pub log_format: Format,
}

impl Default for Values {
    fn default() -> Self {
        Self {
            relay: Config::default(),
            is_ephemeral: false,
            // With half a second to flush the log, this ends before Docker's kill at ten seconds.
            stop_timeout: Duration::from_secs(9),
            log_level: LevelFilter::INFO,
            log_format: Format::Text,
        }
    }
}

type Write = dyn Fn(&mut Values, &RawValue) -> Result<(), String> + Send + Sync;
type Show = dyn Fn(&mut Values) -> Option<String> + Send + Sync;

#[derive(Clone)]
pub struct Setting {
    /// Its dotted key in the file.
    pub key: String,
    /// The field that it sets. This is its key, except that `admin.token_file` sets `admin.token`.
    pub field: &'static str,
    /// Without their dashes, and the usual one first.
    pub flags: Vec<String>,
    /// What stands for its value in the help.
    pub hint: &'static str,
    pub help: &'static str,
    pub is_list: bool,
    pub is_secret: bool,
    /// Whether its flag alone means `true`.
    pub is_bare: bool,
    /// In TOML, for a setting with no default. For a secret it is the path of a file.
    pub(super) example: Option<&'static str>,
    /// The key of a setting without which it cannot work.
    pub(super) needs: Option<&'static str>,
    pub(super) write: Arc<Write>,
    /// Gives its value in TOML, if it has one.
    pub(super) show: Arc<Show>,
}

impl Setting {
    pub(super) fn new<T: 'static>(
        key: &'static str,
        kind: Kind<T>,
        field: fn(&mut Values) -> &mut T,
        help: &'static str,
    ) -> Self {
        let Kind { hint, is_list, is_secret, parse, show } = kind;
        Self {
            key: key.into(),
            field: key,
            flags: vec![key.replace(['.', '_'], "-")],
            hint,
            help,
            is_list,
            is_secret,
            is_bare: false,
            example: None,
            needs: None,
            write: Arc::new(move |values, raw| parse(raw).map(|value| *field(values) = value)),
            show: Arc::new(move |values| show(field(values))),
        }
    }

    /// Gives it a shorter flag and variable, beside those that follow from its key.
    pub(super) fn short(mut self, flag: &str) -> Self {
        self.flags.insert(0, flag.into());
        self
    }

    pub(super) fn bare(self) -> Self {
        Self { is_bare: true, ..self }
    }

    pub(super) fn needs(self, key: &'static str) -> Self {
        Self { needs: Some(key), ..self }
    }

    pub(super) fn example(self, value: &'static str) -> Self {
        Self { example: Some(value), ..self }
    }

    /// For a secret: the setting `KEY_file`, which names a file that holds it.
    pub(super) fn file_variant(&self) -> Option<Self> {
        self.is_secret.then(|| Self {
            key: format!("{}_file", self.key),
            flags: self.flags.iter().map(|flag| format!("{flag}-file")).collect(),
            hint: "FILE",
            help: if self.is_list {
                "The same, from a file with one on each line. A line that starts with # is a comment"
            } else {
                "The same, from a file"
            },
            is_list: false,
            is_secret: false,
            ..self.clone()
        })
    }

    pub(super) fn is_file_variant(&self) -> bool {
        self.key != self.field
    }

    pub fn is_limit(&self) -> bool {
        self.key.starts_with("limits.")
    }

    /// One for each flag, and the usual one first.
    pub fn variables(&self) -> Vec<String> {
        let variable = |flag| format!("ROOMWIRE_{flag}").replace('-', "_").to_uppercase();
        self.flags.iter().map(variable).collect()
    }

    /// In TOML.
    pub fn default(&self) -> Option<String> {
        (self.show)(&mut Values::default())
    }
}
