//! A room's [`Hooks`], and the events that they have raised.

use crate::hooks::{Hooks, RaisedEvent};

#[derive(Default)]
pub(crate) struct RoomHooks {
    /// Taken out during a call, so that the hook can borrow the rest of the state.
    pub(crate) hooks: Option<Box<dyn Hooks>>,
    /// They are sent after whatever the hook was called for.
    pub(crate) raised: Vec<RaisedEvent>,
}

impl RoomHooks {
    pub(crate) fn is_set(&self) -> bool {
        self.hooks.is_some()
    }
}
