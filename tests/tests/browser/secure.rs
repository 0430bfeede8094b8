//! A page that came by HTTPS, through nginx with a certificate made for the test.

use std::process::Command;

use roomwire_test_pages::ECHO;
use roomwire_tests::Nginx;

use crate::fixture::{Fixture, payloads};

/// Passes `https://127.0.0.1:PORT/play/` on to the stage's relay.
fn front(fixture: &Fixture) -> Nginx {
    Nginx::start_with("127.0.0.1:0", |address, folder| {
        let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 \
                       -subj /CN=localhost -keyout key.pem -out cert.pem";
        let made = Command::new("openssl").args(request.split(' ')).current_dir(folder).output();
        assert!(made.expect("openssl is installed").status.success());

        let relay = fixture.world.net.relay.addresses()[0];
        format!(
            "server {{
               listen {address} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
               location /play/ {{
                 proxy_pass http://{relay}/; proxy_http_version 1.1;
                 proxy_set_header Upgrade $http_upgrade; proxy_set_header Connection $http_connection;
               }}
             }}"
        )
    })
}

#[test]
#[ignore = "needs Chromium, nginx and the wasm target"]
fn an_https_page_plays_by_wss_and_is_told_that_ws_is_blocked() {
    let mut fixture = Fixture::with(&["--allow-insecure-localhost"], |_| {});
    let front = front(&fixture);
    let place = format!("localhost:{}/play/", front.address.port());
    fixture.configure(&format!("wss://{place}"), "frames");
    fixture.browser.open(&format!("https://{place}"));
    let native = fixture.join();
    let sent = payloads([1, 65_536]);
    for payload in &sent {
        fixture.tell(native, ECHO, payload);
    }
    fixture.assert_echoes(native, &sent);

    // Not `localhost`, which browsers exempt.
    let relay = fixture.world.net.relay.addresses()[0];
    fixture.configure(&format!("ws://friend.test:{}", relay.port()), "frames");
    fixture.browser.reload();
    let reason = fixture.until_logged("disconnected: ");
    assert!(reason.contains("an https page needs wss://"), "{reason}");
}
