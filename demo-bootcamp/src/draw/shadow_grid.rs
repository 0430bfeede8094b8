//! Which square metres of the ground a shadow may fall on.

use glam::{UVec2, Vec2};

/// The squares along each side, with the yard in the middle. What is beyond counts as on the edge.
const SIDE: usize = u64::BITS as usize;

/// A bit for each square.
#[derive(Clone)]
pub struct ShadowGrid([u64; SIDE]);

impl ShadowGrid {
    pub const EMPTY: Self = Self([0; SIDE]);

    /// Marks each square that a rectangle touches, given its lowest and its highest corner.
    pub fn mark(&mut self, corners: [Vec2; 2]) {
        let [low, high] = corners.map(square);
        let columns = (u64::MAX << low.x) & (u64::MAX >> (u64::BITS - 1 - high.x));
        for row in low.y..=high.y {
            self.0[row as usize] |= columns;
        }
    }

    pub fn is_marked(&self, at: Vec2) -> bool {
        let square = square(at);
        self.0[square.y as usize] & (1 << square.x) != 0
    }
}

fn square(at: Vec2) -> UVec2 {
    (at + SIDE as f32 / 2.0).as_uvec2().min(UVec2::splat(SIDE as u32 - 1))
}

#[cfg(test)]
mod tests {
    use glam::vec2;

    use super::*;

    fn marked(grid: &ShadowGrid) -> Vec<(i8, i8)> {
        let squares = (-32..32).flat_map(|x| (-32..32).map(move |y| (x, y)));
        squares.filter(|&(x, y)| grid.is_marked(vec2(f32::from(x), f32::from(y)) + 0.5)).collect()
    }

    #[test]
    fn a_shadow_marks_the_squares_that_it_touches_and_no_others() {
        let mut grid = ShadowGrid::EMPTY;
        grid.mark([vec2(-1.1, 2.9), vec2(0.1, 3.1)]);
        assert_eq!(marked(&grid), [(-2, 2), (-2, 3), (-1, 2), (-1, 3), (0, 2), (0, 3)]);
    }

    #[test]
    fn a_shadow_that_leaves_the_grid_is_cut_at_its_edge() {
        let mut grid = ShadowGrid::EMPTY;
        grid.mark([vec2(30.5, -500.0), vec2(500.0, -31.5)]);
        assert_eq!(marked(&grid), [(30, -32), (31, -32)]);
    }
}
