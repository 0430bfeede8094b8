//! Named animation sets. A fighter's archetype picks the set, and its action the animation.

use macroquad::color::Color;

use crate::rules::Action;

/// One frame: how far the body is off the ground, how far the legs are apart, and how many degrees
/// the weapon is turned from straight ahead.
#[derive(Clone, Copy)]
pub struct Pose(pub f32, pub f32, pub f32);

pub struct Set {
    name: &'static str,
    pub skin: Color,
    pub height: f32,
    /// Each with the ticks that a frame lasts. Those that are missing are `idle`.
    animations: &'static [(&'static str, u8, &'static [Pose])],
}

const SWING: &[Pose] = &[
    Pose(0.0, 2.0, -95.0),
    Pose(1.0, 3.0, -80.0),
    Pose(2.0, 5.0, -35.0),
    Pose(2.0, 5.0, 0.0),
    Pose(1.0, 5.0, 35.0),
    Pose(0.0, 4.0, 70.0),
    Pose(0.0, 3.0, 75.0),
    Pose(0.0, 2.0, 70.0),
    Pose(0.0, 1.0, 60.0),
];

const SETS: [Set; 2] = [
    Set {
        name: "knight",
        skin: Color::from_hex(0xd9dee6),
        height: 26.0,
        animations: &[
            ("idle", 32, &[Pose(0.0, 0.0, 50.0), Pose(1.0, 0.0, 52.0)]),
            (
                "walk",
                8,
                &[
                    Pose(2.0, 5.0, 45.0),
                    Pose(0.0, 0.0, 50.0),
                    Pose(2.0, -5.0, 55.0),
                    Pose(0.0, 0.0, 50.0),
                ],
            ),
            ("swing", 2, SWING),
            ("guard", 1, &[Pose(-3.0, 4.0, 110.0)]),
            ("dash", 1, &[Pose(7.0, 8.0, 150.0)]),
            ("hurt", 3, &[Pose(4.0, 3.0, 100.0), Pose(1.0, -3.0, 120.0)]),
        ],
    },
    Set {
        name: "goblin",
        skin: Color::from_hex(0x86b84f),
        height: 18.0,
        animations: &[
            ("idle", 16, &[Pose(0.0, 2.0, 70.0), Pose(2.0, 2.0, 60.0)]),
            ("walk", 4, &[Pose(5.0, 4.0, -70.0), Pose(0.0, -4.0, -90.0)]),
            ("swing", 2, SWING),
            ("guard", 1, &[Pose(-4.0, 5.0, 120.0)]),
            ("dash", 1, &[Pose(10.0, 7.0, -120.0)]),
        ],
    },
];

/// The name of an action's animation.
pub fn name(action: Action) -> &'static str {
    match action {
        Action::Idle => "idle",
        Action::Walk => "walk",
        Action::Swing => "swing",
        Action::Guard => "guard",
        Action::Dash => "dash",
        Action::Hurt => "hurt",
        Action::Down => "down",
    }
}

impl Set {
    pub fn named(archetype: &str) -> &'static Self {
        SETS.iter().find(|set| set.name == archetype).unwrap_or(&SETS[0])
    }

    /// The frame that is `ticks` into an animation, which loops.
    pub fn pose(&self, animation: &str, ticks: u64) -> Pose {
        let found = self.animations.iter().find(|(name, ..)| *name == animation);
        let (_, length, poses) = found.unwrap_or(&self.animations[0]);
        poses[(ticks / u64::from(*length)) as usize % poses.len()]
    }
}
