//! How the master runs the room: kicks, bans and options.

use roomwire_protocol::{
    ActorId, Error, ErrorCode, LeaveReason, Presence, RelayMessage, RoomOptions, Secret,
};

use super::Room;
use crate::connection::Origin;

/// A ban follows the client, and its network address where that is its alone.
#[derive(Default)]
pub(super) struct Bans(Vec<(Secret, Origin)>);

impl Bans {
    pub(super) fn covers(&self, key: Secret, origin: Origin) -> bool {
        self.0.iter().any(|ban| ban.0 == key || (ban.1 == origin && origin != Origin::Local))
    }

    pub(super) fn memory(&self) -> usize {
        self.0.capacity() * size_of::<(Secret, Origin)>()
    }
}

impl Room {
    pub(super) fn kick(
        &mut self,
        actor: ActorId,
        whom: ActorId,
        ban: bool,
        epoch: Option<u64>,
    ) -> Result<(), Error> {
        self.require_master(actor, epoch, "kick")?;
        let tenant = &self.seats.named(whom)?.tenant;
        if whom == actor {
            return Err(Error::invalid("the master cannot kick itself; leave instead"));
        }
        if ban {
            if self.bans.0.len() >= self.limits.bans {
                let why = format!(
                    "the room has its limit of {} bans; close it instead",
                    self.limits.bans
                );
                return Err(Error::new(ErrorCode::Quota, why));
            }
            let from_there = self.seats.iter().filter(|seat| seat.tenant.origin == tenant.origin);
            let origin = if from_there.count() == 1 { tenant.origin } else { Origin::Local };
            self.bans.0.push((tenant.key, origin));
        }
        let why = if ban {
            "the master kicked and banned this actor"
        } else {
            "the master kicked this actor"
        };
        self.expel(whom, LeaveReason::Kicked, Error::new(ErrorCode::Kicked, why));
        Ok(())
    }

    pub(super) fn set_options(
        &mut self,
        actor: ActorId,
        options: &RoomOptions,
        epoch: Option<u64>,
    ) -> Result<(), Error> {
        self.require_master(actor, epoch, "change the room's options")?;
        self.settings.apply(options);
        if let Some(password) = &options.password {
            self.password.clone_from(password);
        }
        self.broadcast(&RelayMessage::Options { settings: self.settings.clone() });
        if self.settings.stall_after.is_zero() {
            let stalled = self.seats.iter().filter(|seat| seat.presence == Presence::Stalled);
            for actor in stalled.map(|seat| seat.actor).collect::<Vec<_>>() {
                self.set_presence(actor, Presence::Active);
            }
        }
        self.review_timers();
        Ok(())
    }
}
