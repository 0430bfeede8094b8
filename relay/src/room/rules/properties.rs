//! Who may write whose properties, and compare-and-swap.

use roomwire_protocol::{ActorId, Error, ErrorCode, Owner, Properties, RelayMessage, RoomTime};

use super::{hooks, listing};
use crate::room::state::State;

/// Checks that `author` may write `owner`'s properties, and that they have the `expect`ed values.
pub(super) fn check_write(
    state: &State,
    author: ActorId,
    owner: Owner,
    expect: &Properties,
    epoch: Option<u64>,
) -> Result<(), Error> {
    let cx = &state.cx;
    let store = match owner {
        Owner::Object(object) => state.objects.writable_by(author, object, epoch)?.properties(),
        Owner::Actor(actor) if actor == author => &cx.seats[actor].properties,
        Owner::Actor(_) if !cx.settings.master_writes_actors => {
            return Err(Error::new(
                ErrorCode::Forbidden,
                "an actor writes only its own properties, unless the room has master_writes_actors",
            ));
        }
        Owner::Actor(actor) => {
            cx.master.require(author, epoch, "write another actor's properties")?;
            &cx.seats.require(actor)?.properties
        }
        _ => {
            cx.require_room_writer(author, epoch)?;
            &state.properties
        }
    };
    store.check(expect)
}

/// Applies a permitted patch, whole or not at all, and tells everyone.
pub(super) fn write(
    state: &mut State,
    author: ActorId,
    owner: Owner,
    time: RoomTime,
    patch: Properties,
) -> Result<(), Error> {
    if !patch.is_empty() {
        hooks::on_write(state, author, owner, &patch)?;
        store(state, author, owner, &patch)?;
        state.cx.broadcast(&RelayMessage::Properties { owner, author, time, patch });
    }
    Ok(())
}

/// Applies a patch if it fits the quota, and tells nobody.
pub(super) fn store(
    state: &mut State,
    author: ActorId,
    owner: Owner,
    patch: &Properties,
) -> Result<(), Error> {
    if owner == Owner::Room {
        listing::prepare_patch(state, patch)?;
    }
    let cx = &mut state.cx;
    let author = cx.author(author);
    let store = match owner {
        Owner::Actor(actor) => cx.seats.properties_mut(actor),
        Owner::Object(object) => state.objects.properties_mut(object)?,
        _ => &mut state.properties,
    };
    let mut prepared = store.prepare(&cx.pool, owner, patch);
    cx.storage.replace(author, std::mem::take(&mut prepared.freed), prepared.added)?;
    store.commit(author.actor, prepared);
    cx.properties_changed(owner, patch);
    Ok(())
}
