//! Everything that puts pixels in the window. It reads the game and never changes it.

mod animator;
mod figure;
mod hud;
mod scenery;
mod shapes;
mod stage;
pub mod text;
pub mod widgets;

pub use hud::{connecting, hud};
pub use scenery::backdrop;
pub use stage::Stage;
