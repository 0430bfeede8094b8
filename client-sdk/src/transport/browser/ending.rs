//! Why a link ended, as far as a browser tells a page.

use crate::{Error, ErrorCode};

// The plugin's `Kind`s. Any other is a socket that closed.
const UNREACHABLE: u32 = 1;
const OFFLINE: u32 = 2;
const BLOCKED: u32 = 3;
const TEXT: u32 = 5;
const OVERFLOWED: u32 = 6;
const PAGE_LEFT: u32 = 7;
const UNAVAILABLE: u32 = 9;

pub(super) fn cause(kind: u32, url: &str, detail: &str) -> Error {
    let ended =
        |why: &str| Error::new(ErrorCode::LinkLost, format!("the link to {url} ended: {why}"));
    match kind {
        // Browsers make a refusal, an unknown name and a bad certificate look alike on purpose.
        UNREACHABLE => {
            let certificate =
                if url.starts_with("wss:") { ", with a valid certificate" } else { "" };
            let why = format!(
                "cannot connect to {url}; check that a relay is running there{certificate} \
                 (the browser's console has the cause)"
            );
            Error::new(ErrorCode::ConnectionRefused, why)
        }
        // A page cannot read the HTTP status of another origin.
        UNAVAILABLE if detail.is_empty() => {
            let why = format!(
                "{url} answers but opens no WebSocket; the relay behind that address is down, still \
                 starting, or does not list this page's origin (the browser's console has the cause)"
            );
            Error::new(ErrorCode::Unavailable, why)
        }
        UNAVAILABLE => {
            let why = format!(
                "{url} answers {detail}; the relay behind that address is down, busy or still starting"
            );
            Error::new(ErrorCode::Unavailable, why)
        }
        OFFLINE => {
            Error::new(ErrorCode::LinkLost, format!("cannot reach {url}: the browser is offline"))
        }
        BLOCKED => {
            let why =
                format!("the browser will not open {url}; an https page needs wss://: {detail}");
            Error::new(ErrorCode::Unsupported, why)
        }
        TEXT => ended("it sent text, which no Roomwire relay does"),
        OVERFLOWED => ended("more came than can wait for the game, as it may in a hidden tab"),
        PAGE_LEFT => ended("the browser went to another page"),
        // The code that a browser makes up when no close frame came.
        _ if detail == "1006" => ended("the connection broke"),
        _ => ended(&format!("the other end closed it ({detail})")),
    }
}
