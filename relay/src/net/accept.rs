//! Takes a connection from its first byte to its WebSocket, and decides who gets in.

use std::io;
use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;
use std::time::Duration;

use roomwire_protocol::Error;
use socket2::SockRef;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use super::http::Opened;
use super::proxies::Proxies;
use super::tls::Certificates;
use super::web::Web;
use super::{Clock, websocket};
use crate::hub::{Hub, Pass};
use crate::{Config, StartError};

/// How many refused connections may be kept open at once to tell them why.
const REFUSALS: usize = 64;

/// Out of file descriptors, `accept` fails at once and for as long as anyone waits.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

/// The settings of the game port, checked and loaded.
pub(crate) struct Door {
    pub(crate) tls: Option<Arc<Certificates>>,
    pub(super) web: Option<Web>,
    pub(super) proxies: Proxies,
    pub(super) origins: Vec<String>,
    pub(crate) has_datagrams: bool,
}

impl Door {
    pub(crate) fn new(config: &Config) -> Result<Self, StartError> {
        let origins = config.access.origins.iter().map(|origin| super::http::parse_origin(origin));
        Ok(Self {
            tls: config.tls.clone().map(Certificates::load).transpose()?,
            web: config.web.as_deref().map(Web::open).transpose()?,
            proxies: Proxies::parse(&config.trusted_proxies)?,
            origins: origins.collect::<Result<_, _>>()?,
            has_datagrams: cfg!(feature = "datagrams") && config.datagrams.enabled,
        })
    }
}

/// What every connection is served with.
pub(crate) struct Front {
    pub(crate) hub: Arc<Hub>,
    pub(crate) clock: Clock,
    pub(crate) door: Door,
}

impl Front {
    pub(super) async fn accept_forever(self: Arc<Self>, listener: TcpListener) {
        let refusals = Arc::new(Semaphore::new(REFUSALS));
        let mut failing = false;
        loop {
            let (stream, peer) = match listener.accept().await {
                Ok(accepted) => accepted,
                Err(error) => {
                    if !std::mem::replace(&mut failing, true) {
                        tracing::warn!(%error, "cannot accept connections; if files have run out, raise `ulimit -n`");
                    }
                    tokio::time::sleep(ACCEPT_PAUSE).await;
                    continue;
                }
            };
            failing = false;
            // Until a proxy has said whom a connection is for, it counts against no address.
            let is_proxy = self.door.proxies.trusts(peer.ip());
            let admission =
                self.hub.admit(if is_proxy { Ipv4Addr::LOCALHOST.into() } else { peer.ip() });
            let permit = admission.is_err().then(|| Arc::clone(&refusals).try_acquire_owned());
            let (Ok(permit), Ok(())) = (permit.transpose(), tune(&stream)) else { continue };
            let visit =
                Visit { front: Arc::clone(&self), peer: peer.ip(), admission, _permit: permit };
            // Two kinds of task, so that a plain connection does not carry the space for TLS.
            match self.door.tls.clone() {
                None => tokio::spawn(visit.serve_plain(stream)),
                Some(tls) => tokio::spawn(visit.serve_tls(stream, tls)),
            };
        }
    }
}

struct Visit {
    front: Arc<Front>,
    peer: IpAddr,
    admission: Result<Pass, Error>,
    _permit: Option<OwnedSemaphorePermit>,
}

impl Visit {
    async fn serve_plain(mut self, stream: TcpStream) {
        // Boxed, so that the task does not carry the space for HTTP all its life.
        if let Some(opened) = Box::pin(self.front.answer(stream, self.peer, false)).await {
            let Opened { stream, early, .. } = self.locate(opened);
            websocket::serve(&self.front, stream.into_split(), early, self.admission.as_ref())
                .await;
        }
    }

    async fn serve_tls(mut self, stream: TcpStream, tls: Arc<Certificates>) {
        /// The first byte of a TLS handshake.
        const HANDSHAKE: u8 = 22;
        let opening = async {
            let (mut first, time) = ([0], self.front.hub.limits.handshake);
            timeout(time, stream.peek(&mut first)).await.ok()?.ok()?;
            if first[0] != HANDSHAKE {
                return self.front.answer(stream, self.peer, true).await.and(None);
            }
            let stream = timeout(time, tls.accept(stream)).await.ok()?.ok()?;
            self.front.answer(stream, self.peer, false).await
        };
        if let Some(opened) = Box::pin(opening).await {
            let Opened { stream, early, .. } = self.locate(opened);
            let halves = tokio::io::split(stream);
            websocket::serve(&self.front, halves, early, self.admission.as_ref()).await;
        }
    }

    /// Counts a proxy's connection against the address of the client behind it.
    fn locate<S>(&mut self, opened: Opened<S>) -> Opened<S> {
        if let (Ok(pass), true) = (&mut self.admission, self.front.door.proxies.trusts(self.peer))
            && let Err(why) = pass.move_to(opened.client)
        {
            self.admission = Err(why);
        }
        opened
    }
}

fn tune(stream: &TcpStream) -> io::Result<()> {
    let socket = SockRef::from(stream);
    // Keeps a slow client's data in its seat, where stale movement can still be dropped. Some
    // sandboxed kernels lack the option, and the relay works without it.
    #[cfg(any(target_os = "linux", target_os = "android"))]
    let _ = socket.set_tcp_notsent_lowat(32 * 1024);
    socket.set_tcp_nodelay(true)
}
