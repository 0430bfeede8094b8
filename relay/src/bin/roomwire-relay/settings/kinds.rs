//! The kinds of value that a setting can have. Those with units are in `quantities`.

use std::path::PathBuf;

use tracing::level_filters::LevelFilter;

use super::secrets::without_comments;
use crate::logging::Format;

/// A value as it was given. It may be a secret, so it has no `Debug`.
pub(super) struct Raw {
    pub(super) shape: Shape,
    /// Several for an array or a repeated flag.
    pub(super) items: Vec<String>,
    /// What a relative path starts from.
    pub(super) folder: PathBuf,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    Text,
    Number,
    Boolean,
    /// Of text.
    Array,
    /// What no setting is, by name.
    Other(&'static str),
}

impl Raw {
    pub(super) fn typed(items: Vec<String>) -> Self {
        Self { shape: Shape::Text, items, folder: PathBuf::new() }
    }

    pub(super) fn wrong_type(&self, expected: &str) -> String {
        let found = match self.shape {
            Shape::Text => "text",
            Shape::Number => "a number",
            Shape::Boolean => "a boolean",
            Shape::Array => "an array",
            Shape::Other(name) => name,
        };
        format!("expected {expected}, and found {found}")
    }

    fn text(&self, expected: &str) -> Result<&str, String> {
        match (self.shape, self.items.last().map(|item| item.trim())) {
            (Shape::Text, Some("")) => Err("it is empty; give a value, or leave it out".into()),
            (Shape::Text, Some(text)) => Ok(text),
            _ => Err(self.wrong_type(expected)),
        }
    }

