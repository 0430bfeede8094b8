//! The encoded messages that a room stores or its seats share, and the memory that they take.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use bytes::Bytes;
use roomwire_protocol::{Message, RelayMessage};

/// A message up to this size shares one allocation with its reference count.
const SMALL: usize = 103;

/// A thread keeps a buffer up to this size to encode in.
const SCRATCH: usize = 4096;

/// The allocations and the reference count of a message.
const OVERHEAD: usize = 96;

/// The most that a message is counted as beyond its bytes.
pub(crate) const MOST_OVERHEAD: usize = SMALL + OVERHEAD;

/// Allocates messages, and counts the memory of each until its last reference is dropped.
#[derive(Debug, Default)]
pub(crate) struct MessagePool(Arc<AtomicUsize>);

struct Counted<B: AsRef<[u8]>> {
    total: Arc<AtomicUsize>,
    bytes: B,
}

/// A length, and the bytes.
struct Small(u8, [u8; SMALL]);

impl AsRef<[u8]> for Small {
    fn as_ref(&self) -> &[u8] {
        &self.1[..self.0.into()]
    }
}

impl<B: AsRef<[u8]>> AsRef<[u8]> for Counted<B> {
    fn as_ref(&self) -> &[u8] {
        self.bytes.as_ref()
    }
}

impl<B: AsRef<[u8]>> Counted<B> {
    fn cost(&self) -> usize {
        self.bytes.as_ref().len().max(SMALL) + OVERHEAD
    }
}

impl<B: AsRef<[u8]>> Drop for Counted<B> {
    fn drop(&mut self) {
        self.total.fetch_sub(self.cost(), Relaxed);
    }
}

impl MessagePool {
    pub(crate) fn encode(&self, message: &RelayMessage) -> Bytes {
        thread_local!(static BUFFER: Cell<Vec<u8>> = const { Cell::new(Vec::new()) });
        let mut buffer = BUFFER.take();
        buffer.clear();
        message.encode(&mut buffer);
        let encoded = self.copy(&buffer);
        if buffer.capacity() <= SCRATCH {
            BUFFER.set(buffer);
        }
        encoded
    }

    /// Counts a copy of a message that is encoded already.
    pub(crate) fn copy(&self, message: &[u8]) -> Bytes {
        let mut small = [0; SMALL];
        let Some(start) = small.get_mut(..message.len()) else {
            return self.count(Box::<[u8]>::from(message));
        };
        start.copy_from_slice(message);
        self.count(Small(message.len() as u8, small))
    }

    fn count(&self, bytes: impl AsRef<[u8]> + Send + 'static) -> Bytes {
        let counted = Counted { total: Arc::clone(&self.0), bytes };
        self.0.fetch_add(counted.cost(), Relaxed);
        Bytes::from_owner(counted)
    }

    pub(crate) fn total(&self) -> usize {
        self.0.load(Relaxed)
    }
}
