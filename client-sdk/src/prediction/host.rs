//! The master's simulation: taking over, running the ticks, and keeping in step with the room.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::body::{Body, SteppedTicks};
use super::checkpoint::{self, Inboxes};
use super::controls::Sample;
use super::inbox::Inbox;
use super::peers::Peers;
use super::predictor::Predictor;
use super::wire::MOST_OBJECTS;
use super::world::{first_state, is_marked};
use super::world_state::{Samples, WorldState};
use super::{Game, ticks};
use crate::{ActorId, Client, Error, Event, ObjectId, Raised, RequestId, Room, RoomTime, State};

/// How long a new host waits for the players' inputs since the checkpoint.
const INPUT_WAIT: Duration = Duration::from_millis(500);

/// The most that is simulated in one go. It covers all that clients can have predicted since a
/// checkpoint. Later ticks that are overdue are skipped, so the match has simply paused.
const MOST_CAUGHT_UP: Duration = Duration::from_millis(1250);

const CHECKPOINTS_PER_SECOND: u32 = 10;

pub(super) struct Host<G: Game> {
    pub(super) world_state: WorldState<G>,
    inboxes: Inboxes<G>,
    peers: Peers,
    /// While it waits for inputs, the time at which it stops.
    waits_until: Option<RoomTime>,
    /// The tick that was due when it took over. Up to there, it repeats the last host's ticks.
    took_over: u64,
    published: u64,
    /// The tick of the newest checkpoint, and the objects in it.
    stored: (u64, BTreeSet<ObjectId>),
}

impl<G: Game> Host<G> {
    /// Starts from the room's checkpoint. An object that is missing from that starts afresh, if it
    /// `was_hosted` or the checkpoint's author spawned it.
    pub(super) fn take_over(
        room: &Room,
        now: RoomTime,
        was_hosted: impl Fn(ObjectId) -> bool,
    ) -> Self {
        let due = ticks::at::<G>(now);
        let stored = room.checkpoint();
        let (mut world_state, inboxes) = stored
            .and_then(|stored| checkpoint::decode(stored.payload(), due))
            .unwrap_or_else(|| (WorldState::new(due, BTreeMap::new()), Inboxes::new()));
        let author = stored.map(|stored| stored.author);
        for object in room.objects().filter(|object| object.owner().is_none()) {
            let id = object.id();
            if !world_state.bodies.contains_key(&id)
                && world_state.bodies.len() < MOST_OBJECTS
                && is_marked(object)
                && (author == Some(id.spawner) || was_hosted(id))
                && let Some(state) = first_state::<G>(object)
            {
                world_state.bodies.insert(id, Body::new(state));
            }
        }
        Self { inboxes, waits_until: Some(now + INPUT_WAIT), ..Self::new(room, world_state, due) }
    }

    fn new(room: &Room, world_state: WorldState<G>, due: u64) -> Self {
        Self {
            world_state,
            inboxes: Inboxes::new(),
            peers: Peers::new(room.master_epoch()),
            waits_until: None,
            took_over: due,
            published: due,
            stored: Default::default(),
        }
    }

    /// Carries on under new tick numbers, after the room's clock has been set back.
    pub(super) fn renumber(&mut self, room: &Room, now: RoomTime) {
        let due = ticks::at::<G>(now);
        let reused = self.world_state.tick.max(self.peers.reused);
        *self = Self::new(
            room,
            WorldState::new(due, std::mem::take(&mut self.world_state.bodies)),
            due,
        );
        self.peers.reused = reused;
    }

    /// Whether it has caught up since it took over.
    pub(super) fn is_running(&self) -> bool {
        self.waits_until.is_none()
    }

    /// Drops what the room no longer has, and follows its input authorities.
    pub(super) fn follow(&mut self, room: &Room, events: &[Event]) {
        for event in events {
            match event {
                Event::Despawned { object, .. } => drop(self.world_state.bodies.remove(object)),
                Event::LevelChanged { .. } => self.stored = Default::default(),
                _ => {}
            }
        }
        self.world_state.bodies.retain(|&id, _| room.object(id).is_some());
        self.world_state.despawned.retain(|&id| room.object(id).is_some());
        self.peers.forget_leavers(room);
        self.follow_players(room);
    }

    fn follow_players(&mut self, room: &Room) {
        let player_of = |id| room.object(id).and_then(|object| object.input_authority());
        // The old host's player keeps its last input until the present, or it would seem to have
        // turned round some time ago.
        let is_past = self.world_state.tick < self.took_over;
        self.inboxes.retain(|&id, inbox| {
            self.world_state.bodies.contains_key(&id)
                && player_of(id).map_or(is_past, |player| player == inbox.actor)
        });
        for (id, player) in
            self.world_state.bodies.keys().filter_map(|&id| Some((id, player_of(id)?)))
        {
            let blank = || Inbox::new(player, self.world_state.tick, Sample::default());
            self.inboxes.entry(id).or_insert_with(blank);
        }
    }

