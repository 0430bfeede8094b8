//! One object that this client steers: its inputs, its prediction, and the rollback.

use std::any::type_name;
use std::collections::VecDeque;

use super::body::{Body, Scene, SteppedTicks};
use super::controls::{Sample, Screen};
use super::smoother::Smoother;
use super::ticks::{self, INPUTS_KEPT, MOST_PREDICTED};
use super::wire::Run;
use super::{Controls, Game, Stats};
use crate::{Error, ObjectId};

/// What a prediction needs besides its object.
pub(super) struct StepEnv<'a, G: Game> {
    pub(super) game: &'a mut G,
    pub(super) scene: &'a Scene<G>,
    pub(super) stepped: &'a mut SteppedTicks,
}

pub(super) struct Predictor<G: Game> {
    id: ObjectId,
    pub(super) controls: Controls<G::Input>,
    /// The inputs of the ticks from `first` on, each with its encoding.
    log: VecDeque<(Sample<G::Input>, Vec<u8>)>,
    first: u64,
    /// The newest inputs that the host has acknowledged, and that it has been sent.
    pub(super) acknowledged: u64,
    pub(super) sent: u64,
    /// The newest tick that the host has told the outcome of.
    confirmed: u64,
    /// What was predicted for each tick since, encoded.
    predicted: VecDeque<Vec<u8>>,
    pub(super) body: Body<G>,
    smoother: Smoother<G::Public>,
}

impl<G: Game> Predictor<G> {
    pub(super) fn new(id: ObjectId, tick: u64, body: Body<G>) -> Self {
        Self {
            id,
            controls: Controls::default(),
            log: VecDeque::new(),
            first: tick,
            acknowledged: 0,
            sent: 0,
            confirmed: tick,
            predicted: VecDeque::new(),
            smoother: Smoother::new(body.seen()),
            body,
        }
    }

    /// The tick that `body` has been through.
    fn tick(&self) -> u64 {
        self.confirmed + self.predicted.len() as u64
    }

    /// The first tick that has no input yet.
    pub(super) fn end(&self) -> u64 {
        self.first + self.log.len() as u64
    }

    /// Reads the controls for each new tick up to `local`.
    pub(super) fn sample(&mut self, local: u64, screen: Screen) -> Result<(), Error> {
        let last = local.min(self.confirmed + ticks::within::<G>(MOST_PREDICTED));
        if self.end() <= self.confirmed {
            // The host has gone on without inputs, and will until new ones can reach it.
            self.log.clear();
            self.first = last.max(self.confirmed + 1);
        }
        while self.end() <= last {
            let screen = Screen { confirmed: self.confirmed as u8, ..screen };
            let bytes = Sample { screen, ..self.controls.sample() }.encode()?;
            // Predict with what the host will read, in case the encoding rounds.
            let sample = Sample::decode(&bytes).ok_or_else(|| {
                Error::invalid(format!("a {} does not read back", type_name::<G::Input>()))
            })?;
            self.log.push_back((sample, bytes));
        }
        self.trim();
        Ok(())
    }

    /// Takes the input for the next tick from elsewhere than the controls.
    pub(super) fn record(&mut self, tick: u64, sample: Sample<G::Input>) {
        self.first = tick - self.log.len() as u64;
        self.log.push_back((sample, Vec::new()));
        self.trim();
    }

    fn trim(&mut self) {
        while self.log.len() as u64 > ticks::within::<G>(INPUTS_KEPT) {
            self.log.pop_front();
            self.first += 1;
        }
    }

    pub(super) fn samples(&self) -> impl Iterator<Item = (u64, &Sample<G::Input>)> {
        (self.first..).zip(self.log.iter().map(|(sample, _)| sample))
    }

    /// The inputs to send: at most `repeats` that are unacknowledged, and `most` that are new.
    pub(super) fn run(&self, repeats: u64, most: u64) -> Run<'_> {
        let first = (self.acknowledged.max(self.sent.saturating_sub(repeats)) + 1)
            .clamp(self.first, self.end());
        let end = (first.max(self.sent + 1) + most).min(self.end());
        let samples = self.log.range((first - self.first) as usize..(end - self.first) as usize);
        Run { object: self.id, first, samples: samples.map(|(_, bytes)| &bytes[..]).collect() }
    }

    fn step(&mut self, env: &mut StepEnv<G>) -> Result<(), Error> {
        let tick = self.tick() + 1;
        let at_rest = Sample::default();
        let logged = tick.checked_sub(self.first).and_then(|index| self.log.get(index as usize));
        let context = env.stepped.context(self.id, tick, env.scene);
        self.body.step(env.game, logged.map_or(&at_rest, |(sample, _)| sample), context);
        let encoded = self.body.encode();
        // The tick has happened even if it cannot be compared.
        self.predicted.push_back(encoded.clone().unwrap_or_default());
        encoded.map(drop)
    }

    /// Steps through the ticks that have been sampled since the last call.
    pub(super) fn predict(&mut self, env: &mut StepEnv<G>) -> Result<(), Error> {
        while self.tick() + 1 < self.end() {
            self.step(env)?;
            self.smoother.advance(self.body.seen());
        }
        Ok(())
    }

    /// Takes the host's state for the end of `tick`, and replays from there if the prediction
    /// differed.
    pub(super) fn confirm(
        &mut self,
        tick: u64,
        truth: Body<G>,
        env: &mut StepEnv<G>,
        stats: &mut Stats,
    ) -> Result<(), Error> {
        let reached = self.tick();
        if tick <= self.confirmed {
            return Ok(());
        }
        if tick > reached {
            self.smoother.advance(truth.seen());
            self.confirmed = tick;
            self.body = truth;
            self.predicted.clear();
            return Ok(());
        }
        let guess = self.predicted.drain(..(tick - self.confirmed) as usize).next_back();
        self.confirmed = tick;
        if guess == Some(truth.encode()?) {
            return Ok(());
        }
        stats.corrections += 1;
        stats.replayed_ticks += reached - tick;
        self.body = truth;
        self.predicted.clear();
        while self.tick() < reached {
            self.step(env)?;
        }
        self.smoother.correct(self.body.seen(), ticks::within::<G>(G::SMOOTHING));
        Ok(())
    }

    /// What to draw, `fraction` of a tick after `local` was due.
    pub(super) fn shown(&self, local: u64, fraction: f32) -> G::Public {
        self.smoother.at(if self.tick() == local { fraction } else { 1.0 })
    }
}
