//! The state folder that the command picks for itself, and `--ephemeral`.

use std::fs;
use std::net::{SocketAddr, TcpListener};
use std::path::Path;
use std::process::Command;

use roomwire::ErrorCode;

use crate::files::Folder;
use crate::harness::Harness;
use crate::http::get;
use crate::process::{ADMIN_TOKEN, BINARY, FREE_PORT, Process, command, own_port};
use crate::restarting::resumes;

const ANNOUNCEMENT: &str = "keeping the rooms";

/// A free port, on an address of loopback that no other test has.
fn fixed_address() -> SocketAddr {
    TcpListener::bind(own_port()).unwrap().local_addr().unwrap()
}

/// A relay whose user's state directory is `home`.
fn relay(home: &Folder, address: impl ToString) -> Command {
    let mut command = command(BINARY);
    command.env("XDG_STATE_HOME", home.path("state")).env("HOME", home.path("home"));
    command.args(["--listen", &address.to_string(), "--admin", FREE_PORT]);
    command.env("ROOMWIRE_ADMIN_TOKEN", ADMIN_TOKEN);
    command
}

fn start(command: &mut Command) -> Harness {
    Harness::around(Process::spawn(command))
}

fn has_journal(harness: &Harness) -> bool {
    !get(harness.admin, "/api/status").json()["journal"].is_null()
}

fn is_untouched(home: &Folder) -> bool {
    fs::read_dir(home.path(".")).unwrap().next().is_none()
}

#[test]
fn with_no_flag_it_says_where_it_keeps_its_rooms_and_they_outlast_a_kill() {
    let home = Folder::new();
    let address = fixed_address();
    let mut harness = start(&mut relay(&home, address));
    let folder = home.path(&format!("state/roomwire/{}-{}", address.port(), address.ip()));
    assert!(harness.relay.log_with(ANNOUNCEMENT).contains(&folder));
    assert!(Path::new(&folder).is_dir());
    let player = harness.seat("den");
    harness.world.settle();
    harness.relay.kill();
    let _next = start(&mut relay(&home, address));
    harness.world.until(|world| resumes(&world[player]) == 1);
}

#[test]
fn without_a_usable_variable_the_folder_is_under_home() {
    for value in ["", "relative"] {
        let home = Folder::new();
        let harness = start(relay(&home, fixed_address()).env("XDG_STATE_HOME", value));
        let line = harness.relay.log_with(ANNOUNCEMENT);
        assert!(line.contains(&home.path("home/.local/state/roomwire")), "{line}");
    }
}

#[test]
fn with_port_zero_it_keeps_none() {
    let home = Folder::new();
    assert!(!has_journal(&start(&mut relay(&home, FREE_PORT))));
    assert!(is_untouched(&home));
}

#[test]
fn two_relays_with_one_port_on_two_addresses_keep_their_rooms_apart() {
    let home = Folder::new();
    let first = fixed_address();
    let addresses = [first, SocketAddr::new(fixed_address().ip(), first.port())];
    let mut relays = addresses.map(|address| start(&mut relay(&home, address)));
    assert!(relays.iter().all(has_journal));
    relays[0].seat("den");
    for harness in &mut relays {
        harness.relay.kill();
    }
    for (address, rooms) in [(addresses[1], 0), (addresses[0], 1)] {
        let next = start(&mut relay(&home, address));
        assert_eq!(get(next.admin, "/api/status").json()["usage"]["rooms"], rooms);
    }
}

#[test]
fn a_second_start_on_a_busy_port_fails_with_the_ports_error() {
    let home = Folder::new();
    let address = fixed_address();
    let _first = start(&mut relay(&home, address));
    let exit = Process::spawn(&mut relay(&home, address)).finish();
    exit.failed(&["cannot listen on", "choose another"]);
    assert!(!exit.stderr.contains("folder"), "it waited for the folder: {exit:?}");
}

#[test]
fn if_the_folder_cannot_be_made_it_says_so_and_runs_without_but_a_named_one_is_an_error() {
    let home = Folder::new();
    let file = home.write("state", "a file, where the folder would be");
    let mut harness = start(&mut relay(&home, fixed_address()));
    assert!(harness.relay.log_with("no state folder").contains(&file));
    assert_eq!(get(harness.game, "/readyz").status, 200);
    let player = harness.seat("den");
    harness.relay.signal("TERM");
    assert_eq!(harness.world.until_disconnect(player), ErrorCode::Shutdown);

    let mut named = Process::spawn(relay(&home, fixed_address()).args(["--state-dir", &file]));
    named.finish().failed(&["--state-dir: cannot write", &file]);
}

#[test]
fn ephemeral_keeps_none_as_a_flag_a_variable_or_a_setting() {
    let settings = Folder::new();
    let file = settings.write("relay.toml", "ephemeral = true");
    let home = Folder::new();
    let relay = || relay(&home, fixed_address());
    assert!(!has_journal(&start(relay().args(["--ephemeral", "--log", "info"]))));
    assert!(!has_journal(&start(relay().env("ROOMWIRE_EPHEMERAL", "true"))));
    assert!(!has_journal(&start(relay().args(["--config", &file]))));
    assert!(is_untouched(&home));
    assert!(has_journal(&start(relay().args(["--config", &file, "--ephemeral=false"]))));
}

#[test]
fn of_ephemeral_and_a_folder_the_higher_source_wins_and_one_source_may_not_give_both() {
    let home = Folder::new();
    let named = home.path("named");
    let relay = || relay(&home, fixed_address());
    assert!(!has_journal(&start(relay().env("ROOMWIRE_STATE_DIR", &named).arg("--ephemeral"))));
    assert!(is_untouched(&home));
    let harness = start(relay().env("ROOMWIRE_EPHEMERAL", "true").args(["--state-dir", &named]));
    assert!(harness.relay.log_with(ANNOUNCEMENT).contains(&named));

    let refuses = |command: &mut Command, names: [&str; 2]| {
        Process::spawn(command).finish().failed(&[names[0], names[1], "keep one of the two"]);
    };
    refuses(relay().args(["--ephemeral", "--state-dir", &named]), ["--ephemeral", "--state-dir"]);
    let variables = ["ROOMWIRE_EPHEMERAL", "ROOMWIRE_STATE_DIR"];
    refuses(relay().env(variables[0], "true").env(variables[1], &named), variables);
    let file = home.write("relay.toml", "ephemeral = true\nstate_dir = 'rooms'");
    refuses(relay().args(["--config", &file]), ["line 1: ephemeral", "line 2"]);
}
