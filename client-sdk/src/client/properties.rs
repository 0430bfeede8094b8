//! Writing properties.

use serde::Serialize;

use super::Client;
use crate::{Error, Owner, Properties, RequestId};

/// Properties. A write shows in the mirror when the relay has echoed it. Nil, which `None` and
/// `()` become, deletes its key.
impl Client {
    /// Sets one of this actor's properties to any serde value.
    ///
    /// Repeating the last value sends nothing, so a game can call this every frame. What is set
    /// outside a room travels with every later join. In both cases there is no request.
    pub fn set_property(
        &mut self,
        key: &str,
        value: impl Serialize,
    ) -> Result<Option<RequestId>, Error> {
        self.set_properties(Properties::new().try_with(key, value)?)
    }

    /// As [`Client::set_property`], for several keys that change together.
    pub fn set_properties(&mut self, patch: Properties) -> Result<Option<RequestId>, Error> {
        self.request(|requests| requests.write_changed(None, patch))
    }

    /// Sets this actor's properties, if they have the values in `expect`. See [`Client::write_if`].
    pub fn set_properties_if(
        &mut self,
        patch: Properties,
        expect: Properties,
    ) -> Result<RequestId, Error> {
        self.request(|requests| requests.write(None, patch, expect))
    }

    /// Sets one of the room's properties to any serde value.
    pub fn set_room_property(
        &mut self,
        key: &str,
        value: impl Serialize,
    ) -> Result<RequestId, Error> {
        self.write(Owner::Room, Properties::new().try_with(key, value)?)
    }

    /// Writes the properties of the room, an actor or an object, if this client may.
    pub fn write(
        &mut self,
        owner: impl Into<Owner>,
        patch: Properties,
    ) -> Result<RequestId, Error> {
        self.write_if(owner, patch, Properties::new())
    }

    /// Compare-and-swap: writes all of `patch` if every key in `expect` has that value, with nil
    /// for "absent". Otherwise it writes nothing and fails with `conflict`.
    pub fn write_if(
        &mut self,
        owner: impl Into<Owner>,
        patch: Properties,
        expect: Properties,
    ) -> Result<RequestId, Error> {
        self.request(|requests| requests.write(Some(owner.into()), patch, expect))
    }
}
