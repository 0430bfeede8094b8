//! The manual's transcripts are what the command really says.

use roomwire_tests::manual::transcript;

use crate::files::Folder;
use crate::harness::Harness;
use crate::http::{JSON, send};
use crate::process::{ADMIN_TOKEN, BINARY, Process, command};

#[test]
fn mistakes_in_a_file_are_reported_as_shown() {
    let (commands, output) = transcript("docs/settings.md");
    let folder = Folder::new();
    folder.write("relay.toml", "lisen = []\ndrain = \"30\"\n");
    let mut check = command(BINARY);
    check.args(&commands[0][1..]).current_dir(folder.path("."));
    let exit = Process::spawn(&mut check).finish();
    assert_eq!((exit.code, exit.stderr), (Some(1), output));
}

#[test]
fn the_request_to_the_api_is_answered_as_shown() {
    let (commands, output) = transcript("docs/admin.md");
    let words: Vec<&str> = commands[0].iter().map(String::as_str).collect();
    let ["curl", url, "-H", header, "--json", body] = words[..] else {
        panic!("no POST: {words:?}")
    };
    let line = format!("POST {} HTTP/1.1", url.strip_prefix("localhost:4586").unwrap());
    let header = header.replace("$TOKEN", ADMIN_TOKEN);
    let harness = Harness::start(&[]);
    assert_eq!(
        send(harness.admin, &line, &[JSON, &header], body).body.trim_end(),
        output.trim_end()
    );
}
