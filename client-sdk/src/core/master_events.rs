//! Events and calls for the master, from their arrival to the end of the `update()` that returns them.
//!
//! The relay gives those that a master has not acknowledged to its successor. So that no two games
//! act on one, this client withholds those that it knows will go that way.

use crate::Event;

#[derive(Default)]
pub(super) struct MasterEvents {
    /// Those among this update's events: each one's place, and the master's epoch that it came in.
    arrived: Vec<(usize, u64)>,
    /// Those that came while the client was giving the role up, in case it keeps it after all.
    withheld: Vec<(Event, u64)>,
}

impl MasterEvents {
    /// Marks the event at this place in the update's list as one for the master.
    pub(super) fn mark(&mut self, place: usize, epoch: u64) {
        self.arrived.push((place, epoch));
    }

    pub(super) fn is_withholding(&self) -> bool {
        !self.withheld.is_empty()
    }

    /// Leaves only those in `events` that the game should act on. `epoch` is the master's, if the
    /// client still has its seat, and `is_giving_up` is whether it has asked to give up the role.
    pub(super) fn filter(
        &mut self,
        events: &mut Vec<Event>,
        epoch: Option<u64>,
        is_giving_up: bool,
    ) {
        let is_current = |came_in: u64| Some(came_in) == epoch;
        self.withheld.retain(|&(_, came_in)| is_current(came_in));
        let mut arrived = std::mem::take(&mut self.arrived).into_iter().peekable();
        let is_settled = !is_giving_up && arrived.clone().all(|(_, came_in)| is_current(came_in));
        if is_settled && self.withheld.is_empty() {
            return;
        }
        let all = std::mem::take(events);
        if !is_giving_up {
            events.extend(self.withheld.drain(..).map(|(event, _)| event));
        }
        for (index, event) in all.into_iter().enumerate() {
            match arrived.next_if(|&(place, _)| place == index) {
                Some((_, came_in)) if !is_current(came_in) => {}
                Some((_, came_in)) if is_giving_up => self.withheld.push((event, came_in)),
                _ => events.push(event),
            }
        }
    }
}
