//! Settings that have been read, and remember where each came from.

use roomwire_relay::StartError;

use super::setting::Setting;
use super::sources::{Given, Origin};
use super::{Failure, SPELLINGS, Settings, Spelling};

pub struct Loaded {
    pub settings: Settings,
    given: Vec<Given>,
}

impl Loaded {
    pub(super) fn check(settings: Settings, given: Vec<Given>) -> Result<Self, Failure> {
        let loaded = Self { settings, given };
        let is_missing = |other: &&Spelling| loaded.find(other.setting.key).is_none();
        for Setting { key, needs, .. } in loaded.given.iter().map(|given| given.spelling.setting) {
            let needed = SPELLINGS.iter().find(|other| Some(other.setting.key) == *needs);
            if let Some(Spelling { key: other, flags, .. }) = needed.filter(is_missing) {
                return Err(loaded.blame(key, &format!("it needs {other} too (--{})", flags[0])));
            }
        }
        loaded.settings.relay.check().map_err(|error| loaded.trace(&error))?;
        Ok(loaded)
    }

    /// Whether the variable `PORT` chose the address.
    pub fn follows_port_variable(&self) -> bool {
        self.given.iter().any(|given| given.origin == Origin::Port)
    }

    fn find(&self, key: &str) -> Option<&Given> {
        self.given.iter().find(|given| given.spelling.setting.key == key)
    }

    /// Leads a complaint of the relay back to the line, variable or flag that caused it.
    pub fn trace(&self, error: &StartError) -> Failure {
        match error {
            StartError::Setting { name, why, .. } => self.blame(name, why),
            StartError::Address { .. } | StartError::Listen { .. }
                if self.find("listen").is_some() =>
            {
                self.blame("listen", &error.to_string())
            }
            _ => error.to_string().into(),
        }
    }

    fn blame(&self, key: &str, why: &str) -> Failure {
        if let Some(given) = self.find(key) {
            return format!("{}: {}", given.origin, given.fault(why)).into();
        }
        // A default can only be at fault through another setting, which the complaint then names.
        let is_named =
            |given: &&Given| why.contains(given.spelling.setting.key.trim_start_matches("limits."));
        match self.given.iter().find(is_named) {
            Some(cause) => format!("{}: with this value, {key} {why}", cause.origin).into(),
            None => format!("{key}: {why}").into(),
        }
    }

    /// What was set, as TOML without the secrets.
    pub fn list(&mut self) -> String {
        let mut lines = String::new();
        for setting in SPELLINGS.iter().filter(|it| !it.is_file).map(|it| it.setting) {
            let note = match self.find(setting.key).map(|given| &given.origin) {
                Some(Origin::File { .. }) => String::new(),
                Some(origin) => format!(" # from {origin}"),
                None => continue,
            };
            let value = (setting.read)(&mut self.settings).unwrap_or_else(|| "[]".into());
            lines += &format!("{} = {value}{note}\n", setting.key);
        }
        lines
    }
}
