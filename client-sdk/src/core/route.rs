//! Which relay to dial: one that the game named, or a node that its cluster has.

use crate::url::RelayUrl;
use crate::{Error, ErrorCode};

/// A race for a name takes two redirects, and a random join a few more.
const MOST_REDIRECTS: u32 = 8;

const MOST_NODES: usize = 64;

pub(super) struct Route {
    /// The game's own list, and the one of them that is in use.
    relays: Vec<RelayUrl>,
    relay: usize,
    nodes: Vec<RelayUrl>,
    /// Where the client's seat or join is, as far as it knows.
    home: RelayUrl,
    current: RelayUrl,
    /// What the node that sent the client on said to tell the next, and which that is.
    hint: Option<(RelayUrl, String)>,
    redirects: u32,
    next_node: usize,
}

impl Route {
    /// `relays` must not be empty.
    pub(super) fn new(relays: Vec<RelayUrl>) -> Self {
        let (home, current) = (relays[0].clone(), relays[0].clone());
        Self {
            relays,
            relay: 0,
            nodes: Vec::new(),
            home,
            current,
            hint: None,
            redirects: 0,
            next_node: 0,
        }
    }

    pub(super) fn url(&self) -> &RelayUrl {
        &self.current
    }

    pub(super) fn is_home(&self) -> bool {
        self.current == self.home
    }

    pub(super) fn relays(&self) -> usize {
        self.relays.len()
    }

    /// The place in the game's list of the relay that is in use.
    pub(super) fn relay(&self) -> usize {
        self.relay
    }

    pub(super) fn is_last_relay(&self) -> bool {
        self.relay + 1 == self.relays.len()
    }

    /// Turns to the game's next relay, which may be of another cluster.
    pub(super) fn next_relay(&mut self) {
        self.start_at((self.relay + 1) % self.relays.len());
    }

    pub(super) fn start_at(&mut self, relay: usize) {
        (self.home, self.current) = (self.relays[relay].clone(), self.relays[relay].clone());
        (self.relay, self.nodes, self.hint, self.redirects) = (relay, Vec::new(), None, 0);
    }

    /// An address that a relay gave. The token must not be sent in the clear on its word.
    fn vet(&self, url: &str) -> Result<RelayUrl, Error> {
        let url = RelayUrl::parse(url).map_err(|error| Error::protocol(error.message))?;
        if self.relays[self.relay].secure && !url.secure {
            let why = format!(
                "the relay redirects to {url}, which has no TLS; its operator must fix its public URL"
            );
            return Err(Error::protocol(why));
        }
        Ok(url)
    }

    /// Takes the present node's list, which leaves that node itself out.
    pub(super) fn learn(&mut self, nodes: &[String]) {
        let others = nodes.iter().take(MOST_NODES).filter_map(|url| self.vet(url).ok());
        self.nodes = others.chain([self.current.clone()]).collect();
    }

    pub(super) fn redirect(&mut self, url: &str, hint: Option<String>) -> Result<(), Error> {
        self.redirects += 1;
        if self.redirects > MOST_REDIRECTS {
            return Err(Error::new(
                ErrorCode::Unavailable,
                "the cluster's relays keep sending the client on",
            ));
        }
        self.current = self.vet(url)?;
        self.hint = hint.map(|hint| (self.current.clone(), hint));
        Ok(())
    }

    pub(super) fn hint(&self) -> Option<String> {
        self.hint.as_ref().filter(|(url, _)| *url == self.current).map(|(_, hint)| hint.clone())
    }

    /// The relay that was dialled is the one to come back to.
    pub(super) fn settle(&mut self) {
        self.home = self.current.clone();
    }

    /// The request that was being sent round has its answer.
    pub(super) fn arrive(&mut self) {
        self.settle();
        (self.hint, self.redirects) = (None, 0);
    }

    /// Chooses where to try next, and says whether there was a cluster to choose from. Every other try
    /// is at home, which needs nobody's help to find the room.
    pub(super) fn fall_back(
        &mut self,
        failures: u32,
        home_is_stopping: bool,
        random: usize,
    ) -> bool {
        if failures == 0 {
            self.next_node = random;
        }
        self.redirects = 0;
        let named = Some(&self.relays[self.relay]).filter(|named| !self.nodes.contains(named));
        let others: Vec<_> =
            self.nodes.iter().chain(named).filter(|&url| *url != self.home).collect();
        let goes_home =
            if home_is_stopping { failures % 3 == 2 } else { failures.is_multiple_of(2) };
        self.current = if others.is_empty() || goes_home {
            self.home.clone()
        } else {
            self.next_node = self.next_node.wrapping_add(1);
            others[self.next_node % others.len()].clone()
        };
        !others.is_empty()
    }
}
