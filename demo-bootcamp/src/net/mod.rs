//! The game in its room: what is sent, and what is made of all that comes back.
//!
//! The relay forwards whatever a client sends, so everything from another actor is checked here,
//! before the rest of the game sees it.

mod chat;
pub mod events;
mod game;
pub mod properties;
mod remote;
pub mod text;

pub use chat::{ChatLine, ChatLog};
pub use game::Game;

/// The app id. Clients with another one never meet Bootcamp's.
pub const APP: &str = "bootcamp";

/// The seats in a room that Bootcamp creates, and the most remote soldiers that it shows in any.
pub const SEATS: u32 = 32;
