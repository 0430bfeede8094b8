//! A hub with small limits on a virtual clock, and the steps that can be taken against it.

use std::net::Ipv4Addr;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use roomwire_protocol::{Message, Moment, Presence, RelayMessage, Ticket};
use roomwire_relay::engine::{ConnectionPermit, Driver, HostedRoom, Hub, Session};
use roomwire_relay::{Limits, Usage};

use crate::choices::Choices;
use crate::messages;
use crate::peer::{Memory, Wire};

const PEERS: usize = 4;
const LONGEST_TTL: Duration = Duration::from_secs(60);
const ROOM_STORAGE: usize = 3000;

#[derive(Default)]
struct Host {
    now: Mutex<Moment>,
    secrets: AtomicU64,
    rooms: Mutex<Vec<Arc<HostedRoom>>>,
}

struct HostDriver(Arc<Host>);

impl Driver for HostDriver {
    fn now(&self) -> Moment {
        *self.0.now.lock().unwrap()
    }

    fn wall_clock(&self) -> std::time::Duration {
        self.now().since_start()
    }

    fn random(&self) -> [u8; 16] {
        u128::from(self.0.secrets.fetch_add(1, Relaxed) + 1).to_le_bytes()
    }

    fn run_room(&self, room: Arc<HostedRoom>) {
        self.0.rooms.lock().unwrap().push(room);
    }
}

struct Connection {
    session: Session,
    wire: Arc<Wire>,
    _pass: ConnectionPermit,
}

#[derive(Default)]
struct Peer {
    connection: Option<Connection>,
    /// An earlier connection, which the relay still takes for alive.
    abandoned: Option<Connection>,
    memory: Memory,
}

pub struct World {
    host: Arc<Host>,
    hub: Arc<Hub>,
    peers: [Peer; PEERS],
    tickets: Vec<Ticket>,
}

fn small_limits(c: &mut Choices) -> Limits {
    let mut limits = Limits::default();
    let client = &mut limits.client;
    client.payload = 256;
    client.depth = 2;
    client.name = 8;
    client.actors = 4;
    client.groups = 3;
    client.ttl = LONGEST_TTL;
    client.loading = Duration::from_secs(20);
    client.messages_per_second = c.pick(&[5000, 5000, 5000, 2]);
    limits.room_storage = ROOM_STORAGE;
    limits.cached_events = 4;
    limits.objects = 4;
    limits.bans = 2;
    limits.rooms = 3;
    limits.rooms_per_address = 2;
    limits.backlog = c.pick(&[8192, 1500, 512]);
    limits.room_bytes_per_second = c.pick(&[1 << 20, 300]);
    limits.memory = c.pick(&[1 << 30, 1 << 30, 120_000, 90_000]);
    limits
}

impl World {
    /// Starts with some of the peers in one room, which is where most of the relay's logic is.
    pub fn new(c: &mut Choices) -> Self {
        let host = Arc::<Host>::default();
        let mut config = roomwire_relay::Config::default();
        config.limits = small_limits(c);
        let hub = Hub::new(&config, HostDriver(Arc::clone(&host))).expect("anyone has access");
        hub.offer_datagrams([0; 32]);
        let mut world = Self { host, hub, peers: Default::default(), tickets: Vec::new() };
        for index in 0..c.pick(&[3, 2, 1, 0]) {
            world.connect(index, 1 + index as u8, Some(("game", "")));
            let join = messages::plain_join(&mut world.peers[index].memory);
            world.send(index, join.to_bytes());
        }
        world.run_due();
        for index in 0..PEERS {
            world.read(index);
        }
        world
    }

    pub fn step(&mut self, c: &mut Choices) {
        let index = c.below(PEERS);
        let peer = &mut self.peers[index];
        match c.below(28) {
            0..14 => {
                let batch = c.several(|c| messages::any(c, &mut peer.memory, &self.tickets));
                self.send(index, batch.iter().flat_map(Message::to_bytes).collect());
            }
            14 => {
                let mut bytes = messages::any(c, &mut peer.memory, &[]).to_bytes().to_vec();
                let position = c.below(bytes.len());
                bytes[position] = c.below(256) as u8;
                self.send(index, bytes.into());
            }
            15 => self.send(index, Bytes::copy_from_slice(c.raw())),
            16 => peer.connection = None,
            17..20 => {
                let games = [("game", "2"), ("other", "")];
                let game = c.rarely(|c| c.pick(&games)).unwrap_or(("game", ""));
                self.connect(index, c.below(3) as u8, (!c.one_in(16)).then_some(game));
                let kind = c.pick(&["resume", "join", "reclaim"]);
                let memory = &mut self.peers[index].memory;
                let entry = messages::of_kind(kind, c, memory, &self.tickets);
                self.send(index, entry.to_bytes());
            }
            20 => {
                if let Some(Connection { session, wire, .. }) = &mut peer.connection
                    && wire.is_congested.fetch_not(Relaxed)
                {
                    session.handle_writable(self.hub.now());
                }
            }
            24..28 => {
                let kinds = ["raise_unreliable", "write_states_unreliable"];
                let head =
                    messages::of_kind(c.pick(&["probe", "datagram"]), c, &mut peer.memory, &[]);
                let rest = c.several(|c| match c.one_in(8) {
                    true => messages::any(c, &mut peer.memory, &[]),
                    false => messages::of_kind(c.pick(&kinds), c, &mut peer.memory, &[]),
                });
                let mut bytes: Vec<u8> =
                    [head].iter().chain(&rest).flat_map(Message::to_bytes).collect();
                if c.one_in(8) {
                    let position = c.below(bytes.len());
                    bytes[position] = c.below(256) as u8;
                }
                self.send_datagram(index, bytes.into());
            }
            21 => self.check_rooms(),
            _ => self.wait(c.span()),
        }
        // Writes and reads sometimes lag, so that a drop can lose what was on its way.
        match c.below(4) {
            3 => {}
            2 => self.run_due(),
            _ => {
                self.run_due();
                for index in 0..PEERS {
                    self.read(index);
                }
            }
        }
    }

