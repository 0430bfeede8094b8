//! Events and property changes that wait for their sender's timeline to reach them.

use std::collections::{BTreeMap, VecDeque};

use crate::{ActorId, Event, Owner, Properties, Room, RoomTime};

/// Past this many events waiting for one actor or object, the oldest are shown early.
const MOST_WAITING: usize = 1024;

#[derive(Debug, Default)]
pub(super) struct Backlog {
    /// One queue for each actor and object, which keeps the room's order where it matters.
    lanes: BTreeMap<Owner, VecDeque<Event>>,
    shown: BTreeMap<Owner, Properties>,
}

/// What an event is about, and whose timeline and which time it belongs to, if any.
fn place_of(event: &Event) -> Option<(Owner, Option<ActorId>, RoomTime)> {
    Some(match event {
        Event::Raised(raised) => {
            (raised.sender.into(), (!raised.replayed).then_some(raised.sender), raised.time)
        }
        Event::Called(call) => {
            (call.object.into(), (!call.replayed).then_some(call.caller), call.time)
        }
        Event::ActorProperties { actor, author, time, .. } => ((*actor).into(), *author, *time),
        Event::ObjectProperties { object, author, time, .. } => ((*object).into(), *author, *time),
        _ => return None,
    })
}

impl Backlog {
    pub(super) fn properties(&self, owner: Owner) -> Option<&Properties> {
        self.shown.get(&owner)
    }

    pub(super) fn observe(&mut self, event: &Event, room: &Room, due: &mut Vec<Event>) {
        let of_actor = |actor: &crate::Actor| (actor.id().into(), actor.properties().clone());
        match *event {
            Event::Joined { .. } => self.shown.extend(room.actors().map(of_actor)),
            Event::ActorJoined { actor } => self.shown.extend(room.actor(actor).map(of_actor)),
            Event::Spawned { object } => {
                self.shown.extend(
                    room.object(object).map(|known| (object.into(), known.properties().clone())),
                );
            }
            Event::ActorLeft { actor, .. } => self.close(actor.into(), due),
            Event::Despawned { object, .. } => self.close(object.into(), due),
            _ => {
                if let Some((owner, ..)) = place_of(event) {
                    self.lanes.entry(owner).or_default().push_back(event.clone());
                }
            }
        }
    }

    /// What is gone has no timeline left to wait for.
    fn close(&mut self, owner: Owner, due: &mut Vec<Event>) {
        due.extend(self.lanes.remove(&owner).into_iter().flatten());
        self.shown.remove(&owner);
    }

    /// Moves what has been reached to `due`. A sender with no time of its own is not delayed.
    pub(super) fn release(
        &mut self,
        time_of: impl Fn(ActorId) -> Option<RoomTime>,
        due: &mut Vec<Event>,
    ) {
        let is_reached = |event: &Event| {
            place_of(event).is_none_or(|(_, sender, time)| {
                sender.and_then(&time_of).is_none_or(|shown| time <= shown)
            })
        };
        self.lanes.retain(|owner, lane| {
            loop {
                let is_overfull = lane.len() > MOST_WAITING;
                let Some(event) = lane.pop_front_if(|event| is_overfull || is_reached(event))
                else {
                    break;
                };
                if let Event::ActorProperties { changed, .. }
                | Event::ObjectProperties { changed, .. } = &event
                {
                    self.shown.entry(*owner).and_modify(|shown| shown.apply(changed));
                }
                due.push(event);
            }
            !lane.is_empty()
        });
    }
}
