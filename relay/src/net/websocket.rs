//! The task of one WebSocket connection.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use roomwire_protocol::{Error, Moment};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::task::coop::unconstrained;
use tokio::time::{Sleep, sleep_until, timeout};
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;

use super::driver::RelayClock;
use super::reader::{FrameReader, ReadError, WebSocketMessage};
use super::server::Server;
use super::wake_batching;
use super::writer::{Writer, WriterEvent};
use crate::hub::{ConnectionPermit, Session, dismiss};
use crate::memory::{Charge, no_memory_for};

/// How long a closing connection has to take its last bytes.
const LINGER: Duration = Duration::from_secs(2);

/// How long a refused connection stays open for its client's hello.
const HELLO_WAIT: Duration = Duration::from_secs(1);

/// The most datagrams that a task takes before it lets others run.
const DATAGRAMS_AT_ONCE: usize = 64;

/// A connection whose handshake is done.
pub(super) struct Opened<R, W> {
    pub(super) server: Arc<Server>,
    pub(super) input: R,
    pub(super) output: W,
    /// What the HTTP parser read past the handshake.
    pub(super) early: Bytes,
}

impl<R: AsyncRead + Send + Unpin + 'static, W: AsyncWrite + Send + Unpin + 'static> Opened<R, W> {
    /// Serves it in a task of its own, which is most of what an idle connection costs. So that holds
    /// nothing that only the start or the end needs.
    pub(super) fn spawn(self, permit: ConnectionPermit) {
        let mut start = Some(Box::new((self, permit)));
        tokio::spawn(async move {
            let mut served = poll_fn(|context| {
                let (opened, permit) = *start.take().expect("it is ready at once");
                Poll::Ready(opened.begin(permit, context))
            })
            .await;
            {
                let mut timer = pin!(sleep_until(served.clock().instant(Moment::NEVER)));
                poll_fn(|context| served.poll(timer.as_mut(), context)).await;
            }
            Box::pin(served.finish()).await;
        });
    }

    fn begin(self, permit: ConnectionPermit, context: &Context<'_>) -> Served<R> {
        let server = Arc::clone(&self.server);
        let (reader, writer) = self.into_halves(|| permit.charge(), context);
        let writer = Arc::new(writer);
        Served {
            session: Session::new(&server.hub, &permit, writer.clone()),
            max_backlog: 2 * server.hub.limits.client.websocket_message(),
            now: server.clock.now(),
            armed_for: Moment::NEVER,
            has_input: true,
            close: None,
            reader,
            writer,
            _permit: permit,
        }
    }

    /// Tells the client `why` it is not admitted. If it `may_stay`, this waits for it to read that.
    pub(super) async fn refuse(self, why: Error, may_stay: bool) {
        let budget = Arc::clone(&self.server.hub.budget);
        let task = poll_fn(|context| Poll::Ready(context.waker().clone())).await;
        let (mut reader, writer) =
            self.into_halves(|| budget.charge(), &Context::from_waker(&task));
        dismiss(&writer, why, true);
        if may_stay {
            wait_for_hello(&mut reader).await;
        }
        finish(&mut reader, &writer).await;
    }

    fn into_halves(
        self,
        charge: impl Fn() -> Charge,
        task: &Context<'_>,
    ) -> (FrameReader<R>, Writer) {
        let Self { server, input, output, early } = self;
        let max_message = server.hub.limits.client.websocket_message();
        let reader = FrameReader::new(input, early, server.clock, max_message, charge());
        (reader, Writer::new(output, charge(), task.waker().clone()))
    }
}

/// Waits for a refused client's first message, and discards it. A proxy such as nginx closes its
/// side as soon as the relay does. A hello that reached it after that would draw a TCP reset, which
/// can make the client lose the reason for the refusal.
async fn wait_for_hello(reader: &mut FrameReader<impl AsyncRead + Unpin>) {
    let _ = timeout(HELLO_WAIT, poll_fn(|context| reader.poll_message(context))).await;
}

/// Writes what is left. A client that neither reads nor closes is simply cut off.
pub(super) async fn finish(reader: &mut FrameReader<impl AsyncRead + Unpin>, writer: &Writer) {
    let both =
        async { tokio::join!(poll_fn(|context| writer.poll_finish(context)), reader.drain()) };
    let _ = timeout(LINGER, both).await;
}

/// An admitted connection.
struct Served<R> {
    session: Session,
    reader: FrameReader<R>,
    writer: Arc<Writer>,
    max_backlog: usize,
    now: Moment,
    /// What the timer is set to.
    armed_for: Moment,
    has_input: bool,
    /// Once the client has sent a close frame: the status to answer it with.
    close: Option<Option<CloseCode>>,
    _permit: ConnectionPermit,
}

