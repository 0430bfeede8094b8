//! A relay that serves the `echo` program, a browser, and native players beside it.

use std::fs;

use roomwire::{ActorId, Presence, RoomOptions, Target};
use roomwire_relay::Limits;
use roomwire_test_pages::ECHO;
use roomwire_tests::{Browser, Network, PlayerId, Real, World, wait_until, wasm};
use tempfile::TempDir;

pub struct Fixture {
    pub browser: Browser,
    pub world: World<Real>,
    pub folder: TempDir,
}

impl Fixture {
    pub fn new() -> Self {
        Self::with(&[], |_| {})
    }

    pub fn with(flags: &[&str], adjust: impl FnOnce(&mut Limits)) -> Self {
        let folder = wasm::web_folder(&["--package", "roomwire-test-pages", "--bin", "echo"]);
        let mut config = roomwire_relay::Config::default().web(folder.path());
        adjust(&mut config.limits);
        let browser = Browser::start_with(flags);
        // The fewer pixels, the more frames.
        browser.resize(64, 64);
        Self { browser, world: World::new(Real::start(config)), folder }
    }

    /// Says which relay the program will use, and in which mode.
    pub fn configure(&self, relay: &str, mode: &str) {
        fs::write(self.folder.path().join("settings.txt"), format!("{relay} {mode}")).unwrap();
    }

    /// Runs `script` in each page that is opened from now on, before the page's own.
    pub fn before_page(&self, script: &str) {
        let parameters = serde_json::json!({ "source": script });
        self.browser.devtools("Page.addScriptToEvaluateOnNewDocument", parameters);
    }

    pub fn open(&self, relay: &str, mode: &str) {
        self.configure(relay, mode);
        self.browser.open(&format!("http://{}/", self.world.net.relay.addresses()[0]));
    }

    /// Seats the page as actor 1, and then a native player.
    pub fn meet(&mut self) -> PlayerId {
        self.meet_at(&self.world.net.url(), "frames")
    }

    /// As [`Fixture::meet`], with another way to the relay or another mode.
    pub fn meet_at(&mut self, relay: &str, mode: &str) -> PlayerId {
        self.open(relay, mode);
        self.join()
    }

    /// Waits for the page to be seated, and seats a native player.
    pub fn join(&mut self) -> PlayerId {
        self.until_logged("joined as 1 ");
        self.world.join(RoomOptions::default())
    }

    /// What the program has logged.
    pub fn log(&self) -> Vec<String> {
        log_of(&self.browser)
    }

    /// Waits for a line of the log that begins with `start`, and returns the rest of it.
    #[track_caller]
    pub fn until_logged(&mut self, start: &str) -> String {
        let mut rest = None;
        let browser = &self.browser;
        self.world.until(|_| {
            rest = find(browser, start);
            rest.is_some()
        });
        rest.unwrap()
    }

    /// Sends the page an event.
    pub fn tell(&mut self, from: PlayerId, code: u16, payload: &[u8]) {
        self.world[from].raise_bytes(code, payload.to_vec(), Target::Others, None).unwrap();
    }

    /// Waits until as many echoes as `sent` have come to `player`, and checks that they are it.
    #[track_caller]
    pub fn assert_echoes(&mut self, player: PlayerId, sent: &[Vec<u8>]) {
        self.world.until(|world| echoes(world, player).len() >= sent.len());
        let heard = echoes(&self.world, player);
        let differing = heard.iter().zip(sent).position(|(heard, sent)| heard != sent);
        assert_eq!((heard.len(), differing), (sent.len(), None));
    }

    /// Waits until the relay has the page's actor as `wanted`.
    #[track_caller]
    pub fn until_presence(&mut self, wanted: Presence) {
        self.world.until(|world| world.report().actors[&PAGE].presence == wanted);
    }

    #[track_caller]
    pub fn assert_clean_console(&self) {
        assert_only_log(&self.browser);
    }
}

/// The page's actor.
pub const PAGE: ActorId = ActorId(1);

fn echoes(world: &World<Real>, player: PlayerId) -> Vec<&[u8]> {
    world[player]
        .raised()
        .filter(|raised| raised.code == ECHO)
        .map(|raised| raised.payload())
        .collect()
}

fn log_of(browser: &Browser) -> Vec<String> {
    let lines = browser.console().into_iter();
    lines
        .filter_map(|line| {
            Some(line.message.split_once("\"echo: ")?.1.trim_end_matches('"').to_owned())
        })
        .collect()
}

fn find(browser: &Browser, start: &str) -> Option<String> {
    log_of(browser).iter().find_map(|line| line.strip_prefix(start).map(str::to_owned))
}

/// As [`Fixture::until_logged`], for when the relay is gone.
pub fn until_logged(browser: &Browser, start: &str) -> String {
    wait_until(start, || find(browser, start).is_some());
    find(browser, start).unwrap()
}

/// Checks that the console has nothing but the program's own log.
#[track_caller]
pub fn assert_only_log(browser: &Browser) {
    let mut others = browser.console();
    others.retain(|line| line.level != "INFO" || !line.message.contains("\"echo: "));
    // A proxy blocks UDP, and a page cannot keep the browser from reporting that.
    others.retain(|line| !line.message.contains("Failed to establish a connection to https://"));
    assert_eq!(others, []);
}

/// Payloads of these lengths, no two alike.
pub fn payloads(lengths: impl IntoIterator<Item = usize>) -> Vec<Vec<u8>> {
    let mut random = fastrand::Rng::with_seed(1);
    lengths.into_iter().map(|length| (0..length).map(|_| random.u8(..)).collect()).collect()
}
