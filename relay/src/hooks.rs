//! Lets a game that embeds the relay watch its rooms, refuse what happens in them, and speak in them.

use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use roomwire_protocol::{
    ActorId, Error, ErrorCode, LeaveReason, ObjectId, Owner, Properties, RoomSettings, Target,
    Value,
};

/// How many events one hook may raise in one call.
const MOST_RAISED: usize = 1024;

/// A game's own rules for one room. [`Config::hooks`](crate::Config::hooks) makes one for each.
///
/// A hook runs in the room's order, and the room waits for it, so it must not block. The error that
/// it returns is what the client is told. What it accepts can still be refused by the room's own rules
/// and limits. A panic closes that room and no other.
///
/// ```
/// use roomwire_relay::hooks::{Hooks, Raising, Scope};
/// use roomwire_relay::{Config, Error, ErrorCode};
///
/// struct OnlyTheMasterDeals;
///
/// impl Hooks for OnlyTheMasterDeals {
///     fn on_event(&mut self, room: &mut Scope, event: &Raising) -> Result<(), Error> {
///         if event.code == 7 && room.master() != Some(event.sender) {
///             return Err(Error::new(ErrorCode::Forbidden, "only the master deals"));
///         }
///         Ok(())
///     }
/// }
///
/// let config = Config::default().hooks(|| OnlyTheMasterDeals);
/// ```
#[allow(unused_variables)]
pub trait Hooks: Send + 'static {
    /// The room is being created, and has its options and first properties. Its creator joins next.
    fn on_create(&mut self, room: &mut Scope) -> Result<(), Error> {
        Ok(())
    }

    /// In place of `on_create`: the room goes on here after a restart, a crash or a move. What the
    /// hooks kept in themselves was not saved with it.
    fn on_restore(&mut self, room: &mut Scope) {}

    /// An actor asks for a new seat. Coming back to a seat is no join.
    fn on_join(&mut self, room: &mut Scope, join: &Joining) -> Result<(), Error> {
        Ok(())
    }

    /// An actor raises an event, or makes a call. An unreliable one that is refused is dropped.
    fn on_event(&mut self, room: &mut Scope, event: &Raising) -> Result<(), Error> {
        Ok(())
    }

    /// An actor writes properties, be it by themselves or with a join, spawn or level change.
    fn on_write(&mut self, room: &mut Scope, write: &Writing) -> Result<(), Error> {
        Ok(())
    }

    /// An actor's seat is about to be freed.
    fn on_leave(&mut self, room: &mut Scope, leave: &Leaving) {}

    /// The room ends, and any seats with it. A room that is saved does not end.
    fn on_close(&mut self, room: &mut Scope) {}
}

/// A request for a new seat.
#[derive(Debug)]
#[non_exhaustive]
pub struct Joining<'a> {
    /// The number that the actor will have.
    pub actor: ActorId,
    /// The user that its token names.
    pub user: Option<&'a str>,
    /// What it arrives with.
    pub properties: &'a Properties,
}

/// An event or a call, on its way.
#[derive(Debug)]
#[non_exhaustive]
pub struct Raising<'a> {
    /// Who sent it.
    pub sender: ActorId,
    /// The game's number for its kind.
    pub code: u16,
    /// Whom it is for. A role has been turned into its actor.
    pub target: &'a Target,
    /// Its bytes, which [`payload::decode`](crate::payload::decode) reads.
    pub payload: &'a [u8],
    /// Whether it is reliable.
    pub reliable: bool,
    /// For a call, its object.
    pub object: Option<ObjectId>,
}

/// A write of properties.
#[derive(Debug)]
#[non_exhaustive]
pub struct Writing<'a> {
    /// Who writes.
    pub author: ActorId,
    /// Whose properties.
    pub owner: Owner,
    /// The keys to set, or to delete with nil.
    pub patch: &'a Properties,
}

/// The end of a seat.
#[derive(Debug)]
#[non_exhaustive]
pub struct Leaving {
    /// Whose seat.
    pub actor: ActorId,
    /// Why it is freed.
    pub reason: LeaveReason,
}

/// What hooks can see of a room.
pub(crate) trait RoomView {
    fn app(&self) -> &str;
    fn name(&self) -> &str;
    fn settings(&self) -> &RoomSettings;
    fn largest_payload(&self) -> usize;
    fn master(&self) -> Option<ActorId>;
    fn actors(&self) -> Vec<ActorId>;
    fn user(&self, actor: ActorId) -> Option<&str>;
    fn property(&self, owner: Owner, key: &str) -> Value;
}

pub(crate) struct RaisedEvent {
    pub(crate) code: u16,
    pub(crate) target: Target,
    pub(crate) payload: Bytes,
}

/// The room, for the length of one hook.
pub struct Scope<'a> {
    room: &'a dyn RoomView,
    raised: Vec<RaisedEvent>,
}

impl<'a> Scope<'a> {
    pub(crate) fn new(room: &'a dyn RoomView) -> Self {
        Self { room, raised: Vec::new() }
    }

    pub(crate) fn into_raised(self) -> Vec<RaisedEvent> {
        self.raised
    }

    /// The app id of its game.
    pub fn app(&self) -> &str {
        self.room.app()
    }

    /// Its name or code.
    pub fn name(&self) -> &str {
        self.room.name()
    }

    /// Its options.
    pub fn settings(&self) -> &RoomSettings {
        self.room.settings()
    }

    /// Its master, unless it is empty.
    pub fn master(&self) -> Option<ActorId> {
        self.room.master()
    }

    /// Everyone who has a seat, in the order that they joined.
    pub fn actors(&self) -> impl Iterator<Item = ActorId> {
        self.room.actors().into_iter()
    }

    /// The user that an actor's token names.
    pub fn user(&self, actor: ActorId) -> Option<&str> {
        self.room.user(actor)
    }

    /// One property of the room, an actor or an object; nil if there is none.
    pub fn property(&self, owner: impl Into<Owner>, key: &str) -> Value {
        self.room.property(owner.into(), key)
    }

    /// Raises a reliable event whose sender is [`ActorId::ROOM`]. It follows whatever the hook was
    /// called for, even if that is refused. [`payload::encode`](crate::payload::encode) makes a
    /// payload that the SDK reads.
    pub fn raise(
        &mut self,
        code: u16,
        target: impl Into<Target>,
        payload: impl Into<Vec<u8>>,
    ) -> Result<(), Error> {
        let payload = payload.into();
        let limit = self.room.largest_payload();
        if payload.len() > limit {
            let why = format!("the payload is {} bytes, and the limit is {limit}", payload.len());
            return Err(Error::new(ErrorCode::TooLarge, why));
        }
        if self.raised.len() == MOST_RAISED {
            let why = format!("one hook may raise {MOST_RAISED} events in one call");
            return Err(Error::new(ErrorCode::QueueFull, why));
        }
        self.raised.push(RaisedEvent { code, target: target.into(), payload: payload.into() });
        Ok(())
    }
}

impl fmt::Debug for Scope<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope").field("name", &self.name()).finish_non_exhaustive()
    }
}

/// Makes a room's hooks.
#[derive(Clone)]
pub(crate) struct Factory(Arc<dyn Fn() -> Box<dyn Hooks> + Send + Sync>);

impl Factory {
    pub(crate) fn new<H: Hooks>(make: impl Fn() -> H + Send + Sync + 'static) -> Self {
        Self(Arc::new(move || Box::new(make())))
    }

    pub(crate) fn make(&self) -> Box<dyn Hooks> {
        (self.0)()
    }
}

impl fmt::Debug for Factory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Hooks(..)")
    }
}
