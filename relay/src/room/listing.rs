//! What the room shows of itself in its game's lobby.

use roomwire_protocol::{Error, ErrorCode, Filter, Presence, Properties, RoomInfo};

use super::Room;
use crate::lobby::{Entry, PartyId};

impl Room {
    fn listed_properties(&self, keys: &[String]) -> Properties {
        let mut listed = Properties::new();
        listed.apply(&keys.iter().map(|key| (key, self.properties.value(key))).collect());
        listed
    }

    /// Checks that listing `keys` fits, once `patch` has been written.
    pub(super) fn check_listing(&self, keys: &[String], patch: &Properties) -> Result<(), Error> {
        let (mut listed, limit) = (Properties::new(), RoomInfo::MAX_LISTED_BYTES);
        for key in keys {
            match patch.value(key) {
                Some(value) => listed.insert(key, value.clone()),
                // Too long in any case, and not worth decoding to find out by how much.
                None if self.properties.stored_len(key) > 2 * limit => {
                    listed.insert(key, " ".repeat(limit))
                }
                None => listed.insert(key, self.properties.value(key)),
            }
        }
        listed.retain(|_, value| !value.is_nil());
        if listed.encoded_len() <= limit {
            return Ok(());
        }
        let why = format!(
            "a room's listed properties may take {limit} bytes; list fewer or shorter ones"
        );
        Err(Error::new(ErrorCode::TooLarge, why))
    }

    /// Checks a patch to the room's properties, and sees to it that the lobby hears of it.
    pub(super) fn prepare_listing(&mut self, patch: &Properties) -> Result<(), Error> {
        if self.settings.listed.iter().any(|key| patch.contains(key)) {
            self.check_listing(&self.settings.listed, patch)?;
            self.effort += RoomInfo::MAX_LISTED_BYTES;
            self.is_entry_stale = true;
        }
        Ok(())
    }

    pub(crate) fn entry(&self) -> Entry {
        let mut info = RoomInfo::new(&self.identity.name, self.seats.len() as u32, &self.settings);
        (info.reserved, info.properties) =
            (self.reservations.seats(), self.listed_properties(&self.settings.listed));
        let unconfirmed = self.seats.iter().filter(|seat| !seat.confirmed && seat.was_matched);
        Entry {
            id: self.identity.id,
            node: None,
            visible: self.settings.visible,
            info,
            absent: self.seats.iter().filter(|seat| seat.presence != Presence::Active).count()
                as u32,
            parties: self.reservations.parties().collect(),
            unconfirmed: unconfirmed
                .map(|seat| PartyId::alone(seat.tenant.key, seat.tenant.request))
                .collect(),
        }
    }

    /// The room's entry, if it may have changed since the last call.
    pub(crate) fn take_entry(&mut self) -> Option<Entry> {
        (std::mem::take(&mut self.is_entry_stale) && !self.closed).then(|| self.entry())
    }

    /// Checks that a random join may choose this room as it is now, whatever the lobby said.
    pub(super) fn check_match(&self, filter: &Filter, seats: u32) -> Result<(), Error> {
        let entry = self.entry();
        if entry.has_seats_for(seats) && filter.matches(&entry.info) {
            return Ok(());
        }
        Err(no_match())
    }

    /// Checks that others who search as its creator did would find a new room.
    pub(crate) fn check_findable(&self, filter: &Filter) -> Result<(), Error> {
        if filter.matches(&self.entry().info) {
            return Ok(());
        }
        Err(Error::invalid(
            "the room that this would create does not match its own filter, so nobody would join it; \
             give it the properties that the filter asks for, and list them",
        ))
    }
}

pub(crate) fn no_match() -> Error {
    Error::new(ErrorCode::NoMatch, "no room matches and has the seats; try later, or create one")
}
