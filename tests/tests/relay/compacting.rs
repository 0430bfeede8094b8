//! What the journal's folder holds, on a virtual disk: nothing of ended rooms, and no more than its bound.

use std::time::Duration;

use roomwire::{Client, Join, Target};
use roomwire_relay::Config;
use roomwire_tests::{DiskFault, Network, Note, PlayerId, Virtual, World};

use crate::crashes::{cut_power, disk, kill, lasting, until_resumed};
use crate::damage::newest_log;
use crate::{ms, one, secs, steady};

fn holds_the_secret(world: &World<Virtual>) -> bool {
    disk(world).files().values().any(|bytes| bytes.windows(9).any(|it| it == b"swordfish"))
}

/// Raises large events one after another, and returns how long that took.
fn flood(world: &mut World<Virtual>, sender: PlayerId, events: usize) -> Duration {
    let start = world.net.elapsed();
    for _ in 0..events {
        let raise = |c: &mut Client| c.raise_bytes(1, vec![7; 60_000], Target::All, None);
        assert_eq!(world.ask(sender, raise), Ok(()));
    }
    world.net.elapsed() - start
}

/// Floods a relay that cannot compact, until it writes no more.
fn fill_the_logs(world: &mut World<Virtual>, sender: PlayerId) {
    disk(world).set_fault(DiskFault::RenameFails);
    world.net.step = ms(25);
    for _ in 0..130 {
        flood(world, sender, 10);
        world.forget();
    }
    let failure = world.net.hub().journal().unwrap().failure.unwrap();
    assert!(failure.contains("cannot be compacted"), "{failure}");
}

fn count_files(world: &World<Virtual>, ending: &str) -> usize {
    disk(world).files().keys().filter(|name| name.ends_with(ending)).count()
}

/// Ends a room that had a secret.
fn leave_a_secret(world: &mut World<Virtual>) {
    let player = world.add();
    assert_eq!(world.enter(player, Join::create("ends").options(steady())), Ok(()));
    assert_eq!(world.ask(player, |c| c.set_room_property("secret", "swordfish")), Ok(()));
    assert_eq!(world.ask(player, |c| c.leave()), Ok(()));
}

#[test]
fn an_ended_room_is_gone_from_the_disk_within_a_minute() {
    let mut world = World::journalled();
    let [player] = world.party(steady());
    let other = world.add();
    assert_eq!(world.enter(other, Join::or_create("stays")), Ok(()));
    assert_eq!(world.ask(player, |c| c.set_room_property("secret", "swordfish")), Ok(()));
    assert!(holds_the_secret(&world));
    world[player].leave().unwrap();
    world.net.step = ms(100);
    world.run_for(secs(60));
    assert!(!holds_the_secret(&world));
    kill(&mut world);
    assert_eq!(world.usage().rooms, 1);
}

#[test]
fn an_ended_room_does_not_stay_on_the_disk_of_a_relay_that_stops() {
    let mut world = World::journalled();
    leave_a_secret(&mut world);
    assert!(world.net.stop_relay());
    assert!(!holds_the_secret(&world));
}

#[test]
fn a_room_whose_end_is_not_yet_stored_does_not_keep_ended_rooms_on_the_disk_at_a_stop() {
    let mut world = World::journalled();
    let [player] = world.party(lasting());
    assert_eq!(world.ask(player, |c| c.set_room_property("secret", "swordfish")), Ok(()));
    let room = world.net.hub().operate(roomwire_tests::APP, "room").unwrap();
    room.close().unwrap();
    assert!(world.net.stop_relay());
    assert!(!holds_the_secret(&world));
}

#[test]
fn a_room_that_ends_on_a_full_disk_still_leaves_it() {
    let mut world = World::journalled();
    let [player] = world.party(steady());
    assert_eq!(world.ask(player, |c| c.set_room_property("secret", "swordfish")), Ok(()));
    world.run_for(secs(2));
    world.net.hub().compact_journal();
    world.run_for(secs(2));
    disk(&world).set_fault(DiskFault::Small(disk(&world).used()));
    assert_eq!(world.ask(player, |c| c.leave()), Ok(()));
    world.net.step = ms(100);
    world.run_for(secs(60));
    assert!(!holds_the_secret(&world));
}

