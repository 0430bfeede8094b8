//! Brings a room of format version 1 up to date. There each seat had a queue of its own, and no
//! stored item named its author.

use std::collections::BTreeMap;

use bytes::Bytes;
use roomwire_protocol::{ActorId, MAX_DEPTH, Message, RelayMessage, split};

use super::envelope::{Unreadable, damaged};
use super::record::{Entry, Kind, Log, Room, Stream, TakenKey};

/// Past any count that a client can give.
const UNCOUNTED: u64 = 1 << 53;

pub(super) fn migrate(room: &mut Room) -> Result<(), Unreadable> {
    let mut log = Log::default();
    let mut bytes = Vec::new();
    let mut addresses = BTreeMap::new();
    for seat in &mut room.seats {
        let Some(RelayMessage::SnapshotActor { actor, .. }) = decode(&seat.head) else {
            return Err(damaged("a seat has no actor"));
        };
        addresses.insert(actor, seat.address);
        for (place, applied, _) in std::mem::take(&mut seat.stream.unacknowledged) {
            let message =
                room.messages.get(place.0).ok_or_else(|| damaged("a message is missing"))?;
            if applied.is_none() {
                seat.stream.snapshot.push(place);
                continue;
            }
            let (kind, sender) = classify(message, actor);
            log.entries.push(Entry(kind, sender, log.audiences.len(), 1, message.len()));
            bytes.extend_from_slice(message);
        }
        log.audiences.push(vec![actor]);
        migrate_counts(&mut seat.stream);
    }
    log.bytes = bytes.into();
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

fn decode(message: &Bytes) -> Option<RelayMessage> {
    RelayMessage::decode(&split(message.clone()).next()?.ok()?, MAX_DEPTH).ok()?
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
