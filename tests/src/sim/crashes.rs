//! Restarts, kills, power cuts and failing disks, and what must be true after each.

use std::time::Duration;

use roomwire_protocol::Moment;
use roomwire_relay::RoomReport;

use super::{ROOMS, Simulation, ms};
use crate::{APP, DiskFault, Network};

/// A relay that is not running, and what the next one must have.
pub(super) struct Downtime {
    pub(super) until: Moment,
    /// The rooms of a relay that has no journal.
    saved: Vec<Vec<u8>>,
    /// The names and ids of the rooms that must go on.
    promised: Vec<(&'static str, String)>,
}

/// A room, without what only a running relay knows.
pub(super) fn stored_part(mut room: RoomReport) -> RoomReport {
    for actor in room.actors.values_mut() {
        actor.round_trip = None;
        actor.on_datagrams = false;
    }
    room
}

impl Simulation {
    /// Stops the relay for `time`, or arranges for it to die soon.
    pub(super) fn disturb_relay(&mut self, time: Duration) {
        if self.downtime.is_some() {
            return;
        }
        let until = self.net.now() + time;
        let Some(disk) = self.net.disk().cloned() else {
            self.downtime =
                Some(Downtime { until, saved: self.net.save_relay(), promised: vec![] });
            return;
        };
        match self.rng.u8(..8) {
            0 => {
                let is_whole = self.net.stop_relay();
                if is_whole {
                    self.check_journal_matches_rooms();
                }
                self.begin_downtime(until);
            }
            1 => self.net.kill_relay_after(0),
            2 | 3 => self.net.kill_relay_after(self.rng.usize(1..12)),
            4 => self.net.hub().compact_journal(),
            5 => {
                self.net.kill_relay_after(self.rng.usize(1..16));
                self.net.hub().compact_journal();
                self.history.coverage.add("killed in a compaction", self.net.is_dead().into());
            }
            _ => {
                let full = DiskFault::Full(self.rng.usize(..3000));
                let fault = match self.rng.u8(..8) {
                    0 | 1 => DiskFault::SyncFails,
                    2 => DiskFault::RenameFails,
                    3 => DiskFault::RemoveFails,
                    _ => full,
                };
                disk.set_fault(fault);
                if matches!(fault, DiskFault::RenameFails | DiskFault::RemoveFails) {
                    self.net.hub().compact_journal();
                }
                self.disk_mends_at = until;
                self.is_disk_whole = false;
                self.history.coverage.add("disk failures", 1);
            }
        }
    }

    /// A relay that has stopped cleanly has written all that it knew.
    fn check_journal_matches_rooms(&mut self) {
        let recovered = self.net.recover_copy();
        for name in ROOMS {
            let running = self.net.hub().room(APP, name).map(stored_part);
            assert_eq!(recovered.room(APP, name).map(stored_part), running, "the journal differs");
            self.history.coverage.add("rooms compared", running.is_some().into());
        }
    }

    /// Notices the relay's death, and starts the next relay when it is time.
    pub(super) fn tend_relay(&mut self) {
        let now = self.net.now();
        if let Some(disk) = self.net.disk().filter(|_| self.disk_mends_at <= now) {
            disk.set_fault(DiskFault::None);
        }
        if self.downtime.is_none() && self.net.is_dead() {
            let longest = [100, 100, 3000, 14_000][self.rng.usize(..4)];
            let until = now + ms(self.rng.u64(..longest));
            self.begin_downtime(until);
            self.history.coverage.add("kills", 1);
        }
        if let Some(downtime) = self.downtime.take_if(|it| it.until <= now) {
            self.start_next_relay(&downtime);
        }
    }

    fn begin_downtime(&mut self, until: Moment) {
        // Any other room may end if the relay dies while its disk is failing.
        let must_go_on = self.has_lasting_rooms || self.is_disk_whole;
        let mut promised = Vec::new();
        for name in ROOMS.into_iter().filter(|_| must_go_on) {
            let Ok(id) = self.net.hub().operate(APP, name).map(|room| room.id()) else { continue };
            let mut tickets = self.games.iter().filter_map(|it| Some(it.client.room()?.ticket()));
            let prefix = u128::from_str_radix(&id, 16).expect("an id is hex").to_be_bytes();
            if tickets.any(|ticket| ticket.as_bytes().starts_with(&prefix)) {
                promised.push((name, id));
            }
        }
        self.downtime = Some(Downtime { until, saved: Vec::new(), promised });
    }

    fn start_next_relay(&mut self, Downtime { saved, promised, .. }: &Downtime) {
        let Some(disk) = self.net.disk().cloned() else {
            self.net.restore_relay(saved);
            return self.history.coverage.add("rooms restored", saved.len() as u64);
        };
        let files_before: Vec<_> = disk.files().into_keys().collect();
        loop {
            // Only lasting rooms promise to survive this.
            if self.has_lasting_rooms && self.rng.bool() {
                disk.cut_power(Some(&mut self.rng));
                self.history.coverage.add("power cuts", 1);
            }
            let dies_after = if self.rng.u8(..4) == 0 { self.rng.usize(1..8) } else { usize::MAX };
            self.net.recover_relay_to_die_after(dies_after);
            if !self.net.is_dead() {
                self.net.call_off_kill();
                break;
            }
            self.history.coverage.add("killed in a recovery", 1);
        }
        let is_disk_sound = self.disk_mends_at <= self.net.now();
        for (name, id) in promised.iter().filter(|_| self.has_lasting_rooms || is_disk_sound) {
            let found = self.net.hub().operate(APP, name).map(|room| room.id());
            assert_eq!(
                found.as_ref(),
                Ok(id),
                "the room {name} did not survive in {files_before:?}; lasting: {}",
                self.has_lasting_rooms
            );
            self.history.coverage.add("rooms recovered", 1);
        }
    }

    /// Notes whether the journal is whole, as a dead relay's own report does not count.
    pub(super) fn watch_disk(&mut self) {
        if !self.net.is_dead() {
            let is_failing = self.net.hub().journal().is_some_and(|it| it.failure.is_some());
            self.is_disk_whole = !is_failing && self.disk_mends_at <= self.net.now();
        }
    }
}
