//! Things that go to and fro.

use std::f64::consts::TAU;

use serde::Deserialize;

use super::measure::{Point, Positive};
use super::{Placement, Sim, Spot};

/// The `slide` of a blueprint.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Slide {
    /// How far it goes to either side of its spot.
    pub by: Point,
    /// The seconds for there and back.
    pub period: Positive,
}

/// System: moves sliders. Their place follows from the shared clock, so it is never sent.
pub fn slide(sim: &mut Sim) {
    for (slide, home, placement) in sim.world.query_mut::<(&Slide, &Spot, &mut Placement)>() {
        let swing = (sim.time / f64::from(slide.period.0) * TAU).sin() as f32;
        placement.position = home.at.0 + placement.rotation() * slide.by.0 * swing;
    }
}
