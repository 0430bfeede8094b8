//! An actor, as the mirror has it.

use serde::de::DeserializeOwned;

use crate::{ActorId, Error, Presence, Properties};

/// One player, or other client, in a room.
#[derive(Clone, Debug, PartialEq)]
pub struct Actor {
    pub(super) id: ActorId,
    pub(super) presence: Presence,
    pub(super) properties: Properties,
    pub(super) user: Option<String>,
}

impl Actor {
    /// Its number.
    pub fn id(&self) -> ActorId {
        self.id
    }

    /// The user that its token names, on a relay that asks for tokens. Unlike a property, the
    /// player cannot choose it.
    pub fn user(&self) -> Option<&str> {
        self.user.as_deref()
    }

    /// Whether its game is there to answer.
    pub fn presence(&self) -> Presence {
        self.presence
    }

    /// Whether it is connected, stalled or not.
    pub fn is_active(&self) -> bool {
        self.presence != Presence::Inactive
    }

    /// Its properties.
    pub fn properties(&self) -> &Properties {
        &self.properties
    }

    /// One property as a `T`; `None` if it is absent or something else.
    pub fn property<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        self.properties.get(key)
    }

    /// As [`Self::property`], with an error for a value that is not a `T`.
    pub fn try_property<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, Error> {
        self.properties.try_get(key)
    }
}
