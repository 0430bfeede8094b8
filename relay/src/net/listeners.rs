//! The sockets that the relay listens on.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, ToSocketAddrs, UdpSocket};
use std::sync::{Arc, mpsc};

use futures_util::future::OptionFuture;
use parking_lot::Mutex;
use roomwire_protocol::DEFAULT_PORT;
use socket2::{Domain, Socket, Type};
use tokio::runtime::Handle;
use tokio::task::AbortHandle;

use super::Front;
use super::quic::Quic;
use crate::StartError;

/// How many numbers port 0 tries, for one that is free for UDP too.
const PORT_TRIES: usize = 32;

/// A listening socket that no task serves yet, and its twin on UDP.
pub(crate) struct Bound(pub(crate) SocketAddr, TcpListener, Twin);

struct Twin {
    is_only_v6: bool,
    /// If it is wanted and could be had.
    socket: Option<UdpSocket>,
}

/// The listening sockets, and the tasks that accept on them.
pub(crate) struct Listeners {
    front: Arc<Front>,
    /// Serves UDP at each listener's address. `None` if datagrams are off or have their own.
    quic: Option<Arc<Quic>>,
    runtime: Handle,
    addresses: Vec<SocketAddr>,
    /// Each task's channel ends once its socket is closed.
    tasks: Vec<(AbortHandle, Mutex<mpsc::Receiver<()>>)>,
}

impl Listeners {
    pub(crate) fn new(front: Arc<Front>, runtime: Handle) -> Self {
        let mut quic = Quic::start(&front);
        if let Some(address) = front.door.udp_address
            && let Some(quic) = quic.take()
        {
            let _runtime = runtime.enter();
            runtime.spawn(quic.serve((address, false), bind_udp(address, false).ok()));
        }
        Self { quic, front, runtime, addresses: Vec::new(), tasks: Vec::new() }
    }

    pub(crate) fn addresses(&self) -> &[SocketAddr] {
        &self.addresses
    }

    pub(crate) fn serve(
        &mut self,
        Bound(address, listener, twin): Bound,
    ) -> Result<(), StartError> {
        let _runtime = self.runtime.enter();
        let listener = tokio::net::TcpListener::from_std(listener)
            .map_err(|source| StartError::Listen { address, source })?;
        let (front, (alive, ended)) = (Arc::clone(&self.front), mpsc::sync_channel(0));
        let udp =
            self.quic.as_ref().map(|quic| quic.serve((address, twin.is_only_v6), twin.socket));
        let task = self.runtime.spawn(async move {
            let _alive = alive;
            tokio::join!(front.accept_forever(listener), OptionFuture::from(udp));
        });
        self.addresses.push(address);
        self.tasks.push((task.abort_handle(), Mutex::new(ended)));
        Ok(())
    }

    /// Listens on one more address. A wildcard takes the place of those that it covers, as the
    /// system would not let them share a port.
    pub(crate) fn add(&mut self, address: &str) -> Result<SocketAddr, StartError> {
        let address = resolve(address)?;
        if self.addresses.contains(&address) {
            return Ok(address);
        }
        let is_covered = |other: &SocketAddr| {
            address.ip().is_unspecified()
                && (other.port(), other.is_ipv4()) == (address.port(), address.is_ipv4())
        };
        let mut closed = Vec::new();
        while let Some(index) = self.addresses.iter().position(is_covered) {
            let (task, ended) = self.tasks.remove(index);
            task.abort();
            let _ = ended.into_inner().recv();
            closed.push(self.addresses.remove(index));
        }
        let udp = self.quic.is_some();
        let bound = match bind(address, &self.addresses, udp) {
            Ok(bound) => bound,
            Err(error) => {
                closed
                    .into_iter()
                    .try_for_each(|old| self.serve(bind(old, &self.addresses, udp)?))?;
                return Err(error);
            }
        };
        let address = bound.0;
        self.serve(bound).map(|()| address)
    }
}

pub(crate) fn bind_all(wanted: &[String], udp: bool) -> Result<Vec<Bound>, StartError> {
    if wanted.is_empty() {
        let v4 = bind((Ipv4Addr::LOCALHOST, DEFAULT_PORT).into(), &[], udp)?;
        return match bind((Ipv6Addr::LOCALHOST, DEFAULT_PORT).into(), &[v4.0], udp) {
            Err(StartError::Listen { source, .. }) if source.kind() != ErrorKind::AddrInUse => {
                Ok(vec![v4])
            }
            v6 => Ok(vec![v4, v6?]),
        };
    }
    let addresses = wanted.iter().map(|address| resolve(address)).collect::<Result<Vec<_>, _>>()?;
    addresses.iter().map(|&address| bind(address, &addresses, udp)).collect()
}

fn bind(address: SocketAddr, others: &[SocketAddr], udp: bool) -> Result<Bound, StartError> {
    // `[::]` alone serves IPv4 too. Beside an IPv4 address on its port, it must not.
    let is_only_v6 = others.iter().any(|other| other.is_ipv4() && other.port() == address.port());
    let open = || {
        let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
        // Lets a restarted relay have its port at once. On Windows it would let others steal it.
        #[cfg(unix)]
        socket.set_reuse_address(true)?;
        if address.is_ipv6() {
            socket.set_only_v6(is_only_v6)?;
        }
        socket.set_nonblocking(true)?;
        socket.bind(&address.into())?;
        socket.listen(4096)?;
        let listener = TcpListener::from(socket);
        let address = listener.local_addr()?;
        let socket = udp.then(|| bind_udp(address, is_only_v6).ok()).flatten();
        io::Result::Ok(Bound(address, listener, Twin { is_only_v6, socket }))
    };
    let mut bound = open();
    for _ in 1..if udp && address.port() == 0 { PORT_TRIES } else { 1 } {
        if matches!(&bound, Ok(Bound(_, _, Twin { socket: None, .. }))) {
            bound = open();
        }
    }
    bound.map_err(|source| StartError::Listen { address, source })
}

pub(super) fn bind_udp(address: SocketAddr, is_only_v6: bool) -> io::Result<UdpSocket> {
    /// All clients share the socket, and a room's arrive together. The system may give less.
    const BUFFER: usize = 4 * 1024 * 1024;
    let socket = Socket::new(Domain::for_address(address), Type::DGRAM, None)?;
    if address.is_ipv6() {
        socket.set_only_v6(is_only_v6)?;
    }
    let _ = (socket.set_recv_buffer_size(BUFFER), socket.set_send_buffer_size(BUFFER));
    socket.bind(&address.into())?;
    Ok(socket.into())
}

/// The address of the setting `datagrams.listen`.
pub(super) fn resolve_udp(address: &str) -> Result<SocketAddr, StartError> {
    let bad = |why: String| StartError::setting("datagrams.listen", why);
    match resolve(address).map_err(|error| bad(error.to_string()))? {
        address if address.port() == 0 => Err(bad("clients must know the port; choose one".into())),
        address => Ok(address),
    }
}

pub(crate) fn resolve(address: &str) -> Result<SocketAddr, StartError> {
    let text = address.trim().trim_start_matches("ws://").trim_end_matches('/');
    if let Ok(port) = text.parse() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    if let Ok(ip) = text.trim_start_matches('[').trim_end_matches(']').parse::<IpAddr>() {
        return Ok((ip, DEFAULT_PORT).into());
    }
    // IPv4 first: `localhost` may resolve to an IPv6 address that the machine does not have.
    let found = text.to_socket_addrs().and_then(|all| {
        all.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| ErrorKind::NotFound.into())
    });
    found.map_err(|source| StartError::Address { address: address.to_owned(), source })
}
