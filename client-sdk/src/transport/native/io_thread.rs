//! The thread that all links run on. It starts with the first client and ends with the last link.

use std::sync::{Arc, Weak};
use std::{io, thread};

use parking_lot::Mutex;
use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;

use crate::{Error, ErrorCode};

static SHARED: Mutex<Weak<IoThread>> = Mutex::new(Weak::new());

pub(super) struct IoThread {
    runtime: Handle,
    /// The thread runs until this is dropped.
    _alive: oneshot::Sender<()>,
}

impl IoThread {
    pub(super) fn shared() -> Result<Arc<Self>, Error> {
        let mut shared = SHARED.lock();
        if let Some(running) = shared.upgrade() {
            return Ok(running);
        }
        let started = Self::start().map(Arc::new).map_err(|error| {
            Error::new(ErrorCode::Unavailable, format!("cannot start the network thread: {error}"))
        })?;
        *shared = Arc::downgrade(&started);
        Ok(started)
    }

    fn start() -> io::Result<Self> {
        let runtime =
            Builder::new_current_thread().thread_name("roomwire-dns").enable_all().build()?;
        let handle = runtime.handle().clone();
        let (alive, dropped) = oneshot::channel();
        thread::Builder::new().name("roomwire-io".into()).spawn(move || {
            let _ = runtime.block_on(dropped);
            // A name lookup cannot be cancelled, and nobody waits for its answer.
            runtime.shutdown_background();
        })?;
        Ok(Self { runtime: handle, _alive: alive })
    }

    /// Runs `task`, and keeps the thread for as long as it takes.
    pub(super) fn spawn(self: &Arc<Self>, task: impl Future<Output = ()> + Send + 'static) {
        let thread = Arc::clone(self);
        self.runtime.spawn(async move {
            task.await;
            drop(thread);
        });
    }
}
