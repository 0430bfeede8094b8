//! A whole room, shown as each sender's delayed timeline has it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::de::DeserializeOwned;

use super::backlog::Backlog;
use super::trail::Trail;
use super::{Interpolate, Playback};
use crate::{ActorId, Client, Event, ObjectId, Owner, Properties, RoomTime};

/// Smooths every object of a room, and delays events and property changes to match.
///
/// ```
/// # use roomwire::{Client, Event, motion::Timeline};
/// # fn frame(client: &mut Client, timeline: &mut Timeline) {
/// let events = client.update();
/// for event in timeline.advance(client, &events) {
///     // A shot or a change of pose, at the moment that its sender is shown doing it.
/// }
/// for object in client.room().into_iter().flat_map(|room| room.objects()) {
///     let position: Option<[f32; 2]> = timeline.state(client, object.id());
/// }
/// # }
/// ```
#[derive(Debug, Default)]
pub struct Timeline {
    is_off: bool,
    now: RoomTime,
    senders: BTreeMap<ActorId, Playback>,
    trails: BTreeMap<ObjectId, Trail>,
    /// The trails that have not come to rest. The others cost no time.
    moving: BTreeSet<ObjectId>,
    backlog: Backlog,
}

impl Timeline {
    /// A timeline for a client that has not joined yet. It must be given all of its events.
    pub fn new() -> Self {
        Self::default()
    }

    /// With smoothing off, states are the newest that have come, and nothing is delayed.
    pub fn set_smoothing(&mut self, on: bool) {
        self.is_off = !on;
    }

    /// Takes in one update's events, and moves on to its time. Returns the raised events, calls,
    /// and changes of actors' and objects' properties that their senders are now shown making.
    pub fn advance(&mut self, client: &Client, events: &[Event]) -> Vec<Event> {
        let Some(room) = client.room() else {
            *self = Self { is_off: self.is_off, ..Self::default() };
            return Vec::new();
        };
        let (now, mut due) = (client.room_time(), Vec::new());
        for event in events {
            self.observe(event, room.me(), now);
            self.backlog.observe(event, room, &mut due);
        }
        let elapsed = now - std::mem::replace(&mut self.now, now);
        self.senders.values_mut().for_each(|playback| _ = playback.advance(now));

        let time_of = |sender: ActorId| self.senders.get(&sender).map(Playback::time);
        // Until a new authority's first state has come, it is taken to be as far away as this client.
        let fallback = now - (client.stats().round_trip + Duration::from_millis(100));
        self.moving.retain(|id| {
            self.trails.get_mut(id).is_some_and(|trail| {
                trail.advance(trail.sender().and_then(time_of).unwrap_or(fallback), elapsed)
            })
        });
        self.backlog.release(|sender| time_of(sender).filter(|_| !self.is_off), &mut due);
        due
    }

    fn observe(&mut self, event: &Event, me: ActorId, now: RoomTime) {
        match event {
            Event::Joined { .. } => *self = Self { is_off: self.is_off, now, ..Self::default() },
            Event::ActorLeft { actor, .. } => drop(self.senders.remove(actor)),
            Event::Despawned { object, .. } | Event::ObjectHidden { object } => {
                drop(self.trails.remove(object))
            }
            Event::Raised(raised) if !raised.reliable && raised.sender != me => {
                self.senders.entry(raised.sender).or_default().observe(raised.time, now);
            }
            Event::ObjectState(update) => {
                let was_moving = !self.moving.insert(update.object);
                let trail = self.trails.entry(update.object).or_default();
                match update.sender {
                    None => trail.take_stored(update),
                    Some(sender) if sender == me => trail.take_own(update),
                    Some(sender) => {
                        let playback = self.senders.entry(sender).or_default();
                        playback.observe(update.time, now);
                        trail.take_live(update, playback.interval(), was_moving);
                    }
                }
            }
            _ => {}
        }
    }

    /// The state to draw an object with in this frame: smoothed if it is another's, and as it was
    /// last set if it is this client's. `None` if the client does not see it, or it is no `T`.
    pub fn state<T: Interpolate + DeserializeOwned>(
        &self,
        client: &Client,
        object: ObjectId,
    ) -> Option<T> {
        match self.trails.get(&object).filter(|_| !self.is_off && !client.is_mine(object)) {
            Some(trail) => trail.shown(),
            None => client.room()?.object(object)?.state(),
        }
    }

    /// Where a moving object has probably got to by now. Carry on from here after taking an object
    /// over: from what is on screen, which is in the past, it would jump back for everyone else.
    pub fn present_state<T: Interpolate + DeserializeOwned>(
        &self,
        client: &Client,
        object: ObjectId,
    ) -> Option<T> {
        let carried_on = self.trails.get(&object).and_then(|trail| trail.carried_on_to(self.now));
        carried_on.or_else(|| client.room()?.object(object)?.state())
    }

    /// An actor's or an object's properties, as of the changes that have been shown.
    pub fn properties(&self, owner: impl Into<Owner>) -> Option<&Properties> {
        self.backlog.properties(owner.into())
    }

    /// The timeline that a sender is shown on, once it has sent anything periodic.
    pub fn playback(&self, sender: ActorId) -> Option<&Playback> {
        self.senders.get(&sender)
    }
}
