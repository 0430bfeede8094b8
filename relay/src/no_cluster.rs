//! Replaces `cluster` in a build without that feature. No `Membership` can ever be made.

use std::sync::Arc;

use crate::hub::{HostedRoom, Hub};
use crate::{Config, StartError};

pub(crate) enum Membership {}

impl Membership {
    pub(crate) async fn join(_: &Arc<Hub>, _: &Config) -> Result<Option<Self>, StartError> {
        Ok(None)
    }

    pub(crate) async fn start(&mut self, _: &Arc<Hub>) {}

    pub(crate) fn drain(&self) {}

    pub(crate) async fn depart(self) -> Option<Self> {
        None
    }

    pub(crate) async fn save(self, _: Vec<Arc<HostedRoom>>) -> usize {
        match self {}
    }
}
