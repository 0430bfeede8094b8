//! The browser's own WebTransport, and the WebSocket where there is none.

use roomwire::Target;
use roomwire_test_pages::{MIRROR, RELINK};
use roomwire_tests::{PlayerId, Proxy};

use crate::fixture::{Fixture, PAGE};

fn until_path(fixture: &mut Fixture, wanted: bool) {
    fixture.world.until(|world| world.report().actors[&PAGE].on_datagrams == wanted);
}

/// Sends the page unreliable events until one has come back.
fn until_mirrored(fixture: &mut Fixture, native: PlayerId, payload: &[u8]) {
    let mut steps = 0;
    fixture.world.until(|world| {
        if steps % 50 == 0 {
            world[native].raise_bytes_unreliable(MIRROR, payload.to_vec(), Target::Others).unwrap();
        }
        steps += 1;
        world[native].raised().any(|raised| raised.code == MIRROR && raised.payload() == payload)
    });
}

fn behind_proxy(passes_udp: bool) -> (Fixture, PlayerId, Proxy) {
    let mut fixture = Fixture::new();
    let proxy = Proxy::start(fixture.world.net.relay.addresses()[0]);
    proxy.pass_udp(passes_udp);
    let native = fixture.meet_at(&proxy.url(), "wake");
    (fixture, native, proxy)
}

#[test]
#[ignore = "needs Chromium and the wasm target"]
fn datagrams_flow_past_a_stalled_websocket_come_back_after_a_resume_and_fall_back_when_cut() {
    let (mut fixture, native, proxy) = behind_proxy(true);
    until_path(&mut fixture, true);
    proxy.stall();
    until_mirrored(&mut fixture, native, &[1; 900]);
    proxy.heal();
    until_mirrored(&mut fixture, native, &[2; 5000]);

    fixture.tell(native, RELINK, &[]);
    fixture.until_logged("resumed");
    until_path(&mut fixture, true);

    proxy.pass_udp(false);
    until_path(&mut fixture, false);
    until_mirrored(&mut fixture, native, &[3]);
    proxy.pass_udp(true);
    until_path(&mut fixture, true);
    assert_eq!(fixture.log().iter().filter(|line| line.starts_with("reconnecting")).count(), 1);
    fixture.assert_clean_console();
}

#[test]
#[ignore = "needs Chromium and the wasm target"]
fn with_udp_blocked_from_the_start_a_page_plays_by_websocket() {
    let (mut fixture, native, _proxy) = behind_proxy(false);
    until_mirrored(&mut fixture, native, &[1]);
    assert!(!fixture.world.report().actors[&PAGE].on_datagrams);
    fixture.assert_clean_console();
}

#[test]
#[ignore = "needs Chromium and the wasm target"]
fn a_page_that_is_no_secure_context_plays_by_websocket() {
    let mut fixture = Fixture::new();
    let place = format!("friend.test:{}", fixture.world.net.relay.addresses()[0].port());
    fixture.configure(&place, "frames");
    fixture.browser.open(&format!("http://{place}/"));
    let native = fixture.join();
    assert!(!fixture.browser.eval::<bool>("'WebTransport' in globalThis"));
    until_mirrored(&mut fixture, native, &[1]);
    fixture.assert_clean_console();
}

#[test]
#[ignore = "needs Chromium and the wasm target"]
fn a_browser_that_overstates_its_datagram_size_is_not_believed_and_gets_the_current_names() {
    let mut fixture = Fixture::new();
    fixture.before_page(
        "const stream = WebTransportDatagramDuplexStream.prototype;
         Object.defineProperty(stream, 'maxDatagramSize', { get: () => 65535 });
         window.buffers = [];
         for (const name of ['incomingMaxBufferedDatagrams', 'outgoingMaxBufferedDatagrams']) {
           Object.defineProperty(stream, name, { set: (count) => buffers.push(count) });
         }",
    );
    let native = fixture.meet();
    until_path(&mut fixture, true);
    until_mirrored(&mut fixture, native, &[1; 5000]);
    assert_eq!(fixture.browser.eval::<Vec<u32>>("buffers.slice(0, 2)"), [128, 128]);
}
