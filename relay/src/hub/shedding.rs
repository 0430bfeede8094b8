//! Brings the data that waits for readers back within the memory budget, at its largest holder's cost.
//!
//! Such data can be the fault of whoever sent it, or of whoever has not read it. Each address is
//! weighed on both sides, over all rooms.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use roomwire_protocol::{ActorId, Moment};
use uuid::Uuid;

use super::{HostedRoom, Hub};
use crate::connection::Origin;
use crate::room::{Holding, Input, Reply, Side};

/// What one address has on one side.
#[derive(Default)]
struct Holder {
    weight: usize,
    holdings: Vec<(Arc<HostedRoom>, Holding)>,
}

impl Hub {
    /// Sheds waiting data if there is too much. No room's lock may be held.
    pub(super) fn shed_if_overrun(&self, now: Moment) {
        if !self.budget.is_overrun() {
            return;
        }
        // Other threads wait here, and so add no more meanwhile.
        let _turn = self.shedding.lock();
        if self.budget.is_overrun() {
            tracing::warn!("memory is short; shedding what waits, from the address that has most");
            while !self.budget.is_relieved() && self.shed_from_heaviest(now) {}
        }
    }

    /// Halves what the heaviest holders have. Returns whether that dropped anything.
    fn shed_from_heaviest(&self, now: Moment) -> bool {
        // The weight of the heaviest that had anything to drop, or zero.
        let mut most = 0;
        for Holder { weight, holdings } in self.holders() {
            // Half of the heaviest is left, and may be more than this holder has. Weigh again.
            if weight <= most / 2 {
                break;
            }
            let largest = holdings.iter().map(|(_, it)| it.bytes).max().unwrap_or(0);
            for (room, holding) in holdings.iter().filter(|(_, it)| it.bytes > largest / 4) {
                let outcome = room.handle(now, Input::Shed(holding));
                if outcome.is_some_and(|it| matches!(it.result, Ok(Reply::Shed(true)))) {
                    most = most.max(weight);
                }
                if self.budget.is_relieved() {
                    return true;
                }
            }
        }
        most > 0
    }

    /// The heaviest first.
    fn holders(&self) -> Vec<Holder> {
        let mut rooms = self.directory.all();
        rooms.sort_by_key(|room| room.identity.id);
        // Loopback stands for no address, so there each seat is weighed alone.
        let mut holders = BTreeMap::<(Side, Origin, Option<(Uuid, ActorId)>), Holder>::new();
        for room in rooms {
            for holding in room.inspect(|room| room.holdings()).unwrap_or_default() {
                let Holding { side, origin, actor, weight, .. } = holding;
                let seat = (origin == Origin::Local).then_some((room.identity.id, actor));
                let holder = holders.entry((side, origin, seat)).or_default();
                holder.weight += weight;
                holder.holdings.push((Arc::clone(&room), holding));
            }
        }
        let mut holders: Vec<_> = holders.into_values().collect();
        holders.sort_by_key(|holder| Reverse(holder.weight));
        holders
    }
}
