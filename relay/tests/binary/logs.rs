//! The log, and what players and its reader can do to it.

use serde_json::{Value, json};

use crate::harness::{Harness, on_free_ports};
use crate::http::post;
use crate::process::{BINARY, FREE_PORT, Process, command, run};

const HOSTILE: &str = "den\nERROR forged \x1b[2J\u{9b}\u{202e}\"";

/// The log of a room with a hostile name that is created and closed.
fn log_in(format: &str) -> String {
    let mut harness = Harness::start(&["--log-format", format]);
    harness.seat(HOSTILE);
    assert_eq!(
        post(harness.admin, "/api/close", &json!({"app": "tests", "room": HOSTILE})).status,
        200
    );
    harness.relay.signal("TERM");
    let log = harness.relay.finish().stderr;
    assert!(!log.contains(|c: char| (c.is_control() && c != '\n') || c == '\u{202e}'), "{log:?}");
    log
}

#[test]
fn players_text_cannot_forge_a_line_or_steer_a_terminal() {
    let log = log_in("text");
    // The room opens, the operator closes it, the seat ends, and the room does.
    assert_eq!(log.lines().filter(|line| line.contains("forged")).count(), 4, "{log}");
    assert!(log.lines().all(|line| line.starts_with(|c: char| c.is_ascii_digit())), "{log}");
}

#[test]
fn each_line_of_the_json_log_is_an_object_that_keeps_players_text() {
    let log = log_in("json");
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().all(|line| line["timestamp"].is_string() && line["level"].is_string()));
    let closing = lines.iter().find(|line| line["message"] == "the operator closed a room");
    assert_eq!(closing.unwrap()["room"], HOSTILE);
}

#[test]
fn a_failure_is_told_in_json_too_and_even_with_the_log_off() {
    let fail = |flags: &[&str]| {
        run(&[&["--listen", FREE_PORT, "--state-dir", "/dev/null/x"], flags].concat())
    };
    fail(&["--log", "off"]).failed(&["--state-dir: cannot write"]);
    let exit = fail(&["--log-format", "json"]);
    exit.failed(&["--state-dir: cannot write"]);
    let last: Value = serde_json::from_str(exit.stderr.lines().last().unwrap()).unwrap();
    assert_eq!(last["level"], "ERROR");
}

/// Has a relay whose log nobody reads make several times the lines that a pipe and its queue hold.
fn clogged() -> Harness {
    let mut command = command(BINARY);
    on_free_ports(&mut command).args(["--log", "debug"]);
    let mut harness = Harness::around(Process::spawn_unread(&mut command));
    harness.leave_rooms_behind((0..2000).map(|number| format!("{number}{}", "\x01".repeat(120))));
    harness
}

#[test]
fn a_log_that_nobody_reads_holds_up_no_room_and_says_later_what_it_dropped() {
    let mut harness = clogged();
    harness.relay.read_log();
    harness.relay.log_with("log lines were dropped");
    harness.seat("afterwards");
    harness.relay.log_with("afterwards");
}

#[test]
fn a_log_that_nobody_reads_does_not_keep_the_relay_from_ending() {
    let mut harness = clogged();
    harness.relay.signal("TERM");
    assert!(harness.relay.exit().success());
}

#[test]
fn a_flood_of_one_line_is_cut_short_and_counted() {
    let mut harness = Harness::start(&[]);
    harness.leave_rooms_behind((0..1200).map(|number| number.to_string()));
    harness.relay.signal("TERM");
    let log = harness.relay.finish().stderr;
    let counts = log.lines().filter_map(|line| line.split_once("too fast lines="));
    let dropped: usize = counts.map(|(_, count)| count.parse::<usize>().unwrap()).sum();
    // The rooms also close at the stop.
    let written = log.matches("room created").count() + log.matches("room closed").count();
    assert!(dropped > 0 && dropped + written == 2400, "{dropped} dropped, {written} written");
    assert!(log.contains("stopping"));
}

#[test]
fn a_refused_origin_and_a_proxy_that_is_not_trusted_are_logged() {
    let flags = ["--access-origins", "https://*.example.org", "--trusted-proxies", "10.0.0.0/8"];
    let harness = Harness::start(&flags);
    let headers = [("Origin", "https://example.com"), ("X-Forwarded-For", "192.0.2.1")];
    assert!(roomwire_tests::RawClient::open_with(harness.game, &headers).is_none());
    assert!(harness.relay.log_with("trusted_proxies").contains("127."));
    assert!(harness.relay.log_with("access.origins").contains("https://example.com"));
}
