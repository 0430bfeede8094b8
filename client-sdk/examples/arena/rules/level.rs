//! The field: its walls, its wind, and boxes that cannot pass through each other.

use roomwire::prediction::math;

/// A position or a velocity. The y axis points down the screen.
pub type Point = [f32; 2];

/// A box that is not turned.
#[derive(Clone, Copy, Debug)]
pub struct Block {
    /// Its middle.
    pub centre: Point,
    /// Half of its width and of its depth.
    pub half: Point,
}

impl Block {
    /// The space between two boxes along one axis, which is negative if they overlap on it.
    pub fn gap(&self, other: &Self, axis: usize) -> f32 {
        (self.centre[axis] - other.centre[axis]).abs() - self.half[axis] - other.half[axis]
    }

    /// Whether two boxes share any ground.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.gap(other, 0) < 0.0 && self.gap(other, 1) < 0.0
    }
}

/// The four edges of a field of 800 by 600, and two pillars.
pub const WALLS: [Block; 6] = [
    Block { centre: [400.0, 70.0], half: [400.0, 20.0] },
    Block { centre: [400.0, 610.0], half: [400.0, 20.0] },
    Block { centre: [0.0, 340.0], half: [20.0, 250.0] },
    Block { centre: [800.0, 340.0], half: [20.0, 250.0] },
    Block { centre: [250.0, 260.0], half: [30.0, 20.0] },
    Block { centre: [550.0, 260.0], half: [30.0, 20.0] },
];

/// Where the wind blows.
pub const WIND_LANE: Block = Block { centre: [400.0, 520.0], half: [380.0, 50.0] };

/// How fast the wind carries a fighter. It follows from the tick, so a client predicts it exactly.
pub fn wind(at: Point, tick: u64) -> Point {
    let is_in_lane = WIND_LANE.overlaps(&Block { centre: at, half: [0.0; 2] });
    let turn = (tick % 600) as f32 / 600.0 * std::f32::consts::TAU;
    [if is_in_lane { 110.0 * math::sin(turn) } else { 0.0 }, 0.0]
}

/// Moves a box by `step`, one axis at a time, so that it slides along what stops it.
pub fn slide(mut mover: Block, step: Point, obstacles: &[Block]) -> Point {
    for (axis, wanted) in step.into_iter().enumerate() {
        let mut distance = wanted.abs();
        for obstacle in obstacles {
            let is_ahead = (obstacle.centre[axis] - mover.centre[axis]) * wanted > 0.0;
            if is_ahead && mover.gap(obstacle, 1 - axis) < 0.0 {
                // A hair's breadth short, or rounding would snag it on the other axis.
                distance = distance.min((mover.gap(obstacle, axis) - 0.01).max(0.0));
            }
        }
        mover.centre[axis] += distance.copysign(wanted);
    }
    mover.centre
}
