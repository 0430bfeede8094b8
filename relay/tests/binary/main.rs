//! The real `roomwire-relay` command, always on a free loopback port.

#![cfg(feature = "binary")]

#[cfg(unix)]
mod descriptors;
mod process;
mod starting;
#[cfg(unix)]
mod stopping;
