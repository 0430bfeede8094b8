//! The log and the seats' streams, to and from a saved room.

use std::collections::BTreeMap;

use roomwire_protocol::ActorId;

use super::log::Queued;
use super::stream::Stream;
use super::{Delivery, Kind, Reader, Readers, Recipient, seated};
use crate::connection::Origin;
use crate::saved::record::{self, Shelf};
use crate::saved::{Unreadable, damaged};

impl Delivery {
    pub(in crate::room) fn save_stream(&self, reader: Reader, shelf: &mut Shelf) -> record::Stream {
        self.get(reader).stream.save(shelf)
    }

    pub(in crate::room) fn save_log(&self) -> record::Log {
        let mut saved = record::Log::default();
        let (mut audiences, mut bytes) = (BTreeMap::new(), Vec::new());
        for (queued, readers) in self.log.entries() {
            let actors = self.all().filter(|&(reader, _)| readers.contains(reader));
            let actors: Vec<_> = actors.map(|(_, recipient)| recipient.actor).collect();
            let audience = *audiences.entry(actors).or_insert_with_key(|actors| {
                saved.audiences.push(actors.clone());
                saved.audiences.len() - 1
            });
            let kind = match queued.kind {
                Kind::Change => record::Kind::Change,
                Kind::Cached(id) => record::Kind::Cached(id),
                Kind::Event => record::Kind::Event,
                Kind::ForMaster => record::Kind::ForMaster,
                Kind::Refusal => record::Kind::Refusal,
            };
            let Queued { sender, messages, .. } = queued;
            saved.entries.push(record::Entry(kind, sender, audience, messages, queued.bytes.len()));
            bytes.extend_from_slice(queued.bytes);
        }
        saved.bytes = bytes.into();
        let senders =
            self.log.senders().filter_map(|(it, _)| Some((it.actor, it.origin.address()?)));
        saved.addresses = senders.collect();
        saved
    }

    pub(in crate::room) fn restore_stream(
        &mut self,
        (actor, origin): (ActorId, Origin),
        saved: &record::Stream,
        shelf: &Shelf,
    ) -> Result<Reader, Unreadable> {
        let reader = self.add(actor, origin);
        seated(&mut self.recipients, reader).stream = Stream::restore(reader, saved, shelf)?;
        Ok(reader)
    }

    /// Comes after the streams. `master` is the room's, if it has one.
    pub(in crate::room) fn restore_log(
        &mut self,
        saved: &record::Log,
        master: Option<Reader>,
    ) -> Result<(), Unreadable> {
        self.master = master;
        if saved.audiences.iter().flatten().any(|&actor| actor == ActorId::ROOM) {
            self.master = Some(self.add(ActorId::ROOM, Origin::Local));
        }
        let readers: BTreeMap<_, _> = self.all().map(|(reader, it)| (it.actor, reader)).collect();
        let resolve = |actors: &Vec<ActorId>| -> Option<Readers> {
            actors.iter().map(|actor| readers.get(actor).copied()).collect()
        };
        let audiences: Vec<_> = saved.audiences.iter().map(resolve).collect();
        let mut rest = &saved.bytes[..];
        for &record::Entry(kind, sender, audience, messages, len) in &saved.entries {
            let (Some(Some(readers)), Some(bytes)) =
                (audiences.get(audience), rest.split_off(..len))
            else {
                return Err(damaged("its log does not add up"));
            };
            let kind = match kind {
                record::Kind::Change => Kind::Change,
                record::Kind::Cached(id) => Kind::Cached(id),
                record::Kind::Event => Kind::Event,
                record::Kind::ForMaster => Kind::ForMaster,
                record::Kind::Refusal => Kind::Refusal,
            };
            let origin = saved.addresses.get(&sender).copied().into();
            self.append(Queued { kind, sender, messages, bytes }, origin, readers.clone());
        }
        for Recipient { stream, .. } in self.recipients.iter_mut().flatten() {
            stream.finish_restoring();
        }
        self.deadline = self.now;
        Ok(())
    }
}
