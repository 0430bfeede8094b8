//! The log, to and from a saved room.

use std::collections::BTreeMap;

use super::log::{EntryView, Log, Position};
use super::recipients::{Recipient, Recipients};
use crate::connection::Origin;
use crate::room::effect::MessageKind;
use crate::room::seat_set::SeatSet;
use crate::saved::{Broadcasts, Change, Unreadable, damaged, record};

/// The entries from `start` on, for the journal. The short form also takes the streams' counts.
pub(super) fn save_additions(log: &Log, start: Position, recipients: &mut Recipients) -> Change {
    let Some(mut broadcasts) = save_broadcasts(log, start, recipients) else {
        return Change::Log(save_log(log, start, recipients));
    };
    broadcasts.applied.reserve_exact(recipients.places());
    for Recipient { actor, stream, .. } in recipients.iter_mut() {
        broadcasts.applied.extend(stream.take_applied().map(|count| (*actor, count)));
    }
    Change::Broadcasts(broadcasts)
}

/// `None` unless they are all events for everyone but their senders, in a small room.
fn save_broadcasts(log: &Log, start: Position, recipients: &Recipients) -> Option<Broadcasts> {
    /// A replay writes each entry's audience out. In a larger room, a small frame would be much work.
    const MOST_PLACES: usize = 33;
    if recipients.places() > MOST_PLACES {
        return None;
    }
    let count = (log.head() - start) as usize;
    let mut entries = Vec::with_capacity(count);
    let mut pieces = Vec::with_capacity(count);
    let mut addresses = BTreeMap::new();
    for (_, EntryView { kind, sender, messages, bytes }, seats) in log.entries(start) {
        if kind != MessageKind::Event
            || recipients.iter().any(|it| seats.contains(it.seat) == (it.actor == sender))
        {
            return None;
        }
        entries.push((sender, messages, bytes.len()));
        pieces.push(bytes);
        addresses.extend(log.sent_by(sender).0.address().map(|address| (sender, address)));
    }
    (entries.len() == count).then(|| {
        let mut actors = Vec::with_capacity(recipients.places());
        actors.extend(recipients.iter().map(|it| it.actor));
        let bytes = pieces.concat().into();
        Broadcasts { head: log.head(), actors, entries, bytes, addresses, applied: Vec::new() }
    })
}

/// The entries from `start` on.
pub(super) fn save_log(log: &Log, start: Position, recipients: &Recipients) -> record::Log {
    let mut saved = record::Log { head: log.head(), ..Default::default() };
    let (count, len) = log
        .entries(start)
        .fold((0, 0), |(count, len), (_, entry, _)| (count + 1, len + entry.bytes.len()));
    saved.entries.reserve_exact(count);
    saved.positions.reserve_exact(count);
    let mut audiences = BTreeMap::new();
    let mut bytes = Vec::with_capacity(len);
    for (position, entry, seats) in log.entries(start) {
        let audience = *audiences.entry(seats).or_insert_with(|| {
            let mut actors = Vec::with_capacity(seats.len());
            actors.extend(seats.iter().map(|seat| recipients[seat].actor));
            saved.audiences.push(actors);
            saved.audiences.len() - 1
        });
        let kind = match entry.kind {
            MessageKind::Change => record::Kind::Change,
            MessageKind::Cached(id) => record::Kind::Cached(id),
            MessageKind::Event => record::Kind::Event,
            MessageKind::ForMaster => record::Kind::ForMaster,
            MessageKind::Refusal => record::Kind::Refusal,
        };
        let EntryView { sender, messages, .. } = entry;
        saved.entries.push(record::Entry(kind, sender, audience, messages, entry.bytes.len()));
        saved.positions.push(position);
        saved.addresses.extend(log.sent_by(sender).0.address().map(|address| (sender, address)));
        bytes.extend_from_slice(entry.bytes);
    }
    saved.bytes = bytes.into();
    saved
}

/// The entries of a saved log, each with its position, its sender's address and the seats that wait for it.
pub(super) fn read_log<'a>(
    saved: &'a record::Log,
    recipients: &Recipients,
) -> Result<Vec<(Position, EntryView<'a>, Origin, SeatSet)>, Unreadable> {
    let seats: BTreeMap<_, _> = recipients.iter().map(|it| (it.actor, it.seat)).collect();
    let audiences: Vec<Option<SeatSet>> = (saved.audiences.iter())
        .map(|actors| actors.iter().map(|actor| seats.get(actor).copied()).collect())
        .collect();
    let mut entries = Vec::with_capacity(saved.entries.len());
    for saved_entry in saved.iter() {
        let (position, &record::Entry(kind, sender, audience, messages, _), bytes) = saved_entry?;
        let seats = audiences[audience].as_ref();
        let seats = seats.ok_or_else(|| damaged("its log is for a seat that it does not have"))?;
        let kind = match kind {
            record::Kind::Change => MessageKind::Change,
            record::Kind::Cached(id) => MessageKind::Cached(id),
            record::Kind::Event => MessageKind::Event,
            record::Kind::ForMaster => MessageKind::ForMaster,
            record::Kind::Refusal => MessageKind::Refusal,
        };
        let origin = saved.addresses.get(&sender).copied().into();
        entries.push((
            position,
            EntryView { kind, sender, messages, bytes },
            origin,
            seats.clone(),
        ));
    }
    Ok(entries)
}
