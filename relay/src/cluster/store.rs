//! The connection to Redis, and calls of the directory's script.

use std::str::FromStr;
use std::sync::LazyLock;
use std::time::Duration;

use parking_lot::Mutex;
use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Client, RedisResult, Script};
use roomwire_protocol::{Error, ErrorCode};
use tokio::sync::Notify;

use crate::lobby::NodeId;

/// How long Redis may take to answer before it counts as down.
pub(super) const PATIENCE: Duration = Duration::from_secs(2);

static DIRECTORY: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("directory.lua")));

pub(super) fn unavailable(why: &str) -> Error {
    Error::new(ErrorCode::Unavailable, format!("{why}; try again in a few seconds"))
}

pub(super) fn unreachable() -> Error {
    unavailable("the cluster's directory cannot be reached")
}

/// A connection, and what the script must be told with each call on it.
#[derive(Clone)]
pub(super) struct Line {
    pub(super) connection: MultiplexedConnection,
    pub(super) number: u64,
    pub(super) epoch: String,
}

pub(super) struct Store {
    client: Client,
    prefix: String,
    node: NodeId,
    /// Only a heartbeat opens it, as that must see first whether Redis is still the same.
    line: Mutex<Option<Line>>,
    /// Rings when the keeper has something to do.
    pub(super) bell: Notify,
}

/// What the script answered: a word for how it went, and whatever goes with that.
pub(super) struct Reply {
    pub(super) status: String,
    parts: std::vec::IntoIter<Vec<u8>>,
}

impl Reply {
    pub(super) fn bytes(&mut self) -> Option<Vec<u8>> {
        self.parts.next()
    }

    pub(super) fn parsed<T: FromStr>(&mut self) -> Option<T> {
        String::from_utf8(self.bytes()?).ok()?.parse().ok()
    }
}

impl Store {
    pub(super) fn new(client: Client, prefix: String, node: NodeId) -> Self {
        Self { client, prefix, node, line: Mutex::new(None), bell: Notify::new() }
    }

    pub(super) fn key(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    /// A new connection, whose commands may block for `blocking`.
    pub(super) async fn connect(&self, blocking: Duration) -> RedisResult<MultiplexedConnection> {
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(PATIENCE))
            .set_response_timeout(Some(PATIENCE + blocking));
        self.client.get_multiplexed_async_connection_with_config(&config).await
    }

    pub(super) fn line(&self) -> Option<Line> {
        self.line.lock().clone()
    }

    pub(super) fn is_up(&self) -> bool {
        self.line.lock().is_some()
    }

    pub(super) fn set_line(&self, line: Option<Line>) {
        *self.line.lock() = line;
    }

    pub(super) async fn call_on(
        &self,
        line: &mut Line,
        operation: &str,
        arguments: &[&[u8]],
    ) -> RedisResult<Reply> {
        let mut call = DIRECTORY.prepare_invoke();
        call.arg(&self.prefix)
            .arg(operation)
            .arg(self.node.0)
            .arg(&line.epoch)
            .arg(line.number)
            .arg(arguments);
        let mut parts = call.invoke_async::<Vec<Vec<u8>>>(&mut line.connection).await?.into_iter();
        let status = String::from_utf8_lossy(&parts.next().unwrap_or_default()).into_owned();
        Ok(Reply { status, parts })
    }

    /// A failure takes the line down, so that every other call fails at once.
    pub(super) async fn call(&self, operation: &str, arguments: &[&[u8]]) -> Result<Reply, Error> {
        let mut line = self.line().ok_or_else(unreachable)?;
        match self.call_on(&mut line, operation, arguments).await {
            Ok(reply) if reply.status == "settling" => {
                Err(unavailable("the cluster's directory is being rebuilt"))
            }
            Ok(reply) if reply.status != "stale" => Ok(reply),
            failed => {
                tracing::debug!(operation, error = ?failed.err(), "a call to Redis failed");
                self.line.lock().take_if(|present| present.number == line.number);
                self.bell.notify_one();
                Err(unreachable())
            }
        }
    }
}
