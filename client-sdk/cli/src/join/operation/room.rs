//! The operations on properties, and those that run a room.

use roomwire::{ActorId, Client, Error, Owner, Properties, RequestId, Value};

use super::Operation;
use super::events::read_payload;
use crate::join::fields::{self, ACTOR, Fields, Kind, MILLISECONDS, OBJECT, PROPERTIES};
use crate::join::settings;

/// `None` is the client's own actor.
const OWNER: Kind<Option<Owner>> =
    Kind { description: r#""self", "room", an actor number or an object's id"#, read: owner };

pub(super) fn set(mut fields: Fields) -> Result<Operation, Error> {
    fields.allow(&["target", "props", "expect"])?;
    let owner = fields.required("target", &OWNER)?;
    let patch = fields.required("props", &PROPERTIES)?;
    let expect = fields.optional("expect", &PROPERTIES)?;
    Ok(Operation::new(move |client| write(client, owner, patch.clone(), expect.clone())))
}

fn write(
    client: &mut Client,
    owner: Option<Owner>,
    patch: Properties,
    expect: Option<Properties>,
) -> Result<Option<RequestId>, Error> {
    let me = client.me().map(Owner::Actor);
    let other = owner.filter(|&owner| Some(owner) != me);
    match (other, expect) {
        (None, None) => client.set_properties(patch),
        (None, Some(expect)) => client.set_properties_if(patch, expect).map(Some),
        (Some(owner), expect) => {
            client.write_if(owner, patch, expect.unwrap_or_default()).map(Some)
        }
    }
}

pub(super) fn kick(mut fields: Fields) -> Result<Operation, Error> {
    fields.allow(&["actor", "ban"])?;
    let call = if fields.flag("ban")? { Client::ban } else { Client::kick };
    on_actor(fields, call)
}

/// An operation whose one field is `actor`.
pub(super) fn on_actor(
    mut fields: Fields,
    call: fn(&mut Client, ActorId) -> Result<RequestId, Error>,
) -> Result<Operation, Error> {
    fields.allow(&["actor"])?;
    let actor = fields.required("actor", &ACTOR)?;
    Ok(Operation::new(move |client| call(client, actor)))
}

pub(super) fn set_options(mut fields: Fields) -> Result<Operation, Error> {
    fields.allow(&["options"])?;
    let options = settings::read_options(fields.required("options", &OBJECT)?)?;
    Ok(Operation::new(move |client| client.set_options(options.clone())))
}

pub(super) fn checkpoint(mut fields: Fields) -> Result<Operation, Error> {
    fields.allow(&["data", "bytes"])?;
    let payload = read_payload(&mut fields)?;
    Ok(Operation::new(move |client| client.store_checkpoint_bytes(payload.clone())))
}

pub(super) fn change_level(mut fields: Fields) -> Result<Operation, Error> {
    fields.allow(&["props"])?;
    let patch = fields.optional("props", &PROPERTIES)?.unwrap_or_default();
    Ok(Operation::new(move |client| client.change_level(patch.clone())))
}

pub(super) fn loading(mut fields: Fields) -> Result<Operation, Error> {
    fields.allow(&["time"])?;
    let time = fields.required("time", &MILLISECONDS)?;
    Ok(Operation::new(move |client| client.declare_loading(time)))
}

fn owner(value: &Value) -> Option<Option<Owner>> {
    match value.as_str() {
        Some("self") => Some(None),
        Some("room") => Some(Some(Owner::Room)),
        Some(_) => fields::object_id(value).map(|object| Some(object.into())),
        None => fields::actor(value).map(|actor| Some(actor.into())),
    }
}
