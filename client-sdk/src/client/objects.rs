//! Spawning, moving, handing over and calling networked objects.

use roomwire_protocol::ClientMessage;
use roomwire_protocol::payload::{self, EncodedState};
use serde::Serialize;

use super::Client;
use crate::core::SendReason;
use crate::{
    ActorId, Cache, Callee, Callers, Error, Group, ObjectId, Owner, Properties, RequestId, Rpc,
    Spawn,
};

/// Objects. Unlike other sends, these do not wait for a join: an object's id holds its spawner's
/// number, which comes with the seat. Until `Joined` they fail with `not_in_room`.
impl Client {
    /// Creates an object. Its id can be used at once; everyone, this client included, then hears
    /// [`Event::Spawned`](crate::Event::Spawned), or else the request fails. Call it from
    /// [`Event::Joined`](crate::Event::Joined) on.
    pub fn spawn(&mut self, spawn: Spawn) -> Result<(ObjectId, RequestId), Error> {
        self.request(|requests| requests.spawn(spawn))
    }

    /// Removes an object, with its cached calls. State authority only.
    pub fn despawn(&mut self, object: ObjectId) -> Result<RequestId, Error> {
        self.request(|requests| {
            requests.send_states(|id| id == object, SendReason::Pausing)?;
            let epoch = requests.object_epoch(object)?;
            requests.send(&ClientMessage::Despawn { object, epoch })
        })
    }

    /// Removes a [pickup](Spawn::pickup). Of all who try, one succeeds and is named in
    /// [`Event::Despawned`](crate::Event::Despawned); the others get `no_such_object`.
    pub fn take(&mut self, object: ObjectId) -> Result<RequestId, Error> {
        self.request(|requests| {
            requests.joined_room()?;
            requests.send(&ClientMessage::Take { object })
        })
    }

    /// Whether this client is the object's owner.
    pub fn owns(&self, object: ObjectId) -> bool {
        self.room().is_some_and(|room| room.owns(object))
    }

    /// Whether this client is the object's state authority, and so the one to move it. For the
    /// master that includes the room's objects, and those of an owner who is away.
    pub fn has_state_authority(&self, object: ObjectId) -> bool {
        self.room().is_some_and(|room| room.has_state_authority(object))
    }

    /// Sets an object's state. State authority only.
    ///
    /// Call it every frame: the newest state goes out on the beat, and one that has stopped
    /// changing is sent once more, reliably, and then costs nothing.
    pub fn set_state(&mut self, object: ObjectId, state: &impl Serialize) -> Result<(), Error> {
        self.request(|requests| {
            let state = requests.state_encoder(object)?.encode(state)?;
            requests.set_state(object, state, false)
        })
    }

    /// As [`Client::set_state`], for a jump: nobody is shown the way there.
    pub fn teleport(&mut self, object: ObjectId, state: &impl Serialize) -> Result<(), Error> {
        self.request(|requests| {
            let state = requests.state_encoder(object)?.encode(state)?;
            requests.set_state(object, state, true)
        })
    }

    /// As [`Client::set_state`], for a state that the game has encoded itself.
    pub fn set_state_bytes(&mut self, object: ObjectId, state: Vec<u8>) -> Result<(), Error> {
        self.request(|requests| {
            requests.set_state(object, EncodedState { bytes: state.into(), layout: None }, false)
        })
    }

    /// As [`Client::teleport`], for a state that the game has encoded itself.
    pub fn teleport_bytes(&mut self, object: ObjectId, state: Vec<u8>) -> Result<(), Error> {
        self.request(|requests| {
            requests.set_state(object, EncodedState { bytes: state.into(), layout: None }, true)
        })
    }

    /// Sets one of an object's properties. State authority only. As with
    /// [`Client::set_property`], repeating the last value sends nothing.
    pub fn set_object_property(
        &mut self,
        object: ObjectId,
        key: &str,
        value: impl Serialize,
    ) -> Result<Option<RequestId>, Error> {
        self.request(|requests| {
            requests
                .write_changed(Some(Owner::Object(object)), Properties::new().try_with(key, value)?)
        })
    }

    /// Asks to own an object. Under [`Transfer::Takeover`](crate::Transfer::Takeover) the first of
    /// several claims wins and the rest get `conflict`. Under `OnRequest`, success means that the
    /// state authority has been asked.
    pub fn claim(&mut self, object: ObjectId) -> Result<RequestId, Error> {
        self.request(|requests| {
            let from = requests.object(object)?.owner();
            requests.send(&ClientMessage::Claim { object, from })
        })
    }

