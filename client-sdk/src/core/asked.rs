//! The values that the game last asked for, so that it can set them every frame at no cost.

use std::collections::BTreeMap;

use crate::{Owner, Properties};

/// Past this many keys, deleted ones are forgotten. Nothing else would ever remove them.
const DELETIONS_KEPT: usize = 1024;

/// By owner, where `None` is the client's own actor, whose number it may not know yet.
#[derive(Default)]
pub(super) struct Asked(BTreeMap<Option<Owner>, Properties>);

impl Asked {
    /// Takes out of `patch` what only repeats an earlier request.
    pub(super) fn strip(&self, owner: Option<Owner>, patch: &mut Properties) {
        if let Some(asked) = self.0.get(&owner) {
            patch.retain(|key, value| asked.value(key) != Some(value));
        }
    }

    pub(super) fn remember(&mut self, owner: Option<Owner>, patch: Properties) {
        let asked = self.0.entry(owner).or_default();
        if asked.len() > DELETIONS_KEPT && patch.iter().any(|(_, value)| value.is_nil()) {
            asked.retain(|_, value| !value.is_nil());
        }
        patch.into_iter().for_each(|(key, value)| asked.insert(key, value));
    }

    pub(super) fn forget<'a>(
        &mut self,
        owner: Option<Owner>,
        keys: impl IntoIterator<Item = &'a str>,
    ) {
        let Some(asked) = self.0.get_mut(&owner) else { return };
        for key in keys {
            asked.remove(key);
        }
        if asked.is_empty() {
            self.0.remove(&owner);
        }
    }

    pub(super) fn forget_all_of(&mut self, owner: Owner) {
        self.0.remove(&Some(owner));
    }
}
