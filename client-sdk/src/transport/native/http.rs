//! The HTTP request that turns a connection into a WebSocket, and what a refusal of it means.

use hyper::StatusCode;
use hyper::header::{HOST, HeaderValue, USER_AGENT};
use tokio_tungstenite::client_async_with_config;
use tokio_tungstenite::tungstenite;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;

use super::stream::{Socket, Stream};
use crate::url::RelayUrl;
use crate::{Error, ErrorCode};

/// Common firewalls refuse a request that has no `User-Agent`.
pub(super) const AGENT: &str = concat!("roomwire/", env!("CARGO_PKG_VERSION"));

/// Whether it is what a gateway answers while the server behind it is starting or busy.
pub(super) fn is_temporary(status: StatusCode) -> bool {
    // Cloudflare has 521 to 524 for a server that it cannot reach.
    matches!(status.as_u16(), 429 | 502..=504 | 521..=524)
}

pub(super) async fn upgrade(url: &RelayUrl, stream: Box<dyn Stream>) -> Result<Socket, Error> {
    let mut request =
        url.to_string().into_client_request().map_err(|error| explain(url, &error))?;
    request.headers_mut().insert(USER_AGENT, HeaderValue::from_static(AGENT));
    // Browsers leave a default port out, and some routers match only that spelling.
    if let Some(host) = url.authority().strip_suffix(if url.secure { ":443" } else { ":80" })
        && let Ok(host) = HeaderValue::from_str(host)
    {
        request.headers_mut().insert(HOST, host);
    }
    let config =
        WebSocketConfig::default().read_buffer_size(16 * 1024).max_message_size(Some(16 << 20));
    match client_async_with_config(request, stream, Some(config)).await {
        Ok((socket, _)) => Ok(socket),
        Err(error) => Err(explain(url, &error)),
    }
}

fn explain(url: &RelayUrl, error: &tungstenite::Error) -> Error {
    let (code, remedy) = match error {
        tungstenite::Error::Http(answer) if is_temporary(answer.status()) => (
            ErrorCode::Unavailable,
            "the relay behind that address is down, busy or still starting",
        ),
        tungstenite::Error::Http(answer) if answer.status() == StatusCode::UPGRADE_REQUIRED => {
            (ErrorCode::LinkLost, "it needs wss://")
        }
        tungstenite::Error::Http(answer) if answer.status().is_redirection() && !url.secure => {
            (ErrorCode::LinkLost, "it redirects, so it probably needs wss://")
        }
        _ => (ErrorCode::LinkLost, "check that it is a Roomwire relay"),
    };
    Error::new(code, format!("{url} did not open a WebSocket ({error}); {remedy}"))
}
