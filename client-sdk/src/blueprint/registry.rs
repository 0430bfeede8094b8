//! The loaded blueprints, by archetype.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use super::components::{BuildStep, Components};
use super::digest::digest;
use super::error::{BlueprintError, Fault, LocatedFault, Position};
use super::{definition, folder};
use crate::{Archetype, ArchetypeId, text};

/// The archetypes that this peer can build into a target `T`.
///
/// Its components are fixed when it is made, so each file is checked in full as it is loaded. A
/// load that fails changes nothing.
///
/// # The digest
///
/// An archetype's digest is the 32-bit FNV-1a hash of the canonical form of its `components`
/// object, skipped components included. The form is UTF-8 with nothing between its parts, and is
/// the same in every release:
///
/// | Value | Form |
/// |---|---|
/// | `null`, `true`, `false` | `n`, `t`, `f` |
/// | Whole number from -2⁶³ to 2⁶⁴ - 1 | `i`, the number in decimal, `;` |
/// | Other number | `d`, the bits of its `f64` as 16 lower-case hex digits |
/// | String | `s`, its length in bytes in decimal, `:`, the string with escapes resolved |
/// | Array | `[`, each item, `]` |
/// | Object | `{`, each key as a string followed by its value, `}` |
///
/// A number in that range with no point or exponent is exact. Any other is first rounded to the
/// nearest `f64`, so `1.0` is `i1;` and `-0.0` is `i0;`. The components keep the file's order, since
/// they are built in it. The keys of objects inside them are sorted by their bytes.
pub struct Blueprints<T> {
    components: Components<T>,
    loaded: BTreeMap<ArchetypeId, Blueprint<T>>,
}

struct Blueprint<T> {
    name: String,
    file: String,
    digest: u32,
    steps: Vec<BuildStep<T>>,
}

impl<T> Blueprint<T> {
    fn archetype(&self) -> Archetype {
        Archetype::new(&self.name).with_digest(self.digest)
    }

    fn error(&self, fault: Fault) -> BlueprintError {
        BlueprintError::new(Some(&self.file), None, fault)
    }
}

impl<T> Blueprints<T> {
    /// A registry with no blueprints yet, whose files may use these components.
    pub fn new(components: Components<T>) -> Self {
        Self { components, loaded: BTreeMap::new() }
    }

    /// Loads a blueprint from text or bytes, such as those of `include_str!` or of a download.
    /// `file` is only for messages.
    ///
    /// Bytes are UTF-8 with or without a byte-order mark, or UTF-16 with one.
    pub fn load(
        &mut self,
        file: &str,
        contents: impl AsRef<[u8]>,
    ) -> Result<Archetype, BlueprintError> {
        let text = decode_text(file, contents.as_ref())?;
        let blueprint = self.compile(file, &text).map_err(|LocatedFault { fault, offset }| {
            BlueprintError::new(Some(file), Some(Position::of(&text, offset)), fault)
        })?;
        let archetype = blueprint.archetype();
        if let Some(first) = self.loaded.get(&archetype.id()) {
            let archetype = archetype.name;
            let other_file = first.file.clone();
            return Err(blueprint.error(if first.name == archetype {
                Fault::DuplicateName { archetype, other_file }
            } else {
                Fault::IdCollision { archetype, other: first.name.clone(), other_file }
            }));
        }
        self.loaded.insert(archetype.id(), blueprint);
        Ok(archetype)
    }

    /// Loads a blueprint from disk. A browser has no disk: use [`load`](Self::load) there.
    pub fn load_file(&mut self, path: impl AsRef<Path>) -> Result<Archetype, BlueprintError> {
        let path = path.as_ref();
        self.load(&path.to_string_lossy(), folder::read(path)?)
    }

    /// Loads all of a folder's `.json` files in order of file name, or none if one has a fault.
    ///
    /// The extension may be in any case. Subfolders are passed over, and so are names that start
    /// with `.`, `~` or `#`, which belong to editors and systems. A folder with nothing else is an
    /// error.
    pub fn load_folder(
        &mut self,
        path: impl AsRef<Path>,
    ) -> Result<Vec<Archetype>, BlueprintError> {
        let mut added = Vec::new();
        for file in folder::list(path.as_ref())? {
            match self.load_file(file) {
                Ok(archetype) => added.push(archetype),
                Err(error) => {
                    for archetype in added {
                        self.loaded.remove(&archetype.id());
                    }
                    return Err(error);
                }
            }
        }
        Ok(added)
    }

    /// The archetype to spawn an object with. It carries the digest of this peer's blueprint.
    pub fn archetype(&self, name: &str) -> Result<Archetype, BlueprintError> {
        self.find(name).map(Blueprint::archetype)
    }

    /// Every loaded archetype, sorted by name.
    pub fn archetypes(&self) -> Vec<Archetype> {
        let mut all: Vec<_> = self.loaded.values().map(Blueprint::archetype).collect();
        all.sort_by(|a, b| a.name.cmp(&b.name));
        all
    }

    /// Runs the builder of each of the archetype's components on `target`, in the file's order.
    ///
    /// It fails, and leaves `target` alone, if the archetype is unknown or its digest differs from
    /// this peer's. An archetype with no digest is built by its name alone.
    pub fn build(&self, archetype: &Archetype, target: &mut T) -> Result<(), BlueprintError> {
        let blueprint = self.find(&archetype.name)?;
        if let Some(remote) = archetype.digest.filter(|&remote| remote != blueprint.digest) {
            let archetype = archetype.name.clone();
            let local = blueprint.digest;
            return Err(blueprint.error(Fault::DigestMismatch { archetype, local, remote }));
        }
        for step in &blueprint.steps {
            step(target);
        }
        Ok(())
    }

    fn compile(&self, file: &str, text: &str) -> Result<Blueprint<T>, LocatedFault> {
        let definition::Definition { name, components } = definition::parse(text)?;
        let mut steps = Vec::new();
        for component in &components {
            steps.extend(self.components.prepare(component)?);
        }
        Ok(Blueprint { name, file: file.to_owned(), digest: digest(&components), steps })
    }

    fn find(&self, name: &str) -> Result<&Blueprint<T>, BlueprintError> {
        // A peer's name can share its id with one of ours without any load having seen both.
        let found = self.loaded.get(&ArchetypeId::of(name)).filter(|found| found.name == name);
        found.ok_or_else(|| {
            let known = self.archetypes().into_iter().map(|archetype| archetype.name).collect();
            let fault = Fault::UnknownArchetype { archetype: name.to_owned(), known };
            BlueprintError::new(None, None, fault)
        })
    }
}

fn decode_text(file: &str, bytes: &[u8]) -> Result<String, BlueprintError> {
    let refuse = |position| BlueprintError::new(Some(file), position, Fault::Encoding);
    let text =
        String::from_utf8(text::to_utf8(bytes).ok_or_else(|| refuse(None))?).map_err(|error| {
            let valid =
                String::from_utf8_lossy(&error.as_bytes()[..error.utf8_error().valid_up_to()]);
            refuse(Some(Position::of(&valid, valid.len())))
        })?;
    // JSON never holds a zero byte. UTF-32, and UTF-16 with no byte-order mark, are full of them.
    if text.contains('\0') { Err(refuse(None)) } else { Ok(text) }
}

impl<T> fmt::Debug for Blueprints<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Blueprints")
            .field("components", &self.components)
            .field("archetypes", &self.archetypes())
            .finish()
    }
}
