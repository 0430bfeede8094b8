//! The thread and the connections of the operator's port.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::mpsc;
use tokio::task::{AbortHandle, yield_now};
use tokio::time::{sleep, timeout};

use super::auth::AdminAuth;
use super::routes::Routes;
use super::token;
use crate::hub::Hub;
use crate::net::resolve;
use crate::{Admin, StartError};

/// Open connections. One more ends the oldest, so that idle ones cannot lock the operator out.
const CONNECTIONS: usize = 64;

/// How long a request's head may take to arrive, and then the whole exchange.
const HEAD_TIME: Duration = Duration::from_secs(5);
const EXCHANGE_TIME: Duration = Duration::from_secs(30);

/// The most that a request's head may take. Browsers send their cookies for the host along.
const MAX_HEAD: usize = 32 * 1024;

/// The pause after a failed `accept`. With no file descriptors left it would otherwise spin.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// Checks the settings, and returns the address to serve on if there is one.
pub(crate) fn check(admin: &Admin) -> Result<Option<SocketAddr>, StartError> {
    if let Some(token) = &admin.token {
        token::check(token).map_err(|why| StartError::setting("admin.token", why))?;
    }
    let Some(listen) = &admin.listen else { return Ok(None) };
    resolve(listen.trim().trim_start_matches("http://")).map(Some).map_err(bad_address)
}

fn bad_address(error: StartError) -> StartError {
    StartError::setting("admin.listen", error.to_string())
}

/// Holds the port until it is dropped.
pub(crate) struct AdminServer {
    pub(crate) address: SocketAddr,
    pub(crate) token: String,
    /// Hands the hub over, and ends the thread when it is dropped.
    running: Option<(mpsc::Sender<Arc<Hub>>, JoinHandle<()>)>,
}

impl AdminServer {
    /// Does all that can fail now, before any room is recovered.
    /// Requests wait until [`AdminServer::serve`] is called.
    pub(crate) fn bind(
        admin: &Admin,
        state_dir: Option<&Path>,
    ) -> Result<Option<Self>, StartError> {
        let Some(address) = check(admin)? else { return Ok(None) };
        let cannot_listen = |source| bad_address(StartError::Listen { address, source });
        let listener = std::net::TcpListener::bind(address).map_err(cannot_listen)?;
        let address = listener.local_addr().map_err(cannot_listen)?;
        let is_loopback = address.ip().to_canonical().is_loopback();
        if !is_loopback {
            tracing::warn!(%address, "the admin port has no TLS; keep it to a network that you trust");
        }
        let token = admin.token.clone().map_or_else(|| token::load_or_make(state_dir), Ok)?;
        let authenticator = AdminAuth::new(&token, is_loopback);
        let (sender, hubs) = mpsc::channel(1);
        let (report, started) = std::sync::mpsc::sync_channel(1);
        let run = move || match open(listener) {
            Ok((runtime, listener)) => {
                let _ = report.send(Ok(()));
                runtime.block_on(serve(listener, authenticator, hubs));
            }
            Err(error) => drop(report.send(Err(error))),
        };
        let thread = thread::Builder::new().name("roomwire-admin".into()).spawn(run);
        let server =
            Self { address, token, running: Some((sender, thread.map_err(StartError::threads)?)) };
        let started = started.recv().unwrap_or_else(|error| Err(io::Error::other(error)));
        started.map(|()| Some(server)).map_err(StartError::threads)
    }

    pub(crate) fn serve(&self, hub: &Arc<Hub>) {
        if let Some((sender, _)) = &self.running {
            let _ = sender.try_send(Arc::clone(hub));
        }
    }
}

impl Drop for AdminServer {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.running.take() {
            drop(sender);
            let _ = thread.join();
        }
    }
}

fn open(listener: std::net::TcpListener) -> io::Result<(Runtime, TcpListener)> {
    let runtime =
        Builder::new_current_thread().thread_name("roomwire-admin").enable_all().build()?;
    listener.set_nonblocking(true)?;
    let listener = runtime.block_on(async { TcpListener::from_std(listener) })?;
    Ok((runtime, listener))
}

async fn serve(
    listener: TcpListener,
    authenticator: AdminAuth,
    mut hubs: mpsc::Receiver<Arc<Hub>>,
) {
    let Some(hub) = hubs.recv().await else { return };
    let routes = Arc::new(Routes::new(hub, authenticator));
    tokio::select! {
        _ = hubs.recv() => {}
        () = routes.history.record_forever(&routes.hub) => {}
        () = accept_forever(listener, &routes) => {}
    }
}

async fn accept_forever(listener: TcpListener, routes: &Arc<Routes>) {
    let mut open = VecDeque::<AbortHandle>::new();
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            sleep(ACCEPT_PAUSE).await;
            continue;
        };
        open.retain(|task| !task.is_finished());
        if open.len() == CONNECTIONS {
            open.pop_front().inspect(AbortHandle::abort);
        }
        open.push_back(tokio::spawn(exchange(stream, Arc::clone(routes))).abort_handle());
        // Answer a request that has already arrived before a flood of newer connections can end it.
        yield_now().await;
    }
}

/// Serves one request. With no keep-alive, one timeout covers the whole connection.
async fn exchange(stream: TcpStream, routes: Arc<Routes>) {
    let service = service_fn(|request| async { Ok::<_, Infallible>(routes.answer(request).await) });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEAD_TIME);
    http.max_buf_size(MAX_HEAD).keep_alive(false).half_close(true);
    let _ = timeout(EXCHANGE_TIME, http.serve_connection(TokioIo::new(stream), service)).await;
}
