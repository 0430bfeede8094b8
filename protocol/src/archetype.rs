//! What kind of thing an object is.

/// An archetype's number. It follows from the name alone, so it is the same on every machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ArchetypeId(pub u32);

impl ArchetypeId {
    /// The 32-bit FNV-1a hash of the name's UTF-8.
    pub const fn of(name: &str) -> Self {
        let bytes = name.as_bytes();
        let mut hash = 0x811c_9dc5_u32;
        let mut index = 0;
        while index < bytes.len() {
            hash = (hash ^ bytes[index] as u32).wrapping_mul(0x0100_0193);
            index += 1;
        }
        Self(hash)
    }
}

/// The kind of an object, which tells a receiver what to build.
///
/// The name itself travels, once for each spawn, so that a peer who does not know it can say so.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Archetype {
    /// The game's name for it, such as `"crate"`.
    pub name: String,
    /// A hash of the spawner's blueprint, if it used one, to tell peers whose files differ.
    pub digest: Option<u32>,
}

impl Archetype {
    /// An archetype with no blueprint behind it.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), digest: None }
    }

    /// The same, as defined by the blueprint with this hash.
    #[must_use]
    pub fn with_digest(self, digest: u32) -> Self {
        Self { digest: Some(digest), ..self }
    }

    /// Its number.
    pub fn id(&self) -> ArchetypeId {
        ArchetypeId::of(&self.name)
    }
}

impl From<&str> for Archetype {
    fn from(name: &str) -> Self {
        Self::new(name)
    }
}

tuple_field!(Archetype { name, digest });
