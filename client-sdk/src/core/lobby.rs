//! The requests that need no seat: room listings, and the watch.

use roomwire_protocol::{ClientMessage, RelayMessage};

use super::listing::Listings;
use super::watch::Watch;
use crate::{ClientLimits, Error, ErrorCode, Event, Filter, Page, RequestId, RoomInfo};

#[derive(Default)]
pub(super) struct Lobby {
    listings: Listings,
    watch: Watch,
}

impl Lobby {
    pub(super) fn list(
        &mut self,
        request: RequestId,
        page: Option<Page>,
        limits: &ClientLimits,
    ) -> Result<(), Error> {
        if let Some(page) = &page {
            limits.check(&page.to_message(request))?;
        }
        self.listings.push(request, page)
    }

    pub(super) fn watch(
        &mut self,
        request: RequestId,
        filter: Filter,
        limits: &ClientLimits,
        events: &mut Vec<Event>,
    ) -> Result<(), Error> {
        limits.check(&ClientMessage::Watch { request: request.0, filter: filter.clone() })?;
        self.stop_watching(events);
        self.watch.begin(request, filter);
        Ok(())
    }

    pub(super) fn stop_watching(&mut self, events: &mut Vec<Event>) {
        self.watch.end(&Error::new(ErrorCode::Interrupted, "the game ended this watch"), events);
    }

    pub(super) fn watched_rooms(&self) -> impl ExactSizeIterator<Item = &RoomInfo> {
        self.watch.rooms()
    }

    pub(super) fn pending_requests(&self) -> usize {
        self.listings.len() + usize::from(self.watch.is_pending())
    }

    pub(super) fn has_requests(&self) -> bool {
        self.listings.has_request() || self.watch.has_request()
    }

    /// The messages that the present link has yet to carry.
    pub(super) fn take_requests(&mut self) -> impl Iterator<Item = ClientMessage> {
        self.listings.take_request().into_iter().chain(self.watch.take_request())
    }

    pub(super) fn handle_message(&mut self, message: RelayMessage, events: &mut Vec<Event>) {
        match message {
            RelayMessage::Rooms { request, rooms, more } => {
                self.listings.handle_answer(RequestId(request), Ok((rooms, more)), events);
            }
            RelayMessage::RoomsChanged { request, changed, removed, more } => {
                self.watch.handle_changes(RequestId(request), changed, removed, more, events);
            }
            _ => {}
        }
    }

    pub(super) fn handle_refusal(
        &mut self,
        request: RequestId,
        why: Error,
        events: &mut Vec<Event>,
    ) {
        if self.watch.request() == Some(request) {
            self.watch.handle_refusal(&why, events);
        } else {
            self.listings.handle_answer(request, Err(why), events);
        }
    }

    pub(super) fn forget_link(&mut self) {
        self.listings.forget_link();
        self.watch.forget_link();
    }

    pub(super) fn fail_all(&mut self, why: &Error, events: &mut Vec<Event>) {
        self.listings.fail_all(why, events);
        self.watch.end(why, events);
    }
}
