//! A connection's way out.

use roomwire_protocol::{Error, ErrorCode, Message, RelayMessage};

/// The one writer of a connection. Its room and its session both write through it, in turn.
pub trait Link: Send + Sync {
    /// Queues one binary WebSocket message. This is called under the room's lock, so it does no IO.
    fn send(&self, batch: &[u8]);

    /// Queues a WebSocket ping.
    fn ping(&self);

    /// Queues the end of the connection. Whatever is sent after it is dropped.
    fn close(&self, why: &ErrorCode);

    /// Writes what is queued, as far as that goes without waiting.
    fn flush(&self);

    /// Whether a flush has left something behind. When that clears, the link's owner calls
    /// [`Session::handle_writable`](super::Session::handle_writable).
    fn is_congested(&self) -> bool;
}

/// Tells the client why its connection ends, and whether to try again, and ends it.
pub(crate) fn dismiss(link: &dyn Link, error: Error, retry: bool) {
    let code = error.code.clone();
    link.send(&RelayMessage::Closed { error, retry }.to_bytes());
    link.close(&code);
    link.flush();
}
