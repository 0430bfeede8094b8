//! From the host to one client: every object, as a delta against a snapshot that it has.

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;

use super::{MOST_OBJECTS, Reader, Writer};
use crate::prediction::Game;
use crate::prediction::body::{Body, PublicState};
use crate::{Error, ErrorCode, ObjectId, payload};

/// The most that one snapshot's entries come to. Deltas could otherwise pile up without end.
const MOST_BYTES: usize = 256 * 1024;

#[derive(Default)]
pub(in crate::prediction) struct Header {
    pub(in crate::prediction) epoch: u64,
    pub(in crate::prediction) tick: u64,
    /// The tick of the snapshot that this builds on, or zero.
    pub(in crate::prediction) base: u64,
    /// The lead that the client's slowest input since its last snapshot needed, or zero.
    pub(in crate::prediction) need: Duration,
    /// How many of its inputs have come to this host too late.
    pub(in crate::prediction) late: u64,
    /// For each object that it steers, the newest tick that the host has an input for.
    pub(in crate::prediction) inputs: BTreeMap<ObjectId, u64>,
}

impl Header {
    pub(in crate::prediction) fn write(&self, out: &mut Writer) {
        out.number(self.epoch).number(self.tick).number(self.base);
        out.number(self.need.as_millis() as u64).number(self.late).count(self.inputs.len());
        for (&object, &tick) in &self.inputs {
            out.object(object).number(tick);
        }
    }

    pub(in crate::prediction) fn read(reader: &mut Reader) -> Option<Self> {
        let epoch = reader.number()?;
        let tick = reader.number()?;
        let base = reader.number()?;
        let need = Duration::from_millis(reader.number()?);
        let late = reader.number()?;
        let inputs = (0..reader.count(MOST_OBJECTS)?)
            .map(|_| Some((reader.object()?, reader.number()?)))
            .collect::<Option<_>>()?;
        Some(Self { epoch, tick, base, need, late, inputs })
    }
}

/// One object, as one client gets it.
pub(in crate::prediction) enum SnapshotEntry<G: Game> {
    Public(PublicState<G::Public>),
    /// For its input authority.
    Full(Body<G>),
}

impl<G: Game> SnapshotEntry<G> {
    pub(in crate::prediction) fn public(body: &Body<G>) -> Result<Bytes, Error> {
        let public = payload::encode_positional(&G::public(&body.state))?;
        Ok([&[0, body.teleports][..], &public].concat().into())
    }

    pub(in crate::prediction) fn full(body: &Body<G>) -> Result<Bytes, Error> {
        Ok([&[1][..], &body.encode()?].concat().into())
    }

    pub(in crate::prediction) fn decode(bytes: &[u8]) -> Option<Self> {
        match bytes {
            &[0, teleports, ref public @ ..] => {
                Some(Self::Public(PublicState { public: payload::decode(public).ok()?, teleports }))
            }
            [1, body @ ..] => Body::decode(body).map(Self::Full),
            _ => None,
        }
    }
}

/// A snapshot's encoded entries.
#[derive(Default)]
pub(in crate::prediction) struct Table(pub(in crate::prediction) BTreeMap<ObjectId, Bytes>);

impl Table {
    fn size(&self) -> usize {
        self.0.values().map(Bytes::len).sum()
    }

    /// Writes the objects that have gone, a flag for each that stays and a delta for each flag that
    /// is set, and then the new objects.
    pub(in crate::prediction) fn write(&self, base: &Self, out: &mut Writer) -> Result<(), Error> {
        if self.size() > MOST_BYTES {
            let why = format!("the objects take {} bytes; the limit is {MOST_BYTES}", self.size());
            return Err(Error::new(ErrorCode::TooLarge, why));
        }
        let gone = base.0.keys().filter(|id| !self.0.contains_key(id));
        out.count(gone.clone().count());
        for &id in gone {
            out.object(id);
        }
        let kept = base.0.iter().filter_map(|(id, old)| Some((old, self.0.get(id)?)));
        out.flags(kept.clone().map(|(old, new)| old != new));
        for (old, new) in kept.filter(|(old, new)| old != new) {
            out.delta(old, new);
        }
        let added = self.0.iter().filter(|(id, _)| !base.0.contains_key(id));
        out.count(added.clone().count());
        for (&id, entry) in added {
            out.object(id).bytes(entry);
        }
        Ok(())
    }

    pub(in crate::prediction) fn read(base: &Self, reader: &mut Reader) -> Option<Self> {
        let mut entries = base.0.clone();
        for _ in 0..reader.count(entries.len())? {
            entries.remove(&reader.object()?)?;
        }
        let flags = reader.flags(entries.len())?;
        for (entry, _) in entries.values_mut().zip(flags).filter(|(_, differs)| *differs) {
            *entry = reader.delta(entry, MOST_BYTES)?.into();
        }
        for _ in 0..reader.count(MOST_OBJECTS - entries.len())? {
            entries.insert(reader.object()?, Bytes::copy_from_slice(reader.bytes()?));
        }
        Some(Self(entries)).filter(|table| table.size() <= MOST_BYTES)
    }
}
