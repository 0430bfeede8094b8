//! The cluster's nodes, as of the last heartbeat.

use super::notes::NodeState;
use crate::lobby::NodeId;
use crate::{NodeReport, Usage};

/// How many nodes a client is told of.
const NAMED: usize = 16;

pub(super) struct Peer {
    pub(super) id: NodeId,
    pub(super) state: NodeState,
    /// Whether its heartbeats are on time. One that has died keeps its lease for a while.
    pub(super) is_responsive: bool,
}

#[derive(Default)]
pub(super) struct Peers {
    /// Each with how many rooms this node has sent its way since.
    others: Vec<(Peer, usize)>,
}

/// A room counts too, as its players are on their way.
fn load(actors: usize, rooms: usize) -> usize {
    actors + rooms
}

impl Peers {
    /// Returns whether clients must be told.
    pub(super) fn replace(&mut self, mut others: Vec<Peer>, me: NodeId) -> bool {
        // Each node names other ones first, so that a large cluster's clients fall back on all of it.
        others.sort_unstable_by_key(|peer| peer.id.0.wrapping_sub(me.0));
        let before = self.urls();
        self.others = others.into_iter().map(|peer| (peer, 0)).collect();
        self.urls() != before
    }

    pub(super) fn ids(&self) -> Vec<NodeId> {
        self.others.iter().map(|(peer, _)| peer.id).collect()
    }

    pub(super) fn urls(&self) -> Vec<String> {
        let staying = self.others.iter().filter(|(peer, _)| !peer.state.is_stopping);
        staying.take(NAMED).map(|(peer, _)| peer.state.url.clone()).collect()
    }

    /// A node that has only just joined is not known to be otherwise.
    pub(super) fn is_worth_asking(&self, id: NodeId) -> bool {
        let known = self.others.iter().find(|(peer, _)| peer.id == id);
        known.is_none_or(|(peer, _)| peer.is_responsive && !peer.state.is_stopping)
    }

    /// The least loaded node, unless that is this one.
    pub(super) fn place(&mut self, own: &NodeState) -> Option<String> {
        let weight =
            |(peer, sent): &(Peer, usize)| load(peer.state.actors + sent, peer.state.rooms + sent);
        let able = self.others.iter_mut().filter(|(peer, _)| {
            peer.is_responsive && peer.state.accepts_rooms && peer.state.url != own.url
        });
        let least = able.min_by_key(|entry| weight(entry))?;
        (!own.accepts_rooms || weight(least) < load(own.actors, own.rooms)).then(|| {
            least.1 += 1;
            least.0.state.url.clone()
        })
    }

    pub(super) fn reports(&self, own: &NodeState) -> Vec<NodeReport> {
        let others = self.others.iter().map(|(peer, _)| (&peer.state, false));
        let report = |(state, is_this): (&NodeState, bool)| {
            let NodeState { ref url, accepts_rooms, connections, rooms, actors, memory, .. } =
                *state;
            NodeReport {
                url: url.clone(),
                is_this,
                accepts_rooms,
                usage: Usage { connections, rooms, actors, memory },
            }
        };
        let mut reports: Vec<_> = others.chain([(own, true)]).map(report).collect();
        reports.sort_unstable_by(|a, b| a.url.cmp(&b.url));
        reports
    }
}
