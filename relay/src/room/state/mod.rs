//! What a room knows. Each part keeps its own data, and the rules that concern it alone. Rules that
//! span several parts are in [`rules`](super::rules).

pub(super) mod bans;
pub(super) mod cache;
pub(super) mod checkpoint;
pub(super) mod clock;
mod context;
pub(super) mod groups;
pub(super) mod hooks;
pub(super) mod master;
pub(super) mod objects;
pub(super) mod pool;
pub(super) mod properties;
pub(super) mod reservations;
pub(super) mod seats;
pub(super) mod storage;

use std::sync::Arc;

use roomwire_protocol::{ActorId, Moment, Owner, RelayMessage, RoomOptions, RoomSettings, Value};

use self::bans::Bans;
use self::cache::EventCache;
use self::checkpoint::Checkpoint;
pub(super) use self::context::Context;
use self::hooks::RoomHooks;
use self::objects::Objects;
use self::properties::PropertyStore;
use self::reservations::Reservations;
use super::input::Identity;
use crate::Limits;
use crate::hooks::RoomView;

pub(super) struct State {
    /// The parts that every other part needs. It is apart so that it can be lent to them.
    pub(super) cx: Context,
    pub(super) lifetime: Lifetime,
    pub(super) password: String,
    pub(super) reservations: Reservations,
    pub(super) bans: Bans,
    /// The room's own. Actors and objects hold theirs.
    pub(super) properties: PropertyStore,
    pub(super) cache: EventCache,
    pub(super) objects: Objects,
    pub(super) checkpoint: Checkpoint,
    /// How many level changes there have been.
    pub(super) level: u64,
    pub(super) hooks: RoomHooks,
}

/// The room's own timers.
pub(super) struct Lifetime {
    /// Until then a restored room waits for its actors, and marks nobody inactive or stalled.
    pub(super) grace_until: Moment,
    /// When it ends, if it is empty.
    pub(super) closes_at: Option<Moment>,
    /// No timer of any part fires before this.
    pub(super) next_timer: Moment,
    pub(super) is_closed: bool,
}

impl State {
    pub(super) fn new(
        now: Moment,
        identity: Arc<Identity>,
        limits: Arc<Limits>,
        options: &RoomOptions,
    ) -> Self {
        let mut settings = RoomSettings::default();
        settings.max_actors = limits.client.actors;
        settings.actor_ttl = settings.actor_ttl.min(limits.client.ttl);
        settings.apply(options);
        Self {
            cx: Context::new(now, identity, limits, settings),
            lifetime: Lifetime {
                grace_until: now,
                closes_at: None,
                next_timer: Moment::NEVER,
                is_closed: false,
            },
            password: options.password.clone().unwrap_or_default(),
            reservations: Reservations::default(),
            bans: Bans::default(),
            properties: PropertyStore::default(),
            cache: EventCache::default(),
            objects: Objects::default(),
            checkpoint: Checkpoint::default(),
            level: 0,
            hooks: RoomHooks::default(),
        }
    }

    pub(super) fn properties_of(&self, owner: Owner) -> Option<&PropertyStore> {
        match owner {
            Owner::Actor(actor) => self.cx.seats.get(actor).map(|seat| &seat.properties),
            Owner::Object(id) => self.objects.get(id).ok().map(|object| object.properties()),
            _ => Some(&self.properties),
        }
    }

    /// Empties the lists of changes that the parts keep for the journal.
    pub(super) fn forget_changes(&mut self) {
        self.cx.take_property_changes();
        self.cx.seats.forget_changes();
        self.cx.storage.forget_changes();
        self.cache.forget_changes();
        self.objects.forget_changes();
    }

    /// The first message of a snapshot. An empty room's master is actor 0.
    pub(super) fn snapshot_head(&self) -> RelayMessage {
        RelayMessage::Snapshot {
            master: self.cx.master.actor().unwrap_or(ActorId::ROOM),
            epoch: self.cx.master.epoch(),
            settings: self.cx.settings.clone(),
            level: self.level,
        }
    }
}

impl RoomView for State {
    fn app(&self) -> &str {
        &self.cx.identity.app
    }

    fn name(&self) -> &str {
        &self.cx.identity.name
    }

    fn settings(&self) -> &RoomSettings {
        &self.cx.settings
    }

    fn largest_payload(&self) -> usize {
        self.cx.limits.client.payload
    }

    fn master(&self) -> Option<ActorId> {
        self.cx.master.actor()
    }

    fn actors(&self) -> Vec<ActorId> {
        self.cx.seats.iter().map(|seat| seat.actor).collect()
    }

    fn user(&self, actor: ActorId) -> Option<&str> {
        self.cx.seats.get(actor)?.user.as_deref()
    }

    fn property(&self, owner: Owner, key: &str) -> Value {
        self.properties_of(owner).map(|store| store.value(key)).unwrap_or_default()
    }
}
