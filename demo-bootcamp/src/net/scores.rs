//! Reading what the referee has decided: the round, each thing's health and score, and the hits
//! upheld.

use std::time::Duration;

use hecs::Entity;
use roomwire::{Event, Object, Room};

use super::Net;
use super::objects::Networked;
use super::soldiers::Identity;
use super::wire::{self, Record, Round, Verdict};
use crate::sim::events::Hurt;
use crate::sim::{Down, Health, Placement, Sim, Stance, Vitals};

/// The pause between two rounds.
pub const INTERMISSION: Duration = Duration::from_secs(8);

/// The round that the room is in.
pub fn round(room: &Room) -> Option<Round> {
    room.object_with_key(wire::MATCH)?.property(wire::ROUND)
}

/// Every soldier, the leader first.
pub fn standings(sim: &Sim) -> Vec<(Entity, Identity, Record)> {
    let mut query = sim.world.query::<(Entity, &Identity, &Record)>();
    let mut rows: Vec<_> =
        query.iter().map(|(entity, who, record)| (entity, who.clone(), *record)).collect();
    rows.sort_by_key(|(_, who, record)| (u16::MAX - record.score, record.deaths, who.assignment));
    rows
}

/// System: brings health and scores up to date.
pub fn read(net: &mut Net, sim: &mut Sim) {
    let Some(room) = net.client.room() else { return };
    let Some(game) = room.object_with_key(wire::MATCH) else { return };
    sim.ceasefire = round(room).is_some_and(|round| net.client.room_time() >= round.ends);
    if game.property(wire::GROUND) != Some(net.catalog.digest()) {
        net.chat.warn_once("Your blueprints differ from this match's, so your ground may too");
    }
    apply_records(game, sim);

    for event in &net.arrived {
        if let Event::Called(call) = event
            && call.object == game.id()
            && net.client.room_time() - call.time < Duration::from_secs(3)
            && let Ok(Verdict { shooter, victim, weapon, weak_spot, is_fatal }) = call.decode()
            && let Some((shooter, victim)) = net.entity(shooter).zip(net.entity(victim))
        {
            sim.events.send(Hurt { shooter, victim, weapon, weak_spot, is_fatal });
        }
    }
}

fn apply_records(game: &Object, sim: &mut Sim) {
    let mut changes = Vec::new();
    type Shown<'a> = (&'a Placement, Option<&'a Stance>, Option<&'a Down>);
    let query = sim.world.query_mut::<(Entity, &Networked, &Health, &mut Vitals, Shown<'_>)>();
    for (entity, Networked(id), health, vitals, (placement, stance, down)) in query {
        let record: Record = game.property(&id.to_string()).unwrap_or_default();
        *vitals =
            Vitals { health: health.full.get().saturating_sub(record.damage), life: record.life };
        // A soldier gets up when it is shown in its new place, and not where it fell.
        let awaits_respawn = down.is_some() && stance.is_some() && placement.life != record.life;
        changes.push((entity, record, vitals.health == 0 || awaits_respawn));
    }
    for (entity, record, is_down) in changes {
        sim.set(entity, Some(record));
        sim.set(entity, is_down.then_some(Down));
    }
}
