//! Bootcamp, a small third-person multiplayer game that shows how to use Roomwire.
//!
//! Each frame, [`input`] turns keys into an [`Intent`](sim::Intent), [`net::Game`] moves the
//! player's soldier by the rules in [`sim`] and trades state with the room, and the window draws
//! the result. None of those three needs a window. To see the SDK at work, start at [`net::Game`].

mod draw;
pub mod input;
pub mod launch;
pub mod net;
pub mod options;
pub mod platform;
mod scene;
pub mod sim;
mod trace;
pub mod window;
