//! The paths of browsers: WebTransport sessions that carry nothing but datagrams.
//!
//! This drives quinn's state machines itself. A task, a timer and channels for each connection would
//! cost more than QUIC does.

mod certificate;
mod connection;
mod ids;
mod session;
mod timers;

use std::collections::HashMap;
use std::error::Error;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use quinn_proto::crypto::rustls::QuicServerConfig;
use quinn_proto::{
    ConnectionHandle, DatagramEvent, EndpointConfig, Incoming, ServerConfig, TransportConfig,
};
use tokio::task::coop::consume_budget;

use self::certificate::Certificate;
use self::connection::{Connection, Port};
use self::ids::Ids;
use super::charge_path;
use super::inbox::MOST_WAITING;
use super::socket::{Route, Socket};
use crate::connection::Origin;
use crate::hub::{Hub, Quota};
use crate::net::tls_provider;

/// How many connections may be open that have not presented a key yet. More are refused.
const HANDSHAKES: usize = 256;
const HANDSHAKES_PER_ADDRESS: usize = 32;

/// How many bytes of datagrams may wait for the congestion window. Past it the oldest are lost.
const UNSENT: usize = 40 * 1024;

/// A connection's share of the memory budget, beside the datagrams that wait in it.
const MEMORY: usize = 40 * 1024;

/// A silent path is closed after this. A client in a room sends several probes a second, and any
/// other opens a new path when it needs one.
const IDLE_TIMEOUT: Duration = Duration::from_secs(10);

/// What the endpoints of all ports share.
pub(super) struct WebTransport {
    pub(super) certificate: Arc<Certificate>,
    config: Arc<ServerConfig>,
    handshakes: Arc<Quota>,
}

impl WebTransport {
    /// `wall` is the time since 1970.
    pub(super) fn new(wall: Duration) -> Result<Self, Box<dyn Error>> {
        let certificate = Arc::new(Certificate::new(wall)?);
        let mut tls = rustls::ServerConfig::builder_with_provider(Arc::new(tls_provider()))
            .with_protocol_versions(&[&rustls::version::TLS13])?
            .with_no_client_auth()
            .with_cert_resolver(certificate.clone());
        tls.alpn_protocols = vec![b"h3".to_vec()];
        tls.send_tls13_tickets = 0;
        let mut transport = TransportConfig::default();
        // The streams are HTTP/3's own few, and the one request.
        transport
            .max_concurrent_uni_streams(6u8.into())
            .max_concurrent_bidi_streams(1u8.into())
            .stream_receive_window(4096u16.into())
            .receive_window(8192u16.into())
            .datagram_receive_buffer_size(Some(MOST_WAITING))
            .datagram_send_buffer_size(UNSENT)
            .initial_rtt(Duration::from_millis(100))
            .max_idle_timeout(Some(IDLE_TIMEOUT.try_into()?));
        let mut config = ServerConfig::with_crypto(Arc::new(QuicServerConfig::try_from(tls)?));
        config.transport_config(Arc::new(transport));
        let handshakes = Quota::new("QUIC handshakes", HANDSHAKES, HANDSHAKES_PER_ADDRESS);
        Ok(Self { certificate, config: Arc::new(config), handshakes })
    }

    pub(super) fn endpoint(&self, hub: &Arc<Hub>, socket: &Arc<Socket>) -> Endpoint {
        let mut config = EndpointConfig::default();
        // Clients must keep the bit set by which QUIC is told from sealed datagrams.
        config.grease_quic_bit(false).cid_generator(|| Box::new(Ids::default()));
        let server = Some(Arc::clone(&self.config));
        let quic = quinn_proto::Endpoint::new(Arc::new(config), server, true, None);
        Endpoint {
            hub: Arc::clone(hub),
            handshakes: Arc::clone(&self.handshakes),
            port: Arc::new(Port::new(socket)),
            state: Mutex::new(EndpointState { quic, connections: HashMap::new() }),
        }
    }
}

/// QUIC on one port. Dropping it ends its connections.
pub(super) struct Endpoint {
    hub: Arc<Hub>,
    handshakes: Arc<Quota>,
    port: Arc<Port>,
    /// Only the port's task takes this lock.
    state: Mutex<EndpointState>,
}

