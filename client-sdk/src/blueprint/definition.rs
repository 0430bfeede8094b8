//! The top level of a blueprint file: a name and components.

use super::error::{Fault, LocatedFault, MAX_NAME_BYTES};
use super::json::{self, Json, Member, Node};

const SHAPE: &str = r#"a blueprint is { "name": "...", "components": { ... } }"#;

pub(super) struct Definition {
    pub name: String,
    pub components: Vec<Member>,
}

pub(super) fn parse(text: &str) -> Result<Definition, LocatedFault> {
    let refuse = |what, offset| Fault::Layout { cause: format!("{what}; {SHAPE}") }.at(offset);
    if text.trim().is_empty() {
        return Err(refuse("the file is empty", 0));
    }
    let root = json::parse(text)?;
    let Json::Object(members) = root.json else {
        return Err(refuse("the file does not hold one object", root.offset));
    };
    let mut name = None;
    let mut components = None;
    for Member { offset: key_offset, key, value: Node { offset, json } } in members {
        match (key.as_str(), json) {
            // Such a name looks right in an editor, yet matches nothing that the game asks for.
            ("name", Json::String(text))
                if text.trim() != text || text.contains(char::is_control) =>
            {
                let cause = format!(
                    "the name {text:?} has outer spaces or control characters; remove them"
                );
                return Err(Fault::Layout { cause }.at(offset));
            }
            ("name", Json::String(text)) if (1..=MAX_NAME_BYTES).contains(&text.len()) => {
                name = Some(text);
            }
            ("name", Json::String(text)) => {
                return Err(Fault::NameLength { bytes: text.len() }.at(offset));
            }
            ("name", _) => return Err(refuse("\"name\" is not a string", offset)),
            ("components", Json::Object(members)) => components = Some(members),
            ("components", _) => return Err(refuse("\"components\" is not an object", offset)),
            _ => return Err(Fault::UnknownKey { key }.at(key_offset)),
        }
    }
    Ok(Definition {
        name: name.ok_or_else(|| refuse("\"name\" is missing", root.offset))?,
        components: components.ok_or_else(|| refuse("\"components\" is missing", root.offset))?,
    })
}
