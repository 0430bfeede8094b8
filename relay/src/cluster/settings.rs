//! What a node is started with.

use std::path::PathBuf;
use std::time::Duration;
use std::{fmt, fs};

use redis::{Client, IntoConnectionInfo, TlsCertificates};

use crate::StartError;

/// Makes a relay one node of a cluster, whose nodes share their rooms' names and listings in Redis
/// or Valkey.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cluster {
    /// `redis://[[USER]:PASSWORD@]HOST[:PORT][/DB]`, or `rediss://` for TLS.
    pub redis: String,
    /// The `ws://` or `wss://` address at which clients reach this node and no other. The port
    /// 0 stands for the one that it listens on.
    pub public_url: String,
    /// A PEM file of the authorities to trust for `rediss://`, in place of the system's.
    pub redis_authority: Option<PathBuf>,
    /// What every key starts with, so that clusters can share a Redis; `roomwire:` by default.
    pub prefix: String,
    /// How long a node keeps its names without reaching Redis. Give every node the same. 5 s outlasts
    /// four missed heartbeats, and is also how long an empty Redis gives out no names.
    pub lease: Duration,
}

impl Cluster {
    /// A node of the cluster on this Redis, which clients reach at `public_url`.
    pub fn new(redis: impl Into<String>, public_url: impl Into<String>) -> Self {
        Self {
            redis: redis.into(),
            public_url: public_url.into(),
            redis_authority: None,
            prefix: "roomwire:".into(),
            lease: Duration::from_secs(5),
        }
    }

    pub(crate) fn check(&self) -> Result<(), StartError> {
        if !(Duration::from_millis(500)..=Duration::from_secs(60)).contains(&self.lease) {
            return Err(StartError::setting("cluster.lease", "must be from 500ms to 1m"));
        }
        self.client().and(self.url()).map(drop)
    }

    pub(crate) fn fill_in_port(&mut self, port: u16) {
        if let Some(rest) = self.public_url.trim().trim_end_matches('/').strip_suffix(":0") {
            self.public_url = format!("{rest}:{port}");
        }
    }

    /// The public URL, as clients are to be given it.
    pub(super) fn url(&self) -> Result<String, StartError> {
        let typed = self.public_url.trim().trim_end_matches('/');
        let has_path = typed.split_once("://").map_or(typed, |(_, rest)| rest).contains('/');
        let text = if has_path { self.public_url.trim() } else { typed };
        let url = if text.contains("://") { text.to_owned() } else { format!("ws://{text}") };
        let is_sound = url.parse::<hyper::Uri>().is_ok_and(|uri| {
            let is_host = |host| !matches!(host, "" | "0.0.0.0" | "[::]");
            matches!(uri.scheme_str(), Some("ws" | "wss"))
                && uri.host().is_some_and(is_host)
                && !url.contains('@')
        });
        if is_sound {
            return Ok(if text.contains("://") { url } else { text.to_owned() });
        }
        let why = format!(
            "{text:?} is no address that a client can dial; write it as wss://relay-1.example.org"
        );
        Err(StartError::setting("cluster.public_url", why))
    }

    pub(super) fn client(&self) -> Result<Client, StartError> {
        // No error quotes the URL, which may hold a password.
        if has_unescaped_password(&self.redis) {
            let why = "its user or password has a /, # or ?, which ends the host in a URL; write \
                       them as %2F, %23 and %3F, and % as %25";
            return Err(StartError::setting("cluster.redis", why));
        }
        let address = self.redis.trim().into_connection_info().map_err(|_| {
            StartError::setting(
                "cluster.redis",
                "this is no Redis URL; write it as redis://HOST:PORT or rediss://HOST:PORT",
            )
        })?;
        // The redis crate takes the process's provider, and panics if it cannot tell which that is.
        let _ = crate::net::tls_provider().install_default();
        let Some(path) = &self.redis_authority else {
            return Client::open(address)
                .map_err(|error| StartError::setting("cluster.redis", error.to_string()));
        };
        let bad = |error: &dyn fmt::Display| {
            StartError::setting("cluster.redis_authority", format!("cannot use {path:?}: {error}"))
        };
        let root_cert = Some(fs::read(path).map_err(|error| bad(&error))?);
        Client::build_with_tls(address, TlsCertificates { client_tls: None, root_cert })
            .map_err(|error| bad(&error))
    }
}

/// Whether the part before the `@` has a character that a URL parser would end the host at.
fn has_unescaped_password(url: &str) -> bool {
    let Some((scheme, rest)) = url.split_once("://") else { return false };
    let credentials = rest.rsplit_once('@').map_or("", |(credentials, _)| credentials);
    !scheme.ends_with("unix") && credentials.contains(['/', '#', '?'])
}

/// Leaves the Redis URL out.
impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cluster").field("public_url", &self.public_url).finish_non_exhaustive()
    }
}
