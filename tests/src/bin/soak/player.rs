//! One client that joins a room, plays a while, goes in one way or another, and starts over.

use std::collections::HashMap;
use std::time::Duration;

use fastrand::Rng;
use roomwire::{
    ActorId, Cache, Client, Config, ErrorCode, Event, GameEvent, RequestId, RoomOptions, State,
    Target,
};
use roomwire_tests::greedy::MARK;
use serde::{Deserialize, Serialize};

use crate::Failure;
use crate::ledger::{Hearing, StreamId};
use crate::run::{APP, Scene, TICK};

/// Outlasts any fault and its backoff, and lets abandoned seats reach a steady number early.
const ACTOR_TTL: Duration = Duration::from_secs(20);

/// The codes of the events that only add load.
const MOVEMENT: u16 = 2;
const NOTE: u16 = 3;

#[derive(Serialize, Deserialize)]
struct Numbered(StreamId, u64, String);

impl GameEvent for Numbered {
    const CODE: u16 = 1;
}

struct Stay {
    stream: StreamId,
    hearing: Hearing,
    /// The numbers of the events that the room has not confirmed.
    unconfirmed: HashMap<RequestId, u64>,
    /// Once leaving: how far each stream had got in the room by then, and so must come first.
    owed: Option<Vec<(StreamId, u64)>>,
}

pub struct Player {
    config: Config,
    client: Client,
    stay: Option<Stay>,
}

impl Player {
    pub fn new(url: String) -> Result<Self, Failure> {
        let config = Config::new(url, APP).datagrams(false);
        Ok(Self { client: Client::connect(config.clone())?, config, stay: None })
    }

    /// Checks what has come.
    pub fn listen(&mut self, scene: &mut Scene) -> Result<(), Failure> {
        let is_first_connection = self.client.state() == State::Connecting;
        for event in self.client.update() {
            match event {
                // The SDK does not retry a first connection, and this one may have met a fault.
                Event::Failed { .. } | Event::Disconnected { .. } if is_first_connection => {
                    self.stay = None;
                }
                event => self.handle(event, scene)?,
            }
        }
        Ok(())
    }

    fn handle(&mut self, event: Event, scene: &mut Scene) -> Result<(), Failure> {
        let (Some(stay), room) = (&mut self.stay, self.client.room()) else { return Ok(()) };
        let stream_of = |actor: ActorId| {
            let stream = room.and_then(|room| room.actor(actor)?.property::<StreamId>("stream"));
            stream.ok_or_else(|| format!("actor {actor} lacks the property that it joined with"))
        };
        let is_greedy = |actor| {
            room.and_then(|room| room.actor(actor)).is_some_and(|it| it.properties().contains(MARK))
        };
        match event {
            Event::ActorJoined { actor, .. } | Event::ActorLeft { actor, .. }
                if is_greedy(actor) => {}
            Event::Joined { actor: me, .. } => {
                scene.tally.joins += 1;
                for actor in room
                    .iter()
                    .flat_map(|room| room.actors())
                    .filter(|it| it.id() != me && !is_greedy(it.id()))
                {
                    stay.hearing.found(stream_of(actor.id())?, &scene.ledger);
                }
            }
            Event::ActorJoined { actor, .. } => stay.hearing.welcomed(stream_of(actor)?),
            Event::ActorLeft { actor, .. } => {
                stay.hearing.close(stream_of(actor)?, &scene.ledger)?
            }
            Event::Raised(raised) if raised.is::<Numbered>() => {
                let Numbered(stream, number, _) = raised.decode()?;
                scene.tally.delivered += 1;
                if !scene.lose_every.is_some_and(|nth| scene.tally.delivered.is_multiple_of(nth)) {
                    stay.hearing.hear(stream, number)?;
                }
            }
            Event::Succeeded { request, .. } => {
                if let Some(number) = stay.unconfirmed.remove(&request) {
                    scene.ledger.confirm(stay.stream, number);
                }
            }
            Event::Left => {
                let mut owed = stay.owed.iter().flatten();
                owed.try_for_each(|&(stream, number)| stay.hearing.has(stream, number))?;
                self.stay = None;
            }
            // A leave may go through unheard, and then the rest of the stream goes with the seat.
            Event::Reconnecting { .. } => {
                if let Some(owed) = &mut stay.owed {
                    owed.clear();
                }
            }
            Event::Failed { error, .. }
                if error.code == ErrorCode::Interrupted && stay.owed.is_some() => {}
            Event::Resumed => scene.tally.resumes += 1,
            Event::Resynced => return Err("a client had to resync, and so missed events".into()),
            Event::Failed { error, .. } => return Err(format!("a request failed: {error}").into()),
            Event::Disconnected { error, .. } => {
                return Err(format!("a client lost its seat: {error}").into());
            }
            _ => {}
        }
        Ok(())
    }

