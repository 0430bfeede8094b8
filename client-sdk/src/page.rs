//! A request for one page of a listing.

use roomwire_protocol::ClientMessage;

use crate::{Filter, RequestId};

/// Which visible rooms to list, for [`Client::list_page`](crate::Client::list_page).
///
/// ```
/// # use roomwire::{Filter, Page};
/// let second = Page::of(Filter::free_seats(1)).limit(20).after("the last name of the first");
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Page {
    filter: Filter,
    pub(crate) after: Option<String>,
    limit: Option<u32>,
}

impl Page {
    /// The first rooms that match, in the order of their names.
    pub fn of(filter: Filter) -> Self {
        Self { filter, ..Self::default() }
    }

    /// Starts behind the room with this name, which need not exist any more.
    pub fn after(self, name: impl Into<String>) -> Self {
        Self { after: Some(name.into()), ..self }
    }

    /// At most this many rooms. No page has more than 256, or much over 64 KiB.
    pub fn limit(self, rooms: u32) -> Self {
        Self { limit: Some(rooms), ..self }
    }

    pub(crate) fn to_message(&self, request: RequestId) -> ClientMessage {
        let Self { filter, after, limit } = self.clone();
        ClientMessage::List { request: request.0, after, filter, limit }
    }
}
