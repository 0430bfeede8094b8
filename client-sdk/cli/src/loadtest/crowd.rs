//! Many clients on one thread, each updated as soon as it has work.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Instant;

use roomwire::{Client, Config, Error, Event};

struct Member {
    client: Client,
    /// Keeps a client from being in the queue twice, which is what bounds the queue.
    is_queued: Arc<AtomicBool>,
}

pub(super) struct Crowd {
    members: Vec<Member>,
    waker: Sender<usize>,
    woken: Receiver<usize>,
}

impl Crowd {
    pub(super) fn new() -> Self {
        let (waker, woken) = channel();
        Self { members: Vec::new(), waker, woken }
    }

    pub(super) fn len(&self) -> usize {
        self.members.len()
    }

    /// Connects another client. They are numbered from 0.
    pub(super) fn add(&mut self, config: Config) -> Result<&mut Client, Error> {
        let index = self.len();
        let is_queued = Arc::new(AtomicBool::new(false));
        let waker = self.waker.clone();
        let flag = Arc::clone(&is_queued);
        let client = Client::connect(config.on_wake(move || {
            if !flag.swap(true, SeqCst) {
                _ = waker.send(index);
            }
        }))?;
        self.members.push(Member { client, is_queued });
        Ok(self.client(index))
    }

    pub(super) fn client(&mut self, index: usize) -> &mut Client {
        &mut self.members[index].client
    }

    /// Updates the next client that has work, if one does by `deadline`.
    pub(super) fn update_next(&mut self, deadline: Instant) -> Option<(usize, Vec<Event>)> {
        let patience = deadline.saturating_duration_since(Instant::now());
        let index = self.woken.recv_timeout(patience).ok()?;
        self.members[index].is_queued.store(false, SeqCst);
        Some((index, self.client(index).update()))
    }
}
