//! Interest groups: which of a room's narrower streams an actor hears.

use std::collections::BTreeMap;

use roomwire_protocol::{ActorId, Error, Group};

use super::Room;

/// One actor's subscriptions, sorted. Each has the newest cache id from before it began, so that a
/// resync does not replay what the actor was never meant to hear.
#[derive(Clone, Debug, Default)]
pub(super) struct Groups(pub(super) Vec<(Group, u64)>);

impl Groups {
    /// These and `more`, for a client that starts from nothing and is owed their whole cache.
    pub(super) fn for_arrival(&self, more: &[Group]) -> Self {
        let all: Vec<_> = self.iter().chain(more.iter().copied()).collect();
        Self::default().changed(&all, &[], 0)
    }

    fn changed(&self, add: &[Group], remove: &[Group], cache_top: u64) -> Self {
        let mut groups: BTreeMap<_, _> = self.0.iter().copied().collect();
        for group in remove {
            groups.remove(group);
        }
        for &group in add {
            groups.entry(group).or_insert(cache_top);
        }
        Self(groups.into_iter().collect())
    }

    /// The newest cache id from before the subscription, if there is one.
    pub(super) fn since(&self, group: Group) -> Option<u64> {
        self.0.binary_search_by_key(&group, |&(group, _)| group).ok().map(|index| self.0[index].1)
    }

    pub(super) fn contains(&self, group: Group) -> bool {
        self.since(group).is_some()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = Group> {
        self.0.iter().map(|&(group, _)| group)
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }
}

impl Room {
    pub(super) fn subscribe(
        &mut self,
        actor: ActorId,
        add: &[Group],
        remove: &[Group],
    ) -> Result<(), Error> {
        let groups = self.seats[actor].groups.changed(add, remove, self.cache.top());
        self.limits.client.check_groups(groups.len())?;
        let before = std::mem::replace(&mut self.seats[actor].groups, groups);
        self.seats.recount();
        self.change_view(actor, &before);
        Ok(())
    }
}
