//! A page that came by HTTPS, through nginx with a certificate made for the test.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command};

use roomwire_test_pages::ECHO;
use roomwire_tests::wait_until;
use tempfile::TempDir;

use crate::stage::{Stage, payloads};

/// Passes `https://127.0.0.1:PORT/play/` on to a relay until it is dropped.
struct Front {
    nginx: Child,
    port: u16,
    _folder: TempDir,
}

impl Front {
    fn start(stage: &Stage) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 \
                       -subj /CN=localhost -keyout key.pem -out cert.pem";
        let made = Command::new("openssl").args(request.split(' ')).current_dir(&folder).output();
        assert!(made.expect("openssl is installed").status.success());

        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let relay = stage.world.net.relay.addresses()[0];
        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|kind| format!("{kind}_temp_path {kind};"))
            .concat();
        let settings = format!(
            "daemon off; master_process off; pid pid; events {{}}
             http {{ access_log off; {temporary} server {{
               listen 127.0.0.1:{port} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
               location /play/ {{
                 proxy_pass http://{relay}/; proxy_http_version 1.1;
                 proxy_set_header Upgrade $http_upgrade; proxy_set_header Connection $http_connection;
               }}
             }} }}"
        );
        fs::write(folder.path().join("nginx.conf"), settings).unwrap();
        let mut command = Command::new("nginx");
        command.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(folder.path());
        let front =
            Self { nginx: command.spawn().expect("nginx is on PATH"), port, _folder: folder };
        wait_until("nginx listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        front
    }
}

impl Drop for Front {
    fn drop(&mut self) {
        let _ = self.nginx.kill();
        let _ = self.nginx.wait();
    }
}

#[test]
#[ignore = "needs Chromium, nginx and the wasm target"]
fn an_https_page_plays_by_wss_and_is_told_that_ws_is_blocked() {
    let mut stage = Stage::with(&["--allow-insecure-localhost"], |_| {});
    let front = Front::start(&stage);
    let place = format!("localhost:{}/play/", front.port);
    stage.configure(&format!("wss://{place}"), "frames");
    stage.browser.open(&format!("https://{place}"));
    let native = stage.join();
    let sent = payloads([1, 65_536]);
    sent.iter().for_each(|payload| stage.tell(native, ECHO, payload));
    stage.assert_echoes(native, &sent);

    // Not `localhost`, which browsers exempt.
    let relay = stage.world.net.relay.addresses()[0];
    stage.configure(&format!("ws://friend.test:{}", relay.port()), "frames");
    stage.browser.reload();
    let reason = stage.until_logged("disconnected: ");
    assert!(reason.contains("an https page needs wss://"), "{reason}");
}
