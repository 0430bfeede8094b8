//! Decides who is the operator.
//!
//! It is whoever presents the token. A browser does not attach that by itself, as it would a cookie,
//! so another site cannot act as the operator. A request from loopback may come through a proxy that
//! adds no header, so being local grants only the metrics.

use std::net::IpAddr;

use hyper::header::{AUTHORIZATION, HOST, ORIGIN};
use hyper::http::request::Parts;
use hyper::http::uri::Authority;
use hyper::{HeaderMap, StatusCode};
use ring::digest::{Digest, SHA256, digest};
use subtle::ConstantTimeEq;

use super::response::ApiError;

/// What a request is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Permission {
    /// Totals, which name no room or player.
    Metrics,
    Operator,
}

pub(super) struct AdminAuth {
    /// Hashed, so that the time of a comparison does not reveal the token's length.
    token: Digest,
    is_loopback: bool,
}

impl AdminAuth {
    pub(super) fn new(token: &str, is_loopback: bool) -> Self {
        Self { token: digest(&SHA256, token.as_bytes()), is_loopback }
    }

    pub(super) fn check(&self, request: &Parts, needed: Permission) -> Result<(), ApiError> {
        if needed == Permission::Metrics && self.is_loopback && is_local(&request.headers) {
            return Ok(());
        }
        let is_right =
            |given: &str| digest(&SHA256, given.as_bytes()).as_ref().ct_eq(self.token.as_ref());
        let why = match bearer(&request.headers) {
            Some(given) if is_right(given).into() => return Ok(()),
            Some(_) => "that is not the relay's admin token",
            None => "send the admin token as `Authorization: Bearer TOKEN`",
        };
        Err(ApiError::new(StatusCode::UNAUTHORIZED, "unauthorized", why))
    }
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}

/// Whether a request shows no sign of a proxy, or of a browser on another site's page.
fn is_local(headers: &HeaderMap) -> bool {
    let is_forwarded = headers.keys().any(|name| {
        matches!(name.as_str(), "forwarded" | "via" | "x-real-ip")
            || name.as_str().starts_with("x-forwarded-")
    });
    // DNS rebinding: a site can point its name at 127.0.0.1, but `Host` then still has that name.
    let host = headers.get(HOST).map(|host| host.as_bytes());
    let is_own_origin = |origin: &[u8]| host.is_some() && origin.strip_prefix(b"http://") == host;
    let is_own_page = headers.get(ORIGIN).is_none_or(|origin| is_own_origin(origin.as_bytes()))
        && headers.get("sec-fetch-site").is_none_or(|site| site == "same-origin" || site == "none");
    !is_forwarded && host.is_none_or(names_loopback) && is_own_page
}

fn names_loopback(host: &[u8]) -> bool {
    Authority::try_from(host).is_ok_and(|authority| {
        let name = authority.host();
        let address = name.trim_matches(['[', ']']).parse::<IpAddr>();
        name.eq_ignore_ascii_case("localhost")
            || address.is_ok_and(|address| address.to_canonical().is_loopback())
    })
}

#[cfg(test)]
mod tests {
    use hyper::Request;

    use super::*;

    #[test]
    fn off_loopback_the_metrics_need_the_token_whatever_a_request_claims() {
        let authenticator = AdminAuth::new("right", false);
        let passes = |token: &str| {
            let request = Request::get("/metrics").header(HOST, "localhost");
            let request = request.header(AUTHORIZATION, token).body(()).unwrap();
            authenticator.check(&request.into_parts().0, Permission::Metrics).is_ok()
        };
        let tokens = ["", "Bearer ", "Bearer righ", "Basic right", "bearer right"];
        assert_eq!(tokens.map(passes), [false, false, false, false, true]);
    }
}