#[test]
fn the_folder_does_not_grow_with_what_has_been_delivered() {
    let mut world = World::journalled();
    let [sender, _] = world.party(steady());
    world.net.step = ms(25);
    let mut largest = 0;
    for _ in 0..1500 {
        world[sender].raise_bytes(1, vec![7; 60_000], Target::Others, None).unwrap();
        world.run_for(ms(100));
        world.forget();
        largest = largest.max(world.net.hub().journal().unwrap().bytes);
    }
    let on_disk: usize = disk(&world).files().values().map(Vec::len).sum();
    assert!(world.net.hub().traffic().bytes_out > 80 << 20);
    assert!(largest < 20 << 20 && on_disk < 20 << 20, "{largest} and {on_disk} bytes");
}

#[test]
fn a_disk_that_the_journal_itself_fills_is_compacted_and_lasting_rooms_go_on() {
    const DISK: usize = 2 << 20;
    let mut world = World::journalled();
    disk(&world).set_fault(DiskFault::Small(DISK));
    let [writer, reader] = world.party(lasting());
    world.net.step = ms(20);
    let mut board = String::new();
    for turn in 0..200 {
        board = format!("{turn:010}").repeat(2000);
        assert_eq!(world.ask(writer, |c| c.set_room_property("board", board.clone())), Ok(()));
    }
    assert!(world.net.hub().journal().unwrap().failures >= 2, "the disk has been full");
    cut_power(&mut world);
    until_resumed(&mut world, &[writer, reader]);
    assert_eq!(world.report().properties, one("board", board));
}

#[test]
fn while_compaction_lags_a_room_that_writes_much_is_slowed_and_a_quiet_one_is_not() {
    const LAGGING: usize = 40 << 20;
    let mut world = World::journalled();
    let [sender, receiver] = world.party(steady());
    let quiet = world.add();
    assert_eq!(world.enter(quiet, Join::create("quiet").options(steady())), Ok(()));
    disk(&world).set_fault(DiskFault::RenameFails);
    world.net.step = ms(25);
    let usual = flood(&mut world, sender, 40);
    while (world.net.hub().journal().unwrap().bytes as usize) < LAGGING {
        flood(&mut world, sender, 10);
        world.forget();
    }
    world.settle();
    world.forget();
    let slowed = flood(&mut world, sender, 40);
    assert!(slowed > secs(30) && slowed > 3 * usual, "{slowed:?} against {usual:?}");
    let start = world.net.elapsed();
    assert_eq!(world.ask(quiet, |c| c.set_room_property("turn", 1)), Ok(()));
    assert!(world.net.elapsed() - start <= ms(100));
    world.settle();
    assert_eq!(world[receiver].raised().count(), 40);

    disk(&world).set_fault(DiskFault::None);
    world.until(|world| disk(world).used() < LAGGING);
    assert!(flood(&mut world, sender, 40) < usual + secs(3));
}

#[test]
fn while_compaction_fails_the_folder_stops_growing_as_on_a_full_disk() {
    let mut world = World::journalled();
    let [sender, _] = world.party(steady());
    let patient = world.add();
    assert_eq!(world.enter(patient, Join::create("lasting").options(lasting())), Ok(()));
    fill_the_logs(&mut world, sender);
    let used = disk(&world).used();
    assert!((56 << 20..64 << 20).contains(&used), "{used} bytes");
    assert!(world.net.hub().readiness().is_err());
    assert_eq!(count_files(&world, ".draft"), 0);

    let request = world[patient].raise(&Note(1)).unwrap();
    assert!(flood(&mut world, sender, 40) < secs(15));
    assert_eq!(world.ask(sender, |c| c.set_room_property("goes", "on")), Ok(()));
    world.run_for(secs(90));
    assert_eq!(world[patient].results(request), []);
    assert!(disk(&world).used() <= used);

    disk(&world).set_fault(DiskFault::None);
    assert_eq!(world.result(patient, request), Ok(()));
    world.until(|world| world.net.hub().readiness().is_ok());
    assert!(disk(&world).used() < 20 << 20);
    world.run_for(ms(1010));
    cut_power(&mut world);
    assert_eq!(world.report().properties, one("goes", "on"));
    assert_eq!(world.usage().rooms, 2);
}

#[test]
fn a_stop_keeps_every_room_though_the_logs_are_full() {
    let mut world = World::journalled();
    let [sender] = world.party(steady());
    fill_the_logs(&mut world, sender);
    assert_eq!(world.ask(sender, |c| c.set_room_property("goes", "on")), Ok(()));
    assert!(world.net.stop_relay());
    world.net.recover_relay();
    assert_eq!(world.report().properties, one("goes", "on"));
}

