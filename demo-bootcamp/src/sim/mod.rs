//! The rules of the game. Nothing here draws, reads a key or touches the network.
//!
//! Lengths are metres, times are seconds and angles are radians. Y is up. A soldier with a facing
//! of zero looks along -Z with +X on its right, and a rising facing turns it to the left.

mod body;
mod clip;
pub mod ground;
mod keys;
mod player;
mod soldier;
mod view;
mod weapon;

pub use clip::{Clip, Gait, Stance};
pub use keys::{Heading, KeyState};
pub use player::{Intent, Player};
pub use soldier::{Placement, Soldier};
pub use view::View;
pub use weapon::{Tracer, Weapon};
