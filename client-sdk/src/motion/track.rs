//! The recent states of one thing, and its value at any time among them.

use std::collections::VecDeque;
use std::time::Duration;

use super::{Interpolate, Motion};
use crate::RoomTime;

/// How long a thing keeps its speed when its states stop coming.
const MOST_EXTRAPOLATION: Duration = Duration::from_millis(250);

/// Past this many waiting states the oldest go. That is two seconds at 120 a second.
const MOST_STATES: usize = 256;

#[derive(Clone, Debug)]
struct Keyframe<T> {
    time: RoomTime,
    value: T,
    motion: Motion,
}

impl<T> Keyframe<T> {
    fn held(&self) -> Span<'_, T> {
        Span { from: &self.value, towards: None }
    }

    fn towards<'a>(&'a self, to: &'a Self, time: RoomTime) -> Span<'a, T> {
        let elapsed = time.min(to.time + MOST_EXTRAPOLATION) - self.time;
        Span {
            from: &self.value,
            towards: Some((&to.value, elapsed.div_duration_f32(to.time - self.time))),
        }
    }
}

/// States in the order of their time stamps. A [`Playback`](super::Playback) says which time to
/// show; [`SnapshotBuffer`](super::SnapshotBuffer) has both.
#[derive(Clone, Debug)]
pub(super) struct Track<T> {
    states: VecDeque<Keyframe<T>>,
}

impl<T> Default for Track<T> {
    fn default() -> Self {
        Self { states: VecDeque::new() }
    }
}

/// Where a time falls: at one value, or some way from it towards another.
pub(super) struct Span<'a, T> {
    pub(super) from: &'a T,
    pub(super) towards: Option<(&'a T, f32)>,
}

impl<T: Clone> Track<T> {
    /// Adds a state, unless there is a newer one. `interval` is the sender's usual one.
    pub(super) fn push(
        &mut self,
        time: RoomTime,
        value: T,
        mut motion: Motion,
        interval: Duration,
    ) {
        match self.states.back().cloned() {
            Some(last) if time < last.time => return,
            Some(last) if time == last.time => {
                motion.teleported |= last.motion.teleported;
                self.states.pop_back();
            }
            // It set off one interval ago. Spread over the whole rest, the first step would crawl.
            Some(last) if last.motion.rests && time - interval > last.time => {
                self.states.push_back(Keyframe {
                    time: time - interval,
                    motion: Motion::RESTS,
                    ..last
                });
            }
            _ => {}
        }
        self.states.push_back(Keyframe { time, value, motion });
        self.states.drain(..self.states.len().saturating_sub(MOST_STATES));
    }

    /// The value at `time`, or `None` if no state has come. States before that time are dropped.
    pub(super) fn sample(&mut self, time: RoomTime) -> Option<T>
    where
        T: Interpolate,
    {
        self.discard_before(time);
        let Span { from, towards } = self.span(time)?;
        Some(towards.map_or_else(|| from.clone(), |(to, t)| from.interpolate(to, t)))
    }

    /// Drops the states that `time` is past, keeping two to tell the speed from.
    pub(super) fn discard_before(&mut self, time: RoomTime) {
        while self.states.len() > 2 && self.states[1].time <= time {
            self.states.pop_front();
        }
    }

    /// Gives a lone state an earlier one, which is never shown and only tells its speed.
    pub(super) fn add_past(&mut self, time: RoomTime, value: T) {
        if self.states.len() == 1 && time < self.states[0].time {
            self.states.push_front(Keyframe { time, value, motion: Motion::MOVING });
        }
    }

    pub(super) fn discard_after(&mut self, time: RoomTime) {
        while self.states.len() > 1 && self.states.pop_back_if(|state| state.time > time).is_some()
        {
        }
    }

    /// Where `time` falls.
    pub(super) fn span(&self, time: RoomTime) -> Option<Span<'_, T>> {
        let passed = self.states.partition_point(|state| state.time <= time);
        let index = passed.saturating_sub(1).min(self.states.len().saturating_sub(2));
        let from = self.states.get(index)?;
        Some(match self.states.get(index + 1).filter(|_| time > from.time) {
            Some(to) if time >= to.time && (to.motion.rests || to.motion.teleported) => to.held(),
            Some(to) if !to.motion.teleported => from.towards(to, time),
            _ => from.held(),
        })
    }

    /// Where `time` falls on the line through the last two states up to `newest`, rest or no rest.
    pub(super) fn span_beyond(&self, newest: RoomTime, time: RoomTime) -> Option<Span<'_, T>> {
        let mut states = self.states.iter().rev().skip_while(|state| state.time > newest);
        let to = states.next()?;
        Some(
            states
                .next()
                .filter(|_| !to.motion.teleported)
                .map_or(to.held(), |from| from.towards(to, time.max(to.time))),
        )
    }

    /// Whether nothing changes from `time` on, until another state comes.
    pub(super) fn is_still_from(&self, time: RoomTime) -> bool {
        let end = |last: &Keyframe<T>| {
            if last.motion.rests { last.time } else { last.time + MOST_EXTRAPOLATION }
        };
        self.states.back().is_none_or(|last| time >= end(last))
    }

    pub(super) fn latest_time(&self) -> Option<RoomTime> {
        self.states.back().map(|state| state.time)
    }

    /// The newest state's value, with no delay and no smoothing.
    pub(super) fn latest(&self) -> Option<&T> {
        self.states.back().map(|state| &state.value)
    }
}
