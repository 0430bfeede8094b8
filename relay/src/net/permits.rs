//! Shares a number of permits among client addresses, so that no one address takes them all.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::connection::Origin;

pub(super) struct Permits {
    limit: usize,
    /// Loopback is exempt, as it is from every limit by address.
    limit_per_address: usize,
    taken: Mutex<Taken>,
}

#[derive(Default)]
struct Taken {
    total: usize,
    by_origin: HashMap<Origin, usize>,
}

/// It is given back when dropped.
pub(super) struct Permit {
    permits: Arc<Permits>,
    origin: Origin,
}

impl Permits {
    pub(super) fn new(limit: usize, limit_per_address: usize) -> Arc<Self> {
        Arc::new(Self { limit, limit_per_address, taken: Mutex::default() })
    }

    pub(super) fn take(self: &Arc<Self>, address: IpAddr) -> Option<Permit> {
        let origin = Origin::from(address);
        let mut taken = self.taken.lock();
        let own = taken.by_origin.get(&origin).copied().unwrap_or(0);
        if taken.total >= self.limit || (origin != Origin::Local && own >= self.limit_per_address) {
            return None;
        }
        taken.total += 1;
        taken.by_origin.insert(origin, own + 1);
        Some(Permit { permits: Arc::clone(self), origin })
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let mut taken = self.permits.taken.lock();
        taken.total -= 1;
        if let Some(own @ 2..) = taken.by_origin.remove(&self.origin) {
            taken.by_origin.insert(self.origin, own - 1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_gets_its_share_and_the_others_the_rest() {
        let permits = Permits::new(3, 2);
        let take = |address: &str| permits.take(address.parse().unwrap());
        let household = [take("2001:db8::1").unwrap(), take("2001:db8::2").unwrap()];
        assert!(take("2001:db8::3").is_none());
        let other = take("192.0.2.1").unwrap();
        assert!(take("192.0.2.2").is_none());
        drop(household);
        assert!(take("2001:db8::3").is_some());
        drop(other);
        assert!(permits.taken.lock().by_origin.is_empty());
    }
}
