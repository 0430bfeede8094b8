//! One simulated object: its full state, and the public part that other players see.

use std::collections::BTreeMap;

use super::controls::Sample;
use super::{Context, Game, Input};
use crate::motion::Interpolate;
use crate::{Error, ObjectId, payload};

/// The game's state, with the little that the SDK rolls back along with it.
pub(super) struct Body<G: Game> {
    pub(super) state: G::State,
    /// The buttons of its last tick.
    pub(super) held: u32,
    /// Counted, not flagged, so that a teleport is noticed even if a snapshot is lost.
    pub(super) teleports: u8,
}

impl<G: Game> Clone for Body<G> {
    fn clone(&self) -> Self {
        Self { state: self.state.clone(), ..*self }
    }
}

impl<G: Game> Body<G> {
    pub(super) fn new(state: G::State) -> Self {
        Self { state, held: 0, teleports: 0 }
    }

    pub(super) fn step(
        &mut self,
        game: &mut G,
        sample: &Sample<G::Input>,
        mut context: Context<G>,
    ) {
        let input = Input::after(self.held, sample);
        game.step(&mut self.state, &input, &mut context);
        self.held = input.held_buttons();
        self.teleports = self.teleports.wrapping_add(context.has_teleported.into());
    }

    pub(super) fn seen(&self) -> PublicState<G::Public> {
        PublicState { public: G::public(&self.state), teleports: self.teleports }
    }

    pub(super) fn encode(&self) -> Result<Vec<u8>, Error> {
        let state = payload::encode_positional(&self.state)?;
        Ok([&[self.teleports][..], &self.held.to_le_bytes(), &state].concat())
    }

    pub(super) fn decode(bytes: &[u8]) -> Option<Self> {
        let (&teleports, bytes) = bytes.split_first()?;
        let (&held, bytes) = bytes.split_first_chunk()?;
        Some(Self {
            state: payload::decode(bytes).ok()?,
            held: u32::from_le_bytes(held),
            teleports,
        })
    }
}

#[derive(Clone)]
pub(super) struct PublicState<P> {
    pub(super) public: P,
    pub(super) teleports: u8,
}

impl<P: Interpolate> PublicState<P> {
    /// Part of the way to `next`, unless it jumps there or is gone by then.
    pub(super) fn towards(&self, next: Option<&Self>, t: f32) -> P {
        match next.filter(|next| t > 0.0 && next.teleports == self.teleports) {
            Some(next) => self.public.interpolate(&next.public, t),
            None => self.public.clone(),
        }
    }
}

/// Every object at one tick.
pub(super) type Scene<G> = BTreeMap<ObjectId, PublicState<<G as Game>::Public>>;

/// The newest tick through which this machine has stepped each object, as its host or to predict.
#[derive(Default)]
pub(super) struct SteppedTicks(BTreeMap<ObjectId, u64>);

impl SteppedTicks {
    /// The context for a step, which knows whether it is the first of that object and tick.
    pub(super) fn context<'a, G: Game>(
        &mut self,
        object: ObjectId,
        tick: u64,
        scene: &'a Scene<G>,
    ) -> Context<'a, G> {
        let newest = self.0.entry(object).or_default();
        let is_replaying = tick <= *newest;
        *newest = tick.max(*newest);
        Context { is_replaying, ..Context::new(object, tick, scene) }
    }

    pub(super) fn retain(&mut self, exists: impl Fn(ObjectId) -> bool) {
        self.0.retain(|&object, _| exists(object));
    }
}
