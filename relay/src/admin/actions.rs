//! What the operator can do to rooms. Each action is logged.
//!
//! Unknown fields are refused: a misspelt `room` must not turn into an announcement to everyone.

use roomwire_protocol::{ActorId, Ban, Error, ErrorCode};
use serde::Deserialize;
use serde_json::json;

use super::response::{ApiError, Response, json};
use crate::hub::{Hub, OperatorRoom};

/// The room of this name, if it is still the one with the `id` that the operator was shown.
fn find<'a>(
    hub: &'a Hub,
    app: &str,
    room: &str,
    id: Option<String>,
) -> Result<OperatorRoom<'a>, Error> {
    let found = hub.operate(app, room)?;
    if id.is_some_and(|id| id != found.id()) {
        let why =
            format!("that room has ended, and {room:?} is another room now; look at it again");
        return Err(Error::new(ErrorCode::NoSuchRoom, why));
    }
    Ok(found)
}

pub(super) fn ban_json(Ban { actor, user, also_removed, caveat, .. }: &Ban) -> serde_json::Value {
    json!({"actor": actor, "user": user, "also_removed": also_removed, "caveat": caveat})
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Kick {
    app: String,
    room: String,
    id: Option<String>,
    actor: ActorId,
    #[serde(default)]
    ban: bool,
}

pub(super) fn kick(
    hub: &Hub,
    Kick { app, room, id, actor, ban }: Kick,
) -> Result<Response, ApiError> {
    let found = find(hub, &app, &room, id)?;
    let answer = if ban {
        json(&json!({"done": true, "ban": ban_json(&found.ban(actor)?)}))
    } else {
        found.kick(actor)?;
        done()
    };
    tracing::info!(app, room, actor = actor.0, ban, "the operator kicked an actor");
    Ok(answer)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ActorInRoom {
    app: String,
    room: String,
    id: Option<String>,
    actor: ActorId,
}

pub(super) fn preview_ban(
    hub: &Hub,
    ActorInRoom { app, room, id, actor }: ActorInRoom,
) -> Result<Response, ApiError> {
    Ok(json(&ban_json(&find(hub, &app, &room, id)?.preview_ban(actor)?)))
}

pub(super) fn unban(
    hub: &Hub,
    ActorInRoom { app, room, id, actor }: ActorInRoom,
) -> Result<Response, ApiError> {
    find(hub, &app, &room, id)?.unban(actor)?;
    tracing::info!(app, room, actor = actor.0, "the operator lifted a ban");
    Ok(done())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Close {
    app: String,
    room: String,
    id: Option<String>,
}

pub(super) fn close(hub: &Hub, Close { app, room, id }: Close) -> Result<Response, ApiError> {
    find(hub, &app, &room, id)?.close()?;
    tracing::info!(app, room, "the operator closed a room");
    Ok(done())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Announce {
    app: Option<String>,
    room: Option<String>,
    id: Option<String>,
    text: String,
}

pub(super) fn announce(
    hub: &Hub,
    Announce { app, room, id, text }: Announce,
) -> Result<Response, ApiError> {
    match (&app, &room) {
        (Some(app), Some(room)) => find(hub, app, room, id)?.announce(&text)?,
        (None, None) if id.is_none() => hub.announce(&text)?,
        _ => {
            return Err(
                Error::invalid("give both `app` and `room`, or neither for every room").into()
            );
        }
    }
    tracing::info!(app, room, text, "the operator made an announcement");
    Ok(done())
}

fn done() -> Response {
    json(&json!({"done": true}))
}
