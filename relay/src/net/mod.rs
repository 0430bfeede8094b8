//! The hub on tokio: listeners, TLS, HTTP, WebSockets, QUIC and the tasks that run rooms.

mod accept;
mod admission;
mod driver;
#[cfg(test)]
mod echo;
mod http;
mod listeners;
mod origins;
mod permits;
mod proxies;
mod proxy_protocol;
#[cfg_attr(not(feature = "datagrams"), path = "no_quic.rs")]
mod quic;
mod reader;
mod rhythm;
mod tls;
mod web;
mod web_cache;
mod websocket;
mod writer;

pub(crate) use accept::{Door, Front};
pub(crate) use driver::{Clock, TokioDriver, wall_clock};
pub(crate) use listeners::{Listeners, bind_all, resolve};
pub(crate) use rhythm::before_waiting;
#[cfg(any(feature = "cluster", feature = "datagrams"))]
pub(crate) use tls::provider as tls_provider;
