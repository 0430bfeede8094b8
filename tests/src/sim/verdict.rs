//! The checks that need the whole history: exactly once, in one order, with nothing missing.

use std::collections::{BTreeMap, BTreeSet};

use roomwire::Target;

use super::history::{History, KEPT, MOVEMENT, Outcome, Stay, StayId};

impl History {
    pub(super) fn check_deliveries(&mut self) {
        let lists = self.stays.iter().flat_map(|stay| [&stay.received, &stay.replayed]);
        let places: Vec<_> = lists.clone().map(|list| self.check_received(list)).collect();
        for (index, list) in lists.enumerate() {
            for other in &places[..index] {
                let order = list.iter().filter_map(|&number| other[number]);
                assert!(order.is_sorted(), "two actors saw the room's events in different orders");
            }
        }
        let mut owed = 0;
        for (index, stay) in self.stays.iter().enumerate() {
            let got: BTreeSet<_> = stay.received.iter().chain(&stay.replayed).copied().collect();
            assert_eq!(got.len(), stay.received.len() + stay.replayed.len(), "an event came twice");
            owed += self.check_nothing_missing(StayId(index), stay, &got);
            for term in stay.by_role.chunk_by(|a, b| a.1 == b.1) {
                let for_master =
                    term.iter().map(|it| it.0).filter(|&it| self.sent[it].is_for_master);
                self.check_received(&for_master.collect::<Vec<_>>());
            }
        }
        let kept: u64 =
            self.stays.iter().filter(|it| it.survived).map(|it| self.check_seat(it)).sum();
        let for_master = self.check_a_master_had_each();
        self.coverage.add("deliveries checked", owed);
        self.coverage.add("deliveries across a gap", kept);
        self.coverage.add("deliveries to a master", for_master);
    }

    /// Beside greedy company, no game loses an event of another.
    pub(super) fn check_fairness(&self) {
        for stay in self.stays.iter().filter(|_| self.has_company) {
            let is_honest =
                |actor| self.stays.iter().any(|it| (it.room, it.actor) == (stay.room, actor));
            assert!(
                !stay.lost.keys().any(|&actor| is_honest(actor)),
                "an honest actor's events were lost: {:?}",
                stay.lost
            );
        }
    }

    /// Checks that a seat which lasted got every uncached event for it, over all of its resyncs and
    /// clients, or was told whose it lost and how many. Returns how many came across a gap.
    fn check_seat(&self, last: &Stay) -> u64 {
        let stays =
            || self.stays.iter().filter(|it| (it.room, it.actor) == (last.room, last.actor));
        let since = stays().map(|stay| stay.since).min().expect("it has a stay");
        let got: BTreeSet<_> = stays().flat_map(|stay| &stay.received).collect();
        let mut missing = BTreeMap::<_, u64>::new();
        let mut kept = 0;
        for (number, sent) in self.sent.iter().enumerate() {
            let Some(sender) = sent.stay.map(|sender| &self.stays[sender.0]) else { continue };
            let is_for_it = match &sent.target {
                Target::All => true,
                Target::Others => sender.actor != last.actor,
                Target::Actors(actors) => actors.contains(&last.actor),
                _ => false,
            };
            let was_applied = sent.outcome == Outcome::Done && sender.room == last.room;
            if !is_for_it || !was_applied || sent.is_cached || sent.tick < since {
                continue;
            }
            if got.contains(&number) {
                kept += u64::from(sent.tick < last.whole_since);
            } else {
                *missing.entry(sender.actor).or_default() += 1;
            }
        }
        for (sender, missing) in missing {
            let told: u64 = stays().filter_map(|stay| stay.lost.get(&sender)).sum();
            assert!(
                missing <= told,
                "actor {} lacks {missing} events of {sender}, and was told of {told}",
                last.actor
            );
        }
        kept
    }

    /// Checks that some master got each event for the master, in a room that lasted and had the
    /// space. Returns how many that is.
    fn check_a_master_had_each(&self) -> u64 {
        if !self.masters_get_all {
            return 0;
        }
        let got: BTreeSet<_> =
            self.stays.iter().flat_map(|it| &it.by_role).map(|it| it.0).collect();
        let mut owed = 0;
        for (number, sent) in self.sent.iter().enumerate() {
            let Some(sender) = sent.stay.map(|sender| &self.stays[sender.0]) else { continue };
            let has_lasted = self.stays.iter().any(|it| it.survived && it.room == sender.room);
            if sent.is_for_master && sent.outcome == Outcome::Done && has_lasted {
                assert!(got.contains(&number), "event {number} never reached a master: {sent:?}");
                owed += 1;
            }
        }
        owed
    }

    /// Checks that nothing came twice, out of its sender's order or despite being refused.
    /// Returns each event's place in the list.
    fn check_received(&self, received: &[usize]) -> Vec<Option<usize>> {
        let mut places = vec![None; self.sent.len()];
        let mut newest = BTreeMap::new();
        for (place, &number) in received.iter().enumerate() {
            let sent = &self.sent[number];
            assert!(places[number].replace(place).is_none(), "event {number} came twice");
            assert!(
                newest.insert(sent.player, number) < Some(number),
                "event {number} came out of order"
            );
            assert_ne!(sent.outcome, Outcome::Refused, "event {number} was refused, and came");
        }
        places
    }

    /// Checks that the stay got every event that it is owed, and returns how many that is.
    fn check_nothing_missing(&self, id: StayId, stay: &Stay, got: &BTreeSet<usize>) -> u64 {
        let newest: BTreeMap<_, _> =
            got.iter().map(|&number| (self.sent[number].stay, number)).collect();
        let mut owed = 0;
        for (number, sent) in self.sent.iter().enumerate() {
            let Some(sender) = sent.stay.map(|sender| &self.stays[sender.0]) else { continue };
            let was_seated = sent.tick >= stay.whole_since;
            let is_for_it = match &sent.target {
                Target::All => true,
                Target::Others => {
                    sender.actor != stay.actor || (sent.stay != Some(id) && sent.code == KEPT)
                }
                Target::Actors(actors) => was_seated && actors.contains(&stay.actor),
                _ => false,
            };
            // A stay that ended is owed only what lies before something that it did get.
            let got_that_far =
                stay.survived || newest.get(&sent.stay).is_some_and(|&newest| newest > number);
            let was_applied =
                sent.outcome == Outcome::Done && sent.code != MOVEMENT && sender.room == stay.room;
            if was_applied && is_for_it && got_that_far && (was_seated || sent.code == KEPT) {
                assert!(got.contains(&number), "event {number} never reached {id:?}: {sent:?}");
                owed += 1;
            }
        }
        owed
    }
}
