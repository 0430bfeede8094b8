//! Two builds of a game, whose structs have the same fields in another order.

use roomwire::{Callee, Event, GameEvent, Rpc, Spawn};
use roomwire_tests::World;
use serde::{Deserialize, Serialize};

use crate::{spawn, steady};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Hit {
    damage: u32,
    victim: u32,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct SwappedHit {
    victim: u32,
    damage: u32,
}

impl GameEvent for Hit {
    const CODE: u16 = 1;
}

impl GameEvent for SwappedHit {
    const CODE: u16 = 1;
}

impl Rpc for Hit {
    const CODE: u16 = 1;
}

impl Rpc for SwappedHit {
    const CODE: u16 = 1;
}

const HIT: Hit = Hit { damage: 30, victim: 2 };
const SWAPPED: SwappedHit = SwappedHit { victim: 2, damage: 30 };

#[test]
fn events_calls_and_checkpoints_agree_by_name() {
    let mut world = World::simulated();
    let [old, new] = world.party(steady());
    let car = spawn(&mut world, old, Spawn::new("car", &0));
    world[old].raise(&HIT).unwrap();
    world[old].raise_unreliable(&HIT).unwrap();
    world[old].call(car, &HIT, Callee::Others).unwrap();
    world[old].store_checkpoint(&HIT).unwrap();
    world.settle();
    world[old].leave().unwrap();
    world.until(|world| world[new].is_master());
    world.settle();

    let read = |event: &Event| match event {
        Event::Raised(_) => event.raised::<SwappedHit>().map(|(_, hit)| hit),
        Event::Called(call) => Some(call.decode().unwrap()),
        _ => None,
    };
    assert_eq!(world[new].log.iter().filter_map(read).collect::<Vec<_>>(), [SWAPPED; 3]);
    assert_eq!(world[new].mirror().checkpoint().unwrap().decode(), Ok(SWAPPED));
}
