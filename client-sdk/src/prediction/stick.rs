//! An analogue stick, as an input.

use serde::{Deserialize, Serialize};

use super::math;

/// A direction and a strength, in a byte for each axis. Whatever bytes a client sends, it is no
/// longer than 1.
///
/// ```
/// # use roomwire::prediction::Stick;
/// assert_eq!(Stick::new([0.1, -0.1], 0.2).get(), [0.0, 0.0]);
/// assert_eq!(Stick::new([-3.0, 0.0], 0.2).get(), [-1.0, 0.0]);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Stick([i8; 2]);

impl Stick {
    /// Reads a device's axes. Within `dead_zone` of the centre the stick is at rest, and from
    /// there its strength rises evenly, to 1 at a length of 1.
    pub fn new(axes: [f32; 2], dead_zone: f32) -> Self {
        let length = math::hypot(axes[0], axes[1]);
        if length <= dead_zone {
            return Self::default();
        }
        let strength = if length < 1.0 { (length - dead_zone) / (1.0 - dead_zone) } else { 1.0 };
        // The cast makes zero of what is not a number.
        Self(axes.map(|axis| (axis / length * strength * 127.0).round() as i8))
    }

    /// The two axes.
    pub fn get(self) -> [f32; 2] {
        let [x, y] = self.0.map(f32::from);
        let full = math::sqrt(x * x + y * y).max(127.0);
        [x / full, y / full]
    }
}
