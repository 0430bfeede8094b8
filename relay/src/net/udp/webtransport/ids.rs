//! The ids by which a QUIC packet finds its connection.

use std::time::Duration;

use quinn_proto::{ConnectionId, ConnectionIdGenerator, InvalidCid, RandomConnectionIdGenerator};

/// Ids that are random throughout. Those of quinn's default have 24 random bits, and the one in a retry
/// is not checked against those in use. Among 2,000 connections, one handshake in 1,400 would go to
/// another's connection, and never be answered.
#[derive(Default)]
pub(super) struct Ids(RandomConnectionIdGenerator);

impl ConnectionIdGenerator for Ids {
    fn generate_cid(&mut self) -> ConnectionId {
        self.0.generate_cid()
    }

    /// QUIC asks this only of an id that no connection has. Such a packet gets no answer.
    fn validate(&self, _: &ConnectionId) -> Result<(), InvalidCid> {
        Err(InvalidCid)
    }

    fn cid_len(&self) -> usize {
        self.0.cid_len()
    }

    fn cid_lifetime(&self) -> Option<Duration> {
        None
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn the_ids_of_a_full_relay_all_differ() {
        let mut ids = Ids::default();
        let made: HashSet<_> = (0..60_000).map(|_| ids.generate_cid()).collect();
        assert_eq!(made.len(), 60_000);
    }
}
