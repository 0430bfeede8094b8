//! Gathers what the file, the variables and the flags give, and lets each beat the one before.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fmt, io, mem};

use clap::ArgMatches;

use super::kinds::Raw;
use super::suggest::nearest;
use super::{Failure, Loaded, SPELLINGS, Settings, Spelling, file};

/// Where a value came from, the weakest first.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Origin {
    File { path: PathBuf, line: usize },
    Variable(String),
    Flag(&'static str),
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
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
        write(settings, &Raw::typed(vec![text])).map_err(|why| format!("{}: {why}", path.display()))
    }
}

#[derive(Default)]
pub struct Sources {
    /// The weakest first.
    given: Vec<Given>,
    faults: Vec<(Origin, String)>,
    warnings: Vec<String>,
}

impl Sources {
    pub fn gather(
        file: Option<&Path>,
        variables: impl Iterator<Item = (OsString, OsString)>,
        flags: &ArgMatches,
    ) -> Result<Self, Failure> {
        let file::Contents { given, faults } =
            file.map(file::read).transpose()?.unwrap_or_default();
        let mut sources = Self { given, faults, warnings: Vec::new() };
        variables.for_each(|(name, value)| sources.add_variable(&name.to_string_lossy(), value));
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
        Ok(sources)
    }

    fn add_variable(&mut self, name: &str, value: OsString) {
        let Some(rest) = name.strip_prefix("ROOMWIRE_") else { return };
        let known = SPELLINGS.iter().find(|spelling| spelling.variables().any(|own| own == name));
        let Some(spelling) = known else {
            // Other programs share the prefix, so only a near miss is worth a word.
            let meant = nearest(rest).map(Spelling::variable);
            let warn =
                |meant| format!("{name} is no setting, and is ignored; did you mean {meant}?");
            return self.warnings.extend(meant.map(warn));
        };
        let origin = Origin::Variable(name.into());
        match value.into_string() {
            // Container tools pass unset variables as empty. A secret that went missing so must not
            // leave the relay open.
            Ok(text) if text.is_empty() && !spelling.setting.is_secret => {}
            Ok(text) => self.given.push(Given { spelling, raw: Raw::typed(vec![text]), origin }),
            Err(_) => self.faults.push((origin, "its value is not UTF-8".into())),
        }
    }

    /// Forgets all but one setting.
    pub fn only(mut self, key: &str) -> Self {
        self.given.retain(|given| given.spelling.setting.key == key);
        self
    }

    /// Reads and checks every value. One that is beaten must still be of the right kind.
    pub fn load(self) -> Result<Loaded, Failure> {
        let Self { given: mut all, mut faults, warnings } = self;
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
        Loaded::check(settings, winners, warnings)
    }
}
