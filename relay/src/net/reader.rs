//! Reads a client's WebSocket messages, and holds no memory between them.
//!
//! tungstenite's reader keeps a buffer for each connection that it never shrinks, and reads no more
//! than that at a time. Only its frame headers are used here.

use std::io::Cursor;
use std::mem::MaybeUninit;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};

use bytes::{Buf, Bytes, BytesMut};
use roomwire_protocol::{Error, ErrorCode, Moment};
use tokio::io::{AsyncRead, AsyncReadExt, ReadBuf};
use tokio::task::yield_now;
use tokio_tungstenite::tungstenite::protocol::frame::FrameHeader;
use tokio_tungstenite::tungstenite::protocol::frame::coding::{CloseCode, Control, Data, OpCode};

use super::RelayClock;
use crate::memory::Charge;

/// The most that one read takes from the socket.
const READ_SIZE: usize = 16 * 1024;

/// A buffer up to this size is part of a connection's fixed cost.
const UNCHARGED: usize = 2048;

/// After this many bytes of messages the task yields, so that other connections are served.
const YIELD_AFTER: usize = 4096;

/// The longest payload of a ping, pong or close.
const MAX_CONTROL: u64 = 125;

#[derive(Debug, PartialEq)]
pub(super) enum WebSocketMessage {
    Binary(Bytes),
    /// Not checked for UTF-8, as the relay refuses all text.
    Text(Bytes),
    Ping(Bytes),
    Pong(Bytes),
    /// With the status to answer it with.
    Close(Option<CloseCode>),
}

/// Why nothing more can be read.
#[derive(Debug, PartialEq)]
pub(super) enum ReadError {
    /// The link broke, which a network can cause.
    Dropped,
    /// The memory budget has no room for the rest of a message.
    NoMemory,
    /// The client broke the rules.
    Fault(Error),
}

fn broken(why: impl std::fmt::Display) -> ReadError {
    ReadError::Fault(Error::protocol(format!("broken WebSocket framing: {why}")))
}

/// What the unread bytes start with.
enum Parsed {
    Frame(FrameHeader, Bytes),
    /// Part of a frame that has at least this many bytes.
    Partial(usize),
}

/// A message that has more frames to come.
struct Unfinished {
    kind: Data,
    bytes: Vec<u8>,
    frames: usize,
}

pub(super) struct FrameReader<R> {
    socket: R,
    unread: BytesMut,
    /// The size of the whole allocation behind `unread`, including the part already consumed.
    allocated: usize,
    unfinished: Option<Box<Unfinished>>,
    /// The bytes taken since the task last yielded.
    taken: usize,
    pub(super) clock: RelayClock,
    last_byte: Moment,
    max_message: usize,
    memory: Charge,
}

impl<R: AsyncRead + Unpin> FrameReader<R> {
    /// `early` is what the HTTP parser read past the handshake.
    pub(super) fn new(
        socket: R,
        early: Bytes,
        clock: RelayClock,
        max_message: usize,
        memory: Charge,
    ) -> Self {
        Self {
            socket,
            unread: early[..].into(),
            allocated: early.len(),
            unfinished: None,
            taken: 0,
            clock,
            last_byte: clock.now(),
            max_message,
            memory,
        }
    }

    pub(super) fn poll_message(
        &mut self,
        context: &mut Context<'_>,
    ) -> Poll<Result<WebSocketMessage, ReadError>> {
        loop {
            if self.taken >= YIELD_AFTER {
                self.taken = 0;
                // The task is woken once the runtime has looked at the other sockets.
                ready!(pin!(yield_now()).poll(context));
            }
            match self.take_frame()? {
                Parsed::Frame(header, payload) => {
                    if let Some(message) = self.assemble(&header, payload)? {
                        return Poll::Ready(Ok(message));
                    }
                }
                Parsed::Partial(len) => ready!(self.poll_fill(context, len))?,
            }
        }
    }

    fn take_frame(&mut self) -> Result<Parsed, ReadError> {
        if self.unread.is_empty() {
            return Ok(Parsed::Partial(0));
        }
        let mut cursor = Cursor::new(&self.unread[..]);
        let Some((header, len)) = FrameHeader::parse(&mut cursor).map_err(broken)? else {
            return Ok(Parsed::Partial(0));
        };
        let mask = header.mask.ok_or_else(|| broken("a frame is not masked"))?;
        self.check(&header, len)?;
        let start = cursor.position() as usize;
        let len = len as usize;
        if self.unread.len() < start + len {
            return Ok(Parsed::Partial(start + len));
        }
        self.taken += start + len;
        self.unread.advance(start);
        let mut payload = if self.unread.len() == len {
            self.allocated = 0;
            self.charge();
            std::mem::take(&mut self.unread)
        } else {
            self.unread.split_to(len)
        };
        unmask(&mut payload, mask);
        Ok(Parsed::Frame(header, payload.freeze()))
    }

