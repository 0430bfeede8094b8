//! Decides who is the operator.
//!
//! It is whoever presents the token. No browser sends that unasked, so no other page can borrow it.
//! Where a request seems to come from proves little, as a proxy may leave no trace, and so that
//! opens only the metrics.

use std::net::IpAddr;

use hyper::header::{AUTHORIZATION, HOST, ORIGIN};
use hyper::http::request::Parts;
use hyper::http::uri::Authority;
use hyper::{HeaderMap, StatusCode};
use ring::digest::{Digest, SHA256, digest};
use subtle::ConstantTimeEq;

use super::answer::Refusal;

/// What a request is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Clearance {
    /// Totals, which name no room or player.
    Metrics,
    Operator,
}

pub(super) struct Guard {
    /// Hashed, so that a comparison does not even show its length.
    token: Digest,
    is_loopback: bool,
}

impl Guard {
    pub(super) fn new(token: &str, is_loopback: bool) -> Self {
        Self { token: digest(&SHA256, token.as_bytes()), is_loopback }
    }

    pub(super) fn check(&self, request: &Parts, needed: Clearance) -> Result<(), Refusal> {
        if needed == Clearance::Metrics && self.is_loopback && is_local(&request.headers) {
            return Ok(());
        }
        let is_right =
            |given: &str| digest(&SHA256, given.as_bytes()).as_ref().ct_eq(self.token.as_ref());
        let why = match bearer(&request.headers) {
            Some(given) if is_right(given).into() => return Ok(()),
            Some(_) => "that is not the relay's admin token",
            None => "send the admin token as `Authorization: Bearer TOKEN`",
        };
        Err(Refusal::new(StatusCode::UNAUTHORIZED, "unauthorized", why))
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
    // A site can point its own name at 127.0.0.1, but cannot make a browser call it anything else.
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
        let guard = Guard::new("right", false);
        let passes = |token: &str| {
            let request = Request::get("/metrics").header(HOST, "localhost");
            let request = request.header(AUTHORIZATION, token).body(()).unwrap();
            guard.check(&request.into_parts().0, Clearance::Metrics).is_ok()
        };
        let tokens = ["", "Bearer ", "Bearer righ", "Basic right", "bearer right"];
        assert_eq!(tokens.map(passes), [false, false, false, false, true]);
    }
}
