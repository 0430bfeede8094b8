//! Finding a room: by a link, by an address and a code, or in the relay's list.

use super::Outcome;
use super::listing::Listing;
use crate::app::App;
use crate::session::Plan;
use crate::ui::{ACCENT, ALERT, FAINT, Form, PLAIN};
use crate::{invitation, platform};

/// The rooms that fit under the form. Typing in the room's field narrows them.
const MOST_LISTED: usize = 4;

#[derive(Default)]
pub(super) struct JoinPage {
    room: String,
    password: String,
    listing: Listing,
}

impl JoinPage {
    pub fn show(&mut self, form: &mut Form<'_>, app: &mut App, dt: f32) -> Option<Outcome> {
        let own = app.host.as_ref().map(|host| host.url());
        let nearest = own.or(platform::page().map(|page| page.relay)).unwrap_or("localhost".into());
        form.heading("Join a game");
        let mut joins = form.field("Link or relay", &mut app.choices.join_on, &nearest, 200);
        let is_typing = form.is_focused() && !app.choices.join_on.is_empty();
        let (relay, linked_room) = invitation::split(&app.choices.join_on);
        let relay = if relay.is_empty() { nearest } else { relay };
        joins |= form.field(
            "Room or code",
            &mut self.room,
            linked_room.as_deref().unwrap_or("or pick one below"),
            64,
        );
        joins |= form.field("Password", &mut self.password, "none", 64);
        joins |= form.item("Join", "", ACCENT);
        if form.button("Back") {
            return Some(Outcome::Back);
        }

        let typed = Some(self.room.trim().to_owned()).filter(|room| !room.is_empty());
        self.listing.follow(&relay, is_typing, dt);
        let picked = self.list(form);
        joins |= picked.is_some();
        let plan = match picked.or(typed).or(linked_room) {
            // A mistyped code must not open an empty room.
            Some(room) => Plan::visit(&relay, &room, &app.choices.name),
            None => Plan::meet(&relay, "", &app.choices.name),
        };
        joins.then(|| plan.with_password(&self.password).into())
    }

    /// Shows the rooms, and returns the one that is picked.
    fn list(&self, form: &mut Form<'_>) -> Option<String> {
        let (heading, colour, rooms) = match self.listing.rooms() {
            None => ("Looking for rooms...".into(), FAINT, Vec::new()),
            Some(Err(error)) => (format!("No list of rooms: {}", error.message), ALERT, Vec::new()),
            Some(Ok(rooms)) => (format!("Public rooms: {}", rooms.len()), FAINT, rooms),
        };
        form.note(&heading, colour);
        let wanted = self.room.trim().to_lowercase();
        let matching = rooms.iter().filter(|room| room.name.to_lowercase().contains(&wanted));
        let mut picked = None;
        for room in matching.take(MOST_LISTED) {
            let lock = if room.has_password { ", password" } else { "" };
            if form.item(
                &room.name,
                &format!("{} of {}{lock}", room.actors, room.max_actors),
                PLAIN,
            ) {
                picked = Some(room.name.clone());
            }
        }
        picked
    }
}
