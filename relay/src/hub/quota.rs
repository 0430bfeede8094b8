//! Counts connections and rooms, in all and by address.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use dashmap::DashMap;
use roomwire_protocol::{Error, ErrorCode, Moment};

use crate::connection::Origin;
use crate::memory::{Account, Budget, Charge, no_memory_for};

/// A connection's task, idle buffers and socket state.
const CONNECTION_MEMORY: usize = 8 * 1024;

pub(crate) struct Quota {
    what: &'static str,
    limit: usize,
    limit_per_address: usize,
    total: AtomicUsize,
    by_address: DashMap<IpAddr, usize>,
}

/// One place in a [`Quota`], which is freed when this is dropped.
pub(crate) struct Permit {
    quota: Arc<Quota>,
    origin: Origin,
}

impl Quota {
    pub(crate) fn new(what: &'static str, limit: usize, limit_per_address: usize) -> Arc<Self> {
        let total = AtomicUsize::new(0);
        Arc::new(Self { what, limit, limit_per_address, total, by_address: DashMap::new() })
    }

    pub(super) fn total(&self) -> usize {
        self.total.load(SeqCst)
    }

    pub(crate) fn take(self: &Arc<Self>, origin: Origin) -> Result<Permit, Error> {
        let Self { what, limit, .. } = **self;
        if self
            .total
            .fetch_update(SeqCst, SeqCst, |total| (total < limit).then_some(total + 1))
            .is_err()
        {
            let why = format!("the relay has its limit of {limit} {what}; try again later");
            return Err(Error::new(ErrorCode::ServerFull, why));
        }
        let mut permit = Permit { quota: Arc::clone(self), origin: Origin::Local };
        permit.locate(origin).map(|()| permit)
    }

    /// As [`Quota::take`], past the limits if need be: for what exists already.
    pub(super) fn force(self: &Arc<Self>, origin: Origin) -> Permit {
        self.total.fetch_add(1, SeqCst);
        let mut permit = Permit { quota: Arc::clone(self), origin: Origin::Local };
        let _ = permit.locate(origin);
        permit
    }
}

impl Permit {
    pub(super) fn origin(&self) -> Origin {
        self.origin
    }

    /// Counts a permit that had no address against `origin`, and says if that is one too many.
    fn locate(&mut self, origin: Origin) -> Result<(), Error> {
        let Origin::Network(address) = origin else { return Ok(()) };
        let Quota { what, limit_per_address, .. } = *self.quota;
        let mut count = self.quota.by_address.entry(address).or_default();
        *count += 1;
        self.origin = origin;
        if *count <= limit_per_address {
            return Ok(());
        }
        let why = format!("this address has its limit of {limit_per_address} {what}; close some");
        Err(Error::new(ErrorCode::AddressLimit, why))
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.quota.total.fetch_sub(1, SeqCst);
        if let Origin::Network(address) = self.origin {
            self.quota.by_address.remove_if_mut(&address, |_, count| {
                *count -= 1;
                *count == 0
            });
        }
    }
}

/// A connection's place in the relay, to be kept for as long as its socket is open.
pub struct ConnectionPermit {
    permit: Permit,
    budget: Arc<Budget>,
    memory: Charge,
    pub(super) issued: Moment,
}

impl ConnectionPermit {
    pub(super) fn new(
        now: Moment,
        connections: &Arc<Quota>,
        budget: &Arc<Budget>,
        address: IpAddr,
    ) -> Result<Self, Error> {
        let permit = connections.take(address.into())?;
        let mut memory = budget.charge();
        memory.assign(permit.origin.address().map(|address| budget.account(address)));
        if !memory.try_set(CONNECTION_MEMORY) {
            return Err(no_memory_for("another connection"));
        }
        Ok(Self { permit, budget: Arc::clone(budget), memory, issued: now })
    }

    /// Counts a proxy's connection, which had no address, against that of its client.
    pub(crate) fn move_to(&mut self, client: IpAddr) -> Result<(), Error> {
        let origin = Origin::from(client);
        self.memory.assign(origin.address().map(|address| self.budget.account(address)));
        self.permit.locate(origin)
    }

    /// An empty charge for a buffer of this connection, which counts against its address too.
    pub(crate) fn charge(&self) -> Charge {
        self.memory.sibling()
    }

    pub(super) fn account(&self) -> Option<Arc<Account>> {
        self.memory.account().cloned()
    }

    pub(super) fn origin(&self) -> Origin {
        self.permit.origin
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_gets_its_share_and_the_others_the_rest() {
        let quota = Quota::new("things", 3, 2);
        let take = |address: &str| quota.take(address.parse::<IpAddr>().unwrap().into());
        let household = [take("2001:db8::1").unwrap(), take("2001:db8::2").unwrap()];
        assert!(take("2001:db8::3").is_err());
        let other = take("192.0.2.1").unwrap();
        assert!(take("192.0.2.2").is_err());
        drop(household);
        assert!(take("2001:db8::3").is_ok());
        drop(other);
        assert!(quota.by_address.is_empty());
    }
}
