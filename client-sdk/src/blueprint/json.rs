//! JSON as a tree that keeps the order and the place of its parts.
//!
//! `serde_json::Value` would not do: it hides duplicate keys, and its order of keys and rounding of
//! numbers depend on cargo features that any crate in the game's build can turn on. So serde_json
//! only checks the syntax and splits the text, and numbers are read from their own digits.

use std::collections::BTreeSet;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::error::{Fault, LocatedFault};

/// Far more than a component needs, and little enough for a browser's stack.
const MAX_DEPTH: usize = 64;

/// A value, and the byte of the text at which it starts.
pub(super) struct Node {
    pub offset: usize,
    pub json: Json,
}

/// An entry of an object, and the byte at which its key starts.
pub(super) struct Member {
    pub offset: usize,
    pub key: String,
    pub value: Node,
}

pub(super) enum Json {
    Null,
    Bool(bool),
    /// Any whole number that an `i64` or a `u64` holds, however it was spelled.
    Whole(i128),
    Float(f64),
    String(String),
    Array(Vec<Node>),
    /// In the file's order.
    Object(Vec<Member>),
}

/// An object's members by key. The digest and the game's types both see this order, so that equal
/// digests mean equal components.
pub(super) fn sorted(members: &[Member]) -> Vec<&Member> {
    let mut members: Vec<_> = members.iter().collect();
    members.sort_by_key(|member| &member.key);
    members
}

pub(super) fn parse(text: &str) -> Result<Node, LocatedFault> {
    let document = Document(text);
    document.node(document.read(text)?, 0)
}

struct Document<'a>(&'a str);

impl<'a> Document<'a> {
    fn node(&self, raw: &'a RawValue, depth: usize) -> Result<Node, LocatedFault> {
        let part = raw.get();
        let offset = self.offset(part);
        let refuse = |cause| Fault::Layout { cause }.at(offset);
        if depth > MAX_DEPTH {
            return Err(refuse(format!("values nest more than {MAX_DEPTH} deep; flatten them")));
        }
        let json = match part.as_bytes().first() {
            Some(b'n') => Json::Null,
            Some(b't' | b'f') => Json::Bool(self.read(part)?),
            Some(b'"') => Json::String(self.read(part)?),
            Some(b'[') => {
                let items = self.read::<Vec<&RawValue>>(part)?.into_iter();
                Json::Array(items.map(|item| self.node(item, depth + 1)).collect::<Result<_, _>>()?)
            }
            Some(b'{') => Json::Object(self.members(part, depth + 1)?),
            _ => number(part).ok_or_else(|| {
                refuse(format!("the number {part} is too large; keep within ±{:e}", f64::MAX))
            })?,
        };
        Ok(Node { offset, json })
    }

    fn members(&self, object: &'a str, depth: usize) -> Result<Vec<Member>, LocatedFault> {
        let mut members = Vec::new();
        let mut seen = BTreeSet::new();
        for (key, value) in self.read::<Entries>(object)?.0 {
            let offset = self.offset(key.get());
            let key: String = self.read(key.get())?;
            if !seen.insert(key.clone()) {
                return Err(Fault::DuplicateKey { key }.at(offset));
            }
            members.push(Member { offset, key, value: self.node(value, depth)? });
        }
        Ok(members)
    }

    fn read<V: Deserialize<'a>>(&self, part: &'a str) -> Result<V, LocatedFault> {
        serde_json::from_str(part).map_err(|error| self.explain(&error, part))
    }

    fn explain(&self, error: &serde_json::Error, part: &str) -> LocatedFault {
        if error.is_eof() {
            let cause = "the file ends too early; close each quote and bracket".to_owned();
            return Fault::Syntax { cause }.at(self.0.trim_end().len());
        }
        // serde_json's own position counts from the start of `part`, and in bytes.
        let line = error.line();
        let column = error.column();
        let earlier_lines = part.split_inclusive('\n').take(line.saturating_sub(1));
        let within = earlier_lines.map(str::len).sum::<usize>() + column.saturating_sub(1);
        let (before, after) = part.split_at(part.floor_char_boundary(within));
        let cause = if after.starts_with("//") || after.starts_with("/*") {
            "comments are not allowed; remove this one".to_owned()
        } else if after.starts_with([']', '}']) && before.trim_end().ends_with(',') {
            "a comma comes before this closing bracket; remove the comma".to_owned()
        } else {
            let met = error.to_string().replace(&format!(" at line {line} column {column}"), "");
            format!("{met}; check the brackets, commas and double quotes")
        };
        Fault::Syntax { cause }.at(self.offset(after))
    }

    /// Where a slice of the document starts in it.
    fn offset(&self, part: &str) -> usize {
        part.as_ptr().addr() - self.0.as_ptr().addr()
    }
}

fn number(digits: &str) -> Option<Json> {
    let whole = i128::from(i64::MIN)..=i128::from(u64::MAX);
    if let Some(exact) = digits.parse().ok().filter(|exact| whole.contains(exact)) {
        return Some(Json::Whole(exact));
    }
    let float = digits.parse::<f64>().ok().filter(|float| float.is_finite())?;
    let is_whole = float.fract() == 0.0 && whole.contains(&(float as i128));
    Some(if is_whole { Json::Whole(float as i128) } else { Json::Float(float) })
}

/// The text of an object's keys and values, duplicates included.
struct Entries<'a>(Vec<(&'a RawValue, &'a RawValue)>);

impl<'a> Deserialize<'a> for Entries<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Entries(Vec::new()))
    }
}

impl<'a> Visitor<'a> for Entries<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(mut self, mut map: M) -> Result<Self, M::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}
