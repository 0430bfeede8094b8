//! A short form for what busy rooms add to their logs most: events for everyone but their senders.

use std::collections::BTreeMap;
use std::net::IpAddr;

use bytes::Bytes;
use roomwire_protocol::ActorId;
use serde::{Deserialize, Serialize};

use super::record::{Entry, Kind, Log};
use super::{Unreadable, damaged};

/// The newest entries of a [`Log`], with no gap between them.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Broadcasts {
    pub(crate) head: u64,
    /// Each entry is for all of these but its sender.
    pub(crate) actors: Vec<ActorId>,
    /// Each entry's sender, and how many messages and bytes it has.
    pub(crate) entries: Vec<(ActorId, u16, usize)>,
    pub(crate) bytes: Bytes,
    pub(crate) addresses: BTreeMap<ActorId, IpAddr>,
    /// Each stands for a [`Change::Applied`](super::Change::Applied).
    #[serde(default)]
    pub(crate) applied: Vec<(ActorId, u64)>,
}

impl Broadcasts {
    pub(super) fn to_log(&self) -> Result<Log, Unreadable> {
        let &Self { head, ref actors, ref entries, .. } = self;
        let (bytes, addresses) = (self.bytes.clone(), self.addresses.clone());
        let first = head.checked_sub(entries.len() as u64);
        let positions = (first.ok_or_else(|| damaged("its log does not add up"))?..head).collect();
        let mut log = Log { head, positions, bytes, addresses, ..Log::default() };
        let mut audiences = BTreeMap::new();
        for &(sender, messages, len) in entries {
            let audience = *audiences.entry(sender).or_insert_with(|| {
                log.audiences.push(actors.iter().copied().filter(|&it| it != sender).collect());
                log.audiences.len() - 1
            });
            log.entries.push(Entry(Kind::Event, sender, audience, messages, len));
        }
        Ok(log)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stored(head: u8) -> Broadcasts {
        let fields: [&[u8]; 5] = [
            &[0x95, head],
            &[0x93, 1, 2, 3],
            &[0x92, 0x93, 2, 1, 1, 0x93, 9, 2, 2],
            &[0xc4, 3, b'a', b'b', b'c'],
            &[0x80],
        ];
        rmp_serde::from_slice(&fields.concat()).unwrap()
    }

    #[test]
    fn the_stored_form_gives_each_entry_its_position_and_audience() {
        let log = stored(7).to_log().unwrap();
        let entries = log.iter().map(|entry| {
            let (position, &Entry(_, sender, audience, messages, _), bytes) = entry.unwrap();
            let actors: Vec<_> = log.audiences[audience].iter().map(|actor| actor.0).collect();
            (position, sender.0, actors, messages, bytes)
        });
        let wanted = [(5, 2, vec![1, 3], 1, &b"a"[..]), (6, 9, vec![1, 2, 3], 2, b"bc")];
        assert_eq!(entries.collect::<Vec<_>>(), wanted);
    }

    #[test]
    fn the_stored_form_may_end_with_counts() {
        let stored = [0x96, 7, 0x90, 0x90, 0xc4, 0, 0x80, 0x91, 0x92, 2, 5];
        assert_eq!(
            rmp_serde::from_slice::<Broadcasts>(&stored).unwrap().applied,
            [(ActorId(2), 5)]
        );
    }

    #[test]
    fn it_saves_a_fifth_of_a_round_of_eight_small_events() {
        let actors: Vec<_> = (1..=8).map(ActorId).collect();
        let entries = actors.iter().map(|&sender| (sender, 1, 56)).collect();
        let bytes = vec![0; 8 * 56].into();
        let round = Broadcasts { head: 100_000, actors, entries, bytes, ..Broadcasts::default() };
        let short = rmp_serde::to_vec(&round).unwrap().len();
        let long = rmp_serde::to_vec(&round.to_log().unwrap()).unwrap().len();
        assert!(5 * short < 4 * long, "{short} and {long} bytes");
    }

    #[test]
    fn more_entries_than_the_log_has_had_are_damage() {
        assert!(stored(1).to_log().is_err());
    }
}
