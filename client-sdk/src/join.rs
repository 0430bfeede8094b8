//! The ways to ask for a seat.

use roomwire_protocol::JoinMode;

use crate::{Properties, RoomOptions};

/// A request for a seat, for [`Client::enter`](crate::Client::enter).
///
/// ```
/// # use roomwire::{Join, Properties, RoomOptions};
/// let private = Join::existing("K7WQ4M").password("swordfish");
/// let duel = Join::with_code()
///     .options(RoomOptions::default().max_actors(2).visible(false))
///     .room_properties(Properties::new().with("map", "docks"));
/// ```
#[derive(Clone, Debug)]
pub struct Join {
    pub(crate) mode: JoinMode,
    pub(crate) room: Option<String>,
    pub(crate) options: RoomOptions,
    pub(crate) room_properties: Properties,
}

impl Join {
    fn new(mode: JoinMode, room: Option<String>) -> Self {
        Self { mode, room, options: RoomOptions::default(), room_properties: Properties::new() }
    }

    /// Joins the room with this name or code, or fails with `no_such_room`.
    pub fn existing(room: impl Into<String>) -> Self {
        Self::new(JoinMode::Join, Some(room.into()))
    }

    /// Creates a room with this name, or fails with `room_exists`.
    pub fn create(room: impl Into<String>) -> Self {
        Self::new(JoinMode::Create, Some(room.into()))
    }

    /// Joins the room with this name, creating it if need be.
    pub fn or_create(room: impl Into<String>) -> Self {
        Self::new(JoinMode::JoinOrCreate, Some(room.into()))
    }

    /// Creates a room whose name is a short code that can be read aloud.
    pub fn with_code() -> Self {
        Self::new(JoinMode::Create, None)
    }

    /// The options of the room, if this creates it. Their password also opens an existing room.
    pub fn options(mut self, mut options: RoomOptions) -> Self {
        options.password = options.password.or(self.options.password.take());
        Self { options, ..self }
    }

    /// The password to enter with, or to create the room with.
    pub fn password(self, password: impl Into<String>) -> Self {
        Self { options: self.options.password(password), ..self }
    }

    /// The first properties of the room, if this creates it.
    pub fn room_properties(self, room_properties: Properties) -> Self {
        Self { room_properties, ..self }
    }
}
