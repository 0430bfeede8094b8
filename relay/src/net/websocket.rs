//! The task of one WebSocket connection.

use std::future::{poll_fn, ready};
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use roomwire_protocol::{Error, Moment};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::{sleep_until, timeout};

use super::reader::{End, Message, Reader};
use super::writer::{Change, Writer};
use super::{Clock, Front, rhythm};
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
    let charge = || admission.map_or_else(|_| hub.budget.charge(), Pass::charge);
    let writer = Arc::new(Writer::new(output, charge(), task));
    let max_message = hub.limits.client.websocket_message();
    let mut reader = Reader::new(input, early, clock, max_message, charge());
    match admission {
        Ok(pass) => {
            let session = Session::new(hub, pass, writer.clone());
            converse(clock, session, &mut reader, &writer, 2 * max_message).await;
        }
        Err(why) => dismiss(&*writer, why.clone(), true),
    }
    Box::pin(finish(&mut reader, &writer)).await;
}

/// Writes what is left. A client that neither reads nor closes is simply cut off.
pub(super) async fn finish(reader: &mut Reader<impl AsyncRead + Unpin>, writer: &Writer) {
    let both =
        async { tokio::join!(poll_fn(|context| writer.poll_finish(context)), reader.drain()) };
    let _ = timeout(LINGER, both).await;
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
    let (mut takes_datagram, mut close) = (true, None);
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
                Change::Drained => {
                    now = clock.now();
                    session.handle_writable(now);
                }
                Change::Closing => return,
            },
            () = poll_fn(|context| poll_session(&mut session, context, takes_datagram)) => {
                (now, takes_datagram) = (clock.now(), false);
            }
            message = poll_fn(|context| reader.poll_message(context)), if reads => {
                // The messages of one read share one reading of the clock.
                (now, takes_datagram) = (now.max(reader.last_byte()), true);
                match message {
                    Ok(Message::Binary(batch)) => {
                        rhythm::note_batch(session.handle_batch(now, batch));
                    }
                    Ok(Message::Ping(data)) => {
                        writer.pong(&data);
                        session.handle_ping(now, data.len());
                    }
                    Ok(Message::Pong(data)) => session.handle_control(now, data.len()),
                    Ok(Message::Close(status)) => (has_input, close) = (false, Some(status)),
                    // A client's fault ends its seat, and a broken link holds it.
                    Ok(Message::Text(_)) => return session.handle_fault(now, text_frame()),
                    Err(End::Fault(why)) => return session.handle_fault(now, why),
                    Err(End::NoMemory) => return session.dismiss(no_memory_for("a large message"), true),
                    Err(End::Dropped) => has_input = false,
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
    // The seat is held before the client learns that its close has come through.
    drop(session);
    close.into_iter().for_each(|status| writer.close_with(status, ""));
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