    /// Drops every connection, outwaits every seat and room, and checks that nothing is left.
    pub fn finish(mut self) {
        self.check_rooms();
        self.peers = Default::default();
        for _ in ["seats", "rooms"] {
            self.wait(LONGEST_TTL);
        }
        assert_eq!(self.hub.usage(), Usage::default());
        assert!(self.host.rooms.lock().unwrap().is_empty());
    }

    /// Connects from one of a few addresses, where host 0 is loopback.
    fn connect(&mut self, index: usize, host: u8, game: Option<(&str, &str)>) {
        let peer = &mut self.peers[index];
        peer.abandoned = peer.connection.take();
        peer.memory.attempt += 1;
        let address = if host == 0 { Ipv4Addr::LOCALHOST } else { Ipv4Addr::new(192, 0, 2, host) };
        let Ok(pass) = self.hub.admit(address.into()) else { return };
        let wire = Arc::<Wire>::default();
        let session = Session::new(&self.hub, &pass, wire.clone());
        peer.connection = Some(Connection { session, wire, _pass: pass });
        if let Some((app, version)) = game {
            self.send(index, messages::hello(app, version).to_bytes());
            self.read(index);
        }
    }

    fn send(&mut self, index: usize, batch: Bytes) {
        if let Some(connection) = &mut self.peers[index].connection {
            connection.session.handle_batch(self.hub.now(), batch);
        }
    }

    /// Takes up any offer first. Whatever the datagram is, the connection must stay open.
    fn send_datagram(&mut self, index: usize, datagram: Bytes) {
        let Peer { connection: Some(Connection { session, wire, .. }), memory, .. } =
            &mut self.peers[index]
        else {
            return;
        };
        if let Some(claim) = memory.offer.take().and_then(|key| self.hub.claim_offer(key)) {
            let source = Arc::clone(wire);
            let arrivals =
                stream::poll_fn(move |_| match source.flying.lock().unwrap().pop_front() {
                    None => Poll::Pending,
                    datagram => Poll::Ready(datagram),
                });
            claim.open(wire.clone(), arrivals.boxed());
        }
        let was_closed = wire.is_closed.load(Relaxed);
        wire.flying.lock().unwrap().push_back(datagram);
        while session.poll_datagram(&mut Context::from_waker(Waker::noop())).is_ready() {}
        assert_eq!(wire.is_closed.load(Relaxed), was_closed);
    }

    fn read(&mut self, index: usize) {
        let peer = &mut self.peers[index];
        for message in peer.connection.iter().flat_map(|connection| connection.wire.read()) {
            if let RelayMessage::Joined { ticket, .. } = &message {
                self.tickets.push(ticket.clone());
            }
            peer.memory.hear(message);
        }
        peer.connection.take_if(|connection| connection.wire.is_closed.load(Relaxed));
    }

    fn wait(&mut self, span: Duration) {
        *self.host.now.lock().unwrap() += span;
        self.run_due();
    }

    fn run_due(&mut self) {
        let now = self.hub.now();
        for Peer { connection, abandoned, .. } in &mut self.peers {
            for Connection { session, .. } in connection.iter_mut().chain(abandoned) {
                let _ = session.poll_lobby_request(&mut Context::from_waker(Waker::noop()));
                if session.deadline() <= now {
                    session.handle_timeout(now);
                }
            }
        }
        self.host.rooms.lock().unwrap().retain(|room| {
            let rest = (0..100).map(|_| room.service(now)).find(|at| at.is_none_or(|at| at > now));
            rest.expect("a room that is always due would spin its task").is_some()
        });
    }

    fn check_rooms(&self) {
        for room in ["a", "b", "c"].into_iter().filter_map(|name| self.hub.room("game", name)) {
            // Past the limit there are only the reserves of its masters and seats.
            assert!(room.stored <= 2 * ROOM_STORAGE);
            let Some(master) = room.master else {
                assert!(room.actors.is_empty(), "a room with actors has no master");
                continue;
            };
            assert!(room.actors.contains_key(&master));
            for roles in room.objects.values().map(|object| object.roles) {
                let is_active = |actor: &_| room.actors[actor].presence == Presence::Active;
                assert_eq!(roles.state_authority, roles.owner.filter(is_active).unwrap_or(master));
                assert_eq!(roles.active_input(), roles.input_authority.filter(is_active));
            }
        }
    }
}
