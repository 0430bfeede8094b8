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

use std::fmt;
use std::net::SocketAddr;

pub(crate) use self::server::AdminServer;
use crate::StartError;
use crate::net::resolve;

/// A shorter token could be found by trying.
const SHORTEST_TOKEN: usize = 32;

/// The operator's port, which serves the dashboard, its JSON API and `/metrics` over plain HTTP.
///
/// ```
/// use roomwire_relay::{Config, Relay};
///
/// let mut config = Config::default().listen("127.0.0.1:0");
/// config.admin.listen = Some("127.0.0.1:0".into());
/// let relay = Relay::start_with(config)?;
/// println!("the dashboard is on http://{}", relay.admin_address().unwrap());
/// # Ok::<(), roomwire_relay::StartError>(())
/// ```
#[derive(Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Admin {
    /// Where to serve it: `HOST:PORT`, or a port of loopback. By default it is off.
    pub listen: Option<String>,
    /// What a request must present as `Authorization: Bearer`, at least 32 characters long. It is
    /// needed off loopback and behind a proxy. Without it, any user of this machine is an operator.
    pub token: Option<String>,
}

impl Admin {
    /// Checks the settings, and returns the address to serve on if there is one.
    pub(crate) fn check(&self) -> Result<Option<SocketAddr>, StartError> {
        let is_sound = |token: &String| {
            token.len() >= SHORTEST_TOKEN && token.bytes().all(|byte| byte.is_ascii_graphic())
        };
        if !self.token.iter().all(is_sound) {
            let why = format!(
                "a token has at least {SHORTEST_TOKEN} ASCII characters and no spaces; make one \
                 with `openssl rand -hex 32`"
            );
            return Err(StartError::setting("admin.token", why));
        }
        let Some(listen) = &self.listen else { return Ok(None) };
        let address = resolve(listen.trim().trim_start_matches("http://")).map_err(bad_address)?;
        if self.token.is_none() && !address.ip().to_canonical().is_loopback() {
            let why = format!(
                "other machines can reach {address}, so it needs a token; set admin.token \
                 (--admin-token-file), or use 127.0.0.1:{}",
                address.port()
            );
            return Err(StartError::setting("admin.listen", why));
        }
        Ok(Some(address))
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
