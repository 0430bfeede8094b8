//! Writes a JSON value as a game would write its own types: each object as a struct. A state then
//! travels by position, with a layout that names its fields.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use roomwire::Value;
use serde::ser::{Serialize, SerializeStruct, Serializer};

/// How many bytes of field names are kept. An object with a further name is written as a map.
const MOST_NAME_BYTES: usize = 64 * 1024;

/// serde wants field names that live for ever, so each is leaked once.
struct Names {
    known: BTreeSet<&'static str>,
    bytes: usize,
}

static NAMES: Mutex<Names> = Mutex::new(Names { known: BTreeSet::new(), bytes: 0 });

fn intern(name: &str) -> Option<&'static str> {
    let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
    if !names.known.contains(name) && names.bytes + name.len() <= MOST_NAME_BYTES {
        names.bytes += name.len();
        names.known.insert(name.to_owned().leak());
    }
    names.known.get(name).copied()
}

pub(super) struct AsStructs<'a>(pub(super) &'a Value);

impl Serialize for AsStructs<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Array(items) => serializer.collect_seq(items.iter().map(AsStructs)),
            Value::Map(entries) => {
                let names: Option<Vec<_>> = entries.keys().map(|name| intern(name)).collect();
                let Some(names) = names else { return entries.serialize(serializer) };
                let mut fields = serializer.serialize_struct("State", entries.len())?;
                for (name, value) in names.into_iter().zip(entries.values()) {
                    fields.serialize_field(name, &AsStructs(value))?;
                }
                fields.end()
            }
            other => other.serialize(serializer),
        }
    }
}
