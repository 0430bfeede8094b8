//! The host's authoritative world: its objects, its last second, and what one tick does to it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::body::{Body, PublicState, Scene, SteppedTicks};
use super::controls::Sample;
use super::shadow::ShadowPrediction;
use super::ticks::{self, PARTS, SECOND};
use super::world::Registry;
use super::{Context, Controls, Game, World};
use crate::ObjectId;

pub(super) type Samples<G> = BTreeMap<ObjectId, Sample<<G as Game>::Input>>;

pub(super) struct WorldState<G: Game> {
    pub(super) tick: u64,
    pub(super) bodies: BTreeMap<ObjectId, Body<G>>,
    /// Objects that are gone from here, and will be from the room.
    pub(super) despawned: BTreeSet<ObjectId>,
    /// How each recent tick ended, oldest first.
    pub(super) history: VecDeque<(u64, Scene<G>)>,
    /// How far behind the newest tick each object's player saw the others, in parts of a tick.
    lags: BTreeMap<ObjectId, u16>,
    /// For each object whose player predicts it, with what that player drew in the newest tick.
    shadows: BTreeMap<ObjectId, (ShadowPrediction<G>, PublicState<G::Public>)>,
}

impl<G: Game> WorldState<G> {
    pub(super) fn new(tick: u64, bodies: BTreeMap<ObjectId, Body<G>>) -> Self {
        Self {
            tick,
            bodies,
            despawned: BTreeSet::new(),
            history: VecDeque::new(),
            lags: BTreeMap::new(),
            shadows: BTreeMap::new(),
        }
    }

    pub(super) fn scene(&self) -> Scene<G> {
        self.bodies.iter().map(|(&id, body)| (id, body.seen())).collect()
    }

    /// Adds the AI's input for the next tick of each object that has none in `samples`.
    pub(super) fn think(&self, game: &mut G, scene: &Scene<G>, samples: &mut Samples<G>) {
        for (&id, body) in &self.bodies {
            samples.entry(id).or_insert_with(|| {
                let mut controls = Controls::default();
                game.think(&body.state, &mut controls, &Context::new(id, self.tick + 1, scene));
                let mut sample = controls.sample();
                // Its controls start at rest each tick, so a button that stays down looks new.
                sample.pressed &= !(sample.held & body.held);
                sample
            });
        }
    }

    /// The first half of a tick: each object's own step.
    pub(super) fn step(
        &mut self,
        game: &mut G,
        scene: &Scene<G>,
        samples: &Samples<G>,
        stepped: &mut SteppedTicks,
    ) {
        self.tick += 1;
        self.lags = samples.iter().map(|(&id, sample)| (id, sample.screen.lag)).collect();
        let mut shadows = std::mem::take(&mut self.shadows);
        for (&id, sample) in samples {
            let Some(body) = self.bodies.get_mut(&id) else { continue };
            let before = (sample.screen.lag > 0 && !G::MAX_REWIND.is_zero()).then(|| body.clone());
            body.step(game, sample, stepped.context(id, self.tick, scene));
            if let Some(before) = before {
                let mut shadow = match shadows.remove(&id) {
                    Some((shadow, _)) if shadow.is_at(self.tick) => shadow,
                    _ => ShadowPrediction::new(id, self.tick - 1, before),
                };
                let drawn = shadow.follow(self.tick, sample, &self.history, game, stepped);
                self.shadows.extend(drawn.map(|drawn| (id, (shadow, drawn))));
            }
        }
    }

    /// An object as it was on its own player's screen.
    pub(super) fn predicted(&self, id: ObjectId) -> Option<G::Public> {
        let body = self.bodies.get(&id)?;
        let drawn = self.shadows.get(&id).filter(|(_, drawn)| drawn.teleports == body.teleports);
        Some(drawn.map_or_else(|| G::public(&body.state), |(_, drawn)| drawn.public.clone()))
    }

    /// The second half: the rules between objects.
    pub(super) fn resolve(
        &mut self,
        game: &mut G,
        registry: &mut dyn Registry,
        is_replaying: bool,
    ) {
        game.resolve(&mut World::new(self, registry, is_replaying));
        for (id, (shadow, _)) in &mut self.shadows {
            if let Some(body) = self.bodies.get(id) {
                shadow.end_tick(self.tick, body.clone());
            }
        }
        self.history.push_back((self.tick, self.scene()));
        let oldest = self.tick.saturating_sub(ticks::within::<G>(SECOND));
        while self.history.pop_front_if(|(tick, _)| *tick < oldest).is_some() {}
    }

    /// The other objects as they were on the screen of whoever steers `viewer`.
    pub(super) fn rewind(&self, viewer: ObjectId) -> Vec<(ObjectId, G::Public)> {
        let claimed = self.lags.get(&viewer).copied().unwrap_or(0);
        let lag = u64::from(claimed).min(ticks::parts_within::<G>(G::MAX_REWIND));
        let moment = (self.tick * PARTS).saturating_sub(lag);

        let present = self.scene();
        let past = self.history.iter().filter(|(tick, _)| *tick < self.tick);
        let mut scenes: Vec<_> = past.map(|(tick, scene)| (tick * PARTS, scene)).collect();
        scenes.push((self.tick * PARTS, &present));
        let scenes = &scenes[scenes.partition_point(|&(at, _)| at <= moment).saturating_sub(1)..];
        let (from, first) = scenes[0];
        let next = scenes.get(1);
        let t = next.map_or(0.0, |(to, _)| moment.saturating_sub(from) as f32 / (to - from) as f32);

        let rewound = present.iter().filter(|(id, _)| **id != viewer).filter_map(|(&id, now)| {
            let then = first.get(&id)?;
            if then.teleports == now.teleports {
                return Some((id, then.towards(next.and_then(|(_, scene)| scene.get(&id)), t)));
            }
            let mut since = scenes.iter().filter_map(|(_, scene)| scene.get(&id));
            Some((id, since.find(|seen| seen.teleports == now.teleports)?.public.clone()))
        });
        rewound.collect()
    }
}
