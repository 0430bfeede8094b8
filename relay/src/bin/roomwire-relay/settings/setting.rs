//! One entry of the table, and the names that it goes by.

use std::sync::LazyLock;

use super::Settings;
use super::kinds::{Kind, Raw};
use super::table::table;

type Write = Box<dyn Fn(&mut Settings, &Raw) -> Result<(), String> + Send + Sync>;
type Read = Box<dyn Fn(&mut Settings) -> Option<String> + Send + Sync>;

pub struct Setting {
    /// Its dotted key in the file.
    pub key: &'static str,
    /// What stands for its value in the help.
    pub hint: &'static str,
    pub is_list: bool,
    pub(super) is_secret: bool,
    pub(super) help: &'static str,
    /// In TOML, for a setting with no default. For a secret it is the path of a file.
    pub(super) example: Option<&'static str>,
    /// The key of a setting without which it cannot work.
    pub(super) needs: Option<&'static str>,
    short: Option<&'static str>,
    pub(super) write: Write,
    /// Its value in TOML, if it has one.
    pub(super) read: Read,
}

impl Setting {
    pub(super) fn new<T: 'static>(
        key: &'static str,
        kind: Kind<T>,
        field: fn(&mut Settings) -> &mut T,
        help: &'static str,
    ) -> Self {
        let Kind { hint, is_list, is_secret, parse, show } = kind;
        let write: Write =
            Box::new(move |settings, raw| parse(raw).map(|value| *field(settings) = value));
        let read: Read = Box::new(move |settings| show(field(settings)));
        Self {
            key,
            hint,
            is_list,
            is_secret,
            help,
            example: None,
            needs: None,
            short: None,
            write,
            read,
        }
    }

    /// Gives it a shorter flag and variable, beside those that follow from its key.
    pub(super) fn short(self, flag: &'static str) -> Self {
        Self { short: Some(flag), ..self }
    }

    pub(super) fn needs(self, key: &'static str) -> Self {
        Self { needs: Some(key), ..self }
    }

    pub(super) fn example(self, value: &'static str) -> Self {
        Self { example: Some(value), ..self }
    }
}

/// A way to give a setting. A secret has two: itself, and a file that holds it.
pub struct Spelling {
    pub setting: &'static Setting,
    pub key: String,
    /// Without their dashes, and the usual one first.
    pub flags: Vec<String>,
    pub is_file: bool,
}

static TABLE: LazyLock<Vec<Setting>> = LazyLock::new(table);

pub static SPELLINGS: LazyLock<Vec<Spelling>> = LazyLock::new(|| {
    let spellings = |setting: &'static Setting| {
        let file = setting.is_secret.then(|| Spelling::new(setting, true));
        [Spelling::new(setting, false)].into_iter().chain(file)
    };
    TABLE.iter().flat_map(spellings).collect()
});

impl Spelling {
    fn new(setting: &'static Setting, is_file: bool) -> Self {
        let suffix = if is_file { "_file" } else { "" };
        let names = setting.short.into_iter().chain([setting.key]);
        let flags = names.map(|name| format!("{name}{suffix}").replace(['.', '_'], "-")).collect();
        Self { setting, key: format!("{}{suffix}", setting.key), flags, is_file }
    }

    /// Whether what is given is itself a secret.
    pub fn is_secret(&self) -> bool {
        self.setting.is_secret && !self.is_file
    }

    pub(super) fn variables(&self) -> impl Iterator<Item = String> {
        self.flags.iter().map(|flag| format!("ROOMWIRE_{}", flag.replace('-', "_").to_uppercase()))
    }

    pub fn variable(&self) -> String {
        self.variables().next().expect("a setting has a flag")
    }

    pub fn help(&self) -> &'static str {
        match (self.is_file, self.setting.is_list) {
            (false, _) => self.setting.help,
            (true, false) => "The same, from a file",
            (true, true) => {
                "The same, from a file with one on each line. A line that starts with # is a comment"
            }
        }
    }

    /// In TOML.
    pub fn default(&self) -> Option<String> {
        (self.setting.read)(&mut Settings::default())
    }
}
