//! A seat's present connection, and what the room hands out for it.

use std::sync::{Arc, Weak};
use std::time::Duration;

use bytes::Bytes;
use roomwire_protocol::{Error, Message, Moment, Packer, RelayMessage};

use super::batch::Batch;
use super::lag::LagDetector;
use super::log::Log;
use super::stream::Stream;
use crate::connection::ConnectionId;

/// How long a pong waits, in the hope of sharing a write with other traffic.
pub(super) const PONG_WAIT: Duration = Duration::from_millis(50);

/// How long a probe keeps a datagram path in use. A client sends several in that time.
const LEASE: Duration = Duration::from_millis(1500);

/// What one connection is sent in one round.
pub(crate) struct Transmit<'a> {
    pub(crate) connection: ConnectionId,
    /// One WebSocket message, unless it is empty.
    pub(crate) batch: &'a [u8],
    pub(crate) datagrams: Option<Datagrams>,
    /// How many of the room's messages the two hold.
    pub(crate) messages: usize,
}

pub(crate) struct Datagrams {
    pub(crate) path: Arc<dyn Path>,
    pub(crate) datagrams: Vec<Vec<u8>>,
}

/// A connection no longer has a seat in this room.
pub(crate) struct Disconnect {
    pub(crate) connection: ConnectionId,
    /// The last WebSocket messages that it gets from the room.
    pub(crate) batches: Vec<Vec<u8>>,
    /// If set, the connection ends too, with this error.
    pub(crate) close: Option<Error>,
}

/// A connection's datagram path, which may lose, duplicate and reorder. Dropping it closes it.
pub trait Path: Send + Sync {
    /// The most bytes that a datagram can have just now.
    fn size(&self) -> usize;

    /// Sends one datagram, or loses it.
    fn send(&self, now: Moment, datagram: &[u8]);
}

/// What a client's probe has shown.
pub(crate) struct Probed {
    /// Weak, so that a path that ends is out of use at once.
    pub(crate) path: Weak<dyn Path>,
    pub(crate) size: usize,
    /// How many seats the connection has had. Each datagram names it.
    pub(crate) stay: u32,
    /// Whether the client is receiving the relay's datagrams.
    pub(crate) hears: bool,
}

/// What is known of a connection's datagram path.
struct DatagramState {
    newest: Probed,
    probed_at: Moment,
    /// How many messages it has carried to the client.
    sent: u64,
}

pub(super) struct SeatConnection {
    pub(super) connection: ConnectionId,
    /// When it must next be written to.
    pub(super) due: Moment,
    pub(super) lag: LagDetector,
    /// Whether it is one of a [crowd](super::crowds).
    pub(super) is_in_crowd: bool,
    /// For a spectator that is due a write: [when it gets one](super::gallery).
    pub(super) turn: Moment,
    /// The answer to the join or resume, until it has been written.
    greeting: Option<Box<[u8]>>,
    /// The newest ping and when it came, until it has been answered.
    ping: Option<(u64, Moment)>,
    /// Once the client has tried a datagram path.
    datagrams: Option<Box<DatagramState>>,
}

impl SeatConnection {
    pub(super) fn new(connection: ConnectionId, greeting: Bytes) -> Self {
        Self {
            connection,
            due: Moment::NEVER,
            lag: LagDetector::default(),
            is_in_crowd: false,
            turn: Moment::NEVER,
            greeting: Some(greeting[..].into()),
            ping: None,
            datagrams: None,
        }
    }

    pub(super) fn note_ping(&mut self, now: Moment, sent: u64) {
        self.ping = Some((sent, now));
    }

    pub(super) fn note_probe(&mut self, now: Moment, newest: Probed) {
        let sent = self.datagrams.as_ref().map_or(0, |datagrams| datagrams.sent);
        self.datagrams = Some(Box::new(DatagramState { newest, probed_at: now, sent }));
    }

    pub(super) fn has_probed(&self) -> bool {
        self.datagrams.is_some()
    }

    /// The datagram path, if it is in use.
    pub(super) fn path(&self, now: Moment) -> Option<Arc<dyn Path>> {
        let is_in_use = |datagrams: &&DatagramState| {
            datagrams.newest.hears && now < datagrams.probed_at + LEASE
        };
        self.datagrams.as_deref().filter(is_in_use)?.newest.path.upgrade()
    }

    /// Packs the unreliable messages that fit into datagrams, however much reliable data waits.
    /// Also returns how many messages those are.
    pub(super) fn pack_datagrams(
        &mut self,
        now: Moment,
        stream: &mut Stream,
    ) -> Option<(Datagrams, usize)> {
        let path = self.path(now)?;
        let state = self.datagrams.as_mut()?;
        let Probed { size, stay, .. } = state.newest;
        let before = state.sent;
        let header = |first| RelayMessage::Datagram { stay, first };
        let mut packer = Packer::new(size, &mut state.sent, header);
        stream.unreliable.drop_stale(now);
        stream.unreliable.divert(|message| packer.add(message));
        let datagrams = packer.finish();
        let messages = (state.sent - before) as usize;
        (!datagrams.is_empty()).then_some((Datagrams { path, datagrams }, messages))
    }

    pub(super) fn has_nothing_for_websocket(&self, stream: &Stream) -> bool {
        self.greeting.is_none() && self.ping.is_none() && stream.has_nothing_to_send()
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
                by_datagram: self.datagrams.as_ref().map(|datagrams| datagrams.sent),
            };
            pong.encode(&mut batch.bytes);
        }
        more
    }
}
