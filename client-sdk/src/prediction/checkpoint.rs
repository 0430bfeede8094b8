//! All that a new host needs, as it is stored in the room.

use std::collections::BTreeMap;

use super::Game;
use super::body::Body;
use super::controls::Sample;
use super::inbox::Inbox;
use super::wire::{MOST_OBJECTS, Reader, Writer};
use super::world_state::WorldState;
use crate::{ActorId, Error, ObjectId};

pub(super) type Inboxes<G> = BTreeMap<ObjectId, Inbox<G>>;

pub(super) fn encode<G: Game>(
    world_state: &WorldState<G>,
    inboxes: &Inboxes<G>,
) -> Result<Vec<u8>, Error> {
    let mut out = Writer::default();
    out.number(world_state.tick).count(world_state.bodies.len());
    for (&id, body) in &world_state.bodies {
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
pub(super) fn decode<G: Game>(bytes: &[u8], due: u64) -> Option<(WorldState<G>, Inboxes<G>)> {
    let mut reader = Reader::new(bytes);
    let mut world_state = WorldState::new(reader.number()?.min(due), BTreeMap::new());
    let mut inboxes = Inboxes::new();
    for _ in 0..reader.count(MOST_OBJECTS)? {
        let id = reader.object()?;
        world_state.bodies.insert(id, Body::decode(reader.bytes()?)?);
        if let actor @ 1.. = u32::try_from(reader.number()?).ok()? {
            let tick = reader.number()?.min(world_state.tick);
            let last = Sample::decode(reader.bytes()?)?;
            inboxes.insert(id, Inbox::new(ActorId(actor), tick, last));
        }
    }
    Some((world_state, inboxes))
}
