//! What other players' games have sent: events, calls, states and checkpoints, and
//! the types to read them as.

use std::any::type_name;

use bytes::Bytes;
use roomwire_protocol::payload;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::undecodable::Reporter;
use crate::{ActorId, ArchetypeId, Callers, Error, ObjectId, PayloadKind, RoomTime};

/// Explains that the payload named by `what` cannot be read as a `T`.
pub(crate) fn wrong_type<T>(what: &str, why: Error) -> Error {
    Error::new(why.code, format!("{what} is no {}: {}", type_name::<T>(), why.message))
}

fn check_code(code: u16, wanted: u16) -> Result<(), Error> {
    if code == wanted { Ok(()) } else { Err(Error::invalid(format!("that has the code {wanted}"))) }
}

/// A type that the game raises as an event.
///
/// It travels as MessagePack, in which a struct's fields go by name. A tuple struct's go by position,
/// which is smaller; when those change, change the [app version](crate::Config::app_version) too.
/// [`game_events!`](crate::game_events) implements it, and checks that no two codes are the same.
pub trait GameEvent: Serialize + DeserializeOwned {
    /// The number that tells this type from the game's other events. Those from `0xFF00` up are
    /// the SDK's own, and raising a type that has one does not build.
    const CODE: u16;
}

/// Implements [`GameEvent`] for each type, with its code.
///
/// ```
/// # use serde::{Deserialize, Serialize};
/// #[derive(Serialize, Deserialize)]
/// struct Heal(u32);
///
/// #[derive(Serialize, Deserialize)]
/// struct Damage(u32);
///
/// roomwire::game_events!(Heal = 1, Damage = 2);
/// ```
///
/// Name them all in one place: two with the same code would be read as each other, so that does not
/// compile.
///
/// ```compile_fail,E0080
/// # #[derive(serde::Serialize, serde::Deserialize)] struct Heal(u32);
/// # #[derive(serde::Serialize, serde::Deserialize)] struct Damage(u32);
/// roomwire::game_events!(Heal = 1, Damage = 1);
/// ```
///
/// Nor does one of the SDK's own codes.
///
/// ```compile_fail,E0080
/// # #[derive(serde::Serialize, serde::Deserialize)] struct Heal(u32);
/// roomwire::game_events!(Heal = 0xFF00);
/// ```
#[macro_export]
macro_rules! game_events {
    ($($type:ty = $code:expr),+ $(,)?) => {
        $(impl $crate::GameEvent for $type {
            const CODE: u16 = $code;
        })+

        const _: () = $crate::check_event_codes(&[$(<$type as $crate::GameEvent>::CODE),+]);
    };
}

/// Stops the build of a game whose codes clash. This is not part of the stable API.
#[doc(hidden)]
pub const fn check_event_codes(mut codes: &[u16]) {
    while let [code, rest @ ..] = codes {
        assert!(*code < 0xFF00, "codes from 0xFF00 up are the SDK's own; choose a lower one");
        let mut index = 0;
        while index < rest.len() {
            assert!(*code != rest[index], "two events have the same code; give each its own");
            index += 1;
        }
        codes = rest;
    }
}

/// A type that the game calls on an object. It travels as a [`GameEvent`] does.
pub trait Rpc: Serialize + DeserializeOwned {
    /// The number that tells this type from the game's other calls. Those from 0xFF00 up are the
    /// SDK's own, and do not compile.
    const CODE: u16;

    /// Who may make the call. Receivers check it against the roles that the relay saw, so an
    /// altered game cannot get round it.
    const CALLERS: Callers = Callers::ANYONE;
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
    pub(crate) reporter: Reporter,
}

impl Raised {
    /// Whether it has `T`'s code.
    pub fn is<T: GameEvent>(&self) -> bool {
        self.code == T::CODE
    }

    /// Reads it as a `T`. Another player wrote these bytes, so expect errors, and survive them.
    pub fn decode<T: GameEvent>(&self) -> Result<T, Error> {
        let Self { code, sender, .. } = *self;
        let explain = |why| wrong_type::<T>(&format!("event {code} from actor {sender}"), why);
        check_code(code, T::CODE).map_err(explain)?;
        payload::decode(&self.payload).map_err(explain).inspect_err(|error| {
            self.reporter.note_failure(sender, PayloadKind::Event(code), error)
        })
    }

