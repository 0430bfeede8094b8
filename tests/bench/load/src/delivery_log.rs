//! Makes the payloads, and checks every byte and the order of every delivery.

use std::ops::Range;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use hdrhistogram::Histogram;

/// A payload starts with its sender, its number and its time of sending.
const HEAD: usize = 16;

/// How many messages of one sender may be under way.
const MOST_IN_FLIGHT: usize = 256;

/// A damaged or misordered delivery. Overload can explain a missing one, but never this.
#[derive(Debug, thiserror::Error)]
#[error("a delivery was {0}")]
pub(crate) struct Corruption(&'static str);

pub(crate) struct DeliveryLog {
    players: Vec<Player>,
    /// The rest of a payload is cut from this, at a place that its number gives.
    noise: Vec<u8>,
    pub(crate) expected: u64,
    pub(crate) delivered: u64,
    /// In microseconds.
    pub(crate) latency: Histogram<u32>,
    pub(crate) is_timing: bool,
}

struct Player {
    room: Range<usize>,
    sent: u32,
    /// The number that is due from each player of its room.
    due: Vec<u32>,
    /// The time, length and missing receivers of its messages, by number.
    in_flight: Vec<(u64, u16, u16)>,
}

impl DeliveryLog {
    pub(crate) fn new() -> Self {
        let mut noise = vec![0; 1 << 17];
        fastrand::Rng::with_seed(1).fill(&mut noise);
        let latency = Histogram::new_with_max(60_000_000, 3).expect("the bounds are in order");
        Self { players: Vec::new(), noise, expected: 0, delivered: 0, latency, is_timing: false }
    }

    pub(crate) fn add_room(&mut self, size: usize) {
        let room = self.players.len()..self.players.len() + size;
        let player = |_| Player {
            room: room.clone(),
            sent: 0,
            due: vec![0; size],
            in_flight: vec![(0, 0, 0); MOST_IN_FLIGHT],
        };
        self.players.extend((0..size).map(player));
    }

    fn body(&self, number: u32, len: usize) -> &[u8] {
        &self.noise[number as usize % 251..][..len - HEAD]
    }

    /// Replaces `payload` with the sender's next one.
    pub(crate) fn write(
        &mut self,
        now: Duration,
        sender: usize,
        len: usize,
        payload: &mut Vec<u8>,
    ) -> Result<()> {
        let player = &mut self.players[sender];
        let number = player.sent;
        let time = now.as_micros() as u64;
        let receivers = player.room.len() - 1;
        let entry = &mut player.in_flight[number as usize % MOST_IN_FLIGHT];
        ensure!(entry.2 == 0, "a message is still missing {MOST_IN_FLIGHT} messages later");
        *entry = (time, len.try_into()?, receivers.try_into()?);
        player.sent += 1;
        self.expected += receivers as u64;
        payload.clear();
        payload.extend((sender as u32).to_le_bytes());
        payload.extend(number.to_le_bytes());
        payload.extend(time.to_le_bytes());
        payload.extend_from_slice(self.body(number, len));
        Ok(())
    }

    /// Checks a delivery. Returns its sender if the whole room has that message now.
    pub(crate) fn read(
        &mut self,
        now: Duration,
        receiver: usize,
        payload: &[u8],
    ) -> Result<Option<usize>> {
        let Some((head, body)) = payload.split_first_chunk::<HEAD>() else {
            bail!(Corruption("cut short"))
        };
        let head = u128::from_le_bytes(*head);
        let sender = head as u32 as usize;
        let number = (head >> 32) as u32;
        let time = (head >> 64) as u64;
        let Player { room, due, .. } = &mut self.players[receiver];
        ensure!(room.contains(&sender) && sender != receiver, Corruption("for someone else"));
        let due = &mut due[sender - room.start];
        ensure!(number >= *due, Corruption("doubled or late"));
        ensure!(number == *due, "{receiver} got {sender}'s message {number} in place of {due}");
        *due += 1;
        let is_whole = body == self.body(number, payload.len().min(u16::MAX.into()));
        let (sent_at, len, missing) =
            &mut self.players[sender].in_flight[number as usize % MOST_IN_FLIGHT];
        ensure!(
            is_whole && (time, payload.len()) == (*sent_at, usize::from(*len)),
            Corruption("changed")
        );
        *missing -= 1;
        self.delivered += 1;
        if self.is_timing {
            self.latency.saturating_record(now.as_micros() as u64 - time);
        }
        Ok((*missing == 0).then_some(sender))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: Duration = Duration::from_millis(5);

    /// Two rooms of three, and two payloads from player 0.
    fn sent() -> (DeliveryLog, [Vec<u8>; 2]) {
        let mut delivery_log = DeliveryLog::new();
        delivery_log.is_timing = true;
        for _ in 0..2 {
            delivery_log.add_room(3);
        }
        let mut payloads = [Vec::new(), Vec::new()];
        for payload in payloads.iter_mut() {
            delivery_log.write(NOW, 0, 48, payload).unwrap();
        }
        (delivery_log, payloads)
    }

    #[test]
    fn a_message_is_complete_once_the_rest_of_its_room_has_it() {
        let (mut delivery_log, [first, _]) = sent();
        assert_eq!(delivery_log.read(NOW, 1, &first).unwrap(), None);
        assert_eq!(delivery_log.read(NOW + Duration::from_millis(2), 2, &first).unwrap(), Some(0));
        assert_eq!(
            (delivery_log.delivered, delivery_log.expected, delivery_log.latency.max()),
            (2, 4, 2000)
        );
    }

    #[test]
    fn a_gap_a_repeat_an_echo_and_a_message_from_another_room_are_errors() {
        let (mut delivery_log, [first, second]) = sent();
        delivery_log.read(NOW, 1, &first).unwrap();
        for (receiver, payload) in [(2, &second), (1, &first), (0, &first), (3, &first)] {
            assert!(delivery_log.read(NOW, receiver, payload).is_err(), "for {receiver}");
        }
    }

    #[test]
    fn any_changed_or_missing_byte_is_an_error() {
        for at in 0..48 {
            let (mut delivery_log, [mut first, _]) = sent();
            assert!(sent().0.read(NOW, 1, &first[..at]).is_err(), "cut at {at}");
            first[at] ^= 4;
            assert!(delivery_log.read(NOW, 1, &first).is_err(), "changed at {at}");
        }
    }
}
