//! One hold of a room's lock: its inputs, and carrying out their outputs.

use roomwire_protocol::Moment;

use super::links::Writes;
use super::{HostedRoom, Running};
use crate::memory::Pressure;
use crate::room::{Input, Outcome, Output};
use crate::saved::Changes;

pub(super) struct Turn<'a> {
    pub(super) hosted: &'a HostedRoom,
    pub(super) running: &'a mut Running,
    pub(super) now: Moment,
    pub(super) pressure: Pressure,
    pub(super) writes: Writes,
}

impl Turn<'_> {
    /// Gives the room an input, and carries out all of its outputs.
    pub(super) fn handle(&mut self, input: Input) -> Outcome {
        let outcome = self.running.room.handle(self.now, self.pressure, input);
        self.carry_out();
        outcome
    }

    /// Gives the room a tick, and journals its changes in a group. Returns whether its other outputs wait.
    pub(super) fn prepare(&mut self) -> bool {
        let Running { room, journal, .. } = &mut *self.running;
        let Some(journal) = journal.as_mut().filter(|it| !it.has_news() && !it.must_withhold())
        else {
            return false;
        };
        let is_due = !room.is_closed() && room.deadline() <= self.now;
        // A lasting room waits for a sync, which all share anyway.
        if !is_due || room.is_lasting() || !journal.begin_group() {
            return false;
        }
        room.handle(self.now, self.pressure, Input::Tick);
        self.running.is_prepared = true;
        // Its task is the caller, and needs no waking.
        self.running.scheduled = Moment::default();
        if let Some(changes) = self.running.room.take_changes() {
            self.write_journal(&changes);
        }
        // It goes from memory at the end of this turn.
        if self.running.room.is_closed() {
            self.finish_prepared();
        }
        self.running.is_prepared
    }

    pub(super) fn finish_prepared(&mut self) {
        if std::mem::take(&mut self.running.is_prepared) {
            if let Some(journal) = &mut self.running.journal {
                journal.commit();
            }
            self.carry_out();
        }
    }

    fn carry_out(&mut self) {
        // While a round waits for a journal, later messages wait in the room, to share the next frame.
        let is_waiting = self.running.has_withheld_output();
        loop {
            let Running { room, links, accounts, journal, .. } = &mut *self.running;
            let output = room.poll_output(is_waiting, |connection| links.is_congested(connection));
            let journal = journal.as_mut().filter(|journal| journal.must_withhold());
            match output {
                Some(Output::Changes(changes)) => self.write_journal(&changes),
                Some(Output::Transmit(batch)) => links.transmit(batch, journal, &mut self.writes),
                Some(Output::Disconnect(last)) => links.disconnect(last, journal, &mut self.writes),
                Some(Output::Listing(listing)) => self.hosted.post(self.running, *listing),
                Some(Output::AddressUse(address_use)) => accounts.set_address_use(address_use),
                Some(Output::Memory(memory)) => accounts.set_memory(memory),
                Some(Output::Notices(notices)) => self.hosted.queue_notices(self.running, notices),
                Some(Output::User { user, has_seat }) => self.running.users.set(&user, has_seat),
                None => return,
            }
        }
    }

    fn write_journal(&mut self, changes: &Changes) {
        let Running { room, accounts, journal: Some(journal), .. } = &mut *self.running else {
            return;
        };
        if room.is_closed() && !room.has_notices() {
            return journal.write_end(self.now);
        }
        if room.is_closed() {
            journal.retire();
        }
        journal.write(self.now, changes, room.is_lasting(), accounts.memory, || {
            let wall = self.hosted.hub.upgrade().map(|hub| hub.driver.wall_clock());
            room.save(self.now, wall.unwrap_or_default(), accounts.creator())
        });
    }

    /// Sends what the journals have caught up with, and returns whether they had any news.
    pub(super) fn follow_journal(&mut self) -> bool {
        let Some(journal) = self.running.journal.as_mut().filter(|it| it.take_news()) else {
            return false;
        };
        while let Some(released) = journal.release() {
            self.writes.add_released(released);
        }
        if journal.has_withheld_listing()
            && let Some(listing) = self.running.listing.as_deref().cloned()
        {
            self.hosted.post(self.running, listing);
        }
        true
    }
}
