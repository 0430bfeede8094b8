//! How the simulation is doing.

use std::time::Duration;

/// Measurements of one client's simulation. Counts run over its life.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// How far this client's player runs ahead of the host.
    pub lead: Duration,
    /// How far behind this client's player the other objects are shown. It is what
    /// [`World::as_seen_by`](super::World::as_seen_by) has to make up for.
    pub lag: Duration,
    /// How often a prediction was wrong, and was rolled back.
    pub corrections: u64,
    /// The steps that those rollbacks ran again.
    pub replayed_ticks: u64,
    /// This client's inputs that reached a host after their tick.
    pub late_inputs: u64,
    /// Messages dropped because they made no sense, as those of another version of the game do.
    pub unreadable: u64,
}
