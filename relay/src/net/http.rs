//! The HTTP in front of the WebSocket: the upgrade, and an answer for everyone else.

use std::convert::Infallible;
use std::net::IpAddr;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use bytes::Bytes;
use http_body_util::Either;
use hyper::body::Incoming;
use hyper::header::{CONNECTION, CONTENT_TYPE, HeaderValue, ORIGIN, UPGRADE};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::handshake::server::create_response_with_body;

use super::Front;
use super::web::File;
use crate::StartError;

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
    /// Whose it is, behind any trusted proxies.
    pub(super) client: IpAddr,
}

impl Front {
    /// Answers one request. If it `lacks_tls` on a port that has it, only the checks are served.
    pub(super) async fn answer<S>(
        &self,
        stream: S,
        peer: IpAddr,
        lacks_tls: bool,
    ) -> Option<Opened<S>>
    where
        S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
    {
        let (pending, is_download) = (&Mutex::new(None), &AtomicBool::new(false));
        let service = service_fn(|mut request: Request<Incoming>| async move {
            let answer = match self.respond(&request, lacks_tls) {
                Some(response) if response.status() == StatusCode::SWITCHING_PROTOCOLS => {
                    let client = self.door.proxies.client(peer, request.headers());
                    *pending.lock() = Some((hyper::upgrade::on(&mut request), client));
                    return Ok::<_, Infallible>(response.map(Either::Left));
                }
                Some(response) => response.map(Either::Left),
                None => {
                    is_download.store(true, Relaxed);
                    self.fetch(request).await
                }
            };
            Ok(closing(answer))
        });
        let mut builder = http1::Builder::new();
        builder.max_buf_size(MAX_HEAD).half_close(true);
        let mut serving =
            pin!(builder.serve_connection(TokioIo::new(stream), service).with_upgrades());
        match timeout(self.hub.limits.handshake, &mut serving).await {
            Err(_) if is_download.load(Relaxed) => timeout(DOWNLOAD, serving).await,
            served => served,
        }
        .ok()?
        .ok()?;
        let (upgrade, client) = pending.lock().take()?;
        let parts = upgrade.await.ok()?.downcast::<TokioIo<S>>().ok()?;
        // A copy, because even an empty slice would pin hyper's whole buffer.
        let early = Bytes::copy_from_slice(&parts.read_buf);
        Some(Opened { stream: parts.io.into_inner(), early, client })
    }

    /// The answer to anything but a request for a file.
    fn respond(&self, request: &Request<Incoming>, lacks_tls: bool) -> Option<Response<String>> {
        let (headers, path) = (request.headers(), request.uri().path());
        let is_upgrade = headers.contains_key(UPGRADE);
        // Under any path, for a proxy that leaves its prefix on.
        Some(match path.rsplit('/').next() {
            Some("healthz") if !is_upgrade => text(StatusCode::OK, "ok"),
            Some("readyz") if !is_upgrade => match self.hub.readiness() {
                Ok(()) => text(StatusCode::OK, "ready"),
                Err(why) => text(StatusCode::SERVICE_UNAVAILABLE, &why.message),
            },
            _ if lacks_tls => {
                text(StatusCode::UPGRADE_REQUIRED, "This port speaks TLS; use wss://.")
            }
            _ if is_upgrade && !self.allows(headers.get(ORIGIN)) => text(
                StatusCode::FORBIDDEN,
                "This page's origin is not among the relay's access.origins.",
            ),
            _ if is_upgrade => {
                create_response_with_body(request, String::new).unwrap_or_else(|error| {
                    text(
                        StatusCode::BAD_REQUEST,
                        &format!("This is not a WebSocket handshake: {error}"),
                    )
                })
            }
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

    /// Only browsers send an origin, and only they can be believed.
    fn allows(&self, origin: Option<&HeaderValue>) -> bool {
        let allowed = &self.door.origins;
        let is_listed = |origin: &HeaderValue| {
            allowed.iter().any(|known| known.as_bytes().eq_ignore_ascii_case(origin.as_bytes()))
        };
        allowed.is_empty() || origin.is_none_or(is_listed)
    }

    async fn fetch(&self, request: Request<Incoming>) -> Answer {
        let file = match &self.door.web {
            Some(web) => web.fetch((Arc::clone(&self.hub.meter), self.clock), request).await,
            None => None,
        };
        let not_found = || text(StatusCode::NOT_FOUND, "Not found.").map(Either::Left);
        file.map_or_else(not_found, |file| file.map(Either::Right))
    }
}

/// An allowed origin, in the form that browsers send it.
pub(super) fn parse_origin(typed: &str) -> Result<String, StartError> {
    let origin = typed.trim().trim_end_matches('/').to_ascii_lowercase();
    let bare = match origin.split_once("://") {
        Some(("http", host)) => host.strip_suffix(":80"),
        Some(("https", host)) => host.strip_suffix(":443"),
        _ => None,
    };
    match origin.split_once("://") {
        Some((scheme, host)) if !host.is_empty() && !host.contains(['/', '*', '?', ' ']) => {
            Ok(format!("{scheme}://{}", bare.unwrap_or(host)))
        }
        _ => {
            let why =
                format!("{typed:?} is no origin; write it as https://example.org, with no path");
            Err(StartError::setting("access.origins", why))
        }
    }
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