    /// Gives an object to an actor, or with `None` to the room. State authority only, and not
    /// under [`Transfer::Fixed`](crate::Transfer::Fixed).
    pub fn give(&mut self, object: ObjectId, to: Option<ActorId>) -> Result<RequestId, Error> {
        self.request(|requests| {
            let epoch = requests.object_epoch(object)?;
            requests.send_states(|id| id == object, SendReason::HandOver)?;
            requests.send(&ClientMessage::Give { object, to, epoch })
        })
    }

    /// Gives an object's input authority to an actor, or takes it away. State authority only.
    pub fn give_input(
        &mut self,
        object: ObjectId,
        to: Option<ActorId>,
    ) -> Result<RequestId, Error> {
        self.request(|requests| {
            let epoch = Some(requests.object(object)?.roles().epoch);
            requests.send(&ClientMessage::SetInput { object, to, epoch })
        })
    }

    /// Takes the input authority of an object with [open input](Spawn::open_input), or fails with
    /// `conflict` if another actor has it.
    pub fn take_input(&mut self, object: ObjectId) -> Result<RequestId, Error> {
        self.request(|requests| {
            requests.object(object)?;
            let to = requests.room().map(crate::Room::me);
            requests.send(&ClientMessage::SetInput { object, to, epoch: None })
        })
    }

    /// Gives up the input authority of an object with open input, or of one of this client's own.
    pub fn release_input(&mut self, object: ObjectId) -> Result<RequestId, Error> {
        self.request(|requests| {
            requests.joined_room()?;
            requests.send(&ClientMessage::SetInput { object, to: None, epoch: None })
        })
    }

    /// Limits an object's state to another interest group, or to none. State authority only.
    /// No state that is sent after this call reaches those who lose sight of the object.
    pub fn set_group(
        &mut self,
        object: ObjectId,
        group: Option<Group>,
    ) -> Result<RequestId, Error> {
        self.request(|requests| requests.set_group(object, group))
    }

    /// Makes a remote procedure call on an object, reliably and in order. A state that this
    /// client has set on it arrives first.
    pub fn call<T: Rpc>(
        &mut self,
        object: ObjectId,
        call: &T,
        callee: impl Into<Callee>,
    ) -> Result<RequestId, Error> {
        self.send_call(object, call, callee.into(), None)
    }

    /// As [`Client::call`], and keeps it for late joiners for as long as the object is there.
    pub fn call_cached<T: Rpc>(
        &mut self,
        object: ObjectId,
        call: &T,
        callee: impl Into<Callee>,
        cache: Cache,
    ) -> Result<RequestId, Error> {
        self.send_call(object, call, callee.into(), Some(cache))
    }

    fn send_call<T: Rpc>(
        &mut self,
        object: ObjectId,
        call: &T,
        callee: Callee,
        cache: Option<Cache>,
    ) -> Result<RequestId, Error> {
        const { crate::check_event_codes(&[T::CODE]) };
        self.call_bytes(object, T::CODE, T::CALLERS, payload::encode(call)?, callee, cache)
    }

    /// Makes a call that the game has encoded itself. It fails with `forbidden` unless this client
    /// has one of the roles in `callers`.
    pub fn call_bytes(
        &mut self,
        object: ObjectId,
        code: u16,
        callers: Callers,
        payload: Vec<u8>,
        callee: impl Into<Callee>,
        cache: Option<Cache>,
    ) -> Result<RequestId, Error> {
        self.request(|requests| {
            requests.joined_room()?;
            requests.send_states(|id| id == object, SendReason::BeforeCall)?;
            let time = requests.time_stamp();
            let epoch = requests.cache_epoch(cache.as_ref());
            requests.send(&ClientMessage::Call {
                object,
                code,
                callee: callee.into(),
                callers,
                time,
                payload: payload.into(),
                epoch,
                cache,
            })
        })
    }

    /// Master only: in one step, writes the room's properties and removes every object and cached
    /// event that does not outlive levels. What others sent for the old level and is still on its
    /// way fails with `stale_level`. This client can spawn the new level's objects at once.
    pub fn change_level(&mut self, patch: Properties) -> Result<RequestId, Error> {
        self.request(|requests| requests.change_level(patch))
    }
}
