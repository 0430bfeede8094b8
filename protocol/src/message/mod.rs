//! Every message of both directions. An odd tag marks a counted, reliable message.

mod client;
mod relay;

pub use client::{ClientMessage, JoinMode};
pub use relay::{LeaveReason, Presence, RelayMessage};
