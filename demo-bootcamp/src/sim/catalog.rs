//! The blueprints, and the training ground that they describe between them.

use hecs::{EntityBuilder, World};
use roomwire::Archetype;
use roomwire::blueprint::{BlueprintError, Blueprints, Components};
use serde::Deserialize;

use super::measure::{Point, Turn};
use super::slide::Slide;
use super::spawning::SpawnArea;
use super::{Collider, Health, Placement, Soldier, Stance};

/// The files in `blueprints/`, as the build script found them.
const BUILT_IN: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/blueprints.rs"));

/// What each key of a blueprint adds to an entity. The window adds `model` to these.
pub fn components() -> Components<EntityBuilder> {
    Components::<EntityBuilder>::new()
        .register("collider", |entity, collider: Collider| _ = entity.add(collider))
        .register("health", |entity, health: Health| _ = entity.add(health).add(health.fresh()))
        .register("placed", |entity, spots: Vec<Spot>| _ = entity.add(spots))
        .register("slide", |entity, slide: Slide| _ = entity.add(slide))
        .register("soldier", |entity, own: Soldier| _ = entity.add(own).add(Stance::default()))
        .register("spawn_area", |entity, area: SpawnArea| _ = entity.add(area))
        .skip("model")
}

/// Where a blueprint's `placed` puts one copy. The entity keeps it as its home.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Spot {
    /// The middle of its base.
    pub at: Point,
    /// Which way it faces.
    #[serde(default)]
    pub turn: Turn,
}

/// One thing on the training ground.
#[derive(Clone, Debug)]
pub struct Placed {
    /// Its blueprint.
    pub archetype: Archetype,
    /// A name that every player gives it alike, such as `crate/3`.
    pub key: String,
    /// Where it stands.
    pub placement: Placement,
    /// Whether it can be hurt, and so has to be an object in the room.
    pub is_shared: bool,
}

/// Every blueprint that this game knows.
pub struct Catalog {
    blueprints: Blueprints<EntityBuilder>,
    placed: Vec<Placed>,
}

impl Catalog {
    /// The built-in blueprints, and those in `folder`.
    pub fn load(
        components: Components<EntityBuilder>,
        folder: Option<&std::path::Path>,
    ) -> Result<Self, BlueprintError> {
        let mut blueprints = Blueprints::new(components);
        for (file, contents) in BUILT_IN {
            blueprints.load(file, contents)?;
        }
        folder.map(|folder| blueprints.load_folder(folder)).transpose()?;

        let mut placed = Vec::new();
        for archetype in blueprints.archetypes() {
            let mut entity = EntityBuilder::new();
            blueprints.build(&archetype, &mut entity)?;
            for (index, spot) in entity.get::<&Vec<Spot>>().into_iter().flatten().enumerate() {
                placed.push(Placed {
                    archetype: archetype.clone(),
                    key: format!("{}/{index}", archetype.name),
                    placement: Placement::new(spot.at.0, spot.turn.0),
                    is_shared: entity.has::<Health>(),
                });
            }
        }
        Ok(Self { blueprints, placed })
    }

    /// The archetype that players and bots are spawned with.
    pub fn soldier(&self) -> Archetype {
        self.blueprints.archetype("soldier").expect("soldier.json is built in")
    }

    /// All that stands on the training ground.
    pub fn placed(&self) -> &[Placed] {
        &self.placed
    }

    /// A number that differs between games whose blueprints do.
    pub fn digest(&self) -> u32 {
        let digests = self.blueprints.archetypes().into_iter().filter_map(|kind| kind.digest);
        digests.fold(0, u32::wrapping_add)
    }

    /// The components of a new entity.
    pub fn build(
        &self,
        archetype: &Archetype,
        placement: Placement,
    ) -> Result<EntityBuilder, BlueprintError> {
        let mut entity = EntityBuilder::new();
        self.blueprints.build(archetype, &mut entity)?;
        entity
            .add(placement)
            .add(Spot { at: Point(placement.position), turn: Turn(placement.facing) });
        Ok(entity)
    }

    /// Adds what never changes, and so needs no place in the room.
    pub fn build_scenery(&self, world: &mut World) {
        self.build_placed(world, |placed| !placed.is_shared);
    }

    /// Adds the placed things that are `wanted`.
    pub fn build_placed(&self, world: &mut World, wanted: impl Fn(&Placed) -> bool) {
        for placed in self.placed.iter().filter(|placed| wanted(placed)) {
            let entity = self.build(&placed.archetype, placed.placement);
            world.spawn(entity.expect("it was built once when it was loaded").build());
        }
    }
}
