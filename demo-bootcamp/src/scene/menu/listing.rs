//! A relay's public rooms, kept fresh.

use roomwire::{Client, Config, Error, Event, RoomInfo};

use crate::net::APP;

/// The seconds between two askings, and for which typing must pause before an address is tried.
const REFRESH: f32 = 1.5;

#[derive(Default)]
pub(super) struct Listing {
    relay: String,
    client: Option<Client>,
    /// The seconds until the next asking; `None` while an answer is awaited.
    ask_in: Option<f32>,
    rooms: Option<Result<Vec<RoomInfo>, Error>>,
}

impl Listing {
    /// Runs one frame.
    pub fn follow(&mut self, relay: &str, is_typing: bool, dt: f32) {
        if self.relay != relay {
            let ask_in = Some(if is_typing { REFRESH } else { 0.0 });
            *self = Self { relay: relay.into(), ask_in, ..Self::default() };
        }
        self.ask_in = self.ask_in.map(|left| left - dt);
        if self.ask_in.take_if(|left| *left <= 0.0).is_some()
            && let Err(error) = self.ask()
        {
            self.hear(Err(error));
        }
        for event in self.client.as_mut().map(Client::update).unwrap_or_default() {
            match event {
                Event::Rooms { rooms, .. } => self.hear(Ok(rooms)),
                Event::Failed { error, .. } | Event::Disconnected { reason: error, .. } => {
                    self.hear(Err(error))
                }
                _ => {}
            }
        }
    }

    fn ask(&mut self) -> Result<(), Error> {
        let client = match &mut self.client {
            Some(client) => client,
            none => none.insert(Client::connect(Config::new(&self.relay, APP))?),
        };
        client.list_rooms().map(drop)
    }

    fn hear(&mut self, answer: Result<Vec<RoomInfo>, Error>) {
        (self.rooms, self.ask_in) = (Some(answer), Some(REFRESH));
    }

    /// The last answer, once there is one.
    pub fn rooms(&self) -> Option<Result<&[RoomInfo], &Error>> {
        self.rooms.as_ref().map(Result::as_deref)
    }
}
