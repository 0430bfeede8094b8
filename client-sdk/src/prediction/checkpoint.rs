//! All that a new host needs, as it is stored in the room.

use std::collections::BTreeMap;

use super::Game;
use super::body::Body;
use super::controls::Sample;
use super::inbox::Inbox;
use super::realm::Realm;
use super::wire::{MOST_OBJECTS, Reader, Writer};
use crate::{ActorId, Error, ObjectId};

pub(super) type Inboxes<G> = BTreeMap<ObjectId, Inbox<G>>;

pub(super) fn encode<G: Game>(realm: &Realm<G>, inboxes: &Inboxes<G>) -> Result<Vec<u8>, Error> {
    let mut out = Writer::default();
    out.number(realm.tick).count(realm.bodies.len());
    for (&id, body) in &realm.bodies {
        out.object(id).bytes(&body.encode()?);
        match inboxes.get(&id).map(|inbox| (inbox.actor, inbox.saved())) {
            Some((actor, (tick, last))) => {
                out.number(actor.0.into()).number(tick).bytes(&last.encode_or_rest()?)
            }
            None => out.number(0),
        };
    }
    Ok(out.finish())
}

/// Reads what another player stored. No tick in the result is later than `due`.
pub(super) fn decode<G: Game>(bytes: &[u8], due: u64) -> Option<(Realm<G>, Inboxes<G>)> {
    let mut reader = Reader::new(bytes);
    let (mut realm, mut inboxes) =
        (Realm::new(reader.number()?.min(due), BTreeMap::new()), Inboxes::new());
    for _ in 0..reader.count(MOST_OBJECTS)? {
        let id = reader.object()?;
        realm.bodies.insert(id, Body::decode(reader.bytes()?)?);
        if let actor @ 1.. = u32::try_from(reader.number()?).ok()? {
            let (tick, last) = (reader.number()?.min(realm.tick), Sample::decode(reader.bytes()?)?);
            inboxes.insert(id, Inbox::new(ActorId(actor), tick, last));
        }
    }
    Some((realm, inboxes))
}
