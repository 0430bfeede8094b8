//! The connection to Redis, and calls of the script `directory.lua`.

use std::str::FromStr;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use parking_lot::Mutex;
use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Client, ErrorKind, RedisError, RedisResult, Script};
use roomwire_protocol::{Error, ErrorCode};
use tokio::sync::Notify;

use crate::StartError;
use crate::lobby::NodeId;

/// How long Redis may take to answer before it counts as down.
pub(super) const TIMEOUT: Duration = Duration::from_secs(2);

/// How soon to try again when Redis is down.
pub(super) const RETRY: Duration = Duration::from_millis(250);

static DIRECTORY: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("directory.lua")));

pub(super) fn unavailable(why: &str) -> Error {
    Error::new(ErrorCode::Unavailable, format!("{why}; try again in a few seconds"))
}

pub(super) fn unreachable() -> Error {
    unavailable("the cluster's directory cannot be reached")
}

/// A connection, with the number and epoch by which the script recognises an outdated call.
#[derive(Clone)]
pub(super) struct RedisConnection {
    pub(super) redis: MultiplexedConnection,
    pub(super) number: u64,
    pub(super) epoch: String,
}

pub(super) struct Store {
    client: Client,
    prefix: String,
    node: NodeId,
    /// `None` while Redis is down. Only a heartbeat sets it, after checking whether Redis has restarted.
    connection: Mutex<Option<RedisConnection>>,
    wake_heartbeat: Arc<Notify>,
}

/// The script's reply: a status word, and then values that are taken in order.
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
    pub(super) fn new(
        client: Client,
        prefix: String,
        node: NodeId,
        wake_heartbeat: Arc<Notify>,
    ) -> Self {
        Self { client, prefix, node, connection: Mutex::new(None), wake_heartbeat }
    }

    pub(super) fn key(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    /// A new connection, whose commands may block for `blocking`.
    pub(super) async fn connect(&self, blocking: Duration) -> RedisResult<MultiplexedConnection> {
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(TIMEOUT))
            .set_response_timeout(Some(TIMEOUT + blocking));
        self.client.get_multiplexed_async_connection_with_config(&config).await
    }

    /// Fails if Redis answers and rejects this relay, which retrying would not cure.
    pub(super) async fn check_credentials(&self) -> Result<(), StartError> {
        let attempt = async {
            let mut redis = self.connect(Duration::ZERO).await?;
            redis::cmd("EVAL").arg("return 1").arg(0).exec_async(&mut redis).await
        };
        match attempt.await {
            Err(error) if is_rejection(&error) => {
                let why = format!(
                    "Redis refuses this relay: {error}; check the URL's password, and any certificate"
                );
                Err(StartError::setting("cluster.redis", why))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn connection(&self) -> Option<RedisConnection> {
        self.connection.lock().clone()
    }

    pub(super) fn is_up(&self) -> bool {
        self.connection.lock().is_some()
    }

    pub(super) fn set_connection(&self, connection: Option<RedisConnection>) {
        *self.connection.lock() = connection;
    }

    pub(super) async fn call_on(
        &self,
        connection: &mut RedisConnection,
        operation: &str,
        arguments: &[&[u8]],
    ) -> RedisResult<Reply> {
        let mut call = DIRECTORY.prepare_invoke();
        call.arg(&self.prefix)
            .arg(operation)
            .arg(self.node.0)
            .arg(&connection.epoch)
            .arg(connection.number)
            .arg(arguments);
        let mut parts = call.invoke_async::<Vec<Vec<u8>>>(&mut connection.redis).await?.into_iter();
        let status = String::from_utf8_lossy(&parts.next().unwrap_or_default()).into_owned();
        Ok(Reply { status, parts })
    }

    /// Runs an operation of the script. A failure drops the connection, so that later calls fail at
    /// once until a heartbeat has reconnected.
    pub(super) async fn call(&self, operation: &str, arguments: &[&[u8]]) -> Result<Reply, Error> {
        let mut connection = self.connection().ok_or_else(unreachable)?;
        match self.call_on(&mut connection, operation, arguments).await {
            Ok(reply) if reply.status == "settling" => {
                Err(unavailable("the cluster's directory is being rebuilt"))
            }
            Ok(reply) if reply.status != "stale" => Ok(reply),
            failed => {
                tracing::debug!(operation, error = ?failed.err(), "a call to Redis failed");
                self.connection.lock().take_if(|present| present.number == connection.number);
                self.wake_heartbeat.notify_one();
                Err(unreachable())
            }
        }
    }
}

fn is_rejection(error: &RedisError) -> bool {
    let is_certificate = error.is_io_error() && error.to_string().contains("certificate");
    is_certificate
        || error.kind() == ErrorKind::AuthenticationFailed
        || matches!(error.code(), Some("NOAUTH" | "WRONGPASS" | "NOPERM"))
}
