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
    /// The node that the last redirect named, and the hint to put in the join there.
    hint: Option<(RelayUrl, String)>,
    redirects: u32,
    next_node: usize,
}

impl Route {
    /// `relays` must not be empty.
    pub(super) fn new(relays: Vec<RelayUrl>) -> Self {
        let home = relays[0].clone();
        let current = relays[0].clone();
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
        self.home = self.relays[relay].clone();
        self.current = self.relays[relay].clone();
        self.relay = relay;
        self.nodes = Vec::new();
        self.hint = None;
        self.redirects = 0;
    }

    /// Reads an address that a relay gave. It must have TLS if the game's own address has, or the
    /// token would be sent in the clear.
    fn parse_from_relay(&self, url: &str) -> Result<RelayUrl, Error> {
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
        let others =
            nodes.iter().take(MOST_NODES).filter_map(|url| self.parse_from_relay(url).ok());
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
        self.current = self.parse_from_relay(url)?;
        self.hint = hint.map(|hint| (self.current.clone(), hint));
        Ok(())
    }

    pub(super) fn hint(&self) -> Option<String> {
        self.hint.as_ref().filter(|(url, _)| *url == self.current).map(|(_, hint)| hint.clone())
    }

    /// The relay that was dialled is the one to come back to.
    pub(super) fn make_home(&mut self) {
        self.home = self.current.clone();
    }

    /// The join or resume has its answer, so no more redirects follow.
    pub(super) fn end_redirects(&mut self) {
        self.make_home();
        self.hint = None;
        self.redirects = 0;
    }

    /// Chooses where to try next, and says whether there was a cluster to choose from. Every other try
    /// is at the home node, which can find the room even if the cluster's directory is down.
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
