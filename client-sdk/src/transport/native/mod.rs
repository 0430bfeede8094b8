//! WebSockets over the system's sockets. They run on one thread that all of a process's clients
//! share, which keeps the links alive while a game is too busy to call `update()`.

mod dial;
mod io_thread;
mod link;
mod mailbox;
#[cfg_attr(not(feature = "tls"), path = "no_tls.rs")]
mod tls;

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::watch;

use self::io_thread::IoThread;
use self::mailbox::{Ending, Mailbox};
use self::tls::Trust;
use super::{Incoming, Moment, Transport};
use crate::config::Wake;
use crate::{Config, Error};

/// How long a dropped client waits for its last bytes to be written, in case the process is
/// about to end. It takes that long only on a link that is blocked.
const LAST_WRITE: Duration = Duration::from_millis(100);

pub(crate) struct WebSocket {
    io: Arc<IoThread>,
    origin: Instant,
    trust: Trust,
    wake: Option<Wake>,
    alarm: Option<watch::Sender<Moment>>,
    link: Option<Arc<Mailbox>>,
}

impl WebSocket {
    pub(crate) fn new(config: &Config) -> Result<Self, Error> {
        let (wake, trust) = (config.wake.clone(), Trust::new(config.trusted.as_deref())?);
        let (io, origin) = (IoThread::shared()?, Instant::now());
        let alarm = wake.clone().map(|wake| {
            let (alarm, settings) = watch::channel(Moment::NEVER);
            io.spawn(ring(origin, settings, wake));
            alarm
        });
        Ok(Self { io, origin, trust, wake, alarm, link: None })
    }
}

/// Calls `wake` at each time that is set, until the transport is dropped.
async fn ring(origin: Instant, mut settings: watch::Receiver<Moment>, wake: Wake) {
    while settings.changed().await.is_ok() {
        let at = *settings.borrow_and_update();
        let Some(at) = origin.checked_add(at.elapsed()).filter(|_| at != Moment::NEVER) else {
            continue;
        };
        match tokio::time::timeout_at(at.into(), settings.changed()).await {
            Ok(_) => settings.mark_changed(),
            Err(_) => wake(),
        }
        if settings.has_changed().is_err() {
            return;
        }
    }
}

impl Transport for WebSocket {
    fn now(&self) -> Moment {
        Moment::from_elapsed(self.origin.elapsed())
    }

    fn connect(&mut self, url: &str) {
        let mailbox = Arc::new(Mailbox::new(self.origin, self.wake.clone()));
        if let Some(old) = self.link.replace(Arc::clone(&mailbox)) {
            old.end(Ending::Abandon);
        }
        self.io.spawn(link::run(url.to_owned(), self.trust.clone(), mailbox));
    }

    fn send(&mut self, message: Vec<u8>) {
        if let Some(link) = &self.link {
            link.post(message);
        }
    }

    fn receive(&mut self) -> Option<Incoming> {
        self.link.as_ref()?.collect()
    }

    fn close(&mut self) {
        if let Some(link) = &self.link {
            link.end(Ending::Close);
        }
    }

    fn backlog(&self) -> usize {
        self.link.as_ref().map_or(0, |link| link.backlog())
    }

    fn set_alarm(&mut self, at: Moment) {
        if let Some(alarm) = &self.alarm {
            alarm.send_replace(at);
        }
    }
}

impl Drop for WebSocket {
    fn drop(&mut self) {
        if let Some(link) = &self.link {
            link.end(Ending::Close);
            link.wait_until_written(LAST_WRITE);
        }
    }
}
