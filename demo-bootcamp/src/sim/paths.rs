//! Finding a way on foot.

use std::cell::OnceCell;
use std::collections::{BTreeMap, VecDeque};

use glam::{Vec3, Vec3Swizzles, vec3};
use hecs::World;

use super::space::{Bulk, STEP};
use super::spawning::SpawnArea;
use super::{Catalog, Placement, Soldier, Space};

/// Wider than a soldier, so that a way does not graze corners.
const WIDE: Bulk = Bulk { radius: 0.45, ..Soldier::BULK };

/// Bounds the search for walkable places, in case the ground has no fence.
const MOST_NODES: usize = 10_000;

const NEIGHBOURS: [(f32, f32); 8] =
    [(1., 0.), (-1., 0.), (0., 1.), (0., -1.), (1., 1.), (1., -1.), (-1., 1.), (-1., -1.)];

/// The places, a metre apart, that a soldier can walk to from a spawn area.
pub(super) struct Paths {
    /// The ground with every crate standing.
    space: Space,
    starts: Vec<Vec3>,
    /// Surveyed on first use, as most players never run a bot.
    nodes: OnceCell<Vec<Node>>,
}

struct Node {
    at: Vec3,
    next: Vec<usize>,
}

impl Paths {
    pub fn new(catalog: &Catalog) -> Self {
        let mut world = World::new();
        catalog.build_placed(&mut world, |_| true);
        let areas = world.query_mut::<&Placement>().with::<&SpawnArea>();
        let starts = areas.into_iter().map(|area| area.position.round()).collect();
        Self { space: Space::of(&world), starts, nodes: OnceCell::new() }
    }

    fn nodes(&self) -> &[Node] {
        self.nodes.get_or_init(|| {
            let cell = |at: Vec3| (at * vec3(1.0, 0.5, 1.0)).round().as_ivec3().to_array();
            let mut nodes: Vec<_> =
                self.starts.iter().map(|&at| Node { at, next: vec![] }).collect();
            let mut known: BTreeMap<_, _> =
                self.starts.iter().map(|&at| cell(at)).zip(0..).collect();
            let mut index = 0;
            while index < nodes.len().min(MOST_NODES) {
                for (x, z) in NEIGHBOURS {
                    let Some(at) = self.step(nodes[index].at, vec3(x, 0.0, z)) else { continue };
                    let next = *known.entry(cell(at)).or_insert_with(|| {
                        nodes.push(Node { at, next: vec![] });
                        nodes.len() - 1
                    });
                    nodes[index].next.push(next);
                }
                index += 1;
            }
            nodes
        })
    }

    /// Where a step ends, unless it meets a wall or a drop.
    fn step(&self, from: Vec3, by: Vec3) -> Option<Vec3> {
        (0..2).try_fold(from, |feet, _| {
            let moved = feet + by / 2.0;
            let floor = self.space.floor(moved, WIDE);
            let is_easy = !self.space.blocks(moved, WIDE) && feet.y - floor <= STEP;
            is_easy.then(|| vec3(moved.x, floor, moved.z))
        })
    }

    /// Any place that can be walked to.
    pub fn anywhere(&self, rng: &mut fastrand::Rng) -> Option<Vec3> {
        rng.choice(self.nodes()).map(|node| node.at)
    }

    /// The way to the nearest place that is `wanted`, if that is at most `most_steps` away. The
    /// goal comes first, so the walker pops the places off as it reaches them.
    pub fn route(&self, from: Vec3, most_steps: u32, wanted: impl Fn(Vec3) -> bool) -> Vec<Vec3> {
        let nodes = self.nodes();
        let gap = |&index: &usize| {
            let offset = nodes[index].at - from;
            offset.xz().length() + 3.0 * offset.y.abs()
        };
        let start = (0..nodes.len()).min_by(|a, b| gap(a).total_cmp(&gap(b)));
        let mut came_from = vec![None; nodes.len()];
        let mut queue: VecDeque<_> = start.map(|start| (start, 0)).into_iter().collect();
        while let Some((index, steps)) = queue.pop_front().filter(|&(_, steps)| steps <= most_steps)
        {
            if wanted(nodes[index].at) {
                let back = std::iter::successors(Some(index), |&index| came_from[index]);
                return back.map(|index| nodes[index].at).collect();
            }
            for &next in &nodes[index].next {
                if came_from[next].is_none() && Some(next) != start {
                    came_from[next] = Some(index);
                    queue.push_back((next, steps + 1));
                }
            }
        }
        Vec::new()
    }
}
