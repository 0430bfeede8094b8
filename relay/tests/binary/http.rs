//! HTTP with nothing added or corrected, for saying exactly what a browser or a proxy would.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};

use serde_json::Value;

use crate::process::{ADMIN_TOKEN, PATIENCE};

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    /// In lower case.
    pub head: String,
    pub body: String,
}

impl Reply {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

/// Sends `line`, such as `GET / HTTP/1.1`. The `Host` is the address, unless `headers` has one.
#[track_caller]
pub fn send(address: SocketAddr, line: &str, headers: &[&str], body: &str) -> Reply {
    let mut request = format!("{line}\r\nConnection: close\r\nContent-Length: {}\r\n", body.len());
    if !headers.iter().any(|header| header.starts_with("Host:")) {
        request += &format!("Host: {address}\r\n");
    }
    for header in headers.iter() {
        request += &format!("{header}\r\n");
    }
    let mut stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream.write_all(format!("{request}\r\n{body}").as_bytes()).unwrap();
    // A refusal that leaves the body unread may be followed by a reset.
    let mut reply = Vec::new();
    let ending = stream.read_to_end(&mut reply);
    let reply = String::from_utf8(reply).unwrap();
    let Some((head, body)) = reply.split_once("\r\n\r\n") else {
        panic!("{ending:?} after {reply:?}")
    };
    let status = head.split(' ').nth(1).unwrap().parse().unwrap();
    Reply { status, head: head.to_lowercase(), body: body.into() }
}

/// The header that presents an admin token.
pub fn bearer(token: &str) -> String {
    format!("Authorization: Bearer {token}")
}

/// Presents [`ADMIN_TOKEN`] to the API, and to nothing else.
#[track_caller]
pub fn get(address: SocketAddr, path: &str) -> Reply {
    let token = bearer(ADMIN_TOKEN);
    let headers: &[&str] = if path.starts_with("/api/") { &[&token] } else { &[] };
    send(address, &format!("GET {path} HTTP/1.1"), headers, "")
}

pub const JSON: &str = "Content-Type: application/json";

#[track_caller]
pub fn post(address: SocketAddr, path: &str, body: &Value) -> Reply {
    send(
        address,
        &format!("POST {path} HTTP/1.1"),
        &[JSON, &bearer(ADMIN_TOKEN)],
        &body.to_string(),
    )
}
