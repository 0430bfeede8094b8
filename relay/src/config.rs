//! What a relay is started with, and why it may fail to start.

use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::num::NonZeroUsize;

use roomwire_protocol::DEFAULT_PORT;

use crate::Limits;

/// A relay's settings.
///
/// ```
/// use roomwire_relay::{Config, Relay};
///
/// let mut config = Config::default().listen("127.0.0.1:0");
/// config.limits.rooms = 100;
/// let relay = Relay::start_with(config)?;
/// # Ok::<(), roomwire_relay::StartError>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Config {
    /// The addresses to serve on: `HOST:PORT`, an IP address alone, or a port of loopback. With
    /// none it serves on port 4585 of loopback, over IPv4 and, where the machine has it, IPv6.
    pub listen: Vec<String>,
    /// What the relay allows.
    pub limits: Limits,
    /// How many threads serve clients; by default one for each core.
    pub threads: Option<NonZeroUsize>,
}

impl Config {
    /// Adds an address to serve on.
    pub fn listen(mut self, address: impl Into<String>) -> Self {
        self.listen.push(address.into());
        self
    }
}

/// Why a relay did not start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// An address could not be understood or resolved.
    #[error("cannot listen on {address:?}: {source}; write it as HOST:PORT, such as 0.0.0.0:4585")]
    #[non_exhaustive]
    Address {
        /// As it was given.
        address: String,
        /// What the resolver said.
        source: io::Error,
    },
    /// An address could not be listened on.
    #[error("cannot listen on {address}: {source}; {}", remedy(source))]
    #[non_exhaustive]
    Listen {
        /// Which one.
        address: SocketAddr,
        /// What the system said.
        source: io::Error,
    },
    /// A limit cannot work as set.
    #[error("bad limit: {0}")]
    Limit(String),
    /// The system would not give the relay its threads.
    #[error("cannot start the relay's threads: {0}")]
    Threads(#[source] io::Error),
}

fn remedy(error: &io::Error) -> &'static str {
    match error.kind() {
        io::ErrorKind::AddrInUse => "stop the program that has the port, or choose another",
        io::ErrorKind::PermissionDenied => "choose a port from 1024 up",
        _ => "choose an address of this machine, or 0.0.0.0 for all of them",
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
        all.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| io::ErrorKind::NotFound.into())
    });
    found.map_err(|source| StartError::Address { address: address.to_owned(), source })
}
