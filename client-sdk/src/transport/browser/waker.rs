//! [`Config::on_wake`](crate::Config::on_wake) callbacks, by the numbers that the plugin calls.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use super::plugin;
use crate::config::Wake;
use crate::transport::Moment;

thread_local! {
    static WAKES: RefCell<BTreeMap<u32, Wake>> = const { RefCell::new(BTreeMap::new()) };
    static LAST: Cell<u32> = const { Cell::new(0) };
}

/// A callback that the plugin can call until this is dropped.
pub(super) struct Waker(u32);

impl Waker {
    pub(super) fn new(wake: Wake) -> Self {
        let id = LAST.get() + 1;
        LAST.set(id);
        WAKES.with_borrow_mut(|wakes| wakes.insert(id, wake));
        Self(id)
    }

    /// Never zero.
    pub(super) fn id(&self) -> u32 {
        self.0
    }
}

impl Drop for Waker {
    fn drop(&mut self) {
        plugin::set_alarm(self.0, Moment::NEVER);
        WAKES.with_borrow_mut(|wakes| wakes.remove(&self.0));
    }
}

/// The plugin calls this.
#[allow(unsafe_code)]
#[unsafe(no_mangle)]
extern "C" fn roomwire_wake(id: u32) {
    // A clone, because the callback may make or drop a client.
    if let Some(wake) = WAKES.with_borrow(|wakes| wakes.get(&id).cloned()) {
        wake();
    }
}
