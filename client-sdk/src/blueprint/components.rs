//! What each component key does to the game's target.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::decode::{Mismatch, decode};
use super::error::{Fault, LocatedFault};
use super::json::{Member, Node};

/// A builder together with the value that one blueprint gave it.
pub(super) type BuildStep<T> = Box<dyn Fn(&mut T) + Send + Sync>;

type Prepare<T> = Box<dyn Fn(&Node) -> Result<BuildStep<T>, Mismatch> + Send + Sync>;

enum Handling<T> {
    Build(Prepare<T>),
    Skip,
}

/// The component keys that blueprints may use, and what each does to a target `T`.
///
/// The last word on a key holds, so a host can take the game's full set and skip a part of it.
#[must_use]
pub struct Components<T> {
    keys: BTreeMap<String, Handling<T>>,
}

impl<T> Components<T> {
    /// A set with no keys.
    pub fn new() -> Self {
        Self { keys: BTreeMap::new() }
    }

    /// Says how to add the component `key` to a target.
    ///
    /// Its value is read as a `C` when a blueprint is loaded, and `builder` gets a clone at each
    /// build. A field that the struct `C` lacks fails the load, since it is most likely a typo.
    pub fn register<C>(
        mut self,
        key: impl Into<String>,
        builder: impl Fn(&mut T, C) + Send + Sync + 'static,
    ) -> Self
    where
        C: DeserializeOwned + Clone + Send + Sync + 'static,
    {
        let builder = Arc::new(builder);
        let prepare: Prepare<T> = Box::new(move |node| {
            let value = decode::<C>(node)?;
            let builder = Arc::clone(&builder);
            Ok(Box::new(move |target| builder(target, value.clone())))
        });
        self.keys.insert(key.into(), Handling::Build(prepare));
        self
    }

    /// Accepts the component `key` with any value and builds nothing for it.
    ///
    /// The digest stays the same as on a peer that builds it.
    pub fn skip(mut self, key: impl Into<String>) -> Self {
        self.keys.insert(key.into(), Handling::Skip);
        self
    }

    /// Checks one component of a file. A skipped one has no step.
    pub(super) fn prepare(&self, component: &Member) -> Result<Option<BuildStep<T>>, LocatedFault> {
        let Member { key, offset, value } = component;
        match self.keys.get(key) {
            Some(Handling::Skip) => Ok(None),
            Some(Handling::Build(prepare)) => prepare(value).map(Some).map_err(|mismatch| {
                Fault::WrongValue { component: key.clone(), cause: mismatch.cause }
                    .at(mismatch.offset.unwrap_or(value.offset))
            }),
            None => {
                let known = self.keys.keys().cloned().collect();
                Err(Fault::UnknownComponent { component: key.clone(), known }.at(*offset))
            }
        }
    }
}

impl<T> Default for Components<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> fmt::Debug for Components<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.keys.keys()).finish()
    }
}
