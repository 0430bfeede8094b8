//! A running relay: its threads, from start to stop.

use std::io::ErrorKind;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};
use std::num::NonZeroUsize;
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use std::{fmt, io};

use roomwire_protocol::DEFAULT_PORT;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::oneshot;
use tokio::task::JoinSet;

use crate::config::resolve;
use crate::hub::Hub;
use crate::net::{Clock, TokioDriver, accept_forever, bind};
use crate::{Config, Limits, RoomReport, StartError, Usage};

/// How long clients get to hear of a shutdown.
const GOODBYE: Duration = Duration::from_secs(1);

/// A relay that serves on its own threads until it is dropped. Dropping it tells every client
/// `shutdown`, and returns within about a second with the ports free.
#[must_use = "the relay stops when this is dropped"]
pub struct Relay {
    addresses: Vec<SocketAddr>,
    hub: Arc<Hub>,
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
        config.limits.check().map_err(StartError::Limit)?;
        let (addresses, listeners) = listen(&config.listen)?.into_iter().unzip();
        let (stop, stopped) = oneshot::channel();
        let (report, started) = mpsc::sync_channel(1);
        // The runtime lives and dies on this thread, so the caller may be inside another.
        let run = move || match runtime(config.threads) {
            Ok(runtime) => runtime.block_on(serve(config.limits, listeners, report, stopped)),
            Err(error) => drop(report.send(Err(error))),
        };
        let thread = thread::Builder::new()
            .name("roomwire-relay".into())
            .spawn(run)
            .map_err(StartError::Threads)?;
        let hub =
            started.recv().map_err(io::Error::other).flatten().map_err(StartError::Threads)?;
        Ok(Self { addresses, hub, running: Some((stop, thread)) })
    }

    /// The addresses that it serves on, with the real port where 0 was asked for.
    pub fn addresses(&self) -> &[SocketAddr] {
        &self.addresses
    }

    /// The URL at which a client on this machine reaches it.
    pub fn url(&self) -> String {
        let mut address = self.addresses[0];
        if address.ip().is_unspecified() {
            address.set_ip(if address.is_ipv4() {
                Ipv4Addr::LOCALHOST.into()
            } else {
                Ipv6Addr::LOCALHOST.into()
            });
        }
        format!("ws://{address}")
    }

    /// How much of it is in use.
    pub fn usage(&self) -> Usage {
        self.hub.usage()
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
        f.debug_struct("Relay").field("addresses", &self.addresses).finish_non_exhaustive()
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

fn listen(wanted: &[String]) -> Result<Vec<(SocketAddr, TcpListener)>, StartError> {
    let open = |address, only_v6| {
        let bound =
            bind(address, only_v6).and_then(|listener| Ok((listener.local_addr()?, listener)));
        bound.map_err(|source| StartError::Listen { address, source })
    };
    if wanted.is_empty() {
        let v4 = open((Ipv4Addr::LOCALHOST, DEFAULT_PORT).into(), true)?;
        return match open((Ipv6Addr::LOCALHOST, DEFAULT_PORT).into(), true) {
            Err(StartError::Listen { source, .. }) if source.kind() != ErrorKind::AddrInUse => {
                Ok(vec![v4])
            }
            v6 => Ok(vec![v4, v6?]),
        };
    }
    let addresses = wanted.iter().map(|address| resolve(address)).collect::<Result<Vec<_>, _>>()?;
    // `[::]` alone serves IPv4 too. Beside an IPv4 address on its port, it must not.
    let has_v4_on = |port| addresses.iter().any(|other| other.is_ipv4() && other.port() == port);
    addresses.iter().map(|&address| open(address, has_v4_on(address.port()))).collect()
}

fn runtime(threads: Option<NonZeroUsize>) -> io::Result<Runtime> {
    let threads =
        threads.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
    let mut builder =
        if threads == 1 { Builder::new_current_thread() } else { Builder::new_multi_thread() };
    builder.worker_threads(threads).thread_name("roomwire-relay").enable_all().build()
}

async fn serve(
    limits: Limits,
    listeners: Vec<TcpListener>,
    report: mpsc::SyncSender<io::Result<Arc<Hub>>>,
    stopped: oneshot::Receiver<()>,
) {
    let clock = Clock::start();
    let hub = Hub::new(limits, TokioDriver { clock, runtime: tokio::runtime::Handle::current() });
    let mut accepting = JoinSet::new();
    let started = listeners.into_iter().try_for_each(|listener| {
        let listener = tokio::net::TcpListener::from_std(listener)?;
        accepting.spawn(accept_forever(Arc::clone(&hub), clock, listener));
        Ok(())
    });
    // If nobody takes the report, nobody holds `stop` either, and the wait ends at once.
    let _ = report.send(started.map(|()| Arc::clone(&hub)));
    let _ = stopped.await;

    accepting.shutdown().await;
    hub.stop();
    let deadline = hub.now() + GOODBYE;
    while hub.usage().connections > 0 && hub.now() < deadline {
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
}
