//! The recent states of one thing, and its value at any time among them.

use std::collections::VecDeque;
use std::time::Duration;

use super::Interpolate;
use crate::RoomTime;

/// How long a thing keeps its speed when its states stop coming.
const MOST_EXTRAPOLATION: Duration = Duration::from_millis(250);

/// Past this many waiting states the oldest go. That is two seconds at 120 a second.
const MOST_STATES: usize = 256;

/// How a state relates to its neighbours.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Motion {
    /// The thing jumped here. Nothing between the state before and this one is shown.
    pub teleported: bool,
    /// The thing stays here until the next state. It is not carried past this one.
    pub rests: bool,
}

impl Motion {
    /// An ordinary state on the way.
    pub const MOVING: Self = Self { teleported: false, rests: false };
    /// The first state after a jump.
    pub const TELEPORTED: Self = Self { teleported: true, rests: false };
    /// The last state before a rest.
    pub const RESTS: Self = Self { teleported: false, rests: true };
}

#[derive(Clone, Debug)]
struct State<T> {
    time: RoomTime,
    value: T,
    motion: Motion,
}

/// States in the order of their time stamps. A [`Playback`](super::Playback) says which time to
/// show; [`SnapshotBuffer`](super::SnapshotBuffer) has both.
#[derive(Clone, Debug)]
pub struct Track<T> {
    states: VecDeque<State<T>>,
}

impl<T> Default for Track<T> {
    fn default() -> Self {
        Self { states: VecDeque::new() }
    }
}

impl<T: Interpolate> Track<T> {
    /// A track with no states.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a state, unless there is a newer one. `interval` is the sender's usual one.
    pub fn push(&mut self, time: RoomTime, value: T, mut motion: Motion, interval: Duration) {
        match self.states.back().cloned() {
            Some(last) if time < last.time => return,
            Some(last) if time == last.time => {
                motion.teleported |= last.motion.teleported;
                self.states.pop_back();
            }
            // It set off one interval ago. Spread over the whole rest, the first step would crawl.
            Some(last) if last.motion.rests && time - interval > last.time => {
                self.states.push_back(State {
                    time: time - interval,
                    motion: Motion::RESTS,
                    ..last
                });
            }
            _ => {}
        }
        self.states.push_back(State { time, value, motion });
        self.states.drain(..self.states.len().saturating_sub(MOST_STATES));
    }

    /// The value at `time`, or `None` if no state has come. States before that time are dropped.
    pub fn sample(&mut self, time: RoomTime) -> Option<T> {
        while self.states.len() > 2 && self.states[1].time <= time {
            self.states.pop_front();
        }
        let from = self.states.front()?;
        let Some(to) = self.states.get(1).filter(|_| time > from.time) else {
            return Some(from.value.clone());
        };
        if time >= to.time && (to.motion.rests || to.motion.teleported) {
            return Some(to.value.clone());
        }
        if to.motion.teleported {
            return Some(from.value.clone());
        }
        let elapsed = time.min(to.time + MOST_EXTRAPOLATION) - from.time;
        Some(from.value.interpolate(&to.value, elapsed.div_duration_f32(to.time - from.time)))
    }

    /// The newest state's value, with no delay and no smoothing.
    pub fn latest(&self) -> Option<&T> {
        self.states.back().map(|state| &state.value)
    }
}
