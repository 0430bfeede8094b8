//! Bootcamp's page and its `platform` module, with a small program in place of the game.

use std::fs;
use std::path::Path;

use roomwire_relay::Config;
use roomwire_tests::{Browser, Real, wasm};
use tempfile::TempDir;

/// A name that is loopback and yet no secure context, like a friend's address on the network.
const PLAIN_HOST: &str = "friend.test";

struct Site {
    browser: Browser,
    net: Real,
    root: TempDir,
}

impl Site {
    /// Serves the page under `/games/`.
    fn start() -> Self {
        let program = ["--package", "roomwire-test-pages", "--bin", "platform", "-F", "bootcamp"];
        let built = wasm::web_folder(&program);
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("games");
        fs::create_dir(&folder).unwrap();
        fs::write(root.path().join("index.html"), "Games").unwrap();
        let page = Path::new(env!("CARGO_MANIFEST_DIR")).join("../demo-bootcamp/web");
        for file in [built.path(), &page].into_iter().flat_map(|from| fs::read_dir(from).unwrap()) {
            let file = file.unwrap();
            fs::copy(file.path(), folder.join(file.file_name())).unwrap();
        }
        fs::rename(folder.join("platform.wasm"), folder.join("bootcamp.wasm")).unwrap();
        Self {
            browser: Browser::start(),
            net: Real::start(Config::default().web(root.path())),
            root,
        }
    }

    /// Opens the page, and returns its host and port.
    fn open(&self, host: &str, query: &str) -> String {
        let place = format!("{host}:{}", self.net.relay.addresses()[0].port());
        self.browser.open(&format!("http://{place}/games/{query}"));
        place
    }

    /// Waits for the trace line with this first word, and returns the rest of it.
    fn traced(&self, word: &str) -> String {
        let line = format!("window.bootcampTrace?.find((line) => line.startsWith('{word}'))");
        self.browser.wait_for(&line);
        self.browser.eval::<String>(&line)[word.len()..].trim().to_owned()
    }

    /// Presses a key once the program runs, and returns the trace of what that did.
    fn press(&self, key: &str, word: &str) -> String {
        self.traced("seat");
        self.browser.press(key);
        self.traced(word)
    }

    fn until_notice(&self, part: &str) {
        self.browser.wait_for(&format!("document.body.innerText.includes({part:?})"));
    }
}

#[test]
#[ignore = "needs Chromium and the wasm target"]
fn the_query_gives_the_arguments_and_the_page_s_own_folder_is_the_relay() {
    let site = Site::start();
    let place = site.open(PLAIN_HOST, "?name=Zo%C3%AB+%26+Bo&utm_source=chat&bots=3#top");
    let meant = format!("Zoë & Bo, bots 3, page http://{place}/games/, relay ws://{place}/games/");
    assert_eq!(site.traced("name"), meant);
    assert_eq!(site.browser.eval::<String>("document.body.innerText"), "");
    site.browser.assert_clean_console();
}

#[test]
#[ignore = "needs Chromium and the wasm target"]
fn a_seat_survives_a_reload_and_does_not_pass_to_a_duplicated_tab() {
    let site = Site::start();
    site.open(PLAIN_HOST, "");
    assert_eq!(site.press("s", "stored"), "Ok(())");
    let first = site.browser.tab();

    site.browser.duplicate_tab();
    assert_eq!(site.traced("seat"), "None");
    site.browser.reload();
    assert_eq!(site.traced("seat"), "None");

    site.browser.switch_to(&first);
    site.browser.reload();
    assert_eq!(site.traced("seat"), r#"Some("den")"#);
    site.open(PLAIN_HOST, "?bots=1");
    assert_eq!(site.traced("seat"), r#"Some("den")"#);
    assert_eq!(site.press("x", "cleared"), "Ok(())");
    site.browser.reload();
    assert_eq!(site.traced("seat"), "None");
    site.browser.assert_clean_console();
}

#[test]
#[ignore = "needs Chromium and the wasm target"]
fn settings_survive_a_reload_and_a_full_storage_is_an_error() {
    let site = Site::start();
    site.open(PLAIN_HOST, "?name=Zo%C3%AB");
    assert_eq!(site.traced("settings"), "None");
    assert_eq!(site.press("w", "saved"), "Ok(())");
    site.open(PLAIN_HOST, "?name=A+much+longer+name");
    assert_eq!(site.traced("settings"), r#"Some("Zoë")"#);

    site.browser.run(
        "for (let size = 2 ** 23; size >= 1; size /= 2) {
           try { localStorage.filler = (localStorage.filler ?? '') + 'x'.repeat(size); } catch {}
         }",
    );
    let saved = site.press("w", "saved");
    assert!(saved.contains("cannot write") && saved.contains("quota"), "{saved}");
}

#[test]
#[ignore = "needs Chromium and the wasm target"]
fn copying_works_with_and_without_a_secure_context() {
    let site = Site::start();
    for (host, is_secure) in [(PLAIN_HOST, false), ("127.0.0.1", true)] {
        site.open(host, &format!("?name={host}"));
        assert_eq!(site.browser.eval::<bool>("isSecureContext"), is_secure);
        site.browser.run(
            "addEventListener('paste', (e) => (window.pasted = e.clipboardData.getData('text')))",
        );
        site.press("c", "copied");
        roomwire_tests::wait_until("the text can be pasted", || {
            site.browser.key_down("Control");
            site.browser.press("v");
            site.browser.key_up("Control");
            site.browser.eval::<Option<String>>("window.pasted").as_deref() == Some(host)
        });
    }
    site.browser.assert_clean_console();
}

#[test]
#[ignore = "needs Chromium and the wasm target"]
fn a_game_that_cannot_start_says_why_on_the_page() {
    let site = Site::start();
    site.open(PLAIN_HOST, "?bots=many");
    site.until_notice("invalid value 'many'");
    fs::remove_file(site.root.path().join("games/bootcamp.wasm")).unwrap();
    site.browser.reload();
    site.until_notice("The server answered 404 for bootcamp.wasm");
}
