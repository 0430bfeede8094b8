//! The seats of an address that has many in one room.
//!
//! A sender is charged for each copy that the room sends, and slowed when those are too many. So that
//! nobody can slow others just by holding seats, only the first few at another address are charged
//! for. The rest are written to at a rate of their own.

use std::collections::BTreeMap;
use std::time::Duration;

use roomwire_protocol::{Bucket, Moment};

use crate::connection::Origin;

/// How many connections at one address are no crowd.
const FEW: usize = 8;

const BURST: Duration = Duration::from_millis(250);

pub(super) struct Crowds {
    bytes_per_second: f64,
    allowances: BTreeMap<Origin, Bucket>,
}

impl Crowds {
    pub(super) fn new(bytes_per_second: f64) -> Self {
        Self { bytes_per_second, allowances: BTreeMap::new() }
    }

    /// Takes every connection's address, and notes beside each whether it is one of a crowd.
    pub(super) fn recount<'a>(
        &mut self,
        now: Moment,
        links: impl Iterator<Item = (Origin, &'a mut bool)>,
    ) {
        let mut counts = BTreeMap::<_, usize>::new();
        for (origin, is_in_crowd) in links.filter(|(origin, _)| *origin != Origin::Local) {
            let count = counts.entry(origin).or_default();
            *count += 1;
            *is_in_crowd = *count > FEW;
            if *is_in_crowd {
                self.allowances
                    .entry(origin)
                    .or_insert_with(|| Bucket::new(now, self.bytes_per_second, BURST));
            }
        }
        self.allowances.retain(|origin, _| counts.get(origin).is_some_and(|&count| count > FEW));
    }

    /// What the crowd at this address may be sent.
    pub(super) fn allowance(&mut self, origin: Origin) -> Option<&mut Bucket> {
        self.allowances.get_mut(&origin)
    }
}
