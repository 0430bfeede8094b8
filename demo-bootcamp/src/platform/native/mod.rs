//! A window on Windows, macOS or Linux.

mod audio;
mod files;
mod slots;

use std::io::{self, Write};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

pub(super) use self::audio::Sound;
pub(super) use self::slots::Slot;
use super::Page;

pub(super) fn arguments<T: clap::Parser>() -> Result<T, clap::Error> {
    T::try_parse()
}

pub(super) fn page() -> Option<Page> {
    None
}

pub(super) fn load(name: &str) -> io::Result<Option<String>> {
    files::read(&files::home()?.join(name))
}

pub(super) fn save(name: &str, text: &str) -> io::Result<()> {
    files::write(&files::home()?.join(name), text)
}

pub(super) fn place(name: &str) -> String {
    files::home().unwrap_or_default().join(name).display().to_string()
}

pub(super) fn set_room_in_address(_room: &str, _relay: &str) {}

pub(super) fn trace(line: &str) {
    // `println!` would end the game when the reader goes away.
    let _ = writeln!(io::stdout(), "{line}");
}

pub(super) fn copy(text: &str) {
    macroquad::miniquad::window::clipboard_set(text);
}

pub(super) fn now() -> Duration {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed()
}

pub(super) fn complain(why: &str) {
    eprintln!("bootcamp: {why}");
}
