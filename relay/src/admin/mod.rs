//! The operator's port: the dashboard, its JSON API, metrics and the readiness check.
//!
//! It has threads of its own, so that looking at the rooms takes no turn from them.

mod actions;
mod answer;
mod guard;
mod history;
mod metrics;
mod page;
mod rooms;
mod routes;
mod server;
mod status;
mod token;

use std::fmt;
use std::net::SocketAddr;

pub(crate) use self::server::AdminServer;
use crate::StartError;
use crate::net::resolve;

/// The operator's port, which serves the dashboard, its JSON API and `/metrics` over plain HTTP.
///
/// ```
/// use roomwire_relay::{Config, Relay};
///
/// let mut config = Config::default().listen("127.0.0.1:0");
/// config.admin.listen = Some("127.0.0.1:0".into());
/// let relay = Relay::start_with(config)?;
/// println!("the dashboard is at {}", relay.admin_url().unwrap());
/// # Ok::<(), roomwire_relay::StartError>(())
/// ```
#[derive(Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Admin {
    /// Where to serve it: `HOST:PORT`, or a port of loopback. By default it is off.
    pub listen: Option<String>,
    /// What a request must present as `Authorization: Bearer`, at least 32 characters long. With
    /// none the relay makes one, keeps it in its state folder if it has one, and gives it out as
    /// [`Relay::admin_token`](crate::Relay::admin_token).
    pub token: Option<String>,
}

impl Admin {
    /// Checks the settings, and returns the address to serve on if there is one.
    pub(crate) fn check(&self) -> Result<Option<SocketAddr>, StartError> {
        if let Some(token) = &self.token {
            token::check(token).map_err(|why| StartError::setting("admin.token", why))?;
        }
        let Some(listen) = &self.listen else { return Ok(None) };
        resolve(listen.trim().trim_start_matches("http://")).map(Some).map_err(bad_address)
    }
}

fn bad_address(error: StartError) -> StartError {
    StartError::setting("admin.listen", error.to_string())
}

/// Leaves the token out.
impl fmt::Debug for Admin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Admin").field("listen", &self.listen).finish_non_exhaustive()
    }
}
