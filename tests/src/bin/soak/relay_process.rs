//! The relay, in a process of its own so that its memory can be told from the clients'.
//!
//! The child prints its address, answers each line of input with a reading, and ends with its
//! input, so it never outlives the parent.

use std::io::{self, BufRead, BufReader, Write};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use roomwire_relay::{Config, Relay};

use crate::Failure;

#[derive(Clone, Copy)]
pub struct Reading {
    /// Bytes of resident memory.
    pub resident: usize,
    /// Bytes that the relay counts against its own budget.
    pub budgeted: usize,
    pub connections: usize,
    pub actors: usize,
}

/// The child's side.
pub fn serve(address: &str, state_dir: Option<PathBuf>) -> Result<(), Failure> {
    let mut config = Config::default().listen(address);
    config.state_dir = state_dir;
    // The greedy clients give themselves an address.
    config.trusted_proxies = vec!["127.0.0.1".into()];
    let relay = Relay::start_with(config)?;
    println!("{}", relay.addresses()[0]);
    for _ in io::stdin().lines().map_while(Result::ok) {
        let memory = memory_stats::memory_stats().ok_or("this system does not report memory")?;
        let usage = relay.usage();
        println!("{} {} {} {}", memory.physical_mem, usage.memory, usage.connections, usage.actors);
    }
    Ok(())
}

pub struct RelayProcess {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl RelayProcess {
    pub fn start(address: &str, state_dir: Option<&Path>) -> Result<(Self, SocketAddr), Failure> {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["--serve", address]);
        if let Some(folder) = state_dir {
            command.arg("--state-dir").arg(folder);
        }
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let answers = BufReader::new(child.stdout.take().expect("it is piped"));
        let mut relay = Self { child, answers };
        let address = relay.answer()?.trim().parse()?;
        Ok((relay, address))
    }

    /// Kills it, and starts the next on its address and folder.
    pub fn crash(&mut self, address: SocketAddr, state_dir: &Path) -> Result<(), Failure> {
        self.child.kill()?;
        self.child.wait()?;
        *self = Self::start(&address.to_string(), Some(state_dir))?.0;
        Ok(())
    }

    pub fn read(&mut self) -> Result<Reading, Failure> {
        // If the child is gone, the missing answer says so.
        _ = self.child.stdin.as_mut().expect("it is piped").write_all(b"\n");
        let answer = self.answer()?;
        match answer.split_whitespace().map(str::parse).collect::<Result<Vec<_>, _>>()?[..] {
            [resident, budgeted, connections, actors] => {
                Ok(Reading { resident, budgeted, connections, actors })
            }
            _ => Err(format!("the relay's process answered {answer:?}").into()),
        }
    }

    fn answer(&mut self) -> Result<String, Failure> {
        let mut line = String::new();
        match self.answers.read_line(&mut line)? {
            0 => Err(format!("the relay's process ended: {}", self.child.wait()?).into()),
            _ => Ok(line),
        }
    }
}

impl Drop for RelayProcess {
    fn drop(&mut self) {
        // Waiting closes the child's input.
        _ = self.child.wait();
    }
}
