//! The operations that list rooms.

use roomwire::{Error, Filter, Page};

use super::Operation;
use crate::join::fields::{COUNT, Fields, OBJECT, TEXT};
use crate::join::room_search;

pub(super) fn list(mut fields: Fields) -> Result<Operation, Error> {
    fields.allow(&["filter", "after", "limit"])?;
    let mut page = Page::of(filter(&mut fields)?);
    if let Some(name) = fields.optional("after", &TEXT)? {
        page = page.after(name);
    }
    if let Some(limit) = fields.optional("limit", &COUNT)? {
        page = page.limit(limit);
    }
    Ok(Operation::new(move |client| client.list_page(page.clone())))
}

pub(super) fn watch(mut fields: Fields) -> Result<Operation, Error> {
    fields.allow(&["filter"])?;
    let filter = filter(&mut fields)?;
    Ok(Operation::new(move |client| client.watch_rooms(filter.clone())))
}

pub(super) fn unwatch(fields: &Fields) -> Result<Operation, Error> {
    fields.allow(&[])?;
    Ok(Operation::new(|client| {
        client.stop_watching();
        Ok(())
    }))
}

fn filter(fields: &mut Fields) -> Result<Filter, Error> {
    fields.optional("filter", &OBJECT)?.map_or(Ok(Filter::default()), room_search::read_filter)
}
