//! The proxies that the clients connect through, and the harm done to them in turn.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use fastrand::Rng;
use roomwire_tests::Proxy;

/// A fault hits the clients of one proxy, while their room mates play on.
const PROXIES: usize = 8;

const BETWEEN_FAULTS: Duration = Duration::from_secs(1);

pub struct Faults {
    proxies: Vec<Proxy>,
    /// The proxy whose fault has yet to end.
    harmed: Option<usize>,
    next_step: Instant,
    pub count: u64,
}

impl Faults {
    pub fn new(relay: SocketAddr) -> Self {
        let proxies = (0..PROXIES).map(|_| Proxy::start(relay)).collect();
        Self { proxies, harmed: None, next_step: Instant::now() + BETWEEN_FAULTS, count: 0 }
    }

    pub fn url_for(&self, player: usize) -> String {
        self.proxies[player % PROXIES].url()
    }

    pub fn step(&mut self, rng: &mut Rng) {
        if Instant::now() < self.next_step {
            return;
        }
        if self.harmed.is_some() {
            self.end();
            self.next_step = Instant::now() + BETWEEN_FAULTS;
            return;
        }
        let index = rng.usize(..PROXIES);
        // A stall before the cut makes sure that there is data in flight to lose.
        match rng.u8(..4) {
            0 => self.proxies[index].stall(),
            1 => self.proxies[index].stall_downlink(),
            2 => self.proxies[index].outage(),
            _ => {}
        }
        self.harmed = Some(index);
        self.count += 1;
        self.next_step = Instant::now() + Duration::from_millis(rng.u64(100..1500));
    }

    /// Ends the present fault with a cut, and lets new connections through.
    pub fn end(&mut self) {
        if let Some(index) = self.harmed.take() {
            self.proxies[index].cut();
            self.proxies[index].heal();
        }
    }
}
