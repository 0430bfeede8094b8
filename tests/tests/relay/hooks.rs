//! A host's own rules for its rooms.

use std::sync::Arc;

use parking_lot::Mutex;
use roomwire::{
    ActorId, Callee, Error, ErrorCode, GameEvent, Join, Owner, Rpc, Spawn, Target, payload,
};
use roomwire_relay::hooks::{Hooks, Joining, Leaving, Raising, Scope, Writing};
use roomwire_tests::{Note, Virtual, World};
use serde::{Deserialize, Serialize};

use crate::{ms, one, spawn, steady};

/// Refuses whatever is marked `bad` or is the number 13, panics at 66, and writes down the rest.
struct Referee(Arc<Mutex<Vec<String>>>);

fn refuse_if(is_bad: bool) -> Result<(), Error> {
    if is_bad { Err(Error::new(ErrorCode::Other("foul".into()), "no")) } else { Ok(()) }
}

fn foul() -> Result<(), ErrorCode> {
    Err(ErrorCode::Other("foul".into()))
}

fn say(room: &mut Scope, target: impl Into<Target>, number: u32) {
    room.raise(Note::CODE, target, payload::encode(&Note(number)).unwrap()).unwrap();
}

impl Hooks for Referee {
    fn on_create(&mut self, room: &mut Scope) -> Result<(), Error> {
        refuse_if(room.name() == "bad")?;
        self.0.lock().push(format!("create {:?}", room.property(Owner::Room, "map").as_str()));
        Ok(())
    }

    fn on_restore(&mut self, room: &mut Scope) {
        self.0.lock().push(format!("restore {}", room.actors().count()));
    }

    fn on_join(&mut self, room: &mut Scope, join: &Joining) -> Result<(), Error> {
        refuse_if(join.properties.contains("unwelcome"))?;
        say(room, join.actor, 100 + join.actor.0);
        self.0.lock().push(format!("join {}", join.actor));
        Ok(())
    }

    fn on_event(&mut self, room: &mut Scope, event: &Raising) -> Result<(), Error> {
        let number = payload::decode::<u32>(event.payload).ok();
        assert_ne!(number, Some(66), "a fault in a hook");
        refuse_if(number == Some(13)).inspect_err(|_| say(room, event.sender, 0))
    }

    fn on_write(&mut self, _: &mut Scope, write: &Writing) -> Result<(), Error> {
        refuse_if(write.patch.contains("bad"))
    }

    fn on_leave(&mut self, room: &mut Scope, Leaving { actor, reason, .. }: &Leaving) {
        say(room, Target::All, 200 + actor.0);
        self.0.lock().push(format!("leave {actor} {reason:?}"));
    }

    fn on_close(&mut self, _: &mut Scope) {
        self.0.lock().push("close".into());
    }
}

fn refereed() -> (World<Virtual>, Arc<Mutex<Vec<String>>>) {
    let log = Arc::<Mutex<Vec<String>>>::default();
    let shared = Arc::clone(&log);
    (
        World::simulated_on(
            roomwire_relay::Config::default().hooks(move || Referee(Arc::clone(&shared))),
        ),
        log,
    )
}

#[test]
fn hooks_follow_a_room_from_creation_to_close_and_speak_as_the_room() {
    let (mut world, log) = refereed();
    let first = world.add();
    assert_eq!(
        world.enter(first, Join::create("room").room_properties(one("map", "docks"))),
        Ok(())
    );
    let second = world.join(steady());
    world.restart_relay(ms(10));
    assert_eq!(world.ask(second, |c| c.leave()), Ok(()));
    assert_eq!(world.ask(first, |c| c.leave()), Ok(()));
    let expected = [
        r#"create Some("docks")"#,
        "join 1",
        "join 2",
        "restore 2",
        "leave 2 Left",
        "leave 1 Left",
        "close",
    ];
    assert_eq!(*log.lock(), expected);
    assert_eq!((world[first].notes(), world[second].notes()), (vec![101, 202], vec![102]));
    assert!(world[first].raised().all(|raised| raised.sender == ActorId::ROOM));
}

#[test]
fn a_refused_creation_or_first_join_leaves_no_room() {
    let (mut world, log) = refereed();
    let id = world.add();
    assert_eq!(world.enter(id, Join::create("bad")), foul());
    assert!(log.lock().is_empty());
    world[id].set_property("unwelcome", true).unwrap();
    assert_eq!(world.enter(id, Join::create("room")), foul());
    assert_eq!(*log.lock(), ["create None", "close"]);
    assert_eq!(world.usage().rooms, 0);

    world.join(steady());
    assert_eq!(world.enter(id, Join::existing("room")), foul());
    assert_eq!((world.report().actors.len(), world.report().stored), (1, 0));
}

#[derive(Serialize, Deserialize)]
struct Shout(u32);

impl Rpc for Shout {
    const CODE: u16 = 1;
}

#[test]
fn a_refused_event_reaches_nobody_by_any_road() {
    let (mut world, _) = refereed();
    let [a, b] = world.party(steady());
    let object = spawn(&mut world, a, Spawn::new("horn", &0));
    assert_eq!(world.ask(a, |c| c.raise(&Note(13))), foul());
    assert_eq!(world.ask(a, |c| c.call(object, &Shout(13), Callee::Others)), foul());
    world[a].raise_unreliable(&Note(13)).unwrap();
    world[a].raise_unreliable(&Note(14)).unwrap();
    world.settle();
    assert_eq!((world[a].notes(), world[b].notes()), (vec![101, 0, 0, 0], vec![102, 14]));
    assert_eq!(world[b].count(|event| matches!(event, roomwire::Event::Called(_))), 0);
}

#[test]
fn a_refused_property_is_written_by_no_road() {
    let (mut world, _) = refereed();
    let [a] = world.party(steady());
    let object = spawn(&mut world, a, Spawn::new("crate", &0));
    let bad = || one("bad", true);
    let before = world.report().stored;
    for owner in [Owner::Room, ActorId(1).into(), object.into()] {
        assert_eq!(world.ask(a, |c| c.write(owner, bad())), foul());
    }
    assert_eq!(world.ask(a, |c| Ok(c.spawn(Spawn::new("crate", &0).properties(bad()))?.1)), foul());
    assert_eq!(world.ask(a, |c| c.change_level(bad())), foul());
    let other = world.add();
    let ticket = world[a].mirror().ticket().clone();
    assert_eq!(world.enter(other, Join::create("next").room_properties(bad())), foul());
    world[other].set_properties(bad()).unwrap();
    assert_eq!(world.enter(other, Join::existing("room")), foul());
    assert_eq!(world.ask(other, |c| c.reclaim(ticket)), foul());
    assert_eq!(world.report().stored, before);
}

#[test]
fn a_panic_in_a_hook_costs_its_room_alone() {
    let (mut world, _) = refereed();
    let [victim] = world.party(steady());
    let bystander = world.add();
    assert_eq!(world.enter(bystander, Join::create("other")), Ok(()));
    world[victim].raise(&Note(66)).unwrap();
    assert_eq!(world.until_disconnect(victim), ErrorCode::RoomFailed);
    assert_eq!(world.ask(bystander, |c| c.raise(&Note(1))), Ok(()));
}
