//! Wakes a program with no frame loop once it has queued something, so that it needs no `flush()`.

use std::ops::{Deref, DerefMut};

use super::Client;
use crate::core::Core;

/// The core, for one call that may queue a message. Dropping this sets the alarm for the sending.
pub(super) struct Sending<'a>(&'a mut Client);

impl Client {
    pub(super) fn sending(&mut self) -> Sending<'_> {
        Sending(self)
    }
}

impl Deref for Sending<'_> {
    type Target = Core;

    fn deref(&self) -> &Core {
        &self.0.core
    }
}

impl DerefMut for Sending<'_> {
    fn deref_mut(&mut self) -> &mut Core {
        &mut self.0.core
    }
}

impl Drop for Sending<'_> {
    fn drop(&mut self) {
        if self.0.core.wakes_program() {
            self.0.set_alarm();
        }
    }
}
