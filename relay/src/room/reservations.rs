//! Seats that are kept for a party.

use std::time::Duration;

use roomwire_protocol::{ActorId, Error, ErrorCode, Filter, Moment};

use super::{Room, Visitor};
use crate::lobby::PartyId;

/// How long seats are kept for a client that is on its way from another relay.
const TRANSIT: Duration = Duration::from_secs(10);

/// The seats that a join needs: one, or its whole party's.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Need {
    pub(crate) party: PartyId,
    pub(crate) seats: u32,
    pub(crate) hold: Duration,
}

#[derive(Clone, Copy)]
pub(super) struct Reservation {
    pub(super) party: PartyId,
    pub(super) seats: u32,
    pub(super) until: Moment,
    /// The first of the party to have come, or the room itself until one has.
    pub(super) holder: ActorId,
    /// Whether any of the party has come.
    pub(super) is_begun: bool,
}

/// Each keeps at least one seat, so there are no more of them than seats.
#[derive(Default)]
pub(super) struct Reservations(pub(super) Vec<Reservation>);

impl Reservations {
    pub(super) fn seats(&self) -> u32 {
        self.0.iter().map(|reservation| reservation.seats).sum()
    }

    pub(super) fn parties(&self) -> impl Iterator<Item = PartyId> {
        self.0.iter().map(|reservation| reservation.party)
    }

    pub(super) fn has(&self, party: PartyId) -> bool {
        self.parties().any(|known| known == party)
    }

    pub(super) fn timer(&self) -> Moment {
        self.0.iter().map(|reservation| reservation.until).min().unwrap_or(Moment::NEVER)
    }
}

impl Room {
    /// Checks that there are `seats` that are neither taken nor reserved.
    pub(super) fn check_seats(&self, seats: u32) -> Result<(), Error> {
        let (all, reserved) = (self.settings.max_actors, self.reservations.seats());
        let why = match all.saturating_sub(self.seats.len() as u32 + reserved) {
            free if free >= seats => return Ok(()),
            0 if reserved == 0 => format!("has all of its {all} seats taken"),
            0 => format!("has all of its {all} seats taken or reserved"),
            free => format!("has {free} free seats, and the party needs {seats}"),
        };
        Err(Error::new(ErrorCode::RoomFull, format!("room {:?} {why}", self.identity.name)))
    }

    /// One of a party has sat down: the rest's seats are kept.
    pub(super) fn note_arrival(&mut self, actor: ActorId, Need { party, seats, hold }: Need) {
        let (list, until) = (&mut self.reservations.0, self.now + hold);
        match list.iter_mut().find(|reservation| reservation.party == party) {
            Some(reservation) => {
                reservation.seats -= 1;
                if !std::mem::replace(&mut reservation.is_begun, true) {
                    reservation.until = until;
                    reservation.holder = actor;
                }
            }
            None => list.push(Reservation {
                party,
                seats: seats - 1,
                until,
                holder: actor,
                is_begun: true,
            }),
        }
        self.drop_reservations(|reservation| reservation.seats == 0);
        self.is_entry_stale = true;
    }

    /// Keeps seats for a random join that another relay is about to send here.
    #[cfg_attr(not(feature = "cluster"), allow(dead_code))]
    pub(crate) fn reserve(
        &mut self,
        visitor: Visitor,
        need: Need,
        filter: &Filter,
    ) -> Result<(), Error> {
        if !self.reservations.has(need.party) {
            self.check_ban(visitor)?;
            self.check_match(filter, need.seats)?;
            let Need { party, seats, .. } = need;
            self.reservations.0.push(Reservation {
                party,
                seats,
                until: self.now + TRANSIT,
                holder: ActorId::ROOM,
                is_begun: false,
            });
            self.is_entry_stale = true;
            self.review_timers();
        }
        Ok(())
    }

    /// Frees a party's seats if none of it is here to wait for the rest.
    pub(crate) fn release_if_deserted(&mut self, party: PartyId) {
        if self.seats.iter().all(|seat| seat.party != Some(party)) {
            self.drop_reservations(|reservation| reservation.party == party);
        }
    }

    pub(super) fn drop_reservations(&mut self, unwanted: impl Fn(&Reservation) -> bool) {
        let before = self.reservations.0.len();
        self.reservations.0.retain(|reservation| !unwanted(reservation));
        self.is_entry_stale |= self.reservations.0.len() != before;
    }
}
