//! A game outside the workspace, whose features nothing else adds to.

use std::env::consts::EXE_SUFFIX;
use std::fs;
use std::path::Path;
use std::process::Command;

use crate::files::Folder;
use crate::process::{Process, command};

const GAME: &str = r#"
use roomwire::{Client, Config, Event, RoomOptions};

fn main() {
    let mut arguments = std::env::args().skip(1);
    let config = Config::new(arguments.next().unwrap(), "fresh");
    let config = arguments.fold(config, |config, file| config.trust(std::fs::read(file).unwrap()));
    let mut client = Client::connect(config).unwrap();
    client.join_or_create("den", RoomOptions::default()).unwrap();
    loop {
        for event in client.update() {
            match event {
                Event::Joined { .. } => return println!("joined"),
                Event::Disconnected { error, .. } => return println!("{}", error.code),
                _ => {}
            }
        }
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
}
"#;

#[test]
#[ignore = "needs a minute to build a crate"]
fn a_fresh_crate_connects_by_wss_or_gets_a_certificate_error() {
    let folder = Folder::new();
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let manifest = format!(
        "package = {{ name = 'fresh', edition = '2024' }}
         dependencies.roomwire.path = {:?}
         profile.dev = {{ debug = false, incremental = false }}
         [workspace]",
        workspace.join("client-sdk"),
    );
    let manifest = folder.write("Cargo.toml", manifest);
    folder.write("src/main.rs", GAME);
    // The same versions, which are on this machine already.
    folder.write("Cargo.lock", fs::read(workspace.join("Cargo.lock")).unwrap());
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("fresh");
    let mut cargo = command(env!("CARGO"));
    cargo.args(["build", "--offline", "--manifest-path", &manifest, "--target-dir"]).arg(&target);
    let built = cargo.output().unwrap();
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));

    let (certificate, key) = folder.certificate();
    let (_relay, address) = Process::start_with_tls(&certificate, &key);
    let url = format!("wss://{address}");
    let game = || command(target.join(format!("debug/fresh{EXE_SUFFIX}")).to_str().unwrap());
    let outcome = |game: &mut Command| Process::spawn(game).finish().succeeded();
    assert_eq!(outcome(game().arg(&url)), "certificate\n");
    assert_eq!(outcome(game().args([&url, &certificate])), "joined\n");
    // Among the system's roots.
    assert_eq!(outcome(game().arg(&url).env("SSL_CERT_FILE", &certificate)), "joined\n");
}
