//! What a line of input can ask for, and the SDK call that does it.

use roomwire::{ActorId, Cache, Client, Error, Owner, Properties, RequestId, Room, Target};

pub(super) enum Operation {
    Raise {
        code: u16,
        payload: Vec<u8>,
        target: Target,
        cache: Option<Cache>,
    },
    RaiseUnreliable {
        code: u16,
        payload: Vec<u8>,
        target: Target,
    },
    /// With no `owner`, the properties are the actor's own.
    Set {
        owner: Option<Owner>,
        patch: Properties,
        expect: Option<Properties>,
    },
    Kick {
        actor: ActorId,
        ban: bool,
    },
    Unban {
        actor: ActorId,
    },
    State,
}

pub(super) enum Outcome<'a> {
    Pending(RequestId),
    Done,
    State(&'a Room),
}

impl Operation {
    /// Leaves the operation whole, so that it can be tried again once a full queue has space.
    pub(super) fn apply<'a>(&self, client: &'a mut Client) -> Result<Outcome<'a>, Error> {
        let request = match self {
            Self::Raise { code, payload, target, cache } => {
                Some(client.raise_bytes(*code, payload.clone(), target.clone(), cache.clone())?)
            }
            Self::RaiseUnreliable { code, payload, target } => {
                client.raise_bytes_unreliable(*code, payload.clone(), target.clone())?;
                None
            }
            Self::Set { owner, patch, expect } => {
                let me = client.room().map(|room| Owner::Actor(room.me()));
                let (other, patch) = (owner.filter(|&owner| Some(owner) != me), patch.clone());
                match (other, expect.clone()) {
                    (None, None) => client.set_properties(patch)?,
                    (None, Some(expect)) => Some(client.set_properties_if(patch, expect)?),
                    (Some(owner), expect) => {
                        Some(client.write_if(owner, patch, expect.unwrap_or_default())?)
                    }
                }
            }
            Self::Kick { actor, ban: false } => Some(client.kick(*actor)?),
            Self::Kick { actor, ban: true } => Some(client.ban(*actor)?),
            Self::Unban { actor } => Some(client.unban(*actor)?),
            Self::State => return Ok(client.room().map_or(Outcome::Done, Outcome::State)),
        };
        Ok(request.map_or(Outcome::Done, Outcome::Pending))
    }
}
