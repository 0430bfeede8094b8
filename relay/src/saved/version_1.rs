//! Brings a room of format version 1 up to date. There each seat had a queue of its own, and no
//! stored item named its author.

use std::collections::{BTreeMap, VecDeque};

use bytes::Bytes;
use roomwire_protocol::{ActorId, RelayMessage};

use super::envelope::{Unreadable, damaged};
use super::record::{Entry, Kind, Log, Room, Stream, TakenKey, decode};

/// Past any count that a client can give.
const UNCOUNTED: u64 = 1 << 53;

pub(super) fn migrate(room: &mut Room) -> Result<(), Unreadable> {
    let mut queues = BTreeMap::new();
    let mut addresses = BTreeMap::new();
    for seat in &mut room.seats {
        let Some(RelayMessage::SnapshotActor { actor, .. }) = decode(&seat.head) else {
            return Err(damaged("a seat has no actor"));
        };
        let mut queue = VecDeque::new();
        for (place, applied, _) in std::mem::take(&mut seat.stream.unacknowledged) {
            match applied {
                Some(_) => queue.push_back(place.0),
                None => seat.stream.snapshot.push(place),
            }
        }
        migrate_counts(&mut seat.stream);
        queues.insert(actor, queue);
        addresses.insert(actor, seat.address);
    }
    let mut log = merge(queues, &room.messages)?;
    log.addresses = addresses.iter().filter_map(|(&actor, &it)| Some((actor, it?))).collect();
    room.log = log;
    room.author_addresses = addresses;

    let taken = |key| TakenKey { key, spawner: ActorId::ROOM, is_endorsed: true };
    room.taken_keys = std::mem::take(&mut room.spent_keys).into_iter().map(taken).collect();
    // A ban did not name its actor. It gets a number that no actor will reach.
    for (ban, number) in room.bans.iter_mut().zip((0..=u32::MAX).rev()) {
        ban.actor = ActorId(number);
    }
    Ok(())
}

/// Makes one log of the seats' queues of places in `messages`, in which what they share stands once.
fn merge(
    mut queues: BTreeMap<ActorId, VecDeque<usize>>,
    messages: &[Bytes],
) -> Result<Log, Unreadable> {
    let mut uses = vec![0; messages.len()];
    for &place in queues.values().flatten() {
        *uses.get_mut(place).ok_or_else(|| damaged("a message is missing"))? += 1;
    }
    let mut log = Log::default();
    let mut bytes = Vec::new();
    let mut audiences = BTreeMap::new();
    loop {
        let mut fronts = BTreeMap::<_, Vec<_>>::new();
        for (&actor, queue) in &queues {
            if let Some(&place) = queue.front() {
                fronts.entry(place).or_default().push(actor);
            }
        }
        // A message is next once it is at the front of every queue that has it. None is if a seat
        // was sent one twice, and then the one that fewest wait for goes first.
        let ready = fronts.iter().min_by_key(|&(&place, actors)| uses[place] - actors.len());
        let Some((&place, actors)) = ready else { break };
        uses[place] -= actors.len();
        for actor in actors {
            queues.get_mut(actor).and_then(VecDeque::pop_front);
        }
        let audience = *audiences.entry(actors.clone()).or_insert_with(|| {
            log.audiences.push(actors.clone());
            log.audiences.len() - 1
        });
        let (kind, sender) = classify(&messages[place], actors[0]);
        log.entries.push(Entry(kind, sender, audience, 1, messages[place].len()));
        bytes.extend_from_slice(&messages[place]);
    }
    log.bytes = bytes.into();
    Ok(log)
}

fn migrate_counts(stream: &mut Stream) {
    stream.snapshot_end = stream.resync_applied_at;
    stream.is_resync = stream.resync_applied_at > 0;
    // An overflow forgot how much had been sent, so whatever the client says that it has is true.
    if stream.overflowed {
        stream.acknowledged = 0;
        stream.ever_sent = UNCOUNTED;
        stream.holes = vec![(1, UNCOUNTED, None)];
    }
}

/// The kind and sender of a message that waits for `reader`.
fn classify(message: &Bytes, reader: ActorId) -> (Kind, ActorId) {
    match decode(message) {
        Some(
            RelayMessage::Event { sender, cache_id, .. }
            | RelayMessage::Called { caller: sender, cache_id, .. },
        ) => (cache_id.map_or(Kind::Event, Kind::Cached), sender),
        Some(RelayMessage::Claimed { by, .. }) => (Kind::Event, by),
        Some(RelayMessage::Announcement { .. }) => (Kind::Event, ActorId::ROOM),
        Some(RelayMessage::Refused { .. }) => (Kind::Refusal, reader),
        _ => (Kind::Change, ActorId::ROOM),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_seats_share_stands_once_and_each_keeps_its_order() {
        let messages: Vec<_> = (0..5).map(|number| Bytes::from(vec![number])).collect();
        let queues = [(1, vec![3, 4, 0, 4]), (2, vec![0]), (3, vec![2, 3, 1, 4, 0])];
        let log = merge(
            queues.iter().map(|(actor, it)| (ActorId(*actor), it.clone().into())).collect(),
            &messages,
        )
        .unwrap();
        assert_eq!(log.bytes.len(), 6);
        for (actor, queue) in queues {
            let entries = log.entries.iter().zip(log.bytes.iter());
            let own = entries.filter(|(entry, _)| log.audiences[entry.2].contains(&ActorId(actor)));
            assert_eq!(own.map(|(_, &byte)| usize::from(byte)).collect::<Vec<_>>(), queue);
        }
    }
}
