//! Resolves addresses, and binds TCP and UDP sockets to them.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, ToSocketAddrs, UdpSocket};

use roomwire_protocol::DEFAULT_PORT;
use socket2::{Domain, Socket, Type};

use crate::StartError;

/// For port 0: how many ports are tried, to find one that is free for UDP as well as TCP.
const PORT_TRIES: usize = 32;

/// The sockets of one address, which no task serves yet.
pub(crate) struct Bound {
    pub(crate) address: SocketAddr,
    pub(super) tcp: TcpListener,
    /// `None` if UDP is not wanted, or its port is taken.
    pub(super) udp: Option<UdpSocket>,
    pub(super) is_only_v6: bool,
}

pub(crate) fn bind_all(wanted: &[String], udp: bool) -> Result<Vec<Bound>, StartError> {
    if wanted.is_empty() {
        let v4 = bind((Ipv4Addr::LOCALHOST, DEFAULT_PORT).into(), &[], udp)?;
        return match bind((Ipv6Addr::LOCALHOST, DEFAULT_PORT).into(), &[v4.address], udp) {
            Err(StartError::Listen { source, .. }) if source.kind() != ErrorKind::AddrInUse => {
                Ok(vec![v4])
            }
            v6 => Ok(vec![v4, v6?]),
        };
    }
    let addresses = wanted.iter().map(|address| resolve(address)).collect::<Result<Vec<_>, _>>()?;
    addresses.iter().map(|&address| bind(address, &addresses, udp)).collect()
}

pub(super) fn bind(
    address: SocketAddr,
    others: &[SocketAddr],
    udp: bool,
) -> Result<Bound, StartError> {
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
        io::Result::Ok(Bound { address, tcp: listener, udp: socket, is_only_v6 })
    };
    let mut bound = open();
    let tries = if udp && address.port() == 0 { PORT_TRIES } else { 1 };
    for _ in 1..tries {
        if matches!(&bound, Ok(Bound { udp: None, .. })) {
            bound = open();
        }
    }
    bound.map_err(|source| StartError::Listen { address, source })
}

pub(super) fn bind_udp(address: SocketAddr, is_only_v6: bool) -> io::Result<UdpSocket> {
    /// Large, as all clients share the socket and their datagrams come in bursts. The system may
    /// grant less.
    const BUFFER: usize = 4 * 1024 * 1024;
    let socket = Socket::new(Domain::for_address(address), Type::DGRAM, None)?;
    if address.is_ipv6() {
        socket.set_only_v6(is_only_v6)?;
    }
    let _ = socket.set_recv_buffer_size(BUFFER);
    let _ = socket.set_send_buffer_size(BUFFER);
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
