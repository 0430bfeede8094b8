//! Counts connections and rooms, in all and by address.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use dashmap::DashMap;
use roomwire_protocol::{Error, ErrorCode, Moment};

use super::Hub;
use crate::connection::Origin;
use crate::memory::{Account, Budget, Charge, no_memory_for};

/// A connection's task, idle buffers and socket state.
const CONNECTION_MEMORY: usize = 8 * 1024;

pub(crate) struct Tally {
    what: &'static str,
    limit: usize,
    limit_per_address: usize,
    total: AtomicUsize,
    by_address: DashMap<IpAddr, usize>,
}

/// One counted thing, uncounted when dropped.
pub(crate) struct Slot {
    tally: Arc<Tally>,
    pub(super) origin: Origin,
}

impl Tally {
    pub(crate) fn new(what: &'static str, limit: usize, limit_per_address: usize) -> Arc<Self> {
        let (total, by_address) = Default::default();
        Arc::new(Self { what, limit, limit_per_address, total, by_address })
    }

    pub(super) fn total(&self) -> usize {
        self.total.load(SeqCst)
    }

    pub(crate) fn take(self: &Arc<Self>, origin: Origin) -> Result<Slot, Error> {
        let Self { what, limit, .. } = **self;
        if self
            .total
            .fetch_update(SeqCst, SeqCst, |total| (total < limit).then_some(total + 1))
            .is_err()
        {
            let why = format!("the relay has its limit of {limit} {what}; try again later");
            return Err(Error::new(ErrorCode::ServerFull, why));
        }
        let mut slot = Slot { tally: Arc::clone(self), origin: Origin::Local };
        slot.locate(origin).map(|()| slot)
    }

    /// As [`Tally::take`], past the limits if need be: for what exists already.
    pub(super) fn force(self: &Arc<Self>, origin: Origin) -> Slot {
        self.total.fetch_add(1, SeqCst);
        let mut slot = Slot { tally: Arc::clone(self), origin: Origin::Local };
        let _ = slot.locate(origin);
        slot
    }
}

impl Slot {
    /// Counts a slot that had no address against `origin`, and says if that is one too many.
    fn locate(&mut self, origin: Origin) -> Result<(), Error> {
        let Origin::Network(address) = origin else { return Ok(()) };
        let Tally { what, limit_per_address, .. } = *self.tally;
        let mut count = self.tally.by_address.entry(address).or_default();
        *count += 1;
        self.origin = origin;
        if *count <= limit_per_address {
            return Ok(());
        }
        let why = format!("this address has its limit of {limit_per_address} {what}; close some");
        Err(Error::new(ErrorCode::AddressLimit, why))
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.tally.total.fetch_sub(1, SeqCst);
        if let Origin::Network(address) = self.origin {
            self.tally.by_address.remove_if_mut(&address, |_, count| {
                *count -= 1;
                *count == 0
            });
        }
    }
}

/// A connection's place in the relay, to be kept for as long as its socket is open.
pub struct Pass {
    slot: Slot,
    budget: Arc<Budget>,
    memory: Charge,
    pub(super) issued: Moment,
}

impl Pass {
    /// Counts a proxy's connection, which had no address, against that of its client.
    pub(crate) fn move_to(&mut self, client: IpAddr) -> Result<(), Error> {
        let origin = Origin::from(client);
        self.memory.assign(origin.address().map(|address| self.budget.account(address)));
        self.slot.locate(origin)
    }

    /// An empty charge for a buffer of this connection, which counts against its address too.
    pub(crate) fn charge(&self) -> Charge {
        self.memory.sibling()
    }

    pub(super) fn account(&self) -> Option<Arc<Account>> {
        self.memory.account().cloned()
    }

    pub(super) fn origin(&self) -> Origin {
        self.slot.origin
    }
}

impl Hub {
    /// Decides whether there is a place for a new connection from `address`.
    pub fn admit(&self, address: IpAddr) -> Result<Pass, Error> {
        let slot = self.connections.take(address.into())?;
        let mut memory = self.budget.charge();
        memory.assign(self.account(slot.origin));
        if !memory.try_set(CONNECTION_MEMORY) {
            return Err(no_memory_for("another connection"));
        }
        Ok(Pass { slot, budget: Arc::clone(&self.budget), memory, issued: self.now() })
    }

    /// What an address holds. Loopback has no account, as it is exempt from every limit by address.
    pub(crate) fn account(&self, origin: Origin) -> Option<Arc<Account>> {
        origin.address().map(|address| self.budget.account(address))
    }
}
