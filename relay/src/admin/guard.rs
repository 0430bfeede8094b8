//! Decides who is the operator.
//!
//! With a token, it is whoever presents that. No browser sends it unasked, so no other page can
//! borrow it. Without one, it is any program on this machine, except two that act for strangers: a
//! browser on another site's page, and a proxy.

use std::net::IpAddr;

use hyper::header::{AUTHORIZATION, HOST, ORIGIN};
use hyper::http::request::Parts;
use hyper::http::uri::Authority;
use hyper::{HeaderMap, StatusCode, Version};
use ring::digest::{Digest, SHA256, digest};
use subtle::ConstantTimeEq;

use super::answer::Refusal;

/// What a request is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Clearance {
    /// The dashboard's own files, which are the same on every relay.
    Page,
    /// Totals, which name no room or player.
    Metrics,
    Operator,
}

pub(super) struct Guard {
    /// Hashed, so that a comparison does not even show its length.
    token: Option<Digest>,
    is_loopback: bool,
}

impl Guard {
    pub(super) fn new(token: Option<&str>, is_loopback: bool) -> Self {
        Self { token: token.map(|token| digest(&SHA256, token.as_bytes())), is_loopback }
    }

    pub(super) fn check(&self, request: &Parts, needed: Clearance) -> Result<(), Refusal> {
        let forbidden = |why| Refusal::new(StatusCode::FORBIDDEN, "forbidden", why);
        let Some(token) = &self.token else {
            return check_local(request, needed).map_err(forbidden);
        };
        let is_exempt = match needed {
            Clearance::Page => true,
            Clearance::Metrics => self.is_loopback && check_local(request, needed).is_ok(),
            Clearance::Operator => false,
        };
        let is_right =
            |given: &str| digest(&SHA256, given.as_bytes()).as_ref().ct_eq(token.as_ref());
        let why = match bearer(&request.headers) {
            _ if is_exempt => return Ok(()),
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

fn check_local(request: &Parts, needed: Clearance) -> Result<(), &'static str> {
    let headers = &request.headers;
    let is_forwarded = headers.keys().any(|name| {
        matches!(name.as_str(), "forwarded" | "via" | "x-real-ip")
            || name.as_str().starts_with("x-forwarded-")
    });
    // An nginx that is told nothing adds no header, but speaks HTTP/1.0, as no browser does.
    if is_forwarded || (needed == Clearance::Operator && request.version == Version::HTTP_10) {
        return Err("this request seems to come through a proxy; set admin.token to allow that");
    }
    // A site can point its own name at 127.0.0.1, but cannot make a browser call it anything else.
    let host = headers.get(HOST).map(|host| host.as_bytes());
    if !host.is_none_or(names_loopback) {
        return Err("open this port as localhost or 127.0.0.1; set admin.token to use other names");
    }
    let is_own_origin = |origin: &[u8]| host.is_some() && origin.strip_prefix(b"http://") == host;
    let is_own_page = headers.get(ORIGIN).is_none_or(|origin| is_own_origin(origin.as_bytes()))
        && headers.get("sec-fetch-site").is_none_or(|site| site == "same-origin" || site == "none");
    // Any page may link to the dashboard.
    if !is_own_page && needed != Clearance::Page {
        return Err("another web page may not use this port");
    }
    Ok(())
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
        let guard = Guard::new(Some("right"), false);
        let passes = |token: &str| {
            let request = Request::get("/metrics").header(HOST, "localhost");
            let request = request.header(AUTHORIZATION, token).body(()).unwrap();
            guard.check(&request.into_parts().0, Clearance::Metrics).is_ok()
        };
        let tokens = ["", "Bearer ", "Bearer righ", "Basic right", "bearer right"];
        assert_eq!(tokens.map(passes), [false, false, false, false, true]);
    }
}
