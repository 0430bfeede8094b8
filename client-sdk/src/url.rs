//! A relay's address, from the ways that people type it.
//!
//! The `url` crate is not used, as it would add Unicode's tables to every browser build.

use std::fmt;
use std::net::Ipv6Addr;

use http::uri::Authority;
use roomwire_protocol::{DEFAULT_PORT, Error};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct RelayUrl {
    pub(crate) secure: bool,
    /// Without the brackets of an IPv6 address.
    pub(crate) host: String,
    pub(crate) port: u16,
    path: String,
}

impl RelayUrl {
    /// Reads `host`, `host:port`, or a full URL, whose default port is its scheme's. `http` and
    /// `https` mean `ws` and `wss`, as hosting platforms show a program's address that way.
    pub(crate) fn parse(typed: &str) -> Result<Self, Error> {
        let text = typed.trim();
        // A fragment is never sent to a server.
        let text = text.split_once('#').map_or(text, |(before, _)| before);
        // A password or a query may be a secret.
        let shown = match typed.contains('@') {
            true => "the text".to_owned(),
            false => format!("{:?}", text.split_once('?').map_or(text, |(before, _)| before)),
        };
        let bad = |why: &str| {
            Error::invalid(format!(
                "{shown} is not a relay's address: {why}; write host, host:port or ws://host:port"
            ))
        };
        let (secure, default_port, rest) = match text.split_once("://") {
            None => (false, DEFAULT_PORT, text),
            Some((scheme, rest)) => match &*scheme.to_ascii_lowercase() {
                "ws" | "http" => (false, 80, rest),
                "wss" | "https" => (true, 443, rest),
                _ => return Err(bad("its scheme is not ws, wss, http or https")),
            },
        };
        if rest.contains(|c: char| !c.is_ascii_graphic()) {
            return Err(bad("it has spaces or characters outside ASCII"));
        }
        let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        if authority.contains('@') {
            return Err(bad("it has a user name or password, where a relay takes a token"));
        }
        // An IPv6 address with no port may be typed without its brackets.
        let authority = match authority.parse::<Ipv6Addr>() {
            Ok(_) => format!("[{authority}]").parse::<Authority>(),
            Err(_) => authority.parse(),
        };
        let authority = authority.map_err(|_| bad("it names no host"))?;
        let has_port = authority.as_str() != authority.host();
        let port = if has_port { authority.port_u16() } else { Some(default_port) };
        let port = port
            .filter(|&port| port > 0)
            .ok_or_else(|| bad("its port is not a number from 1 to 65535"))?;
        let host = authority.host().trim_matches(['[', ']']);
        let is_name = host.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
        if host.is_empty() || !(is_name || host.parse::<Ipv6Addr>().is_ok()) {
            return Err(bad("it names no host"));
        }
        let path = if path.starts_with('?') { format!("/{path}") } else { path.to_owned() };
        Ok(Self { secure, host: host.to_owned(), port, path })
    }

    /// `host:port`.
    pub(crate) fn authority(&self) -> String {
        let (open, close) = if self.host.contains(':') { ("[", "]") } else { ("", "") };
        format!("{open}{}{close}:{}", self.host, self.port)
    }
}

impl fmt::Display for RelayUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scheme = if self.secure { "wss" } else { "ws" };
        write!(f, "{scheme}://{}{}", self.authority(), self.path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_read_as_people_type_them() {
        for (typed, meant) in [
            ("example.org", "ws://example.org:4585"),
            (" localhost:9000\n", "ws://localhost:9000"),
            ("WS://example.org/game?x=1", "ws://example.org:80/game?x=1"),
            ("wss://example.org?x=1", "wss://example.org:443/?x=1"),
            ("https://relay.example.org", "wss://relay.example.org:443"),
            ("HTTPS://example.org:8443/game/#top", "wss://example.org:8443/game/"),
            ("http://localhost:4585/", "ws://localhost:4585/"),
            ("http://example.org#top", "ws://example.org:80"),
            ("::1", "ws://[::1]:4585"),
            ("[::1]", "ws://[::1]:4585"),
            ("ws://[::1]:7/", "ws://[::1]:7/"),
        ] {
            assert_eq!(RelayUrl::parse(typed).unwrap().to_string(), meant);
        }
    }

    #[test]
    fn a_bad_address_says_what_is_wrong_with_it() {
        for (typed, cause) in [
            ("", "no host"),
            ("ws://:80", "no host"),
            ("ftp://example.org?key=hunter2", "scheme"),
            ("wss://ada:hunter2@example.org", "user name or password"),
            ("example.org:port", "port is not a number"),
            ("example.org:70000", "port is not a number"),
            ("my relay", "spaces"),
        ] {
            let error = RelayUrl::parse(typed).unwrap_err();
            assert!(error.message.contains(cause), "{typed:?}: {error}");
            assert!(!error.message.contains("hunter2"), "{error}");
        }
    }
}