    /// Does what one tick brings. Reliable sends go on while the link is down.
    pub fn act(&mut self, scene: &mut Scene) -> Result<(), Failure> {
        let Scene { rng, ledger, tally, .. } = scene;
        let client = &mut self.client;
        let stay = match &mut self.stay {
            Some(stay) if stay.owed.is_none() => stay,
            None if about_every(0.5, rng) => return self.join(scene),
            _ => return Ok(()),
        };
        if about_every(1.0, rng) {
            let number = ledger.send(stay.stream);
            let event = Numbered(stay.stream, number, "x".repeat(rng.usize(..200)));
            stay.unconfirmed.insert(client.raise(&event)?, number);
            tally.sent += 1;
        }
        if about_every(3.0, rng) {
            client.raise_bytes_unreliable(MOVEMENT, vec![0; 24], Target::Others)?;
        }
        if about_every(8.0, rng) {
            client.set_property("score", rng.u32(..))?;
        }
        if about_every(30.0, rng) {
            client.set_room_property(&format!("flag-{}", rng.u8(..4)), rng.u32(..))?;
        }
        if about_every(8.0, rng) {
            let cache = Cache::keyed(format!("note-{}", rng.u8(..3)));
            client.raise_bytes(NOTE, vec![0; rng.usize(..200)], Target::Others, Some(cache))?;
        }
        client.flush();
        if about_every(30.0, rng) { self.go(scene) } else { Ok(()) }
    }

    fn join(&mut self, scene: &mut Scene) -> Result<(), Failure> {
        let stream = scene.ledger.open();
        let room = scene.rng.usize(..scene.rooms);
        self.client.set_property("stream", stream)?;
        let options = RoomOptions::default().actor_ttl(ACTOR_TTL);
        self.client.join_or_create(&format!("room-{room}"), options)?;
        let (hearing, unconfirmed) = Default::default();
        self.stay = Some(Stay { stream, hearing, unconfirmed, owed: None });
        Ok(())
    }

    /// Leaves in good order, drops the client, or vanishes and lets the seat expire.
    fn go(&mut self, scene: &mut Scene) -> Result<(), Failure> {
        let (Some(stay), ledger) = (&mut self.stay, &mut scene.ledger) else { return Ok(()) };
        let way = scene.rng.u8(..4);
        if way < 2 && self.client.room().is_some() {
            let is_linked = self.client.state() == State::InRoom;
            self.client.leave()?;
            ledger.complete(stay.stream);
            let owed = stay.hearing.streams().map(|stream| (stream, ledger.confirmed(stream)));
            stay.owed = Some(owed.filter(|_| is_linked).collect());
            scene.tally.leaves += 1;
            return Ok(());
        }
        if way == 3 {
            self.client.suspend();
        }
        self.client = Client::connect(self.config.clone())?;
        self.stay = None;
        scene.tally.drops += 1;
        Ok(())
    }

    /// Checks that nothing is outstanding, once the links are whole and nobody acts any more.
    pub fn is_settled(&self, scene: &Scene) -> Result<(), String> {
        let Some(stay) = &self.stay else { return Ok(()) };
        let state = self.client.state();
        let pending = self.client.stats().pending_requests;
        if state != State::InRoom || pending > 0 {
            return Err(format!("a client is {state:?}, with {pending} requests pending"));
        }
        let has_all = |stream| stay.hearing.has(stream, scene.ledger.confirmed(stream));
        stay.hearing.streams().try_for_each(has_all)
    }
}

/// Whether something that happens about every `seconds` happens in this tick.
fn about_every(seconds: f64, rng: &mut Rng) -> bool {
    rng.f64() < TICK.as_secs_f64() / seconds
}
