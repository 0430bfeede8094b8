//! The other objects on a client's screen: a little in the past, between two snapshots.

use std::collections::{BTreeMap, VecDeque};

use super::Game;
use super::body::Scene;
use super::ticks::{self, PARTS, SECOND};
use crate::motion::Playback;
use crate::{ObjectId, RoomTime};

pub(super) struct View<G: Game> {
    scenes: VecDeque<(u64, Scene<G>)>,
    playback: Playback,
    /// The moment on screen, in parts of a tick.
    moment: u64,
}

impl<G: Game> Default for View<G> {
    fn default() -> Self {
        Self { scenes: VecDeque::new(), playback: Playback::default(), moment: 0 }
    }
}

impl<G: Game> View<G> {
    /// Stands still on one scene until snapshots come.
    pub(super) fn frozen(tick: u64, scene: Scene<G>) -> Self {
        Self { scenes: [(tick, scene)].into(), ..Self::default() }
    }

    pub(super) fn push(&mut self, tick: u64, scene: Scene<G>, now: RoomTime) {
        // A new host overrules whatever the old one said of later ticks.
        while self.scenes.pop_back_if(|(old, _)| *old >= tick).is_some() {}
        self.scenes.push_back((tick, scene));
        self.drop_before(tick.saturating_sub(ticks::within::<G>(SECOND)));
        self.playback.observe(RoomTime::from_start(ticks::span::<G>(tick)), now);
    }

    /// Keeps one scene from `tick` or before, to blend from.
    fn drop_before(&mut self, tick: u64) {
        while self.scenes.get(1).is_some_and(|(next, _)| *next <= tick) {
            self.scenes.pop_front();
        }
    }

    /// Takes a predicted object off the screen if it is gone. Its past has been shown already.
    pub(super) fn hide_if_gone(&mut self, object: ObjectId) {
        if self.newest().is_some_and(|scene| !scene.contains_key(&object)) {
            for (_, scene) in &mut self.scenes {
                scene.remove(&object);
            }
        }
    }

    pub(super) fn newest(&self) -> Option<&Scene<G>> {
        self.scenes.back().map(|(_, scene)| scene)
    }

    /// Moves on to `now`, and returns the moment on screen. When snapshots run out it waits: the
    /// host can only test a hit against what has really happened.
    pub(super) fn advance(&mut self, now: RoomTime) -> u64 {
        if let Some(((first, _), (last, _))) = self.scenes.front().zip(self.scenes.back()) {
            let wanted = ticks::parts_within::<G>(self.playback.advance(now).since_start());
            self.moment = wanted.clamp(first * PARTS, last * PARTS);
            self.drop_before(self.moment / PARTS);
        }
        self.moment
    }

    pub(super) fn shown(&self) -> BTreeMap<ObjectId, G::Public> {
        let Some((from, scene)) = self.scenes.front() else { return BTreeMap::new() };
        let next = self.scenes.get(1);
        let since = self.moment.saturating_sub(from * PARTS);
        let t = next.map_or(0.0, |(to, _)| since as f32 / ((to - from) * PARTS) as f32);
        let next_of = |id| next.and_then(|(_, scene)| scene.get(id));
        scene.iter().map(|(id, seen)| (*id, seen.towards(next_of(id), t))).collect()
    }
}
