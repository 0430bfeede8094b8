//! What the system sends to stop the relay. Once caught, a signal never ends the process by itself,
//! so an impatient second Ctrl-C cannot cut a stop short.

use std::io;
use std::pin::Pin;

use tokio::runtime::{Builder, Runtime};

pub struct Signals {
    runtime: Runtime,
    stop: Pin<Box<dyn Future<Output = ()>>>,
    /// Never polled. `stop` drops its listeners when it ends, and on Windows a signal that has no
    /// listener ends the process.
    _listeners: Pin<Box<dyn Future<Output = ()>>>,
}

impl Signals {
    pub fn catch() -> io::Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let _inside = runtime.enter();
        Ok(Self { stop: Box::pin(stop()?), _listeners: Box::pin(stop()?), runtime })
    }

    /// Waits for the first signal. Later ones are ignored until this is dropped.
    pub fn until_stop(&mut self) {
        self.runtime.block_on(&mut self.stop);
    }
}

#[cfg(unix)]
fn stop() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut hangup = signal(SignalKind::hangup())?;
    // Once this is caught, a write past `ulimit -f` fails as on a full disk, and ends nothing.
    let _ = signal(SignalKind::from_raw(libc::SIGXFSZ))?;
    Ok(async move {
        loop {
            tokio::select! {
                _ = terminate.recv() => return,
                _ = interrupt.recv() => return,
                _ = hangup.recv() => tracing::info!(
                    "SIGHUP changes nothing: certificates reload by themselves, and settings at a restart"
                ),
            }
        }
    })
}

#[cfg(windows)]
fn stop() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close, ctrl_shutdown};
    let mut interrupt = ctrl_c()?;
    let mut pause = ctrl_break()?;
    let mut close = ctrl_close()?;
    let mut shutdown = ctrl_shutdown()?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = pause.recv() => {}
            _ = close.recv() => {}
            _ = shutdown.recv() => {}
        }
    })
}
