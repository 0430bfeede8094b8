//! The soak test: many clients, joins, leaves and cuts, for a long time.
//!
//! `cargo run --release -p roomwire-tests --bin soak` fails unless every reliable event arrived
//! once and in order, beside greedy clients, and the relay's memory stayed within its budget. With
//! `--alone` there are none, and the memory must stay level. With `--kill-every` the relay
//! has a journal, and is killed and started again.

mod faults;
mod ledger;
mod player;
mod relay_process;
mod run;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::{Parser, value_parser};

/// What ends a run early: a broken promise, or a set-up that failed.
type Failure = Box<dyn std::error::Error>;

/// Runs a relay under joins, leaves and cuts, and checks its deliveries and its memory.
#[derive(Parser)]
struct Arguments {
    /// How many clients play at once
    #[arg(long, value_name = "N", default_value_t = 500)]
    #[arg(value_parser = value_parser!(u16).range(2..=5000))]
    clients: u16,

    /// How long to run
    #[arg(long, value_name = "D", default_value = "10m", value_parser = humantime::parse_duration)]
    duration: Duration,

    /// Leave the greedy clients out, and compare the memory at the end with that after a fifth of the run
    #[arg(long)]
    alone: bool,

    /// Give the relay a journal, and kill it this often. It has no greedy clients, and its memory is not judged
    #[arg(long, value_name = "D", value_parser = humantime::parse_duration)]
    kill_every: Option<Duration>,

    /// Picks what happens, though not its timing on real sockets [default: random]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,

    /// Throw every Nth delivery away, to see the run fail
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    lose_every: Option<u64>,

    /// Be the relay of another soak process, at this address
    #[arg(long, hide = true)]
    serve: Option<String>,

    /// That relay's state folder
    #[arg(long, hide = true)]
    state_dir: Option<PathBuf>,
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let outcome = match &arguments.serve {
        Some(address) => relay_process::serve(address, arguments.state_dir.clone()),
        None => run::soak(&arguments),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            eprintln!("soak failed: {failure}");
            ExitCode::FAILURE
        }
    }
}
