//! Checks a node's settings, and turns them into its public URL and its Redis client.

use std::time::Duration;
use std::{fmt, fs};

use redis::{Client, IntoConnectionInfo, TlsCertificates};

use crate::{Cluster, StartError};

pub(crate) fn check(config: &Cluster) -> Result<(), StartError> {
    if !(Duration::from_millis(500)..=Duration::from_secs(60)).contains(&config.lease) {
        return Err(StartError::setting("cluster.lease", "must be from 500ms to 1m"));
    }
    redis_client(config)?;
    public_url(config)?;
    Ok(())
}

/// The public URL, as clients are to be given it.
pub(super) fn public_url(config: &Cluster) -> Result<String, StartError> {
    let typed = config.public_url.trim().trim_end_matches('/');
    let has_path = typed.split_once("://").map_or(typed, |(_, rest)| rest).contains('/');
    let text = if has_path { config.public_url.trim() } else { typed };
    let url = if text.contains("://") { text.to_owned() } else { format!("ws://{text}") };
    let is_valid = url.parse::<hyper::Uri>().is_ok_and(|uri| {
        let is_host = |host| !matches!(host, "" | "0.0.0.0" | "[::]");
        matches!(uri.scheme_str(), Some("ws" | "wss"))
            && uri.host().is_some_and(is_host)
            && !url.contains('@')
    });
    if is_valid {
        return Ok(if text.contains("://") { url } else { text.to_owned() });
    }
    let why = format!(
        "{text:?} is no address that a client can dial; write it as wss://relay-1.example.org"
    );
    Err(StartError::setting("cluster.public_url", why))
}

pub(super) fn redis_client(config: &Cluster) -> Result<Client, StartError> {
    // No error quotes the URL, which may hold a password.
    if has_unescaped_password(&config.redis) {
        let why = "its user or password has a /, # or ?, which ends the host in a URL; write \
                       them as %2F, %23 and %3F, and % as %25";
        return Err(StartError::setting("cluster.redis", why));
    }
    let address = config.redis.trim().into_connection_info().map_err(|_| {
        StartError::setting(
            "cluster.redis",
            "this is no Redis URL; write it as redis://HOST:PORT or rediss://HOST:PORT",
        )
    })?;
    // The redis crate uses the process-wide TLS provider, and panics if none is installed.
    let _ = crate::net::tls_provider().install_default();
    let Some(path) = &config.redis_authority else {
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

/// Whether the part before the `@` has a character that a URL parser would end the host at.
fn has_unescaped_password(url: &str) -> bool {
    let Some((scheme, rest)) = url.split_once("://") else { return false };
    let credentials = rest.rsplit_once('@').map_or("", |(credentials, _)| credentials);
    !scheme.ends_with("unix") && credentials.contains(['/', '#', '?'])
}
