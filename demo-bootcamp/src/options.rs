//! The command line.

use clap::Parser;
use roomwire::LinkConditions;

use crate::launch::{DEFAULT_LISTEN, DEFAULT_ROOM, Launch, Role};

/// A small multiplayer game built on Roomwire. Without --host or --join it opens its menu.
#[derive(Clone, Debug, Parser)]
#[command(name = "bootcamp", version)]
pub struct Options {
    /// Start a relay inside the game, and play on it
    #[arg(long, conflicts_with = "join")]
    pub host: bool,

    /// Where the host's relay listens; 0.0.0.0:4585 lets other machines in
    #[arg(long, value_name = "ADDR", default_value = DEFAULT_LISTEN)]
    #[arg(requires = "host", conflicts_with = "join")]
    pub listen: String,

    /// Play on the relay at this address: host, host:port or ws://host:port
    #[arg(long, value_name = "URL")]
    pub join: Option<String>,

    /// The room to join or create
    #[arg(long, default_value = DEFAULT_ROOM)]
    pub room: String,

    /// Your name; blank means "Player N"
    #[arg(long)]
    pub name: Option<String>,

    /// Make the link worse on purpose: wifi, lossy-wifi, cellular or congested
    #[arg(long, value_name = "PRESET")]
    pub link: Option<LinkConditions>,

    /// Print a line whenever what is drawn changes: a clip, a weapon, a shot or the chat
    #[arg(long)]
    pub trace: bool,
}

impl Options {
    /// Whether to host or to join; `None` leaves that to the menu.
    pub fn role(&self) -> Option<Role> {
        let host = self.host.then(|| Role::Host { listen: self.listen.clone() });
        host.or_else(|| self.join.clone().map(|url| Role::Guest { url }))
    }

    /// The choices that go with either role.
    pub fn launch(&self) -> Launch {
        let name = self.name.clone().unwrap_or_default();
        Launch { name, room: self.room.clone(), link: self.link }
    }
}
