//! What has changed in a room since its last record. These are results, not inputs: applying them
//! runs no rule, hook or clock, so a later relay reads them just as this one does.
//!
//! They are stored without field names. Add a field only at the end of its struct, with a default.
//! That holds for the parts of a [`record::Room`](super::record::Room) that appear here, too.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use bytes::Bytes;
use roomwire_protocol::{ActorId, Group, ObjectId};
use serde::{Deserialize, Serialize};

use super::broadcasts::Broadcasts;
use super::record::{
    Ban, Cached, DelayCursor, Delayed, EndedSeat, Log, MessageIndex, Notice, Object, Reservation,
    Seat, TakenKey,
};

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Changes {
    pub(crate) list: Vec<Change>,
    /// What each [`MessageIndex`] in the list stands for, and who wrote it.
    pub(crate) messages: Vec<Bytes>,
    pub(crate) authors: Vec<ActorId>,
    /// False if no client could tell that these were lost.
    #[serde(skip)]
    pub(crate) is_promised: bool,
}

/// Each replaces one part of a room. `None` removes that part.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Change {
    /// What the room's clock shows.
    Clock(u64),
    Head(Box<Head>),
    /// Its properties and stream stay as they are.
    Seat(ActorId, Option<Box<Seat>>),
    EndedSeats(Vec<EndedSeat>),
    Reservations(Vec<Reservation>),
    Bans(Vec<Ban>),
    Checkpoint(Option<MessageIndex>),
    Property(PropertyOwner, String, Option<MessageIndex>),
    Cached(u64, Option<Box<Cached>>),
    /// Its properties and viewers stay as they are.
    Object(ObjectId, Option<Box<Object>>),
    TakenKey(String, Option<TakenKey>),
    /// The address that an actor's stored data is charged to. Loopback has none.
    Author(ActorId, Option<IpAddr>),
    /// The actor no longer has stored data.
    AuthorGone(ActorId),

    /// Entries that were added to the log.
    Log(Log),
    /// The same, in short.
    Broadcasts(Broadcasts),
    /// How many of a client's counted messages have been applied.
    Applied(ActorId, u64),
    /// A seat's new snapshot. Its [`Cursor`] follows.
    Snapshot(ActorId, Vec<MessageIndex>),
    /// For actor 0, which stands for the next master, only `oldest` counts.
    Cursor(ActorId, Cursor),
    /// The positions of entries that were taken out of a seat's stream unacknowledged.
    Dropped(ActorId, Vec<u64>),
    /// A stream's `reported` and `unreported`.
    Losses(ActorId, Vec<(ActorId, u64)>, Vec<(ActorId, u64)>),

    /// Objects that have come into a seat's view, or with `false` gone out of it, in order.
    Viewers(Vec<(ObjectId, ActorId, bool)>),
    RulesState(Bytes),
    Timers(BTreeMap<String, u64>),
    Notice(Notice),
    /// The notices up to this number were delivered or dropped.
    NoticesGone(u64),
    /// Entries that were added to the delay line, and where it now stands.
    Delayed(Vec<Delayed>, DelayCursor),
}

/// The fields of a room that have these names.
#[derive(Serialize, Deserialize)]
pub(crate) struct Head {
    pub(crate) head: Bytes,
    pub(crate) password: String,
    pub(crate) closes_in: Option<u64>,
    pub(crate) last_actor: u32,
    #[serde(default)]
    pub(crate) last_spectator: u32,
    /// `serial`, `groups` and `options` of the room's rules.
    #[serde(default)]
    pub(crate) rules_serial: u32,
    #[serde(default)]
    pub(crate) ruled_groups: BTreeSet<Group>,
    #[serde(default)]
    pub(crate) ruled_options: BTreeSet<String>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum PropertyOwner {
    Room,
    Actor(ActorId),
    Object(ObjectId),
}

/// How far a seat has come. The rest of the fields are as in a [`Stream`](super::record::Stream).
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Cursor {
    /// It waits for no entry of the log before this position.
    pub(crate) oldest: u64,
    /// How many messages at the end of its snapshot are not acknowledged.
    pub(crate) snapshot_left: usize,
    pub(crate) acknowledged: u64,
    pub(crate) oldest_acknowledged: u16,
    pub(crate) unreliable_gone: u64,
    pub(crate) overflowed: bool,
    pub(crate) snapshot_end: u64,
    pub(crate) is_resync: bool,
    pub(crate) holes: Vec<(u64, u64, Option<ActorId>)>,
}
