//! One thing from one sender.

use super::{Interpolate, Motion, Playback, Track};
use crate::RoomTime;

/// Turns one sender's periodic states into a value for every frame.
#[derive(Clone, Debug)]
pub struct SnapshotBuffer<T> {
    playback: Playback,
    track: Track<T>,
}

impl<T> Default for SnapshotBuffer<T> {
    fn default() -> Self {
        Self { playback: Playback::default(), track: Track::default() }
    }
}

impl<T: Interpolate> SnapshotBuffer<T> {
    /// A buffer with no states.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a state that was stamped `sent` and has come at `now`.
    pub fn push(&mut self, sent: RoomTime, now: RoomTime, value: T) {
        self.push_with(sent, now, value, Motion::MOVING);
    }

    /// As [`SnapshotBuffer::push`], for a state that follows a jump or begins a rest.
    pub fn push_with(&mut self, sent: RoomTime, now: RoomTime, value: T, motion: Motion) {
        self.playback.observe(sent, now);
        self.track.push(sent, value, motion, self.playback.interval());
    }

    /// The value to show in the frame at `now`, or `None` if no state has come.
    pub fn sample(&mut self, now: RoomTime) -> Option<T> {
        self.track.sample(self.playback.advance(now))
    }

    /// The newest state's value, with no delay and no smoothing.
    pub fn latest(&self) -> Option<&T> {
        self.track.latest()
    }

    /// The timeline that it is shown on.
    pub fn playback(&self) -> &Playback {
        &self.playback
    }
}
