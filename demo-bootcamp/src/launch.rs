//! Starting a game, as its host or as a guest.

use std::error::Error;

use roomwire::{Client, Config, LinkConditions};
#[cfg(not(target_arch = "wasm32"))]
use roomwire_relay::{Relay, StartError};

use crate::net::{APP, Game};

/// Loopback, so that hosting opens nothing to the network unasked.
pub const DEFAULT_LISTEN: &str = "127.0.0.1:4585";

/// Where players meet who name no room.
pub const DEFAULT_ROOM: &str = "bootcamp";

/// Whose relay to play on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    /// One inside this process.
    Host {
        /// The address that it listens on.
        listen: String,
    },
    /// Someone else's.
    Guest {
        /// Its address.
        url: String,
    },
}

/// What the player has chosen, with flags or in the menu.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    /// The player's name; blank means "Player N".
    pub name: String,
    /// The room's name; blank means [`DEFAULT_ROOM`].
    pub room: String,
    /// How much worse to make the link.
    pub link: Option<LinkConditions>,
}

/// A game on its way into a room. Dropping it leaves the room, and then stops any relay.
pub struct Started {
    /// The game.
    pub game: Game,
    /// The address of the relay that it plays on.
    pub url: String,
    /// The relay itself, for a host.
    #[cfg(not(target_arch = "wasm32"))]
    pub relay: Option<Relay>,
    /// A browser has none.
    #[cfg(target_arch = "wasm32")]
    pub relay: Option<std::convert::Infallible>,
}

impl Launch {
    /// Starts hosting or connecting. A relay that cannot be reached shows in [`Game::ended`].
    pub fn start(&self, role: Role) -> Result<Started, Box<dyn Error>> {
        let (url, relay) = match role {
            #[cfg(target_arch = "wasm32")]
            Role::Host { .. } => return Err("a browser cannot host".into()),
            #[cfg(not(target_arch = "wasm32"))]
            Role::Host { listen } => host(&listen).map(|relay| (relay.url(), Some(relay)))?,
            Role::Guest { url } => (url, None),
        };
        let mut config = Config::new(&url, APP);
        if let Some(link) = self.link {
            config = config.link(link);
        }
        let room = Some(self.room.trim()).filter(|room| !room.is_empty()).unwrap_or(DEFAULT_ROOM);
        let game = Game::join(Client::connect(config)?, room, &self.name)?;
        Ok(Started { game, url, relay })
    }
}

#[cfg(not(target_arch = "wasm32"))]
fn host(listen: &str) -> Result<Relay, StartError> {
    use std::io::{self, Write};
    use std::num::NonZeroUsize;

    let mut config = roomwire_relay::Config::default().listen(listen);
    // One thread is plenty for a few rooms, and leaves the other cores to the game.
    config.threads = Some(NonZeroUsize::MIN);
    let relay = Relay::start_with(config)?;
    for address in relay.addresses() {
        // A closed standard output is no reason not to play.
        let _ = writeln!(io::stdout(), "listening on ws://{address}");
    }
    Ok(relay)
}
