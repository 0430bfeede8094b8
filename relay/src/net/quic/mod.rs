//! WebTransport on the game port's UDP twin. A session that has an offer's key becomes that
//! connection's datagram path, and nothing else is served.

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
use super::listeners::bind_udp;
use super::{Front, tls_provider, wall_clock};
use crate::connection::Origin;
use crate::hub::{Hub, Tally};
use crate::memory::Charge;
use crate::room::Path;

/// How many connections may be without a key yet: in all, and from one address.
const UNBOUND: (usize, usize) = (256, 32);

/// How many bytes of datagrams may wait in each direction. Past it the oldest are lost.
const BUFFER: usize = 40 * 1024;

/// A connection's own state, and its buffers.
const MEMORY: usize = 48 * 1024 + 2 * BUFFER;

/// A seated client probes several times a second, and any other opens a new path when it needs one.
const IDLE: Duration = Duration::from_secs(10);

/// How often the certificate's age is looked at.
const RECHECK: Duration = Duration::from_secs(60);

/// The first and the longest wait for a port that is taken.
const REBIND: (Duration, Duration) = (Duration::from_millis(50), Duration::from_secs(60));

pub(super) struct Quic {
    hub: Arc<Hub>,
    certificate: Arc<Certificate>,
    config: quinn::ServerConfig,
    unbound: Arc<Tally>,
}

impl Quic {
    /// `None` if datagrams are off.
    pub(super) fn start(front: &Front) -> Option<Arc<Self>> {
        let started = front.door.has_datagrams.then(|| Self::new(Arc::clone(&front.hub)))?;
        started.inspect_err(|error| tracing::warn!(%error, "datagrams are off")).ok().map(Arc::new)
    }

    fn new(hub: Arc<Hub>) -> Result<Self, Box<dyn Error>> {
        let certificate = Arc::new(Certificate::new(wall_clock())?);
        let mut tls = rustls::ServerConfig::builder_with_provider(Arc::new(tls_provider()))
            .with_protocol_versions(&[&rustls::version::TLS13])?
            .with_no_client_auth()
            .with_cert_resolver(certificate.clone());
        (tls.alpn_protocols, tls.send_tls13_tickets) = (vec![b"h3".to_vec()], 0);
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
            .max_idle_timeout(Some(IDLE.try_into()?));
        let mut config =
            quinn::ServerConfig::with_crypto(Arc::new(QuicServerConfig::try_from(tls)?));
        config
            .transport_config(Arc::new(transport))
            .max_incoming(UNBOUND.0)
            .incoming_buffer_size(8192);
        let unbound = Tally::new("QUIC handshakes", UNBOUND.0, UNBOUND.1);
        Ok(Self { hub, certificate, config, unbound })
    }

    /// Serves an address until the future is dropped. With a `socket`, offers start at once.
    pub(super) fn serve(
        self: &Arc<Self>,
        place: (SocketAddr, bool),
        socket: Option<UdpSocket>,
    ) -> impl Future<Output = ()> + use<> {
        let (quic, port) = (Arc::clone(self), socket.and_then(|socket| self.listen(socket).ok()));
        async move {
            let port = match port {
                Some(port) => port,
                None => quic.wait_for_port(place).await,
            };
            tokio::select! {
                () = quic.keep_certificate() => {}
                () = async {
                    while let Some(incoming) = port.0.accept().await {
                        quic.receive(incoming);
                    }
                } => {}
            }
        }
    }

    fn listen(&self, socket: UdpSocket) -> io::Result<Port> {
        let (config, runtime) = (Some(self.config.clone()), Arc::new(quinn::TokioRuntime));
        let endpoint = Endpoint::new(quinn::EndpointConfig::default(), config, socket, runtime)?;
        self.hub.offer_datagrams(self.certificate.hash());
        Ok(Port(endpoint))
    }

    /// Another program has the port, or the listener that this one replaces is still closing.
    async fn wait_for_port(&self, (address, is_only_v6): (SocketAddr, bool)) -> Port {
        let (mut wait, mut has_warned) = (REBIND.0, false);
        loop {
            sleep(wait).await;
            wait = (2 * wait).min(REBIND.1);
            match bind_udp(address, is_only_v6).and_then(|socket| self.listen(socket)) {
                Ok(port) => return port,
                Err(error) if wait.as_secs() > 0 && !std::mem::replace(&mut has_warned, true) => {
                    tracing::warn!(%address, %error, "cannot listen on UDP; until it can, all goes by WebSocket");
                }
                Err(_) => {}
            }
        }
    }

    async fn keep_certificate(&self) {
        loop {
            sleep(RECHECK).await;
            self.refresh_certificate(wall_clock());
        }
    }

    fn refresh_certificate(&self, wall: Duration) {
        match self.certificate.refresh(wall) {
            Ok(()) => self.hub.offer_datagrams(self.certificate.hash()),
            Err(error) => tracing::warn!(%error, "cannot renew the certificate for datagrams"),
        }
    }

    fn receive(&self, incoming: Incoming) {
        // A forged address gets one small packet, and holds nothing here.
        if !incoming.remote_address_validated() {
            return drop(incoming.retry());
        }
        let (hub, mut memory) = (Arc::clone(&self.hub), self.hub.budget.charge());
        let origin = Origin::from(incoming.remote_address().ip());
        memory.assign(hub.account(origin));
        match self.unbound.take(origin) {
            Ok(slot) if hub.budget.has_to_spare() && memory.try_set(MEMORY) => {
                tokio::spawn(async move {
                    let _ = timeout(hub.limits.handshake, bind(&hub, incoming, memory)).await;
                    drop(slot);
                });
            }
            _ => incoming.refuse(),
        }
    }
}

/// Takes a connection from its handshake to the session whose key it has.
async fn bind(hub: &Hub, incoming: Incoming, memory: Charge) -> Option<()> {
    let request = IncomingSessionFuture::with_quic_incoming(incoming).await.ok()?;
    let Some(claim) = DatagramOffer::key_in(request.path()).and_then(|key| hub.claim_offer(key))
    else {
        request.forbidden().await;
        return None;
    };
    let path = Arc::new(Session { connection: request.accept().await.ok()?, _memory: memory });
    let arrivals = stream::unfold(Arc::clone(&path), async |path| {
        Some((path.connection.receive_datagram().await.ok()?.payload(), path))
    });
    claim.open(path, arrivals.boxed());
    Some(())
}

/// A UDP port. Dropping it ends its connections, which frees it.
struct Port(Endpoint);

impl Drop for Port {
    fn drop(&mut self) {
        self.0.close(0u8.into(), b"");
    }
}

struct Session {
    connection: wtransport::Connection,
    _memory: Charge,
}

impl Path for Session {
    fn size(&self) -> usize {
        // The library's own sum would overflow on a client that states a tiny maximum.
        const SESSION_ID: usize = 8;
        let size = self.connection.quic_connection().max_datagram_size();
        size.unwrap_or(0).saturating_sub(SESSION_ID)
    }

    fn send(&self, datagram: &[u8]) {
        let _ = self.connection.send_datagram(datagram);
    }
}

impl Drop for Session {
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
    use crate::net::{Clock, TokioDriver};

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
        let driver = TokioDriver { clock: Clock::start(), runtime: Handle::current() };
        let hub = Hub::new(&crate::Config::default(), driver).unwrap();
        let quic = Arc::new(Quic::new(Arc::clone(&hub)).unwrap());
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        let address = socket.local_addr().unwrap();
        tokio::spawn(quic.serve((address, false), Some(socket)));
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
