//! How the connection is doing.

use std::time::Duration;

/// Where the client is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum State {
    /// Making its first connection.
    Connecting,
    /// Connected, with no room.
    Connected,
    /// Waiting for a seat and the room's snapshot.
    Joining,
    /// In a room.
    InRoom,
    /// Waiting for the relay to confirm a leave.
    Leaving,
    /// Getting a dropped link back.
    Reconnecting,
    /// Offline at the game's wish, with any seat held.
    Suspended,
    /// Offline for the reason that [`Event::Disconnected`](crate::Event::Disconnected) gave.
    Disconnected,
}

/// Totals for one direction, over the client's life.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// Bytes on both paths, without their framing.
    pub bytes: u64,
    /// Protocol messages, heartbeats and acknowledgements included.
    pub messages: u64,
    /// The datagrams that carried some of them.
    pub datagrams: u64,
}

/// Measurements of the link. Counts run over the client's life.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// The smoothed time to the relay and back; zero until it has been measured.
    pub round_trip: Duration,
    /// How far round trips stray from that, on average.
    pub jitter: Duration,
    /// Whether unreliable data goes by datagram just now, and not by WebSocket.
    pub on_datagrams: bool,
    /// What went out.
    pub sent: Traffic,
    /// What came in.
    pub received: Traffic,
    /// Unreliable messages that the relay had for this client and that never came.
    pub lost: u64,
    /// Unreliable messages dropped because they came twice.
    pub duplicates: u64,
    /// Unreliable events and states dropped because a newer one had come first, or because they
    /// overtook the join or spawn that they depend on.
    pub out_of_order: u64,
    /// Events, calls, states and checkpoints that did not decode as the type that the game read
    /// them as. Each counts once. See [`Event::Undecodable`](crate::Event::Undecodable).
    pub undecodable: u64,
    /// How often a dropped link was replaced.
    pub reconnects: u64,
    /// How often the client had to resync.
    pub resyncs: u64,
    /// Requests that have not ended yet, and reliable object states that are on their way.
    pub pending_requests: usize,
    /// Bytes held against [`Config::queue_bytes`](crate::Config::queue_bytes).
    pub queued_bytes: usize,
    /// The part of those that waits for the link or for the rate limit.
    pub unsent_bytes: usize,
}
