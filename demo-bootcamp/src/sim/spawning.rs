//! Where soldiers start, and starting them again.

use glam::{Vec3, vec3};
use hecs::Entity;
use serde::Deserialize;

use super::events::Respawned;
use super::measure::Size;
use super::walking::Velocity;
use super::weapons::Arms;
use super::{Catalog, Down, Orders, Placement, Sim, Soldier, Stance, Vitals, facing_of, scatter};

/// Of this many random places, a soldier gets the one furthest from the others.
const DRAWS: usize = 4;

/// The `spawn_area` of a blueprint.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct SpawnArea {
    /// How large it is. The height is not used.
    pub size: Size,
}

/// A free place in a spawn area, facing the middle of the training ground.
pub fn choose(sim: &mut Sim) -> Placement {
    let mut areas = sim.world.query::<(&SpawnArea, &Placement)>();
    let mut soldiers = sim.world.query::<&Placement>().with::<&Soldier>().without::<&Down>();
    let areas: Vec<_> = areas.iter().collect();
    let others: Vec<_> = soldiers.iter().map(|other| other.position).collect();

    let draw = |_| {
        let (area, placement) = sim.rng.choice(&areas)?;
        let within = vec3(scatter(&mut sim.rng), 0.0, scatter(&mut sim.rng)) * area.size.0 / 2.0;
        Some(placement.position + placement.rotation() * within)
    };
    let free = (0..16 * DRAWS).filter_map(draw).filter(|&at| !sim.space.blocks(at, Soldier::BULK));
    let solitude = |at: &Vec3| others.iter().map(|other| other.distance(*at)).fold(99.0, f32::min);
    let at = free.take(DRAWS).max_by(|a, b| solitude(a).total_cmp(&solitude(b)));
    let at = at.unwrap_or_default();
    Placement::new(at, facing_of(-at))
}

/// What a soldier needs, beside its blueprint, for this game to run it.
pub type Running = (Orders, Velocity, Arms);

/// At rest and fully loaded, with orders to stay as it is.
pub fn running(stance: Stance) -> Running {
    (stance.into(), Velocity::default(), Arms::default())
}

/// Adds a soldier to a world that has no room.
pub fn add_soldier(sim: &mut Sim, catalog: &Catalog, placement: Placement) -> Entity {
    let mut soldier =
        catalog.build(&catalog.soldier(), placement).expect("it is the catalog's own");
    sim.world.spawn(soldier.add_bundle(running(Stance::default())).build())
}

/// System: starts each soldier that this game runs afresh, once the referee gives it a new life.
pub fn respawn(sim: &mut Sim) {
    let query = sim.world.query_mut::<(Entity, &Vitals, &Placement, &Orders)>();
    let due = query.into_iter().filter(|(_, vitals, placement, _)| vitals.life != placement.life);
    let due: Vec<_> =
        due.map(|(who, vitals, _, orders)| (who, vitals.life, orders.weapon)).collect();
    for (soldier, life, weapon) in due {
        let stance = Stance { weapon, ..Stance::default() };
        let placement = Placement { life, ..choose(sim) };
        let (orders, velocity, arms) = running(stance);
        let fresh = (placement, stance, orders, velocity, arms);
        sim.world.insert(soldier, fresh).expect("the query has just found it");
        sim.set::<Down>(soldier, None);
        sim.events.send(Respawned(soldier));
    }
}
