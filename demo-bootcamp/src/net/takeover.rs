//! Taking over a bot, and letting it go.
//!
//! The player asks only for the input authority, and the relay decides between rivals.
//! [`correct_roles`](authority::correct_roles) then brings the winner the object, so that it steers
//! with no delay.

use roomwire::{Object, ObjectId, Room};

use super::assignment::Assignment;
use super::objects::Networked;
use super::{Net, authority};
use crate::sim::{Down, Placement, Sim};

/// System: asks the relay for the bot that the player chose, or says why it cannot.
pub fn ask(net: &mut Net, sim: &mut Sim) {
    let Some(room) = net.client.room() else { return };
    let held = authority::bot_held_by(room.me(), room).map(Object::id);

    if net.pending_requests.has_just_failed("take over") {
        net.chat.notice("Someone else got that bot first");
    }
    let client = &mut net.client;
    match (sim.intent.take_over, sim.intent.release, held) {
        (_, true, Some(bot)) => {
            net.pending_requests.run("release".into(), || client.release_input(bot))
        }
        (_, true, None) => net.chat.notice("You cannot release your only soldier"),
        (true, _, Some(_)) => net.chat.notice("Release this bot before you take another"),
        (true, _, None) => match client.room().and_then(|room| nearest_to_sights(room, sim)) {
            Some(bot) => net.pending_requests.run("take over".into(), || client.take_input(bot)),
            None => net.chat.notice("No bot is free"),
        },
        _ => {}
    }
}

fn nearest_to_sights(room: &Room, sim: &Sim) -> Option<ObjectId> {
    // The input of a dropped player's bot has lapsed, but is still that player's.
    let is_free = |object: &Object| {
        matches!(Assignment::of(object), Some(Assignment::Bot(_)))
            && object.roles().input_authority.is_none()
    };
    let off = |at: &Placement| sim.view.direction().angle_between(at.position - sim.view.eye);
    let mut standing = sim.world.query::<(&Networked, &Placement)>().without::<&Down>();
    let free = standing.iter().filter(|(id, _)| room.object(id.0).is_some_and(is_free));
    free.min_by(|a, b| off(a.1).total_cmp(&off(b.1))).map(|(id, _)| id.0)
}
