//! A running `roomwire` command, and its three streams.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use roomwire_tests::wait_until;
use serde_json::{Value, json};

const PATIENCE: Duration = Duration::from_secs(60);

/// The process is killed when this is dropped.
pub struct Process {
    child: Child,
    pub stdin: Option<ChildStdin>,
    lines: Receiver<String>,
    stderr: Option<JoinHandle<String>>,
}

/// How a process ended.
#[derive(Debug)]
pub struct Exit {
    pub code: Option<i32>,
    /// The output that had not been read yet.
    pub lines: Vec<String>,
    pub stderr: String,
}

impl Process {
    pub fn start(arguments: &[&str]) -> Self {
        Self::start_reading(arguments, usize::MAX)
    }

    /// Closes the process's output after `most` lines, as `head` does.
    pub fn start_reading(arguments: &[&str], most: usize) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_roomwire"));
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let stdout = child.stdout.take().unwrap();
        let mut stderr = child.stderr.take().unwrap();
        let (sender, lines) = channel();
        thread::spawn(move || {
            let mut lines = BufReader::new(stdout).lines().take(most);
            lines.try_for_each(|line| sender.send(line.unwrap()))
        });
        let stderr = thread::spawn(move || {
            let mut text = String::new();
            stderr.read_to_string(&mut text).unwrap();
            text
        });
        Self { stdin: child.stdin.take(), child, lines, stderr: Some(stderr) }
    }

    pub fn write(&mut self, bytes: impl AsRef<[u8]>) {
        self.stdin.as_mut().unwrap().write_all(bytes.as_ref()).unwrap();
    }

    pub fn send(&mut self, line: Value) {
        self.write(format!("{line}\n"));
    }

    /// The next line, or `None` at the end of the output.
    #[track_caller]
    fn receive(&mut self) -> Option<String> {
        match self.lines.recv_timeout(PATIENCE) {
            Ok(line) => Some(line),
            Err(RecvTimeoutError::Disconnected) => None,
            Err(RecvTimeoutError::Timeout) => panic!("no output for {PATIENCE:?}"),
        }
    }

    #[track_caller]
    pub fn line(&mut self) -> String {
        let Some(line) = self.receive() else { panic!("the output ended: {:?}", self.exit()) };
        line
    }

    /// Reads up to the line that has `text` in it.
    #[track_caller]
    pub fn line_with(&mut self, text: &str) -> String {
        loop {
            let line = self.line();
            if line.contains(text) {
                return line;
            }
        }
    }

    #[track_caller]
    pub fn next(&mut self) -> Value {
        serde_json::from_str(&self.line()).unwrap()
    }

    /// Reads up to the next line of this type. No error may be passed over.
    #[track_caller]
    pub fn find(&mut self, kind: &str) -> Value {
        loop {
            let line = self.next();
            if line["type"] == kind {
                return line;
            }
            assert_ne!(line["type"], "error", "while waiting for {kind}: {line}");
        }
    }

    #[track_caller]
    pub fn state(&mut self) -> Value {
        self.send(json!({"op": "state"}));
        self.find("state")
    }

    /// Waits for the process to end by itself.
    #[track_caller]
    pub fn exit(&mut self) -> Exit {
        let lines = std::iter::from_fn(|| self.receive()).collect();
        wait_until("the process ends", || self.child.try_wait().unwrap().is_some());
        let stderr = self.stderr.take().unwrap().join().unwrap();
        Exit { code: self.child.wait().unwrap().code(), lines, stderr }
    }

    /// Ends the input, and waits for the process.
    #[track_caller]
    pub fn finish(mut self) -> Exit {
        self.stdin = None;
        self.exit()
    }

    #[cfg(unix)]
    pub fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

impl Exit {
    pub fn json(&self) -> Vec<Value> {
        self.lines.iter().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn all(&self, kind: &str) -> Vec<Value> {
        self.json().into_iter().filter(|line| line["type"] == kind).collect()
    }

    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert_eq!((self.code, self.stderr.as_str()), (Some(0), ""), "{self:?}");
        self
    }

    /// Checks for exit code 1, with `cause` on standard error.
    #[track_caller]
    pub fn failed(self, cause: &str) -> Self {
        assert!(self.code == Some(1) && self.stderr.contains(cause), "no {cause:?}: {self:?}");
        self
    }

    /// Checks that the whole output is one `error` with this code, and returns its message.
    #[track_caller]
    pub fn refused(self, code: &str) -> String {
        let lines = self.failed(code).json();
        let [line] = &lines[..] else { panic!("not one line: {lines:?}") };
        assert_eq!((&line["type"], &line["code"]), (&json!("error"), &json!(code)));
        line["message"].as_str().unwrap().to_owned()
    }

    /// Checks that the last line is `disconnected`, for this reason.
    #[track_caller]
    pub fn disconnected(self, reason: &str) {
        let last = self.failed(reason).json().pop().unwrap();
        assert_eq!((&last["type"], &last["reason"]), (&json!("disconnected"), &json!(reason)));
        assert!(last["message"].is_string());
    }
}
