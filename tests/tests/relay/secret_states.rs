//! States that an interest group hides, while datagrams outrun the WebSocket.

use roomwire::{Event, Group, Join, Spawn};
use roomwire_tests::{Fault, Player, PlayerId, Route, Udp, Virtual, World};

use crate::{ms, secs, spawn, state_of, steady};

const SECRET: u32 = 1000;

fn players_on_datagrams(world: &mut World<Virtual>) -> [PlayerId; 2] {
    [(); 2].map(|()| {
        let id = world.add_via(Route { udp: Some(Udp::default()), ..Route::default() });
        assert_eq!(world.enter(id, Join::or_create("room").options(steady())), Ok(()));
        world.until(|world| world[id].stats().on_datagrams);
        id
    })
}

fn secrets_seen(player: &Player) -> usize {
    player.count(|event| {
        matches!(event, Event::ObjectState(update) if update.decode::<u32>().unwrap() >= SECRET)
    })
}

#[test]
fn a_state_does_not_overtake_the_change_of_group_before_it() {
    let mut world = World::simulated();
    let [spy, other] = players_on_datagrams(&mut world);
    let agent = spawn(&mut world, spy, Spawn::new("agent", &0));
    world.net.inflict(spy, Fault::Stall { uplink: ms(500), downlink: ms(0) });
    world[spy].set_group(agent, Some(Group(1))).unwrap();
    for step in 0..40 {
        world[spy].set_state(agent, &(SECRET + step)).unwrap();
        world.run_for(ms(25));
    }
    assert_eq!(secrets_seen(&world[other]), 0);
    assert_eq!(state_of(&world, other, agent), None);

    // Once the relay has the group, states go by datagram again.
    world.net.inflict(spy, Fault::Stall { uplink: secs(1), downlink: ms(0) });
    world[spy].set_state(agent, &7).unwrap();
    let waited = world.until(|world| world.report().objects[&agent].state == [7]);
    assert!(waited < ms(200), "{waited:?}");
}

#[test]
fn an_object_that_comes_into_the_open_shows_the_state_that_was_set_before() {
    let mut world = World::simulated();
    let [spy, other] = players_on_datagrams(&mut world);
    let agent = spawn(&mut world, spy, Spawn::new("agent", &SECRET).group(Group(1)));
    world[spy].set_state(agent, &1).unwrap();
    world[spy].set_group(agent, None).unwrap();
    world.until(|world| state_of(world, other, agent) == Some(1));
    assert_eq!(secrets_seen(&world[other]), 0);
}
