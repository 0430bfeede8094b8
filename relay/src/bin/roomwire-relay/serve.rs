//! Runs a relay until a signal stops it.

use std::fmt::Write as _;
use std::io::{self, Write as _};
use std::process::ExitCode;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use roomwire_relay::{Config, Relay};

use crate::failure::Failure;
use crate::logging::Log;
use crate::settings::Loaded;
use crate::signals::Signals;
use crate::{allocator, state_home};

/// Files that are open beside the clients' sockets: listeners, refusals and the dashboard's.
const SPARE_FILES: u64 = 256;

pub fn run(loaded: Loaded) -> ExitCode {
    let log = Log::start(loaded.values.log_level, loaded.values.log_format);
    let outcome = serve(&loaded);
    log.finish(outcome.as_ref().err());
    if outcome.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn serve(loaded: &Loaded) -> Result<(), Failure> {
    let mut config = loaded.values.relay.clone();
    if config.state_dir.is_none() && !loaded.values.is_ephemeral {
        config.state_home = state_home::find();
        if config.state_home.is_none() {
            tracing::warn!(
                "running with no state folder, as this user has no home folder, so a stop or a \
                 crash ends every room; --state-dir names one"
            );
        }
    }
    // From the start, so that a stop during the recovery is an orderly one too.
    let mut signals = Signals::catch().map_err(|error| format!("cannot catch signals: {error}"))?;
    raise_file_limit(config.limits.connections);
    allocator::keep_trimmed();
    config.on_rest = Some(allocator::trim_own_pages);
    tracing::debug!(?config, "starting");
    let relay = Relay::start_with(config.clone()).map_err(|error| loaded.explain(&error))?;
    report_ready(&relay, &config);
    if loaded.follows_port_variable() {
        tracing::info!(
            "the variable PORT is set, so other machines can connect; --listen overrides it"
        );
    }

    signals.until_stop();
    let usage = relay.usage();
    tracing::info!(connections = usage.connections, rooms = usage.rooms, "stopping");
    let outcome = match relay.state_dir() {
        Some(_) => "the next relay recovers its rooms as after a crash",
        None => "rooms that it had not handed to another node have ended",
    };
    let deadline = config.drain + loaded.values.stop_timeout;
    match within(deadline, move || relay.stop()) {
        Some(stopped) => stopped.map_err(|error| error.to_string().into()),
        None => Err(format!(
            "the relay did not stop within {}, and {outcome}; raise stop_timeout",
            humantime::format_duration(deadline)
        )
        .into()),
    }
}

fn raise_file_limit(connections: usize) {
    let needed = connections as u64 + SPARE_FILES;
    match rlimit::increase_nofile_limit(u64::MAX) {
        Ok(limit) if limit >= needed => {}
        Ok(limit) => tracing::warn!(
            "the system allows {limit} open files, and {connections} connections need {needed}; \
             raise the hard limit (LimitNOFILE, `ulimit -Hn`) or lower limits.connections"
        ),
        Err(error) => tracing::warn!(%error, "cannot raise the limit on open files"),
    }
}

fn report_ready(relay: &Relay, config: &Config) {
    let scheme = if config.has_tls() { "wss" } else { "ws" };
    let mut lines = String::new();
    for address in relay.addresses() {
        let _ = writeln!(lines, "listening on {scheme}://{address}");
    }
    if let Some(address) = relay.admin_address() {
        let _ = writeln!(lines, "dashboard on http://{address}");
    }
    // A token that the operator set is never shown.
    if let Some(link) = relay.admin_url().filter(|_| config.admin.token.is_none()) {
        let _ = writeln!(lines, "sign in at {link}");
    }
    // A closed standard output is no reason not to serve.
    let _ = io::stdout().write_all(lines.as_bytes());
    if let Some(folder) = relay.state_dir() {
        tracing::info!(folder = %folder.display(), "keeping the rooms in a state folder");
    }
    tracing::info!(version = env!("CARGO_PKG_VERSION"), "ready");
    if config.listen.is_empty() && config.acme.domains.is_empty() {
        tracing::info!(
            "only this machine can connect; to let others in, add --listen 0.0.0.0:4585"
        );
    }
    #[cfg(target_os = "linux")]
    if let Err(error) = sd_notify::notify(&[sd_notify::NotifyState::Ready]) {
        tracing::warn!(%error, "cannot tell systemd that the relay is ready");
    }
}

/// Runs `work` on another thread. `None` if it has not finished by the deadline.
fn within<T: Send + 'static>(
    deadline: Duration,
    work: impl FnOnce() -> T + Send + 'static,
) -> Option<T> {
    let (sender, result) = mpsc::sync_channel(1);
    thread::spawn(move || sender.send(work()));
    result.recv_timeout(deadline).ok()
}
