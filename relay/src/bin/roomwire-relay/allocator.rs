//! The process's allocator, and the return of its free memory to the system.

use std::cell::Cell;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const TRIM_EVERY: Duration = Duration::from_secs(1);

/// How often the memory that no thread owns has been returned.
static TRIMS: AtomicU32 = AtomicU32::new(0);

/// mimalloc returns free memory only while it is being used, so a relay that went quiet after a
/// burst would stay at its peak.
pub fn keep_trimmed() {
    let trimming = thread::Builder::new().name("roomwire-trim".into()).spawn(|| {
        loop {
            thread::sleep(TRIM_EVERY);
            mimalloc::collect(true);
            TRIMS.fetch_add(1, Relaxed);
        }
    });
    if let Err(error) = trimming {
        tracing::warn!(%error, "cannot start the thread that returns free memory to the system");
    }
}

/// A thread keeps some emptied pages, which only it can give up. This has it do so, at most once for each trim.
pub fn trim_own_pages() {
    thread_local!(static SEEN: Cell<u32> = const { Cell::new(0) });
    let trims = TRIMS.load(Relaxed);
    if SEEN.replace(trims) != trims {
        mimalloc::collect(true);
    }
}
