//! Which addresses count as one.

use std::net::{IpAddr, Ipv6Addr};

/// Where a connection comes from, as limits and bans see it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Origin {
    /// Loopback, which is exempt.
    Local,
    /// An IPv4 address, or an IPv6 /64: one household has all of that.
    Network(IpAddr),
}

impl Origin {
    pub(crate) fn address(self) -> Option<IpAddr> {
        match self {
            Self::Local => None,
            Self::Network(address) => Some(address),
        }
    }
}

impl From<Option<IpAddr>> for Origin {
    fn from(address: Option<IpAddr>) -> Self {
        address.map_or(Self::Local, Self::Network)
    }
}

impl From<IpAddr> for Origin {
    fn from(address: IpAddr) -> Self {
        match address.to_canonical() {
            address if address.is_loopback() => Self::Local,
            IpAddr::V6(address) => {
                Self::Network(Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into())
            }
            address => Self::Network(address),
        }
    }
}
