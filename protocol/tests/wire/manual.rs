//! `docs/protocol.md` keeps up with the code.

use roomwire_protocol::{ClientMessage, ErrorCode, RelayMessage};

use crate::plain;
use crate::samples::Direction;

/// The manual's text under a second-level heading.
fn section(title: &str) -> String {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/protocol.md");
    let manual = std::fs::read_to_string(path).unwrap();
    let section = manual.split("\n## ").find(|section| section.lines().next() == Some(title));
    section.unwrap_or_else(|| panic!("the manual has no section {title:?}")).to_owned()
}

fn assert_lists_every_message<M: Direction>(title: &str) {
    let section = section(title);
    for &(name, tag) in M::KINDS {
        let start = format!("| {tag} | `{name}` |");
        let row = section.lines().find_map(|line| line.strip_prefix(&start));
        let row = row.unwrap_or_else(|| panic!("{title:?} has no row that starts {start}"));
        let fields = row.split('|').next().unwrap().matches('`').count() / 2;
        let items = plain::items(&mut M::plain(M::fullest(name))).len();
        assert_eq!(fields, items - 1, "the fields of {name}");
    }
}

#[test]
fn the_manual_lists_every_message_with_its_tag_and_fields() {
    assert_lists_every_message::<ClientMessage>("Client messages");
    assert_lists_every_message::<RelayMessage>("Relay messages");
}

#[test]
fn the_manual_lists_every_error_code() {
    let section = section("Error codes");
    for code in ErrorCode::KNOWN {
        assert!(section.contains(&format!("| `{code}` |")), "{code} is missing");
    }
}

#[test]
fn the_worked_exchange_is_what_it_says() {
    let section = section("A worked exchange");
    let rows = section.lines().map(|line| line.split('`').collect::<Vec<_>>());
    let rows: Vec<_> = rows.filter(|row| matches!(row[0], "| client | " | "| relay | ")).collect();
    assert!(!rows.is_empty());
    for row in rows {
        let shown = row[1];
        let message = plain::read(&plain::unhex(row[3]));
        assert_eq!(plain::show(&message), shown);
        let error = match row[0] {
            "| client | " => plain::decode::<ClientMessage>(&message).err(),
            _ => plain::decode::<RelayMessage>(&message).err(),
        };
        assert_eq!(error, None, "{shown}");
    }
}
