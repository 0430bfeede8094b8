//! A page cannot listen, so there is never a host in one.

use std::net::{IpAddr, SocketAddr};

use crate::options::Options;

/// What a window has for its own relay.
#[derive(Debug)]
pub enum Host {}

#[expect(missing_docs, reason = "they mirror the native ones, and cannot be called")]
impl Host {
    pub fn start(_: &Options) -> Result<Self, String> {
        Err("a page cannot run a relay; give the address of one".into())
    }

    pub fn url(&self) -> String {
        match *self {}
    }

    pub fn serves_web(&self) -> bool {
        match *self {}
    }

    pub fn shared_at(&self) -> Option<SocketAddr> {
        match *self {}
    }

    pub fn share(&mut self, _: Option<IpAddr>) -> Result<(), String> {
        match *self {}
    }
}
