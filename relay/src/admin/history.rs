//! The last minutes of the relay's totals, so that a chart is full as soon as it is opened.

use std::collections::VecDeque;
use std::time::Duration;

use parking_lot::Mutex;
use serde::Serialize;
use tokio::time::{MissedTickBehavior, interval};

use crate::hub::Hub;
use crate::{Traffic, Usage};

const STEP: Duration = Duration::from_secs(1);
const STEPS: usize = 300;

struct Sample {
    uptime: Duration,
    usage: Usage,
    traffic: Traffic,
}

#[derive(Default)]
pub(super) struct History(Mutex<VecDeque<Sample>>);

/// One value for each step, the oldest first. Messages and bytes are per second.
#[derive(Serialize)]
pub(super) struct TrafficRates {
    uptime_s: Vec<u64>,
    actors: Vec<u64>,
    connections: Vec<u64>,
    messages_in: Vec<u64>,
    messages_out: Vec<u64>,
    bytes_in: Vec<u64>,
    bytes_out: Vec<u64>,
}

impl History {
    pub(super) async fn record_forever(&self, hub: &Hub) {
        let mut steps = interval(STEP);
        steps.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            steps.tick().await;
            let uptime = hub.now().since_start();
            let usage = hub.usage();
            let traffic = hub.traffic();
            self.record(Sample { uptime, usage, traffic });
        }
    }

    fn record(&self, sample: Sample) {
        let mut samples = self.0.lock();
        if samples.len() > STEPS {
            samples.pop_front();
        }
        samples.push_back(sample);
    }

    pub(super) fn rates(&self) -> TrafficRates {
        let samples = self.0.lock();
        let level = |pick: fn(&Sample) -> u64| samples.iter().skip(1).map(pick).collect();
        let rate = |pick: fn(&Traffic) -> u64| {
            let rate = |(before, after): (&Sample, &Sample)| {
                let growth = pick(&after.traffic) - pick(&before.traffic);
                (growth as f64 / (after.uptime - before.uptime).as_secs_f64()).round() as u64
            };
            samples.iter().zip(samples.iter().skip(1)).map(rate).collect()
        };
        TrafficRates {
            uptime_s: level(|sample| sample.uptime.as_secs()),
            actors: level(|sample| sample.usage.actors as u64),
            connections: level(|sample| sample.usage.connections as u64),
            messages_in: rate(|traffic| traffic.messages_in),
            messages_out: rate(|traffic| traffic.messages_out),
            bytes_in: rate(|traffic| traffic.bytes_in),
            bytes_out: rate(|traffic| traffic.bytes_out),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_keeps_the_newest_steps_and_a_late_step_is_no_spike() {
        let history = History::default();
        for second in (0..1000).filter(|&second| second != 998) {
            let traffic = Traffic { bytes_in: 50 * second, ..Traffic::default() };
            let uptime = Duration::from_secs(second);
            history.record(Sample { uptime, usage: Usage::default(), traffic });
        }
        let rates = history.rates();
        assert_eq!(rates.bytes_in, [50; STEPS]);
        assert_eq!(rates.uptime_s[STEPS - 2..], [997, 999]);
    }
}
