//! The master's role: who has it, when it moves, and what it allows.

use std::time::Duration;

use roomwire_protocol::{ActorId, Error, ErrorCode, Moment, Presence, RelayMessage, Writers};

use super::Room;
use super::seats::{Seat, Seats};

/// When a whole room wakes from an outage, the master gets this long to be among them.
const GRACE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Tenure {
    #[default]
    Attended,
    /// The master is not responsive, and nor is anyone else.
    Unattended,
    /// Someone has woken since, and takes over at this time.
    Grace(Moment),
}

#[derive(Debug, Default)]
pub(super) struct Master {
    pub(super) actor: Option<ActorId>,
    pub(super) epoch: u64,
    tenure: Tenure,
}

impl Master {
    pub(super) fn is_unattended(&self) -> bool {
        self.tenure == Tenure::Unattended
    }

    /// In a restored room, a master that was not responsive gets the same time to return as all.
    pub(super) fn await_return(&mut self, seats: &Seats, until: Moment) {
        if self
            .actor
            .and_then(|actor| seats.get(actor))
            .is_some_and(|seat| seat.presence != Presence::Active)
        {
            self.tenure = Tenure::Grace(until);
        }
    }

    pub(super) fn timer(&self) -> Moment {
        match self.tenure {
            Tenure::Grace(until) => until,
            _ => Moment::NEVER,
        }
    }
}

impl Room {
    /// Moves the role if its holder can no longer fill it.
    pub(super) fn review_master(&mut self) {
        let holder = self.master.actor.and_then(|actor| self.seats.get(actor));
        let Some(presence) = holder.map(|seat| seat.presence) else {
            let first = |presence| self.seats.iter().find(|seat| seat.presence == presence);
            let order = [Presence::Active, Presence::Stalled, Presence::Inactive];
            match order.into_iter().find_map(first) {
                Some(heir) => self.crown(heir.actor),
                None => self.master = Master { epoch: self.master.epoch, ..Master::default() },
            }
            return;
        };
        if presence == Presence::Active || self.settings.dedicated_master {
            self.master.tenure = Tenure::Attended;
            return;
        }
        // Games that froze together stall a heartbeat apart. The role must not hop down the line.
        let nearly_stalled = |seat: &Seat| {
            presence == Presence::Stalled
                && self.now - seat.last_heard > self.settings.stall_after * 3 / 4
        };
        let heir = self
            .seats
            .iter()
            .find(|seat| seat.presence == Presence::Active && !nearly_stalled(seat));
        match (heir.map(|seat| seat.actor), self.master.tenure) {
            (None, _) => self.master.tenure = Tenure::Unattended,
            (Some(_), Tenure::Unattended) => {
                self.master.tenure = Tenure::Grace(self.now + GRACE);
                self.review_timers();
            }
            (Some(_), Tenure::Grace(until)) if self.now < until => {}
            (Some(heir), _) => self.crown(heir),
        }
    }

    fn crown(&mut self, actor: ActorId) {
        let attended = self.seats[actor].presence == Presence::Active;
        let tenure = if attended { Tenure::Attended } else { Tenure::Unattended };
        self.master = Master { actor: Some(actor), epoch: self.master.epoch + 1, tenure };
        self.send_checkpoint(actor);
        if self.bans.len() > 0 {
            self.send_bans();
        }
        self.broadcast(&RelayMessage::Master { actor, epoch: self.master.epoch });
        self.review_roles();
        self.effort += self.delivery.set_master(self.seats[actor].reader);
    }

    pub(super) fn hand_on(
        &mut self,
        actor: ActorId,
        heir: ActorId,
        epoch: Option<u64>,
    ) -> Result<(), Error> {
        self.require_master(actor, epoch, "hand the role on")?;
        if self.settings.dedicated_master {
            let why = "the room has dedicated_master, so the role cannot be handed on";
            return Err(Error::new(ErrorCode::Forbidden, why));
        }
        if self.seats.named(heir)?.presence != Presence::Active {
            return Err(Error::invalid(format!(
                "actor {heir} is not active, so it cannot be master"
            )));
        }
        if heir != actor {
            self.crown(heir);
        }
        Ok(())
    }

    /// Checks that `actor` is master, and has been ever since it saw `epoch`.
    pub(super) fn require_master(
        &self,
        actor: ActorId,
        epoch: Option<u64>,
        to: &str,
    ) -> Result<(), Error> {
        let why = if self.master.actor != Some(actor) {
            format!("only the master may {to}")
        } else if epoch.is_some_and(|epoch| epoch != self.master.epoch) {
            format!("only the master may {to}, and the role has moved since this was sent")
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorCode::Forbidden, why))
    }

    /// Checks that `actor` may write what belongs to the room.
    pub(super) fn require_room_writer(
        &self,
        actor: ActorId,
        epoch: Option<u64>,
    ) -> Result<(), Error> {
        match self.settings.room_writers {
            Writers::Anyone => Ok(()),
            _ => self.require_master(actor, epoch, "write what belongs to this room"),
        }
    }
}
