//! A tab in the background, which gets messages and no frames.

use std::time::Duration;

use roomwire::{Event, Presence, RoomOptions, Target};
use roomwire_test_pages::{ECHO, FILLER};
use roomwire_tests::{Network, PlayerId};
use serde_json::json;

use crate::fixture::{Fixture, PAGE, payloads};

const MIB: usize = 1024 * 1024;
const SILENCE: Duration = Duration::from_secs(5);

/// A relay that is quick to give a silent link up, and lets a flood through.
fn fixture(backlog: usize) -> Fixture {
    Fixture::with(&[], |limits| {
        limits.client.silence = SILENCE;
        limits.client.bytes_per_second = 32 << 20;
        limits.backlog = backlog;
    })
}

/// Sends 64 KiB at a time, each once the last has arrived, so that none is dropped on the way.
fn flood(fixture: &mut Fixture, native: PlayerId, bytes: usize, is_reliable: bool) {
    for _ in 0..bytes / 65_536 {
        let player = &mut fixture.world[native];
        let payload = vec![7; 65_536];
        if is_reliable {
            player.raise_bytes(FILLER, payload, Target::Others, None).unwrap();
        } else {
            player.raise_bytes_unreliable(FILLER, payload, Target::Others).unwrap();
        }
        fixture.world.settle();
    }
}

/// What the page's scripts hold, buffers included.
fn memory(fixture: &Fixture) -> usize {
    fixture.browser.devtools("HeapProfiler.collectGarbage", json!({}));
    let usage = fixture.browser.devtools("Runtime.getHeapUsage", json!({}));
    ["usedSize", "backingStorageSize"]
        .iter()
        .map(|part| usage[part].as_f64().unwrap() as usize)
        .sum()
}

fn drops(fixture: &Fixture, native: PlayerId) -> usize {
    fixture.world[native].count(|event| matches!(event, Event::ActorInactive { .. }))
}

#[test]
#[ignore = "needs Chromium and the wasm target"]
fn a_hidden_master_hands_on_the_role_keeps_its_seat_and_catches_up() {
    let mut fixture = fixture(4 * MIB);
    let native = fixture.meet();
    // On a busy machine the page may have stalled while it started.
    fixture.until_presence(Presence::Active);
    if fixture.world[native].mirror().master() != PAGE {
        fixture.world.ask(native, |client| client.set_master(PAGE)).unwrap();
    }
    let hidden_at = fixture.world.net.elapsed();
    fixture.browser.hide();
    fixture.until_presence(Presence::Stalled);
    fixture.world.until(|world| world[native].mirror().is_master());

    // More than the relay keeps for a seat.
    flood(&mut fixture, native, 6 * MIB, true);
    fixture.world.ask(native, |client| client.set_room_property("round", 2)).unwrap();
    fixture.world.until(|world| world.net.elapsed() - hidden_at > 2 * SILENCE);
    assert!(!fixture.log().contains(&"property round".to_owned()), "a hidden tab ran a frame");

    fixture.browser.show();
    for line in ["resynced", "master 2", "property round"] {
        fixture.until_logged(line);
    }
    fixture.until_presence(Presence::Active);
    fixture.tell(native, ECHO, b"awake");
    fixture.assert_echoes(native, &[b"awake".to_vec()]);
    assert_eq!(drops(&fixture, native), 0);
    fixture.assert_clean_console();
}

#[test]
#[ignore = "needs Chromium and the wasm target"]
fn a_hidden_tab_holds_a_bounded_part_of_a_flood_and_loses_nothing_reliable() {
    let mut fixture = fixture(64 * MIB);
    // Only a room that never stalls sends unreliable data to a hidden tab.
    let native = fixture.world.join(RoomOptions::default().never_stall());
    fixture.open(&fixture.world.net.url(), "frames");
    fixture.until_logged("joined as 2 ");
    let before = memory(&fixture);
    fixture.browser.hide();

    let sent = payloads([100; 4]);
    for payload in &sent {
        fixture.tell(native, ECHO, payload);
        flood(&mut fixture, native, 8 * MIB, false);
    }
    let held = memory(&fixture).saturating_sub(before);
    assert!((7 * MIB..10 * MIB).contains(&held), "the page holds {held} bytes more");
    assert_eq!(drops(&fixture, native), 0);

    fixture.browser.show();
    let cause = fixture.until_logged("reconnecting: ");
    assert!(cause.contains("hidden tab"), "{cause}");
    fixture.until_logged("resumed");
    fixture.assert_echoes(native, &sent);
    assert!(memory(&fixture) < before + 2 * MIB, "the page has not given the memory back");
    fixture.assert_clean_console();
}

#[test]
#[ignore = "needs Chromium and the wasm target"]
fn a_program_that_updates_when_woken_runs_on_while_hidden() {
    let mut fixture = Fixture::new();
    let proxy = roomwire_tests::Proxy::start(fixture.world.net.relay.addresses()[0]);
    let native = fixture.meet_at(&proxy.url(), "wake");
    fixture.browser.hide();
    // Only its alarm can make it dial again.
    proxy.cut();
    fixture.until_logged("resumed");
    fixture.tell(native, ECHO, b"hidden");
    fixture.assert_echoes(native, &[b"hidden".to_vec()]);
    fixture.assert_clean_console();
}
