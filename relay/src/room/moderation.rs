//! How the master runs the room: kicks, bans and options.

use roomwire_protocol::{
    ActorId, Ban, Error, ErrorCode, LeaveReason, Message, Presence, RelayMessage, RoomInfo,
    RoomOptions,
};

use super::bans::Banned;
use super::delivery::{Kind, Sender};
use super::{Room, Visitor};
use crate::connection::Origin;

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
        if ban { self.ban(whom, "the master").map(drop) } else { self.remove(whom, "the master") }
    }

    /// Kicks an actor, and tells it `by` whom.
    pub(crate) fn remove(&mut self, whom: ActorId, by: &str) -> Result<(), Error> {
        self.seats.named(whom)?;
        let why = Error::new(ErrorCode::Kicked, format!("{by} kicked this actor"));
        self.expel(whom, LeaveReason::Kicked, why);
        Ok(())
    }

    /// Bans the player who has the seat `whom`, and frees every seat and reservation that it holds.
    pub(crate) fn ban(&mut self, whom: ActorId, by: &str) -> Result<Ban, Error> {
        let banned = self.prepare_ban(whom)?;
        let ban = banned.ban.clone();
        self.bans.add(banned);
        let is_removed = |actor| actor == whom || ban.also_removed.contains(&actor);
        self.drop_reservations(|reservation| is_removed(reservation.holder));
        // The master's role must not pass through the seats that are about to go.
        let seats = ban.also_removed.iter().map(|&actor| (actor, "banned the address of"));
        let mut seats: Vec<_> = seats.chain([(whom, "kicked and banned")]).collect();
        seats.sort_by_key(|&(actor, _)| Some(actor) == self.master.actor);
        for (actor, what) in seats {
            let why = Error::new(ErrorCode::Kicked, format!("{by} {what} this actor"));
            self.expel(actor, LeaveReason::Kicked, why);
        }
        self.send_bans();
        Ok(ban)
    }

    /// What [`Room::ban`] would do now.
    pub(crate) fn preview_ban(&self, whom: ActorId) -> Result<Ban, Error> {
        self.prepare_ban(whom).map(|banned| banned.ban)
    }

    fn prepare_ban(&self, whom: ActorId) -> Result<Banned, Error> {
        let visitor = self.seats.named(whom)?.visitor();
        if self.bans.len() >= self.limits.bans {
            let limit = self.limits.bans;
            let why = format!("the room has its limit of {limit} bans; lift some, or close it");
            return Err(Error::new(ErrorCode::Quota, why));
        }
        let mut banned = Banned::new(whom, visitor);
        // Those at the master's own address are more likely its friends than the banned player.
        let master = self.master.actor.filter(|&master| master != whom);
        let is_masters = master.is_some_and(|it| self.seats[it].tenant.origin == visitor.origin);
        let mut spared = 0;
        for seat in self.seats.iter().filter(|seat| seat.actor != whom) {
            let is_certain = banned.names(seat.visitor()) && Some(seat.actor) != master;
            if is_certain
                || (!is_masters && banned.covers(seat.visitor()) && Some(seat.actor) != master)
            {
                banned.ban.also_removed.push(seat.actor);
            } else if banned.covers(seat.visitor()) && seat.actor != self.cause.actor {
                spared += 1;
            }
        }
        let is_emptied = banned.ban.also_removed.len() + 1 == self.seats.len();
        if (is_emptied && self.settings.empty_ttl.is_zero())
            || (master.is_none() && self.settings.dedicated_master)
        {
            let why = "the room closes without this player and its bans go with it, so the player \
                       can make it again";
            banned.ban.caveat = Some(why.into());
        } else if visitor.user.is_none() && visitor.origin == Origin::Local {
            let why = "this player is on the relay's own machine, so it has no address to ban, and \
                       can come back by restarting its game; close the room, or give it a password";
            banned.ban.caveat = Some(why.into());
        } else if spared > 0 {
            banned.ban.caveat = Some(format!(
                "this player has the master's address, so the other seats from there are spared \
                 ({spared}), and any of them may be its own; nobody new can join from there"
            ));
        }
        Ok(banned)
    }

    /// Lifts the ban of the player who was this actor.
    pub(crate) fn unban(&mut self, actor: ActorId) -> Result<(), Error> {
        self.bans.lift(actor)?;
        self.send_bans();
        Ok(())
    }

    /// Gives the master the list.
    pub(super) fn send_bans(&mut self) {
        if let Some(master) = self.master.actor {
            self.send_to(master, &RelayMessage::Bans { bans: self.bans.all() }.to_bytes());
        }
    }

    pub(crate) fn announce(&mut self, text: &str) {
        let announcement = RelayMessage::Announcement { text: text.into() }.to_bytes();
        self.delivery.send(Kind::Event, Sender::ROOM, self.readers(|_| true), &announcement);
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
