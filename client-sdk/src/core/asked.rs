//! The values that the game last asked for, so that it can set them every frame at no cost.

use crate::Properties;

/// Past this many keys, deleted ones are forgotten. Nothing else would ever remove them.
const DELETIONS_KEPT: usize = 1024;

#[derive(Default)]
pub(super) struct Asked(Properties);

impl Asked {
    /// Takes out of `patch` what only repeats an earlier request.
    pub(super) fn strip(&self, patch: &mut Properties) {
        patch.retain(|key, value| self.0.value(key) != Some(value));
    }

    pub(super) fn remember(&mut self, patch: Properties) {
        if self.0.len() > DELETIONS_KEPT && patch.iter().any(|(_, value)| value.is_nil()) {
            self.0.retain(|_, value| !value.is_nil());
        }
        patch.into_iter().for_each(|(key, value)| self.0.insert(key, value));
    }

    pub(super) fn forget<'a>(&mut self, keys: impl IntoIterator<Item = &'a str>) {
        for key in keys {
            self.0.remove(key);
        }
    }
}
