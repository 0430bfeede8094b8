//! What `update()` tells the game.

use std::any::type_name;

use bytes::Bytes;
use roomwire_protocol::payload;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{ActorId, Error, LeaveReason, Properties, RoomInfo, RoomTime};

/// Names one request, so that its result can be told from others'.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RequestId(pub(crate) u64);

/// A type that the game raises as an event.
///
/// It travels as compact MessagePack, in which a struct's fields go by position. When that layout
/// changes, change the [app version](crate::Config::app_version) too.
pub trait GameEvent: Serialize + DeserializeOwned {
    /// The number that tells this type from the game's other events.
    const CODE: u16;
}

/// Something that happened. The mirror already shows the state after the whole batch.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// The relay has answered for the first time.
    Connected,
    /// The client has its seat, and [`Client::room`](crate::Client::room) has the actors who were
    /// there before. The room's cached events come next.
    #[non_exhaustive]
    Joined {
        /// The client's own actor.
        actor: ActorId,
    },
    /// The client has left its room, as it asked to. It is still connected.
    Left,
    /// The link dropped, and the client is getting it back. The game can go on: reliable sends
    /// wait. This ends in `Resumed`, `Resynced`, `Left` or `Disconnected`.
    #[non_exhaustive]
    Reconnecting {
        /// What happened to the link.
        cause: Error,
    },
    /// The client is back, and nothing reliable was lost or doubled in either direction.
    Resumed,
    /// The client fell so far behind that the relay sent a fresh snapshot instead of the backlog.
    /// **Others' uncached events of that gap are lost.** The events that follow bring the game's
    /// view up to date, and what the client itself sent has all arrived.
    Resynced,
    /// The connection and any seat are over. A new join connects again.
    #[non_exhaustive]
    Disconnected {
        /// Why.
        reason: Error,
    },

    /// Another actor took a seat. Its first properties are in the mirror.
    #[non_exhaustive]
    ActorJoined {
        /// Who.
        actor: ActorId,
    },
    /// Another actor's seat was freed. The mirror can look it up until the next `update()`.
    #[non_exhaustive]
    ActorLeft {
        /// Who.
        actor: ActorId,
        /// Why.
        reason: LeaveReason,
    },
    /// An actor's link dropped. Its seat is held for the room's `actor_ttl`.
    #[non_exhaustive]
    ActorInactive {
        /// Who.
        actor: ActorId,
    },
    /// An inactive actor is back.
    #[non_exhaustive]
    ActorReturned {
        /// Who.
        actor: ActorId,
    },
    /// An actor's game has stopped calling `update()`, though its link is up.
    #[non_exhaustive]
    ActorStalled {
        /// Who.
        actor: ActorId,
    },
    /// A stalled actor's game is running again.
    #[non_exhaustive]
    ActorWoke {
        /// Who.
        actor: ActorId,
    },
    /// The master's role has moved.
    #[non_exhaustive]
    MasterChanged {
        /// To whom.
        actor: ActorId,
    },
    /// The master changed the room's options.
    SettingsChanged,

    /// An actor raised an event.
    Raised(Raised),
    /// An actor's properties were written. The author hears of it too.
    #[non_exhaustive]
    ActorProperties {
        /// Whose.
        actor: ActorId,
        /// The keys written, with nil for a deleted one.
        changed: Properties,
        /// Who wrote them; unknown after a resync.
        author: Option<ActorId>,
        /// When the author sampled them.
        time: RoomTime,
    },
    /// The room's properties were written. The author hears of it too.
    #[non_exhaustive]
    RoomProperties {
        /// The keys written, with nil for a deleted one.
        changed: Properties,
        /// Who wrote them; unknown after a resync.
        author: Option<ActorId>,
        /// When the author sampled them.
        time: RoomTime,
    },

    /// The answer to [`Client::list_rooms`](crate::Client::list_rooms).
    #[non_exhaustive]
    Rooms {
        /// Which call it answers.
        request: RequestId,
        /// The visible rooms, in the order of their names.
        rooms: Vec<RoomInfo>,
    },
    /// The relay has carried a request out, and the mirror shows its effect.
    #[non_exhaustive]
    Succeeded {
        /// Which.
        request: RequestId,
    },
    /// A request was refused and changed nothing; or, with the code `interrupted`, the seat ended
    /// before its result came.
    #[non_exhaustive]
    Failed {
        /// Which.
        request: RequestId,
        /// Why.
        error: Error,
    },
}

/// An event from an actor.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Raised {
    /// Who raised it, as the relay saw. A replayed event's sender may have left the room.
    pub sender: ActorId,
    /// The game's number for its kind.
    pub code: u16,
    /// When the sender sampled it.
    pub time: RoomTime,
    /// Whether it was sent reliably.
    pub reliable: bool,
    /// Whether it comes from the room's cache, having been raised before this client was there.
    pub replayed: bool,
    pub(crate) payload: Bytes,
}

impl Raised {
    /// Whether it has `T`'s code.
    pub fn is<T: GameEvent>(&self) -> bool {
        self.code == T::CODE
    }

    /// Reads it as a `T`. Another player wrote these bytes, so expect errors, and survive them.
    pub fn decode<T: GameEvent>(&self) -> Result<T, Error> {
        let Self { sender, code, .. } = self;
        let wrong_code = || Err(Error::invalid(format!("that has the code {}", T::CODE)));
        let decoded = if self.is::<T>() { payload::decode(&self.payload) } else { wrong_code() };
        decoded.map_err(|Error { code: kind, message, .. }| {
            let name = type_name::<T>();
            Error::new(kind, format!("event {code} from actor {sender} is no {name}: {message}"))
        })
    }

    /// The bytes as they were sent.
    pub fn payload(&self) -> &[u8] {
        &self.payload
    }
}
