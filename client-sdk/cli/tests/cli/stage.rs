//! A relay on a free port, and the ways to put someone in its room.

use std::time::Duration;

use roomwire::{Client, Config, Event, RoomOptions};
use roomwire_relay::{Limits, Relay, RoomReport};
use roomwire_tests::{Proxy, wait_until};

use crate::process::Process;

pub const APP: &str = "roomwire";
pub const ROOM: &str = "den";

pub struct Stage {
    pub relay: Relay,
}

impl Stage {
    pub fn new() -> Self {
        Self::with(|_| {})
    }

    pub fn with(adjust: impl FnOnce(&mut Limits)) -> Self {
        let mut config = roomwire_relay::Config::default();
        adjust(&mut config.limits);
        Self::on(config)
    }

    pub fn on(config: roomwire_relay::Config) -> Self {
        Self { relay: Relay::start_with(config.listen("127.0.0.1:0")).unwrap() }
    }

    pub fn proxy(&self) -> Proxy {
        Proxy::start(self.relay.addresses()[0])
    }

    /// Starts `roomwire COMMAND URL FLAGS`.
    pub fn run(&self, command: &str, flags: &[&str]) -> Process {
        Process::start(&[&[command, &self.relay.url()], flags].concat())
    }

    /// Starts `join --json`.
    pub fn start(&self, flags: &[&str]) -> Process {
        start_at(&self.relay.url(), flags)
    }

    /// Starts `join --json`, and reads its `joined`.
    #[track_caller]
    pub fn join(&self, flags: &[&str]) -> Process {
        join_at(&self.relay.url(), flags)
    }

    /// Seats a game that uses the SDK. If it creates the room, nobody stalls there or expires, however
    /// busy the machine is.
    pub fn game(&self) -> Client {
        let mut client = Client::connect(Config::new(self.relay.url(), APP)).unwrap();
        let options = RoomOptions::default().never_stall().actor_ttl(Duration::from_secs(600));
        client.join_or_create(ROOM, options).unwrap();
        await_event(&mut client, |event| matches!(event, Event::Joined { .. }).then_some(()));
        client
    }

    pub fn room(&self) -> Option<RoomReport> {
        self.relay.room(APP, ROOM)
    }
}

pub fn start_at(url: &str, flags: &[&str]) -> Process {
    Process::start(&[&["join", url, ROOM, "--json"], flags].concat())
}

#[track_caller]
pub fn join_at(url: &str, flags: &[&str]) -> Process {
    let mut process = start_at(url, flags);
    let first = process.next();
    assert_eq!(first["type"], "joined", "{first}");
    process
}

/// Updates `client` until `pick` takes an event.
#[track_caller]
pub fn await_event<T>(client: &mut Client, mut pick: impl FnMut(Event) -> Option<T>) -> T {
    let mut picked = None;
    wait_until("the event comes", || {
        picked = client.update().into_iter().find_map(&mut pick);
        picked.is_some()
    });
    picked.unwrap()
}
