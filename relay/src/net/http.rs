//! The HTTP in front of the WebSocket: the upgrade, and an answer for everyone else.

use std::convert::Infallible;
use std::future::ready;

use bytes::Bytes;
use hyper::body::Incoming;
use hyper::header::{CONNECTION, CONTENT_TYPE, HeaderValue, UPGRADE};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::handshake::server::create_response_with_body;

/// The most that a request's head may take. Browsers send their cookies for the host along.
const MAX_HEAD: usize = 32 * 1024;

/// Answers one request. If it opened a WebSocket, returns the stream and any bytes read past it.
pub(super) async fn upgrade(stream: TcpStream) -> Option<(TcpStream, Bytes)> {
    let pending = Mutex::new(None);
    let service = service_fn(|mut request: Request<Incoming>| {
        let response = respond(&request);
        if response.status() == StatusCode::SWITCHING_PROTOCOLS {
            *pending.lock() = Some(hyper::upgrade::on(&mut request));
        }
        ready(Ok::<_, Infallible>(response))
    });
    let mut builder = http1::Builder::new();
    builder.max_buf_size(MAX_HEAD).half_close(true);
    builder.serve_connection(TokioIo::new(stream), service).with_upgrades().await.ok()?;
    let parts = pending.into_inner()?.await.ok()?.downcast::<TokioIo<TcpStream>>().ok()?;
    // A copy, because even an empty slice would pin hyper's whole buffer.
    Some((parts.io.into_inner(), Bytes::copy_from_slice(&parts.read_buf)))
}

fn respond(request: &Request<Incoming>) -> Response<String> {
    if request.headers().contains_key(UPGRADE) {
        return create_response_with_body(request, String::new).unwrap_or_else(|error| {
            text(StatusCode::BAD_REQUEST, &format!("This is not a WebSocket handshake: {error}"))
        });
    }
    match request.uri().path() {
        "/healthz" => text(StatusCode::OK, "ok"),
        "/" => text(StatusCode::OK, "This is a Roomwire relay. Games connect to it by WebSocket."),
        _ => text(
            StatusCode::NOT_FOUND,
            "Not found. A Roomwire relay serves WebSockets and /healthz.",
        ),
    }
}

fn text(status: StatusCode, line: &str) -> Response<String> {
    let mut response = Response::new(format!("{line}\n"));
    *response.status_mut() = status;
    let headers = response.headers_mut();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("text/plain; charset=utf-8"));
    headers.insert(CONNECTION, HeaderValue::from_static("close"));
    response
}
