//! The links of a room's connections, and the room's writes to them.

use std::collections::BTreeMap;
use std::sync::Arc;

use roomwire_protocol::{Error, Moment};

use crate::connection::ConnectionId;
use crate::hub::link::{Link, dismiss};
use crate::hub::meter::Meter;
use crate::room::{Datagrams, Disconnect, Transmit};

#[derive(Default)]
pub(super) struct Links(BTreeMap<ConnectionId, Arc<dyn Link>>);

/// The system calls that a room has caused. They are made once its lock is free.
#[derive(Default)]
pub(super) struct Writes {
    to_flush: Vec<Arc<dyn Link>>,
    to_close: Vec<(Arc<dyn Link>, Error)>,
    datagrams: Vec<Datagrams>,
    messages: usize,
    bytes: usize,
    count: usize,
}

impl Links {
    pub(super) fn insert(&mut self, connection: ConnectionId, link: Arc<dyn Link>) {
        self.0.insert(connection, link);
    }

    pub(super) fn remove(&mut self, connection: ConnectionId) {
        self.0.remove(&connection);
    }

    pub(super) fn is_congested(&self, connection: ConnectionId) -> bool {
        self.0[&connection].is_congested()
    }

    pub(super) fn transmit(&self, transmit: Transmit, writes: &mut Writes) {
        let Transmit { connection, batch, datagrams, messages } = transmit;
        let Some(link) = self.0.get(&connection) else { return };
        writes.messages += messages;
        if !batch.is_empty() {
            writes.queue(&**link, batch);
            writes.to_flush.reserve(self.0.len().saturating_sub(writes.to_flush.len()));
            writes.to_flush.push(Arc::clone(link));
        }
        if let Some(datagrams) = datagrams {
            writes.bytes += datagrams.datagrams.iter().map(Vec::len).sum::<usize>();
            writes.count += datagrams.datagrams.len();
            writes.datagrams.push(datagrams);
        }
    }

    pub(super) fn disconnect(&mut self, disconnect: Disconnect, writes: &mut Writes) {
        let Some(link) = self.0.remove(&disconnect.connection) else { return };
        for batch in &disconnect.batches {
            writes.queue(&*link, batch);
        }
        match disconnect.close {
            Some(why) => writes.to_close.push((link, why)),
            None => writes.to_flush.push(link),
        }
    }

    /// Ends every connection that is left. No lock may be held.
    pub(super) fn dismiss_all(&self, why: &Error) {
        for link in self.0.values() {
            dismiss(&**link, why.clone(), false);
        }
    }
}

impl Writes {
    fn queue(&mut self, link: &dyn Link, batch: &[u8]) {
        link.send(batch);
        self.bytes += batch.len();
        self.count += 1;
    }

    pub(super) fn perform(self, now: Moment, meter: &Meter) {
        if self.count > 0 {
            meter.count_sent(now, self.messages, self.bytes, self.count);
        }
        for link in self.to_flush {
            link.flush();
        }
        for (link, why) in self.to_close {
            dismiss(&*link, why, false);
        }
        // Last, so that they seldom overtake the reliable messages that they depend on.
        for Datagrams { path, datagrams } in self.datagrams {
            for datagram in &datagrams {
                path.send(datagram);
            }
        }
    }
}
