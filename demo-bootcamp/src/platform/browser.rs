//! A page, through the plugin in `web/bootcamp.js`.
#![allow(unsafe_code)]

use std::io;
use std::time::Duration;

use serde::de::DeserializeOwned;

use super::{Page, Seat, query};

/// Raised with every change to the calls, here and in `bootcamp.js`.
const VERSION: u32 = 3;

#[link(wasm_import_module = "env")]
unsafe extern "C" {
    /// Takes a JSON array of a call's name and arguments, and returns the length of its answer.
    fn bootcamp_call(call: *const u8, length: usize) -> usize;
    fn bootcamp_answer(answer: *mut u8, length: usize);
    safe fn bootcamp_now() -> f64;
}

/// The loader compares this with the plugin's version.
#[unsafe(no_mangle)]
extern "C" fn bootcamp_crate_version() -> u32 {
    VERSION
}

/// Runs one of the plugin's `calls`. What that throws is the error.
fn call<T: DeserializeOwned>(name_and_arguments: &[&str]) -> io::Result<T> {
    let call = serde_json::to_vec(name_and_arguments)?;
    // SAFETY: the plugin reads these bytes only, and only during the call.
    let mut answer = vec![0; unsafe { bootcamp_call(call.as_ptr(), call.len()) }];
    // SAFETY: the plugin writes these bytes only, and only during the call.
    unsafe { bootcamp_answer(answer.as_mut_ptr(), answer.len()) };
    serde_json::from_slice::<Result<T, String>>(&answer)?.map_err(io::Error::other)
}

pub(super) fn arguments<T: clap::Parser>() -> Result<T, clap::Error> {
    query::parse(&call::<Vec<_>>(&["query"])?)
}

pub(super) fn page() -> Option<Page> {
    call(&["page"]).ok().map(|(url, relay)| Page { url, relay })
}

pub(super) fn set_room_in_address(room: &str, relay: &str) {
    let _ = call::<()>(&["setRoom", room, relay]);
}

pub(super) fn load(name: &str) -> io::Result<Option<String>> {
    call(&["load", name])
}

pub(super) fn save(name: &str, text: &str) -> io::Result<()> {
    call(&["save", name, text])
}

pub(super) fn place(name: &str) -> String {
    format!("\"bootcamp/{name}\" in this site's local storage")
}

pub(super) fn trace(line: &str) {
    let _ = call::<()>(&["trace", line]);
}

pub(super) fn copy(text: &str) {
    let _ = call::<()>(&["copy", text]);
}

pub(super) fn complain(text: &str) {
    let _ = call::<()>(&["complain", text]);
}

pub(super) fn now() -> Duration {
    Duration::from_secs_f64(bootcamp_now() / 1000.0)
}

/// The tab's one slot, in its session storage.
#[derive(Debug)]
pub(super) struct Slot;

impl Slot {
    pub(super) fn claim(wanted: &dyn Fn(&Seat) -> bool) -> io::Result<(Self, Option<Seat>)> {
        let text: Option<String> = call(&["loadSeat"])?;
        Ok((Self, text.as_deref().and_then(Seat::from_text).filter(wanted)))
    }

    pub(super) fn write(&self, seat: Option<&Seat>) -> io::Result<()> {
        call(&["saveSeat", &seat.map(Seat::to_text).unwrap_or_default()])
    }
}

/// The plugin's number for a sound.
#[derive(Debug)]
pub(super) struct Sound(u32);

impl Sound {
    pub(super) async fn load(samples: &[f32]) -> Option<Self> {
        let samples = serde_json::to_string(samples).ok()?;
        call(&["loadSound", &samples, &super::SAMPLE_RATE.to_string()]).ok().map(Self)
    }

    pub(super) fn play(&self, volume: f32) {
        let _ = call::<()>(&["playSound", &self.0.to_string(), &volume.to_string()]);
    }
}
