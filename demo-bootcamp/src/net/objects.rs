//! Keeps one entity for each of the room's objects, built from the object's blueprint.

use std::collections::BTreeMap;

use hecs::Entity;
use roomwire::{Object, ObjectId};

use super::assignment::Assignment;
use super::history::History;
use super::{Net, wire};
use crate::sim::{Catalog, Placement, Sim};

/// Objects past this many are left out, soldiers last, so that no room can swamp a frame.
const MOST_OBJECTS: usize = 400;

/// The object that an entity stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Networked(pub ObjectId);

/// System: spawns and despawns entities as the timeline shows their objects come and go.
pub fn mirror(net: &mut Net, sim: &mut Sim) {
    let mut gone = std::mem::take(&mut net.entities);
    let mut present = BTreeMap::new();
    let (soldiers, props): (Vec<_>, Vec<_>) =
        net.timeline.objects(&net.client).partition(|object| Assignment::of(object).is_some());
    let props = props.into_iter().filter(|object| object.archetype().name != wire::MATCH);
    for object in soldiers.into_iter().chain(props).take(MOST_OBJECTS) {
        let entity = gone.remove(&object.id()).unwrap_or_else(|| {
            let built = build(&net.catalog, object, sim);
            built.map_err(|why| net.chat.warn_once(&why)).ok()
        });
        present.insert(object.id(), entity);
    }
    net.entities = present;
    for entity in gone.into_values().flatten() {
        sim.world.despawn(entity).expect("only this system despawns what it has built");
    }
}

fn build(catalog: &Catalog, object: &Object, sim: &mut Sim) -> Result<Entity, String> {
    let kind = object.archetype();
    let placement: Placement =
        object.state().ok_or_else(|| format!("A {:?} has no place, and is left out", kind.name))?;
    let mut entity = catalog.build(kind, placement).map_err(|error| error.to_string())?;
    entity.add(Networked(object.id())).add(History::starting_at(placement.position));
    Ok(sim.world.spawn(entity.build()))
}
