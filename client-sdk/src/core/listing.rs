//! Requests for the list of rooms, which the relay answers a page at a time.

use std::collections::VecDeque;

use roomwire_protocol::ClientMessage;

use crate::{Error, ErrorCode, Event, Operation, Page, RequestId, RoomInfo};

const MOST_PENDING: usize = 16;

/// A listing stops here, whatever the relay says.
const MOST_ROOMS: usize = 100_000;

/// The first is being fetched, and the rest wait.
#[derive(Default)]
pub(super) struct Listings {
    /// Each for one page, or for them all.
    requests: VecDeque<(RequestId, Option<Page>)>,
    rooms: Vec<RoomInfo>,
    is_asked: bool,
}

impl Listings {
    pub(super) fn len(&self) -> usize {
        self.requests.len()
    }

    pub(super) fn push(&mut self, request: RequestId, page: Option<Page>) -> Result<(), Error> {
        if self.requests.len() == MOST_PENDING {
            let why = format!(
                "{MOST_PENDING} listings are pending; wait for an answer before asking again"
            );
            return Err(Error::new(ErrorCode::QueueFull, why));
        }
        self.requests.push_back((request, page));
        Ok(())
    }

    pub(super) fn has_request(&self) -> bool {
        !self.is_asked && !self.requests.is_empty()
    }

    pub(super) fn take_request(&mut self) -> Option<ClientMessage> {
        let (request, page) = self.requests.front().filter(|_| !self.is_asked)?;
        self.is_asked = true;
        let mut next = Page::default();
        next.after = self.rooms.last().map(|room| room.name.clone());
        Some(page.as_ref().unwrap_or(&next).to_message(*request))
    }

    pub(super) fn forget_link(&mut self) {
        self.is_asked = false;
    }

    pub(super) fn handle_answer(
        &mut self,
        request: RequestId,
        page: Result<(Vec<RoomInfo>, bool), Error>,
        events: &mut Vec<Event>,
    ) {
        let Some((_, one_page)) = self.requests.front().filter(|(first, _)| *first == request)
        else {
            return;
        };
        self.is_asked = false;
        let mut rooms = std::mem::take(&mut self.rooms);
        match page {
            Ok((page, more)) => {
                let goes_on = more && !page.is_empty() && one_page.is_none();
                rooms.extend(page);
                if goes_on && rooms.len() < MOST_ROOMS {
                    self.rooms = rooms;
                    return;
                }
                events
                    .extend([Event::Rooms { request, rooms, more }, Event::Succeeded { request }]);
            }
            Err(error) => events.push(Event::failed(request, Operation::ListRooms, error)),
        }
        self.requests.pop_front();
    }

    pub(super) fn fail_all(&mut self, why: &Error, events: &mut Vec<Event>) {
        let requests = std::mem::take(self).requests.into_iter();
        events.extend(
            requests.map(|(request, _)| Event::failed(request, Operation::ListRooms, why.clone())),
        );
    }
}
