//! What a game holds: one client's part in the simulation, be it the host's or a guest's.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::layouts::Layouts;
use super::stay::{Role, Stay};
use super::wire::{INPUTS, LAYOUTS, MISMATCH, SNAPSHOT};
use super::{Controls, Game, Stats, World, ticks};
use crate::{Client, Error, ErrorCode, Event, ObjectId, Raised, RequestId, Room};

/// While this many checkpoints are on their way, the link is stalled, and no more are queued.
const MOST_CHECKPOINTS: usize = 32;

/// One client's part in a host-authoritative game. It is the host while its client is master.
///
/// Make one for the client, and [`update`](Simulation::update) it after every
/// [`Client::update`]. It starts afresh in each room, and after a `leave()` plays on for the screen
/// alone until the room has gone.
pub struct Simulation<G: Game> {
    game: G,
    stay: Option<Stay<G>>,
    shown: BTreeMap<ObjectId, G::Public>,
    layouts: Layouts,
    /// Its own requests that have not ended, mostly checkpoints.
    requests: BTreeSet<RequestId>,
    stats: Stats,
}

impl<G: Game> Simulation<G> {
    /// A simulation by these rules, which waits for a room.
    pub fn new(game: G) -> Self {
        const { ticks::check_rates::<G>() };
        let (stay, shown, layouts, requests, stats) = Default::default();
        Self { game, stay, shown, layouts, requests, stats }
    }

    /// Runs the ticks that are due, and flushes the client. Give it the events of the
    /// [`Client::update`] just before: it takes its own out, and leaves the game's.
    ///
    /// An error is a fault in the game: a state or an input that does not encode, or is too large
    /// to send. The simulation goes on as well as it can. No bad link or guest causes one.
    /// After `version_mismatch`, which says that the host's build has other fields, it does nothing
    /// more in that room.
    pub fn update(&mut self, client: &mut Client, events: &mut Vec<Event>) -> Result<(), Error> {
        let messages = self.take_own(events);
        let has_joined = events.iter().any(|event| matches!(event, Event::Joined { .. }));
        let seat = client.room().map(Room::ticket);
        if has_joined || seat != self.stay.as_ref().map(|stay| &stay.seat) {
            self.stay = None;
            self.shown.clear();
            self.layouts = Layouts::default();
        }
        let Some(room) = client.room() else { return Ok(()) };
        let now = client.room_time();
        let is_new_term =
            self.stay.as_ref().is_none_or(|stay| stay.term != (room.master(), room.master_epoch()));
        let stay = self.stay.get_or_insert_with(|| Stay::new(room, now));
        stay.follow_clock(room, now);
        if is_new_term {
            stay.change_host(room);
            self.layouts.change_host();
        }
        self.layouts.receive(&messages, room.me(), room.master())?;

        let received = stay.receive(&mut self.game, room, events, &messages, &mut self.stats);
        let sampled = stay.sample(&mut self.stats);
        if let Role::Host(host) = &mut stay.role {
            let suspects = match is_new_term {
                true => room.objects().map(|object| object.id()).collect(),
                false => events.iter().filter_map(changed_hands).collect(),
            };
            host.remove_strays(client, suspects);
        }
        let hosted = stay.host(&mut self.game, client, &mut self.stats);
        let predicted = stay.predict(&mut self.game);
        self.shown = stay.shown();
        let sent = self.send(client);
        if self.layouts.take_turn(now) {
            self.compare_layouts(client);
        }
        client.flush();
        received.and(sampled).and(hosted).and(predicted).and(sent)
    }

    fn compare_layouts(&mut self, client: &mut Client) {
        let mut layouts = std::mem::take(&mut self.layouts);
        layouts.learn::<G>(self.shown.keys().filter_map(|&id| self.state(id)), self.shown.values());
        let is_host = self.stay.as_ref().is_some_and(|stay| matches!(stay.role, Role::Host(_)));
        self.requests.extend(layouts.send(client, is_host));
        self.layouts = layouts;
    }

    /// Removes the simulation's events from the game's, and returns the messages among them.
    fn take_own(&mut self, events: &mut Vec<Event>) -> Vec<Raised> {
        let own = events.extract_if(.., |event| match event {
            Event::Raised(raised) => matches!(raised.code, INPUTS | SNAPSHOT | LAYOUTS | MISMATCH),
            Event::Succeeded { request } => self.requests.remove(request),
            // The game should hear of a room that is too full, but not that the role has moved.
            Event::Failed { request, error, .. } => {
                self.requests.remove(request)
                    && matches!(
                        error.code,
                        ErrorCode::Forbidden | ErrorCode::Interrupted | ErrorCode::StaleLevel
                    )
            }
            _ => false,
        });
        let message = |event| if let Event::Raised(raised) = event { Some(raised) } else { None };
        own.filter_map(message).collect()
    }

