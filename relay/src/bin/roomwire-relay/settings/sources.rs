//! Gathers what the file, the variables and the flags give, and lets each beat the one before.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fmt, io, mem};

use clap::ArgMatches;

use super::kinds::Raw;
use super::{Failure, Loaded, SPELLINGS, Settings, Spelling, file, secrets, variables};

/// Where a value came from, the weakest first.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Origin {
    /// The variable `PORT`, by which hosting platforms tell a program where to listen.
    Port,
    File {
        path: PathBuf,
        line: usize,
    },
    Variable(String),
    Flag(&'static str),
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Port => f.write_str("PORT"),
            Self::File { path, line } => write!(f, "{}, line {line}", path.display()),
            Self::Variable(name) => f.write_str(name),
            Self::Flag(flag) => write!(f, "--{flag}"),
        }
    }
}

pub(super) struct Given {
    pub(super) spelling: &'static Spelling,
    pub(super) raw: Raw,
    pub(super) origin: Origin,
}

impl Given {
    /// Says what is wrong with the value. Only a line of the file does not name the setting by itself.
    pub(super) fn fault(&self, why: &str) -> String {
        match self.origin {
            Origin::File { .. } => format!("{}: {why}", self.spelling.key),
            _ => why.into(),
        }
    }

    fn write(&self, settings: &mut Settings) -> Result<(), String> {
        let write = &self.spelling.setting.write;
        if !self.spelling.is_file {
            if self.spelling.setting.is_secret {
                self.raw.items.iter().try_for_each(|value| secrets::check_value(value))?;
            }
            return write(settings, &self.raw);
        }
        let path = self.raw.path()?;
        let text = file::read_text(&path).map_err(|error| match error.kind() {
            // What is no file's name may be the secret itself.
            io::ErrorKind::NotFound | io::ErrorKind::InvalidFilename => {
                "there is no such file; give the path of a file that holds the secret".into()
            }
            _ => format!("cannot read {}: {error}", path.display()),
        })?;
        secrets::without_comments(&text)
            .and_then(|text| write(settings, &Raw::typed(vec![text])))
            .map_err(|why| format!("{}: {why}", path.display()))
    }
}

#[derive(Default)]
pub struct Sources {
    /// The weakest first.
    given: Vec<Given>,
    faults: Vec<(Origin, String)>,
}

impl Sources {
    pub fn gather(
        file: Option<&Path>,
        variables: impl Iterator<Item = (OsString, OsString)>,
        flags: &ArgMatches,
    ) -> Result<Self, Failure> {
        // The file may hold `[access]`, so it must not go missing with a failed substitution.
        if file.is_some_and(|path| path.as_os_str().is_empty()) {
            let why = format!("{}: it is empty; give a path, or unset it", super::CONFIG);
            Failure::unless_empty(vec![why])?;
        }
        let file::Contents { given, faults } =
            file.map(file::read).transpose()?.unwrap_or_default();
        let mut sources = Self { given, faults };
        let mut port = None;
        for (name, value) in variables {
            if name == "PORT" {
                port = Some(value);
            } else {
                sources.add_variable(&name.to_string_lossy(), value);
            }
        }
        for spelling in SPELLINGS.iter() {
            if let Ok(Some(values)) = flags.try_get_many::<String>(&spelling.key) {
                let raw = Raw::typed(values.cloned().collect());
                sources.given.push(Given {
                    spelling,
                    raw,
                    origin: Origin::Flag(&spelling.flags[0]),
                });
            }
        }
        if let Some(port) = port {
            sources.add_port(port.to_string_lossy().trim());
        }
        Ok(sources)
    }

    fn add_variable(&mut self, name: &str, value: OsString) {
        let origin = Origin::Variable(name.into());
        let Some(spelling) = variables::find(name) else {
            if let Some(advice) = variables::mistake(name) {
                self.faults.push((origin, format!("it is no setting; {advice}")));
            }
            return;
        };
        let restricts = spelling.setting.is_secret || spelling.key.starts_with("access.");
        match value.into_string() {
            // Container tools pass unset variables as empty. A restriction that went missing so must
            // not leave the relay open.
            Ok(text) if text.is_empty() && !restricts => {}
            Ok(text) => self.given.push(Given { spelling, raw: Raw::typed(vec![text]), origin }),
            Err(_) => self.faults.push((origin, "its value is not UTF-8".into())),
        }
    }

    /// Listens where a hosting platform asks, unless the relay's own settings name an address.
    fn add_port(&mut self, port: &str) {
        let spelling = variables::find("ROOMWIRE_LISTEN").expect("it is in the table");
        if port.is_empty() || self.given.iter().any(|given| given.spelling.key == spelling.key) {
            return;
        }
        if port.parse::<u16>().is_err() {
            let why = format!("{port:?} is no port; give a number up to 65535, or use --listen");
            return self.faults.push((Origin::Port, why));
        }
        let raw = Raw::typed(vec![format!("0.0.0.0:{port}")]);
        self.given.insert(0, Given { spelling, raw, origin: Origin::Port });
    }

    /// Forgets all but these settings.
    pub fn only(mut self, keys: &[&str]) -> Self {
        self.given.retain(|given| keys.contains(&given.spelling.setting.key));
        self.faults.retain(|(origin, _)| *origin != Origin::Port);
        self
    }

    /// Reads and checks every value. One that is beaten must still be of the right kind.
    pub fn load(self) -> Result<Loaded, Failure> {
        let Self { given: mut all, mut faults } = self;
        let (mut settings, mut winners) = (Settings::default(), Vec::<Given>::new());
        while let Some(given) = all.pop() {
            let key = given.spelling.setting.key;
            let winner = winners.iter().find(|winner| winner.spelling.setting.key == key);
            let outcome = match winner.map(|winner| &winner.origin) {
                None => given.write(&mut settings),
                Some(twin) if mem::discriminant(twin) == mem::discriminant(&given.origin) => {
                    Err(format!("it is also given by {twin}; keep one of the two"))
                }
                Some(_) if given.spelling.is_file => given.raw.path().map(drop),
                Some(_) => given.write(&mut Settings::default()),
            };
            faults.extend(outcome.err().map(|why| (given.origin.clone(), given.fault(&why))));
            if winner.is_none() {
                winners.push(given);
            }
        }
        faults.sort();
        Failure::unless_empty(faults.iter().map(|(at, why)| format!("{at}: {why}")).collect())?;
        Loaded::check(settings, winners)
    }
}
