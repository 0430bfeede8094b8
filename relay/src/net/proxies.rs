//! Finds a client's address behind the proxies that the operator trusts.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Once;

use hyper::HeaderMap;
use hyper::header::{FORWARDED, HeaderName};
use ipnet::IpNet;

use crate::{Config, StartError};

/// The proxies that are trusted when the operator names none.
const LOOPBACK: [&str; 2] = ["127.0.0.0/8", "::1"];

/// The headers in which proxies name a client.
const USUAL_HEADERS: [HeaderName; 3] =
    [HeaderName::from_static("x-forwarded-for"), FORWARDED, HeaderName::from_static("x-real-ip")];

/// All clients whose forwarding headers disagree are counted under this address.
const UNKNOWN_CLIENT: IpAddr = IpAddr::V4(Ipv4Addr::UNSPECIFIED);

pub(super) struct Proxies {
    /// Whether the operator has named no proxy, so that loopback is trusted.
    is_default: bool,
    ranges: Vec<IpNet>,
    headers: Vec<HeaderName>,
    pub(super) send_proxy_header: bool,
    untrusted_warning: Once,
    conflict_warning: Once,
}

impl Proxies {
    pub(super) fn new(config: &Config) -> Result<Self, StartError> {
        let ranges: Result<_, _> = match &config.trusted_proxies[..] {
            [] => LOOPBACK.into_iter().map(parse_range).collect(),
            ranges => ranges.iter().map(|range| parse_range(range)).collect(),
        };
        let headers = match &config.client_address_header {
            None => USUAL_HEADERS.into(),
            Some(name) => vec![name.trim().parse().map_err(|_| {
                let why = format!("{name:?} is no header's name, such as Fly-Client-IP");
                StartError::setting("client_address_header", why)
            })?],
        };
        Ok(Self {
            is_default: config.trusted_proxies.is_empty(),
            ranges: ranges?,
            headers,
            send_proxy_header: config.proxy_protocol,
            untrusted_warning: Once::new(),
            conflict_warning: Once::new(),
        })
    }

    pub(super) fn trusts(&self, address: IpAddr) -> bool {
        self.ranges.iter().any(|range| range.contains(&address.to_canonical()))
    }

    pub(super) fn client(&self, peer: IpAddr, headers: &HeaderMap) -> IpAddr {
        let present = self.headers.iter().filter(|name| headers.contains_key(*name));
        let mut clients = present.map(|name| self.client_by(name, peer, headers).to_canonical());
        if !self.is_default {
            return clients.next().unwrap_or(peer);
        }
        // A client can forge any header that the proxy does not set, and the relay has not been told
        // which that is. So the headers must agree.
        let mut clients = clients.filter(|&client| !self.trusts(client));
        let Some(first) = clients.next() else { return peer };
        if clients.all(|other| other == first) {
            return first;
        }
        self.conflict_warning.call_once(|| {
            tracing::warn!(
                "a request's forwarding headers disagree, and all such clients count as one address; \
                 name the header that the proxy sets in client_address_header"
            );
        });
        UNKNOWN_CLIENT
    }

    /// Each proxy appends the address that it saw, and whatever stands left of that may be made up.
    /// So the client is the first from the right that is no trusted proxy.
    fn client_by(&self, name: &HeaderName, peer: IpAddr, headers: &HeaderMap) -> IpAddr {
        let parse = if name == FORWARDED { parse_forwarded } else { parse_hop };
        let lines = headers.get_all(name).iter().rev();
        let mut hops = lines.flat_map(|line| line.as_bytes().rsplit(|&byte| byte == b','));
        let mut client = peer;
        while self.trusts(client)
            && let Some(hop) = hops.next().and_then(|hop| parse(str::from_utf8(hop).ok()?))
        {
            client = hop;
        }
        client
    }

