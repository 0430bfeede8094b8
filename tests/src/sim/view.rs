//! What a game would believe about its room from the events alone. It must match the mirror,
//! through resyncs too.

use std::collections::BTreeMap;

use roomwire::{ActorId, Event, Presence, Properties, Room, RoomSettings};

pub(super) struct View {
    pub(super) is_leaving: bool,
    known: Option<Known>,
}

#[derive(Debug, PartialEq)]
struct Known {
    master: ActorId,
    settings: RoomSettings,
    properties: Properties,
    actors: BTreeMap<ActorId, (Presence, Properties)>,
}

impl Known {
    fn of(room: &Room) -> Self {
        let actors =
            room.actors().map(|actor| (actor.id(), (actor.presence(), actor.properties().clone())));
        let (settings, properties) = (room.settings().clone(), room.properties().clone());
        Self { master: room.master(), settings, properties, actors: actors.collect() }
    }

    fn actor(&mut self, actor: ActorId) -> &mut (Presence, Properties) {
        self.actors.get_mut(&actor).expect("an event names only actors who are there")
    }

    fn turn(&mut self, actor: ActorId, from: &[Presence], to: Presence) {
        let before = std::mem::replace(&mut self.actor(actor).0, to);
        assert!(from.contains(&before), "actor {actor} went from {before:?} to {to:?}");
    }

    fn apply(&mut self, event: &Event, room: &Room) {
        use Presence::{Active, Inactive, Stalled};
        match *event {
            Event::ActorJoined { actor, .. } => {
                let properties =
                    room.actor(actor).expect("it can be looked up").properties().clone();
                assert!(self.actors.insert(actor, (Active, properties)).is_none(), "joined twice");
            }
            Event::ActorLeft { actor, .. } => {
                assert!(
                    room.actor(actor).is_some() && self.actors.remove(&actor).is_some(),
                    "a stranger left"
                );
            }
            Event::ActorInactive { actor, .. } => self.turn(actor, &[Active, Stalled], Inactive),
            Event::ActorReturned { actor, .. } => self.turn(actor, &[Inactive], Active),
            Event::ActorStalled { actor, .. } => self.turn(actor, &[Active], Stalled),
            Event::ActorWoke { actor, .. } => self.turn(actor, &[Stalled], Active),
            Event::MasterChanged { actor, .. } => self.master = actor,
            Event::SettingsChanged => self.settings = room.settings().clone(),
            Event::ActorProperties { actor, ref changed, .. } => self.actor(actor).1.apply(changed),
            Event::RoomProperties { ref changed, .. } => self.properties.apply(changed),
            _ => {}
        }
    }
}

impl View {
    pub(super) fn new(is_leaving: bool) -> Self {
        Self { is_leaving, known: None }
    }

    /// Applies one update's events, and compares the result with the mirror after it.
    pub(super) fn follow(&mut self, events: &[Event], room: &Room) {
        let Some(known) = &mut self.known else {
            self.known = Some(Known::of(room));
            return;
        };
        events.iter().for_each(|event| known.apply(event, room));
        if events.iter().any(|event| !matches!(event, Event::Raised(_) | Event::Succeeded { .. })) {
            assert_eq!(*known, Known::of(room), "the events do not add up to the mirror");
        }
    }
}
