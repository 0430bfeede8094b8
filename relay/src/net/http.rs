//! HTTP on the game port: the WebSocket upgrade, the health checks and the browser build's files.

use std::convert::Infallible;
use std::pin::pin;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::Either;
use hyper::body::Incoming;
use hyper::header::{
    CONNECTION, CONTENT_TYPE, HeaderValue, ORIGIN, RETRY_AFTER, SEC_WEBSOCKET_PROTOCOL, UPGRADE,
};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use roomwire_protocol::{Error, ErrorCode};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::handshake::server::create_response_with_body;

use super::admission::Admission;
use super::headers::list_items;
use super::server::Server;
use super::web::{Download, File};

/// The most that a request's head may take. Browsers send their cookies for the host along.
const MAX_HEAD: usize = 32 * 1024;

/// How long a file of the browser build may take to fetch.
const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(300);

type HttpResponse = Response<Either<String, File>>;

/// A connection that has become a WebSocket.
pub(super) struct Upgraded<S> {
    pub(super) stream: S,
    /// What was read past the handshake.
    pub(super) early: Bytes,
}

/// Answers one request, and returns the stream if that was an upgrade. If it `lacks_tls` on a TLS
/// port, only the health checks are served.
pub(super) async fn serve<S>(
    server: &Server,
    stream: S,
    admission: &mut Admission,
    lacks_tls: bool,
) -> Option<Upgraded<S>>
where
    S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
{
    let admission = &Mutex::new(admission);
    let pending = &Mutex::new(None);
    // A download counts against the limits until the connection ends and its buffers are freed.
    let download = &Mutex::new(None);
    let service = service_fn(|mut request: Request<Incoming>| async move {
        admission.lock().handle_headers(server, request.headers());
        let response = match respond(server, &request, lacks_tls) {
            Some(response) if response.status() == StatusCode::SWITCHING_PROTOCOLS => {
                *pending.lock() = Some(hyper::upgrade::on(&mut request));
                return Ok::<_, Infallible>(response.map(Either::Left));
            }
            Some(response) => response.map(Either::Left),
            None => serve_file(server, request, admission, download).await,
        };
        Ok(closing(response))
    });
    let mut builder = http1::Builder::new();
    builder.max_buf_size(MAX_HEAD).half_close(true);
    let mut serving = pin!(builder.serve_connection(TokioIo::new(stream), service).with_upgrades());
    match timeout(server.hub.limits.handshake, &mut serving).await {
        Err(_) if download.lock().is_some() => timeout(DOWNLOAD_TIMEOUT, serving).await,
        served => served,
    }
    .ok()?
    .ok()?;
    let upgrade = pending.lock().take()?;
    let parts = upgrade.await.ok()?.downcast::<TokioIo<S>>().ok()?;
    // A copy, because even an empty slice would pin hyper's whole buffer.
    let early = Bytes::copy_from_slice(&parts.read_buf);
    Some(Upgraded { stream: parts.io.into_inner(), early })
}

/// The response to anything but a request for a file.
fn respond(
    server: &Server,
    request: &Request<Incoming>,
    lacks_tls: bool,
) -> Option<Response<String>> {
    let headers = request.headers();
    let path = request.uri().path();
    // Any other offer, such as `h2c`, is one that a server may ignore.
    let is_upgrade = list_items(headers, UPGRADE).any(|to| to.eq_ignore_ascii_case("websocket"));
    // The health checks match under any prefix, as a proxy may not strip its own.
    Some(match path.rsplit('/').next() {
        Some("healthz") if !is_upgrade => {
            // Any web page may read this, to tell a running relay from a proxy's error.
            let mut response = text(StatusCode::OK, "ok");
            let anyone = HeaderValue::from_static("*");
            response.headers_mut().insert(hyper::header::ACCESS_CONTROL_ALLOW_ORIGIN, anyone);
            response
        }
        Some("readyz") if !is_upgrade => match server.hub.readiness() {
            Ok(()) => text(StatusCode::OK, "ready"),
            Err(why) => text(StatusCode::SERVICE_UNAVAILABLE, &why.message),
        },
        _ if lacks_tls => text(StatusCode::UPGRADE_REQUIRED, "This port speaks TLS; use wss://."),
        _ if is_upgrade && !server.port.origins.admit(headers.get(ORIGIN)) => text(
            StatusCode::FORBIDDEN,
            "This page's origin is not among the relay's access.origins.",
        ),
        _ if is_upgrade => accept_websocket(request),
        _ if server.port.web.is_some() => return None,
        _ if path == "/" => {
            text(StatusCode::OK, "This is a Roomwire relay. Games connect to it by WebSocket.")
        }
        _ => text(
            StatusCode::NOT_FOUND,
            "Not found. A Roomwire relay serves WebSockets, /healthz and /readyz.",
        ),
    })
}

/// Answers a request for a file, and leaves its share of the limits in `download`.
async fn serve_file(
    server: &Server,
    request: Request<Incoming>,
    admission: &Mutex<&mut Admission>,
    download: &Mutex<Option<Download>>,
) -> HttpResponse {
    let not_found = || text(StatusCode::NOT_FOUND, "Not found.").map(Either::Left);
    let Some(web) = &server.port.web else { return not_found() };
    let admitted = {
        let admission = admission.lock();
        admission
            .verdict()
            .map_err(Error::clone)
            .and_then(|_| web.admit(&server.hub, admission.address()))
    };
    match admitted {
        Ok(admitted) => *download.lock() = Some(admitted),
        Err(why) => return refusal(&why).map(Either::Left),
    }
    let file = web.fetch(&server.hub, server.clock, request).await;
    file.map_or_else(not_found, |file| file.map(Either::Right))
}

fn accept_websocket(request: &Request<Incoming>) -> Response<String> {
    let mut response = match create_response_with_body(request, String::new) {
        Ok(response) => response,
        Err(error) => {
            let why = format!("This is not a WebSocket handshake: {error}");
            return text(StatusCode::BAD_REQUEST, &why);
        }
    };
    // A client that offers subprotocols hangs up unless one is chosen. Some libraries always offer
    // one, and the relay speaks the same whatever its name.
    let offers = || list_items(request.headers(), SEC_WEBSOCKET_PROTOCOL);
    let chosen = offers().find(|&offer| offer == "binary").or_else(|| offers().next());
    if let Some(Ok(chosen)) = chosen.map(HeaderValue::from_str) {
        response.headers_mut().insert(SEC_WEBSOCKET_PROTOCOL, chosen);
    }
    response
}

fn refusal(why: &Error) -> Response<String> {
    let status = match why.code {
        ErrorCode::AddressLimit => StatusCode::TOO_MANY_REQUESTS,
        _ => StatusCode::SERVICE_UNAVAILABLE,
    };
    let mut response = text(status, &why.message);
    response.headers_mut().insert(RETRY_AFTER, HeaderValue::from_static("5"));
    response
}

/// Turns keep-alive off: with one request for each connection, the limits on connections also
/// bound requests.
fn closing(mut response: HttpResponse) -> HttpResponse {
    response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    response
}

fn text(status: StatusCode, line: &str) -> Response<String> {
    let mut response = Response::new(format!("{line}\n"));
    *response.status_mut() = status;
    let plain = HeaderValue::from_static("text/plain; charset=utf-8");
    response.headers_mut().insert(CONTENT_TYPE, plain);
    response
}
