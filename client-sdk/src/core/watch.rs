//! The watch: a listing of rooms that the relay keeps up to date.

use std::collections::BTreeMap;

use roomwire_protocol::ClientMessage;

use crate::{Error, Event, Filter, Operation, RequestId, RoomInfo};

#[derive(Default)]
pub(super) struct Watch {
    wanted: Option<(RequestId, Filter)>,
    /// The request that the present link has been given, and whether that has been answered there.
    asked: Option<(RequestId, bool)>,
    has_succeeded: bool,
    rooms: BTreeMap<String, RoomInfo>,
    more: bool,
}

impl Watch {
    pub(super) fn begin(&mut self, request: RequestId, filter: Filter) {
        self.wanted = Some((request, filter));
    }

    /// Ends it, failing its request if that had no answer yet.
    pub(super) fn end(&mut self, why: &Error, events: &mut Vec<Event>) {
        let old = std::mem::replace(self, Self { asked: self.asked, ..Self::default() });
        if let Some((request, _)) = old.wanted.filter(|_| !old.has_succeeded) {
            events.push(Event::failed(request, Operation::WatchRooms, why.clone()));
        }
    }

    /// The relay has refused the watch, either at first or when it was repeated on a new link.
    pub(super) fn handle_refusal(&mut self, why: &Error, events: &mut Vec<Event>) {
        if !self.rooms.is_empty() {
            let removed = self.rooms.keys().cloned().collect();
            events.push(Event::RoomsChanged { changed: Vec::new(), removed, more: false });
        }
        self.end(why, events);
    }

    pub(super) fn request(&self) -> Option<RequestId> {
        self.wanted.as_ref().map(|(request, _)| *request)
    }

    pub(super) fn is_pending(&self) -> bool {
        self.wanted.is_some() && !self.has_succeeded
    }

    pub(super) fn rooms(&self) -> impl ExactSizeIterator<Item = &RoomInfo> {
        self.rooms.values()
    }

    pub(super) fn forget_link(&mut self) {
        self.asked = None;
    }

    pub(super) fn has_request(&self) -> bool {
        self.request() != self.asked.map(|(request, _)| request)
    }

    pub(super) fn take_request(&mut self) -> Option<ClientMessage> {
        self.has_request().then(|| {
            self.asked = self.request().map(|request| (request, false));
            match self.wanted.clone() {
                Some((request, filter)) => ClientMessage::Watch { request: request.0, filter },
                None => ClientMessage::Unwatch {},
            }
        })
    }

    pub(super) fn handle_changes(
        &mut self,
        request: RequestId,
        mut changed: Vec<RoomInfo>,
        mut removed: Vec<String>,
        more: bool,
        events: &mut Vec<Event>,
    ) {
        if self.request() != Some(request) {
            return;
        }
        // A new link starts with the whole listing, of which the game needs only what differs.
        if self.asked.replace((request, true)) != Some((request, true)) {
            removed = self
                .rooms
                .keys()
                .filter(|&name| changed.iter().all(|room| room.name != *name))
                .cloned()
                .collect();
        }
        removed.retain(|name| self.rooms.remove(name).is_some());
        changed.retain(|room| {
            let has_place =
                self.rooms.len() < 4 * RoomInfo::PAGE || self.rooms.contains_key(&room.name);
            has_place && self.rooms.insert(room.name.clone(), room.clone()).as_ref() != Some(room)
        });
        let is_first = !std::mem::replace(&mut self.has_succeeded, true);
        if std::mem::replace(&mut self.more, more) != more
            || is_first
            || !changed.is_empty()
            || !removed.is_empty()
        {
            events.push(Event::RoomsChanged { changed, removed, more });
        }
        events.extend(is_first.then_some(Event::Succeeded { request }));
    }
}