    /// Despawns those of `suspects` that pose as simulated objects: a player's forgeries, and what
    /// a host spawned after it had lost the role.
    pub(super) fn remove_strays(&mut self, client: &mut Client, suspects: Vec<ObjectId>) {
        for id in suspects {
            let object = client.room().and_then(|room| room.object(id));
            if !self.world_state.despawned.contains(&id)
                && !self.world_state.bodies.contains_key(&id)
                && client.has_state_authority(id)
                && object.is_some_and(|object| object.owner().is_none() && is_marked(object))
            {
                // One that stays is neither simulated nor shown.
                let _ = client.despawn(id);
                self.world_state.despawned.insert(id);
            }
        }
    }

    pub(super) fn receive(&mut self, message: &Raised, now: RoomTime) -> Option<()> {
        self.peers.receive(message, &mut self.inboxes, self.world_state.tick, now)
    }

    /// Takes the inputs of the host's own player, which need no message.
    pub(super) fn receive_own(&mut self, id: ObjectId, predictor: &Predictor<G>, now: RoomTime) {
        let Some(inbox) = self.inboxes.get_mut(&id) else { return };
        for (tick, sample) in predictor.samples() {
            if inbox.wants(tick, ticks::at::<G>(now)) {
                inbox.put(tick, sample.clone(), self.world_state.tick);
            }
        }
    }

    pub(super) fn steered_by(&self, actor: ActorId) -> BTreeMap<ObjectId, Body<G>> {
        let own = self.inboxes.iter().filter(|(_, inbox)| inbox.actor == actor);
        own.filter_map(|(&id, _)| Some((id, self.world_state.bodies.get(&id)?.clone()))).collect()
    }

    /// How many ticks to run now.
    pub(super) fn ticks_due(&mut self, room: &Room, now: RoomTime) -> u64 {
        let mut players =
            self.world_state.bodies.keys().filter_map(|&id| room.object(id)?.input_authority());
        let has_all = players.all(|player| player == room.me() || self.peers.has_heard(player));
        self.waits_until.take_if(|until| has_all || now >= *until);
        let most = if self.is_running() { ticks::within::<G>(MOST_CAUGHT_UP) } else { 0 };
        ticks::at::<G>(now).saturating_sub(self.world_state.tick).min(most)
    }

    /// Gives up on the ticks that are still overdue, but for the last.
    pub(super) fn skip_to(&mut self, now: RoomTime) -> bool {
        let due = ticks::at::<G>(now);
        let is_behind = self.is_running() && self.world_state.tick < due;
        if is_behind {
            self.world_state.tick = due - 1;
        }
        is_behind
    }

    pub(super) fn tick(&mut self, game: &mut G, client: &mut Client, stepped: &mut SteppedTicks) {
        let tick = self.world_state.tick + 1;
        let scene = self.world_state.scene();
        let mut samples: Samples<G> =
            self.inboxes.iter_mut().map(|(&id, inbox)| (id, inbox.take(tick))).collect();
        self.world_state.think(game, &scene, &mut samples);
        self.world_state.step(game, &scene, &samples, stepped);
        self.world_state.resolve(game, client, tick <= self.took_over);
        if let Some(room) = client.room() {
            self.follow_players(room);
        }
    }

    pub(super) fn publish(&mut self, client: &mut Client) -> Result<(), Error> {
        if !ticks::is_due::<G>(self.published, self.world_state.tick, G::SNAPSHOTS_PER_SECOND) {
            return Ok(());
        }
        self.published = self.world_state.tick;
        self.peers.publish(client, &self.world_state, &self.inboxes)
    }

    /// Stores a checkpoint if one is due. One is due after each spawn or despawn: a new host that
    /// started from before a spawn would make it a second time.
    pub(super) fn store(&mut self, client: &mut Client) -> Result<Option<RequestId>, Error> {
        let (tick, objects) = &self.stored;
        let is_due = ticks::is_due::<G>(*tick, self.world_state.tick, CHECKPOINTS_PER_SECOND)
            || !objects.iter().eq(self.world_state.bodies.keys());
        if !is_due || !self.is_running() || client.state() != State::InRoom {
            return Ok(None);
        }
        self.stored = (self.world_state.tick, self.world_state.bodies.keys().copied().collect());
        client
            .store_checkpoint_bytes(checkpoint::encode(&self.world_state, &self.inboxes)?)
            .map(Some)
    }
}