    /// Judges a frame by its header, so that nothing is buffered for one that will be refused.
    fn check(&self, header: &FrameHeader, len: u64) -> Result<(), ReadError> {
        let so_far = match (header.opcode, &self.unfinished) {
            _ if header.rsv1 || header.rsv2 || header.rsv3 => Err("a reserved bit is set"),
            (OpCode::Control(_), _) if header.is_final && len <= MAX_CONTROL => return Ok(()),
            (OpCode::Control(_), _) => Err("a control frame is fragmented, or over 125 bytes"),
            (OpCode::Data(Data::Continue), Some(message)) => Ok(message.bytes.len()),
            (OpCode::Data(Data::Continue), None) => Err("a frame continues no message"),
            (OpCode::Data(_), Some(_)) => Err("a message begins inside another"),
            (OpCode::Data(_), None) => Ok(0),
        };
        let size = len.saturating_add(so_far.map_err(broken)? as u64);
        let limit = self.max_message;
        if size <= limit as u64 {
            return Ok(());
        }
        let why =
            format!("a WebSocket message of {size} bytes, and the limit is {limit}; split it");
        Err(ReadError::Fault(Error::new(ErrorCode::TooLarge, why)))
    }

    fn assemble(
        &mut self,
        header: &FrameHeader,
        payload: Bytes,
    ) -> Result<Option<WebSocketMessage>, ReadError> {
        let whole = |kind, bytes| match kind {
            Data::Text => Some(WebSocketMessage::Text(bytes)),
            _ => Some(WebSocketMessage::Binary(bytes)),
        };
        let kind = match header.opcode {
            OpCode::Data(kind) if header.is_final && kind != Data::Continue => {
                return Ok(whole(kind, payload));
            }
            OpCode::Data(kind) => kind,
            OpCode::Control(Control::Ping) => return Ok(Some(WebSocketMessage::Ping(payload))),
            OpCode::Control(Control::Pong) => return Ok(Some(WebSocketMessage::Pong(payload))),
            OpCode::Control(_) => return close(&payload).map(Some),
        };
        let first = || Box::new(Unfinished { kind, bytes: Vec::new(), frames: 0 });
        let message = self.unfinished.get_or_insert_with(first);
        message.bytes.extend_from_slice(&payload);
        message.frames += 1;
        // Rate limits count only whole messages, so endless empty frames would escape them.
        if message.frames > message.bytes.len() + 16 {
            return Err(broken("a message has more fragments than bytes"));
        }
        let finished = self.unfinished.take_if(|_| header.is_final);
        self.try_charge()?;
        Ok(finished.and_then(|message| whole(message.kind, message.bytes.into())))
    }

    /// Reads once, towards a frame of `len` bytes.
    fn poll_fill(&mut self, context: &mut Context<'_>, len: usize) -> Poll<Result<(), ReadError>> {
        if !self.unread.is_empty() || self.unfinished.is_some() {
            self.reserve(len);
            self.try_charge()?;
        }
        let mut space = [MaybeUninit::uninit(); READ_SIZE];
        let mut buffer = ReadBuf::uninit(&mut space);
        let Poll::Ready(read) = Pin::new(&mut self.socket).poll_read(context, &mut buffer) else {
            self.taken = 0;
            return Poll::Pending;
        };
        if read.is_err() || buffer.filled().is_empty() {
            return Poll::Ready(Err(ReadError::Dropped));
        }
        self.last_byte = self.clock.now();
        self.reserve(self.unread.len() + buffer.filled().len());
        self.unread.extend_from_slice(buffer.filled());
        self.charge();
        Poll::Ready(Ok(()))
    }

    fn reserve(&mut self, len: usize) {
        if self.unread.capacity() < len {
            let mut larger = BytesMut::with_capacity(len);
            larger.extend_from_slice(&self.unread);
            self.unread = larger;
            self.allocated = len;
        }
    }

    /// What it holds beyond the fixed cost.
    fn held(&self) -> usize {
        let fragments = self.unfinished.as_ref().map_or(0, |message| message.bytes.capacity());
        Some(self.allocated + fragments).filter(|&bytes| bytes > UNCHARGED).unwrap_or(0)
    }

    /// Charges the memory budget for what has been read, even past its limit: a full relay must still
    /// read acknowledgements, which free memory.
    fn charge(&mut self) {
        self.memory.set(self.held());
    }

    /// Charges for the buffer of a message that is still arriving, if the budget has room.
    fn try_charge(&mut self) -> Result<(), ReadError> {
        self.memory.try_set(self.held()).then_some(()).ok_or(ReadError::NoMemory)
    }

    /// When the socket last gave any bytes.
    pub(super) fn last_byte(&self) -> Moment {
        self.last_byte
    }

    /// Discards input until the client closes. Closing with input unread would reset the
    /// connection, and the client might lose the reason that it was just sent.
    pub(super) async fn drain(&mut self) {
        let mut scrap = vec![0; 4096];
        while let Ok(1..) = self.socket.read(&mut scrap).await {}
    }
}

fn unmask(payload: &mut [u8], mask: [u8; 4]) {
    let (words, rest) = payload.as_chunks_mut::<4>();
    for word in words {
        *word = (u32::from_ne_bytes(*word) ^ u32::from_ne_bytes(mask)).to_ne_bytes();
    }
    for (byte, mask) in rest.iter_mut().zip(mask) {
        *byte ^= mask;
    }
}

fn close(payload: &[u8]) -> Result<WebSocketMessage, ReadError> {
    match payload.split_first_chunk() {
        None if payload.is_empty() => Ok(WebSocketMessage::Close(None)),
        Some((status, reason)) if str::from_utf8(reason).is_ok() => {
            let status = CloseCode::from(u16::from_be_bytes(*status));
            Ok(WebSocketMessage::Close(Some(if status.is_allowed() {
                status
            } else {
                CloseCode::Protocol
            })))
        }
        _ => Err(broken("a close frame has no status and text")),
    }
}
