//! A chromedriver process, with one Chromium under it.

use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{env, thread};

use serde_json::{Value, json};
use tempfile::TempDir;
use ureq::Agent;

const FLAGS: [&str; 10] = [
    "--headless",
    "--window-size=960,740",
    // WebGL without a graphics card.
    "--enable-unsafe-swiftshader",
    // The page is composed there too, or Chromium warns of reading each frame back.
    "--use-angle=swiftshader",
    // Nothing leaves this machine. Names under `.test` are loopback, without counting as secure.
    "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    "--disable-quic",
    "--disable-component-update",
    "--disable-dev-shm-usage",
    "--mute-audio",
];

/// What chromedriver would add to spare a hidden tab the treatment that it gets from a player.
const UNWANTED_FLAGS: [&str; 2] =
    ["disable-background-timer-throttling", "disable-backgrounding-occluded-windows"];

pub(super) struct Driver {
    process: Child,
    http: Agent,
    /// The session's address.
    session: String,
    /// Holds the profile, and whatever else Chromium leaves behind.
    scratch: TempDir,
}

impl Driver {
    pub(super) fn start(extra_flags: &[&str]) -> Self {
        let scratch = tempfile::tempdir().expect("a temporary folder");
        let (process, port) = start_chromedriver(scratch.path());
        let http = Agent::config_builder()
            .proxy(None)
            .http_status_as_error(false)
            .timeout_global(Some(Duration::from_secs(120)));
        let session = format!("http://127.0.0.1:{port}/session");
        let mut driver = Self { process, http: http.build().into(), session, scratch };

        let sandbox = driver.runs_as_root().then_some("--no-sandbox");
        let flags: Vec<_> = FLAGS.iter().chain(extra_flags).chain(&sandbox).collect();
        let binary = on_path(&["chromium", "chromium-browser", "google-chrome", "chrome"]);
        let options = json!({"binary": binary, "args": flags, "excludeSwitches": UNWANTED_FLAGS});
        let wishes =
            json!({"goog:chromeOptions": options, "goog:loggingPrefs": {"browser": "ALL"}});
        let answer = driver.post("", json!({"capabilities": {"alwaysMatch": wishes}}));
        driver.session += &format!("/{}", answer["sessionId"].as_str().expect("a session's id"));
        driver
    }

    /// Chromium refuses to start as root with its sandbox.
    fn runs_as_root(&self) -> bool {
        #[cfg(unix)]
        let owner =
            self.scratch.path().metadata().map(|new| std::os::unix::fs::MetadataExt::uid(&new));
        #[cfg(not(unix))]
        let owner = self.scratch.path().metadata().map(|_| u32::MAX);
        owner.is_ok_and(|user| user == 0)
    }

    #[track_caller]
    pub(super) fn get(&self, path: &str) -> Value {
        value_of(path, self.http.get(format!("{}{path}", self.session)).call())
    }

    #[track_caller]
    pub(super) fn post(&self, path: &str, body: Value) -> Value {
        value_of(path, self.http.post(format!("{}{path}", self.session)).send(body.to_string()))
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        // Killing chromedriver alone would leave Chromium running.
        let _ = self.http.delete(&self.session).call();
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// Returns it with its port. It takes a free port of `::1`, and exits if that one of 127.0.0.1 is in use.
fn start_chromedriver(scratch: &Path) -> (Child, u16) {
    let mut said = String::new();
    for _ in 0..20 {
        let mut process = Command::new(on_path(&["chromedriver"]))
            .arg("--port=0")
            .env("TMPDIR", scratch)
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .expect("chromedriver starts");
        let mut output = BufReader::new(process.stdout.take().expect("it is piped"));
        let port = output.by_ref().lines().map_while(Result::ok).find_map(|line| {
            said = line;
            said.split_once("successfully on port ")?.1.trim_end_matches('.').parse().ok()
        });
        if let Some(port) = port {
            thread::spawn(move || io::copy(&mut output, &mut io::sink()));
            return (process, port);
        }
        let _ = process.wait();
        if !said.contains("port not available") {
            break;
        }
    }
    panic!("chromedriver has ended with {said:?}");
}

#[track_caller]
fn value_of(path: &str, response: Result<ureq::http::Response<ureq::Body>, ureq::Error>) -> Value {
    let mut response = response.expect("chromedriver answers");
    let mut answer: Value =
        serde_json::from_reader(BufReader::new(response.body_mut().as_reader())).expect("JSON");
    assert!(response.status().is_success(), "{path}: {}", answer["value"]["message"]);
    answer["value"].take()
}

fn on_path(names: &[&str]) -> PathBuf {
    let path = env::var_os("PATH").unwrap_or_default();
    let candidates = names.iter().flat_map(|name| {
        let file = format!("{name}{}", env::consts::EXE_SUFFIX);
        env::split_paths(&path).map(move |folder| folder.join(&file))
    });
    let found = candidates.into_iter().find(|file| file.is_file());
    found.unwrap_or_else(|| {
        panic!("{} is not on PATH; on Debian, install chromium and chromium-driver", names[0])
    })
}
