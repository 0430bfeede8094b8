//! WebTransport, on the UDP port with the same number as the game port.
//!
//! The relay offers each client a key over its WebSocket. A WebTransport session that presents the
//! key becomes that client's datagram path. Nothing else is served.

mod certificate;

use std::error::Error;
use std::io;
use std::net::{SocketAddr, UdpSocket};
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use roomwire_protocol::DatagramOffer;
use tokio::time::{sleep, timeout};
use wtransport::endpoint::IncomingSessionFuture;
use wtransport::quinn::crypto::rustls::QuicServerConfig;
use wtransport::quinn::{self, Endpoint, Incoming};

use self::certificate::Certificate;
use super::sockets::bind_udp;
use super::{tls_provider, wall_clock};
use crate::connection::Origin;
use crate::hub::{Hub, Quota};
use crate::memory::Charge;
use crate::room::Path;

/// How many connections may be open that have not presented a key yet. More are refused.
const HANDSHAKES: usize = 256;
const HANDSHAKES_PER_ADDRESS: usize = 32;

/// How many bytes of datagrams may wait in each direction. Past it the oldest are lost.
const BUFFER: usize = 40 * 1024;

/// A connection's own state, and its buffers.
const MEMORY: usize = 48 * 1024 + 2 * BUFFER;

/// A silent path is closed after this. A client in a room sends several probes a second, and any
/// other opens a new path when it needs one.
const IDLE_TIMEOUT: Duration = Duration::from_secs(10);

/// How often the certificate's age is looked at.
const CERTIFICATE_CHECK: Duration = Duration::from_secs(60);

/// The first and the longest wait for a port that is taken.
const FIRST_REBIND: Duration = Duration::from_millis(50);
const LONGEST_REBIND: Duration = Duration::from_secs(60);

pub(super) struct Quic {
    hub: Arc<Hub>,
    certificate: Arc<Certificate>,
    config: quinn::ServerConfig,
    handshakes: Arc<Quota>,
}

impl Quic {
    /// Logs the cause, and returns `None`, if QUIC cannot be set up.
    pub(super) fn start(hub: &Arc<Hub>) -> Option<Arc<Self>> {
        let started = Self::new(Arc::clone(hub));
        started.inspect_err(|error| tracing::warn!(%error, "datagrams are off")).ok().map(Arc::new)
    }

    fn new(hub: Arc<Hub>) -> Result<Self, Box<dyn Error>> {
        let certificate = Arc::new(Certificate::new(wall_clock())?);
        let mut tls = rustls::ServerConfig::builder_with_provider(Arc::new(tls_provider()))
            .with_protocol_versions(&[&rustls::version::TLS13])?
            .with_no_client_auth()
            .with_cert_resolver(certificate.clone());
        tls.alpn_protocols = vec![b"h3".to_vec()];
        tls.send_tls13_tickets = 0;
        let mut transport = quinn::TransportConfig::default();
        // The streams are HTTP/3's own few, and the one request.
        transport
            .max_concurrent_uni_streams(6u8.into())
            .max_concurrent_bidi_streams(1u8.into())
            .stream_receive_window(4096u16.into())
            .receive_window(8192u16.into())
            .datagram_receive_buffer_size(Some(BUFFER))
            .datagram_send_buffer_size(BUFFER)
            .initial_rtt(Duration::from_millis(100))
            .max_idle_timeout(Some(IDLE_TIMEOUT.try_into()?));
        let mut config =
            quinn::ServerConfig::with_crypto(Arc::new(QuicServerConfig::try_from(tls)?));
        config
            .transport_config(Arc::new(transport))
            .max_incoming(HANDSHAKES)
            .incoming_buffer_size(8192);
        let handshakes = Quota::new("QUIC handshakes", HANDSHAKES, HANDSHAKES_PER_ADDRESS);
        Ok(Self { hub, certificate, config, handshakes })
    }

    /// Serves an address until the future is dropped. With no `socket` it first waits for the port.
    pub(super) fn serve(
        self: &Arc<Self>,
        address: SocketAddr,
        is_only_v6: bool,
        socket: Option<UdpSocket>,
    ) -> impl Future<Output = ()> + use<> {
        let quic = Arc::clone(self);
        let port = socket.and_then(|socket| self.listen(socket).ok());
        async move {
            let port = match port {
                Some(port) => port,
                None => quic.wait_for_port(address, is_only_v6).await,
            };
            tokio::select! {
                () = quic.renew_certificate_forever() => {}
                () = async {
                    while let Some(incoming) = port.0.accept().await {
                        quic.handle_incoming(incoming);
                    }
                } => {}
            }
        }
    }

    fn listen(&self, socket: UdpSocket) -> io::Result<UdpPort> {
        let config = Some(self.config.clone());
        let runtime = Arc::new(quinn::TokioRuntime);
        let endpoint = Endpoint::new(quinn::EndpointConfig::default(), config, socket, runtime)?;
        self.hub.offer_datagrams(self.certificate.hash());
        Ok(UdpPort(endpoint))
    }

