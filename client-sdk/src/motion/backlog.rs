//! Events and property changes that wait for their sender's timeline to reach them.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use crate::{ActorId, Event, ObjectId, Owner, Properties, RoomTime};

/// Past this many events waiting for one actor or object, the oldest are shown early.
const MOST_WAITING: usize = 1024;

/// Whose timeline an event is on, and where. One that has none waits only for those before it.
pub(super) type Cue = Option<(ActorId, RoomTime)>;

#[derive(Debug, Default)]
pub(super) struct Backlog {
    /// One queue for each actor and object, which keeps the room's order where it matters.
    lanes: BTreeMap<Owner, VecDeque<(Cue, Event)>>,
    shown: BTreeMap<Owner, Properties>,
    unannounced: BTreeSet<ObjectId>,
}

impl Backlog {
    pub(super) fn properties(&self, owner: Owner) -> Option<&Properties> {
        self.shown.get(&owner)
    }

    /// Whether the object's `Spawned` is still waiting.
    pub(super) fn is_unannounced(&self, object: ObjectId) -> bool {
        self.unannounced.contains(&object)
    }

    pub(super) fn open(&mut self, owner: Owner, properties: &Properties) {
        self.shown.insert(owner, properties.clone());
    }

    pub(super) fn push(&mut self, owner: Owner, cue: Cue, event: &Event) {
        if let Event::Spawned { object } = *event {
            self.unannounced.insert(object);
        }
        self.lanes.entry(owner).or_default().push_back((cue, event.clone()));
    }

    /// Forgets the properties of what is gone.
    pub(super) fn close(&mut self, owner: Owner) {
        self.shown.remove(&owner);
    }

    /// Takes out what has been reached. A sender with no time of its own is not delayed.
    pub(super) fn release(&mut self, time_of: impl Fn(ActorId) -> Option<RoomTime>) -> Vec<Event> {
        let is_reached = |cue: Cue| {
            cue.is_none_or(|(sender, time)| time_of(sender).is_none_or(|shown| time <= shown))
        };
        let mut due = Vec::new();
        self.lanes.retain(|owner, lane| {
            loop {
                let is_overfull = lane.len() > MOST_WAITING;
                let Some((_, event)) =
                    lane.pop_front_if(|(cue, _)| is_overfull || is_reached(*cue))
                else {
                    break;
                };
                match &event {
                    Event::ActorProperties { changed, .. }
                    | Event::ObjectProperties { changed, .. } => {
                        self.shown.entry(*owner).and_modify(|shown| shown.apply(changed));
                    }
                    Event::Spawned { object } => _ = self.unannounced.remove(object),
                    _ => {}
                }
                due.push(event);
            }
            !lane.is_empty()
        });
        due
    }
}
