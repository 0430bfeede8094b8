//! An echo server on the relay's own handshake, reader and writer, for tests of the framing.

use std::future::poll_fn;
use std::net::SocketAddr;
use std::sync::Arc;
use std::task::Poll;
use std::thread;

use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::{Builder, Handle};
use tokio_tungstenite::tungstenite::protocol::frame::coding::{CloseCode, Data, OpCode};

use super::admission::Admission;
use super::http::{self, Upgraded};
use super::reader::{FrameReader, ReadError, WebSocketMessage};
use super::writer::{Writer, WriterEvent};
use super::{PortConfig, RelayClock, Server, TokioDriver, websocket};
use crate::Config;
use crate::hub::{Hub, Link};

/// Serves on loopback until the process ends.
pub(super) fn start(max_message: usize) -> SocketAddr {
    let runtime = Builder::new_current_thread().enable_all().build().unwrap();
    let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let address = listener.local_addr().unwrap();
    thread::spawn(move || {
        runtime.block_on(async {
            let config = Config::default();
            let clock = RelayClock::start();
            let hub = Hub::new(&config, TokioDriver { clock, runtime: Handle::current() }).unwrap();
            let server = Server::new(hub, clock, PortConfig::new(&config).unwrap());
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(echo(Arc::clone(&server), stream, max_message));
            }
        })
    });
    address
}

async fn echo(server: Arc<Server>, stream: TcpStream, max_message: usize) {
    stream.set_nodelay(true).unwrap();
    let mut admission = Admission::new(&server, stream.peer_addr().unwrap().ip());
    let Some(Upgraded { stream, early }) =
        http::serve(&server, stream, &mut admission, false).await
    else {
        return;
    };
    let (input, output) = stream.into_split();
    let budget = &server.hub.budget;
    let task = poll_fn(|context| Poll::Ready(context.waker().clone())).await;
    let writer = Writer::new(output, budget.charge(), task);
    let mut reader = FrameReader::new(input, early, server.clock, max_message, budget.charge());
    loop {
        let message = tokio::select! {
            biased;
            event = poll_fn(|_| writer.poll_event()) => match event {
                WriterEvent::Drained => continue,
                WriterEvent::Closing => break,
            },
            message = poll_fn(|context| reader.poll_message(context)) => message,
        };
        match message {
            Ok(WebSocketMessage::Binary(bytes)) => writer.send(&bytes),
            Ok(WebSocketMessage::Text(text)) if str::from_utf8(&text).is_ok() => {
                writer.queue(OpCode::Data(Data::Text), &text);
            }
            Ok(WebSocketMessage::Text(_)) => writer.close_with(Some(CloseCode::Invalid), ""),
            Ok(WebSocketMessage::Ping(bytes)) => writer.pong(&bytes),
            Ok(WebSocketMessage::Pong(_)) => {}
            Ok(WebSocketMessage::Close(status)) => writer.close_with(status, ""),
            Err(ReadError::Fault(why)) => writer.close(&why.code),
            Err(ReadError::Dropped | ReadError::NoMemory) => break,
        }
        writer.flush();
    }
    websocket::finish(&mut reader, &writer).await;
}

/// docs/performance.md says how to run this.
#[test]
#[ignore = "needs the Autobahn suite"]
fn autobahn_finds_no_fault() {
    let folder = tempfile::tempdir().unwrap();
    let specification = serde_json::json!({
        "outdir": folder.path(),
        "servers": [{ "agent": "roomwire", "url": format!("ws://{}", start(16 << 20)) }],
        "cases": ["*"],
        // These need compression, which the relay does not offer.
        "exclude-cases": ["12.*", "13.*"],
    });
    let file = folder.path().join("specification.json");
    std::fs::write(&file, specification.to_string()).unwrap();
    let mut wstest = std::process::Command::new("wstest");
    let output = wstest.args(["--mode", "fuzzingclient", "--spec"]).arg(file).output();
    assert!(output.expect("wstest is on the path").status.success());

    let index = std::fs::read(folder.path().join("index.json")).unwrap();
    let index: serde_json::Value = serde_json::from_slice(&index).unwrap();
    let mut verdicts = std::collections::BTreeMap::<_, Vec<_>>::new();
    for (case, result) in index["roomwire"].as_object().unwrap() {
        let verdict = ["behavior", "behaviorClose"].map(|key| result[key].as_str().unwrap());
        verdicts.entry(verdict).or_default().push(case);
    }
    for (verdict, cases) in &verdicts {
        println!("{verdict:?}: {} cases, from {:?}", cases.len(), &cases[..cases.len().min(12)]);
    }
    let is_sound = |verdict: &&str| ["OK", "NON-STRICT", "INFORMATIONAL"].contains(verdict);
    assert!(verdicts.contains_key(&["OK", "OK"]) && verdicts.keys().flatten().all(is_sound));
}
