//! The task of one link.

use std::future::pending;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::{SplitSink, SplitStream};
use futures_util::{SinkExt, StreamExt};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};

use tokio_tungstenite::tungstenite::{self, Message};

use super::dial::dial;
use super::http::upgrade;
use super::mailbox::{Ending, Mailbox};
use super::proxy::Proxy;
use super::stream::{Socket, Stream};
use super::tls::Trust;
use crate::url::RelayUrl;
use crate::{Error, ErrorCode};

/// With nothing to write for this long, the link shows that it is alive. Answering the relay's
/// pings is not enough, as they may be stuck behind data that a frozen game has not collected.
const KEEP_ALIVE: Duration = Duration::from_millis(2500);

/// How long a link that the game is done with may take to finish.
const LINGER: Duration = Duration::from_secs(5);

pub(super) async fn run(url: String, trust: Trust, mailbox: Arc<Mailbox>) {
    let opened = tokio::select! {
        opened = open(&url, &trust, &mailbox) => opened,
        _ = mailbox.ended() => return,
    };
    let (sink, stream) = match opened {
        Ok(socket) => socket.split(),
        Err(cause) => return mailbox.fail(cause),
    };
    mailbox.note_open();
    let write = async {
        // After a failed write, the reader still has the relay's last messages to deliver.
        let _ = write(sink, &mailbox).await;
        pending::<()>().await;
    };
    let linger = async {
        mailbox.ended().await;
        sleep(LINGER).await;
    };
    tokio::select! {
        why = read(stream, &mailbox) => {
            mailbox.fail(Error::new(ErrorCode::LinkLost, format!("the link to {url} ended: {why}")));
        }
        () = write => {}
        () = linger => mailbox.note_closed(),
    }
}

async fn open(url: &str, trust: &Trust, mailbox: &Arc<Mailbox>) -> Result<Socket, Error> {
    let url = RelayUrl::parse(url)?;
    let watch = |stream| Box::new(ActivityReporter { stream, mailbox: Arc::clone(mailbox) });
    let mut stream: Box<dyn Stream> = match Proxy::for_relay(&url)? {
        // The mailbox gets no peer, so no datagram goes round the proxy.
        Some(proxy) => proxy.tunnel(watch(proxy.dial().await?), &url).await?,
        None => {
            let stream = dial(&url).await?;
            if let Ok(peer) = stream.peer_addr() {
                mailbox.peer.get_or_init(|| (url.host.clone(), peer.ip()));
            }
            watch(stream)
        }
    };
    if url.secure {
        stream = trust.secure(&url, stream).await?;
    }
    upgrade(&url, stream).await
}

/// Delivers messages until the link ends, and says why it did.
async fn read(mut stream: SplitStream<Socket>, mailbox: &Mailbox) -> String {
    loop {
        mailbox.has_space().await;
        match stream.next().await {
            // A copy, because the message would pin the whole read buffer.
            Some(Ok(Message::Binary(data))) => mailbox.deliver(data.to_vec()),
            Some(Ok(Message::Text(_))) => {
                return "it sent text, which no Roomwire relay does".into();
            }
            Some(Ok(_)) => {}
            Some(Err(error)) => return error.to_string(),
            None => return "the other end closed it".into(),
        }
    }
}

async fn write(mut sink: SplitSink<Socket, Message>, mailbox: &Mailbox) -> tungstenite::Result<()> {
    loop {
        match timeout(KEEP_ALIVE, mailbox.outbound()).await {
            Ok(Ok(messages)) => {
                let bytes = messages.iter().map(Vec::len).sum();
                for message in messages {
                    sink.feed(Message::Binary(message.into())).await?;
                }
                sink.flush().await?;
                mailbox.note_written(bytes);
            }
            Ok(Err(Ending::Close)) => return sink.close().await,
            Ok(Err(Ending::Abandon)) => return Ok(()),
            Err(_) => sink.send(Message::Pong(Bytes::new())).await?,
        }
    }
}

/// A socket that reports every read, since a link is alive while any byte arrives.
struct ActivityReporter {
    stream: TcpStream,
    mailbox: Arc<Mailbox>,
}

impl AsyncRead for ActivityReporter {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        ready!(Pin::new(&mut self.stream).poll_read(context, buffer))?;
        self.mailbox.note_activity();
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for ActivityReporter {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
