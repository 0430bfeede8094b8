//! One WebSocket message, as it is filled.

use roomwire_protocol::BATCH_BYTES;

#[derive(Default)]
pub(super) struct Batch {
    pub(super) bytes: Vec<u8>,
    /// How many it has from the seat's queues.
    pub(super) messages: usize,
}

impl Batch {
    /// Adds `count` messages if they fit, and says whether they did.
    pub(super) fn add(&mut self, messages: &[u8], count: usize) -> bool {
        /// Room for an acknowledgement and a pong.
        const TRAILER: usize = 64;
        let fits =
            self.bytes.is_empty() || self.bytes.len() + messages.len() + TRAILER <= BATCH_BYTES;
        if fits {
            self.bytes.extend_from_slice(messages);
            self.messages += count;
        }
        fits
    }
}
