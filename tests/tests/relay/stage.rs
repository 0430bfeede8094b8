//! Games that draw sixty frames a second through a timeline, on a virtual clock.

use std::time::Duration;

use roomwire::motion::{Interpolate, Timeline};
use roomwire::{Event, Join, LinkConditions, ObjectId, Spawn};
use roomwire_tests::{Network, PlayerId, Virtual, World};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::steady;

pub const FRAME: Duration = Duration::from_micros(16_664);

pub struct Stage<const N: usize> {
    pub world: World<Virtual>,
    pub players: [PlayerId; N],
    pub timelines: [Timeline; N],
    /// What each timeline released in the last frame.
    pub released: [Vec<Event>; N],
}

impl<const N: usize> Stage<N> {
    pub fn new(beats_per_second: u32, conditions: Option<LinkConditions>) -> Self {
        let mut world = World::simulated();
        world.net.step = FRAME / 8;
        let players = std::array::from_fn(|index| {
            world.net.route(PlayerId(index)).conditions = conditions;
            let id = world.add_with(world.config().beats_per_second(beats_per_second));
            world[id].enter(Join::or_create("room").options(steady())).unwrap();
            world[id].frozen = true;
            id
        });
        let timelines = players.map(|_| Timeline::new());
        let released = players.map(|_| Vec::new());
        let mut stage = Self { world, players, timelines, released };
        for _ in 0..120 {
            stage.frame();
        }
        stage
    }

    pub fn seconds(&self) -> f64 {
        self.world.net.elapsed().as_secs_f64()
    }

    /// Sends what the last frame set, lets a frame's time pass, and updates every game.
    pub fn frame(&mut self) {
        for id in self.players {
            self.world[id].flush();
        }
        for _ in 0..8 {
            self.world.step();
        }
        for (index, id) in self.players.into_iter().enumerate() {
            let events = self.world[id].update();
            self.released[index] = self.timelines[index].advance(&self.world[id], &events);
            self.world[id].log.extend(events);
        }
    }

    pub fn spawn(&mut self, who: usize, spawn: Spawn) -> ObjectId {
        let (id, _) = self.world[self.players[who]].spawn(spawn).unwrap();
        for _ in 0..30 {
            self.frame();
        }
        id
    }

    pub fn set(&mut self, who: usize, id: ObjectId, state: impl Serialize) {
        self.world[self.players[who]].set_state(id, &state).unwrap();
    }

    pub fn shown<T: Interpolate + DeserializeOwned>(&self, who: usize, id: ObjectId) -> T {
        self.timelines[who].state(&self.world[self.players[who]], id).unwrap()
    }

    /// Runs for `time`, with `act` in each frame, and returns what `viewer` drew.
    pub fn film(
        &mut self,
        time: Duration,
        id: ObjectId,
        viewer: usize,
        mut act: impl FnMut(&mut Self),
    ) -> Vec<f64> {
        let shoot = |_| {
            self.frame();
            act(self);
            self.shown(viewer, id)
        };
        (0..time.as_micros() / FRAME.as_micros()).map(shoot).collect()
    }
}
