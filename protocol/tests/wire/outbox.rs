//! The outbox, against a model that keeps one plain list and recounts it every time.

use std::time::Duration;

use bytes::Bytes;
use proptest::collection::vec;
use proptest::prelude::*;
use roomwire_protocol::{ENTRY_OVERHEAD, ErrorCode, Moment, Next, Outbox};

use crate::strategies::seeded;

const STALE: Duration = Duration::from_secs(2);

#[derive(Clone, Debug)]
enum Step {
    Push(usize),
    PushUnreliable(usize),
    Send,
    /// These two count from the last acknowledgement.
    Acknowledge(i64),
    Rewind(i64),
    Restart(u64),
    DropUnreliable,
    Wait(u64),
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        8 => (0..40usize).prop_map(Step::Push),
        6 => (0..40usize).prop_map(Step::PushUnreliable),
        12 => Just(Step::Send),
        3 => (-1..5i64).prop_map(Step::Acknowledge),
        3 => (-1..4i64).prop_map(Step::Rewind),
        1 => (0..20u64).prop_map(Step::Restart),
        1 => Just(Step::DropUnreliable),
        2 => (0..3u64).prop_map(Step::Wait),
    ]
}

struct Entry {
    bytes: Bytes,
    /// `None` for an unreliable message.
    number: Option<u64>,
    queued_at: Moment,
    is_sent: bool,
}

#[derive(Default)]
struct Model {
    entries: Vec<Entry>,
    now: Moment,
    queued: u64,
    acknowledged: u64,
    ever_sent: u64,
    /// Makes every message's bytes its own.
    pushes: u32,
}

impl Model {
    fn push(&mut self, padding: usize, number: Option<u64>) -> Bytes {
        self.pushes += 1;
        let bytes = Bytes::from([self.pushes.to_be_bytes().to_vec(), vec![0; padding]].concat());
        let entry = Entry { bytes: bytes.clone(), number, queued_at: self.now, is_sent: false };
        self.entries.push(entry);
        bytes
    }

    fn take_through(&mut self, count: u64) -> Vec<(Bytes, u64)> {
        let taken = self.entries.extract_if(.., |e| e.number.is_some_and(|n| n <= count));
        taken.map(|entry| (entry.bytes, entry.number.unwrap())).collect()
    }

    fn apply(&mut self, step: Step, outbox: &mut Outbox<u64>) {
        let verdict = |is_valid| if is_valid { Ok(()) } else { Err(ErrorCode::ProtocolError) };
        match step {
            Step::Push(padding) => {
                self.queued += 1;
                outbox.push(self.push(padding, Some(self.queued)), self.queued);
            }
            Step::PushUnreliable(padding) => {
                outbox.push_unreliable(self.now, self.push(padding, None));
            }
            Step::Send => {
                outbox.advance();
                if let Some(entry) = self.entries.iter_mut().find(|entry| !entry.is_sent) {
                    entry.is_sent = true;
                    self.ever_sent = self.ever_sent.max(entry.number.unwrap_or(0));
                }
                self.entries.retain(|entry| entry.number.is_some() || !entry.is_sent);
            }
            Step::Acknowledge(more) => {
                let count = self.acknowledged.saturating_add_signed(more);
                let mut done = Vec::new();
                let result = outbox.acknowledge(count, |bytes, note| done.push((bytes, note)));
                assert_eq!(result.clone().map_err(|e| e.code), verdict(count <= self.ever_sent));
                if result.is_ok() {
                    self.acknowledged = self.acknowledged.max(count);
                }
                assert_eq!(done, self.take_through(self.acknowledged));
            }
            Step::Rewind(more) => {
                let count = self.acknowledged.saturating_add_signed(more);
                let is_valid = (self.acknowledged..=self.ever_sent).contains(&count);
                assert_eq!(outbox.rewind(count).map_err(|e| e.code), verdict(is_valid));
                if is_valid {
                    self.entries.retain(|entry| entry.number.is_some());
                    for e in &mut self.entries {
                        e.is_sent = e.number <= Some(count);
                    }
                }
            }
            Step::Restart(count) => {
                assert_eq!(outbox.restart(count), self.take_through(u64::MAX));
                self.entries.clear();
                self.queued = count;
                self.acknowledged = count;
                self.ever_sent = count;
            }
            Step::DropUnreliable => {
                outbox.drop_unreliable();
                self.entries.retain(|entry| entry.number.is_some());
            }
            Step::Wait(seconds) => {
                self.now += Duration::from_secs(seconds);
                outbox.drop_stale(self.now);
                self.entries.retain(|e| e.number.is_some() || self.now - e.queued_at <= STALE);
            }
        }
    }

    fn compare(&self, outbox: &Outbox<u64>) {
        let (sent, unsent): (Vec<_>, Vec<_>) = self.entries.iter().partition(|e| e.is_sent);
        let next = outbox.peek().map(|next| match next {
            Next::Reliable(bytes, &note) => (bytes, Some(note)),
            Next::Unreliable(bytes) => (bytes, None),
        });
        assert_eq!(next, unsent.first().map(|entry| (&entry.bytes, entry.number)));
        assert_eq!((outbox.queued(), outbox.acknowledged()), (self.queued, self.acknowledged));

        let bytes = |entries: &[&Entry]| entries.iter().map(|e| e.bytes.len()).sum::<usize>();
        let cost = |entries: &[&Entry]| bytes(entries) + entries.len() * ENTRY_OVERHEAD;
        assert_eq!((outbox.in_flight(), outbox.in_flight_bytes()), (sent.len(), bytes(&sent)));
        assert_eq!(outbox.cost(), cost(&sent) + cost(&unsent));
        assert_eq!(outbox.unsent_cost(), cost(&unsent));
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn an_outbox_sends_keeps_and_counts_as_its_model_does(steps in vec(step(), 0..200)) {
let mut model = Model::default();
let mut outbox = Outbox::default();
        for step in steps {
            model.apply(step, &mut outbox);
            model.compare(&outbox);
        }
    }
}

#[test]
fn new_unreliable_data_pushes_out_what_has_gone_stale() {
    let mut outbox = Outbox::<()>::default();
    let start = Moment::default();
    outbox.push_unreliable(start, "old".into());
    outbox.push_unreliable(start + 2 * STALE, "new".into());
    assert_eq!(outbox.peek().unwrap().bytes(), b"new");
    assert_eq!(outbox.cost(), 3 + ENTRY_OVERHEAD);
}
