//! A recovery from damaged files, on a virtual disk: it costs only the rooms that were struck.

use roomwire::{ErrorCode, Join};
use roomwire_tests::{Network, PlayerId, Virtual, World};

use crate::crashes::{disk, kill, lasting};

pub(crate) fn newest_log(world: &World<Virtual>) -> (String, Vec<u8>) {
    disk(world).files().into_iter().rfind(|(name, _)| name.ends_with(".log")).unwrap()
}

fn position(bytes: &[u8], text: &str) -> usize {
    bytes.windows(text.len()).position(|window| window == text.as_bytes()).expect(text)
}

/// Makes a lasting room whose only change is a property that holds `text`.
fn write_in(world: &mut World<Virtual>, room: &str, text: &str) -> PlayerId {
    let player = world.add();
    assert_eq!(world.enter(player, Join::create(room).options(lasting())), Ok(()));
    assert_eq!(world.ask(player, |c| c.set_room_property("text", text)), Ok(()));
    player
}

fn has_room(world: &World<Virtual>, name: &str) -> bool {
    world.net.hub().room(roomwire_tests::APP, name).is_some()
}

fn keeps_a_damaged_file(world: &World<Virtual>) -> bool {
    disk(world).files().keys().any(|name| name.ends_with(".damaged"))
}

#[test]
fn damage_to_the_end_of_a_log_does_not_pass_for_a_torn_write() {
    let cut = |bytes: &mut Vec<u8>, at| bytes.truncate(at);
    let zero = |bytes: &mut Vec<u8>, at: usize| bytes[at..].fill(0);
    for damage in [cut, zero] {
        let mut world = World::journalled();
        write_in(&mut world, "before", "first");
        let struck = write_in(&mut world, "struck", "the end");
        world.net.kill_relay_after(0);
        let (log, bytes) = newest_log(&world);
        disk(&world).damage(&log, |it| damage(it, position(&bytes, "the end")));
        kill(&mut world);
        assert!(has_room(&world, "before") && keeps_a_damaged_file(&world));
        assert_eq!(world.until_disconnect(struck), ErrorCode::RoomGone);
    }
}

#[test]
fn a_block_that_cannot_be_read_costs_only_the_room_in_it() {
    let mut world = World::journalled();
    write_in(&mut world, "before", "first");
    let padding = " ".repeat(5000);
    write_in(&mut world, "struck", &format!("the middle{padding}"));
    write_in(&mut world, "after", "last");
    let (log, bytes) = newest_log(&world);
    let at = position(&bytes, "the middle");
    disk(&world).make_unreadable(&log, at..at + 100);
    kill(&mut world);
    assert_eq!(["before", "struck", "after"].map(|it| has_room(&world, it)), [true, false, true]);
    assert!(keeps_a_damaged_file(&world));
    assert_eq!(world.net.hub().readiness(), Ok(()));
}
