//! The relay and the SDK together. One binary, because each more costs a link step.

mod access;
mod acting;
mod amplifying;
mod authority;
mod bad_input;
mod bans;
mod cache;
mod calls;
mod catching_up;
mod changed;
mod child;
mod client;
mod clock;
mod closing;
mod cluster;
mod cluster_journal;
mod cluster_redis;
mod compacting;
mod coop;
mod crashes;
mod damage;
mod datagrams;
mod directory;
mod events;
mod exiting;
mod failures;
mod fair_delivery;
mod fair_memory;
mod fair_storage;
mod field_names;
mod for_master;
mod framing;
mod game_port;
mod hooks;
mod hosts;
mod interest;
mod joining;
mod journal_edits;
mod journal_files;
mod layers;
mod limits;
mod lobbies;
mod manual;
mod master;
mod motion;
mod names;
mod neighbours;
mod numbers;
mod objects;
mod operating;
mod overload;
mod privacy;
mod properties;
mod recordings;
mod rejoining;
mod restarting;
mod resuming;
mod resyncing;
mod room_writers;
mod ruled_room;
mod sample_room;
mod saved_files;
mod scripted;
mod scripted_features;
mod scripts;
mod secret_states;
mod sockets;
mod spectators;
mod stage;
mod state_layouts;
mod thinned_motion;
mod timeline;
mod udp;
mod undecodable;
mod waking;
mod web;
mod webtransport;
mod write_path;

use std::time::Duration;

use roomwire::{Join, ObjectId, Properties, RoomOptions, Spawn, Value};
use roomwire_tests::{Network, PlayerId, Route, Virtual, World};

/// After this long a new link's first pings are over, and the next is not due for 300 ms.
const BETWEEN_PINGS: Duration = Duration::from_millis(450);

fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// Options under which a busy test machine cannot move the master's role.
fn steady() -> RoomOptions {
    RoomOptions::default().never_stall()
}

fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

/// Adds a player at the address `192.0.2.HOST`.
fn add_at(world: &mut World<Virtual>, host: u8) -> PlayerId {
    world.add_via(Route { address: [192, 0, 2, host].into(), ..Route::default() })
}

/// Seats such a player in the room `"room"`.
#[track_caller]
fn join_at(world: &mut World<Virtual>, host: u8, options: RoomOptions) -> PlayerId {
    let id = add_at(world, host);
    assert_eq!(world.enter(id, Join::or_create("room").options(options)), Ok(()));
    id
}

/// A patch of one key.
fn one(key: &str, value: impl Into<Value>) -> Properties {
    Properties::new().with(key, value)
}

/// A value inside `levels` arrays.
fn nested(levels: usize) -> Value {
    (0..levels).fold(Value::from(1), |inner, _| Value::Array(vec![inner]))
}

/// Spawns an object, and waits until everyone knows of it.
#[track_caller]
fn spawn(world: &mut World<impl Network>, id: PlayerId, spawn: Spawn) -> ObjectId {
    let (object, request) = world[id].spawn(spawn).unwrap();
    assert_eq!(world.result(id, request), Ok(()));
    world.settle();
    object
}

/// The newest state that a player has of an object whose state is a number.
#[track_caller]
fn state_of(world: &World<impl Network>, id: PlayerId, object: ObjectId) -> Option<u32> {
    world[id].mirror().object(object).unwrap().state()
}
