//! Keeps unreliable events in order, and counts the unreliable messages that went missing.

use std::collections::BTreeMap;

use roomwire_protocol::{Novelty, ReplayWindow};

use crate::{ActorId, Stats};

/// How many codes are tracked for one sender. Past it they all start again from the highest
/// sequence seen, which can only drop more late events, never fewer.
const CODES: usize = 256;

#[derive(Default)]
struct Sender {
    newest: BTreeMap<u16, u32>,
    floor: u32,
}

/// The messages that the present link's datagrams have carried.
#[derive(Default)]
struct DatagramCounts {
    replay_window: ReplayWindow,
    arrived: u64,
    /// How many should have come by now.
    due: u64,
    /// How many the last pong counted. It may have overtaken some, so they are due at the next.
    announced: u64,
}

#[derive(Default)]
pub(super) struct UnreliableTracker {
    senders: BTreeMap<ActorId, Sender>,
    datagrams: DatagramCounts,
    /// The messages that came by WebSocket, or by datagram on an earlier link.
    arrived: u64,
    lost: u64,
}

impl UnreliableTracker {
    /// Whether an event is newer than every other of its sender and code.
    pub(super) fn admit(
        &mut self,
        sender: ActorId,
        code: u16,
        sequence: u32,
        stats: &mut Stats,
    ) -> bool {
        let sender = self.senders.entry(sender).or_default();
        if sender.newest.len() > CODES {
            sender.floor = std::mem::take(&mut sender.newest).into_values().max().unwrap_or(0);
        }
        let newest = sender.newest.entry(code).or_insert(sender.floor);
        let is_duplicate = sequence == *newest;
        let is_stale = sequence < *newest;
        stats.duplicates += u64::from(is_duplicate);
        stats.out_of_order += u64::from(is_stale);
        *newest = sequence.max(*newest);
        !is_duplicate && !is_stale
    }

    /// Counts an unreliable message that came by WebSocket.
    pub(super) fn count_arrival(&mut self) {
        self.arrived += 1;
    }

    /// Counts a datagram of `count` messages, if it is new.
    pub(super) fn count_datagram(&mut self, first: u64, count: u64) -> Novelty {
        let novelty = self.datagrams.replay_window.note(first);
        if novelty == Novelty::New {
            self.datagrams.arrived += count;
            self.datagrams.due = self.datagrams.due.max(first + count);
        }
        novelty
    }

    /// The relay counts a link's datagrams apart only for as long as the link lasts.
    pub(super) fn forget_link(&mut self) {
        self.lost = self.lost();
        self.arrived += std::mem::take(&mut self.datagrams).arrived;
    }

    pub(super) fn retain_senders(&mut self, is_seated: impl Fn(ActorId) -> bool) {
        self.senders.retain(|&actor, _| is_seated(actor));
    }

    /// Gaps in a sender's sequence are no measure of loss, as it may have addressed others. The
    /// relay says how many it had for this client, and how many of those it sent by datagram.
    pub(super) fn count_lost(&mut self, offered: u64, by_datagram: u64) {
        self.lost = offered.saturating_sub(by_datagram + self.arrived);
        let due = std::mem::replace(&mut self.datagrams.announced, by_datagram);
        self.datagrams.due = self.datagrams.due.max(due);
    }

    pub(super) fn lost(&self) -> u64 {
        self.lost + self.datagrams.due.saturating_sub(self.datagrams.arrived)
    }
}