struct EndpointState {
    quic: quinn_proto::Endpoint,
    connections: HashMap<ConnectionHandle, Arc<Connection>>,
}

impl Endpoint {
    /// Takes a QUIC datagram, and returns whether it was of any use.
    pub(super) fn handle(&self, from: Route, datagram: &[u8]) -> bool {
        // A stranger's packet that makes QUIC panic must not take the port from everyone.
        catch_unwind(AssertUnwindSafe(|| self.route(from, datagram))).unwrap_or(false)
    }

    fn route(&self, from: Route, datagram: &[u8]) -> bool {
        let now = Instant::now();
        let state = &mut *self.state.lock();
        let mut out = Vec::new();
        let reply =
            match state.quic.handle(now, from.client, from.own, None, datagram.into(), &mut out) {
                Some(DatagramEvent::ConnectionEvent(handle, event)) => {
                    let mut is_used = false;
                    self.drive(state, handle, now, |quic| {
                        let before = frames_read(quic);
                        quic.handle_event(event);
                        is_used = frames_read(quic) > before;
                    });
                    return is_used;
                }
                Some(DatagramEvent::NewConnection(incoming)) => {
                    self.admit(state, now, incoming, &mut out)
                }
                Some(DatagramEvent::Response(transmit)) => {
                    self.port.send(&transmit, &out);
                    return false;
                }
                None => return false,
            };
        if let Some(transmit) = reply {
            self.port.send(&transmit, &out);
        }
        true
    }

    /// Starts a connection, or returns the packet that answers its client.
    fn admit(
        &self,
        state: &mut EndpointState,
        now: Instant,
        incoming: Incoming,
        out: &mut Vec<u8>,
    ) -> Option<quinn_proto::Transmit> {
        // Make the client prove its address first, so that a forged one costs only one small packet.
        if !incoming.remote_address_validated() {
            let retried = state.quic.retry(incoming, out);
            return retried.map_err(|error| state.quic.ignore(error.into_incoming())).ok();
        }
        let origin = Origin::from(incoming.remote_address().ip());
        let permit = self.handshakes.take(origin).ok();
        let Some((permit, memory)) = permit.zip(charge_path(&self.hub, origin, MEMORY)) else {
            return Some(state.quic.refuse(incoming, out));
        };
        let (handle, quic) = match state.quic.accept(incoming, now, out, None) {
            Ok(accepted) => accepted,
            Err(error) => return error.response,
        };
        let deadline = now + self.hub.limits.handshake;
        let connection = Connection::new(&self.port, handle, quic, (permit, deadline), memory);
        state.connections.insert(handle, connection);
        self.drive(state, handle, now, |_| {});
        None
    }

    fn drive(
        &self,
        state: &mut EndpointState,
        handle: ConnectionHandle,
        now: Instant,
        input: impl FnOnce(&mut quinn_proto::Connection),
    ) {
        let Some(connection) = state.connections.get(&handle) else { return };
        if !connection.drive(now, (&self.hub, &mut state.quic), input) {
            state.connections.remove(&handle);
        }
    }

    /// Runs the connections' timers for ever.
    pub(super) async fn run_timers(&self) {
        loop {
            let due = self.port.timers.wait().await;
            let now = Instant::now();
            for handle in due {
                self.drive(&mut self.state.lock(), handle, now, |quic| quic.handle_timeout(now));
            }
            consume_budget().await;
        }
    }
}

/// Grows with each packet that is authentic and new. QUIC drops the others without a word.
fn frames_read(quic: &quinn_proto::Connection) -> u64 {
    let read = quic.stats().frame_rx;
    let data = read.acks + read.datagram + read.ping + read.crypto + read.stream;
    let routes = read.path_challenge + read.path_response;
    let ids = read.new_connection_id + read.retire_connection_id;
    data + routes + ids + read.reset_stream + read.stop_sending + read.connection_close
}

impl Drop for Endpoint {
    fn drop(&mut self) {
        for connection in self.state.get_mut().connections.values() {
            connection.close();
        }
    }
}
