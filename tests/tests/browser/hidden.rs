//! A tab in the background, which gets messages and no frames.

use std::time::Duration;

use roomwire::{Event, Presence, RoomOptions, Target};
use roomwire_test_pages::{ECHO, FILLER};
use roomwire_tests::{Network, PlayerId};
use serde_json::json;

use crate::stage::{PAGE, Stage, payloads};

const MIB: usize = 1024 * 1024;
const SILENCE: Duration = Duration::from_secs(5);

/// A relay that is quick to give a silent link up, and lets a flood through.
fn stage(backlog: usize) -> Stage {
    Stage::with(&[], |limits| {
        (limits.client.silence, limits.client.bytes_per_second) = (SILENCE, 32 << 20);
        limits.backlog = backlog;
    })
}

/// Sends 64 KiB at a time, each once the last has arrived, so that none is dropped on the way.
fn flood(stage: &mut Stage, native: PlayerId, bytes: usize, is_reliable: bool) {
    for _ in 0..bytes / 65_536 {
        let (player, payload) = (&mut stage.world[native], vec![7; 65_536]);
        if is_reliable {
            player.raise_bytes(FILLER, payload, Target::Others, None).unwrap();
        } else {
            player.raise_bytes_unreliable(FILLER, payload, Target::Others).unwrap();
        }
        stage.world.settle();
    }
}

/// What the page's scripts hold, buffers included.
fn memory(stage: &Stage) -> usize {
    stage.browser.devtools("HeapProfiler.collectGarbage", json!({}));
    let usage = stage.browser.devtools("Runtime.getHeapUsage", json!({}));
    ["usedSize", "backingStorageSize"]
        .iter()
        .map(|part| usage[part].as_f64().unwrap() as usize)
        .sum()
}

fn drops(stage: &Stage, native: PlayerId) -> usize {
    stage.world[native].count(|event| matches!(event, Event::ActorInactive { .. }))
}

#[test]
#[ignore = "needs Chromium and the wasm target"]
fn a_hidden_master_hands_on_the_role_keeps_its_seat_and_catches_up() {
    let mut stage = stage(4 * MIB);
    let native = stage.meet();
    // On a busy machine the page may have stalled while it started.
    stage.until_presence(Presence::Active);
    if stage.world[native].mirror().master() != PAGE {
        stage.world.ask(native, |client| client.set_master(PAGE)).unwrap();
    }
    let hidden_at = stage.world.net.elapsed();
    stage.browser.hide();
    stage.until_presence(Presence::Stalled);
    stage.world.until(|world| world[native].mirror().is_master());

    // More than the relay keeps for a seat.
    flood(&mut stage, native, 6 * MIB, true);
    stage.world.ask(native, |client| client.set_room_property("round", 2)).unwrap();
    stage.world.until(|world| world.net.elapsed() - hidden_at > 2 * SILENCE);
    assert!(!stage.log().contains(&"property round".to_owned()), "a hidden tab ran a frame");

    stage.browser.show();
    for line in ["resynced", "master 2", "property round"] {
        stage.until_logged(line);
    }
    stage.until_presence(Presence::Active);
    stage.tell(native, ECHO, b"awake");
    stage.assert_echoes(native, &[b"awake".to_vec()]);
    assert_eq!(drops(&stage, native), 0);
    stage.assert_clean_console();
}

#[test]
#[ignore = "needs Chromium and the wasm target"]
fn a_hidden_tab_holds_a_bounded_part_of_a_flood_and_loses_nothing_reliable() {
    let mut stage = stage(64 * MIB);
    // Only a room that never stalls sends unreliable data to a hidden tab.
    let native = stage.world.join(RoomOptions::default().never_stall());
    stage.open(&stage.world.net.url(), "frames");
    stage.until_logged("joined as 2 ");
    let before = memory(&stage);
    stage.browser.hide();

    let sent = payloads([100; 4]);
    for payload in &sent {
        stage.tell(native, ECHO, payload);
        flood(&mut stage, native, 8 * MIB, false);
    }
    let held = memory(&stage).saturating_sub(before);
    assert!((7 * MIB..10 * MIB).contains(&held), "the page holds {held} bytes more");
    assert_eq!(drops(&stage, native), 0);

    stage.browser.show();
    let cause = stage.until_logged("reconnecting: ");
    assert!(cause.contains("hidden tab"), "{cause}");
    stage.until_logged("resumed");
    stage.assert_echoes(native, &sent);
    assert!(memory(&stage) < before + 2 * MIB, "the page has not given the memory back");
    stage.assert_clean_console();
}

#[test]
#[ignore = "needs Chromium and the wasm target"]
fn a_program_that_updates_when_woken_runs_on_while_hidden() {
    let mut stage = Stage::new();
    let proxy = roomwire_tests::Proxy::start(stage.world.net.relay.addresses()[0]);
    let native = stage.meet_at(&proxy.url(), "wake");
    stage.browser.hide();
    // Only its alarm can make it dial again.
    proxy.cut();
    stage.until_logged("resumed");
    stage.tell(native, ECHO, b"hidden");
    stage.assert_echoes(native, &[b"hidden".to_vec()]);
    stage.assert_clean_console();
}
