//! Numbers from blueprints, checked as they are read, so that an error has its line.

use glam::Vec3;
use serde::Deserialize;

/// Nothing lies further from the middle, in metres. Positions travel as 16-bit centimetres.
pub const REACH: f32 = 320.0;

/// A place or an offset in metres: right, up and back.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(try_from = "[f32; 3]")]
pub struct Point(pub Vec3);

impl TryFrom<[f32; 3]> for Point {
    type Error = String;

    fn try_from(numbers: [f32; 3]) -> Result<Self, String> {
        match numbers.iter().all(|number| number.abs() <= REACH) {
            true => Ok(Self(numbers.into())),
            false => Err(format!("each number must be from -{REACH} to {REACH}")),
        }
    }
}

/// A width, a height and a depth in metres.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(from = "[Positive; 3]")]
pub struct Size(pub Vec3);

impl From<[Positive; 3]> for Size {
    fn from(numbers: [Positive; 3]) -> Self {
        Self(numbers.map(|number| number.0).into())
    }
}

/// A length, a speed or a time.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f32")]
pub struct Positive(pub f32);

impl TryFrom<f32> for Positive {
    type Error = String;

    fn try_from(number: f32) -> Result<Self, String> {
        match (0.001..=REACH).contains(&number) {
            true => Ok(Self(number)),
            false => Err(format!("{number} is not from 0.001 to {REACH}")),
        }
    }
}

/// A turn to the left, written in degrees and kept in radians. Colliders stay square to the
/// world's axes, so it is a multiple of 90.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(try_from = "i32")]
pub struct Turn(pub f32);

impl TryFrom<i32> for Turn {
    type Error = String;

    fn try_from(degrees: i32) -> Result<Self, String> {
        match degrees % 90 {
            0 => Ok(Self(((degrees % 360) as f32).to_radians())),
            _ => Err(format!("a turn is a multiple of 90 degrees, and {degrees} is not")),
        }
    }
}
