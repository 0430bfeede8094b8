//! The `roomwire-relay` command.

use std::error::Error;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;
use roomwire_relay::{Config, Relay};
use tracing::level_filters::LevelFilter;

/// A room relay for multiplayer games.
///
/// With no arguments it serves on port 4585, to this machine only.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    /// Address to serve on, such as 0.0.0.0:4585; repeatable
    #[arg(long, value_name = "ADDR", env = "ROOMWIRE_LISTEN", value_delimiter = ',')]
    listen: Vec<String>,

    /// Also serve a game's browser build from this folder, on the game port
    #[arg(long, value_name = "DIR", env = "ROOMWIRE_WEB")]
    web: Option<std::path::PathBuf>,

    /// How much to log: off, error, warn, info or debug
    #[arg(long, value_name = "LEVEL", env = "ROOMWIRE_LOG", default_value = "info")]
    log: LevelFilter,
}

fn main() -> ExitCode {
    match run(Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("roomwire-relay: {error}");
            ExitCode::FAILURE
        }
    }
}

#[tokio::main(flavor = "current_thread")]
async fn run(arguments: Arguments) -> Result<(), Box<dyn Error>> {
    let logger = tracing_subscriber::fmt().with_writer(io::stderr).with_max_level(arguments.log);
    logger.with_target(false).log_internal_errors(false).init();
    // Before the relay says that it is ready, so that no signal finds it unprepared.
    let stop = stop_signal()?;
    let mut config = arguments.listen.iter().fold(Config::default(), Config::listen);
    config.web = arguments.web;
    let relay = Relay::start_with(config)?;

    let lines = relay.addresses().iter().map(|address| format!("listening on ws://{address}\n"));
    // A closed standard output is no reason not to serve.
    let _ = io::stdout().write_all(lines.collect::<String>().as_bytes());
    if arguments.listen.is_empty() {
        tracing::info!(
            "only this machine can connect; to let others in, add --listen 0.0.0.0:4585"
        );
    }

    stop.await;
    tracing::info!(connections = relay.usage().connections, "stopping");
    Ok(())
}

#[cfg(unix)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(windows)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}
