//! The browser's own WebTransport, and the WebSocket where there is none.

use roomwire::Target;
use roomwire_test_pages::{MIRROR, RELINK};
use roomwire_tests::{PlayerId, Proxy};

use crate::stage::{PAGE, Stage};

fn until_path(stage: &mut Stage, wanted: bool) {
    stage.world.until(|world| world.report().actors[&PAGE].on_datagrams == wanted);
}

/// Sends the page unreliable events until one has come back.
fn until_mirrored(stage: &mut Stage, native: PlayerId, payload: &[u8]) {
    let mut steps = 0;
    stage.world.until(|world| {
        if steps % 50 == 0 {
            world[native].raise_bytes_unreliable(MIRROR, payload.to_vec(), Target::Others).unwrap();
        }
        steps += 1;
        world[native].raised().any(|raised| raised.code == MIRROR && raised.payload() == payload)
    });
}

fn behind_proxy(passes_udp: bool) -> (Stage, PlayerId, Proxy) {
    let mut stage = Stage::new();
    let proxy = Proxy::start(stage.world.net.relay.addresses()[0]);
    proxy.pass_udp(passes_udp);
    let native = stage.meet_at(&proxy.url(), "wake");
    (stage, native, proxy)
}

#[test]
#[ignore = "needs Chromium and the wasm target"]
fn datagrams_flow_past_a_stalled_websocket_come_back_after_a_resume_and_fall_back_when_cut() {
    let (mut stage, native, proxy) = behind_proxy(true);
    until_path(&mut stage, true);
    proxy.stall();
    until_mirrored(&mut stage, native, &[1; 900]);
    proxy.heal();
    until_mirrored(&mut stage, native, &[2; 5000]);

    stage.tell(native, RELINK, &[]);
    stage.until_logged("resumed");
    until_path(&mut stage, true);

    proxy.pass_udp(false);
    until_path(&mut stage, false);
    until_mirrored(&mut stage, native, &[3]);
    proxy.pass_udp(true);
    until_path(&mut stage, true);
    assert_eq!(stage.log().iter().filter(|line| line.starts_with("reconnecting")).count(), 1);
    stage.assert_clean_console();
}

#[test]
#[ignore = "needs Chromium and the wasm target"]
fn with_udp_blocked_from_the_start_a_page_plays_by_websocket() {
    let (mut stage, native, _proxy) = behind_proxy(false);
    until_mirrored(&mut stage, native, &[1]);
    assert!(!stage.world.report().actors[&PAGE].on_datagrams);
    stage.assert_clean_console();
}

#[test]
#[ignore = "needs Chromium and the wasm target"]
fn a_page_that_is_no_secure_context_plays_by_websocket() {
    let mut stage = Stage::new();
    let place = format!("friend.test:{}", stage.world.net.relay.addresses()[0].port());
    stage.configure(&place, "frames");
    stage.browser.open(&format!("http://{place}/"));
    let native = stage.join();
    assert!(!stage.browser.eval::<bool>("'WebTransport' in globalThis"));
    until_mirrored(&mut stage, native, &[1]);
    stage.assert_clean_console();
}

#[test]
#[ignore = "needs Chromium and the wasm target"]
fn a_browser_that_overstates_its_datagram_size_is_not_believed_and_gets_the_current_names() {
    let mut stage = Stage::new();
    stage.before_page(
        "const stream = WebTransportDatagramDuplexStream.prototype;
         Object.defineProperty(stream, 'maxDatagramSize', { get: () => 65535 });
         window.buffers = [];
         for (const name of ['incomingMaxBufferedDatagrams', 'outgoingMaxBufferedDatagrams']) {
           Object.defineProperty(stream, name, { set: (count) => buffers.push(count) });
         }",
    );
    let native = stage.meet();
    until_path(&mut stage, true);
    until_mirrored(&mut stage, native, &[1; 5000]);
    assert_eq!(stage.browser.eval::<Vec<u32>>("buffers.slice(0, 2)"), [128, 128]);
}