    /// Retries until the port is free. Another program may have it, or the listener that this one
    /// replaces may still be closing.
    async fn wait_for_port(&self, address: SocketAddr, is_only_v6: bool) -> UdpPort {
        let mut wait = FIRST_REBIND;
        let mut has_warned = false;
        loop {
            sleep(wait).await;
            wait = (2 * wait).min(LONGEST_REBIND);
            match bind_udp(address, is_only_v6).and_then(|socket| self.listen(socket)) {
                Ok(port) => return port,
                Err(error) if wait.as_secs() > 0 && !std::mem::replace(&mut has_warned, true) => {
                    tracing::warn!(%address, %error, "cannot listen on UDP; until it can, all goes by WebSocket");
                }
                Err(_) => {}
            }
        }
    }

    async fn renew_certificate_forever(&self) {
        loop {
            sleep(CERTIFICATE_CHECK).await;
            self.refresh_certificate(wall_clock());
        }
    }

    fn refresh_certificate(&self, wall: Duration) {
        match self.certificate.refresh(wall) {
            Ok(()) => self.hub.offer_datagrams(self.certificate.hash()),
            Err(error) => tracing::warn!(%error, "cannot renew the certificate for datagrams"),
        }
    }

    fn handle_incoming(&self, incoming: Incoming) {
        // Make the client prove its address first, so that a forged one costs only one small packet.
        if !incoming.remote_address_validated() {
            return drop(incoming.retry());
        }
        let hub = Arc::clone(&self.hub);
        let mut memory = self.hub.budget.charge();
        let origin = Origin::from(incoming.remote_address().ip());
        memory.assign(origin.address().map(|address| hub.budget.account(address)));
        match self.handshakes.take(origin) {
            Ok(slot) if hub.budget.has_to_spare() && memory.try_set(MEMORY) => {
                tokio::spawn(async move {
                    let _ = timeout(hub.limits.handshake, open_path(&hub, incoming, memory)).await;
                    drop(slot);
                });
            }
            _ => incoming.refuse(),
        }
    }
}

/// Completes the handshake, and hands the path to the WebSocket session whose key it presents.
async fn open_path(hub: &Hub, incoming: Incoming, memory: Charge) -> Option<()> {
    let request = IncomingSessionFuture::with_quic_incoming(incoming).await.ok()?;
    let Some(claim) = DatagramOffer::key_in(request.path()).and_then(|key| hub.claim_offer(key))
    else {
        request.forbidden().await;
        return None;
    };
    let path = Arc::new(DatagramPath { connection: request.accept().await.ok()?, _memory: memory });
    let arrivals = stream::unfold(Arc::clone(&path), async |path| {
        Some((path.connection.receive_datagram().await.ok()?.payload(), path))
    });
    claim.open(path, arrivals.boxed());
    Some(())
}

/// A UDP port. Dropping it ends its connections, which frees it.
struct UdpPort(Endpoint);

impl Drop for UdpPort {
    fn drop(&mut self) {
        self.0.close(0u8.into(), b"");
    }
}

struct DatagramPath {
    connection: wtransport::Connection,
    _memory: Charge,
}

impl Path for DatagramPath {
    fn size(&self) -> usize {
        // wtransport's own `max_datagram_size` would underflow if a client states a tiny maximum.
        const SESSION_ID: usize = 8;
        let size = self.connection.quic_connection().max_datagram_size();
        size.unwrap_or(0).saturating_sub(SESSION_ID)
    }

    fn send(&self, datagram: &[u8]) {
        let _ = self.connection.send_datagram(datagram);
    }
}

impl Drop for DatagramPath {
    fn drop(&mut self) {
        /// HTTP/3's code for a close that is no fault.
        const NO_ERROR: u32 = 0x100;
        self.connection.close(NO_ERROR.into(), b"");
    }
}

#[cfg(test)]
mod tests {
    use std::future::poll_fn;

    use tokio::runtime::Handle;
    use wtransport::ClientConfig;

    use super::*;
    use crate::net::{RelayClock, TokioDriver};

    async fn open(address: SocketAddr, offer: &DatagramOffer) -> Option<wtransport::Connection> {
        let hash: [u8; 32] = offer.certificate[..].try_into().unwrap();
        let config = ClientConfig::builder()
            .with_bind_address(([127, 0, 0, 1], 0).into())
            .with_server_certificate_hashes([hash.into()])
            .build();
        let url = format!("https://{address}{}", offer.path());
        wtransport::Endpoint::client(config).unwrap().connect(url).await.ok()
    }

    #[tokio::test]
    async fn a_new_certificate_is_offered_at_once_and_open_paths_go_on() {
        let driver = TokioDriver { clock: RelayClock::start(), runtime: Handle::current() };
        let hub = Hub::new(&crate::Config::default(), driver).unwrap();
        let quic = Arc::new(Quic::new(Arc::clone(&hub)).unwrap());
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        let address = socket.local_addr().unwrap();
        tokio::spawn(quic.serve(address, false, Some(socket)));
        let [(first, mut pending), (unused, _kept)] = [(); 2].map(|()| hub.make_offer().unwrap());
        let client = open(address, &first).await.unwrap();
        let (_, mut arrivals) = poll_fn(|context| pending.poll(context)).await.unwrap();

        quic.refresh_certificate(wall_clock() + Duration::from_secs(25 * 60 * 60));
        let (fresh, _kept) = hub.make_offer().unwrap();
        assert!(open(address, &unused).await.is_none());
        assert!(open(address, &fresh).await.is_some());
        client.send_datagram(b"still here").unwrap();
        assert_eq!(arrivals.next().await.unwrap(), &b"still here"[..]);
    }
}
