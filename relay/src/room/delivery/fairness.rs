//! Whose messages go when too much waits for a seat.
//!
//! Senders are weighed by address first, so that many seats earn no larger share than one. On
//! loopback, which stands for no address, each actor is weighed alone.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use roomwire_protocol::ActorId;

use crate::connection::Origin;

/// How many bytes wait from each sender.
#[derive(Default)]
pub(super) struct Amounts(BTreeMap<ActorId, usize>);

/// The senders at one address, the heaviest first.
#[derive(Default)]
struct Address {
    total: usize,
    actors: Vec<(ActorId, usize)>,
}

impl Amounts {
    pub(super) fn add(&mut self, sender: ActorId, bytes: usize) {
        *self.0.entry(sender).or_default() += bytes;
    }

    /// The heaviest first.
    fn by_address(&self, origin_of: impl Fn(ActorId) -> Origin) -> Vec<Address> {
        let mut addresses = BTreeMap::<_, Address>::new();
        for (&actor, &bytes) in &self.0 {
            let origin = origin_of(actor);
            let key = (origin, (origin == Origin::Local).then_some(actor));
            let address = addresses.entry(key).or_default();
            address.total += bytes;
            address.actors.push((actor, bytes));
        }
        let mut addresses: Vec<_> = addresses.into_values().collect();
        addresses.sort_by_key(|address| Reverse(address.total));
        for address in &mut addresses {
            address.actors.sort_by_key(|&(_, bytes)| Reverse(bytes));
        }
        addresses
    }

    /// How many bytes to drop of each sender, so that at most `limit` is left.
    ///
    /// Only an address with more than an even share of the limit loses any. It aims a quarter below
    /// the limit, so that the next message does not call for another search.
    pub(super) fn cuts(
        &self,
        limit: usize,
        origin_of: impl Fn(ActorId) -> Origin,
    ) -> BTreeMap<ActorId, usize> {
        let addresses = self.by_address(origin_of);
        let share = limit / addresses.len().max(1);
        let mut excess = self.0.values().sum::<usize>().saturating_sub(limit / 4 * 3);
        let mut cuts = BTreeMap::new();
        for address in addresses.iter().take_while(|address| address.total > share) {
            let mut owed = excess.min(address.total - share / 2);
            excess -= owed;
            for &(actor, bytes) in &address.actors {
                if owed == 0 {
                    break;
                }
                cuts.insert(actor, bytes.min(owed));
                owed -= bytes.min(owed);
            }
        }
        cuts
    }

    /// The heaviest senders at the heaviest address, which between them have at least half of what
    /// that address has waiting. Also returns the address's total.
    pub(super) fn heaviest(&self, origin_of: impl Fn(ActorId) -> Origin) -> (Vec<ActorId>, usize) {
        let address = self.by_address(origin_of).into_iter().next().unwrap_or_default();
        let mut actors = Vec::new();
        let mut taken = 0;
        for (actor, bytes) in address.actors {
            if 2 * taken < address.total {
                actors.push(actor);
                taken += bytes;
            }
        }
        (actors, address.total)
    }
}
