//! The settings file. Its errors give a line's number and never its text, which may hold a secret.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use toml::de::{DeTable, DeValue};

use super::kinds::{Raw, Shape};
use super::sources::{Given, Origin};
use super::suggest::nearest;
use super::{Failure, SPELLINGS};

/// No file of settings or secrets is larger.
const LARGEST: u64 = 1024 * 1024;

/// The text of a small file, without a byte-order mark.
pub(super) fn read_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(LARGEST + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > LARGEST {
        return Err(io::Error::other("it is larger than 1 MiB; check the path"));
    }
    let text = String::from_utf8(bytes).map_err(|error| {
        let line = line_at(error.as_bytes(), error.utf8_error().valid_up_to());
        io::Error::other(format!("line {line} is not UTF-8; save the file as UTF-8"))
    })?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

fn line_at(text: &[u8], offset: usize) -> usize {
    1 + text.iter().take(offset).filter(|&&byte| byte == b'\n').count()
}

/// What a file gives, and its keys that are no setting, each in the order of their lines.
#[derive(Default)]
pub(super) struct Contents {
    pub(super) given: Vec<Given>,
    pub(super) faults: Vec<(Origin, String)>,
}

pub(super) fn read(path: &Path) -> Result<Contents, Failure> {
    let text = read_text(path)
        .map_err(|error| format!("cannot read the settings in {}: {error}", path.display()))?;
    let mut reader = Reader { path, text: &text, contents: Contents::default() };
    let table = DeTable::parse(&text).map_err(|error| reader.syntax_error(&error))?;
    reader.walk("", table.get_ref());
    reader.contents.given.sort_by(|a, b| a.origin.cmp(&b.origin));
    Ok(reader.contents)
}

struct Reader<'a> {
    path: &'a Path,
    text: &'a str,
    contents: Contents,
}

impl Reader<'_> {
    fn origin(&self, offset: usize) -> Origin {
        Origin::File { path: self.path.into(), line: line_at(self.text.as_bytes(), offset) }
    }

    fn syntax_error(&self, error: &toml::de::Error) -> String {
        let offset = error.span().map_or(0, |span| span.start);
        if let Some((line, character)) = self.lookalike_at(offset) {
            let (name, plain) = lookalike(character).expect("it was found as one");
            let origin = Origin::File { path: self.path.into(), line };
            let code = u32::from(character);
            let advice = match plain {
                "" => "delete it",
                " " => "type a plain space in its place",
                _ => "type a straight one in its place",
            };
            return format!("{origin}: this is not TOML: it has {name} (U+{code:04X}); {advice}");
        }
        let advice = match error.message() {
            why if why.contains("duplicate") => "keep one of the two",
            why if why.contains("escape") || why.contains("unicode") => {
                "write a path that has backslashes in 'single quotes'"
            }
            _ => r#"write key = value, with text, sizes and durations in "quotes""#,
        };
        format!("{}: this is not TOML: {}; {advice}", self.origin(offset), error.message())
    }

    /// The line of the syntax error at `offset`, and the look-alike character that causes it, if the
    /// line is sound without such characters.
    fn lookalike_at(&self, offset: usize) -> Option<(usize, char)> {
        let line = line_at(self.text.as_bytes(), offset);
        let character =
            self.text.lines().nth(line - 1)?.chars().find(|&c| lookalike(c).is_some())?;
        let mut retyped = String::new();
        for c in self.text.chars() {
            match lookalike(c) {
                Some((_, plain)) => retyped.push_str(plain),
                None => retyped.push(c),
            }
        }
        let error = DeTable::parse(&retyped).err().and_then(|error| error.span());
        let is_cured = error.is_none_or(|span| line_at(retyped.as_bytes(), span.start) != line);
        is_cured.then_some((line, character))
    }

    fn walk(&mut self, prefix: &str, table: &DeTable) {
        for (name, value) in table {
            let (key, origin) =
                (format!("{prefix}{}", name.get_ref()), self.origin(name.span().start));
            let inside = format!("{key}.");
            let is_table = SPELLINGS.iter().any(|spelling| spelling.key.starts_with(&inside));
            match (SPELLINGS.iter().find(|spelling| spelling.key == key), value.get_ref()) {
                (Some(spelling), value) => {
                    let (shape, items) = flatten(value);
                    let folder = self.path.parent().map(Path::to_owned).unwrap_or_default();
                    let raw = Raw { shape, items, folder };
                    self.contents.given.push(Given { spelling, raw, origin });
                }
                (None, DeValue::Table(inner)) if is_table || !inner.is_empty() => {
                    self.walk(&inside, inner);
                }
                (None, _) => self.contents.faults.push((origin, unknown(&key, is_table))),
            }
        }
    }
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

fn unknown(key: &str, is_table: bool) -> String {
    let what = if is_table { "is a table of settings" } else { "is no setting" };
    let advice = match nearest(key).map(|spelling| (spelling.key.rsplit_once('.'), &spelling.key)) {
        Some((Some((table, name)), _)) => format!("did you mean `{name}` under [{table}]?"),
        Some((None, name)) if key.contains('.') => {
            format!("did you mean `{name}`, above the first [table]?")
        }
        Some((None, name)) => format!("did you mean `{name}`?"),
        None => "`roomwire-relay example-config` lists them all".into(),
    };
    format!("`{key}` {what}; {advice}")
}

fn flatten(value: &DeValue) -> (Shape, Vec<String>) {
    let other = |name| (Shape::Other(name), Vec::new());
    match value {
        DeValue::String(text) => (Shape::Text, vec![text.to_string()]),
        DeValue::Integer(number) => {
            let decimal = i128::from_str_radix(number.as_str(), number.radix());
            (Shape::Number, vec![decimal.map_or_else(|_| number.to_string(), |n| n.to_string())])
        }
        DeValue::Float(number) => (Shape::Number, vec![number.as_str().into()]),
        DeValue::Array(items) => {
            let texts = items.iter().map(|item| item.get_ref().as_str().map(String::from));
            let texts = texts.collect::<Option<_>>();
            texts.map_or(other("an array with an item that is not text"), |texts| {
                (Shape::Array, texts)
            })
        }
        DeValue::Boolean(value) => (Shape::Boolean, vec![value.to_string()]),
        DeValue::Datetime(_) => other("a date or a time of day"),
        DeValue::Table(_) => other("a table"),
    }
}
