//! Questions about where things are: what a ray hits, and where a soldier can stand.

use glam::{Vec3, Vec3Swizzles};
use hecs::{Entity, World};

use super::{Block, Collider, Down, Layers, Placement, Sim, Soldier, Stance};

/// The highest ledge that a soldier walks up without jumping.
pub const STEP: f32 = 0.35;

/// System: collects every collider that is standing.
pub fn survey(sim: &mut Sim) {
    sim.space = Space::of(&sim.world);
}

/// The solid things of one moment. There are about a hundred, so a list serves. The ground is the
/// plane at height zero.
#[derive(Debug, Default)]
pub struct Space(Vec<Piece>);

#[derive(Debug)]
struct Piece {
    block: Block,
    layers: Layers,
    entity: Entity,
    weak_spot: bool,
}

/// A question for [`Space::cast`].
#[derive(Clone, Copy, Debug)]
pub struct Ray {
    /// Where it starts.
    pub from: Vec3,
    /// Where it ends if nothing is in the way.
    pub to: Vec3,
    /// What it can hit.
    pub mask: Layers,
    /// Whom it passes through.
    pub ignore: Option<Entity>,
    /// How far it keeps from things.
    pub radius: f32,
}

impl Ray {
    /// A thin ray that ignores nobody.
    pub fn new(from: Vec3, to: Vec3, mask: Layers) -> Self {
        Self { from, to, mask, ignore: None, radius: 0.0 }
    }

    /// A bullet, which passes through its shooter.
    pub fn bullet(shooter: Entity, from: Vec3, to: Vec3) -> Self {
        Self { ignore: Some(shooter), ..Self::new(from, to, Layers::BULLET) }
    }
}

/// Where a ray ended.
#[derive(Clone, Copy, Debug)]
pub struct Impact {
    /// The place.
    pub at: Vec3,
    /// What it hit, unless that was the ground or nothing.
    pub entity: Option<Entity>,
    /// Whether that was a weak spot.
    pub weak_spot: bool,
}

/// The room that a walker takes up.
#[derive(Clone, Copy, Debug)]
pub struct Bulk {
    /// Half its width.
    pub radius: f32,
    /// Its height.
    pub height: f32,
    /// What it bumps into.
    pub mask: Layers,
}

impl Space {
    /// The colliders of a world.
    pub fn of(world: &World) -> Self {
        let mut pieces = Vec::new();
        let mut query = world.query::<(Entity, &Collider, &Placement, Option<&Stance>)>();
        for (entity, collider, placement, stance) in &mut query {
            if world.satisfies::<&Down>(entity) {
                continue;
            }
            let squash = stance.map_or(1.0, |stance| stance.height() / Soldier::HEIGHT);
            pieces.extend(collider.solids.iter().map(|solid| Piece {
                block: solid.place(placement.position, placement.facing, squash),
                layers: collider.layers,
                entity,
                weak_spot: solid.weak_spot,
            }));
        }
        Self(pieces)
    }

    fn on(&self, mask: Layers) -> impl Iterator<Item = &Piece> {
        self.0.iter().filter(move |piece| piece.layers.intersects(mask))
    }

    /// Follows a ray to the first thing in its way.
    pub fn cast(&self, Ray { from, to, mask, ignore, radius }: Ray) -> Impact {
        let way = to - from;
        let height = (from.y - radius).max(0.0);
        let mut share = if height < -way.y { height / -way.y } else { 1.0 };
        let mut hit = None;
        for piece in self.on(mask).filter(|piece| Some(piece.entity) != ignore) {
            let entered = piece.block.entered_by(from, way, radius);
            if let Some(entered) = entered.filter(|&entered| entered < share) {
                share = entered;
                hit = Some(piece);
            }
        }
        Impact {
            at: from + way * share,
            entity: hit.map(|piece| piece.entity),
            weak_spot: hit.is_some_and(|piece| piece.weak_spot),
        }
    }

    /// Whether nothing opaque lies between two points.
    pub fn is_clear(&self, from: Vec3, to: Vec3) -> bool {
        self.cast(Ray::new(from, to, Layers::OPAQUE)).entity.is_none()
    }

    /// The bottom and the top of each block above or below a walker.
    fn column(&self, feet: Vec3, bulk: Bulk) -> impl Iterator<Item = (f32, f32)> {
        // Soldiers are shown late, so they are no ground to stand on. `walking` parts them gently.
        let blocks = self.on(bulk.mask - Layers::SOLDIER).map(|piece| &piece.block);
        let near = blocks.filter(move |block| block.underlies(feet.xz(), bulk.radius));
        near.map(move |block| (block.min.y, block.top(feet.xz())))
    }

    /// Whether a walker here would be inside something.
    pub fn blocks(&self, feet: Vec3, bulk: Bulk) -> bool {
        self.column(feet, bulk)
            .any(|(bottom, top)| top > feet.y + STEP && bottom < feet.y + bulk.height)
    }

    /// The height of what a walker would stand on.
    pub fn floor(&self, feet: Vec3, bulk: Bulk) -> f32 {
        let tops = self.column(feet, bulk).map(|(_, top)| top);
        tops.filter(|&top| top <= feet.y + STEP).fold(0.0, f32::max)
    }

    /// The height of what a walker's head would meet.
    pub fn ceiling(&self, feet: Vec3, bulk: Bulk) -> f32 {
        let bottoms = self.column(feet, bulk).map(|(bottom, _)| bottom);
        bottoms.filter(|&bottom| bottom >= feet.y + bulk.height).fold(f32::INFINITY, f32::min)
    }
}