/// Whether a connection goes on.
#[derive(PartialEq, Eq)]
enum Flow {
    Continue,
    End,
}

impl<R: AsyncRead + Unpin> Served<R> {
    /// The reader's, as a copy would add to every idle connection.
    fn clock(&self) -> RelayClock {
        self.reader.clock
    }

    /// Does all that there is to do, and is ready once the session is over.
    fn poll(&mut self, mut timer: Pin<&mut Sleep>, context: &mut Context<'_>) -> Poll<()> {
        while self.has_input || self.session.is_busy() {
            match self.writer.poll_event() {
                Poll::Ready(WriterEvent::Closing) => break,
                Poll::Ready(WriterEvent::Drained) => {
                    self.now = self.clock().now();
                    self.session.handle_writable(self.now);
                    continue;
                }
                Poll::Pending => {}
            }
            if self.session.poll_lobby_request(context).is_ready() {
                self.now = self.clock().now();
                continue;
            }
            match self.poll_message(context) {
                Poll::Ready(Flow::End) => break,
                Poll::Ready(Flow::Continue) => continue,
                Poll::Pending => {}
            }
            if self.poll_timer(timer.as_mut(), context).is_ready() {
                continue;
            }
            // Last, so that a flood of datagrams cannot starve the rest. The reader, for its part,
            // is pending after every few kilobytes.
            for _ in 0..DATAGRAMS_AT_ONCE {
                ready!(self.session.poll_datagram(context));
            }
            context.waker().wake_by_ref();
            return Poll::Pending;
        }
        Poll::Ready(())
    }

    fn poll_message(&mut self, context: &mut Context<'_>) -> Poll<Flow> {
        let Self { session, reader, writer, .. } = self;
        // Stop reading from a client that does not read its replies, so that they cannot pile up.
        if !self.has_input || session.read_at() > self.now || writer.backlog() > self.max_backlog {
            return Poll::Pending;
        }
        let message = ready!(reader.poll_message(context));
        // The messages of one read share one reading of the clock.
        self.now = self.now.max(reader.last_byte());
        let now = self.now;
        match message {
            Ok(WebSocketMessage::Binary(batch)) => {
                let seated = session.number_if_seated();
                if session.handle_batch(now, batch) {
                    wake_batching::note_urgent_batch(seated);
                } else {
                    wake_batching::note_batch();
                }
            }
            Ok(WebSocketMessage::Ping(data)) => {
                writer.pong(&data);
                session.handle_ping(now, data.len());
            }
            Ok(WebSocketMessage::Pong(data)) => session.handle_control(now, data.len()),
            Ok(WebSocketMessage::Close(status)) => {
                self.has_input = false;
                self.close = Some(status);
            }
            Err(ReadError::Dropped) => self.has_input = false,
            // A protocol error ends the client's seat. After a broken link it is kept.
            Ok(WebSocketMessage::Text(_)) => {
                session.handle_fault(now, text_frame());
                return Poll::Ready(Flow::End);
            }
            Err(ReadError::Fault(why)) => {
                session.handle_fault(now, why);
                return Poll::Ready(Flow::End);
            }
            Err(ReadError::NoMemory) => {
                session.dismiss(no_memory_for("a large message"), true);
                return Poll::Ready(Flow::End);
            }
        }
        Poll::Ready(Flow::Continue)
    }

    /// Ready when the timer has just fired.
    fn poll_timer(&mut self, mut timer: Pin<&mut Sleep>, context: &mut Context<'_>) -> Poll<()> {
        let read_at = Some(self.session.read_at()).filter(|&at| at > self.now);
        let wake_at = self.session.deadline().min(read_at.unwrap_or(Moment::NEVER));
        // Every message moves the deadline later. Resetting the timer each time would be slow, so
        // it fires early and is set again then. Until it does, it has this task's waker already.
        if wake_at < self.armed_for {
            timer.as_mut().reset(self.clock().instant(wake_at));
            self.armed_for = wake_at;
        } else if self.armed_for == Moment::NEVER || !timer.is_elapsed() {
            return Poll::Pending;
        }
        // Tokio's cooperative budget could turn this poll away before it has left the waker.
        ready!(pin!(unconstrained(timer)).poll(context));
        self.now = self.clock().now();
        self.armed_for = Moment::NEVER;
        self.session.handle_activity(self.reader.last_byte());
        self.session.handle_timeout(self.now);
        Poll::Ready(())
    }

    async fn finish(self) {
        let Self { session, mut reader, writer, close, _permit, .. } = self;
        // The room must see the disconnect before the client gets the answer to its close frame.
        drop(session);
        if let Some(status) = close {
            writer.close_with(status, "");
        }
        finish(&mut reader, &writer).await;
    }
}

fn text_frame() -> Error {
    Error::protocol("Roomwire speaks MessagePack in binary WebSocket messages, and this was text")
}
