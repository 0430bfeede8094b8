//! Payloads that do not decode as the type that the game reads them as.

use roomwire::motion::Timeline;
use roomwire::{ActorId, ArchetypeId, Callee, Callers, Event, PayloadKind, Rpc, Spawn, Target};
use roomwire_tests::{Note, PlayerId, Virtual, World};
use serde::{Deserialize, Serialize};

use crate::{spawn, steady};

/// The text "x", which is no number.
const TEXT: [u8; 2] = [0xa1, b'x'];

#[derive(Serialize, Deserialize)]
struct Honk(u32);

impl Rpc for Honk {
    const CODE: u16 = 1;
}

fn reports(world: &mut World<Virtual>, id: PlayerId) -> Vec<(ActorId, PayloadKind)> {
    world.step();
    let report = |event: &Event| match *event {
        Event::Undecodable { sender, kind, .. } => Some((sender, kind)),
        _ => None,
    };
    world[id].log.iter().filter_map(report).collect()
}

#[test]
fn each_event_counts_once_and_each_code_and_sender_is_reported_once() {
    let mut world = World::simulated();
    let [reader, first, second] = world.party(steady());
    for sender in [first, first, first, second] {
        world[sender].raise_bytes(1, TEXT.into(), Target::Others, None).unwrap();
        world.settle();
    }
    world[first].raise_bytes(2, TEXT.into(), Target::Others, None).unwrap();
    world[first].raise(&Note(7)).unwrap();
    world.settle();
    for _ in 0..2 {
        assert_eq!(world[reader].log.iter().filter_map(Event::raised::<Note>).count(), 1);
        // This also tries the event with another code, which is no failure of its payload.
        assert_eq!(world[reader].notes(), [7]);
    }
    assert_eq!(world[reader].stats().undecodable, 4);
    let expected = [first, second].map(|id| (world[id].actor(), PayloadKind::Event(1)));
    assert_eq!(reports(&mut world, reader), expected);
    assert_eq!(world[second].stats().undecodable, 0);
}

#[test]
fn calls_states_and_checkpoints_are_reported_too() {
    let mut world = World::simulated();
    let [writer, reader] = world.party(steady());
    let sender = world[writer].actor();
    let car = spawn(&mut world, writer, Spawn::new("car", &"x"));
    world[writer].call_bytes(car, 1, Callers::ANYONE, TEXT.into(), Callee::Others, None).unwrap();
    world[writer].store_checkpoint(&"x").unwrap();
    let heir = world[reader].actor();
    world[writer].set_master(heir).unwrap();
    world.settle();

    let mut timeline = Timeline::new();
    timeline.advance(&world[reader], &world[reader].log);
    assert_eq!(timeline.state::<f32>(&world[reader], car), None);
    assert_eq!(world[reader].stats().undecodable, 1);
    assert_eq!(world[reader].mirror().object(car).unwrap().state::<f32>(), None);
    for event in &world[reader].log {
        if let Event::Called(call) = event {
            assert!(call.decode::<Honk>().is_err());
        }
    }
    assert!(world[reader].mirror().checkpoint().unwrap().decode::<u32>().is_err());
    assert_eq!(world[reader].stats().undecodable, 3);
    let kinds =
        [PayloadKind::State(ArchetypeId::of("car")), PayloadKind::Call(1), PayloadKind::Checkpoint];
    assert_eq!(reports(&mut world, reader), kinds.map(|kind| (sender, kind)));
}

#[test]
fn a_stranger_gets_few_reports_and_hides_nobody_elses() {
    let mut world = World::simulated();
    let [reader, stranger, friend] = world.party(steady());
    for number in 0..200 {
        world[stranger].spawn(Spawn::new(&*format!("junk {number}"), &"x")).unwrap();
    }
    spawn(&mut world, friend, Spawn::new("car", &"x"));
    assert!(world[reader].mirror().objects().all(|object| object.state::<u32>().is_none()));
    assert_eq!(world[reader].stats().undecodable, 201);
    let reports = reports(&mut world, reader);
    assert_eq!(reports.len(), 64 + 1);
    assert_eq!(reports[64].0, world[friend].actor());
}
