//! The checks that need the whole history: exactly once, in one order, with nothing missing.

use std::collections::BTreeMap;

use roomwire::Target;

use super::history::{History, KEPT, MOVEMENT, Outcome, Stay, StayId};

impl History {
    pub(super) fn check_deliveries(&mut self) {
        let places: Vec<_> = self.stays.iter().map(|stay| self.check_received(stay)).collect();
        let mut owed = 0;
        for (index, stay) in self.stays.iter().enumerate() {
            owed += self.check_nothing_missing(StayId(index), stay, &places[index]);
            for other in &places[..index] {
                let order = stay.received.iter().filter_map(|&number| other[number]);
                assert!(order.is_sorted(), "two actors saw the room's events in different orders");
            }
        }
        self.coverage.add("deliveries checked", owed);
    }

    /// Checks that nothing came twice, out of its sender's order or despite being refused.
    /// Returns each event's place in what the stay received.
    fn check_received(&self, stay: &Stay) -> Vec<Option<usize>> {
        let (mut places, mut newest) = (vec![None; self.sent.len()], BTreeMap::new());
        for (place, &number) in stay.received.iter().enumerate() {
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
    fn check_nothing_missing(&self, id: StayId, stay: &Stay, places: &[Option<usize>]) -> u64 {
        let newest: BTreeMap<_, _> =
            stay.received.iter().map(|&number| (self.sent[number].stay, number)).collect();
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
                assert!(places[number].is_some(), "event {number} never reached {id:?}: {sent:?}");
                owed += 1;
            }
        }
        owed
    }
}