    /// Tells the operator, once, of what seems to be a proxy on the relay's own network.
    pub(super) fn warn_if_untrusted(&self, peer: IpAddr, headers: &HeaderMap) {
        let is_near = match peer.to_canonical() {
            IpAddr::V4(peer) => peer.is_private() || peer.is_loopback() || peer.is_link_local(),
            IpAddr::V6(peer) => peer.is_unique_local() || peer.is_loopback(),
        };
        if is_near && self.headers.iter().any(|name| headers.contains_key(name)) {
            self.untrusted_warning.call_once(|| {
                tracing::warn!(
                    %peer,
                    "a proxy is not among trusted_proxies, so all its players count as its address"
                );
            });
        }
    }
}

fn parse_range(range: &str) -> Result<IpNet, StartError> {
    let text = range.trim();
    text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from)).map_err(|_| {
        let why = format!("{range:?} is no address or range, such as 10.0.0.1 or 10.0.0.0/8");
        StartError::setting("trusted_proxies", why)
    })
}

/// One proxy's part of a `Forwarded` header, such as `for="[2001:db8::1]:80";proto=https`.
fn parse_forwarded(hop: &str) -> Option<IpAddr> {
    let mut pairs = hop.split(';').filter_map(|pair| pair.trim().split_once('='));
    let (_, address) = pairs.find(|(key, _)| key.eq_ignore_ascii_case("for"))?;
    parse_hop(address.trim_matches('"'))
}

fn parse_hop(hop: &str) -> Option<IpAddr> {
    let with_port = hop.trim().parse().map(|address: SocketAddr| address.ip());
    with_port.or_else(|_| hop.trim().trim_matches(['[', ']']).parse()).ok()
}

#[cfg(test)]
mod tests {
    use hyper::header::HeaderValue;

    use super::*;

    #[test]
    fn a_header_that_the_proxy_only_passes_on_gains_its_forger_nothing() {
        let proxies = Proxies::new(&Config::default()).unwrap();
        for (forwarded_for, real_ip, client) in [
            ("198.51.100.7, 192.0.2.1", "192.0.2.1", "192.0.2.1"),
            ("127.0.0.1", "192.0.2.1", "192.0.2.1"),
            ("nonsense", "192.0.2.1", "192.0.2.1"),
            ("192.0.2.1", "::1", "192.0.2.1"),
            ("198.51.100.7", "192.0.2.1", "0.0.0.0"),
        ] {
            let mut headers = HeaderMap::new();
            headers.append("x-forwarded-for", HeaderValue::from_static(forwarded_for));
            headers.append("x-real-ip", HeaderValue::from_static(real_ip));
            assert_eq!(proxies.client(Ipv4Addr::LOCALHOST.into(), &headers).to_string(), client);
        }
    }

    #[test]
    fn the_client_is_the_first_untrusted_address_from_the_right() {
        let trusted_proxies = vec!["10.0.0.0/8".into(), "::1".into()];
        let proxies = Proxies::new(&Config { trusted_proxies, ..Config::default() }).unwrap();
        for (peer, lines, client) in [
            ("192.0.2.1", &[&b"198.51.100.7"[..]][..], "192.0.2.1"),
            ("10.0.0.1", &[], "10.0.0.1"),
            ("10.0.0.1", &[b"127.0.0.1, 192.0.2.1"], "192.0.2.1"),
            ("::ffff:10.0.0.1", &[b"198.51.100.7", b"192.0.2.1:443, 10.2.2.2"], "192.0.2.1"),
            ("::1", &[b"\xff\xfe, [2001:db8::1]:80"], "2001:db8::1"),
            ("10.0.0.1", &[b"192.0.2.1, unknown"], "10.0.0.1"),
        ] {
            let mut headers = HeaderMap::new();
            for line in lines {
                headers.append("x-forwarded-for", HeaderValue::from_bytes(line).unwrap());
            }
            assert_eq!(proxies.client(peer.parse().unwrap(), &headers).to_string(), client);
        }
    }
}
