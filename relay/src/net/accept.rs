//! Takes a connection from its first byte to its WebSocket, and decides who gets in.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use socket2::SockRef;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;

use super::admission::Admission;
use super::http::Opened;
use super::origins::Origins;
use super::permits::Permits;
use super::proxies::Proxies;
use super::tls::Certificates;
use super::web::Web;
use super::{Clock, listeners, proxy_protocol, websocket};
use crate::hub::Hub;
use crate::{Config, StartError};

/// How many refused connections may be kept open at once to tell them why.
const REFUSALS: usize = 64;
const REFUSALS_PER_ADDRESS: usize = 8;

/// Out of file descriptors, `accept` fails at once and for as long as anyone waits.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

/// The settings of the game port, checked and loaded.
pub(crate) struct Door {
    pub(crate) tls: Option<Arc<Certificates>>,
    pub(super) web: Option<Web>,
    pub(super) proxies: Proxies,
    pub(super) origins: Origins,
    pub(super) has_datagrams: bool,
    /// The one UDP address, if the operator has chosen it.
    pub(super) udp_address: Option<SocketAddr>,
}

impl Door {
    pub(crate) fn new(config: &Config) -> Result<Self, StartError> {
        let udp_address = config.datagrams.listen.as_deref().map(listeners::resolve_udp);
        Ok(Self {
            tls: config.tls.clone().map(Certificates::load).transpose()?,
            web: config.web.as_deref().map(|web| Web::open(web, &config.limits)).transpose()?,
            proxies: Proxies::new(config)?,
            origins: Origins::parse(&config.access.origins)?,
            has_datagrams: cfg!(feature = "datagrams") && config.datagrams.enabled,
            udp_address: udp_address.transpose()?,
        })
    }

    /// Whether each TCP listener has a UDP socket with the same address.
    pub(crate) fn pairs_udp_with_tcp(&self) -> bool {
        self.has_datagrams && self.udp_address.is_none()
    }
}

/// What every connection is served with.
pub(crate) struct Front {
    pub(crate) hub: Arc<Hub>,
    pub(crate) clock: Clock,
    pub(crate) door: Door,
    pub(super) refusals: Arc<Permits>,
}

impl Front {
    pub(crate) fn new(hub: Arc<Hub>, clock: Clock, door: Door) -> Arc<Self> {
        Arc::new(Self { hub, clock, door, refusals: Permits::new(REFUSALS, REFUSALS_PER_ADDRESS) })
    }

    pub(super) async fn accept_forever(self: Arc<Self>, listener: TcpListener) {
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
            let admission = Admission::new(&self, peer.ip());
            if !admission.may_stay() || tune(&stream).is_err() {
                continue;
            }
            let visit = Visit { front: Arc::clone(&self), admission };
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
    admission: Admission,
}

impl Visit {
    async fn serve_plain(mut self, mut stream: TcpStream) {
        let opening = async {
            self.read_proxy_header(&mut stream).await?;
            self.front.answer(stream, &mut self.admission, false).await
        };
        // Boxed, so that the task does not carry the space for HTTP all its life.
        if let Some(Opened { stream, early }) = Box::pin(opening).await {
            self.serve_websocket(stream.into_split(), early).await;
        }
    }

    async fn serve_tls(mut self, mut stream: TcpStream, tls: Arc<Certificates>) {
        /// The first byte of a TLS handshake.
        const HANDSHAKE: u8 = 22;
        let opening = async {
            self.read_proxy_header(&mut stream).await?;
            let (mut first, time) = ([0], self.front.hub.limits.handshake);
            timeout(time, stream.peek(&mut first)).await.ok()?.ok()?;
            if first[0] != HANDSHAKE {
                return self.front.answer(stream, &mut self.admission, true).await.and(None);
            }
            let stream = timeout(time, tls.accept(stream)).await.ok()?.ok()?;
            self.front.answer(stream, &mut self.admission, false).await
        };
        if let Some(Opened { stream, early }) = Box::pin(opening).await {
            self.serve_websocket(tokio::io::split(stream), early).await;
        }
    }

    /// Learns the client's address from a balancer that sends it first. `None` ends the connection.
    async fn read_proxy_header(&mut self, stream: &mut TcpStream) -> Option<()> {
        if !(self.front.door.proxies.send_proxy_header && self.admission.is_from_proxy()) {
            return Some(());
        }
        let time = self.front.hub.limits.handshake;
        match timeout(time, proxy_protocol::read_source(stream)).await.ok()? {
            Ok(Some(source)) => self.admission.handle_source(&self.front, source),
            Ok(None) => {}
            Err(error) => {
                if error.kind() == ErrorKind::InvalidData {
                    let peer = self.admission.address();
                    tracing::warn!(%peer, "a trusted proxy sent no PROXY header, and proxy_protocol is on");
                }
                return None;
            }
        }
        self.admission.may_stay().then_some(())
    }

    /// No `async fn`, which would hold the space for a second copy of the halves.
    fn serve_websocket(
        &self,
        halves: (impl AsyncRead + Unpin, impl AsyncWrite + Send + Unpin + 'static),
        early: Bytes,
    ) -> impl Future<Output = ()> {
        let serving = websocket::serve(&self.front, halves, early, self.admission.verdict());
        if self.admission.may_stay() {
            return serving.left_future();
        }
        // One poll writes the refusal, and nothing waits for the client to read it.
        let _ = serving.now_or_never();
        std::future::ready(()).right_future()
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
