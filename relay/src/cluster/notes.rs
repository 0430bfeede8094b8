//! What nodes write for each other. Nodes of different versions read these during an upgrade, so add
//! fields with a default, and never change one.

use std::net::IpAddr;

use bytes::Bytes;
use roomwire_protocol::{ClientMessage, Filter, MAX_DEPTH, Message, RelayMessage, names, split};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::connection::Game;
use crate::lobby::{Entry, NodeId, PartyId};
use crate::room::Identity;

pub(super) fn encode(note: &impl Serialize) -> Vec<u8> {
    rmp_serde::to_vec_named(note).expect("a note is plain data")
}

pub(super) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    rmp_serde::from_slice(bytes).ok()
}

/// What the wire can carry travels as the message that carries it.
fn unwrap<M: Message>(bytes: Bytes) -> Option<M> {
    M::decode(&split(bytes).next()?.ok()?, MAX_DEPTH).ok()?
}

/// A name or code among those of all apps, whatever the version.
pub(super) fn shared_key(app: &str, name: &str) -> String {
    format!("{}:{app}:{}", app.len(), names::fold(name))
}

/// A name within one version of a game. The line break is the only one, as all parts are folded.
pub(super) fn version_key(game: &Game, name: &str) -> String {
    format!("{}\n{}", shared_key(&game.app, name), game.app_version)
}

/// The key that a room holds. A code is taken for all versions, and a name for one.
pub(super) fn name_key(room: &Identity) -> String {
    if room.coded {
        shared_key(&room.app, &room.name)
    } else {
        version_key(&room.game(), &room.name)
    }
}

/// What a heartbeat says.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct NodeState {
    pub(super) url: String,
    pub(super) is_stopping: bool,
    pub(super) accepts_rooms: bool,
    pub(super) connections: usize,
    pub(super) rooms: usize,
    pub(super) actors: usize,
    pub(super) memory: usize,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Listing {
    node: NodeId,
    app: String,
    version: String,
    visible: bool,
    parties: Vec<PartyId>,
    #[serde(default)]
    absent: u32,
    /// A `rooms` of one.
    info: Bytes,
}

impl Listing {
    pub(super) fn new(node: NodeId, room: &Identity, entry: &Entry) -> Self {
        let info = RelayMessage::Rooms { request: 0, rooms: vec![entry.info.clone()], more: false }
            .to_bytes();
        let (app, version, parties) =
            (room.app.clone(), room.app_version.clone(), entry.parties.clone());
        Self { node, app, version, visible: entry.visible, parties, absent: entry.absent, info }
    }

    pub(super) fn open(self, id: Uuid) -> Option<(Game, Entry)> {
        let Self { node, app, version, visible, parties, absent, info } = self;
        let RelayMessage::Rooms { mut rooms, .. } = unwrap(info)? else { return None };
        let entry = Entry {
            id,
            node: Some(node),
            visible,
            info: rooms.pop()?,
            absent,
            parties,
            unconfirmed: Vec::new(),
        };
        Some((Game { app, app_version: version }, entry))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Note {
    Reserve(Box<Reserve>),
    /// With the URL to send the client to, if the seats are kept.
    Reserved {
        serial: u64,
        url: Option<String>,
    },
    /// The node cannot say just now.
    Unsure {
        serial: u64,
    },
    /// A line from the operator, for every room.
    Announce {
        text: String,
    },
}

/// Asks a node to keep seats in one of its rooms.
#[derive(Serialize, Deserialize)]
pub(super) struct Reserve {
    pub(super) from: NodeId,
    pub(super) serial: u64,
    pub(super) room: [u8; 16],
    /// Who asks, for the room's bans.
    pub(super) user: Option<String>,
    pub(super) address: Option<IpAddr>,
    pub(super) key: [u8; 16],
    pub(super) party: PartyId,
    pub(super) seats: u32,
    /// A `watch`.
    pub(super) filter: Bytes,
}

pub(super) fn wrap_filter(filter: &Filter) -> Bytes {
    ClientMessage::Watch { request: 0, filter: filter.clone() }.to_bytes()
}

pub(super) fn unwrap_filter(bytes: Bytes) -> Option<Filter> {
    match unwrap(bytes)? {
        ClientMessage::Watch { filter, .. } => Some(filter),
        _ => None,
    }
}
