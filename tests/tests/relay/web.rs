//! The files of a browser build: their limits, their compression and their freshness.

use std::fs::{self, File};
use std::io::Read;
use std::net::TcpStream;
use std::time::{Instant, UNIX_EPOCH};

use flate2::read::GzDecoder;
use roomwire_relay::{Config, Relay};
use roomwire_tests::{RawClient, wait_until};
use tempfile::{TempDir, tempdir};

use crate::game_port::{read_head, request};
use crate::secs;

const MIB: usize = 1 << 20;

struct Site {
    relay: Relay,
    folder: TempDir,
}

struct Reply {
    head: String,
    body: Vec<u8>,
}

impl Reply {
    fn status(&self) -> &str {
        &self.head[9..12]
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }
}

impl Site {
    fn start(config: Config) -> Self {
        let folder = tempdir().unwrap();
        fs::write(folder.path().join("index.html"), "page").unwrap();
        let relay = Relay::start_with(config.listen("127.0.0.1:0").web(folder.path())).unwrap();
        Self { relay, folder }
    }

    /// Writes a file with the time stamp that a reproducible build gives all of them.
    fn build(&self, name: &str, content: &[u8]) {
        let path = self.folder.path().join(name);
        fs::write(&path, content).unwrap();
        let file = File::options().write(true).open(path).unwrap();
        file.set_modified(UNIX_EPOCH + secs(1)).unwrap();
    }

    fn get(&self, path: &str, headers: &str) -> Reply {
        let mut stream = request(self.relay.addresses()[0], path, headers);
        let mut reply = Reply { head: read_head(&mut stream), body: Vec::new() };
        stream.read_to_end(&mut reply.body).unwrap();
        reply
    }

    /// Asks for a large file `count` times and reads none of it. Returns the downloads that began.
    fn hoard(&self, client: &str, count: usize, refusal: &str) -> Vec<TcpStream> {
        File::create(self.folder.path().join("large")).unwrap().set_len(16 << 20).unwrap();
        let mut began = Vec::new();
        for _ in 0..count {
            let mut stream = request(self.relay.addresses()[0], "/large", &from(client));
            match &read_head(&mut stream)[9..12] {
                "200" => began.push(stream),
                status => assert_eq!(status, refusal),
            }
        }
        began
    }

    #[track_caller]
    fn assert_a_stranger_plays(&self) {
        let stranger = [("X-Forwarded-For", "203.0.113.1")];
        RawClient::open_with(self.relay.addresses()[0], &stranger).unwrap().greeted().join();
    }
}

fn from(client: &str) -> String {
    format!("X-Forwarded-For: {client}\r\n")
}

#[test]
fn unread_downloads_count_against_their_address_and_the_memory_budget() {
    let mut config = Config::default();
    config.limits.connections = 100;
    config.limits.connections_per_address = 40;
    let site = Site::start(config);
    let downloads = site.hoard("192.0.2.1", 600, "429");
    assert_eq!(downloads.len(), 40);
    assert!(site.relay.usage().memory >= 40 * 85 * 1024, "{:?}", site.relay.usage());
    assert_eq!(site.get("/healthz", &from("192.0.2.1")).status(), "200");
    assert_eq!(site.get("/", &from("192.0.2.2")).body, b"page");
    drop(downloads);
    wait_until("all is given back", || site.relay.usage().memory == 0);
    assert_eq!(site.get("/", &from("192.0.2.1")).body, b"page");
}

#[test]
fn downloads_leave_memory_for_other_addresses_and_for_players() {
    let mut config = Config::default();
    config.limits.memory = 16 * MIB;
    let site = Site::start(config);
    let from_one = site.hoard("192.0.2.1", 100, "429");
    assert_eq!(from_one.len(), 16);
    assert_eq!(site.get("/", &from("192.0.2.2")).body, b"page");
    // Loopback stands for any number of addresses, as no limit by address applies to it.
    let from_many = site.hoard("127.0.0.1", 200, "503");
    assert!((50..70).contains(&from_many.len()), "{}", from_many.len());
    site.assert_a_stranger_plays();
}

#[test]
fn a_large_file_is_compressed_for_those_who_take_that() {
    let site = Site::start(Config::default());
    let module: Vec<u8> = (0..500_000u32).flat_map(|n| (n % 5003).to_le_bytes()).collect();
    site.build("a.wasm", &module);
    let reply = site.get("/a.wasm", "Accept-Encoding: br, gzip;q=0.8\r\n");
    assert_eq!(reply.header("content-encoding"), Some("gzip"));
    assert_eq!(reply.header("content-type"), Some("application/wasm"));
    assert_eq!(reply.header("vary"), Some("accept-encoding"));
    let mut unpacked = Vec::new();
    GzDecoder::new(&reply.body[..]).read_to_end(&mut unpacked).unwrap();
    assert!(unpacked == module && reply.body.len() < module.len() / 2);

    for headers in ["", "Accept-Encoding: gzip;q=0\r\n", "Accept-Encoding: identity\r\n"] {
        assert!(site.get("/a.wasm", headers).body == module, "{headers}");
    }
    let part = site.get("/a.wasm", "Accept-Encoding: gzip\r\nRange: bytes=4-11\r\n");
    assert_eq!((part.status(), &part.body[..]), ("206", &module[4..12]));
}

#[test]
fn a_new_build_with_the_same_size_and_time_stamp_is_new() {
    let site = Site::start(Config::default());
    let gzip = "Accept-Encoding: gzip\r\n";
    let if_changed = |tag: &str| site.get("/a.js", &format!("{gzip}If-None-Match: {tag}\r\n"));
    site.build("a.js", &[b'a'; 5000]);
    let mut tag = site.get("/a.js", gzip).header("etag").unwrap().to_owned();
    // The relay reads a very new file at each request, and remembers an older one.
    for (age, letter) in [(secs(0), b'b'), (secs(2), b'c')] {
        let built = Instant::now();
        wait_until("the file is old enough", || built.elapsed() >= age);
        assert_eq!(if_changed(&tag).status(), "304");
        assert_eq!(if_changed(&format!("\"other\", W/{tag}")).status(), "304");
        site.build("a.js", &[letter; 5000]);
        let built = Instant::now();
        wait_until("the new one is as old", || built.elapsed() >= age);
        let reply = if_changed(&tag);
        let mut unpacked = Vec::new();
        GzDecoder::new(&reply.body[..]).read_to_end(&mut unpacked).unwrap();
        assert_eq!(unpacked, [letter; 5000]);
        let resumed = site.get("/a.js", &format!("Range: bytes=10-\r\nIf-Range: {tag}\r\n"));
        assert_eq!(resumed.body, [letter; 5000]);
        tag = reply.header("etag").unwrap().to_owned();
    }
    let by_date = site.get("/a.js", "If-Modified-Since: Thu, 01 Jan 1970 00:00:01 GMT\r\n");
    assert_eq!(by_date.status(), "200");
}

#[test]
fn a_folder_is_entered_by_a_relative_redirect() {
    let site = Site::start(Config::default());
    fs::create_dir_all(site.folder.path().join("maps/old town")).unwrap();
    site.build("maps/old town/index.html", b"town");
    let reply = site.get("/maps/old%20town?room=a", "");
    assert_eq!((reply.status(), reply.header("location")), ("307", Some("./old%20town/?room=a")));
    assert_eq!(site.get("/maps/old%20town/", "").body, b"town");
    assert_eq!(site.get("/maps/", "").status(), "404");
}
