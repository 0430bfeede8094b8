//! How the master runs the room: kicks, bans and options.

use roomwire_protocol::{
    ActorId, Error, ErrorCode, LeaveReason, Presence, RelayMessage, RoomInfo, RoomOptions, Secret,
};

use super::seats::Seat;
use super::{Applicant, Room};
use crate::connection::Origin;

/// Follows the client, its user, and its network address where that is its alone.
pub(super) struct Ban {
    pub(super) key: Secret,
    pub(super) user: Option<String>,
    pub(super) origin: Origin,
}

/// Whoever is at the door, as bans see it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Visitor<'a> {
    pub(crate) key: Secret,
    pub(crate) user: Option<&'a str>,
    pub(crate) origin: Origin,
}

impl Applicant {
    pub(crate) fn visitor(&self, key: Secret) -> Visitor<'_> {
        Visitor { key, user: self.user.as_deref(), origin: self.origin }
    }
}

#[derive(Default)]
pub(super) struct Bans(pub(super) Vec<Ban>);

impl Bans {
    fn covers(&self, Visitor { key, user, origin }: Visitor) -> bool {
        self.0.iter().any(|ban| {
            ban.key == key
                || (ban.user.is_some() && ban.user.as_deref() == user)
                || (ban.origin != Origin::Local && ban.origin == origin)
        })
    }

    pub(super) fn memory(&self) -> usize {
        /// A ban, and a user's name at the default limit.
        const BAN: usize = size_of::<Ban>() + 128;
        self.0.capacity() * BAN
    }
}

impl Room {
    pub(super) fn check_ban(&self, visitor: Visitor) -> Result<(), Error> {
        if self.bans.covers(visitor) {
            let why = format!("room {:?} has banned this client", self.identity.name);
            return Err(Error::new(ErrorCode::Banned, why));
        }
        Ok(())
    }

    pub(super) fn kick(
        &mut self,
        actor: ActorId,
        whom: ActorId,
        ban: bool,
        epoch: Option<u64>,
    ) -> Result<(), Error> {
        self.require_master(actor, epoch, "kick")?;
        if whom == actor {
            return Err(Error::invalid("the master cannot kick itself; leave instead"));
        }
        self.remove(whom, ban, "the master")
    }

    /// Kicks an actor, and tells it `by` whom.
    pub(crate) fn remove(&mut self, whom: ActorId, ban: bool, by: &str) -> Result<(), Error> {
        let Seat { tenant, user, .. } = self.seats.named(whom)?;
        if ban {
            if self.bans.0.len() >= self.limits.bans {
                let why = format!(
                    "the room has its limit of {} bans; close it instead",
                    self.limits.bans
                );
                return Err(Error::new(ErrorCode::Quota, why));
            }
            // A user is known for sure, so the neighbours who share its address are spared.
            let from_there = self.seats.iter().filter(|seat| seat.tenant.origin == tenant.origin);
            let by_address = user.is_none() && from_there.count() == 1;
            let origin = if by_address { tenant.origin } else { Origin::Local };
            self.bans.0.push(Ban { key: tenant.key, user: user.clone(), origin });
        }
        let why = format!("{by} {} this actor", if ban { "kicked and banned" } else { "kicked" });
        self.expel(whom, LeaveReason::Kicked, Error::new(ErrorCode::Kicked, why));
        Ok(())
    }

    pub(crate) fn announce(&mut self, text: &str) {
        self.broadcast(&RelayMessage::Announcement { text: text.into() });
    }

    pub(super) fn set_options(
        &mut self,
        actor: ActorId,
        options: &RoomOptions,
        epoch: Option<u64>,
    ) -> Result<(), Error> {
        self.require_master(actor, epoch, "change the room's options")?;
        options.listed.iter().try_for_each(|keys| self.check_listing(keys, &Default::default()))?;
        self.settings.apply(options);
        self.is_entry_stale = true;
        self.effort += RoomInfo::MAX_LISTED_BYTES;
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
