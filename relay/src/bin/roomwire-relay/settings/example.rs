//! The commented settings file.

use super::setting::Setting;
use super::table::{self, SETTINGS};

const HEAD: &str = "\
# Settings for roomwire-relay: pass this file as --config, and try it with check-config.
# Flags override ROOMWIRE_* variables, which override this file.
# Relative paths start at this file's folder.
# To set something, remove the # from its line. Values are the defaults, or are marked as examples.
";

pub fn example() -> String {
    let mut text = HEAD.to_owned();
    let mut table = "";
    // Of a secret, only the `_file` variant is shown: it belongs in a file of its own.
    for setting in SETTINGS.iter().filter(|setting| !setting.is_secret) {
        let (own_table, name) = setting.key.rsplit_once('.').unwrap_or(("", &setting.key));
        if own_table != table {
            table = own_table;
            text += &format!("\n[{table}]\n");
        }
        text += &format!("\n{}#{name} = {}\n", comment(setting), value(setting));
    }
    text
}

fn comment(setting: &Setting) -> String {
    let Setting { help, is_list, .. } = table::get(setting.field);
    let file = match (setting.is_file_variant(), is_list) {
        (false, _) => "",
        (true, false) => " The file holds it.",
        (true, true) => " The file has one on each line, and # starts a comment line.",
    };
    let mut lines = vec![String::from("#")];
    for word in format!("{help}.{file}").split(' ') {
        match lines.last_mut().filter(|line| line.len() + word.len() < 100) {
            Some(line) => *line += &format!(" {word}"),
            None => lines.push(format!("# {word}")),
        }
    }
    lines.join("\n") + "\n"
}

fn value(setting: &Setting) -> String {
    let example = || setting.example.map(|example| format!("{example} # an example"));
    setting.default().or_else(example).expect("a setting has a default or an example")
}
