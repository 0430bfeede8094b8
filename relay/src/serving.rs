//! A relay's own thread, from restoring its rooms to saving them.

use std::io;
use std::num::NonZeroUsize;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use tokio::runtime::{Builder, Handle, Runtime};
use tokio::sync::oneshot;
use tokio::time::sleep;

use crate::cluster::Membership;
use crate::hub::Hub;
use crate::journal::StateDir;
use crate::net::{PortConfig, RelayClock, Server, TokioDriver, before_parking};
use crate::persistence::Persistence;
use crate::{Config, StartError, StopError};

/// How long a relay that keeps no rooms goes on posting webhooks, once its rooms have closed.
const LAST_POSTS: Duration = Duration::from_secs(3);

/// How long clients get to hear of a stop.
const GOODBYE: Duration = Duration::from_secs(1);

pub(crate) type Started = Result<(Arc<Server>, Handle), StartError>;

pub(crate) struct Serving {
    pub(crate) config: Config,
    pub(crate) port: PortConfig,
    pub(crate) state_dir: Option<StateDir>,
    #[cfg(feature = "admin")]
    pub(crate) admin: Option<crate::admin::AdminServer>,
}

impl Serving {
    /// Reports how the start went, and serves until the sender of `stopped` is dropped.
    pub(crate) fn run(
        self,
        report: mpsc::SyncSender<Started>,
        stopped: oneshot::Receiver<()>,
    ) -> Result<(), StopError> {
        let Self { config, port, state_dir, .. } = self;
        // Declared after the folder, so that its port too is free before that is.
        #[cfg(feature = "admin")]
        let admin = self.admin;
        let started = runtime(&config).map_err(StartError::threads).and_then(|runtime| {
            let started = runtime.block_on(start(&config, port, state_dir.as_ref()))?;
            Ok((runtime, started))
        });
        let (runtime, (server, membership, persistence)) = match started {
            Ok(started) => started,
            Err(error) => {
                let _ = report.send(Err(error));
                return Ok(());
            }
        };
        let hub = Arc::clone(&server.hub);
        #[cfg(feature = "backend")]
        let _backend = match crate::backend::Backend::start(&hub, &config, &server.port) {
            Ok(backend) => backend,
            Err(error) => {
                let _ = report.send(Err(error));
                return runtime.block_on(stop(&hub, &config, persistence, membership));
            }
        };
        #[cfg(feature = "admin")]
        if let Some(admin) = &admin {
            admin.serve(&hub);
        }
        // If nobody takes the report, nobody holds the sender either, and the wait ends at once.
        let _ = report.send(Ok((server, runtime.handle().clone())));
        let result = runtime.block_on(async {
            let _ = stopped.await;
            stop(&hub, &config, persistence, membership).await
        });
        // The ports go before the folder does, which is what the next relay waits for.
        drop(runtime);
        result
    }
}

fn on_rest(config: &Config) -> fn() {
    config.on_rest.unwrap_or(|| ())
}

fn runtime(config: &Config) -> io::Result<Runtime> {
    let on_rest = on_rest(config);
    let threads = config
        .threads
        .or_else(|| thread::available_parallelism().ok())
        .map_or(1, NonZeroUsize::get);
    let mut builder =
        if threads == 1 { Builder::new_current_thread() } else { Builder::new_multi_thread() };
    builder
        .worker_threads(threads)
        // These read the files of `web`. Each has a stack, which no budget counts.
        .max_blocking_threads(8)
        .thread_name("roomwire-relay")
        .on_thread_park(move || {
            on_rest();
            before_parking();
        })
        .enable_all()
        .build()
}

async fn start(
    config: &Config,
    port: PortConfig,
    state_dir: Option<&StateDir>,
) -> Result<(Arc<Server>, Option<Membership>, Option<Persistence>), StartError> {
    let clock = RelayClock::start();
    let hub = Hub::new(config, TokioDriver { clock, runtime: Handle::current() })?;
    #[cfg(feature = "admin")]
    hub.call_handler.get_or_init(|| crate::admin::answer_node);
    let mut membership = Membership::join(&hub, config).await?;
    let persistence =
        state_dir.map(|it| Persistence::start(&hub, it.files(), on_rest(config))).transpose()?;
    if let Some(membership) = &mut membership {
        membership.start(&hub).await;
    }
    #[cfg(feature = "rules")]
    if let Some(scripts) = hub.scripts.clone() {
        tokio::spawn(scripts.watch());
    }
    if let Some(certificates) = port.tls.clone() {
        tokio::spawn(certificates.watch());
    }
    Ok((Server::new(hub, clock, port), membership, persistence))
}

async fn stop(
    hub: &Hub,
    config: &Config,
    persistence: Option<Persistence>,
    membership: Option<Membership>,
) -> Result<(), StopError> {
    hub.drain();
    if let Some(membership) = &membership {
        membership.drain();
    }
    if !config.drain.is_zero() {
        sleep(config.drain).await;
    }
    let start = Instant::now();
    let rooms = hub.usage().rooms;
    let was_member = membership.is_some();
    let departure = match membership {
        Some(membership) => membership.depart().await,
        None => None,
    };
    hub.prepare_journal_for_stop();
    let saved = match (departure, persistence) {
        (Some(departure), persistence) => {
            let halted = hub.begin_handover();
            // The disk must have the rooms' marks before another node can have the rooms.
            hub.sync_journal();
            let unsaved = departure.save(halted).await;
            match persistence.map(Persistence::finish) {
                _ if unsaved == 0 => Ok(Some(rooms)),
                Some(finished) => finished.map(|()| Some(rooms)),
                None => Err(StopError::Lost { rooms: unsaved }),
            }
        }
        (None, Some(persistence)) => {
            hub.begin_restart();
            persistence.finish().map(|()| Some(rooms))
        }
        (None, None) => {
            if was_member {
                hub.leave_rooms_to_cluster();
            }
            let rooms = hub.usage().rooms;
            hub.stop();
            post_last_webhooks(hub).await;
            if was_member && rooms > 0 { Err(StopError::Lost { rooms }) } else { Ok(None) }
        }
    };
    if let Ok(Some(rooms)) = saved {
        tracing::info!(rooms, ms = start.elapsed().as_millis() as u64, "saved");
    }
    let deadline = hub.now() + GOODBYE;
    while hub.usage().connections > 0 && hub.now() < deadline {
        sleep(Duration::from_millis(2)).await;
    }
    saved.map(drop)
}

/// No later relay will post them.
async fn post_last_webhooks(hub: &Hub) {
    let waiting = || hub.webhooks().map_or(0, |report| report.waiting);
    let deadline = hub.now() + LAST_POSTS;
    while waiting() > 0 && hub.now() < deadline {
        sleep(Duration::from_millis(2)).await;
    }
    if waiting() > 0 {
        let lost = waiting();
        tracing::error!(lost, "webhooks were not delivered; a state folder would have kept them");
    }
}
