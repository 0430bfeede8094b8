//! The HTTP in front of the WebSocket: the upgrade, and an answer for everyone else.

use std::convert::Infallible;
use std::pin::pin;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::Either;
use hyper::body::Incoming;
use hyper::header::{
    CONNECTION, CONTENT_TYPE, HeaderName, HeaderValue, ORIGIN, RETRY_AFTER, SEC_WEBSOCKET_PROTOCOL,
    UPGRADE,
};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{HeaderMap, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use roomwire_protocol::{Error, ErrorCode};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::handshake::server::create_response_with_body;

use super::Front;
use super::admission::Admission;
use super::web::{Download, File};

/// The most that a request's head may take. Browsers send their cookies for the host along.
const MAX_HEAD: usize = 32 * 1024;

/// How long a file of the browser build may take to fetch.
const DOWNLOAD: Duration = Duration::from_secs(300);

type Answer = Response<Either<String, File>>;

/// A connection that has become a WebSocket.
pub(super) struct Opened<S> {
    pub(super) stream: S,
    /// What was read past the handshake.
    pub(super) early: Bytes,
}

impl Front {
    /// Answers one request. If it `lacks_tls` on a port that has it, only the checks are served.
    pub(super) async fn answer<S>(
        &self,
        stream: S,
        admission: &mut Admission,
        lacks_tls: bool,
    ) -> Option<Opened<S>>
    where
        S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
    {
        let admission = &Mutex::new(admission);
        let pending = &Mutex::new(None);
        // Kept until the connection ends, as its buffers are.
        let download = &Mutex::new(None);
        let service = service_fn(|mut request: Request<Incoming>| async move {
            admission.lock().handle_headers(self, request.headers());
            let answer = match self.respond(&request, lacks_tls) {
                Some(response) if response.status() == StatusCode::SWITCHING_PROTOCOLS => {
                    *pending.lock() = Some(hyper::upgrade::on(&mut request));
                    return Ok::<_, Infallible>(response.map(Either::Left));
                }
                Some(response) => response.map(Either::Left),
                None => self.fetch(request, admission, download).await,
            };
            Ok(closing(answer))
        });
        let mut builder = http1::Builder::new();
        builder.max_buf_size(MAX_HEAD).half_close(true);
        let mut serving =
            pin!(builder.serve_connection(TokioIo::new(stream), service).with_upgrades());
        match timeout(self.hub.limits.handshake, &mut serving).await {
            Err(_) if download.lock().is_some() => timeout(DOWNLOAD, serving).await,
            served => served,
        }
        .ok()?
        .ok()?;
        let upgrade = pending.lock().take()?;
        let parts = upgrade.await.ok()?.downcast::<TokioIo<S>>().ok()?;
        // A copy, because even an empty slice would pin hyper's whole buffer.
        let early = Bytes::copy_from_slice(&parts.read_buf);
        Some(Opened { stream: parts.io.into_inner(), early })
    }

    /// The answer to anything but a request for a file.
    fn respond(&self, request: &Request<Incoming>, lacks_tls: bool) -> Option<Response<String>> {
        let (headers, path) = (request.headers(), request.uri().path());
        // Any other offer, such as `h2c`, is one that a server may ignore.
        let is_upgrade = items(headers, UPGRADE).any(|to| to.eq_ignore_ascii_case("websocket"));
        // Under any path, for a proxy that leaves its prefix on.
        Some(match path.rsplit('/').next() {
            Some("healthz") if !is_upgrade => {
                // So that a page can tell this from the error of a gateway.
                let mut answer = text(StatusCode::OK, "ok");
                let anyone = HeaderValue::from_static("*");
                answer.headers_mut().insert(hyper::header::ACCESS_CONTROL_ALLOW_ORIGIN, anyone);
                answer
            }
            Some("readyz") if !is_upgrade => match self.hub.readiness() {
                Ok(()) => text(StatusCode::OK, "ready"),
                Err(why) => text(StatusCode::SERVICE_UNAVAILABLE, &why.message),
            },
            _ if lacks_tls => {
                text(StatusCode::UPGRADE_REQUIRED, "This port speaks TLS; use wss://.")
            }
            _ if is_upgrade && !self.door.origins.admit(headers.get(ORIGIN)) => text(
                StatusCode::FORBIDDEN,
                "This page's origin is not among the relay's access.origins.",
            ),
            _ if is_upgrade => accept_websocket(request),
            _ if self.door.web.is_some() => return None,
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
    async fn fetch(
        &self,
        request: Request<Incoming>,
        admission: &Mutex<&mut Admission>,
        download: &Mutex<Option<Download>>,
    ) -> Answer {
        let not_found = || text(StatusCode::NOT_FOUND, "Not found.").map(Either::Left);
        let Some(web) = &self.door.web else { return not_found() };
        let admitted = web.admit(&self.hub, &admission.lock());
        match admitted {
            Ok(admitted) => *download.lock() = Some(admitted),
            Err(why) => return refusal(&why).map(Either::Left),
        }
        let file = web.fetch(&self.hub, self.clock, request).await;
        file.map_or_else(not_found, |file| file.map(Either::Right))
    }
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
    let offers = || items(request.headers(), SEC_WEBSOCKET_PROTOCOL);
    let chosen = offers().find(|&offer| offer == "binary").or_else(|| offers().next());
    if let Some(Ok(chosen)) = chosen.map(HeaderValue::from_str) {
        response.headers_mut().insert(SEC_WEBSOCKET_PROTOCOL, chosen);
    }
    response
}

/// The items of a header that is a list, with commas or on several lines.
pub(super) fn items(headers: &HeaderMap, name: HeaderName) -> impl Iterator<Item = &str> {
    let lines = headers.get_all(name).into_iter().filter_map(|line| line.to_str().ok());
    lines.flat_map(|line| line.split(',')).map(str::trim).filter(|item| !item.is_empty())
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

/// One request to a connection keeps the limits on connections and their time simple.
fn closing(mut answer: Answer) -> Answer {
    answer.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    answer
}

fn text(status: StatusCode, line: &str) -> Response<String> {
    let mut response = Response::new(format!("{line}\n"));
    *response.status_mut() = status;
    let plain = HeaderValue::from_static("text/plain; charset=utf-8");
    response.headers_mut().insert(CONTENT_TYPE, plain);
    response
}
