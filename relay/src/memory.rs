//! The relay's memory budget, which every room and connection draws on, and each address's part of it.
//!
//! Memory is of two kinds. What is *held* cannot be taken back, so it is refused beforehand: rooms,
//! seats, stored data and connections' buffers. What is *waiting* for a reader is never a reason to
//! refuse anything. When there is too much of it, it is shed.

use std::net::IpAddr;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::Duration;

use dashmap::DashMap;
use parking_lot::Mutex;
use roomwire_protocol::{Bucket, Error, ErrorCode, Moment};

use crate::Limits;

/// Charges move in steps of this, so that rooms seldom touch the counters that they share.
const STEP: usize = 4096;

/// The percentage of the budget up to which rooms, seats and stored data may be added. The rest is
/// for those who are playing.
const GROWTH: usize = 60;

/// The percentage from which optional things, such as datagram paths, are given up.
const SPARE: usize = 50;

/// The percentage up to which connections and their buffers may be added.
const HELD: usize = 85;

/// Waiting data may fill the budget to this percentage, and always has the second to itself.
const WAITING: (usize, usize) = (80, 10);

/// An address may cause the work of this many connections, and so much of that at once.
const ADDRESS_WORK: (f64, Duration) = (8.0, Duration::from_secs(4));

/// Whether a client may add a room, a seat or stored data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Pressure {
    #[default]
    Low,
    /// It may not, because of what its address holds.
    AddressFull,
    /// Nobody may.
    Full,
}

impl Pressure {
    pub(crate) fn admit(self, what: &str) -> Result<(), Error> {
        match self {
            Self::Low => Ok(()),
            Self::AddressFull => {
                let why = format!(
                    "this address holds too much of the relay for {what}; \
                     leave some rooms, or delete what it has stored in them"
                );
                Err(Error::new(ErrorCode::AddressLimit, why))
            }
            Self::Full => Err(no_memory_for(what)),
        }
    }
}

pub(crate) fn no_memory_for(what: &str) -> Error {
    Error::new(
        ErrorCode::ServerFull,
        format!("the relay has no memory for {what}; try again later"),
    )
}

/// Moves a shared total from counting `before` to counting `after`.
fn adjust(total: &AtomicUsize, before: usize, after: usize) {
    if after != before {
        // An addition that wraps is a subtraction.
        total.fetch_add(after.wrapping_sub(before), Relaxed);
    }
}

#[derive(Debug)]
pub(crate) struct Budget {
    limit: usize,
    storage_per_address: usize,
    work_per_address: f64,
    held: AtomicUsize,
    waiting: AtomicUsize,
    accounts: DashMap<IpAddr, Weak<Account>>,
    pub(crate) seats: AtomicUsize,
}

impl Budget {
    pub(crate) fn new(limits: &Limits) -> Arc<Self> {
        Arc::new(Self {
            limit: limits.memory,
            storage_per_address: limits.storage_per_address,
            work_per_address: ADDRESS_WORK.0 * f64::from(limits.client.bytes_per_second),
            held: AtomicUsize::new(0),
            waiting: AtomicUsize::new(0),
            accounts: DashMap::new(),
            seats: AtomicUsize::new(0),
        })
    }

    pub(crate) fn used(&self) -> usize {
        self.held.load(Relaxed) + self.waiting.load(Relaxed)
    }

    fn percent(&self, percent: usize) -> usize {
        self.limit / 100 * percent
    }

    /// How much more may be held before `percent` of the budget is.
    fn free_below(&self, percent: usize) -> usize {
        self.percent(percent).saturating_sub(self.held.load(Relaxed))
    }

    /// Whether there is memory for what clients can do without.
    #[cfg(feature = "datagrams")]
    pub(crate) fn has_to_spare(&self) -> bool {
        self.free_below(40) > 0
    }

    /// Whether what clients can do without must be given back, before [`Pressure::Full`] costs
    /// anyone a seat.
    pub(crate) fn wants_spare_back(&self) -> bool {
        !self.can_spare(0)
    }

    /// Whether `bytes` more would not call for that.
    pub(crate) fn can_spare(&self, bytes: usize) -> bool {
        self.free_below(SPARE) > bytes
    }

    /// The pressure on a client at this address; loopback has none. An address may hold half as much
    /// as is still free, so that it never takes the last of it.
    pub(crate) fn pressure(&self, account: Option<&Account>) -> Pressure {
        let free = self.free_below(GROWTH);
        let is_full = |account: &Account| {
            account.held.load(Relaxed) > free / 2
                || account.stored.load(Relaxed) >= self.storage_per_address
        };
        match account {
            _ if free == 0 => Pressure::Full,
            Some(account) if is_full(account) => Pressure::AddressFull,
            _ => Pressure::Low,
        }
    }

    fn waiting_limit(&self) -> usize {
        self.free_below(WAITING.0).max(self.percent(WAITING.1))
    }

