//! Holds the process's exit until the relay has read what each link was given.
//!
//! Without this the IO thread is killed with its queues. Even written bytes can be lost, because the
//! system resets a socket that is closed with data unread, and discards what it had yet to send.
#![allow(unsafe_code)]

use std::sync::{Arc, Once, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::mailbox::{Ending, Mailbox};

/// The longest that all links together hold the exit. A healthy one takes a round trip.
const LONGEST_WAIT: Duration = Duration::from_secs(2);

static LINKS: Mutex<Vec<Weak<Mailbox>>> = Mutex::new(Vec::new());

pub(super) fn finish_before_exit(link: &Arc<Mailbox>) {
    static HANDLER: Once = Once::new();
    // SAFETY: the handler does not unwind, and uses only statics, which are never destroyed.
    HANDLER.call_once(|| _ = unsafe { libc::atexit(finish_links) });
    let mut links = LINKS.lock();
    links.retain(|link| link.strong_count() > 0);
    links.push(Arc::downgrade(link));
}

extern "C" fn finish_links() {
    let deadline = Instant::now() + LONGEST_WAIT;
    let Some(links) = LINKS.try_lock_until(deadline) else { return };
    let links: Vec<_> = links.iter().filter_map(Weak::upgrade).collect();
    for link in &links {
        link.end(Ending::Close);
    }
    for link in &links {
        link.wait_until_closed(deadline);
    }
}
