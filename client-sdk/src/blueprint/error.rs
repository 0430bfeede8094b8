//! What can be wrong with a blueprint, and where.

use std::{fmt, io};

use crate::ArchetypeId;

/// The name travels with each spawn, and a relay refuses a longer one.
pub(super) const MAX_NAME_BYTES: usize = 128;

/// Why a blueprint could not be loaded or built.
///
/// It prints as `file:line:column: cause; way out`. `Debug` prints the same, because that is what
/// `unwrap` and a `?` in `main` show to whoever edited the file.
pub struct BlueprintError {
    file: Option<String>,
    position: Option<Position>,
    fault: Box<Fault>,
}

impl BlueprintError {
    pub(super) fn new(file: Option<&str>, position: Option<Position>, fault: Fault) -> Self {
        Self { file: file.map(str::to_owned), position, fault: Box::new(fault) }
    }

    /// What is wrong.
    pub fn fault(&self) -> &Fault {
        &self.fault
    }

    /// This peer's file or folder. Only an unknown archetype has none.
    pub fn file(&self) -> Option<&str> {
        self.file.as_deref()
    }

    /// The place in the file, if the fault has one.
    pub fn position(&self) -> Option<Position> {
        self.position
    }
}

impl fmt::Display for BlueprintError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.position) {
            (Some(file), Some(Position { line, column })) => write!(f, "{file}:{line}:{column}: ")?,
            (Some(file), None) => write!(f, "{file}: ")?,
            (None, _) => {}
        }
        self.fault.fmt(f)
    }
}

impl fmt::Debug for BlueprintError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for BlueprintError {}

/// A place in a file, as an editor shows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Position {
    /// The line, from 1.
    pub line: usize,
    /// The character in that line, from 1.
    pub column: usize,
}

impl Position {
    pub(super) fn of(text: &str, offset: usize) -> Self {
        let before = &text[..text.floor_char_boundary(offset)];
        Self {
            line: before.matches('\n').count() + 1,
            column: before.chars().rev().take_while(|&c| c != '\n').count() + 1,
        }
    }
}

/// The cause of a [`BlueprintError`].
#[derive(Debug)]
#[non_exhaustive]
pub enum Fault {
    /// The file or folder could not be read.
    #[non_exhaustive]
    Unreadable {
        /// What the system said.
        cause: io::Error,
    },
    /// The folder holds no blueprint, so it is most likely the wrong one.
    EmptyFolder,
    /// The file is neither UTF-8, nor UTF-16 with a byte-order mark.
    Encoding,
    /// The file is not JSON.
    #[non_exhaustive]
    Syntax {
        /// What the parser met.
        cause: String,
    },
    /// The file is JSON, but not of a blueprint's shape: it has no name, for example.
    #[non_exhaustive]
    Layout {
        /// What is amiss.
        cause: String,
    },
    /// The top level has a key other than `name` and `components`.
    #[non_exhaustive]
    UnknownKey {
        /// That key.
        key: String,
    },
    /// An object has the same key twice.
    #[non_exhaustive]
    DuplicateKey {
        /// That key.
        key: String,
    },
    /// The name is empty, or longer than 128 bytes.
    #[non_exhaustive]
    NameLength {
        /// Its length in UTF-8.
        bytes: usize,
    },
    /// A component is neither registered nor skipped.
    #[non_exhaustive]
    UnknownComponent {
        /// Its key.
        component: String,
        /// The keys that are, sorted.
        known: Vec<String>,
    },
    /// A component's value does not fit its registered type.
    #[non_exhaustive]
    WrongValue {
        /// Its key.
        component: String,
        /// How it does not fit.
        cause: String,
    },
    /// Another file defines the same archetype.
    #[non_exhaustive]
    DuplicateName {
        /// The archetype's name.
        archetype: String,
        /// The file that was loaded first.
        other_file: String,
    },
    /// Two different names hash to the same id.
    #[non_exhaustive]
    IdCollision {
        /// The name in this file.
        archetype: String,
        /// The name that was loaded first.
        other: String,
        /// The file that it came from.
        other_file: String,
    },
    /// No loaded blueprint has this name.
    #[non_exhaustive]
    UnknownArchetype {
        /// The name that was asked for.
        archetype: String,
        /// The names that are loaded, sorted.
        known: Vec<String>,
    },
    /// The spawner's blueprint is not the same as this peer's.
    #[non_exhaustive]
    DigestMismatch {
        /// The archetype's name.
        archetype: String,
        /// The digest of this peer's file.
        local: u32,
        /// The digest that came with the object.
        remote: u32,
    },
}

/// A fault and its byte in the text, from code that does not know which file it is reading.
pub(super) struct LocatedFault {
    pub fault: Fault,
    pub offset: usize,
}

impl Fault {
    pub(super) fn at(self, offset: usize) -> LocatedFault {
        LocatedFault { fault: self, offset }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreadable { cause } => {
                write!(f, "cannot read it: {cause}; check the path and its permissions")
            }
            Self::EmptyFolder => f.write_str(
                "the folder has no .json files; check the path, and load each subfolder by itself",
            ),
            Self::Encoding => f.write_str("the file is not UTF-8 text; save it as UTF-8"),
            Self::Syntax { cause } => write!(f, "bad JSON: {cause}"),
            Self::Layout { cause } => f.write_str(cause),
            Self::UnknownKey { key } => write!(
                f,
                "unknown key {key:?}; a blueprint has only \"name\" and \"components\", so remove \
                 it or move it into \"components\""
            ),
            Self::DuplicateKey { key } => write!(f, "the key {key:?} appears twice; remove one"),
            Self::NameLength { bytes } => {
                write!(f, "the name has {bytes} bytes; choose one of 1 to {MAX_NAME_BYTES}")
            }
            Self::UnknownComponent { component, known } => write!(
                f,
                "unknown component {component:?}; register it, skip it, or use one of {known:?}"
            ),
            Self::WrongValue { component, cause } => {
                write!(f, "wrong value for the component {component:?}: {cause}")
            }
            Self::DuplicateName { archetype, other_file } => write!(
                f,
                "the archetype {archetype:?} is already loaded from {other_file}; rename or remove \
                 one of them"
            ),
            Self::IdCollision { archetype, other, other_file } => write!(
                f,
                "the archetype {archetype:?} has the same id ({:08x}) as {other:?} in \
                 {other_file}; rename one of them",
                ArchetypeId::of(archetype).0
            ),
            Self::UnknownArchetype { archetype, known } => write!(
                f,
                "unknown archetype {archetype:?}; load its blueprint, or use one of {known:?}"
            ),
            Self::DigestMismatch { archetype, local, remote } => write!(
                f,
                "the blueprint of {archetype:?} differs from the spawner's (digest {local:08x} \
                 here, {remote:08x} there); give every peer the same version of the file"
            ),
        }
    }
}
