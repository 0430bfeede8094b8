//! A running `roomwire-relay` command.

use std::io::{BufRead, BufReader, Read};
use std::net::SocketAddr;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::thread;
use std::time::Duration;

use roomwire_tests::wait_until;

pub const BINARY: &str = env!("CARGO_BIN_EXE_roomwire-relay");
pub const FREE_PORT: &str = "127.0.0.1:0";
pub const PATIENCE: Duration = Duration::from_secs(60);

/// The process is killed when this is dropped.
pub struct Process {
    pub child: Child,
    pub stdout: Receiver<String>,
    stderr: Receiver<String>,
}

impl Process {
    pub fn start(arguments: &[&str]) -> Self {
        Self::spawn(command(BINARY).args(arguments))
    }

    pub fn spawn(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (stdout, stderr) = (child.stdout.take().unwrap(), child.stderr.take().unwrap());
        Self { child, stdout: lines(stdout), stderr: lines(stderr) }
    }

    /// The address in the next line of output, which must be a `listening on` line.
    #[track_caller]
    pub fn address(&self) -> SocketAddr {
        let line = self.stdout.recv_timeout(PATIENCE).expect("a line of output");
        let address = line.strip_prefix("listening on ws://").and_then(|rest| rest.parse().ok());
        address.unwrap_or_else(|| panic!("{line:?} is no `listening on ws://HOST:PORT`"))
    }

    /// Reads standard error up to the line that has `text` in it.
    #[track_caller]
    pub fn log_with(&self, text: &str) -> String {
        let mut passed = Vec::new();
        while let Ok(line) = self.stderr.recv_timeout(PATIENCE) {
            if line.contains(text) {
                return line;
            }
            passed.push(line);
        }
        panic!("no {text:?} in {passed:#?}")
    }

    #[track_caller]
    pub fn exit(&mut self) -> ExitStatus {
        wait_until("the relay ends", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// A command that none of the developer's own relay settings reach.
pub fn command(program: &str) -> Command {
    let mut command = Command::new(program);
    for (name, _) in std::env::vars_os() {
        if name.as_encoded_bytes().starts_with(b"ROOMWIRE_") {
            command.env_remove(name);
        }
    }
    command.stdin(Stdio::null());
    command
}

fn lines(stream: impl Read + Send + 'static) -> Receiver<String> {
    let (sender, lines) = channel();
    thread::spawn(move || {
        BufReader::new(stream).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
    });
    lines
}
