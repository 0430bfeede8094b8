//! Reaches a host by whichever of its addresses answers first.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::net::{TcpStream, lookup_host};

use crate::url::RelayUrl;
use crate::{Error, ErrorCode};

/// How long one address has to itself before the next is tried beside it.
const HEAD_START: Duration = Duration::from_millis(250);

pub(super) async fn dial(url: &RelayUrl) -> Result<TcpStream, Error> {
    let addresses = lookup_host((&*url.host, url.port)).await.map_err(|error| {
        let why =
            format!("the host name {:?} was not found ({error}); check its spelling", url.host);
        Error::new(ErrorCode::NameNotFound, why)
    })?;
    let stream = race(addresses).await.and_then(|stream| stream.set_nodelay(true).map(|()| stream));
    let stream = stream.map_err(|error| match error.kind() {
        io::ErrorKind::ConnectionRefused => {
            let why = format!("{url} refused the connection; check that a relay is running there");
            Error::new(ErrorCode::ConnectionRefused, why)
        }
        _ => Error::new(
            ErrorCode::LinkLost,
            format!("cannot reach {url}: {error}; check the network, and the limit on open files"),
        ),
    })?;
    // Keeps unsent data in the client, where stale movement can still be dropped. It is optional.
    #[cfg(any(target_os = "linux", target_os = "android"))]
    let _ = socket2::SockRef::from(&stream).set_tcp_notsent_lowat(32 * 1024);
    Ok(stream)
}

async fn race(mut addresses: impl Iterator<Item = SocketAddr>) -> io::Result<TcpStream> {
    let mut attempts = FuturesUnordered::new();
    let mut failure = io::Error::other("the host has no address");
    loop {
        attempts.extend(addresses.next().map(TcpStream::connect));
        match tokio::time::timeout(HEAD_START, attempts.next()).await {
            Ok(Some(Ok(stream))) => return Ok(stream),
            // A refusal says more than another address family's being unreachable.
            Ok(Some(Err(error))) if failure.kind() != io::ErrorKind::ConnectionRefused => {
                failure = error
            }
            Ok(None) => return Err(failure),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn every_address_of_a_host_is_tried() {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        // Bound and not listening: it refuses, and no other program can take the port meanwhile.
        let deaf = tokio::net::TcpSocket::new_v4().unwrap();
        deaf.bind(([127, 0, 0, 1], 0).into()).unwrap();
        let deaf = deaf.local_addr().unwrap();
        let open = listener.local_addr().unwrap();

        let stream = race([deaf, deaf, open].into_iter()).await.unwrap();
        assert_eq!(stream.peer_addr().unwrap(), open);
        let error = race([deaf, deaf].into_iter()).await.unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::ConnectionRefused);
    }
}
