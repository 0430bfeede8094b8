//! Who must have heard what. Each stay in a room sends one stream of events, numbered from 1.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct StreamId(usize);

#[derive(Clone, Copy, Default)]
struct Stream {
    sent: u64,
    /// How many the room has confirmed.
    confirmed: u64,
    /// Whether the sender asked to leave, which the room does only after all that it sent.
    is_complete: bool,
}

/// The senders' side, which the receivers may consult as they are all in one thread.
#[derive(Default)]
pub struct Ledger(Vec<Stream>);

impl Ledger {
    pub fn open(&mut self) -> StreamId {
        self.0.push(Stream::default());
        StreamId(self.0.len() - 1)
    }

    /// The number of the stream's next event.
    pub fn send(&mut self, stream: StreamId) -> u64 {
        self.0[stream.0].sent += 1;
        self.sent(stream)
    }

    pub fn confirm(&mut self, stream: StreamId, number: u64) {
        self.0[stream.0].confirmed = number;
    }

    pub fn complete(&mut self, stream: StreamId) {
        self.0[stream.0].is_complete = true;
    }

    pub fn sent(&self, stream: StreamId) -> u64 {
        self.0[stream.0].sent
    }

    pub fn confirmed(&self, stream: StreamId) -> u64 {
        self.0[stream.0].confirmed
    }
}

#[derive(Clone, Copy)]
enum Progress {
    /// The stream began before the receiver came, and may be picked up anywhere up to here.
    StartsBy(u64),
    Heard(u64),
}

/// One receiver's side, for one stay.
#[derive(Default)]
pub struct Hearing(HashMap<StreamId, Progress>);

impl Hearing {
    /// A sender who was there first. What it sends from now on must come.
    pub fn found(&mut self, stream: StreamId, ledger: &Ledger) {
        self.0.entry(stream).or_insert(Progress::StartsBy(ledger.sent(stream) + 1));
    }

    /// A sender who came later. All that it sends must come.
    pub fn welcomed(&mut self, stream: StreamId) {
        self.0.insert(stream, Progress::Heard(0));
    }

    pub fn hear(&mut self, stream: StreamId, number: u64) -> Result<(), String> {
        match self.0.insert(stream, Progress::Heard(number)) {
            Some(Progress::Heard(last)) if number <= last => {
                Err(format!("event {number} of {stream:?} came again, or late, after {last}"))
            }
            Some(Progress::Heard(last)) if number > last + 1 => {
                Err(format!("event {} of {stream:?} was lost: {number} came next", last + 1))
            }
            Some(Progress::StartsBy(due)) if number > due => {
                Err(format!("event {due} of {stream:?} was lost: {number} came first"))
            }
            _ => Ok(()),
        }
    }

    /// Checks that the stream has come as far as `number`.
    pub fn has(&self, stream: StreamId, number: u64) -> Result<(), String> {
        let due = match self.0.get(&stream) {
            Some(&Progress::Heard(last)) => last + 1,
            Some(&Progress::StartsBy(due)) => due,
            None => return Ok(()),
        };
        if number < due { Ok(()) } else { Err(format!("event {due} of {stream:?} never came")) }
    }

    /// The sender has gone, so whatever the room had from it must have come.
    pub fn close(&mut self, stream: StreamId, ledger: &Ledger) -> Result<(), String> {
        let Stream { sent, confirmed, is_complete } = ledger.0[stream.0];
        self.has(stream, if is_complete { sent } else { confirmed })?;
        self.0.remove(&stream);
        Ok(())
    }

    pub fn streams(&self) -> impl Iterator<Item = StreamId> {
        self.0.keys().copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What a receiver makes of `heard`, if the sender sent `before` it came and 5 in all.
    fn verdict(before: Option<u64>, heard: &[u64]) -> Result<(), String> {
        let mut ledger = Ledger::default();
        let mut hearing = Hearing::default();
        let stream = ledger.open();
        for _ in 0..before.unwrap_or(0) {
            _ = ledger.send(stream);
        }
        match before {
            Some(_) => hearing.found(stream, &ledger),
            None => hearing.welcomed(stream),
        }
        ledger.confirm(stream, 5);
        heard.iter().try_for_each(|&number| hearing.hear(stream, number))?;
        hearing.close(stream, &ledger)
    }

    #[test]
    fn a_whole_stream_passes_and_so_does_one_joined_midway() {
        assert_eq!(verdict(None, &[1, 2, 3, 4, 5]), Ok(()));
        assert_eq!(verdict(Some(3), &[4, 5]), Ok(()));
        assert_eq!(verdict(Some(3), &[3, 4, 5]), Ok(()));
        assert_eq!(verdict(Some(5), &[]), Ok(()));
    }

    #[test]
    fn a_loss_anywhere_a_repeat_and_a_swap_are_caught() {
        for (before, heard) in [
            (None, &[2, 3, 4, 5][..]),
            (None, &[1, 2, 4, 5]),
            (None, &[1, 2, 3, 4]),
            (None, &[1, 2, 2, 3, 4, 5]),
            (None, &[1, 3, 2, 4, 5]),
            (Some(3), &[5]),
            (Some(3), &[]),
        ] {
            assert!(verdict(before, heard).is_err(), "{before:?}, {heard:?}");
        }
    }
}
