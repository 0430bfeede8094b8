//! The movement keys, and the way that they point.

use glam::{Vec3, vec3};

bitflags::bitflags! {
    /// The movement keys that are held. Each bit means one thing, and any may be combined.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct KeyState: u8 {
        /// Move the way that the soldier faces.
        const FORWARD = 1;
        /// Move backwards.
        const BACK = 1 << 1;
        /// Strafe left.
        const LEFT = 1 << 2;
        /// Strafe right.
        const RIGHT = 1 << 3;
        /// Walk instead of running.
        const WALK = 1 << 4;
        /// Jump when on the ground.
        const JUMP = 1 << 5;
    }
}

impl KeyState {
    /// The keys that lead most nearly along `way`, which is in the soldier's own frame.
    pub fn towards(way: Vec3) -> Self {
        // The sine of 22.5 degrees, which is halfway between two headings.
        let least = way.length() * 0.383;
        let leans = [
            (Self::FORWARD, -way.z),
            (Self::BACK, way.z),
            (Self::LEFT, -way.x),
            (Self::RIGHT, way.x),
        ];
        leans.into_iter().filter(|&(_, lean)| lean > least).map(|(key, _)| key).collect()
    }

    /// Where the keys lead, if anywhere: opposite keys cancel.
    pub fn heading(self) -> Option<Heading> {
        let axis = |plus, minus| i8::from(self.contains(plus)) - i8::from(self.contains(minus));
        let forward = axis(Self::FORWARD, Self::BACK);
        let right = axis(Self::RIGHT, Self::LEFT);
        (forward != 0 || right != 0).then_some(Heading { forward, right })
    }
}

/// One of the eight ways to move, as the soldier sees them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Heading {
    forward: i8,
    right: i8,
}

impl Heading {
    /// The way in the soldier's own frame. Its length is one, so diagonals are no faster.
    pub fn direction(self) -> Vec3 {
        vec3(f32::from(self.right), 0.0, -f32::from(self.forward)).normalize()
    }

    /// Its name, such as `back-left`.
    pub fn name(self) -> &'static str {
        match (self.forward, self.right) {
            (1, -1) => "forward-left",
            (1, 1) => "forward-right",
            (1, _) => "forward",
            (-1, -1) => "back-left",
            (-1, 1) => "back-right",
            (-1, _) => "back",
            (_, -1) => "left",
            _ => "right",
        }
    }
}
