//! The arguments that every command has: which relay, and which game on it.

use roomwire::Config;

#[derive(clap::Args)]
#[group(id = "relay")]
pub struct RelayArguments {
    /// The relay: host, host:port or a full ws:// address
    url: String,

    /// The game's app id; clients with different ones never meet
    #[arg(long, value_name = "ID", default_value = "roomwire", help_heading = "Game")]
    pub app: String,

    /// The game's compatibility version [default: none]
    #[arg(long, value_name = "V", help_heading = "Game")]
    app_version: Option<String>,

    /// A credential to present to the relay
    #[arg(long, value_name = "T", help_heading = "Game")]
    token: Option<String>,
}

impl RelayArguments {
    pub fn config(&self) -> Config {
        let version = self.app_version.as_deref().unwrap_or_default();
        let config = Config::new(&self.url, &self.app).app_version(version);
        self.token.iter().fold(config, Config::token)
    }
}
