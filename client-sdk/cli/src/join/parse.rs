//! Reads a line of JSON as an operation, or says exactly what is wrong with it.

use std::collections::BTreeMap;

use roomwire::{ActorId, Cache, Error, ErrorCode, Owner, Properties, Target, Value, payload};

use super::operation::Operation;
use crate::printable;

const OPS: &str = r#""event", "set", "kick", "unban" or "state""#;
const BOOLEAN: &str = "true or false";

pub(super) fn operation(line: &str) -> Result<Operation, Error> {
    let Value::Map(fields) = serde_json::from_str(line).map_err(not_json)? else {
        return Err(Error::invalid(r#"a line must be a JSON object, such as {"op":"state"}"#));
    };
    let mut fields = Fields(fields);
    match fields.required("op", OPS, text)?.as_str() {
        "event" => event(fields),
        "set" => set(fields),
        "kick" => kick(fields),
        "unban" => unban(fields),
        "state" => fields.allow(&[]).map(|()| Operation::State),
        other => Err(Error::invalid(format!("unknown op {}; use {OPS}", quoted(&other.into())))),
    }
}

fn not_json(error: serde_json::Error) -> Error {
    // serde_json gives this fault no category of its own, and always adds the position.
    let message = error.to_string();
    let cause = message.split(" at line ").next().unwrap_or_default();
    if cause.starts_with("recursion limit") {
        return Error::new(ErrorCode::TooDeep, "the line nests more than 127 levels; flatten it");
    }
    Error::invalid(format!("the line is not JSON: {cause} at column {}", error.column()))
}

fn event(mut fields: Fields) -> Result<Operation, Error> {
    fields.allow(&["code", "data", "to", "reliable", "cache", "key"])?;
    let code = fields.required("code", "a whole number from 0 to 65535", |v| v.decode().ok())?;
    let payload = payload::encode(&fields.0.remove("data").unwrap_or_default())?;
    let targets = r#""others", "all", "master" or a list of actor numbers"#;
    let target = fields.optional("to", targets, target)?.unwrap_or_default();
    let cache = fields.optional("cache", BOOLEAN, boolean)?;
    let cache = match (cache, fields.optional("key", "text", text)?) {
        (Some(false), Some(_)) => {
            return Err(Error::invalid(
                r#""key" caches the event, and "cache" is false; drop one"#,
            ));
        }
        (_, Some(key)) => Some(Cache::keyed(key)),
        (Some(true), None) => Some(Cache::append()),
        (_, None) => None,
    };
    match (fields.optional("reliable", BOOLEAN, boolean)?, cache) {
        (Some(false), Some(_)) => Err(Error::invalid(
            r#"an unreliable event cannot be cached; drop "reliable", or "cache" and "key""#,
        )),
        (Some(false), None) => Ok(Operation::RaiseUnreliable { code, payload, target }),
        (_, cache) => Ok(Operation::Raise { code, payload, target, cache }),
    }
}

fn set(mut fields: Fields) -> Result<Operation, Error> {
    fields.allow(&["target", "props", "expect"])?;
    Ok(Operation::Set {
        owner: fields.required("target", r#""self", "room" or an actor number"#, owner)?,
        patch: fields.required("props", "an object", properties)?,
        expect: fields.optional("expect", "an object", properties)?,
    })
}

fn kick(mut fields: Fields) -> Result<Operation, Error> {
    fields.allow(&["actor", "ban"])?;
    Ok(Operation::Kick {
        actor: fields.required("actor", "an actor number", actor)?,
        ban: fields.optional("ban", BOOLEAN, boolean)?.unwrap_or(false),
    })
}

fn unban(mut fields: Fields) -> Result<Operation, Error> {
    fields.allow(&["actor"])?;
    Ok(Operation::Unban { actor: fields.required("actor", "an actor number", actor)? })
}

/// The fields of a line that have not been read yet.
struct Fields(BTreeMap<String, Value>);

impl Fields {
    /// A misspelt `expect` or `to` would otherwise do the wrong thing without a word.
    fn allow(&self, known: &[&str]) -> Result<(), Error> {
        let Some(unknown) = self.0.keys().find(|name| !known.contains(&name.as_str())) else {
            return Ok(());
        };
        let known = if known.is_empty() { "none".into() } else { known.join(", ") };
        let unknown = quoted(&unknown.as_str().into());
        Err(Error::invalid(format!("unknown field {unknown}; this op takes {known}")))
    }

    /// Null counts as absent, which is how many languages write an option that is not set.
    fn optional<T>(
        &mut self,
        name: &str,
        wanted: &str,
        read: fn(&Value) -> Option<T>,
    ) -> Result<Option<T>, Error> {
        let Some(value) = self.0.remove(name).filter(|value| !value.is_nil()) else {
            return Ok(None);
        };
        let wrong = || Error::invalid(format!("{name:?} must be {wanted}, not {}", quoted(&value)));
        read(&value).map(Some).ok_or_else(wrong)
    }

    fn required<T>(
        &mut self,
        name: &str,
        wanted: &str,
        read: fn(&Value) -> Option<T>,
    ) -> Result<T, Error> {
        let missing = || Error::invalid(format!("{name:?} is missing; it must be {wanted}"));
        self.optional(name, wanted, read)?.ok_or_else(missing)
    }
}

fn quoted(value: &Value) -> String {
    printable::clipped(&printable::json(value), 40)
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

fn boolean(value: &Value) -> Option<bool> {
    value.decode().ok()
}

/// Actors count from 1. On the wire, 0 stands for the room.
fn actor(value: &Value) -> Option<ActorId> {
    value.decode().ok().filter(|&number| number > 0).map(ActorId)
}

fn properties(value: &Value) -> Option<Properties> {
    let Value::Map(entries) = value else { return None };
    Some(entries.clone().into_iter().collect())
}

fn target(value: &Value) -> Option<Target> {
    match (value, value.as_str()) {
        (_, Some("others")) => Some(Target::Others),
        (_, Some("all")) => Some(Target::All),
        (_, Some("master")) => Some(Target::Master),
        (Value::Array(list), _) => {
            list.iter().map(actor).collect::<Option<_>>().map(Target::Actors)
        }
        _ => None,
    }
}

fn owner(value: &Value) -> Option<Option<Owner>> {
    match value.as_str() {
        Some("self") => Some(None),
        Some("room") => Some(Some(Owner::Room)),
        _ => actor(value).map(|actor| Some(actor.into())),
    }
}
