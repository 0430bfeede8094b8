//! The task of one WebSocket connection.

use std::future::{poll_fn, ready};
use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use roomwire_protocol::{Error, ErrorCode, Moment};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::{sleep_until, timeout};
use tokio_tungstenite::tungstenite::error::{CapacityError, ProtocolError};
use tokio_tungstenite::tungstenite::{self, Message};

use super::reader::{Reader, Shredded};
use super::writer::{Change, Writer};
use super::{Clock, Front};
use crate::hub::{Pass, Session, dismiss};
use crate::memory::no_memory_for;

/// How long a closing connection has to take its last bytes.
const LINGER: Duration = Duration::from_secs(2);

pub(super) async fn serve(
    Front { hub, clock, .. }: &Front,
    (input, output): (impl AsyncRead + Unpin, impl AsyncWrite + Send + Unpin + 'static),
    early: Bytes,
    admission: Result<&Pass, &Error>,
) {
    let clock = *clock;
    let task = poll_fn(|context| Poll::Ready(context.waker().clone())).await;
    let writer = Arc::new(Writer::new(output, hub.budget.charge(), task));
    let max_message = hub.limits.client.websocket_message();
    let mut reader =
        Reader::new(input, early, Arc::clone(&writer), clock, max_message, hub.budget.charge());
    match admission {
        Ok(pass) => {
            let session = Session::new(hub, pass, writer.clone());
            converse(clock, session, &mut reader, &writer, 2 * max_message).await;
            reader.answer_close();
        }
        Err(why) => dismiss(&*writer, why.clone(), true),
    }
    let finish =
        async { tokio::join!(poll_fn(|context| writer.poll_finish(context)), reader.drain()) };
    // A client that neither reads nor closes is simply cut off.
    let _ = Box::pin(timeout(LINGER, finish)).await;
}

async fn converse<R: AsyncRead + Unpin>(
    clock: Clock,
    mut session: Session,
    reader: &mut Reader<R>,
    writer: &Writer,
    max_backlog: usize,
) {
    let mut timer = pin!(sleep_until(clock.instant(Moment::NEVER)));
    let (mut now, mut armed_for, mut has_input) = (clock.now(), Moment::NEVER, true);
    let mut takes_datagram = true;
    while has_input || session.is_busy() {
        let waits = session.read_at() > now;
        let wake_at =
            if waits { session.deadline().min(session.read_at()) } else { session.deadline() };
        // The deadline moves later with every message. The timer finds that out when it fires.
        if wake_at < armed_for {
            timer.as_mut().reset(clock.instant(wake_at));
            armed_for = wake_at;
        }
        // A client that does not read its replies cannot ask for more of them.
        let reads = has_input && !waits && writer.backlog() <= max_backlog;
        tokio::select! {
            biased;
            change = poll_fn(|_| writer.poll_change()) => match change {
                Change::Drained => session.handle_writable(clock.now()),
                Change::Closing => return,
            },
            () = poll_fn(|context| poll_session(&mut session, context, takes_datagram)) => {
                (now, takes_datagram) = (clock.now(), false);
            }
            message = poll_fn(|context| reader.poll_message(context)), if reads => {
                (now, takes_datagram) = (clock.now(), true);
                match message {
                    Some(Ok(Message::Binary(batch))) => session.handle_batch(now, batch),
                    Some(Ok(Message::Ping(data))) => session.handle_ping(now, data.len()),
                    Some(Ok(Message::Pong(data))) => session.handle_control(now, data.len()),
                    Some(Ok(Message::Text(_))) => return session.handle_fault(now, text_frame()),
                    Some(Err(error)) => {
                        fail(&mut session, now, error);
                        has_input = false;
                    }
                    Some(Ok(Message::Close(_) | Message::Frame(_))) | None => has_input = false,
                }
            }
            () = &mut timer => {
                (now, armed_for) = (clock.now(), Moment::NEVER);
                timer.as_mut().reset(clock.instant(armed_for));
                session.handle_activity(reader.last_byte());
                session.handle_timeout(now);
            }
            // The WebSocket and the timer have had their turn, and no flood of datagrams starves them.
            () = ready(()), if !takes_datagram => takes_datagram = true,
        }
    }
}

fn poll_session(
    session: &mut Session,
    context: &mut Context<'_>,
    takes_datagram: bool,
) -> Poll<()> {
    match session.poll_errand(context) {
        Poll::Pending if takes_datagram => session.poll_datagram(context),
        polled => polled,
    }
}

fn text_frame() -> Error {
    Error::protocol("Roomwire speaks MessagePack in binary WebSocket messages, and this was text")
}

/// Tells a client's fault, which ends its seat, from a broken link, which holds it.
fn fail(session: &mut Session, now: Moment, error: tungstenite::Error) {
    let why = match error {
        tungstenite::Error::Io(error) if error.kind() == io::ErrorKind::OutOfMemory => {
            return session.dismiss(no_memory_for("a large message"), true);
        }
        tungstenite::Error::Io(error)
            if error.get_ref().is_some_and(|cause| cause.is::<Shredded>()) =>
        {
            Error::protocol(error.to_string())
        }
        tungstenite::Error::Capacity(CapacityError::MessageTooLong { size, max_size }) => {
            let why = format!(
                "a WebSocket message of {size} bytes, and the limit is {max_size}; split it"
            );
            Error::new(ErrorCode::TooLarge, why)
        }
        tungstenite::Error::Utf8(_) => text_frame(),
        tungstenite::Error::Protocol(ProtocolError::ResetWithoutClosingHandshake) => return,
        tungstenite::Error::Protocol(error) => {
            Error::protocol(format!("broken WebSocket framing: {error}"))
        }
        _ => return,
    };
    session.handle_fault(now, why);
}
