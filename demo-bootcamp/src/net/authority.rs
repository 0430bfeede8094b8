//! Who runs what.
//!
//! A game runs the soldiers that it is the state authority of: one for its player, and the rest
//! with the AI. The relay passes the room's objects, and a dropped player's soldier, to the master,
//! so most of the time there is nothing to arrange.
//!
//! But the master may be the `roomwire join` command, which only chats and never gives up the role.
//! The longest-present game then stands in for it, and claims what it would have run.

use hecs::Entity;
use roomwire::{ActorId, Object, Presence, Room};

use super::assignment::Assignment;
use super::objects::Networked;
use super::soldiers::plays;
use super::{Net, wire};
use crate::sim::bots::Brain;
use crate::sim::spawning::{Running, running};
use crate::sim::{Placement, Sim, Soldier, Stance, Steered};

/// The epoch of an object's authority when this game took it on. It tells a soldier that has been
/// away and come back, as after a hidden tab, from one that never left.
#[derive(Clone, Copy, PartialEq)]
struct Epoch(u64);

/// The actor who should referee and run the bots: the master, or its stand-in.
pub fn host(room: &Room) -> Option<ActorId> {
    let master = room.actor(room.master()).filter(|master| plays(master));
    let stand_in = || room.actors().find(|actor| plays(actor) && is_there(room, actor.id()));
    master.or_else(stand_in).map(|actor| actor.id())
}

fn is_there(room: &Room, actor: ActorId) -> bool {
    room.actor(actor).is_some_and(|actor| actor.presence() == Presence::Active)
}

/// The bot that a player has taken over.
pub(super) fn bot_held_by(actor: ActorId, room: &Room) -> Option<&Object> {
    let is_bot = |object: &&Object| matches!(Assignment::of(object), Some(Assignment::Bot(_)));
    room.objects().filter(is_bot).find(|bot| bot.input_authority() == Some(actor))
}

/// The soldier that this game's player should steer: a bot that it has taken over, or else its own.
/// Between the two there is none, for the round trip that a claim takes.
fn steered(room: &Room) -> Option<&Object> {
    let own = || room.objects().find(|object| is_own(object, room));
    bot_held_by(room.me(), room).or_else(own).filter(|object| room.has_state_authority(object.id()))
}

fn is_own(object: &Object, room: &Room) -> bool {
    Assignment::of(object) == Some(Assignment::Player(room.me()))
}

/// System: starts and stops running soldiers as their state authority moves.
pub fn follow_roles(net: &mut Net, sim: &mut Sim) {
    let Some(room) = net.client.room() else { return };
    let steered = steered(room).map(Object::id);
    let query = sim.world.query_mut::<(Entity, &Networked, &Stance)>();
    let soldiers: Vec<_> =
        query.into_iter().map(|(entity, id, stance)| (entity, id.0, *stance)).collect();

    for (entity, id, stance) in soldiers {
        let mine = room.object(id).filter(|_| room.has_state_authority(id));
        let epoch = mine.map(|object| Epoch(object.roles().epoch));
        match mine {
            _ if epoch == sim.get(entity) => {}
            Some(object) => {
                // What is on screen is the past. Carrying on from there would pull it back for
                // everyone else. The estimate knows nothing of walls, though.
                let is_free = |at: &Placement| !sim.space.blocks(at.position, Soldier::BULK);
                let now = net.timeline.present_state(&net.client, id).filter(is_free);
                if let Some(placement) = now.or_else(|| object.state()) {
                    sim.set(entity, Some(placement));
                }
                sim.world.insert(entity, running(stance)).expect("the query has just found it");
            }
            None => _ = sim.world.remove::<Running>(entity),
        }

        let is_steered = steered == Some(id);
        sim.set(entity, epoch);
        sim.set(entity, is_steered.then_some(Steered));
        let needs_brain = mine.is_some() && !is_steered;
        if needs_brain != sim.world.satisfies::<&Brain>(entity) {
            sim.set(entity, needs_brain.then(Brain::default));
        }
    }
}

enum Move {
    Claim,
    GiveToRoom,
    TakeInput,
    ReleaseInput,
}

/// System: moves each role that is not where it belongs.
pub fn correct_roles(net: &mut Net, _: &mut Sim) {
    let Some(room) = net.client.room() else { return };
    let host = host(room);
    let steered = steered(room).map(Object::id);
    let run = room.objects().filter(|object| Assignment::of(object).is_some() || is_match(object));
    let moves: Vec<_> = run
        .filter_map(|object| {
            Some((object.id(), next_move(object, room, host, steered == Some(object.id()))?))
        })
        .collect();

    let client = &mut net.client;
    for (id, next) in moves {
        net.pending_requests.run(format!("roles of {id}"), || match next {
            Move::Claim => client.claim(id),
            Move::GiveToRoom => client.give(id, None),
            Move::TakeInput => client.take_input(id),
            Move::ReleaseInput => client.give_input(id, None),
        });
    }
}

fn is_match(object: &Object) -> bool {
    object.rules().key.as_deref() == Some(wire::MATCH)
}

fn next_move(
    object: &Object,
    room: &Room,
    host: Option<ActorId>,
    is_steered: bool,
) -> Option<Move> {
    let me = Some(room.me());
    let player = match Assignment::of(object) {
        // While a player steers a bot, its own soldier is one more for the master's AI.
        Some(Assignment::Player(actor)) => {
            Some(actor).filter(|&actor| is_there(room, actor) && bot_held_by(actor, room).is_none())
        }
        _ => object.input_authority(),
    };
    let stand_in = host.filter(|&host| host != room.master());
    let is_owner = object.owner() == me;
    let has_input = object.input_authority() == me;
    match player.or(stand_in) == me {
        _ if is_own(object, room) && is_steered && !has_input => Some(Move::TakeInput),
        _ if is_own(object, room)
            && player != me
            && has_input
            && room.has_state_authority(object.id()) =>
        {
            Some(Move::ReleaseInput)
        }
        true if !is_owner => Some(Move::Claim),
        false if is_owner && room.has_state_authority(object.id()) => Some(Move::GiveToRoom),
        _ => None,
    }
}
