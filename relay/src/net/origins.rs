//! The web pages that may connect.

use hyper::header::HeaderValue;

use crate::StartError;

/// How many characters of a refused origin are logged.
const LOGGED: usize = 200;

/// Each in the form that browsers send, except that a host may start with `*.`. With none, any page
/// may connect.
pub(super) struct Origins(Vec<String>);

impl Origins {
    pub(super) fn parse(typed: &[String]) -> Result<Self, StartError> {
        typed.iter().map(|origin| parse(origin)).collect::<Result<_, _>>().map(Self)
    }

    /// A request with no origin is admitted: it is from no browser, and could claim any. A refusal is
    /// logged, because a browser does not tell a page why its WebSocket failed.
    pub(super) fn admit(&self, origin: Option<&HeaderValue>) -> bool {
        let Some(origin) = origin.filter(|_| !self.0.is_empty()) else { return true };
        let origin = String::from_utf8_lossy(origin.as_bytes()).to_ascii_lowercase();
        if self.0.iter().any(|allowed| matches(allowed, &origin)) {
            return true;
        }
        let origin: String = origin.chars().take(LOGGED).collect();
        tracing::warn!(origin, "a page was refused, as its origin is not among access.origins");
        false
    }
}

fn matches(allowed: &str, origin: &str) -> bool {
    let Some((start, end)) = allowed.split_once('*') else { return allowed == origin };
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
    let subdomain = origin.strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
    subdomain.is_some_and(|name| !name.is_empty() && name.chars().all(is_in_name))
}

fn parse(typed: &str) -> Result<String, StartError> {
    let origin = typed.trim().trim_end_matches('/').to_ascii_lowercase();
    let (scheme, host) = origin.split_once("://").unwrap_or_default();
    let host = match scheme {
        "http" => host.trim_end_matches(":80"),
        "https" => host.trim_end_matches(":443"),
        _ => host,
    };
    let fixed = host.strip_prefix("*.").unwrap_or(host);
    if fixed.is_empty() || fixed.contains(['/', '*', '?', ' ']) || scheme.contains('*') {
        let why = format!(
            "{typed:?} is no origin; write it as https://example.org or https://*.example.org, \
             with no path"
        );
        return Err(StartError::setting("access.origins", why));
    }
    Ok(format!("{scheme}://{host}"))
}
