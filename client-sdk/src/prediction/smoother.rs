//! What is drawn of a predicted object: its last two ticks, with a correction's error fading out.

use super::body::PublicState;
use crate::motion::Interpolate;

pub(super) struct Smoother<P> {
    before: P,
    now: P,
    /// What `now` would be with no error.
    truth: PublicState<P>,
    /// The ticks until the error is gone.
    fading: u64,
}

impl<P: Interpolate> Smoother<P> {
    pub(super) fn new(truth: PublicState<P>) -> Self {
        Self { before: truth.public.clone(), now: truth.public.clone(), truth, fading: 0 }
    }

    /// Moves on by a tick.
    pub(super) fn advance(&mut self, truth: PublicState<P>) {
        if truth.teleports != self.truth.teleports {
            *self = Self::new(truth);
            return;
        }
        let mut next = truth.public.clone();
        if self.fading > 1 {
            // The new truth plus the old error, with blends as the only arithmetic. Each starts
            // from the truth, so what cannot be blended is never out of date.
            let carried = next.interpolate(&self.now, 0.5).interpolate(&self.truth.public, -1.0);
            next = next.interpolate(&carried, 1.0 - 1.0 / self.fading as f32);
        }
        self.fading = self.fading.saturating_sub(1);
        self.before = std::mem::replace(&mut self.now, next);
        self.truth = truth;
    }

    /// The present tick has turned out otherwise. What is drawn gets there in `ticks` ticks.
    pub(super) fn correct(&mut self, truth: PublicState<P>, ticks: u64) {
        if truth.teleports != self.truth.teleports {
            *self = Self::new(truth);
        } else {
            self.truth = truth;
            self.fading = ticks;
        }
    }

    /// Between the last two ticks. What cannot be blended is the newer one's from the start.
    pub(super) fn at(&self, fraction: f32) -> P {
        self.now.interpolate(&self.before, (1.0 - fraction).min(1.0 - f32::EPSILON))
    }
}
