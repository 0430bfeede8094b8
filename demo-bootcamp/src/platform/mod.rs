//! All that differs between a window and a browser's page, behind one set of names.

#[cfg(target_arch = "wasm32")]
mod browser;
#[cfg(not(target_arch = "wasm32"))]
mod native;
#[cfg(any(target_arch = "wasm32", test))]
mod query;
mod seat;
mod text;

use std::fmt::Display;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

#[cfg(target_arch = "wasm32")]
use self::browser as system;
#[cfg(not(target_arch = "wasm32"))]
use self::native as system;
pub use self::seat::{Seat, SeatSlot};
pub use self::text::{Bitmap, FieldNews, TextField, Typesetter};

/// The page that the game runs in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Page {
    /// Its address, without the query. An invitation is this and `?room=CODE`.
    pub url: String,
    /// The relay at the page's own host and folder, by `wss://` if the page came by `https://`.
    pub relay: String,
}

/// The command line, or the page's query string, where `?room=X&trace` means `--room=X --trace`.
/// Keys that name no flag are ignored there, because sites add their own to a shared link.
pub fn arguments<T: clap::Parser>() -> Result<T, clap::Error> {
    system::arguments()
}

/// `None` in a window.
pub fn page() -> Option<Page> {
    system::page()
}

/// Changes flags in a page's address, without loading it. A blank one is taken out. A password
/// stays there only with the room that it came with. A window has no address.
pub fn set_in_address(flags: &[(&str, &str)]) {
    system::set_in_address(flags);
}

/// Whether the device is worked by touch, as far as is known before the first one.
pub fn has_touch_screen() -> bool {
    system::has_touch_screen()
}

/// The text that was saved under a file name such as `settings.toml`, if any.
///
/// It is a file in the user's configuration folder, or in `BOOTCAMP_HOME` if that is set. In a
/// browser it is in the site's local storage.
pub fn load(name: &str) -> io::Result<Option<String>> {
    system::load(name).map_err(|error| explain("read", name, &error))
}

/// Replaces the text under `name`, wholly or not at all.
pub fn save(name: &str, text: &str) -> io::Result<()> {
    system::save(name, text).map_err(|error| explain("write", name, &error))
}

/// Where the text under `name` is kept, in words for the player.
pub fn place(name: &str) -> String {
    system::place(name)
}

/// Hands the player a replay as a file, and says where that is: in the game's folder, or among a
/// browser's downloads.
pub fn save_replay(name: &str, bytes: &[u8]) -> io::Result<String> {
    system::save_replay(name, bytes)
}

/// The replays in the game's folder, the last by name first. A page has none.
pub fn saved_replays() -> Vec<PathBuf> {
    system::saved_replays()
}

/// Opens a browser's dialog for choosing a file. A window has none.
pub fn ask_for_file() {
    system::ask_for_file();
}

/// What is in the file that the player has chosen since the last call.
pub fn take_chosen_file() -> Option<io::Result<Vec<u8>>> {
    system::take_chosen_file()
}

fn explain(verb: &str, name: &str, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot {verb} {}: {error}", place(name)))
}

/// Gives tests a line to read: on standard output, or in the page's `bootcampTrace` array.
pub fn trace(line: impl Display) {
    system::trace(&line.to_string());
}

/// Puts `text` on the clipboard. A browser allows that only just after a click or a key press.
pub fn copy(text: &str) {
    system::copy(text);
}

/// A monotonic clock. `Instant::now()` traps in a browser, and macroquad's time can jump.
pub fn now() -> Duration {
    system::now()
}

/// Says what is wrong, when there is no window to say it in: on standard error, or on the page.
pub fn complain(why: impl Display) {
    system::complain(&why.to_string());
}

/// The samples in a second of a [`Sound`].
pub const SAMPLE_RATE: u32 = 44_100;

/// A short sound, ready to play.
#[derive(Debug)]
pub struct Sound(system::Sound);

impl Sound {
    /// Takes samples from -1 to 1. `None` in a build that has no sound.
    pub async fn load(samples: &[f32]) -> Option<Self> {
        system::Sound::load(samples).await.map(Self)
    }

    /// Plays it, over whatever else is playing. A page is silent until its first click or key.
    pub fn play(&self, volume: f32) {
        self.0.play(volume);
    }
}
