//! Keeps unreliable events in order, and counts those that went missing.

use std::collections::BTreeMap;

use crate::{ActorId, Stats};

/// How many codes are tracked for one sender. Past it they share one mark, which is only stricter.
const CODES: usize = 256;

#[derive(Default)]
struct Sender {
    newest: BTreeMap<u16, u32>,
    floor: u32,
}

#[derive(Default)]
pub(super) struct Freshness {
    senders: BTreeMap<ActorId, Sender>,
    arrived: u64,
    lost: u64,
}

impl Freshness {
    /// Whether an event is newer than every other of its sender and code.
    pub(super) fn admit(
        &mut self,
        sender: Option<ActorId>,
        code: u16,
        sequence: u32,
        stats: &mut Stats,
    ) -> bool {
        let Some(sender) = sender else {
            self.arrived += 1;
            return false;
        };
        let sender = self.senders.entry(sender).or_default();
        if sender.newest.len() > CODES {
            sender.floor = std::mem::take(&mut sender.newest).into_values().max().unwrap_or(0);
        }
        let newest = sender.newest.entry(code).or_insert(sender.floor);
        let (is_duplicate, is_stale) = (sequence == *newest, sequence < *newest);
        stats.duplicates += u64::from(is_duplicate);
        stats.out_of_order += u64::from(is_stale);
        self.arrived += u64::from(!is_duplicate);
        *newest = sequence.max(*newest);
        !is_duplicate && !is_stale
    }

    /// Counts an unreliable message that is kept in order by other means.
    pub(super) fn count_arrival(&mut self) {
        self.arrived += 1;
    }

    pub(super) fn keep_only(&mut self, is_seated: impl Fn(ActorId) -> bool) {
        self.senders.retain(|&actor, _| is_seated(actor));
    }

    /// Gaps in a sender's sequence are no measure of loss, as it may have addressed others. The
    /// relay says how many it had for this client.
    pub(super) fn settle(&mut self, offered: u64) {
        self.lost = offered.saturating_sub(self.arrived);
    }

    pub(super) fn lost(&self) -> u64 {
        self.lost
    }
}
