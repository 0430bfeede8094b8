//! The least of a WebSocket client. With a library's, which allocates for every message, the
//! generator would tire before the servers do.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

pub(crate) const BINARY: u8 = 2;
pub(crate) const CLOSE: u8 = 8;
pub(crate) const PING: u8 = 9;
pub(crate) const PONG: u8 = 10;

const FINAL: u8 = 0x80;

/// Not zero, so that no server is spared the unmasking.
const MASK: [u8; 4] = [0x5a, 0x13, 0xc7, 0x2e];

/// A connection that blocks, for as long as it takes to join.
pub(crate) struct Opening {
    pub(crate) stream: TcpStream,
    /// Read, and not yet taken.
    pub(crate) input: Vec<u8>,
}

impl Opening {
    pub(crate) fn connect(address: SocketAddr, path: &str) -> Result<Self> {
        let mut stream = TcpStream::connect(address).context("cannot connect")?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(Duration::from_secs(10)))?;
        let request = format!(
            "GET {path} HTTP/1.1\r\nHost: {address}\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\
             Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: cm9vbXdpcmUgYmVuY2htaw==\r\n\r\n"
        );
        stream.write_all(request.as_bytes())?;
        let mut opening = Self { stream, input: Vec::new() };
        loop {
            opening.read()?;
            if let Some(end) = opening.input.windows(4).position(|four| four == b"\r\n\r\n") {
                let head: Vec<_> = opening.input.drain(..end + 4).collect();
                ensure!(head.starts_with(b"HTTP/1.1 101"), "{}", String::from_utf8_lossy(&head));
                return Ok(opening);
            }
        }
    }

    fn read(&mut self) -> Result<()> {
        let mut buffer = [0; 4096];
        let len = self.stream.read(&mut buffer).context("no answer")?;
        ensure!(len > 0, "the server closed a connection that was joining");
        self.input.extend_from_slice(&buffer[..len]);
        Ok(())
    }

    pub(crate) fn send(&mut self, message: &[u8]) -> Result<()> {
        let mut output = Vec::new();
        write_frame(&mut output, BINARY, message);
        Ok(self.stream.write_all(&output)?)
    }

    /// The next binary message.
    pub(crate) fn receive(&mut self) -> Result<Vec<u8>> {
        loop {
            let mut rest = &self.input[..];
            let Some((opcode, payload)) = take_frame(&mut rest)? else {
                self.read()?;
                continue;
            };
            let payload = payload.to_vec();
            let used = self.input.len() - rest.len();
            self.input.drain(..used);
            if opcode == BINARY {
                return Ok(payload);
            }
        }
    }
}

pub(crate) fn write_frame(output: &mut Vec<u8>, opcode: u8, payload: &[u8]) {
    const MASKED: u8 = 0x80;
    let len = u16::try_from(payload.len()).expect("no workload sends 64 KiB at once");
    match len.to_be_bytes() {
        [0, short @ 0..126] => output.extend([FINAL | opcode, MASKED | short]),
        [high, low] => output.extend([FINAL | opcode, MASKED | 126, high, low]),
    }
    output.extend(MASK);
    let start = output.len();
    output.extend_from_slice(payload);
    let (words, rest) = output[start..].as_chunks_mut::<4>();
    for word in words {
        *word = (u32::from_ne_bytes(*word) ^ u32::from_ne_bytes(MASK)).to_ne_bytes();
    }
    for (byte, mask) in rest.iter_mut().zip(MASK) {
        *byte ^= mask;
    }
}

/// Takes a frame's opcode and payload from the front of `input`, if all of it is there.
pub(crate) fn take_frame<'a>(input: &mut &'a [u8]) -> Result<Option<(u8, &'a [u8])>> {
    let Some((&[first, second], rest)) = input.split_first_chunk() else { return Ok(None) };
    let sized = match second {
        _ if first & 0xf0 != FINAL => bail!("a fragmented or compressed message"),
        0..126 => Some((usize::from(second), rest)),
        126 => rest.split_first_chunk().map(|(len, rest)| (u16::from_be_bytes(*len).into(), rest)),
        127 => rest.split_first_chunk().map(|(len, rest)| (u64::from_be_bytes(*len) as _, rest)),
        _ => bail!("a masked frame from a server"),
    };
    let Some((payload, rest)) = sized.and_then(|(len, rest)| rest.split_at_checked(len)) else {
        return Ok(None);
    };
    *input = rest;
    Ok(Some((first & 0x0f, payload)))
}
