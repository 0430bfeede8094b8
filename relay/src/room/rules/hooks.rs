//! Calls the room's [`Hooks`], if it has any.

use roomwire_protocol::{ActorId, Error, Owner, Properties};

use crate::hooks::{Factory, Hooks, Joining, Leaving, Raising, Scope, Writing};
use crate::room::state::State;

/// `None` if the room has no hooks.
fn call<T>(state: &mut State, hook: impl FnOnce(&mut dyn Hooks, &mut Scope) -> T) -> Option<T> {
    let mut hooks = state.hooks.hooks.take()?;
    let mut scope = Scope::new(state);
    let result = hook(&mut *hooks, &mut scope);
    let raised = scope.into_raised();
    state.hooks.raised.extend(raised);
    state.hooks.hooks = Some(hooks);
    Some(result)
}

pub(super) fn on_create(state: &mut State, factory: Option<&Factory>) -> Result<(), Error> {
    state.hooks.hooks = factory.map(Factory::make);
    let result = call(state, |hooks, room| hooks.on_create(room)).unwrap_or(Ok(()));
    // Hooks that refuse a room are not told that it closes.
    result.inspect_err(|_| state.hooks.hooks = None)
}

pub(in crate::room) fn on_restore(state: &mut State, factory: Option<&Factory>) {
    state.hooks.hooks = factory.map(Factory::make);
    call(state, |hooks, room| hooks.on_restore(room));
}

pub(super) fn on_join(state: &mut State, joining: &Joining) -> Result<(), Error> {
    call(state, |hooks, room| hooks.on_join(room, joining)).unwrap_or(Ok(()))
}

pub(super) fn on_event(state: &mut State, event: &Raising) -> Result<(), Error> {
    call(state, |hooks, room| hooks.on_event(room, event)).unwrap_or(Ok(()))
}

pub(super) fn on_write(
    state: &mut State,
    author: ActorId,
    owner: Owner,
    patch: &Properties,
) -> Result<(), Error> {
    if patch.is_empty() {
        return Ok(());
    }
    let write = Writing { author, owner, patch };
    call(state, |hooks, room| hooks.on_write(room, &write)).unwrap_or(Ok(()))
}

pub(super) fn on_leave(state: &mut State, leaving: &Leaving) {
    call(state, |hooks, room| hooks.on_leave(room, leaving));
}

pub(super) fn on_close(state: &mut State) {
    call(state, |hooks, room| hooks.on_close(room));
    state.hooks.hooks = None;
}
