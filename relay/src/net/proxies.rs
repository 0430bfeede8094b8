//! Finds a client's address behind the proxies that the operator trusts.

use std::net::{IpAddr, SocketAddr};

use hyper::HeaderMap;
use ipnet::IpNet;

use crate::StartError;

pub(super) struct Proxies(Vec<IpNet>);

impl Proxies {
    pub(super) fn parse(ranges: &[String]) -> Result<Self, StartError> {
        let parse = |range: &String| {
            let text = range.trim();
            text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from)).map_err(|_| {
                let why =
                    format!("{range:?} is no address or range, such as 10.0.0.1 or 10.0.0.0/8");
                StartError::setting("trusted_proxies", why)
            })
        };
        ranges.iter().map(parse).collect::<Result<_, _>>().map(Self)
    }

    pub(super) fn trusts(&self, address: IpAddr) -> bool {
        self.0.iter().any(|range| range.contains(&address.to_canonical()))
    }

    /// Each proxy appends the address that it saw, and whatever stands left of that may be made up.
    /// So the client is the first from the right that is no trusted proxy.
    pub(super) fn client(&self, peer: IpAddr, headers: &HeaderMap) -> IpAddr {
        let lines = headers.get_all("x-forwarded-for").iter().rev();
        let mut hops = lines.flat_map(|line| line.as_bytes().rsplit(|&byte| byte == b','));
        let mut client = peer;
        while self.trusts(client)
            && let Some(hop) = hops.next().and_then(parse_hop)
        {
            client = hop;
        }
        client
    }
}

fn parse_hop(hop: &[u8]) -> Option<IpAddr> {
    let hop = str::from_utf8(hop).ok()?.trim();
    hop.parse().or_else(|_| hop.parse().map(|with_port: SocketAddr| with_port.ip())).ok()
}

#[cfg(test)]
mod tests {
    use hyper::header::HeaderValue;

    use super::*;

    #[test]
    fn the_client_is_the_first_untrusted_address_from_the_right() {
        let proxies = Proxies::parse(&["10.0.0.0/8".into(), "::1".into()]).unwrap();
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
