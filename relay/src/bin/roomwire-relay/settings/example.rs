//! The commented settings file.

use super::{SPELLINGS, Spelling};

const HEAD: &str = "\
# Settings for roomwire-relay: pass this file as --config, and try it with check-config.
# Flags beat ROOMWIRE_* variables, which beat this file. Relative paths start at its folder.
# To set something, remove the # from its line. Values are the defaults, or are marked as examples.
";

pub fn example() -> String {
    let (mut text, mut table) = (HEAD.to_owned(), "");
    // A secret is better off in a file of its own.
    for spelling in SPELLINGS.iter().filter(|spelling| !spelling.is_secret()) {
        let (own_table, name) = spelling.key.rsplit_once('.').unwrap_or(("", &spelling.key));
        if own_table != table {
            table = own_table;
            text += &format!("\n[{table}]\n");
        }
        text += &format!("\n{}#{name} = {}\n", comment(spelling), value(spelling));
    }
    text
}

fn comment(spelling: &Spelling) -> String {
    let file = match (spelling.is_file, spelling.setting.is_list) {
        (false, _) => "",
        (true, false) => " The file holds it.",
        (true, true) => " The file has one on each line, and # starts a comment line.",
    };
    let mut lines = vec![String::from("#")];
    for word in format!("{}.{file}", spelling.setting.help).split(' ') {
        match lines.last_mut().filter(|line| line.len() + word.len() < 100) {
            Some(line) => *line += &format!(" {word}"),
            None => lines.push(format!("# {word}")),
        }
    }
    lines.join("\n") + "\n"
}

fn value(spelling: &Spelling) -> String {
    let example = || spelling.setting.example.map(|example| format!("{example} # an example"));
    spelling.default().or_else(example).expect("a setting has a default or an example")
}
