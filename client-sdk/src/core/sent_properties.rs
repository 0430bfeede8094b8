//! The property values that this client last sent, so that a game can set them every frame and only
//! the changes are sent.

use std::collections::BTreeMap;

use crate::{Owner, Properties};

/// Past this many keys, deleted ones are forgotten. Nothing else would ever remove them.
const DELETIONS_KEPT: usize = 1024;

/// By owner, where `None` is the client's own actor, whose number it may not know yet.
#[derive(Default)]
pub(super) struct SentProperties(BTreeMap<Option<Owner>, Properties>);

impl SentProperties {
    /// Takes out of `patch` what only repeats an earlier request.
    pub(super) fn remove_repeats(&self, owner: Option<Owner>, patch: &mut Properties) {
        if let Some(sent) = self.0.get(&owner) {
            patch.retain(|key, value| sent.value(key) != Some(value));
        }
    }

    pub(super) fn remember(&mut self, owner: Option<Owner>, patch: Properties) {
        let sent = self.0.entry(owner).or_default();
        if sent.len() > DELETIONS_KEPT && patch.iter().any(|(_, value)| value.is_nil()) {
            sent.retain(|_, value| !value.is_nil());
        }
        for (key, value) in patch {
            sent.insert(key, value);
        }
    }

    pub(super) fn forget<'a>(
        &mut self,
        owner: Option<Owner>,
        keys: impl IntoIterator<Item = &'a str>,
    ) {
        let Some(sent) = self.0.get_mut(&owner) else { return };
        for key in keys {
            sent.remove(key);
        }
        if sent.is_empty() {
            self.0.remove(&owner);
        }
    }

    pub(super) fn clear(&mut self) {
        self.0.clear();
    }

    pub(super) fn forget_all_of(&mut self, owner: Owner) {
        self.0.remove(&Some(owner));
    }
}
