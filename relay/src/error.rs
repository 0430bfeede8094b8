//! Why a relay may fail to start.

use std::io;
use std::net::SocketAddr;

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
    /// A setting cannot work as it is.
    #[error("{name}: {why}")]
    #[non_exhaustive]
    Setting {
        /// Its path in [`Config`](crate::Config), such as `tls.key` or `limits.backlog`.
        name: String,
        /// The cause and the way out.
        why: String,
    },
    /// The system would not give the relay its threads.
    #[error("cannot start the relay's threads: {0}")]
    Threads(#[source] io::Error),
}

impl StartError {
    pub(crate) fn setting(name: &str, why: impl Into<String>) -> Self {
        Self::Setting { name: name.into(), why: why.into() }
    }
}

fn remedy(error: &io::Error) -> &'static str {
    match error.kind() {
        io::ErrorKind::AddrInUse => "stop the program that has the port, or choose another",
        io::ErrorKind::PermissionDenied => "choose a port from 1024 up",
        _ => "choose an address of this machine, or 0.0.0.0 for all of them",
    }
}