#[test]
fn compactions_that_fail_for_hours_leave_a_bounded_number_of_files() {
    let mut world = World::journalled();
    leave_a_secret(&mut world);
    disk(&world).set_fault(DiskFault::RenameFails);
    world.net.step = ms(500);
    world.run_for(secs(3 * 3600));
    assert!(count_files(&world, ".log") <= 102, "{}", count_files(&world, ".log"));
    disk(&world).set_fault(DiskFault::None);
    world.run_for(secs(45));
    assert_eq!(count_files(&world, ".log"), 1);
    assert_eq!(world.net.hub().readiness(), Ok(()));
}

#[test]
fn a_file_that_cannot_be_read_is_replaced_from_the_running_rooms() {
    let mut world = World::journalled();
    let [player] = world.party(lasting());
    assert_eq!(world.ask(player, |c| c.set_room_property("turn", 7)), Ok(()));
    leave_a_secret(&mut world);
    flood(&mut world, player, 40);
    let (log, _) = newest_log(&world);
    disk(&world).make_unreadable(&log, 0..usize::MAX);
    world.net.step = ms(100);
    world.run_for(secs(60));
    assert!(!disk(&world).files().contains_key(&log) && !holds_the_secret(&world));
    cut_power(&mut world);
    assert_eq!(world.report().properties, one("turn", 7));
    assert_eq!(world.usage().rooms, 1);
    until_resumed(&mut world, &[player]);
}

#[test]
fn a_stop_replaces_the_files_that_compactions_could_not_read() {
    let mut world = World::journalled();
    let [player] = world.party(steady());
    for turn in 0..2 {
        assert_eq!(world.ask(player, |c| c.set_room_property("turn", turn)), Ok(()));
        flood(&mut world, player, 40);
        disk(&world).make_unreadable(&newest_log(&world).0, 0..usize::MAX);
        world.net.hub().compact_journal();
    }
    assert_eq!(count_files(&world, ".base"), 0);
    assert!(world.net.stop_relay());
    world.net.recover_relay();
    assert_eq!(world.report().properties, one("turn", 1));
}

#[test]
fn a_file_that_cannot_be_removed_keeps_no_other_there_and_goes_when_it_can() {
    let mut world = World::journalled();
    world.party::<1>(steady());
    let (log, _) = newest_log(&world);
    disk(&world).set_stuck(&log, true);
    world.net.hub().compact_journal();
    leave_a_secret(&mut world);
    world.net.step = ms(100);
    world.run_for(secs(300));
    assert_eq!([".base", ".log"].map(|it| count_files(&world, it)), [1, 2]);
    assert!(!holds_the_secret(&world));
    kill(&mut world);
    assert_eq!(world.net.hub().readiness(), Ok(()));
    disk(&world).set_stuck(&log, false);
    world.run_for(secs(60));
    assert_eq!(count_files(&world, ".log"), 1);
}

#[test]
fn bases_do_not_pile_up_while_no_file_can_be_removed() {
    let mut world = World::journalled();
    world.party::<1>(steady());
    disk(&world).set_fault(DiskFault::RemoveFails);
    leave_a_secret(&mut world);
    world.net.step = ms(100);
    world.run_for(secs(300));
    assert_eq!(count_files(&world, ".base"), 3);
    disk(&world).set_fault(DiskFault::None);
    world.run_for(secs(60));
    assert_eq!(count_files(&world, ".base"), 1);
    assert!(!holds_the_secret(&world));
}

#[test]
fn a_room_that_ends_on_a_failing_disk_leaves_only_its_webhooks() {
    let mut config = Config::default();
    config.webhooks.url = Some("http://backend.invalid".into());
    let mut world = World::new(Virtual::with_config(1, config).with_journal());
    let [player] = world.party(steady().password("swordfish"));
    fill_the_logs(&mut world, player);
    assert_eq!(world.ask(player, |c| c.leave()), Ok(()));
    disk(&world).set_fault(DiskFault::None);
    world.net.step = ms(100);
    world.run_for(secs(40 + 60));
    assert!(!holds_the_secret(&world));
    assert!(world.net.hub().webhooks().unwrap().waiting > 0);
}
