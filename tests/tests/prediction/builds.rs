//! Two builds of one game.

use std::marker::PhantomData;

use roomwire::prediction::{Context, Game, Input, Simulation, World};
use roomwire::{Error, ErrorCode, RoomOptions};
use roomwire_tests::{PlayerId, Virtual};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
struct Old {
    health: u8,
    ammo: u8,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct New {
    ammo: u8,
    health: u8,
}

trait Fields: Clone + Default + Serialize + DeserializeOwned {}
impl Fields for Old {}
impl Fields for New {}

struct Build<S, I>(PhantomData<(S, I)>);

impl<S: Fields, I: Fields> Game for Build<S, I> {
    type State = Vec<Option<S>>;
    type Public = f32;
    type Input = I;

    fn public(_: &Self::State) -> f32 {
        0.0
    }

    fn step(&mut self, _: &mut Self::State, _: &Input<I>, _: &mut Context<Self>) {}

    fn resolve(&mut self, world: &mut World<Self>) {
        for player in world.players() {
            if world.object_of(player).is_none() {
                world.spawn("soldier", vec![None, Some(S::default())], Some(player)).unwrap();
            }
        }
    }
}

fn frame<G: Game>(
    world: &mut roomwire_tests::World<Virtual>,
    id: PlayerId,
    game: &mut Simulation<G>,
) -> Result<(), Error> {
    let mut events = std::mem::take(&mut world[id].log);
    game.update(&mut world[id], &mut events)
}

/// How two seconds end for a guest of this build, at a host of the old one.
fn visit<S: Fields, I: Fields>() -> Result<usize, Error> {
    let mut world = roomwire_tests::World::simulated();
    world.net.step = crate::ms(10);
    let [host, guest] = world.party(RoomOptions::default());
    let mut hosts = Simulation::new(Build::<Old, Old>(PhantomData));
    let mut guests = Simulation::new(Build::<S, I>(PhantomData));
    for _ in 0..200 {
        world.step();
        frame(&mut world, host, &mut hosts).unwrap();
        frame(&mut world, guest, &mut guests)?;
    }
    Ok(guests.controls().count())
}

#[test]
fn a_guest_whose_fields_are_in_another_order_is_told_so() {
    assert_eq!(visit::<Old, Old>(), Ok(1));
    for (outcome, name) in [(visit::<New, Old>(), "State"), (visit::<Old, New>(), "Input")] {
        let error = outcome.unwrap_err();
        assert_eq!(error.code, ErrorCode::VersionMismatch);
        assert!(error.message.contains(&format!("`Game::{name}`")), "{error}");
    }
}
