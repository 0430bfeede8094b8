//! Keeps the example file and the manual true to the table.

use std::fs;
use std::path::{Path, PathBuf};

use super::example::example;
use super::kinds::RawValue;
use super::setting::{Setting, Values};
use super::table::SETTINGS;

fn path(from_package: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(from_package)
}

fn read(from_package: &str) -> String {
    fs::read_to_string(path(from_package)).unwrap().replace("\r\n", "\n")
}

#[track_caller]
fn assert_current(from_package: &str, expected: &str) {
    if std::env::var_os("ROOMWIRE_BLESS").is_some() {
        fs::write(path(from_package), expected).unwrap();
    }
    assert!(read(from_package) == expected, "{from_package} is stale; run with ROOMWIRE_BLESS=1");
}

#[test]
fn the_example_file_is_what_the_command_prints() {
    assert_current("deploy/relay.toml", &example());
}

#[test]
fn the_manual_lists_every_setting() {
    let mut table = "| Key | Flag | Default | Meaning |\n|---|---|---|---|\n".to_owned();
    for setting in SETTINGS.iter().filter(|setting| !setting.is_limit()) {
        let default = setting.default().map(|value| format!("`{value}`")).unwrap_or_default();
        let Setting { key, flags, hint, help, .. } = setting;
        let value = if setting.is_bare { String::new() } else { format!(" {hint}") };
        table += &format!("| `{key}` | `--{}{value}` | {default} | {help} |\n", flags[0]);
    }
    let page = read("../docs/settings.md");
    let start = page.find("| Key | Flag |").expect("the page has the table");
    let end = start + page[start..].find("\n\n").expect("text follows the table") + 1;
    assert_current("../docs/settings.md", &[&page[..start], &table, &page[end..]].concat());
}

#[test]
fn the_page_of_limits_gives_each_limit_with_its_default() {
    let page = read("../docs/limits.md");
    for setting in SETTINGS.iter().filter(|it| it.is_limit()) {
        let start = format!("| `{}` |", setting.key.rsplit('.').next().unwrap());
        let row = page.lines().find(|line| line.starts_with(&start));
        let row = row.unwrap_or_else(|| panic!("docs/limits.md has no row {start}"));
        let stated = row.split('|').nth(3).unwrap().replace(',', "").replace("bytes", "");
        let mut values = Values::default();
        let raw = RawValue::from_text(vec![stated.replace("None", "off")]);
        assert_eq!((setting.write)(&mut values, &raw), Ok(()), "{row}");
        assert_eq!((setting.show)(&mut values), setting.default(), "{row}");
    }
}

#[test]
fn every_limit_of_the_library_is_a_setting() {
    let fields = format!("{:#?}", roomwire_relay::Limits::default());
    let values = fields.lines().filter(|line| line.ends_with(','));
    let mut names: Vec<_> =
        values.filter_map(|line| Some(line.trim().split_once(':')?.0)).collect();
    let mut keys: Vec<_> = SETTINGS
        .iter()
        .filter(|it| it.is_limit())
        .filter_map(|it| it.key.rsplit('.').next())
        .collect();
    names.sort_unstable();
    keys.sort_unstable();
    assert_eq!(names, keys);
}
