//! The relay's calls to a studio's own services: it loads the keys of a login service, and posts
//! webhooks. Its calls to a certificate authority are here too.
//!
//! They run on a thread of their own, so that no name lookup or TLS handshake holds up a room.

#[cfg(feature = "acme")]
pub(crate) mod acme;
mod http;
mod keys;
mod webhooks;

use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};

use tokio::runtime::Builder;
use tokio::sync::oneshot;

use self::keys::KeyLoader;
use self::webhooks::Receiver;
use crate::hub::Hub;
use crate::net::PortConfig;
use crate::{Config, StartError};

/// Checks the settings, and reads a file of keys. This opens no connection.
pub(crate) fn check(config: &Config) -> Result<(), StartError> {
    #[cfg(feature = "acme")]
    acme::check(config)?;
    KeyLoader::new(config)?;
    Receiver::new(config).map(drop)
}

/// Dropping it ends the thread.
pub(crate) struct Backend {
    /// The thread, and the sender whose drop stops it.
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Backend {
    /// Starts the thread, if `config` gives it any work.
    #[cfg_attr(not(feature = "acme"), expect(unused_variables))]
    pub(crate) fn start(
        hub: &Arc<Hub>,
        config: &Config,
        port: &PortConfig,
    ) -> Result<Self, StartError> {
        let mut keys = KeyLoader::new(config)?;
        let receiver = Receiver::new(config)?;
        #[cfg(feature = "acme")]
        let renewal = acme::Renewal::new(config, port)?.map(|it| it.run(Arc::clone(hub)));
        #[cfg(not(feature = "acme"))]
        let renewal: Option<std::future::Ready<()>> = None;
        if keys.is_none() && receiver.is_none() && renewal.is_none() {
            return Ok(Self { running: None });
        }
        if let Some(keys) = &mut keys {
            keys.begin(&hub.logins);
        }
        let hub = Arc::clone(hub);
        let (stop, stopped) = oneshot::channel();
        let (report, started) = mpsc::sync_channel(1);
        let run = move || match Builder::new_current_thread().enable_all().build() {
            Ok(runtime) => {
                drop(report);
                if let Some(receiver) = receiver {
                    runtime.spawn(webhooks::run(Arc::clone(&hub), receiver));
                }
                if let Some(renewal) = renewal {
                    runtime.spawn(renewal);
                }
                if let Some(keys) = keys {
                    runtime.spawn(async move { keys.run(&hub.logins).await });
                }
                let _ = runtime.block_on(stopped);
                // A name lookup cannot be cancelled, and may take many seconds.
                runtime.shutdown_background();
            }
            Err(error) => drop(report.send(error)),
        };
        let thread = thread::Builder::new().name("roomwire-backend".into()).spawn(run);
        let backend = Self { running: Some((stop, thread.map_err(StartError::threads)?)) };
        started.recv().map_or(Ok(backend), |error| Err(StartError::threads(error)))
    }
}

impl Drop for Backend {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}
