//! Restores the rooms that a stopped node saved in Redis, without waiting for a client to ask for
//! them, so that their timers run again.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;
use roomwire_protocol::ErrorCode;
use tokio::task::JoinHandle;
use uuid::Uuid;

use super::node::Node;
use crate::hub::Hub;

#[derive(Default)]
pub(super) struct Adoptions {
    task: Option<JoinHandle<()>>,
    /// Rooms that this version cannot read. They are left for a node that can.
    unreadable: Arc<Mutex<HashSet<Uuid>>>,
}

impl Adoptions {
    /// Starts a task that adopts these rooms, unless the last one is still running.
    pub(super) fn start(
        &mut self,
        node: &Arc<Node>,
        hub: &Arc<Hub>,
        orphans: impl Iterator<Item = Uuid>,
    ) {
        let orphans: Vec<_> = orphans.filter(|id| !self.unreadable.lock().contains(id)).collect();
        if orphans.is_empty() || self.task.as_ref().is_some_and(|task| !task.is_finished()) {
            return;
        }
        let node = Arc::clone(node);
        let hub = Arc::clone(hub);
        let unreadable = Arc::clone(&self.unreadable);
        self.task = Some(tokio::spawn(async move {
            for id in orphans {
                match node.adopt(&hub, id).await {
                    Err(why) if why.code == ErrorCode::Unsupported => {
                        unreadable.lock().insert(id);
                    }
                    Err(_) => return,
                    Ok(()) => {}
                }
            }
            // Its reply names the next rooms to adopt.
            node.request_heartbeat();
        }));
    }
}
