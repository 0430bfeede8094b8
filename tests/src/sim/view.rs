//! What a game would believe about its room from the events alone. It must match the mirror,
//! through resyncs too.

use std::collections::BTreeMap;

use roomwire::{ActorId, Event, Object, ObjectId, Presence, Properties, Room, RoomSettings};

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
    level: u64,
    objects: BTreeMap<ObjectId, KnownObject>,
}

#[derive(Debug, PartialEq)]
struct KnownObject {
    owner: Option<ActorId>,
    authority: ActorId,
    input: Option<ActorId>,
    properties: Properties,
    state: Option<Vec<u8>>,
}

impl KnownObject {
    fn of(object: &Object) -> Self {
        Self {
            owner: object.owner(),
            authority: object.state_authority(),
            input: object.input_authority(),
            properties: object.properties().clone(),
            state: object.state_bytes().map(<[u8]>::to_vec),
        }
    }
}

impl Known {
    fn of(room: &Room) -> Self {
        let actors =
            room.actors().map(|actor| (actor.id(), (actor.presence(), actor.properties().clone())));
        let settings = room.settings().clone();
        let properties = room.properties().clone();
        let objects = room.objects().map(|object| (object.id(), KnownObject::of(object))).collect();
        Self {
            master: room.master(),
            settings,
            properties,
            actors: actors.collect(),
            level: room.level(),
            objects,
        }
    }

    fn actor(&mut self, actor: ActorId) -> &mut (Presence, Properties) {
        self.actors.get_mut(&actor).expect("an event names only actors who are there")
    }

    fn object(&mut self, object: ObjectId) -> &mut KnownObject {
        self.objects.get_mut(&object).expect("an event names only objects that are there")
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
            Event::Spawned { object, .. } => {
                let known = KnownObject::of(room.object(object).expect("it can be looked up"));
                assert!(self.objects.insert(object, known).is_none(), "spawned twice");
            }
            Event::Despawned { object, .. } => {
                assert!(
                    room.object(object).is_some() && self.objects.remove(&object).is_some(),
                    "a stranger was despawned"
                );
            }
            Event::ObjectState(ref update) => {
                self.object(update.object).state = Some(update.bytes().to_vec())
            }
            Event::ObjectHidden { object, .. } => self.object(object).state = None,
            Event::ObjectProperties { object, ref changed, .. } => {
                self.object(object).properties.apply(changed)
            }
            Event::OwnerChanged { object, owner, .. } => self.object(object).owner = owner,
            Event::StateAuthorityChanged { object, actor, .. } => {
                self.object(object).authority = actor
            }
            Event::InputAuthorityChanged { object, actor, .. } => self.object(object).input = actor,
            Event::LevelChanged { level, .. } => self.level = level,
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
        for event in events.iter() {
            known.apply(event, room);
        }
        if events.iter().any(|event| !matches!(event, Event::Raised(_) | Event::Succeeded { .. })) {
            // A game is not told of the states that it sets itself.
            for (&id, own) in
                known.objects.iter_mut().filter(|(_, known)| known.authority == room.me())
            {
                own.state = room.object(id).and_then(Object::state_bytes).map(<[u8]>::to_vec);
            }
            assert_eq!(*known, Known::of(room), "the events do not add up to the mirror");
        }
    }
}
