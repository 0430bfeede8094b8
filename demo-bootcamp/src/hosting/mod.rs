//! A relay inside the game.

#[cfg(target_arch = "wasm32")]
mod browser;
#[cfg(not(target_arch = "wasm32"))]
mod native;

#[cfg(target_arch = "wasm32")]
pub use browser::Host;
#[cfg(not(target_arch = "wasm32"))]
pub use native::Host;
