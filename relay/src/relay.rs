//! A running relay: its threads, from start to stop.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::num::NonZeroUsize;
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use std::{fmt, io};

use tokio::runtime::{Builder, Handle, Runtime};
use tokio::sync::oneshot;

use crate::hub::Hub;
use crate::net::{Clock, Door, Front, Listeners, TokioDriver, bind_all};
use crate::{Config, RoomReport, StartError, Traffic, Usage};

/// How long clients get to hear of a shutdown.
const GOODBYE: Duration = Duration::from_secs(1);

/// A relay that serves on its own threads until it is dropped. Dropping it tells every client
/// `shutdown`, and returns within about a second with the ports free.
#[must_use = "the relay stops when this is dropped"]
pub struct Relay {
    listeners: Listeners,
    hub: Arc<Hub>,
    has_tls: bool,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Relay {
    /// Starts a relay with the default limits on one address, such as `"0.0.0.0:4585"`. Port 0
    /// picks a free one. It accepts connections by the time that this returns.
    pub fn start(address: &str) -> Result<Self, StartError> {
        Self::start_with(Config::default().listen(address))
    }

    /// Starts a relay with these settings.
    pub fn start_with(config: Config) -> Result<Self, StartError> {
        config.limits.check()?;
        let (door, has_tls) = (Door::new(&config)?, config.tls.is_some());
        let sockets = bind_all(&config.listen)?;
        let (stop, stopped) = oneshot::channel();
        let (report, started) = mpsc::sync_channel(1);
        // The runtime lives and dies on this thread, so the caller may be inside another.
        let run = move || match runtime(config.threads) {
            Ok(runtime) => runtime.block_on(serve(config, door, report, stopped)),
            Err(error) => drop(report.send(Err(StartError::Threads(error)))),
        };
        let thread = thread::Builder::new()
            .name("roomwire-relay".into())
            .spawn(run)
            .map_err(StartError::Threads)?;
        let (front, runtime) =
            started.recv().map_err(|error| StartError::Threads(io::Error::other(error)))??;
        let (hub, listeners) = (Arc::clone(&front.hub), Listeners::new(front, runtime));
        let mut relay = Self { listeners, hub, has_tls, running: Some((stop, thread)) };
        sockets.into_iter().try_for_each(|socket| relay.listeners.serve(socket))?;
        Ok(relay)
    }

    /// Serves on one more address, and returns it. `0.0.0.0` with the port that it has on loopback
    /// lets other machines in, and disturbs no connection.
    pub fn listen(&mut self, address: &str) -> Result<SocketAddr, StartError> {
        self.listeners.add(address)
    }

    /// The addresses that it serves on, with the real port where 0 was asked for.
    pub fn addresses(&self) -> &[SocketAddr] {
        self.listeners.addresses()
    }

    /// The URL at which a client on this machine reaches it.
    pub fn url(&self) -> String {
        let mut address = self.addresses()[0];
        if address.ip().is_unspecified() {
            address.set_ip(if address.is_ipv4() {
                Ipv4Addr::LOCALHOST.into()
            } else {
                Ipv6Addr::LOCALHOST.into()
            });
        }
        format!("{}://{address}", if self.has_tls { "wss" } else { "ws" })
    }

    /// How much of it is in use.
    pub fn usage(&self) -> Usage {
        self.hub.usage()
    }

    /// What it has carried since it started.
    pub fn traffic(&self) -> Traffic {
        self.hub.traffic()
    }

    /// The state of one room of one game.
    pub fn room(&self, app: &str, name: &str) -> Option<RoomReport> {
        self.hub.room(app, name)
    }

    #[doc(hidden)]
    pub fn hub(&self) -> &Arc<Hub> {
        &self.hub
    }
}

impl fmt::Debug for Relay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Relay").field("addresses", &self.addresses()).finish_non_exhaustive()
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            // A panic there has been printed, and there is nothing left to stop.
            let _ = thread.join();
        }
    }
}

fn runtime(threads: Option<NonZeroUsize>) -> io::Result<Runtime> {
    let threads =
        threads.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
    let mut builder =
        if threads == 1 { Builder::new_current_thread() } else { Builder::new_multi_thread() };
    builder.worker_threads(threads).thread_name("roomwire-relay").enable_all().build()
}

async fn serve(
    config: Config,
    door: Door,
    report: mpsc::SyncSender<Result<(Arc<Front>, Handle), StartError>>,
    stopped: oneshot::Receiver<()>,
) {
    let clock = Clock::start();
    let hub = Hub::new(config.limits, TokioDriver { clock, runtime: Handle::current() });
    if let Some(certificates) = door.tls.clone() {
        tokio::spawn(certificates.watch());
    }
    let front = Arc::new(Front { hub: Arc::clone(&hub), clock, door });
    // If nobody takes the report, nobody holds `stop` either, and the wait ends at once.
    let _ = report.send(Ok((front, Handle::current())));
    let _ = stopped.await;

    hub.stop();
    let deadline = hub.now() + GOODBYE;
    while hub.usage().connections > 0 && hub.now() < deadline {
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
}
