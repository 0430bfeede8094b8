//! The boundary to `roomwire.js`. A module that never makes a link imports none of it.
#![allow(unsafe_code)]

use std::time::Duration;

use super::ending;
use crate::transport::{Incoming, Moment};
use crate::{Error, ErrorCode};

/// Raised with every change to the imports, here and in `roomwire.js`.
const VERSION: u32 = 3;

// The kinds of item that are no ending.
const MESSAGE: u32 = 0;
const DATAGRAM: u32 = 8;

// Times are the page's `performance.now()`, in milliseconds.
#[link(wasm_import_module = "env")]
unsafe extern "C" {
    safe fn roomwire_plugin_version() -> u32;
    safe fn roomwire_now() -> f64;
    fn roomwire_open(url: *const u8, length: usize, waker: u32) -> u32;
    fn roomwire_send(link: u32, bytes: *const u8, length: usize);
    safe fn roomwire_backlog(link: u32) -> usize;
    /// Negative when nothing waits.
    safe fn roomwire_next_length(link: u32) -> isize;
    safe fn roomwire_next_time(link: u32) -> f64;
    /// Returns the item's kind.
    fn roomwire_take(link: u32, bytes: *mut u8, length: usize) -> u32;
    safe fn roomwire_close(link: u32, is_abandoned: bool);
    safe fn roomwire_set_alarm(waker: u32, at: f64);
    safe fn roomwire_has_datagrams() -> u32;
    fn roomwire_open_datagrams(link: u32, url: *const u8, length: usize, hash: *const [u8; 32]);
    safe fn roomwire_close_datagrams(link: u32);
    safe fn roomwire_datagram_size(link: u32) -> usize;
    fn roomwire_send_datagram(link: u32, bytes: *const u8, length: usize);
}

/// The loader compares this with the plugin's version.
#[unsafe(no_mangle)]
extern "C" fn roomwire_crate_version() -> u32 {
    VERSION
}

/// Fails if the page lacks the plugin, for which the loader puts in functions that return zero.
pub(super) fn check() -> Result<(), Error> {
    let why = match roomwire_plugin_version() {
        VERSION => return Ok(()),
        0 => "the page has not loaded roomwire.js; add it after gl.js and before load()".into(),
        other => format!(
            "the page's roomwire.js is version {other}, and this game needs {VERSION}; \
             build the web folder again"
        ),
    };
    Err(Error::new(ErrorCode::Unsupported, why))
}

fn moment(milliseconds: f64) -> Moment {
    Moment::from_start(Duration::from_micros((milliseconds * 1000.0) as u64))
}

pub(super) fn now() -> Moment {
    moment(roomwire_now())
}

pub(super) fn set_alarm(waker: u32, at: Moment) {
    roomwire_set_alarm(waker, at.since_start().as_secs_f64() * 1000.0);
}

/// A browser has WebTransport only in a secure context.
pub(super) fn has_datagrams() -> bool {
    roomwire_has_datagrams() != 0
}

/// One of the page's WebSockets. Dropping it closes it after what is queued.
pub(super) struct Link {
    id: u32,
    url: String,
    is_abandoned: bool,
}

impl Link {
    /// `waker` is called for all that arrives, unless it is zero.
    pub(super) fn open(url: &str, waker: u32) -> Self {
        // SAFETY: the plugin reads these bytes only, and only during the call.
        let id = unsafe { roomwire_open(url.as_ptr(), url.len(), waker) };
        Self { id, url: url.to_owned(), is_abandoned: false }
    }

    pub(super) fn send(&self, message: &[u8]) {
        // SAFETY: as in `open`.
        unsafe { roomwire_send(self.id, message.as_ptr(), message.len()) }
    }

    pub(super) fn open_datagrams(&self, url: &str, certificate: &[u8; 32]) {
        // SAFETY: as in `open`.
        unsafe { roomwire_open_datagrams(self.id, url.as_ptr(), url.len(), certificate) }
    }

    pub(super) fn close_datagrams(&self) {
        roomwire_close_datagrams(self.id);
    }

    pub(super) fn datagram_size(&self) -> usize {
        roomwire_datagram_size(self.id)
    }

    pub(super) fn send_datagram(&self, datagram: &[u8]) {
        // SAFETY: as in `open`.
        unsafe { roomwire_send_datagram(self.id, datagram.as_ptr(), datagram.len()) }
    }

    pub(super) fn backlog(&self) -> usize {
        roomwire_backlog(self.id)
    }

    pub(super) fn receive(&self) -> Option<Incoming> {
        let mut data = vec![0; usize::try_from(roomwire_next_length(self.id)).ok()?];
        let at = moment(roomwire_next_time(self.id));
        // SAFETY: the plugin writes these bytes only, and only during the call.
        Some(match unsafe { roomwire_take(self.id, data.as_mut_ptr(), data.len()) } {
            MESSAGE => Incoming::Message { data, at },
            DATAGRAM => Incoming::Datagram { data, at },
            kind => Incoming::Closed {
                cause: ending::cause(kind, &self.url, &String::from_utf8_lossy(&data)),
            },
        })
    }

    /// Says nothing more, so that the relay sees no drop before a new link takes the seat.
    pub(super) fn abandon(mut self) {
        self.is_abandoned = true;
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        roomwire_close(self.id, self.is_abandoned);
    }
}
