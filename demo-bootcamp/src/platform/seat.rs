//! The seat that a restarted game or a reloaded page takes back.

use std::io;

use roomwire::Ticket;
use serde::{Deserialize, Serialize};

use super::system::Slot;

/// A seat, and what tells it from the player's other ones.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Seat {
    /// The relay's address.
    pub relay: String,
    /// The room's name.
    pub room: String,
    /// The name that the player chose.
    pub name: String,
    /// What [`Client::reclaim`](roomwire::Client::reclaim) takes.
    pub ticket: Ticket,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    relay: String,
    room: String,
    name: String,
    ticket: String,
}

impl Seat {
    pub(super) fn to_text(&self) -> String {
        let Self { relay, room, name, ticket } = self.clone();
        let stored = Stored { relay, room, name, ticket: ticket.to_string() };
        serde_json::to_string(&stored).expect("strings always encode")
    }

    /// Unreadable text gives `None`, after which the game joins as a new player.
    pub(super) fn from_text(text: &str) -> Option<Self> {
        let Stored { relay, room, name, ticket } = serde_json::from_str(text).ok()?;
        Some(Self { relay, room, name, ticket: ticket.parse().ok()? })
    }
}

/// Where one running game remembers its seat. No other copy of the game and no other tab can have
/// it until this is dropped or the game ends, however it ends. Dropping it forgets nothing.
#[derive(Debug)]
pub struct SeatSlot {
    slot: Slot,
    seat: Option<Seat>,
}

impl SeatSlot {
    /// Takes a slot whose seat is `wanted`, or else a fresh one.
    pub fn claim(wanted: impl Fn(&Seat) -> bool) -> io::Result<Self> {
        Slot::claim(&wanted).map(|(slot, seat)| Self { slot, seat })
    }

    /// The seat that it was claimed for, or the last one stored.
    pub fn seat(&self) -> Option<&Seat> {
        self.seat.as_ref()
    }

    /// Remembers a seat, in place of any other.
    pub fn store(&mut self, seat: Seat) -> io::Result<()> {
        self.slot.write(Some(&seat))?;
        self.seat = Some(seat);
        Ok(())
    }

    /// Forgets the seat, once it has been left or has ended.
    pub fn clear(&mut self) -> io::Result<()> {
        self.seat = None;
        self.slot.write(None)
    }
}
