//! Greedy and broken clients, all at one address, and the limits that they are to run into.

use std::net::{IpAddr, Ipv4Addr};

use fastrand::Rng;
use roomwire_relay::Limits;

use super::{ROOMS, Simulation};
use crate::greedy::{Appetite, Greedy, MARK, Vice};
use crate::{APP, Network, PlayerId};

const ADDRESS: IpAddr = IpAddr::V4(Ipv4Addr::new(203, 0, 113, 1));

/// The route that they share, which no game has.
const ROUTE: PlayerId = PlayerId(usize::MAX);

/// The most bytes in the payloads of the games that play beside them, which keeps each far below
/// its share of [`limits`].
pub(super) const MODEST: usize = 100;

/// Limits of which either the room's or the relay's are within the company's reach.
pub(super) fn limits(rng: &mut Rng) -> Limits {
    let mut limits = Limits::default();
    limits.client.payload = 2048;
    if rng.bool() {
        limits.backlog = 512 * 1024;
        limits.room_storage = 1024 * 1024;
    } else {
        // The games hold up to 600 KiB themselves, which must leave each within its own share.
        limits.memory = 4 * 1024 * 1024;
    }
    limits
}

pub(super) fn gather(rng: &mut Rng) -> Vec<Greedy> {
    let appetite = Appetite { payload: 2000, messages: 8, steps_a_seat: 12, seats: 12 };
    let vices = rng.choose_multiple(Vice::ALL, 2);
    (0..).zip(vices).map(|(id, vice)| Greedy::new(id, vice, appetite, (APP, ROOMS[0]))).collect()
}

impl Simulation {
    pub(super) fn let_company_act(&mut self) {
        self.net.route(ROUTE).address = ADDRESS;
        for greedy in &mut self.company {
            greedy.step(|| Some(self.net.socket(ROUTE)));
        }
    }

    /// A master may fill its room's storage, so a refusal is no fault once a hoarder has been one.
    pub(super) fn watch_for_hoarding_master(&mut self) {
        let hoards = |greedy: &Greedy| greedy.vice() == Vice::FillsStorage;
        if self.history.storage_is_assured
            && self.company.iter().any(hoards)
            && let Some(room) = self.net.hub().room(APP, ROOMS[0])
            && let Some(master) = room.master
        {
            self.history.storage_is_assured = !room.actors[&master].properties.contains(MARK);
        }
    }
}
