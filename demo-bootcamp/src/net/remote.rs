//! Other players' soldiers, made only from what they have sent.

use std::collections::BTreeMap;

use roomwire::motion::SnapshotBuffer;
use roomwire::{Actor, ActorId, Presence, Raised, Room, RoomTime};

use super::events::{Movement, Shot};
use super::{SEATS, properties};
use crate::sim::{Soldier, Stance, Tracer};

/// After this many seconds with no movement a soldier stands. The relay takes longer to call its
/// actor stalled, and cannot tell us anything while our own link is down.
const LONGEST_SILENCE: f32 = 1.0;

/// What has come from one actor as events. Its properties are in the SDK's mirror.
#[derive(Debug, Default)]
struct Received {
    movement: SnapshotBuffer<Movement>,
    tracer: Option<Tracer>,
    silence: f32,
}

/// Every other player.
#[derive(Debug, Default)]
pub(super) struct Remotes(BTreeMap<ActorId, Received>);

impl Remotes {
    /// Follows the room's list of players, and lets `dt` pass.
    pub fn advance(&mut self, room: &Room, dt: f32) {
        let mut before = std::mem::take(&mut self.0);
        let plays = |actor: &&Actor| actor.id() != room.me() && properties::has_soldier(actor);
        for actor in room.actors().filter(plays).take(SEATS as usize) {
            let mut received = before.remove(&actor.id()).unwrap_or_default();
            received.tracer = received.tracer.and_then(|tracer| tracer.aged(dt));
            received.silence += dt;
            self.0.insert(actor.id(), received);
        }
    }

    /// Takes in a movement or a shot, and ignores anything else or anything unsound.
    pub fn receive(&mut self, raised: &Raised, now: RoomTime) {
        let Some(received) = self.0.get_mut(&raised.sender) else { return };
        if raised.is::<Movement>()
            && let Some(movement) = raised.decode().ok().and_then(Movement::checked)
        {
            received.movement.push(raised.time, now, movement);
            received.silence = 0.0;
        } else if raised.is::<Shot>()
            && let Some(to) = raised.decode().ok().and_then(Shot::checked)
        {
            received.tracer = Some(Tracer::new(to));
        }
    }

    /// The soldiers to show at `now`: all whose place is known.
    pub fn soldiers(&mut self, room: &Room, now: RoomTime) -> Vec<Soldier> {
        let known = self.0.iter_mut();
        known.filter_map(|(&id, received)| received.soldier(room.actor(id)?, now)).collect()
    }
}

impl Received {
    fn soldier(&mut self, actor: &Actor, now: RoomTime) -> Option<Soldier> {
        let absence = match actor.presence() {
            Presence::Active => (self.silence > LONGEST_SILENCE).then_some("lagging"),
            Presence::Stalled => Some("stalled"),
            _ => Some("disconnected"),
        };
        // An absent player's properties still hold the keys that were down when it went.
        let (movement, stance) = match absence {
            None => (self.movement.sample(now)?, properties::stance(actor)),
            Some(_) => (self.movement.latest()?.clone(), Stance::default()),
        };
        Some(Soldier {
            actor: actor.id(),
            name: properties::name(actor),
            placement: movement.into(),
            stance,
            weapon: properties::weapon(actor),
            tracer: self.tracer,
            absence,
        })
    }
}
