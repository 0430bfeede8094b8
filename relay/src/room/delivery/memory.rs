//! What waits in a room counts against the relay's memory: whose it is, and how to free it.
//!
//! `pinned` is the bytes of the messages that only streams keep alive, outside the log: unreliable
//! ones, and the parts of snapshots that the room does not store.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use roomwire_protocol::ActorId;

use super::shedding::Share;
use super::stream::Stream;
use super::{Delivery, Reader, Recipient, Sender, seated};
use crate::connection::Origin;

/// The two parties to data that waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    Sender,
    Reader,
}

/// What one actor has sent that still waits, or what waits for it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Holding {
    pub(crate) actor: ActorId,
    pub(crate) origin: Origin,
    pub(crate) role: Role,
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

impl Delivery {
    /// What waits for the seats, `pinned` aside.
    pub(in crate::room) fn memory(&self) -> usize {
        self.log.memory() + self.stream_memory
    }

    /// Who has sent what waits, and who has not read it.
    pub(in crate::room) fn holdings(&self, pinned: usize) -> Vec<Holding> {
        let sent = self.log.senders().map(|(Sender { actor, origin }, bytes)| Holding {
            actor,
            origin,
            role: Role::Sender,
            bytes,
            weight: bytes,
        });
        let mut holdings: Vec<_> = sent.collect();
        let mut unread = BTreeMap::<_, usize>::new();
        for (_, Recipient { origin, stream, .. }) in self.all() {
            *unread.entry(*origin).or_default() += unread_by(stream, pinned);
        }
        let all = self.memory() + pinned;
        for (_, &Recipient { actor, origin, ref stream, .. }) in self.all() {
            let bytes = unread_by(stream, pinned);
            // Seats mostly wait for the same messages, so an address weighs at most all of them.
            let weight = match origin {
                Origin::Network(_) if unread[&origin] > all => {
                    (bytes as f64 * all as f64 / unread[&origin] as f64) as usize
                }
                _ => bytes,
            };
            if bytes > 0 {
                holdings.push(Holding { actor, origin, role: Role::Reader, bytes, weight });
            }
        }
        holdings
    }

    /// Drops about half of a holding, unless much of it has gone since it was measured. Returns
    /// whether any seat has less waiting now.
    pub(in crate::room) fn shed(
        &mut self,
        holding: &Holding,
        pinned: usize,
        is_cached: impl Fn(u64) -> bool,
    ) -> bool {
        let unread =
            |all: &Self| -> usize { all.all().map(|(_, it)| unread_by(&it.stream, pinned)).sum() };
        let before = unread(self);
        let Holding { actor, bytes, .. } = *holding;
        match holding.role {
            Role::Sender => self.shed_sent(actor, bytes / 2, &is_cached),
            Role::Reader => {
                let memory = |stream: &Stream| unread_by(stream, pinned);
                let is_it =
                    |it: &&mut Recipient| it.actor == actor && memory(&it.stream) > bytes / 4 * 3;
                if let Some(it) = self.recipients.iter_mut().flatten().find(is_it) {
                    it.shedding.halve(
                        self.now,
                        (&mut it.stream, &mut self.log),
                        memory,
                        &is_cached,
                    );
                }
            }
        }
        self.log.compact();
        self.stream_memory = 0;
        for Recipient { stream, link, .. } in self.recipients.iter_mut().flatten() {
            self.stream_memory += stream.memory();
            if let Some(link) = link.as_mut().filter(|_| stream.is_outdated()) {
                link.due = self.now;
            }
        }
        self.deadline = self.now;
        unread(self) < before
    }

    /// Drops a sender's messages until they take only `goal`. The seats that have most of them go
    /// first, as it may be they who are at fault.
    fn shed_sent(&mut self, sender: ActorId, goal: usize, is_cached: &impl Fn(u64) -> bool) {
        let mut shares = Vec::new();
        for (index, recipient) in self.recipients.iter().enumerate() {
            let Some(Recipient { stream, .. }) = recipient else { continue };
            shares.push((Reader(index), Share::of(sender, (stream, &mut self.log), is_cached)));
        }
        shares.sort_by_key(|(_, share)| Reverse(share.bytes()));
        let most = shares.first().map_or(0, |(_, share)| share.bytes());
        for (reader, share) in shares {
            if self.log.sent_by(sender).1 <= goal || share.bytes() <= most / 2 {
                break;
            }
            let Recipient { stream, shedding, .. } = seated(&mut self.recipients, reader);
            shedding.halve_from(self.now, (stream, &mut self.log), (sender, share), is_cached);
        }
    }
}
