//! Finds a mistake in a [`Config`] before any port or thread is taken.

use crate::gate::Gate;
use crate::net::{Door, resolve};
use crate::{Config, StartError};

impl Config {
    /// Checks all that can be known without starting: the limits, the addresses, and the files that
    /// TLS and `web` name.
    pub fn check(&self) -> Result<(), StartError> {
        self.checked_door().map(drop)
    }

    /// As [`Config::check`], and keeps what it has read.
    pub(crate) fn checked_door(&self) -> Result<Door, StartError> {
        self.limits.check()?;
        self.datagrams.check()?;
        #[cfg(feature = "admin")]
        self.admin.check()?;
        #[cfg(feature = "cluster")]
        if let Some(cluster) = &self.cluster {
            crate::cluster::settings::check(cluster)?;
        }
        self.listen.iter().try_for_each(|address| resolve(address).map(drop))?;
        Gate::new(&self.access)?;
        Door::new(self)
    }
}
