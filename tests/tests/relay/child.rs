//! Runs one test of this program as a process, which has its own environment and its own exit.

use std::io::Read;
use std::process::{Command, Stdio};

use roomwire_tests::wait_until;

const ARGUMENT: &str = "CHILD_ARGUMENT";
const REPORT: &str = "the child reports: ";

/// What the parent gave this process, or `None` if it is no child.
pub fn argument() -> Option<String> {
    std::env::var(ARGUMENT).ok()
}

/// Gives the parent the result of [`Child::finish`].
pub fn report(outcome: &str) {
    println!("{REPORT}{outcome}");
}

pub struct Child(std::process::Child);

impl Child {
    /// The process has `variables`, and none of this one's settings for proxies.
    pub fn start(test: &str, argument: &str, variables: &[(&str, &str)]) -> Self {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args([test, "--exact", "--ignored", "--nocapture"]).stdout(Stdio::piped());
        for name in ["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"] {
            command.env_remove(name).env_remove(name.to_lowercase());
        }
        Self(command.env(ARGUMENT, argument).envs(variables.iter().copied()).spawn().unwrap())
    }

    pub fn has_exited(&mut self) -> bool {
        self.0.try_wait().unwrap().is_some()
    }

    /// Waits for it to succeed, and returns what it reported.
    pub fn finish(mut self) -> String {
        wait_until("the child has exited", || self.has_exited());
        let mut output = String::new();
        self.0.stdout.take().unwrap().read_to_string(&mut output).unwrap();
        assert!(self.0.wait().unwrap().success(), "{output}");
        let report = output.lines().find_map(|line| line.split_once(REPORT));
        report.unwrap_or_else(|| panic!("no report in {output}")).1.to_owned()
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
