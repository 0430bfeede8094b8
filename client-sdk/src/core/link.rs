//! The life of the core's link: dialling, losing it, trying again and giving up.

use std::time::Duration;

use roomwire_protocol::Message;

use super::dialer::{Outcome, Phase};
use super::stay::{Stay, Step};
use super::{Command, Core, hello, path};
use crate::{Error, ErrorCode, Event, Room};

/// How long a relay that said `restarting` is waited for. It is enough for a machine to reboot.
const RESTART: Duration = Duration::from_secs(300);

impl Core {
    pub(super) fn dial(&mut self) {
        self.commands.push_back(Command::Connect(self.dialer.dial(self.now)));
        // The hello goes with the connection, so that it does not wait for a game that is loading.
        self.stats.sent.messages += 1;
        let resuming = self.stays.front().is_some_and(|stay| stay.seat.is_some());
        self.send(hello(&self.config, resuming).to_bytes().into());
    }

    /// Forgets all that belonged to the link.
    pub(super) fn unlink(&mut self) {
        self.stays.iter_mut().for_each(Stay::unlink);
        self.catch_up.unlink();
        self.path = path::Path::default();
        self.listings.unlink();
        self.watch.unlink();
        self.unread = None;
    }

    /// The link broke, or could not be made.
    pub(crate) fn handle_link_lost(&mut self, cause: Error) {
        self.retry(cause, false);
    }

    pub(super) fn retry(&mut self, cause: Error, was_dismissed: bool) {
        self.commands.push_back(Command::Close);
        self.unlink();
        self.dialer.note(&cause);
        // A ticket is good on one relay or cluster only.
        let must_stay = self.stays.front().is_some_and(|stay| stay.step != Step::Unsent);
        match self.dialer.fail(self.now, cause.clone(), self.patience(), must_stay, was_dismissed) {
            Outcome::Next => self.dial(),
            Outcome::Wait if self.dialer.has_connected() => self.announce_outage(cause),
            Outcome::Wait => {}
            Outcome::GiveUp(reason) => self.end(reason),
        }
    }

    fn announce_outage(&mut self, cause: Error) {
        let is_joining = self.room.is_none() && !self.stays.is_empty();
        if !is_joining && !std::mem::replace(&mut self.announced_outage, true) {
            self.events.push(Event::Reconnecting { error: cause });
        }
    }

    /// How long to keep reconnecting.
    fn patience(&self) -> Duration {
        let settings = self.room.as_ref().map(Room::settings).cloned().unwrap_or_default();
        let downtime = if self.dialer.awaits_restart() { RESTART } else { Duration::ZERO };
        self.config.give_up_after.unwrap_or(settings.actor_ttl + self.limits.silence + downtime)
    }

    /// Ends the connection for good, and every request with it.
    pub(super) fn end(&mut self, reason: Error) {
        self.dialer.end();
        self.unread = None;
        self.commands.push_back(Command::Close);
        while !self.stays.is_empty() {
            self.end_stay(&reason);
        }
        self.listings.fail_all(&reason, &mut self.events);
        self.watch.end(&reason, &mut self.events);
        self.watch.unlink();
        self.announced_outage = false;
        self.events.push(Event::Disconnected { error: reason });
    }

    pub(crate) fn suspend(&mut self) {
        if !matches!(self.dialer.phase(), Phase::Suspended | Phase::Ended) {
            self.dialer.suspend();
            self.commands.push_back(Command::Close);
            self.unlink();
        }
    }

    pub(crate) fn reconnect_now(&mut self) {
        match self.dialer.phase() {
            Phase::Greeting { .. } => return,
            Phase::Open if self.dialer.is_in_outage() => return,
            Phase::Open | Phase::Suspended if self.dialer.has_connected() => {
                self.unlink();
                self.dialer.begin_outage(self.now);
                self.announce_outage(Error::new(
                    ErrorCode::LinkLost,
                    "the game asked for a new link",
                ));
            }
            _ => {}
        }
        self.dial();
    }

    /// Brings an idle client back, for a call that needs the relay.
    pub(super) fn need_link(&mut self) {
        if matches!(self.dialer.phase(), Phase::Suspended | Phase::Ended) {
            self.reconnect_now();
        }
    }
}
