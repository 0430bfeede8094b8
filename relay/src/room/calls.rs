//! Remote procedure calls on objects.

use roomwire_protocol::{Cache, Callers, Error, ObjectId, RelayMessage};

use super::Room;
use super::cache::Subject;
use super::events::{Event, Keeping};

impl Room {
    /// Forwards a call with the roles that its caller really has, for the receivers to judge it by.
    /// `callers` is only the caller's own word, and serves to tell an honest one that it is late.
    pub(super) fn call(
        &mut self,
        object: ObjectId,
        event: Event,
        callers: Callers,
        cache: Option<Cache>,
        epoch: Option<u64>,
    ) -> Result<(), Error> {
        let (caller, called) = (event.audience.sender, self.objects.named_mut(object)?);
        let roles = Callers::held_by(caller, &called.roles, self.master.actor);
        callers.admit(roles)?;
        called.has_calls |= cache.is_some();
        self.hook_event(&event, true, Some(object))?;
        let Event { audience, for_master, code, time, payload } = event;
        let message = |cache_id| RelayMessage::Called {
            object,
            caller,
            roles,
            code,
            time,
            payload,
            cache_id,
            for_master,
        };
        self.deliver(
            audience,
            Subject { code, object: Some(object) },
            Keeping::of(cache, epoch, for_master),
            message,
        )
    }
}
