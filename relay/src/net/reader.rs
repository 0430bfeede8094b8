//! Reads WebSocket messages through tungstenite, and keeps its buffer small and paid for.

use std::io::{self, Cursor};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::{Buf, Bytes};
use futures_util::{FutureExt, SinkExt, StreamExt};
use roomwire_protocol::Moment;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, ReadBuf};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::protocol::frame::FrameHeader;
use tokio_tungstenite::tungstenite::protocol::frame::coding::OpCode;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{self, Message};

use super::Clock;
use super::writer::Writer;
use crate::hub::Link;
use crate::memory::Charge;

/// tungstenite's default of 128 KiB would be nearly all of an idle connection's memory.
const READ_BUFFER: usize = 1024;

/// Unlike a broken TLS record, which a network can cause, this is the client's own doing.
#[derive(Debug, thiserror::Error)]
#[error("a WebSocket message has more fragments than bytes")]
pub(super) struct Shredded;

pub(super) struct Reader<R> {
    /// Empty only for the moment that it is being replaced.
    websocket: Option<WebSocketStream<Tap<R>>>,
}

/// The socket as tungstenite sees it. It watches what is read, and diverts what is written.
struct Tap<R> {
    socket: R,
    /// What the HTTP parser read past the handshake.
    early: Bytes,
    writer: Arc<Writer>,
    clock: Clock,
    last_byte: Moment,
    frames: FrameWatch,
    max_message: usize,
    memory: Charge,
}

/// Follows the frame boundaries, which tungstenite does not tell.
#[derive(Default)]
struct FrameWatch {
    header: [u8; 14],
    header_len: usize,
    payload_left: u64,
    /// The bytes of the message so far, if it has more frames to come.
    unfinished: Option<u64>,
    /// The largest message since the buffer was new.
    largest: u64,
    /// The frames of the message so far. Rates count only whole messages, so these must be few.
    fragments: u64,
    is_shredded: bool,
}

impl FrameWatch {
    fn pass(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            if self.payload_left > 0 {
                let len = self.payload_left.min(bytes.len() as u64);
                self.payload_left -= len;
                bytes = &bytes[len as usize..];
                continue;
            }
            let (had, taken) =
                (self.header_len, bytes.len().min(self.header.len() - self.header_len));
            self.header[had..had + taken].copy_from_slice(&bytes[..taken]);
            let mut cursor = Cursor::new(&self.header[..had + taken]);
            let Ok(Some((header, len))) = FrameHeader::parse(&mut cursor) else {
                // More is to come, or tungstenite is about to refuse the stream.
                self.header_len = had + taken;
                return;
            };
            bytes = &bytes[cursor.position() as usize - had..];
            (self.header_len, self.payload_left) = (0, len);
            if matches!(header.opcode, OpCode::Data(_)) {
                let total = self.unfinished.unwrap_or(0).saturating_add(len);
                self.fragments = if self.unfinished.is_some() { self.fragments + 1 } else { 1 };
                self.is_shredded |= self.fragments > total.saturating_add(16);
                self.unfinished = (!header.is_final).then_some(total);
                self.largest = self.largest.max(total);
            }
        }
    }

    fn has_grown(&self) -> bool {
        self.largest > READ_BUFFER as u64
    }

    fn is_between_messages(&self) -> bool {
        self.header_len == 0 && self.payload_left == 0 && self.unfinished.is_none()
    }
}

impl<R: AsyncRead + Unpin> AsyncRead for Tap<R> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let start = buffer.filled().len();
        if self.early.is_empty() {
            ready!(Pin::new(&mut self.socket).poll_read(context, buffer))?;
        } else {
            let len = self.early.len().min(buffer.remaining());
            buffer.put_slice(&self.early[..len]);
            self.early.advance(len);
        }
        self.frames.pass(&buffer.filled()[start..]);
        if self.frames.is_shredded {
            return Poll::Ready(Err(io::Error::other(Shredded)));
        }
        if !self.frames.is_between_messages() {
            self.last_byte = self.clock.now();
        }
        // tungstenite reserves a frame's declared length at once, and a buffer grows by doubling.
        let reserved = 2 * self.frames.largest.min(self.max_message as u64) as usize;
        if self.frames.has_grown() && !self.memory.try_set(reserved) {
            return Poll::Ready(Err(io::ErrorKind::OutOfMemory.into()));
        }
        Poll::Ready(Ok(()))
    }
}

