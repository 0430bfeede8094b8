//! Values under text keys: what a room or an actor holds, and the patches that change it.

use std::collections::{BTreeMap, btree_map};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::codec::{Field, Reader, write};
use crate::{Error, Value};

/// A set of properties, or a patch to one. In a patch, [`Value::Nil`] deletes its key.
///
/// ```
/// # use roomwire_protocol::Properties;
/// let properties = Properties::new().with("name", "Ada").with("score", 3);
/// assert_eq!(properties.get::<u32>("score"), Some(3));
/// assert_eq!(properties.get::<bool>("ready"), None);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Properties(BTreeMap<String, Value>);

impl Properties {
    /// No properties.
    pub fn new() -> Self {
        Self::default()
    }

    /// These properties and one more. For a struct or an enum, use [`Properties::try_with`].
    #[must_use]
    pub fn with(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.insert(key, value);
        self
    }

    /// These properties and one more, of any serde type. It fails as [`Value::encode`] does, with
    /// an error that names the key.
    pub fn try_with(self, key: impl Into<String>, value: impl Serialize) -> Result<Self, Error> {
        let key = key.into();
        let value = Value::encode(&value).map_err(|e| e.within(&format!("property {key:?}")))?;
        Ok(self.with(key, value))
    }

    /// Sets one key. Nil is kept as it is, which is how a patch says "delete".
    pub fn insert(&mut self, key: impl Into<String>, value: impl Into<Value>) {
        self.0.insert(key.into(), value.into());
    }

    /// Takes one key out.
    pub fn remove(&mut self, key: &str) -> Option<Value> {
        self.0.remove(key)
    }

    /// Keeps only the entries for which `keep` is true.
    pub fn retain(&mut self, mut keep: impl FnMut(&str, &Value) -> bool) {
        self.0.retain(|key, value| keep(key, value));
    }

    /// The value under `key` as a `T`; `None` if it is absent or another player wrote something
    /// else there. [`Properties::try_get`] tells the two apart.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        self.try_get(key).ok().flatten()
    }

    /// The value under `key` as a `T`, `None` if it is absent, or an error that names the key.
    pub fn try_get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, Error> {
        let value = self.value(key).filter(|value| !value.is_nil());
        value.map(Value::decode).transpose().map_err(|e| e.within(&format!("property {key:?}")))
    }

    /// The value under `key`, as it is.
    pub fn value(&self, key: &str) -> Option<&Value> {
        self.0.get(key)
    }

    /// Whether there is an entry for `key`. In a patch, a deletion is an entry too.
    pub fn contains(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    /// The entries, in the order of their keys.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value))
    }

    /// How many entries there are.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Sets the patch's keys, and deletes those that it has as nil.
    pub fn apply(&mut self, patch: &Self) {
        for (key, value) in &patch.0 {
            if value.is_nil() {
                self.0.remove(key);
            } else {
                self.0.insert(key.clone(), value.clone());
            }
        }
    }

    /// The patch that turns these properties into `newer`.
    pub fn changes_to(&self, newer: &Self) -> Self {
        let deleted = self.iter().filter(|(key, _)| !newer.contains(key));
        let set = newer.iter().filter(|&(key, value)| self.value(key) != Some(value));
        let deleted = deleted.map(|(key, _)| (key, Value::Nil));
        deleted.chain(set.map(|(key, value)| (key, value.clone()))).collect()
    }

    /// The bytes that they take on the wire, which is what limits count.
    pub fn encoded_len(&self) -> usize {
        let mut bytes = Vec::new();
        self.write(&mut bytes);
        bytes.len()
    }
}

impl<K: Into<String>, V: Into<Value>> FromIterator<(K, V)> for Properties {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        Self(entries.into_iter().map(|(key, value)| (key.into(), value.into())).collect())
    }
}

impl IntoIterator for Properties {
    type Item = (String, Value);
    type IntoIter = btree_map::IntoIter<String, Value>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl Field for Properties {
    fn write(&self, out: &mut Vec<u8>) {
        write::map(out, self.0.len());
        for (key, value) in &self.0 {
            key.write(out);
            value.write(out);
        }
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Error> {
        let len = reader.map()?;
        Value::read_entries(reader, len, reader.max_depth).map(Self)
    }

    fn absent() -> Option<Self> {
        Some(Self::new())
    }

    fn is_absent(&self) -> bool {
        self.is_empty()
    }
}
