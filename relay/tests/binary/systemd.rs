//! As much of the unit as can be tried with no service manager.

use std::os::unix::net::UnixDatagram;

use crate::files::Folder;
use crate::http::get;
use crate::process::{BINARY, FREE_PORT, PATIENCE, Process, command};

/// The unit, with this build's binary in it.
fn unit() -> String {
    include_str!("../../deploy/roomwire-relay.service")
        .replace("/usr/local/bin/roomwire-relay", BINARY)
}

#[test]
fn the_units_command_starts_a_relay_that_says_when_it_is_ready() {
    let folder = Folder::new();
    let unit = unit();
    folder.write("etc/roomwire/relay.toml", format!("listen = '{FREE_PORT}'"));
    let line =
        unit.lines().find_map(|line| line.strip_prefix(&format!("ExecStart={BINARY} "))).unwrap();
    let words = line
        .split(' ')
        .map(|word| word.strip_prefix('/').map_or(word.into(), |path| folder.path(path)));
    let manager = UnixDatagram::bind(folder.path("notify")).unwrap();
    manager.set_read_timeout(Some(PATIENCE)).unwrap();
    let relay =
        Process::spawn(command(BINARY).args(words).env("NOTIFY_SOCKET", folder.path("notify")));
    let mut notice = [0; 64];
    let length = manager.recv(&mut notice).unwrap();
    assert_eq!(&notice[..length], b"READY=1\n");
    assert_eq!(get(relay.address(), "/readyz").status, 200);
}

#[test]
#[ignore = "needs systemd-analyze"]
fn systemd_finds_no_fault_in_the_unit() {
    let folder = Folder::new();
    let unit = folder.write("roomwire-relay.service", unit());
    let exit = Process::spawn(command("systemd-analyze").args(["verify", &unit])).finish();
    // An unknown key is only a warning. The machine's own units may have some too.
    assert!(exit.code == Some(0) && !exit.stderr.contains("roomwire"), "{exit:?}");
}
