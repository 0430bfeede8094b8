//! A saved room. Released relays have written these very fields, so add fields with a default, and
//! never rename or reinterpret one.
//!
//! Whatever the wire can carry is kept as the message that carries it. Each message stands once in
//! [`Room::messages`], however many seats wait for it. Times are in microseconds.

use std::collections::{BTreeMap, HashMap};
use std::net::IpAddr;

use bytes::Bytes;
use roomwire_protocol::{ActorId, Group, ObjectId};
use serde::{Deserialize, Serialize};

use super::envelope::{self, Unreadable};
use crate::lobby::PartyId;

/// A place in [`Room::messages`].
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Shelved(pub(crate) usize);

/// Each key's `snapshot_property`.
pub(crate) type Properties = BTreeMap<String, Shelved>;

#[derive(Serialize, Deserialize)]
pub(crate) struct Room {
    pub(crate) id: [u8; 16],
    pub(crate) app: String,
    pub(crate) app_version: String,
    pub(crate) name: String,
    pub(crate) coded: bool,
    pub(crate) creator: Option<IpAddr>,
    /// Since 1970.
    pub(crate) saved_at: u64,
    pub(crate) clock: u64,
    pub(crate) closes_in: Option<u64>,
    pub(crate) password: String,
    /// A `snapshot`, whose master is 0 in an empty room.
    pub(crate) head: Bytes,
    pub(crate) properties: Properties,
    pub(crate) checkpoint: Option<Shelved>,
    pub(crate) last_actor: u32,
    pub(crate) seats: Vec<Seat>,
    pub(crate) ended_seats: Vec<EndedSeat>,
    #[serde(default)]
    pub(crate) reservations: Vec<Reservation>,
    pub(crate) bans: Vec<Ban>,
    pub(crate) cache_top: u64,
    pub(crate) cache: Vec<Cached>,
    pub(crate) objects: Vec<Object>,
    pub(crate) spent_keys: Vec<String>,
    pub(crate) messages: Vec<Bytes>,
}

impl Room {
    pub(crate) fn seal(&self) -> Vec<u8> {
        envelope::seal(self)
    }

    pub(crate) fn open(bytes: &[u8]) -> Result<Self, Unreadable> {
        envelope::open(bytes)
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Seat {
    /// A `snapshot_actor`.
    pub(crate) head: Bytes,
    pub(crate) secret: [u8; 16],
    pub(crate) key: [u8; 16],
    pub(crate) request: u64,
    pub(crate) incarnation: u64,
    pub(crate) attempt: u64,
    pub(crate) address: Option<IpAddr>,
    pub(crate) inherited_cache: u64,
    pub(crate) away_for: u64,
    pub(crate) loading_for: u64,
    pub(crate) confirmed: bool,
    #[serde(default)]
    pub(crate) party: Option<PartyId>,
    #[serde(default)]
    pub(crate) was_matched: bool,
    pub(crate) properties: Properties,
    /// Each with the newest cache id from before the subscription.
    pub(crate) groups: Vec<(Group, u64)>,
    pub(crate) sequence: u32,
    pub(crate) serial: u32,
    pub(crate) stream: Stream,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Stream {
    pub(crate) received: u64,
    pub(crate) acknowledged: u64,
    pub(crate) ever_sent: u64,
    pub(crate) unreliable_gone: u64,
    /// Each with how many of the client's messages had been applied before it, which part of a
    /// snapshot does not have, and whether it is a refusal.
    pub(crate) unacknowledged: Vec<(Shelved, Option<u64>, bool)>,
    pub(crate) overflowed: bool,
    pub(crate) resync_applied_at: u64,
    pub(crate) resync_end: u64,
    pub(crate) failed_resyncs: u32,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct EndedSeat {
    pub(crate) secret: [u8; 16],
    pub(crate) code: String,
    pub(crate) message: String,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Reservation {
    pub(crate) party: PartyId,
    pub(crate) seats: u32,
    pub(crate) ends_in: u64,
    pub(crate) is_begun: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Ban {
    pub(crate) key: [u8; 16],
    pub(crate) user: Option<String>,
    pub(crate) address: Option<IpAddr>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Cached {
    pub(crate) id: u64,
    pub(crate) sender: ActorId,
    pub(crate) target: Target,
    pub(crate) owned_by_room: bool,
    pub(crate) code: u16,
    pub(crate) object: Option<ObjectId>,
    pub(crate) key: Option<String>,
    pub(crate) outlives_level: bool,
    pub(crate) message: Shelved,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Target {
    Others,
    All,
    Actors(Vec<ActorId>),
    Group(Group),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Object {
    /// A `spawned`, with no state or properties.
    pub(crate) head: Bytes,
    /// An `object_state`.
    pub(crate) state: Shelved,
    pub(crate) sequence: u32,
    pub(crate) properties: Properties,
    pub(crate) has_gap: bool,
    pub(crate) has_calls: bool,
}

/// Collects a room's messages, each once.
#[derive(Default)]
pub(crate) struct Shelf {
    pub(crate) messages: Vec<Bytes>,
    places: HashMap<*const u8, Shelved>,
}

impl Shelf {
    pub(crate) fn put(&mut self, message: &Bytes) -> Shelved {
        *self.places.entry(message.as_ptr()).or_insert_with(|| {
            self.messages.push(message.clone());
            Shelved(self.messages.len() - 1)
        })
    }

    pub(crate) fn get(&self, Shelved(place): Shelved) -> Result<Bytes, Unreadable> {
        self.messages.get(place).cloned().ok_or_else(|| envelope::damaged("a message is missing"))
    }
}

impl From<Vec<Bytes>> for Shelf {
    fn from(messages: Vec<Bytes>) -> Self {
        Self { messages, places: HashMap::new() }
    }
}
