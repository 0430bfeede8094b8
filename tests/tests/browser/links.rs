//! Making, using, losing and ending a link from a page.

use std::fs;

use roomwire::{Event, Presence};
use roomwire_test_pages::{BURST, BURST_EVENTS, ECHO, FILLER, QUIT, RELINK};
use roomwire_tests::{Network, Proxy, wasm};

use crate::fixture::{Fixture, PAGE, assert_only_log, payloads, until_logged};

#[test]
#[ignore = "needs Chromium and the wasm target"]
fn bytes_go_to_the_page_and_back_intact() {
    let mut fixture = Fixture::new();
    let native = fixture.meet();
    // Each size of WebSocket frame, and enough to make the module's memory grow and move.
    let sent = payloads([0, 1, 125, 126, 255, 256].into_iter().chain([65_536; 40]).chain([7]));
    for payload in &sent {
        fixture.tell(native, ECHO, payload);
    }
    fixture.assert_echoes(native, &sent);
    fixture.assert_clean_console();
}

#[test]
#[ignore = "needs Chromium and the wasm target"]
fn a_burst_waits_in_the_client_and_not_in_the_socket() {
    let mut fixture = Fixture::new();
    let native = fixture.meet();
    fixture.browser.run(
        "const send = WebSocket.prototype.send;
         window.mostBuffered = 0;
         WebSocket.prototype.send = function (bytes) {
           send.call(this, bytes);
           mostBuffered = Math.max(mostBuffered, this.bufferedAmount);
         };",
    );
    fixture.tell(native, BURST, &[]);
    fixture.world.until(|world| {
        world[native].raised().filter(|raised| raised.code == FILLER).count() == BURST_EVENTS
    });
    let most: usize = fixture.browser.eval("mostBuffered");
    assert!((60_000..400_000).contains(&most), "{most} bytes were buffered");
}

#[test]
#[ignore = "needs Chromium and the wasm target"]
fn a_cut_link_resumes_with_nothing_lost_or_doubled() {
    let mut fixture = Fixture::new();
    let proxy = Proxy::start(fixture.world.net.relay.addresses()[0]);
    let native = fixture.meet_at(&proxy.url(), "frames");
    let sent = payloads([500; 60]);
    for payload in &sent[..30] {
        fixture.tell(native, ECHO, payload);
    }
    fixture.assert_echoes(native, &sent[..30]);

    proxy.stall();
    for payload in &sent[30..] {
        fixture.tell(native, ECHO, payload);
    }
    fixture.world.settle();
    proxy.cut();
    let cause = fixture.until_logged("reconnecting: ");
    assert!(cause.ends_with("the connection broke (link_lost)"), "{cause}");
    fixture.until_logged("resumed");
    fixture.assert_echoes(native, &sent);
    fixture.assert_clean_console();
}

#[test]
#[ignore = "needs Chromium and the wasm target"]
fn a_new_link_at_the_game_s_wish_shows_the_room_no_drop() {
    let mut fixture = Fixture::new();
    let native = fixture.meet();
    fixture.tell(native, RELINK, &[]);
    fixture.until_logged("resumed");
    fixture.world.settle();
    assert_eq!(
        fixture.world[native].count(|event| matches!(event, Event::ActorInactive { .. })),
        0
    );
    fixture.assert_clean_console();
}

#[test]
#[ignore = "needs Chromium and the wasm target"]
fn a_page_that_goes_away_keeps_its_seat_and_a_dropped_client_frees_it() {
    let mut fixture = Fixture::new();
    let native = fixture.meet();
    let ticket = fixture.until_logged("joined as 1 with ");
    fixture.browser.open("about:blank");
    fixture.until_presence(Presence::Inactive);

    fixture.open(&fixture.world.net.url(), &ticket);
    fixture.until_presence(Presence::Active);
    fixture.tell(native, ECHO, b"back");
    fixture.assert_echoes(native, &[b"back".to_vec()]);
    assert_eq!(fixture.world[native].mirror().actors().len(), 2);

    fixture.tell(native, QUIT, &[]);
    fixture.world.until_event(native, |event| {
        matches!(event, Event::ActorLeft { actor: PAGE, reason: roomwire::LeaveReason::Left, .. })
    });
    fixture.world.until(|world| world.usage().connections == 1);
    fixture.assert_clean_console();
}

#[test]
#[ignore = "needs Chromium and the wasm target"]
fn a_page_that_the_back_button_restores_resumes() {
    let mut fixture = Fixture::new();
    let native = fixture.meet();
    fixture.browser.open("about:blank");
    fixture.until_presence(Presence::Inactive);
    fixture.tell(native, ECHO, b"meanwhile");
    // ChromeDriver runs a script again if the page changes before the script has answered. The
    // second run would be in the restored page, and would leave it.
    fixture.browser.run("if (location.href === 'about:blank') history.back()");
    fixture.assert_echoes(native, &[b"meanwhile".to_vec()]);
    assert!(fixture.until_logged("reconnecting: ").contains("went to another page"));
}

#[test]
#[ignore = "needs Chromium and the wasm target"]
fn a_stopped_relay_is_shown_as_a_disconnect() {
    let mut fixture = Fixture::new();
    fixture.meet();
    let Fixture { browser, world, .. } = fixture;
    drop(world);
    let reason = until_logged(&browser, "disconnected: ");
    assert!(reason.ends_with("(shutdown)"), "{reason}");
    assert_only_log(&browser);
}

#[test]
#[ignore = "needs Chromium and the wasm target"]
fn a_relay_that_cannot_be_reached_is_named() {
    let mut fixture = Fixture::new();
    let proxy = Proxy::start(fixture.world.net.relay.addresses()[0]);
    proxy.outage();
    fixture.open(&proxy.url(), "frames");
    let reason = fixture.until_logged("disconnected: ");
    assert!(reason.contains(&proxy.url()) && reason.ends_with("(connection_refused)"), "{reason}");
}

#[test]
#[ignore = "needs Chromium and the wasm target"]
fn a_page_without_the_plugin_is_told_to_load_it() {
    let mut fixture = Fixture::new();
    fs::write(fixture.folder.path().join("roomwire.js"), "").unwrap();
    fixture.open(&fixture.world.net.url(), "frames");
    let error = fixture.until_logged("cannot start: ");
    assert!(error.contains("has not loaded roomwire.js"), "{error}");
}

#[test]
#[ignore = "needs Chromium and the wasm target"]
fn a_game_with_its_own_transport_imports_nothing() {
    let fixture = Fixture::new();
    let module = wasm::build(&["--package", "roomwire-test-pages", "--bin", "own_transport"]);
    fs::copy(module, fixture.folder.path().join("own.wasm")).unwrap();
    fixture.open(&fixture.world.net.url(), "frames");
    let imports = |file: &str| -> Vec<String> {
        fixture.browser.eval(&format!(
            "WebAssembly.compileStreaming(fetch('{file}'))
               .then((module) => WebAssembly.Module.imports(module).map(({{ name }}) => name))"
        ))
    };
    assert!(imports("echo.wasm").contains(&"roomwire_open".to_owned()));
    assert_eq!(imports("own.wasm"), [""; 0]);
}
