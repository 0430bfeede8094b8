//! The hub on tokio: listeners, HTTP, WebSockets and the tasks that run rooms.

mod accept;
mod driver;
mod http;
mod reader;
mod websocket;
mod writer;

pub(crate) use accept::{accept_forever, bind};
pub(crate) use driver::{Clock, TokioDriver};