    /// The bytes as they were sent.
    pub fn payload(&self) -> &[u8] {
        &self.payload
    }
}

/// A remote procedure call on an object.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Call {
    /// On which.
    pub object: ObjectId,
    /// Who made it, as the relay saw.
    pub caller: ActorId,
    /// The roles that the caller had at that moment, as the relay saw.
    pub roles: Callers,
    /// The number that the caller gave, whoever that is. [`Call::is`] also checks that it may.
    pub code: u16,
    /// When the caller sampled it.
    pub time: RoomTime,
    /// Whether it was cached before this client was there.
    pub replayed: bool,
    pub(crate) payload: Bytes,
    pub(crate) reporter: Reporter,
}

impl Call {
    /// Whether it has `T`'s code and comes from someone who may call `T`.
    pub fn is<T: Rpc>(&self) -> bool {
        self.code == T::CODE && T::CALLERS.admit(self.roles).is_ok()
    }

    /// Reads it as a `T`, or fails with `forbidden` if its caller may not call that.
    pub fn decode<T: Rpc>(&self) -> Result<T, Error> {
        let Self { code, caller, .. } = *self;
        let explain = |why| wrong_type::<T>(&format!("call {code} from actor {caller}"), why);
        check_code(code, T::CODE).map_err(explain)?;
        T::CALLERS.admit(self.roles).map_err(explain)?;
        payload::decode(&self.payload)
            .map_err(explain)
            .inspect_err(|error| self.reporter.note_failure(caller, PayloadKind::Call(code), error))
    }

    /// The bytes as they were sent, or `forbidden` if the caller had none of the roles in `callers`.
    pub fn payload(&self, callers: Callers) -> Result<&[u8], Error> {
        callers.admit(self.roles).map(|()| &self.payload[..])
    }
}

/// How a state relates to its neighbours.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Motion {
    /// The thing jumped here. Nothing between the state before and this one is shown.
    pub teleported: bool,
    /// The thing stays here until the next state. It is not carried past this one.
    pub rests: bool,
}

impl Motion {
    /// An ordinary state on the way.
    pub const MOVING: Self = Self { teleported: false, rests: false };
    /// The first state after a jump.
    pub const TELEPORTED: Self = Self { teleported: true, rests: false };
    /// The last state before a rest.
    pub const RESTS: Self = Self { teleported: false, rests: true };
}

/// One state of an object. Most games leave these to a [`Timeline`](crate::motion::Timeline).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct StateUpdate {
    /// Whose.
    pub object: ObjectId,
    /// Who wrote it, or `None` for a state that the relay had stored. On losing an object, a
    /// client hears its own last state this way.
    pub sender: Option<ActorId>,
    /// When it was sampled.
    pub time: RoomTime,
    /// How it relates to the states around it.
    pub motion: Motion,
    pub(crate) bytes: Bytes,
    pub(crate) layout: Option<Bytes>,
    pub(crate) archetype: ArchetypeId,
    /// Whom to report if it does not decode.
    pub(crate) writer: ActorId,
    pub(crate) reporter: Reporter,
}

impl StateUpdate {
    /// Reads it as a `T`.
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T, Error> {
        let kind = PayloadKind::State(self.archetype);
        payload::decode_state(&self.bytes, self.layout.as_deref())
            .map_err(|why| wrong_type::<T>(&format!("the state of object {}", self.object), why))
            .inspect_err(|error| self.reporter.note_failure(self.writer, kind, error))
    }

    /// All of the state, as it was encoded. Its structs are arrays, in the writer's order of fields.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}

/// What a master [stored](crate::Client::store_checkpoint) for its successor.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Checkpoint {
    /// The master that stored it.
    pub author: ActorId,
    /// When.
    pub time: RoomTime,
    pub(crate) payload: Vec<u8>,
    pub(crate) reporter: Reporter,
}

impl Checkpoint {
    /// Reads it as a `T`.
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T, Error> {
        let author = self.author;
        payload::decode(&self.payload)
            .map_err(|why| wrong_type::<T>(&format!("the checkpoint of actor {author}"), why))
            .inspect_err(|error| self.reporter.note_failure(author, PayloadKind::Checkpoint, error))
    }

    /// The bytes as they were stored.
    pub fn payload(&self) -> &[u8] {
        &self.payload
    }
}
