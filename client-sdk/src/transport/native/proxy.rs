//! The HTTP proxy that the environment names, and a tunnel through it.

use std::env;
use std::net::IpAddr;

use hyper::client::conn::http1;
use hyper::header::{HOST, HeaderValue, PROXY_AUTHORIZATION, USER_AGENT};
use hyper::{Request, StatusCode, Uri};
use hyper_util::client::proxy::matcher::Matcher;
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;

use super::dial::dial;
use super::http::{AGENT, is_temporary};
use super::stream::Stream;
use super::tls::Trust;
use crate::url::RelayUrl;
use crate::{Error, ErrorCode};

/// No error may show the variable's value, which can hold a password.
pub(super) struct Proxy {
    variable: &'static str,
    place: RelayUrl,
    authorization: Option<HeaderValue>,
}

impl Proxy {
    /// The proxy that `relay` must be reached through, if there is one.
    pub(super) fn for_relay(relay: &RelayUrl) -> Result<Option<Self>, Error> {
        let variable = if relay.secure { "HTTPS_PROXY" } else { "HTTP_PROXY" };
        let Some(address) = read_variable(variable) else { return Ok(None) };
        let target: Uri = format!("http://{}", relay.authority())
            .parse()
            .map_err(|error| Error::invalid(format!("no proxy can reach {relay}: {error}")))?;
        if is_this_machine(&relay.host) || is_exempt(&target) {
            return Ok(None);
        }
        let unusable = || {
            let why = format!(
                "{variable} is not the address of an HTTP proxy; write http://host:port or \
                 http://user:password@host:port with the password percent-encoded, or add {} to NO_PROXY",
                relay.host
            );
            Error::new(ErrorCode::Unsupported, why)
        };
        let found =
            Matcher::builder().all(address).build().intercept(&target).ok_or_else(unusable)?;
        let place = RelayUrl::parse(&found.uri().to_string()).map_err(|_| unusable())?;
        Ok(Some(Self { variable, place, authorization: found.basic_auth().cloned() }))
    }

    pub(super) async fn dial(&self) -> Result<TcpStream, Error> {
        dial(&self.place).await.map_err(|error| self.error(error.code, "cannot be reached"))
    }

    /// Asks the proxy at the other end of `stream` to connect it to `relay`.
    pub(super) async fn tunnel(
        &self,
        mut stream: Box<dyn Stream>,
        relay: &RelayUrl,
    ) -> Result<Box<dyn Stream>, Error> {
        if self.place.secure {
            let secured = Trust::new(None)?.secure(&self.place, stream).await;
            stream = secured
                .map_err(|error| self.error(error.code, &format!("failed: {}", error.message)))?;
        }
        let target = relay.authority();
        let mut request = Request::connect(&target).header(HOST, &target).header(USER_AGENT, AGENT);
        if let Some(authorization) = &self.authorization {
            request = request.header(PROXY_AUTHORIZATION, authorization);
        }
        let request =
            request.body(String::new()).map_err(|error| Error::invalid(error.to_string()))?;

        let broken = |error| self.error(ErrorCode::LinkLost, &format!("opened no tunnel: {error}"));
        let handshake =
            http1::Builder::new().title_case_headers(true).handshake(TokioIo::new(stream));
        let (mut sender, connection) = handshake.await.map_err(broken)?;
        // The task ends with the tunnel's opening, or when the request is given up.
        tokio::spawn(connection.with_upgrades());
        let answer = sender.send_request(request).await.map_err(broken)?;
        let status = answer.status();
        if status == StatusCode::PROXY_AUTHENTICATION_REQUIRED {
            let what = format!("answered {status}; check the user and password in that variable");
            return Err(self.error(ErrorCode::LinkLost, &what));
        }
        if !status.is_success() {
            let code =
                if is_temporary(status) { ErrorCode::Unavailable } else { ErrorCode::LinkLost };
            return Err(self.error(code, &format!("answered {status} when asked for {target}")));
        }
        Ok(Box::new(TokioIo::new(hyper::upgrade::on(answer).await.map_err(broken)?)))
    }

    fn error(&self, code: ErrorCode, what: &str) -> Error {
        let place = self.place.authority();
        Error::new(code, format!("the proxy {place}, which {} names, {what}", self.variable))
    }
}

/// The lower-case name comes first, as it does for curl. An empty value is no value.
fn read_variable(name: &str) -> Option<String> {
    let values = [env::var(name.to_ascii_lowercase()), env::var(name)].into_iter().flatten();
    values.map(|value| value.trim().to_owned()).find(|value| !value.is_empty())
}

fn is_this_machine(host: &str) -> bool {
    if let Ok(address) = host.parse::<IpAddr>() {
        return address.to_canonical().is_loopback() || address.is_unspecified();
    }
    let last_label = host.trim_end_matches('.').rsplit('.').next();
    last_label.is_some_and(|label| label.eq_ignore_ascii_case("localhost"))
}

/// Whether `NO_PROXY` lists the target.
fn is_exempt(target: &Uri) -> bool {
    let Some(list) = read_variable("NO_PROXY") else { return false };
    // The matcher knows `.example.org` but not `*.example.org`, and applies `*` only to names.
    let list = list.replace("*.", ".");
    let matcher = Matcher::builder().all("http://proxy").no(&list).build();
    list.split(',').any(|entry| entry.trim() == "*") || matcher.intercept(target).is_none()
}
