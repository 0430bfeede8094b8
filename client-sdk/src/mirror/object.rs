//! One networked object in the mirror.

use bytes::Bytes;
use roomwire_protocol::{Layout, Marks, payload};
use serde::de::DeserializeOwned;

use crate::received::wrong_type;
use crate::undecodable::Reporter;
use crate::{
    ActorId, Archetype, Error, Group, ObjectId, ObjectRules, PayloadKind, Properties, Roles,
    RoomTime,
};

/// An object's newest state.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct StoredState {
    /// The whole encoded state.
    pub(crate) bytes: Bytes,
    /// The same bytes, cut into the fields that a reliable write can replace one by one.
    pub(crate) fields: Vec<Bytes>,
    /// The names of its fields, which `bytes` leaves out.
    pub(crate) layout: Option<Layout>,
    pub(crate) time: RoomTime,
    /// Its writer's sequence number, or zero if nobody has written it in this epoch.
    pub(crate) sequence: u32,
    pub(crate) marks: Marks,
    pub(crate) reporter: Reporter,
}

impl StoredState {
    /// Copies the fields, which would otherwise keep their whole message in memory.
    pub(crate) fn new(
        fields: &[Bytes],
        layout: Option<Layout>,
        time: RoomTime,
        sequence: u32,
        marks: Marks,
        reporter: Reporter,
    ) -> Self {
        let bytes = Bytes::from(fields.concat());
        let mut rest = bytes.clone();
        let fields = fields.iter().map(|field| rest.split_to(field.len())).collect();
        Self { bytes, fields, layout, time, sequence, marks, reporter }
    }

    pub(crate) fn layout_bytes(&self) -> Option<&Bytes> {
        self.layout.as_ref().map(|layout| &layout.bytes)
    }
}

/// A thing in the room that has a state, properties and someone in charge of it.
#[derive(Clone, Debug, PartialEq)]
pub struct Object {
    pub(crate) id: ObjectId,
    pub(crate) archetype: Archetype,
    pub(crate) rules: ObjectRules,
    pub(crate) roles: Roles,
    pub(crate) properties: Properties,
    pub(crate) state: Option<StoredState>,
}

impl Object {
    /// Its id.
    pub fn id(&self) -> ObjectId {
        self.id
    }

    /// What kind of thing it is.
    pub fn archetype(&self) -> &Archetype {
        &self.archetype
    }

    /// What was settled when it was spawned.
    pub fn rules(&self) -> &ObjectRules {
        &self.rules
    }

    /// The [key](crate::Spawn::key) that it was spawned under.
    pub fn key(&self) -> Option<&str> {
        self.rules.key.as_deref()
    }

    /// All of its roles. The next four methods are the usual questions.
    pub fn roles(&self) -> &Roles {
        &self.roles
    }

    /// Its owner, or `None` for the room.
    pub fn owner(&self) -> Option<ActorId> {
        self.roles.owner
    }

    /// Who may write it: its owner, or the master while that is absent, inactive or stalled.
    pub fn state_authority(&self) -> ActorId {
        self.roles.state_authority
    }

    /// Whose inputs steer it now. With `None`, the game's AI should.
    pub fn input_authority(&self) -> Option<ActorId> {
        self.roles.active_input()
    }

    /// The interest group that its state is limited to.
    pub fn group(&self) -> Option<Group> {
        self.roles.group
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

    /// Its newest state, with no smoothing; `None` if this client does not see it, or it is not a
    /// `T`. The latter is reported as [`Event::Undecodable`](crate::Event::Undecodable).
    pub fn state<T: DeserializeOwned>(&self) -> Option<T> {
        self.try_state().ok().flatten()
    }

    /// As [`Object::state`], with an error for a state that is not a `T`.
    pub fn try_state<T: DeserializeOwned>(&self) -> Result<Option<T>, Error> {
        let Some(state) = &self.state else { return Ok(None) };
        let layout = state.layout_bytes().map(|bytes| &bytes[..]);
        payload::decode_state(&state.bytes, layout).map(Some).map_err(|why| {
            let what = format!("the state of object {}, a {:?},", self.id, self.archetype.name);
            let error = wrong_type::<T>(&what, why);
            let kind = PayloadKind::State(self.archetype.id());
            state.reporter.note_failure(self.state_authority(), kind, &error);
            error
        })
    }

    /// Its newest state as it was encoded.
    pub fn state_bytes(&self) -> Option<&[u8]> {
        self.state.as_ref().map(|state| &state.bytes[..])
    }
}
