//! What the operator can do to rooms. Each deed is logged.
//!
//! Unknown fields are refused: a misspelt `room` must not turn into an announcement to everyone.

use roomwire_protocol::{ActorId, Error};
use serde::Deserialize;
use serde_json::json;

use super::answer::{Answer, Refusal, json};
use crate::hub::Hub;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Kick {
    app: String,
    room: String,
    actor: ActorId,
    #[serde(default)]
    ban: bool,
}

pub(super) fn kick(hub: &Hub, Kick { app, room, actor, ban }: Kick) -> Result<Answer, Refusal> {
    if ban {
        hub.ban(&app, &room, actor)?;
    } else {
        hub.kick(&app, &room, actor)?;
    }
    tracing::info!(app, room, actor = actor.0, ban, "the operator kicked an actor");
    Ok(done())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Close {
    app: String,
    room: String,
}

pub(super) fn close(hub: &Hub, Close { app, room }: Close) -> Result<Answer, Refusal> {
    hub.close_room(&app, &room)?;
    tracing::info!(app, room, "the operator closed a room");
    Ok(done())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Announce {
    app: Option<String>,
    room: Option<String>,
    text: String,
}

pub(super) fn announce(
    hub: &Hub,
    Announce { app, room, text }: Announce,
) -> Result<Answer, Refusal> {
    if app.is_some() != room.is_some() {
        return Err(Error::invalid("give both `app` and `room`, or neither for every room").into());
    }
    hub.announce(app.as_deref().zip(room.as_deref()), &text)?;
    tracing::info!(app, room, text, "the operator made an announcement");
    Ok(done())
}

fn done() -> Answer {
    json(&json!({"done": true}))
}
