//! The event codes that the `echo` program obeys.

/// Raises the payload again, reliably and under the same code.
pub const ECHO: u16 = 1;
/// Raises [`BURST_EVENTS`] large events in one frame, with a flush after each.
pub const BURST: u16 = 2;
/// Calls `reconnect_now`.
pub const RELINK: u16 = 3;
/// Drops the client.
pub const QUIT: u16 = 4;
/// Does nothing.
pub const FILLER: u16 = 5;
/// As [`ECHO`], unreliably.
pub const MIRROR: u16 = 6;

/// How many events of 60,000 bytes a [`BURST`] has.
pub const BURST_EVENTS: usize = 48;