    /// An array's items, or the parts of text between each `separator`.
    fn list(&self, separator: char) -> Result<Vec<String>, String> {
        let parts: Vec<&str> = match self.shape {
            Shape::Array => self.items.iter().map(|item| item.trim()).collect(),
            Shape::Text => {
                let parts = self.items.iter().flat_map(|item| item.split(separator));
                parts.map(str::trim).filter(|part| !part.is_empty()).collect()
            }
            _ => return Err(self.wrong_type(r#"text in quotes, or an array such as ["a", "b"]"#)),
        };
        // An empty list restricts nothing, so a failed substitution must not make one.
        if parts.contains(&"") || (parts.is_empty() && self.shape == Shape::Text) {
            return Err("it is empty, or has an empty item; give a value, or leave it out".into());
        }
        Ok(parts.into_iter().map(String::from).collect())
    }

    pub(super) fn path(&self) -> Result<PathBuf, String> {
        let path = self.text("a path in quotes")?;
        // Errors name paths, so a key that was pasted in place of one must not get that far.
        if path.contains(char::is_control) || path.contains("-----") {
            return Err("expected a path, and found control characters or a file's contents; \
                        in TOML, write a path that has backslashes in 'single quotes'"
                .into());
        }
        if path.starts_with("~/") {
            return Err("only a shell knows what ~ is; write the whole path".into());
        }
        Ok(self.folder.join(path))
    }
}

pub(super) struct Kind<T> {
    pub(super) hint: &'static str,
    pub(super) is_list: bool,
    pub(super) is_secret: bool,
    /// Its error gives the cause and the way out, and never a secret.
    pub(super) parse: fn(&Raw) -> Result<T, String>,
    /// The value in TOML, if it is set.
    pub(super) show: fn(&T) -> Option<String>,
}

impl<T> Kind<T> {
    pub(super) fn new(
        hint: &'static str,
        parse: fn(&Raw) -> Result<T, String>,
        show: fn(&T) -> Option<String>,
    ) -> Self {
        Self { hint, is_list: false, is_secret: false, parse, show }
    }
}

/// A JSON string is a TOML string too.
pub(super) fn quoted(text: impl AsRef<str>) -> String {
    serde_json::Value::from(text.as_ref()).to_string()
}

/// A field that holds text, and is unset when it is empty or `None`.
pub(super) trait Text: From<String> {
    fn get(&self) -> Option<&str>;
}

impl Text for String {
    fn get(&self) -> Option<&str> {
        (!self.is_empty()).then_some(self)
    }
}

impl Text for Option<String> {
    fn get(&self) -> Option<&str> {
        self.as_deref()
    }
}

pub(super) fn text<T: Text>(hint: &'static str) -> Kind<T> {
    let parse = |raw: &Raw| raw.text("text in quotes").map(|text| text.to_owned().into());
    Kind::new(hint, parse, |text| text.get().map(quoted))
}

pub(super) fn list(hint: &'static str) -> Kind<Vec<String>> {
    let show = |items: &Vec<String>| {
        let items: Vec<_> = items.iter().map(quoted).collect();
        (!items.is_empty()).then(|| format!("[{}]", items.join(", ")))
    };
    Kind { is_list: true, ..Kind::new(hint, |raw| raw.list(','), show) }
}

const HIDDEN: &str = "\"(secret)\"";

pub(super) fn secret<T: Text>(hint: &'static str) -> Kind<T> {
    Kind { is_secret: true, show: |secret: &T| secret.get().map(|_| HIDDEN.into()), ..text(hint) }
}

/// One on each line, as a secret may have commas.
pub(super) fn secrets() -> Kind<Vec<String>> {
    let show = |secrets: &Vec<String>| {
        (!secrets.is_empty()).then(|| format!("[{}]", vec![HIDDEN; secrets.len()].join(", ")))
    };
    let parse = |raw: &Raw| {
        let mut raw = Raw { items: raw.items.clone(), folder: PathBuf::new(), ..*raw };
        // A variable or a flag with several lines holds a file's contents.
        for text in raw.items.iter_mut().filter(|text| text.trim().contains('\n')) {
            *text = without_comments(text)?;
        }
        raw.list('\n')
    };
    Kind { is_list: true, is_secret: true, ..Kind::new("SECRET", parse, show) }
}

pub(super) fn file() -> Kind<PathBuf> {
    Kind::new("FILE", Raw::path, |path| {
        (!path.as_os_str().is_empty()).then(|| quoted(path.to_string_lossy()))
    })
}

pub(super) fn optional_path(hint: &'static str) -> Kind<Option<PathBuf>> {
    let show = |path: &Option<PathBuf>| path.as_ref().map(|path| quoted(path.to_string_lossy()));
    Kind::new(hint, |raw| raw.path().map(Some), show)
}

const SWITCH: &[(&str, bool)] = &[("true", true), ("false", false), ("on", true), ("off", false)];

pub(super) fn switch() -> Kind<bool> {
    let parse = |raw: &Raw| match raw.shape {
        Shape::Boolean => Ok(raw.items == ["true"]),
        _ => choose(raw, SWITCH),
    };
    Kind::new("BOOL", parse, |value| Some(value.to_string()))
}

const LEVELS: &[(&str, LevelFilter)] = &[
    ("off", LevelFilter::OFF),
    ("error", LevelFilter::ERROR),
    ("warn", LevelFilter::WARN),
    ("info", LevelFilter::INFO),
    ("debug", LevelFilter::DEBUG),
];

pub(super) fn log_level() -> Kind<LevelFilter> {
    Kind::new("LEVEL", |raw| choose(raw, LEVELS), |level| name_of(level, LEVELS))
}

const FORMATS: &[(&str, Format)] = &[("text", Format::Text), ("json", Format::Json)];

pub(super) fn log_format() -> Kind<Format> {
    Kind::new("FORMAT", |raw| choose(raw, FORMATS), |format| name_of(format, FORMATS))
}

fn choose<T: Copy>(raw: &Raw, choices: &[(&str, T)]) -> Result<T, String> {
    let names: Vec<_> = choices.iter().map(|(name, _)| quoted(name)).collect();
    let expected = format!("one of {}", names.join(", "));
    let text = raw.text(&expected)?;
    let choice = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
    choice.map(|&(_, value)| value).ok_or_else(|| format!("{text:?} is not {expected}"))
}

fn name_of<T: PartialEq>(value: &T, choices: &[(&str, T)]) -> Option<String> {
    choices.iter().find(|(_, choice)| choice == value).map(|(name, _)| quoted(name))
}
