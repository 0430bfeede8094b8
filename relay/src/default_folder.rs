//! The state folder that a relay picks for itself when none is named.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::Path;

use roomwire_protocol::DEFAULT_PORT;

use crate::StartError;
use crate::journal::StateDir;
use crate::net::resolve;

/// Takes the folder under `root` for a relay that listens on `listen`. Call this with the ports
/// bound: a second relay on them has then failed with the port's error, and waits for no folder.
pub(crate) fn lock(root: &Path, listen: &[String]) -> Option<StateDir> {
    let addresses: Vec<_> = match listen {
        [] => vec![(Ipv4Addr::LOCALHOST, DEFAULT_PORT).into()],
        _ => listen.iter().filter_map(|address| resolve(address).ok()).collect(),
    };
    let locked = StateDir::lock(&root.join(name(&addresses)?));
    if let Err(StartError::Setting { why, .. }) = &locked {
        tracing::warn!(
            %why,
            "running with no state folder, so a stop or a crash ends every room; --state-dir names one"
        );
    }
    locked.ok()
}

/// A name that no other running relay has, whatever the order of `addresses`. `None` if all have
/// port 0, as no client would find the next relay.
fn name(addresses: &[SocketAddr]) -> Option<String> {
    // Only one relay can have a port on these, so it keeps its rooms when it is opened to others.
    let is_usual = |ip: IpAddr| ip.is_unspecified() || ip == Ipv4Addr::LOCALHOST;
    let fixed = addresses.iter().filter(|address| address.port() != 0);
    let first =
        fixed.min_by_key(|address| (address.port(), !is_usual(address.ip()), address.ip()))?;
    if is_usual(first.ip()) {
        return Some(first.port().to_string());
    }
    // Windows allows no colon in a name.
    Some(format!("{}-{}", first.port(), first.ip()).replace(':', "_"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_folder_is_named_for_its_port_and_for_an_address_that_may_share_that() {
        for (addresses, expected) in [
            (&["127.0.0.1:4585"][..], Some("4585")),
            (&["0.0.0.0:4585"], Some("4585")),
            (&["[::]:4585"], Some("4585")),
            (&["10.0.0.7:4585", "127.0.0.1:4585"], Some("4585")),
            (&["10.0.0.7:4585"], Some("4585-10.0.0.7")),
            (&["[::1]:4585"], Some("4585-__1")),
            (&["0.0.0.0:4585", "0.0.0.0:443", "0.0.0.0:0"], Some("443")),
            (&["127.0.0.1:0"], None),
        ] {
            let addresses: Vec<_> = addresses.iter().map(|it| it.parse().unwrap()).collect();
            assert_eq!(super::name(&addresses).as_deref(), expected, "{addresses:?}");
        }
    }
}