impl<R> AsyncWrite for Tap<R> {
    fn poll_write(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
        frame: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.writer.send_framed(frame);
        self.writer.flush();
        Poll::Ready(Ok(frame.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

impl<R: AsyncRead + Unpin> Reader<R> {
    pub(super) fn new(
        socket: R,
        early: Bytes,
        writer: Arc<Writer>,
        clock: Clock,
        max_message: usize,
        memory: Charge,
    ) -> Self {
        let (last_byte, frames) = (clock.now(), FrameWatch::default());
        Self::over(Tap { socket, early, writer, clock, last_byte, frames, max_message, memory })
    }

    fn over(tap: Tap<R>) -> Self {
        let config = WebSocketConfig::default()
            .read_buffer_size(READ_BUFFER)
            .write_buffer_size(0)
            .max_frame_size(Some(tap.max_message))
            .max_message_size(Some(tap.max_message));
        let opening = WebSocketStream::from_raw_socket(tap, Role::Server, Some(config));
        Self {
            websocket: Some(opening.now_or_never().expect("with no handshake there is no wait")),
        }
    }

    fn websocket(&mut self) -> &mut WebSocketStream<Tap<R>> {
        self.websocket.as_mut().expect("it is put back before anything else runs")
    }

    pub(super) fn poll_message(
        &mut self,
        context: &mut Context<'_>,
    ) -> Poll<Option<tungstenite::Result<Message>>> {
        let polled = self.websocket().poll_next_unpin(context);
        // tungstenite never shrinks its buffer. Waiting between messages, it holds nothing else.
        let spent = |websocket: &mut WebSocketStream<Tap<R>>| {
            let frames = &websocket.get_ref().frames;
            polled.is_pending() && frames.has_grown() && frames.is_between_messages()
        };
        let Some(mut tap) = self.websocket.take_if(spent).map(WebSocketStream::into_inner) else {
            return polled;
        };
        tap.frames.largest = 0;
        tap.memory.set(0);
        *self = Self::over(tap);
        self.websocket().poll_next_unpin(context)
    }

    /// When a byte of an unfinished message last arrived.
    pub(super) fn last_byte(&mut self) -> Moment {
        self.websocket().get_ref().last_byte
    }

    /// Sends the answer that tungstenite has prepared for the client's close frame.
    pub(super) fn answer_close(&mut self) {
        self.websocket().flush().now_or_never();
    }

    /// Discards input until the client closes. Closing with input unread would reset the
    /// connection, and the client might lose the reason that it was just sent.
    pub(super) async fn drain(&mut self) {
        let mut scrap = vec![0; 4096];
        while let Ok(1..) = self.websocket().get_mut().socket.read(&mut scrap).await {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masked(first: u8, len: usize) -> Vec<u8> {
        let mut frame = match len {
            0..126 => vec![first, 0x80 | len as u8],
            _ => vec![first, 0x80 | 126, (len >> 8) as u8, len as u8],
        };
        frame.resize(frame.len() + 4 + len, 7);
        frame
    }

    #[test]
    fn only_the_end_of_a_whole_message_is_a_boundary_however_the_bytes_are_cut() {
        let fragmented = [masked(0x02, 900), masked(0x89, 3), masked(0x80, 900)].concat();
        let messages = [masked(0x82, 0), masked(0x82, 5), fragmented, masked(0x82, 200)];
        let ends: Vec<usize> = (1..=4).map(|count| messages[..count].concat().len()).collect();
        for step in [1, 2, 3, 7, 13, 500] {
            let (mut watch, mut fed) = (FrameWatch::default(), 0);
            for piece in messages.concat().chunks(step) {
                watch.pass(piece);
                fed += piece.len();
                assert_eq!(watch.is_between_messages(), ends.contains(&fed), "at {fed}, by {step}");
            }
            assert_eq!(watch.largest, 1800);
        }
    }
}