    fn send(&mut self, client: &mut Client) -> Result<(), Error> {
        let Some(stay) = &mut self.stay else { return Ok(()) };
        match &mut stay.role {
            Role::Guest(guest) => {
                guest.send(client, &mut stay.pilots);
                Ok(())
            }
            Role::Host(host) => {
                let published = game_fault(host.publish(client));
                if client.stats().pending_requests == 0 {
                    // Their results came in an update that the game kept to itself.
                    self.requests.clear();
                }
                if self.requests.len() >= MOST_CHECKPOINTS {
                    return published;
                }
                let stored = host.store(client).map(|request| self.requests.extend(request));
                published.and(game_fault(stored.map_err(|error| {
                    Error::new(error.code, format!("the checkpoint: {}", error.message))
                })))
            }
        }
    }

    /// The controls of each object that this client steers. Set them before each update.
    pub fn controls(&mut self) -> impl Iterator<Item = (ObjectId, &mut Controls<G::Input>)> {
        let pilots = self.stay.iter_mut().flat_map(|stay| &mut stay.pilots);
        pilots.map(|(&id, pilot)| (id, &mut pilot.controls))
    }

    /// Whether this client steers the object, and so predicts it.
    pub fn steers(&self, object: ObjectId) -> bool {
        self.stay.as_ref().is_some_and(|stay| stay.pilots.contains_key(&object))
    }

    /// Every object as it should be drawn in this frame, in the order of their ids.
    pub fn objects(&self) -> impl ExactSizeIterator<Item = (ObjectId, &G::Public)> {
        self.shown.iter().map(|(&id, public)| (id, public))
    }

    /// One object as it should be drawn in this frame.
    pub fn object(&self, object: ObjectId) -> Option<&G::Public> {
        self.shown.get(&object)
    }

    /// The full state, with no smoothing, of an object that this client steers or hosts.
    pub fn state(&self, object: ObjectId) -> Option<&G::State> {
        let stay = self.stay.as_ref()?;
        let predicted = stay.pilots.get(&object).map(|pilot| &pilot.body);
        predicted.or_else(|| stay.running_host()?.realm.bodies.get(&object)).map(|body| &body.state)
    }

    /// The world, if this client is the host, to change it between ticks: on a player's request,
    /// say. Rules that run by themselves belong in [`Game::resolve`].
    pub fn world<'a>(&'a mut self, client: &'a mut Client) -> Option<World<'a, G>> {
        match &mut self.stay.as_mut()?.role {
            Role::Host(host) if host.is_running() => {
                Some(World::new(&mut host.realm, client, false))
            }
            _ => None,
        }
    }

    /// Whether this client is the host, and has caught up with the match.
    pub fn is_host(&self) -> bool {
        self.stay.as_ref().is_some_and(|stay| stay.running_host().is_some())
    }

    /// The tick that this client's own player is at. Outside a room it is zero.
    pub fn tick(&self) -> u64 {
        self.stay.as_ref().map_or(0, |stay| ticks::at::<G>(stay.local_time()))
    }

    /// Measurements of the prediction.
    pub fn stats(&self) -> Stats {
        self.stats
    }

    /// The game's rules.
    pub fn game(&self) -> &G {
        &self.game
    }

    /// The game's rules, to collect the effects that its steps have left there.
    pub fn game_mut(&mut self) -> &mut G {
        &mut self.game
    }
}

impl<G: Game> fmt::Debug for Simulation<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Simulation")
            .field("tick", &self.tick())
            .field("is_host", &self.is_host())
            .field("stats", &self.stats)
            .finish_non_exhaustive()
    }
}

/// Forgives a send that failed for the link or the seat: another one follows soon.
fn game_fault(result: Result<(), Error>) -> Result<(), Error> {
    match result {
        Err(error) if matches!(error.code, ErrorCode::TooLarge | ErrorCode::Invalid) => Err(error),
        _ => Ok(()),
    }
}

/// The object that an event may have made this client's to look after.
fn changed_hands(event: &Event) -> Option<ObjectId> {
    match *event {
        Event::Spawned { object }
        | Event::OwnerChanged { object, .. }
        | Event::StateAuthorityChanged { object, .. } => Some(object),
        _ => None,
    }
}
