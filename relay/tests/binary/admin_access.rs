//! Who may use the admin port.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;

use crate::files::{Folder, SECRET};
use crate::http::{JSON, get, send};
use crate::process::{FREE_PORT, PATIENCE, run};
use crate::stage::Stage;

const CLOSE: &str = "POST /api/close HTTP/1.1";
const DEN: &str = r#"{"app":"tests","room":"den"}"#;

#[test]
fn off_loopback_it_needs_a_token_and_a_long_one() {
    let folder = Folder::new();
    for address in ["0.0.0.0:0", "[::]:0"] {
        let file = folder.write("relay.toml", format!("admin.listen = '{address}'"));
        run(&["check-config", &file]).failed(&["line 1", "needs a token"]);
        let file = folder
            .write("relay.toml", format!("admin = {{ listen = '{address}', token = '{SECRET}' }}"));
        run(&["check-config", &file]).succeeded();
    }
    run(&["--listen", FREE_PORT, "--admin", "0.0.0.0:0"]).failed(&["--admin: ", "needs a token"]);
    run(&["--listen", FREE_PORT, "--admin-token", "short"])
        .failed(&["--admin-token: ", "at least 32"]);
}

#[test]
fn with_no_token_it_refuses_other_pages_other_names_and_proxies() {
    let mut stage = Stage::start(&[]);
    stage.seat("den");
    let port = stage.admin.port();
    let (rebound, its_origin) =
        (format!("Host: evil.test:{port}"), format!("Origin: http://evil.test:{port}"));
    for headers in [
        &["Origin: https://evil.test"][..],
        &["Origin: null"],
        &["Origin: http://127.0.0.1:1"],
        &["Sec-Fetch-Site: cross-site"],
        &["Sec-Fetch-Site: same-site"],
        &[&rebound],
        &[&rebound, &its_origin, "Sec-Fetch-Site: same-origin"],
        &["Host: localhost.evil.test"],
        &["Host: 127.0.0.1.evil.test"],
        &["X-Forwarded-For: 192.0.2.1"],
        &["Forwarded: for=192.0.2.1"],
        &["X-Real-IP: 192.0.2.1"],
    ] {
        for line in [
            CLOSE,
            "GET /api/rooms HTTP/1.1",
            "GET /metrics HTTP/1.1",
            "OPTIONS /api/close HTTP/1.1",
        ] {
            let reply = send(stage.admin, line, &[headers, &[JSON]].concat(), DEN);
            assert_eq!(reply.status, 403, "{line} with {headers:?}");
            assert!(!reply.head.contains("access-control-allow"));
        }
    }
    // What a form can send, from a browser too old to say where it is.
    for kind in ["text/plain", "application/x-www-form-urlencoded", "text/plain; application/json"]
    {
        assert_eq!(send(stage.admin, CLOSE, &[&format!("Content-Type: {kind}")], DEN).status, 415);
    }
    assert_eq!(get(stage.admin, "/api/status").json()["usage"]["rooms"], 1);

    assert_eq!(
        send(stage.admin, "GET / HTTP/1.1", &["Sec-Fetch-Site: cross-site"], "").status,
        200
    );
    let tunnel = ["Host: localhost:9000", "Origin: http://localhost:9000", JSON];
    assert_eq!(send(stage.admin, CLOSE, &tunnel, DEN).status, 200);
}

#[test]
fn with_a_token_only_the_page_the_checks_and_local_metrics_go_without() {
    let mut stage = Stage::start(&["--admin-token", SECRET]);
    stage.seat("den");
    let status = |line: &str, headers: &[&str]| {
        send(stage.admin, line, &[headers, &[JSON]].concat(), DEN).status
    };
    for path in ["/", "/main.js", "/healthz", "/readyz", "/metrics"] {
        assert_eq!(get(stage.admin, path).status, 200, "{path}");
    }
    let right = format!("Authorization: Bearer {SECRET}");
    for line in [
        "GET /metrics HTTP/1.1",
        "GET /api/status HTTP/1.1",
        "GET /api/history HTTP/1.1",
        "GET /api/rooms HTTP/1.1",
        "GET /api/room?app=tests&room=den HTTP/1.1",
        CLOSE,
    ] {
        let name = "Host: admin.example.org";
        assert_eq!(status(line, &[name]), 401, "{line}");
        assert_eq!(status(line, &[name, &right[..right.len() - 1]]), 401, "{line}");
        assert_eq!(status(line, &[name, &right]), 200, "{line}");
    }
    assert_eq!(status("GET /api/rooms HTTP/1.1", &[]), 401);
}

#[test]
fn the_game_port_has_none_of_it() {
    let stage = Stage::start(&[]);
    assert_eq!(["/metrics", "/api/status"].map(|path| get(stage.game, path).status), [404; 2]);
}

#[test]
fn idle_connections_are_bounded_time_out_and_do_not_lock_the_operator_out() {
    let stage = Stage::start(&[]);
    let open = |_| {
        let mut stream = TcpStream::connect(stage.admin).unwrap();
        stream.write_all(b"GET /api/sta").unwrap();
        stream
    };
    let mut idle: Vec<_> = (0..120).map(open).collect();
    assert_eq!(get(stage.admin, "/api/status").status, 200);
    let is_open = |mut stream: &TcpStream| {
        stream.read(&mut [0]).is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
    };
    idle.iter().for_each(|stream| stream.set_nonblocking(true).unwrap());
    idle.retain(is_open);
    assert!(idle.len() <= 64, "{} are open", idle.len());
    for stream in &idle {
        stream.set_nonblocking(false).and(stream.set_read_timeout(Some(PATIENCE))).unwrap();
        assert!(!is_open(stream));
    }
}
