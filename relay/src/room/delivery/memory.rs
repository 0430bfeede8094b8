//! What waits in a room counts against the relay's memory: whose it is, and how to free it.
//!
//! `pinned` is the bytes of the messages that only streams keep alive, outside the log: unreliable
//! ones, and the parts of snapshots that the room does not store.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use roomwire_protocol::{ActorId, Moment};

use super::log::Log;
use super::recipients::{Recipient, Recipients};
use super::shedding::Share;
use super::stream::Stream;
use crate::connection::Origin;
use crate::room::effect::Sender;

/// Data that waits can be blamed on either of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Side {
    Sender,
    Reader,
}

/// What one actor has sent that still waits, or what waits for it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Holding {
    pub(crate) actor: ActorId,
    pub(crate) origin: Origin,
    pub(crate) side: Side,
    pub(crate) bytes: usize,
    /// What it adds to its address's total, in which shared bytes count once.
    pub(crate) weight: usize,
}

/// The memory that waits for a seat. Of the messages outside the log, only `pinned` bytes are not
/// the room's stored data, which dropping would not free.
fn unread_by(stream: &Stream, pinned: usize) -> usize {
    let shared = stream.snapshot_bytes() + stream.unreliable.cost();
    stream.waiting().memory() + stream.memory() + shared.min(pinned)
}

/// Who has sent what waits, and who has not read it. `total` is the memory of all that waits.
pub(super) fn holdings(
    recipients: &Recipients,
    log: &Log,
    pinned: usize,
    total: usize,
) -> Vec<Holding> {
    let sent = log.senders().map(|(Sender { actor, origin }, bytes)| Holding {
        actor,
        origin,
        side: Side::Sender,
        bytes,
        weight: bytes,
    });
    let mut holdings: Vec<_> = sent.collect();
    let mut unread = BTreeMap::<_, usize>::new();
    for Recipient { origin, stream, .. } in recipients.iter() {
        *unread.entry(*origin).or_default() += unread_by(stream, pinned);
    }
    for &Recipient { actor, origin, ref stream, .. } in recipients.iter() {
        let bytes = unread_by(stream, pinned);
        // Seats mostly wait for the same messages, so an address weighs at most all of them.
        let weight = match origin {
            Origin::Network(_) if unread[&origin] > total => {
                (bytes as f64 * total as f64 / unread[&origin] as f64) as usize
            }
            _ => bytes,
        };
        if bytes > 0 {
            holdings.push(Holding { actor, origin, side: Side::Reader, bytes, weight });
        }
    }
    holdings
}

/// Drops about half of a holding, unless much of it has gone since it was measured. Returns whether
/// any seat has less waiting now.
pub(super) fn shed(
    now: Moment,
    (recipients, log): (&mut Recipients, &mut Log),
    holding: &Holding,
    pinned: usize,
    is_cached: &impl Fn(u64) -> bool,
) -> bool {
    let memory = |stream: &Stream| unread_by(stream, pinned);
    let unread = |all: &Recipients| all.iter().map(|it| memory(&it.stream)).sum::<usize>();
    let before = unread(recipients);
    let Holding { actor, bytes, .. } = *holding;
    match holding.side {
        Side::Sender => shed_sent(now, (recipients, log), actor, bytes / 2, is_cached),
        Side::Reader => {
            let is_it =
                |it: &&mut Recipient| it.actor == actor && memory(&it.stream) > bytes / 4 * 3;
            if let Some(Recipient { stream, shedding, .. }) = recipients.iter_mut().find(is_it) {
                shedding.halve(now, (stream, log), memory, is_cached);
            }
        }
    }
    log.compact();
    unread(recipients) < before
}

/// Drops a sender's messages until they take only `goal`. The seats that have most of them go first,
/// as it may be they who are at fault.
fn shed_sent(
    now: Moment,
    (recipients, log): (&mut Recipients, &mut Log),
    sender: ActorId,
    goal: usize,
    is_cached: &impl Fn(u64) -> bool,
) {
    let share_of = |it: &Recipient| (it.seat, Share::of(sender, (&it.stream, log), is_cached));
    let mut shares: Vec<_> = recipients.iter().map(share_of).collect();
    shares.sort_by_key(|(_, share)| Reverse(share.bytes()));
    let most = shares.first().map_or(0, |(_, share)| share.bytes());
    for (seat, share) in shares {
        if log.sent_by(sender).1 <= goal || share.bytes() <= most / 2 {
            break;
        }
        let Recipient { stream, shedding, .. } = &mut recipients[seat];
        shedding.halve_from(now, (stream, log), (sender, share), is_cached);
    }
}
