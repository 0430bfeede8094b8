//! Listening, and deciding who gets in.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use socket2::{Domain, SockRef, Socket, Type};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;

use super::{Clock, http, websocket};
use crate::hub::Hub;

/// How many refused connections may be kept open at once to tell them why.
const REFUSALS: usize = 64;

/// Out of file descriptors, `accept` fails at once and for as long as anyone waits.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

pub(crate) fn bind(address: SocketAddr, only_v6: bool) -> io::Result<std::net::TcpListener> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    // Lets a restarted relay have its port at once. On Windows it would let others steal the port.
    #[cfg(unix)]
    socket.set_reuse_address(true)?;
    if address.is_ipv6() {
        socket.set_only_v6(only_v6)?;
    }
    socket.set_nonblocking(true)?;
    socket.bind(&address.into())?;
    socket.listen(4096)?;
    Ok(socket.into())
}

pub(crate) async fn accept_forever(hub: Arc<Hub>, clock: Clock, listener: TcpListener) {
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
        let admission = hub.admit(peer.ip());
        let permit = admission.is_err().then(|| Arc::clone(&refusals).try_acquire_owned());
        if matches!(permit, Some(Err(_))) || tune(&stream).is_err() {
            continue;
        }
        let hub = Arc::clone(&hub);
        tokio::spawn(async move {
            // Boxed, so that the task does not carry the space for HTTP all its life.
            let upgrade =
                Box::pin(tokio::time::timeout(hub.limits.handshake, http::upgrade(stream)));
            if let Ok(Some((stream, early))) = upgrade.await {
                websocket::serve(&hub, clock, stream, early, admission.as_ref()).await;
            }
            drop(permit);
        });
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
