//! A relay's public rooms, which it keeps up to date.

use roomwire::{Client, Config, Error, Event, Filter, RoomInfo};

use crate::net::APP;

/// The seconds for which typing must pause before an address is tried, and between two tries.
const PAUSE: f32 = 1.5;

#[derive(Default)]
pub(super) struct Listing {
    relay: String,
    client: Option<Client>,
    /// The seconds until the next try, while there is no client.
    try_in: f32,
    /// How the last try went.
    outcome: Option<Result<(), Error>>,
}

impl Listing {
    /// Runs one frame.
    pub fn follow(&mut self, relay: &str, is_typing: bool, dt: f32) {
        if self.relay != relay {
            let try_in = if is_typing { PAUSE } else { 0.0 };
            *self = Self { relay: relay.into(), try_in, ..Self::default() };
        }
        self.try_in -= dt;
        if let Err(error) = self.watch() {
            self.client = None;
            self.try_in = PAUSE;
            self.outcome = Some(Err(error));
        }
    }

    fn watch(&mut self) -> Result<(), Error> {
        if self.client.is_none() && self.try_in <= 0.0 {
            let client = self.client.insert(Client::connect(Config::new(&self.relay, APP))?);
            client.watch_rooms(Filter::default())?;
        }
        for event in self.client.as_mut().map(Client::update).unwrap_or_default() {
            match event {
                Event::Connected => self.outcome = Some(Ok(())),
                Event::Failed { error, .. } | Event::Disconnected { error, .. } => {
                    return Err(error);
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// The rooms, or why there is no list; `None` until either is known.
    pub fn rooms(&self) -> Option<Result<Vec<&RoomInfo>, &Error>> {
        let rooms = |_| self.client.iter().flat_map(Client::watched_rooms).collect();
        self.outcome.as_ref().map(|outcome| outcome.as_ref().map(rooms))
    }
}