    /// Whether waiting data must be shed.
    pub(crate) fn is_overrun(&self) -> bool {
        self.waiting.load(Relaxed) > self.waiting_limit()
    }

    /// Whether enough has been shed to last a while.
    pub(crate) fn is_relieved(&self) -> bool {
        self.waiting.load(Relaxed) <= self.waiting_limit() / 8 * 7
    }

    /// For memory that is held.
    pub(crate) fn charge(self: &Arc<Self>) -> Charge {
        Charge { budget: Arc::clone(self), is_waiting: false, account: None, bytes: 0 }
    }

    /// For data that waits for a reader.
    pub(crate) fn charge_waiting(self: &Arc<Self>) -> Charge {
        Charge { budget: Arc::clone(self), is_waiting: true, account: None, bytes: 0 }
    }

    /// The account of an address, which lasts while anything is charged to it.
    pub(crate) fn account(self: &Arc<Self>, address: IpAddr) -> Arc<Account> {
        let mut known = self.accounts.entry(address).or_default();
        known.upgrade().unwrap_or_else(|| {
            let work = Bucket::new(Moment::default(), self.work_per_address, ADDRESS_WORK.1);
            let account = Arc::new(Account {
                budget: Arc::clone(self),
                address,
                held: AtomicUsize::new(0),
                stored: AtomicUsize::new(0),
                work: Mutex::new(work),
            });
            *known = Arc::downgrade(&account);
            account
        })
    }
}

/// What one address has made the relay hold and do, over all of its connections and seats.
#[derive(Debug)]
pub(crate) struct Account {
    budget: Arc<Budget>,
    address: IpAddr,
    held: AtomicUsize,
    /// As rooms' quotas count it.
    stored: AtomicUsize,
    work: Mutex<Bucket>,
}

impl Account {
    /// Charges for work, counted as the bytes that would take as long to forward.
    pub(crate) fn add_work(&self, now: Moment, bytes: usize) {
        let mut work = self.work.lock();
        work.spend(now, bytes);
        work.forgive_beyond(ADDRESS_WORK.1);
    }

    /// When the address may cause more.
    pub(crate) fn work_at(&self) -> Moment {
        self.work.lock().ready_at()
    }
}

impl Drop for Account {
    fn drop(&mut self) {
        self.budget.accounts.remove_if(&self.address, |_, known| known.strong_count() == 0);
    }
}

/// An address's part of what one room holds, which the room has drawn from the budget already.
pub(crate) struct AddressCharge {
    account: Arc<Account>,
    held: usize,
    stored: usize,
}

impl AddressCharge {
    pub(crate) fn new(account: Arc<Account>) -> Self {
        Self { account, held: 0, stored: 0 }
    }

    pub(crate) fn set(&mut self, held: usize, stored: usize) {
        adjust(&self.account.held, std::mem::replace(&mut self.held, held), held);
        adjust(&self.account.stored, std::mem::replace(&mut self.stored, stored), stored);
    }
}

impl Drop for AddressCharge {
    fn drop(&mut self) {
        self.set(0, 0);
    }
}

/// One holder's part of the budget, returned when dropped.
#[derive(Debug)]
pub(crate) struct Charge {
    budget: Arc<Budget>,
    is_waiting: bool,
    account: Option<Arc<Account>>,
    bytes: usize,
}

impl Charge {
    /// Counts it against `account` too, in place of any other.
    pub(crate) fn assign(&mut self, account: Option<Arc<Account>>) {
        let bytes = self.bytes;
        self.set(0);
        self.account = account;
        self.set(bytes);
    }

    pub(crate) fn account(&self) -> Option<&Arc<Account>> {
        self.account.as_ref()
    }

    /// An empty charge to the same budget and account.
    pub(crate) fn sibling(&self) -> Self {
        Self { budget: Arc::clone(&self.budget), account: self.account.clone(), bytes: 0, ..*self }
    }

    /// Records that the holder now has `bytes`.
    pub(crate) fn set(&mut self, bytes: usize) {
        let bytes = bytes.next_multiple_of(STEP);
        if bytes > 0 && (bytes..=bytes + STEP).contains(&self.bytes) {
            return;
        }
        let total = if self.is_waiting { &self.budget.waiting } else { &self.budget.held };
        adjust(total, self.bytes, bytes);
        if let Some(account) = &self.account {
            adjust(&account.held, self.bytes, bytes);
        }
        self.bytes = bytes;
    }

    /// As [`Charge::set`], unless the relay, or the address, cannot afford that.
    #[must_use]
    pub(crate) fn try_set(&mut self, bytes: usize) -> bool {
        let growth = bytes.saturating_sub(self.bytes);
        let free = self.budget.free_below(HELD);
        let held = self.account.as_ref().map_or(0, |account| account.held.load(Relaxed));
        let fits = growth == 0 || (growth <= free && held <= free / 2);
        if fits {
            self.set(bytes);
        }
        fits
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.set(0);
    }
}
