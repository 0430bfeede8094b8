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
pub const ADMIN_TOKEN: &str = "the-admin-token-of-most-of-the-tests";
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

    /// A relay that serves TLS on a free port, and its address.
    #[track_caller]
    pub fn start_with_tls(certificate: &str, key: &str) -> (Self, SocketAddr) {
        let relay = Self::start(&[
            "--listen",
            FREE_PORT,
            "--tls-certificate",
            certificate,
            "--tls-key",
            key,
        ]);
        let address = relay.address_after("listening on wss://");
        (relay, address)
    }

    pub fn spawn(command: &mut Command) -> Self {
        let mut process = Self::spawn_unread(command);
        process.read_log();
        process
    }

    /// Nothing reads its standard error until [`Process::read_log`].
    pub fn spawn_unread(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let stdout = lines(child.stdout.take().unwrap());
        Self { child, stdout, stderr: channel().1 }
    }

    pub fn read_log(&mut self) {
        self.stderr = lines(self.child.stderr.take().unwrap());
    }

    /// The address in the next line of output, which must be a `listening on` line.
    #[track_caller]
    pub fn address(&self) -> SocketAddr {
        self.address_after("listening on ws://")
    }

    #[track_caller]
    pub fn address_after(&self, start: &str) -> SocketAddr {
        let Ok(line) = self.stdout.recv_timeout(PATIENCE) else {
            panic!("no output, after {:?}", self.stderr.recv_timeout(PATIENCE))
        };
        let address = line.strip_prefix(start).and_then(|rest| rest.parse().ok());
        address.unwrap_or_else(|| panic!("{line:?} is no `{start}HOST:PORT`"))
    }

    #[cfg(unix)]
    pub fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        // One thread takes the signal, and the others run on until that one has had its turn.
        if cfg!(target_os = "linux") && name == "STOP" {
            wait_until("every thread has stopped", || {
                let threads = std::fs::read_dir(format!("/proc/{}/task", self.child.id()));
                let mut states = (threads.unwrap().flatten())
                    .filter_map(|thread| std::fs::read_to_string(thread.path().join("stat")).ok());
                states.all(|state| state.contains(") T "))
            });
        }
    }

    /// Ends it as a crash would.
    pub fn kill(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }

    /// Waits for its end, and returns all of its output that has not been read.
    #[track_caller]
    pub fn finish(&mut self) -> Exit {
        let code = self.exit().code();
        let rest = |lines: &Receiver<String>| lines.iter().map(|line| line + "\n").collect();
        Exit { code, stdout: rest(&self.stdout), stderr: rest(&self.stderr) }
    }

    /// Reads standard error up to the line that has `text` in it.
    #[track_caller]
    pub fn log_with(&self, text: &str) -> String {
        self.log_until(text).1
    }

    /// The same, with the lines before that one.
    #[track_caller]
    pub fn log_until(&self, text: &str) -> (Vec<String>, String) {
        let mut passed = Vec::new();
        while let Ok(line) = self.stderr.recv_timeout(PATIENCE) {
            if line.contains(text) {
                return (passed, line);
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

#[derive(Debug)]
pub struct Exit {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Exit {
    /// Returns its standard output.
    #[track_caller]
    pub fn succeeded(self) -> String {
        assert_eq!(self.code, Some(0), "{self:?}");
        self.stdout
    }

    /// Checks for exit code 1, with all of `parts` on standard error.
    #[track_caller]
    pub fn failed(&self, parts: &[&str]) {
        let says_all = parts.iter().all(|part| self.stderr.contains(part));
        assert!(self.code == Some(1) && self.stdout.is_empty() && says_all, "{parts:?}: {self:?}");
    }
}

/// Runs the command to its end.
#[track_caller]
pub fn run(arguments: &[&str]) -> Exit {
    Process::start(arguments).finish()
}

/// A free port that stays free while a relay restarts, as no outgoing connection or other test uses
/// its address. Only Linux has more than one on loopback.
pub fn own_port() -> String {
    if !cfg!(target_os = "linux") {
        return FREE_PORT.into();
    }
    format!("127.{}.{}.{}:0", fastrand::u8(1..), fastrand::u8(..), fastrand::u8(1..255))
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// A command that none of the developer's own relay settings reach. It has no default state folder
/// either, unless the test sets `XDG_STATE_HOME` anew.
pub fn command(program: &str) -> Command {
    let mut command = Command::new(program);
    for (name, _) in std::env::vars_os() {
        if name.as_encoded_bytes().starts_with(b"ROOMWIRE_") {
            command.env_remove(name);
        }
    }
    // No folder can be made inside a file.
    command.env("XDG_STATE_HOME", BINARY);
    command.env_remove("PORT").stdin(Stdio::null());
    command
}

fn lines(stream: impl Read + Send + 'static) -> Receiver<String> {
    let (sender, lines) = channel();
    thread::spawn(move || {
        for line in BufReader::new(stream).lines().map_while(Result::ok) {
            if sender.send(line).is_err() {
                break;
            }
        }
    });
    lines
}
