//! What a room and the journal tell each other without taking the room's lock.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};

use tokio::sync::Notify;
use uuid::Uuid;

pub(crate) struct RoomStatus {
    pub(super) id: Uuid,
    /// The number of its last frame that would survive a power cut.
    pub(super) synced: AtomicU64,
    /// Whether its next frame must hold it whole.
    pub(super) is_behind: AtomicBool,
    /// Whether it has written its end, or tried to. It stays until that is stored.
    pub(super) has_ended: AtomicBool,
    /// Whether its last frame waits in the group.
    pub(super) is_grouped: AtomicBool,
    /// Whether it should write itself whole, though none of its frames is known to be lost.
    pub(super) is_wanted_whole: AtomicBool,
    /// Whether one of these has changed in a way that the room must act on.
    has_news: AtomicBool,
    wake: Arc<Notify>,
}

impl RoomStatus {
    pub(super) fn new(id: Uuid, last_frame: Option<u64>, wake: Arc<Notify>) -> Self {
        Self {
            id,
            synced: last_frame.unwrap_or(0).into(),
            is_behind: last_frame.is_none().into(),
            has_ended: false.into(),
            is_grouped: false.into(),
            is_wanted_whole: false.into(),
            has_news: false.into(),
            wake,
        }
    }

    pub(crate) fn synced(&self) -> u64 {
        self.synced.load(SeqCst)
    }

    pub(crate) fn is_behind(&self) -> bool {
        self.is_behind.load(SeqCst)
    }

    pub(crate) fn take_is_wanted_whole(&self) -> bool {
        self.is_wanted_whole.load(SeqCst) && self.is_wanted_whole.swap(false, SeqCst)
    }

    pub(crate) fn has_news(&self) -> bool {
        self.has_news.load(SeqCst)
    }

    pub(crate) fn take_news(&self) -> bool {
        self.has_news() && self.has_news.swap(false, SeqCst)
    }

    pub(super) fn wake_room(&self) {
        self.has_news.store(true, SeqCst);
        self.wake.notify_one();
    }
}
