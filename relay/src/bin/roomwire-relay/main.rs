//! The `roomwire-relay` command.

mod allocator;
mod arguments;
mod logging;
mod mint;
mod serve;
mod settings;
mod signals;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::ArgMatches;

use crate::settings::{Failure, Sources};

fn main() -> ExitCode {
    let arguments = arguments::parse();
    let outcome = match arguments.subcommand() {
        Some(("check-config", arguments)) => check_config(arguments).and_then(print),
        Some(("example-config", _)) => print(settings::example()),
        Some(("token", arguments)) => mint::token(arguments).and_then(print),
        _ => sources(&arguments).and_then(Sources::load).map(serve::run),
    };
    outcome.unwrap_or_else(|failure| {
        let _ = io::stderr().write_all(failure.to_string().as_bytes());
        ExitCode::FAILURE
    })
}

fn sources(arguments: &ArgMatches) -> Result<Sources, Failure> {
    Sources::gather(arguments::config_file(arguments).as_deref(), std::env::vars_os(), arguments)
}

/// Lists what the file and the variables set.
fn check_config(arguments: &ArgMatches) -> Result<String, Failure> {
    let mut loaded = sources(arguments)?.load()?;
    Ok(format!("# These settings are valid. All others have their defaults.\n{}", loaded.list()))
}

fn print(text: String) -> Result<ExitCode, Failure> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("cannot write the output: {error}").into())
        }
        _ => Ok(ExitCode::SUCCESS),
    }
}
