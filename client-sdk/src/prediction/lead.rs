//! How far ahead of the host a client runs, so that its inputs are there just in time.

use std::collections::VecDeque;
use std::time::Duration;

/// How many of the host's reports the lead is judged from: four seconds' worth by default.
const WINDOW: usize = 120;

/// With the way back added, a longer lead would be more than a client predicts.
const MOST: Duration = Duration::from_millis(600);

/// The most that is added for inputs that are slower than those seen so far.
const MOST_MARGIN: Duration = Duration::from_millis(50);

/// A lead that is short by more than this is made up at once: until then every input is late.
const JUMP: Duration = Duration::from_millis(150);

/// The least and the most that the clock runs fast or slow while it is off.
const LEAST_DRIFT: f64 = 0.01;
const MOST_DRIFT: f64 = 0.2;

#[derive(Default)]
pub(super) struct Lead {
    needs: VecDeque<Duration>,
    target: Duration,
    lead: Duration,
}

impl Lead {
    pub(super) fn get(&self) -> Duration {
        self.lead
    }

    /// Forgets the delays measured to the old host. A client that is now the host needs no lead at
    /// all.
    pub(super) fn change_host(&mut self, is_host: bool) {
        self.needs.clear();
        if is_host {
            self.target = Duration::ZERO;
        }
    }

    /// Until the host reports, supposes that inputs take as long as a snapshot did, and a bit.
    pub(super) fn guess(&mut self, snapshot_age: Duration) {
        if self.needs.is_empty() {
            self.observe(snapshot_age + MOST_MARGIN);
            if self.lead.is_zero() {
                self.lead = self.target;
            }
        }
    }

    /// Notes the lead that an input needed. The slowest twentieth are stalls, and do not count.
    pub(super) fn observe(&mut self, need: Duration) {
        if self.needs.len() == WINDOW {
            self.needs.pop_front();
        }
        self.needs.push_back(need.min(MOST));
        let mut sorted = Vec::from(self.needs.clone());
        sorted.sort_unstable();
        let usual = sorted[sorted.len() / 2];
        let slow = sorted[sorted.len() * 95 / 100];
        self.target = (slow + (slow - usual).min(MOST_MARGIN)).min(MOST);
    }

    /// Moves towards the target by running fast or slow. The clock never runs backwards.
    pub(super) fn advance(&mut self, elapsed: Duration) {
        let error = self.lead.abs_diff(self.target);
        let is_short = self.lead < self.target;
        // Being late costs corrections, and being early only a little delay.
        let urgency = if is_short { 4.0 } else { 0.5 };
        let drift = (error.as_secs_f64() * urgency).clamp(LEAST_DRIFT, MOST_DRIFT);
        let step = if is_short && error > JUMP { error } else { elapsed.mul_f64(drift).min(error) };
        self.lead = if is_short { self.lead + step } else { self.lead - step };
    }
}
