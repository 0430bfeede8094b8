//! The settings file. Its errors give a line's number and never its text, which may hold a secret.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use roomwire_protocol::without_bom;
use toml::de::{DeTable, DeValue};

use super::kinds::RawValue;
use super::setting::Setting;
use super::suggest;
use super::table::SETTINGS;

/// A larger file of settings or secrets is refused, as it must be the wrong file.
const LARGEST: u64 = 1024 * 1024;

/// A key's line number, with its setting and value, or with why it is no setting.
type Key = (usize, Result<(&'static Setting, RawValue), String>);

/// The text of a small UTF-8 file.
pub(super) fn read_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(LARGEST + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > LARGEST {
        return Err(io::Error::other("it is larger than 1 MiB; check the path"));
    }
    let bytes = without_bom(&bytes);
    str::from_utf8(bytes).map(String::from).map_err(|error| {
        let line = line_at(bytes, error.valid_up_to());
        io::Error::other(format!("line {line} is not UTF-8; save the file as UTF-8"))
    })
}

/// The file's keys, in the order of their lines.
pub(super) fn read(path: &Path) -> Result<Vec<Key>, String> {
    let text = read_text(path)
        .map_err(|error| format!("cannot read the settings in {}: {error}", path.display()))?;
    let table = DeTable::parse(&text).map_err(|error| {
        let line = line_at(text.as_bytes(), error.span().map_or(0, |span| span.start));
        let why = explain_lookalike(&text, line).unwrap_or_else(|| explain(error.message()));
        format!("{}, line {line}: this is not TOML: {why}", path.display())
    })?;
    let mut keys = keys_in(table.get_ref(), "", &text, path.parent().unwrap_or(Path::new("")));
    keys.sort_by_key(|(line, _)| *line);
    Ok(keys)
}

fn keys_in(table: &DeTable, prefix: &str, text: &str, folder: &Path) -> Vec<Key> {
    let mut keys = Vec::new();
    for (name, value) in table {
        let line = line_at(text.as_bytes(), name.span().start);
        let key = format!("{prefix}{}", name.get_ref());
        let inside = format!("{key}.");
        let is_table = SETTINGS.iter().any(|setting| setting.key.starts_with(&inside));
        match (SETTINGS.iter().find(|setting| setting.key == key), value.get_ref()) {
            (Some(setting), value) => {
                keys.push((line, Ok((setting, RawValue::from_toml(value, folder)))));
            }
            (None, DeValue::Table(inner)) if is_table || !inner.is_empty() => {
                keys.extend(keys_in(inner, &inside, text, folder));
            }
            (None, _) => {
                let what = if is_table { "is a table of settings" } else { "is no setting" };
                keys.push((line, Err(format!("`{key}` {what}; {}", suggest::for_key(&key)))));
            }
        }
    }
    keys
}

fn line_at(text: &[u8], offset: usize) -> usize {
    1 + text.iter().take(offset).filter(|&&byte| byte == b'\n').count()
}

/// Adds the likely cure to the TOML parser's message.
fn explain(why: &str) -> String {
    let advice = if why.contains("duplicate") {
        "keep one of the two"
    } else if why.contains("escape") || why.contains("unicode") {
        "write a path that has backslashes in 'single quotes'"
    } else {
        r#"write key = value, with text, sizes and durations in "quotes""#
    };
    format!("{why}; {advice}")
}

/// Names the look-alike character that breaks this line, if the line parses without such characters.
fn explain_lookalike(text: &str, line: usize) -> Option<String> {
    let mut characters = text.lines().nth(line - 1)?.chars();
    let (code, (name, plain)) = characters.find_map(|c| Some((u32::from(c), lookalike(c)?)))?;
    let retype = |c: char| lookalike(c).map_or(c.to_string(), |(_, plain)| plain.into());
    let retyped: String = text.chars().map(retype).collect();
    let error = DeTable::parse(&retyped).err().and_then(|error| error.span());
    let is_cured = error.is_none_or(|span| line_at(retyped.as_bytes(), span.start) != line);
    let advice = match plain {
        "" => "delete it",
        " " => "type a plain space in its place",
        _ => "type a straight one in its place",
    };
    is_cured.then(|| format!("it has {name} (U+{code:04X}); {advice}"))
}

/// For a character that web pages and word processors put in: its name, and what it stands for.
fn lookalike(character: char) -> Option<(&'static str, &'static str)> {
    match character {
        '\u{a0}' | '\u{202f}' => Some(("a no-break space", " ")),
        '\u{2000}'..='\u{200a}' | '\u{3000}' => Some(("a typographic space", " ")),
        '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' => {
            Some(("an invisible character", ""))
        }
        '“' | '”' | '„' => Some(("a curly quote", "\"")),
        '‘' | '’' => Some(("a curly quote", "'")),
        _ => None,
    }
}
