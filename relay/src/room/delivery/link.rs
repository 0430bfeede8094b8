//! A seat's present connection, and the room's view of all of them.

use std::sync::{Arc, Weak};
use std::time::Duration;

use bytes::Bytes;
use roomwire_protocol::{Error, Message, Moment, Packer, RelayMessage};

use super::log::Log;
use super::pace::Pace;
use super::stream::{Batch, Stream};
use crate::connection::ConnectionId;

/// How long a pong waits for other traffic to ride on.
pub(super) const PONG_WAIT: Duration = Duration::from_millis(50);

/// How long a probe keeps a datagram path in use. A client sends several in that time.
const LEASE: Duration = Duration::from_millis(1500);

/// The connections, as the room sees them.
pub(crate) trait Outlet {
    /// Whether the connection has yet to write what it was last given. Data then waits in the
    /// room, where it is shared and can still be dropped.
    fn is_congested(&self, connection: ConnectionId) -> bool;

    /// Gives the connection one WebSocket message, with this many `messages` from its seat's queue.
    fn send(&mut self, connection: ConnectionId, batch: &[u8], messages: usize);

    /// Gives a path datagrams, with this many `messages` in all.
    fn send_datagrams(&mut self, path: Arc<dyn Path>, datagrams: Vec<Vec<u8>>, messages: usize);
}

/// The last that a connection gets from this room.
pub(crate) struct Farewell {
    pub(crate) connection: ConnectionId,
    pub(crate) batches: Vec<Vec<u8>>,
    /// Why the connection ends too, and whether its client should try again.
    pub(crate) close: Option<(Error, bool)>,
}

/// A connection's second way out, which may lose, double and reorder. Dropping it closes it.
pub trait Path: Send + Sync {
    /// The most bytes that a datagram can have just now.
    fn size(&self) -> usize;

    /// Sends one datagram, or loses it.
    fn send(&self, datagram: &[u8]);
}

/// What a client's probe has shown.
pub(crate) struct Probed {
    /// Weak, so that a path that ends is out of use at once.
    pub(crate) path: Weak<dyn Path>,
    pub(crate) size: usize,
    pub(crate) stay: u32,
    pub(crate) hears: bool,
}

/// The datagrams of one stay on one connection.
struct Lane {
    newest: Probed,
    probed_at: Moment,
    /// How many messages it has carried to the client.
    sent: u64,
}

pub(super) struct Link {
    pub(super) connection: ConnectionId,
    /// When it must next be written to.
    pub(super) due: Moment,
    pub(super) pace: Pace,
    /// Whether it is one of a [crowd](super::crowds).
    pub(super) is_in_crowd: bool,
    /// The answer to the join or resume, until it has been written.
    greeting: Option<Bytes>,
    /// The newest ping and when it came, until it has been answered.
    ping: Option<(u64, Moment)>,
    /// Once the client has tried a datagram path.
    lane: Option<Box<Lane>>,
}

impl Link {
    pub(super) fn new(connection: ConnectionId, greeting: Bytes) -> Self {
        Self {
            connection,
            due: Moment::NEVER,
            pace: Pace::default(),
            is_in_crowd: false,
            greeting: Some(greeting),
            ping: None,
            lane: None,
        }
    }

    pub(super) fn note_ping(&mut self, now: Moment, sent: u64) {
        self.ping = Some((sent, now));
    }

    pub(super) fn note_probe(&mut self, now: Moment, newest: Probed) {
        let sent = self.lane.as_ref().map_or(0, |lane| lane.sent);
        self.lane = Some(Box::new(Lane { newest, probed_at: now, sent }));
    }

    pub(super) fn has_probed(&self) -> bool {
        self.lane.is_some()
    }

    /// The datagram path, if it is in use.
    pub(super) fn path(&self, now: Moment) -> Option<Arc<dyn Path>> {
        let is_in_use = |lane: &&Lane| lane.newest.hears && now < lane.probed_at + LEASE;
        self.lane.as_deref().filter(is_in_use)?.newest.path.upgrade()
    }

    /// Sends the unreliable messages that fit datagrams, however much reliable data waits. Returns
    /// their bytes.
    pub(super) fn send_datagrams(
        &mut self,
        now: Moment,
        stream: &mut Stream,
        outlet: &mut impl Outlet,
    ) -> usize {
        let (Some(path), Some(lane)) = (self.path(now), &mut self.lane) else { return 0 };
        let Probed { size, stay, .. } = lane.newest;
        let before = lane.sent;
        let header = |first| RelayMessage::Datagram { stay, first };
        let mut packer = Packer::new(size, &mut lane.sent, header);
        stream.unreliable.drop_stale(now);
        stream.unreliable.divert(|message| packer.add(message));
        let datagrams = packer.finish();
        let bytes = datagrams.iter().map(Vec::len).sum();
        if bytes > 0 {
            outlet.send_datagrams(path, datagrams, (lane.sent - before) as usize);
        }
        bytes
    }

    /// Builds the next WebSocket message, with the room's clock at `clock`. Returns whether more
    /// is waiting.
    pub(super) fn fill(
        &mut self,
        (now, clock): (Moment, Duration),
        stream: &mut Stream,
        log: &mut Log,
        batch: &mut Batch,
    ) -> bool {
        if let Some(greeting) = self.greeting.take() {
            batch.bytes.extend_from_slice(&greeting);
        }
        let more = stream.fill(now, log, batch);
        if let Some((sent, came)) = self.ping.take() {
            let pong = RelayMessage::Pong {
                sent,
                clock: Some(clock.as_micros() as u64),
                unreliable: Some(stream.unreliable.gone()),
                // Any longer wait was congestion, which is a true part of the round trip.
                held: Some((now - came).min(PONG_WAIT).as_micros() as u64),
                by_datagram: self.lane.as_ref().map(|lane| lane.sent),
            };
            pong.encode(&mut batch.bytes);
        }
        more
    }
}
