//! What a relay is started with.

use std::fmt;
use std::net::SocketAddr;
use std::num::{NonZeroU16, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use crate::hooks::Factory;
use crate::{Hooks, Limits, StartError};

/// A relay's settings.
///
/// ```
/// use roomwire_relay::{Config, Relay};
///
/// let mut config = Config::default().listen("127.0.0.1:0");
/// config.limits.rooms = 100;
/// let relay = Relay::start_with(config)?;
/// # Ok::<(), roomwire_relay::StartError>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
#[must_use]
pub struct Config {
    /// The addresses to serve on: `HOST:PORT`, an IP address alone, or a port of loopback. With
    /// none it serves on port 4585 of loopback, over IPv4 and, where the machine has it, IPv6.
    pub listen: Vec<String>,
    /// Unreliable data by UDP, on the same addresses; on by default.
    pub datagrams: Datagrams,
    /// What the relay allows.
    pub limits: Limits,
    /// How many threads serve clients; by default one for each core.
    pub threads: Option<NonZeroUsize>,
    /// A folder with a game's browser build, to serve on the same addresses.
    pub web: Option<PathBuf>,
    /// Serves `wss://` and `https://` in place of `ws://` and `http://`.
    pub tls: Option<Tls>,
    /// The same, with a certificate that the relay gets and renews by itself. It needs the feature
    /// `acme`.
    #[cfg(feature = "acme")]
    pub acme: Acme,
    /// The addresses or ranges, such as `10.0.0.0/8`, of the proxies that are believed when they
    /// name a client's address. With none, those on loopback are.
    pub trusted_proxies: Vec<String>,
    /// The header in which they name it, such as `Fly-Client-IP`. By default it is the first of
    /// `X-Forwarded-For`, `Forwarded` and `X-Real-IP` that a request has.
    pub client_address_header: Option<String>,
    /// Whether they start each connection with a PROXY protocol header, as TCP balancers can.
    pub proxy_protocol: bool,
    /// Who may connect; by default anyone.
    pub access: Access,
    /// A folder for the journal, in which every change to a room is written before a client hears
    /// of it. The next relay on this folder goes on with the rooms, after a stop or a crash. A room
    /// that holds its seats for more than an hour also survives a power cut.
    ///
    /// The folder is made if need be, and serves one relay at a time. If it cannot be written, the
    /// start fails. With none, rooms end with the relay.
    pub state_dir: Option<PathBuf>,
    /// For the command: with no `state_dir`, the relay uses a folder in this one that is named for
    /// its port, if it can. This is not part of the stable API.
    #[doc(hidden)]
    pub state_home: Option<PathBuf>,
    /// For the command: what each of the busy threads calls when it runs out of work. This is not
    /// part of the stable API.
    #[doc(hidden)]
    pub on_rest: Option<fn()>,
    /// How long a stopping relay fails its readiness check and goes on serving, so that a load
    /// balancer can notice; by default not at all.
    pub drain: Duration,
    /// The dashboard, its API and metrics; off by default. It needs the feature `admin`.
    #[cfg(feature = "admin")]
    pub admin: Admin,
    /// Where to post what happens in rooms; by default nowhere. It needs the feature `backend`.
    #[cfg(feature = "backend")]
    pub webhooks: Webhooks,
    /// Makes it a node of a cluster.
    #[cfg(feature = "cluster")]
    pub cluster: Option<Cluster>,
    /// A JavaScript module with the rules of every room. The relay follows its changes. It needs the
    /// feature `rules`, and cannot be combined with [`Config::hooks`].
    #[cfg(feature = "rules")]
    pub rules: Option<PathBuf>,
    /// App ids, each with the module that takes the place of `rules` in its rooms.
    #[cfg(feature = "rules")]
    pub app_rules: Vec<(String, PathBuf)>,
    /// For the testing crate: gets each line that the rules log. This is not part of the stable API.
    #[cfg(feature = "rules")]
    #[doc(hidden)]
    pub rules_log: Option<std::sync::mpsc::Sender<String>>,
    pub(crate) hooks: Option<Factory>,
}

impl Config {
    #[cfg(feature = "cluster")]
    pub(crate) fn with_port(mut self, port: u16) -> Self {
        if let Some(cluster) = &mut self.cluster {
            cluster.fill_in_port(port);
        }
        self
    }

    /// How many bytes of webhooks may wait, if there are any.
    pub(crate) fn webhook_queue(&self) -> Option<usize> {
        #[cfg(feature = "backend")]
        return self.webhooks.url.as_ref().map(|_| self.webhooks.queue.min(self.limits.memory / 8));
        #[cfg(not(feature = "backend"))]
        None
    }

    /// Whether its ports speak `wss://` and `https://`.
    pub fn has_tls(&self) -> bool {
        #[cfg(feature = "acme")]
        return self.tls.is_some() || !self.acme.domains.is_empty();
        #[cfg(not(feature = "acme"))]
        self.tls.is_some()
    }

    /// Adds an address to serve on.
    pub fn listen(mut self, address: impl Into<String>) -> Self {
        self.listen.push(address.into());
        self
    }

    /// Serves a game's browser build from this folder.
    pub fn web(self, folder: impl Into<PathBuf>) -> Self {
        Self { web: Some(folder.into()), ..self }
    }

    /// Gives each room the [`Hooks`] that `make` returns.
    pub fn hooks<H: Hooks>(self, make: impl Fn() -> H + Send + Sync + 'static) -> Self {
        Self { hooks: Some(Factory::new(make)), ..self }
    }

    /// Gives each room the rules in this JavaScript module.
    #[cfg(feature = "rules")]
    pub fn rules(self, file: impl Into<PathBuf>) -> Self {
        Self { rules: Some(file.into()), ..self }
    }

    /// Keeps the rooms in this folder, so that they outlast a stop or a crash.
    pub fn state_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { state_dir: Some(folder.into()), ..self }
    }
}

/// UDP beside the WebSocket. Without the feature `datagrams` it is off regardless.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Datagrams {
    /// Whether to listen on UDP.
    pub enabled: bool,
    /// The one `HOST:PORT` to listen on for UDP. By default it is every address of the WebSocket.
    pub listen: Option<String>,
    /// The `HOST:PORT` at which clients reach the UDP port. By default they try the host and port
    /// of their WebSocket, which is wrong behind a proxy that forwards only TCP.
    pub public_address: Option<String>,
}

impl Default for Datagrams {
    fn default() -> Self {
        Self { enabled: true, listen: None, public_address: None }
    }
}

impl Datagrams {
    pub(crate) fn check(&self) -> Result<(), StartError> {
        let Some(address) = &self.public_address else { return Ok(()) };
        let is_name = |host: &str| {
            !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
        };
        let is_valid = match (address.parse::<SocketAddr>(), address.rsplit_once(':')) {
            (Ok(address), _) => address.port() > 0 && !address.ip().is_unspecified(),
            (_, Some((host, port))) => is_name(host) && port.parse::<NonZeroU16>().is_ok(),
            _ => false,
        };
        let why = format!("clients cannot reach {address:?}; write it like play.example.org:4585");
        is_valid.then_some(()).ok_or_else(|| StartError::setting("datagrams.public_address", why))
    }
}

/// The PEM files of a certificate. The relay notices within seconds when they are replaced.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tls {
    /// The certificate, followed by its chain.
    pub certificate: PathBuf,
    /// Its private key.
    pub key: PathBuf,
}

impl Tls {
    /// TLS from these two files.
    pub fn new(certificate: impl Into<PathBuf>, key: impl Into<PathBuf>) -> Self {
        Self { certificate: certificate.into(), key: key.into() }
    }
}

/// A certificate from an authority that speaks ACME, such as Let's Encrypt. The relay keeps it in
/// its [`Config::state_dir`], without which it does not start.
#[cfg(feature = "acme")]
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Acme {
    /// The names that the certificate is for; with none, this is all off. Giving one accepts the
    /// authority's terms. The authority connects to port 443 of each, so with no [`Config::listen`]
    /// the relay serves on that port of every interface.
    pub domains: Vec<String>,
    /// Where the authority can reach the operator.
    pub email: Option<String>,
    /// The URL of the authority's directory; by default that of Let's Encrypt.
    pub directory: String,
    /// A PEM file of the roots to trust for that URL, in place of the system's.
    pub directory_authority: Option<PathBuf>,
}

#[cfg(feature = "acme")]
impl Default for Acme {
    fn default() -> Self {
        Self {
            domains: Vec::new(),
            email: None,
            directory: instant_acme::LetsEncrypt::Production.url().into(),
            directory_authority: None,
        }
    }
}

/// Who may connect. An empty list restricts nothing.
#[derive(Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Access {
    /// The app ids that the relay serves.
    pub apps: Vec<String>,
    /// The web pages that may connect, such as `https://example.org`, or `https://*.example.org`
    /// for all its subdomains. Native games have no origin, and are not affected.
    pub origins: Vec<String>,
    /// Every client needs a [`Token`](crate::Token) signed with one of these, each at least 32
    /// bytes long. Several let a secret be replaced while its tokens are still in use.
    pub token_secrets: Vec<String>,
    /// Every client needs a token of the login service that has these public keys, or one signed
    /// with a secret. It is the URL of a JWKS document, which needs `token_audience`, or the path of
    /// a file with such a document or PEM keys. The relay follows their changes. It needs the
    /// feature `backend`.
    #[cfg(feature = "backend")]
    pub token_keys: Option<String>,
    /// What a token's `aud` must name. With none, a token that has an `aud` is refused, as it is
    /// meant for another service.
    pub token_audience: Option<String>,
    /// What a token's `iss` must be. With none, it is not checked.
    pub token_issuer: Option<String>,
    /// Which players may create rooms. The backend API always may.
    pub room_creators: RoomCreators,
}

impl Access {
    pub(crate) fn has_token_keys(&self) -> bool {
        #[cfg(feature = "backend")]
        return self.token_keys.is_some();
        #[cfg(not(feature = "backend"))]
        false
    }
}

/// Which players may create rooms. The others are refused with `forbidden`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum RoomCreators {
    /// All, except those whose token has the claim `create_rooms: false`.
    #[default]
    Anyone,
    /// Those whose token has the claim `create_rooms: true`.
    Claim,
    /// None.
    Backend,
}

/// Leaves the secrets out.
impl fmt::Debug for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Access")
            .field("apps", &self.apps)
            .field("origins", &self.origins)
            .field("token_audience", &self.token_audience)
            .field("token_issuer", &self.token_issuer)
            .field("room_creators", &self.room_creators)
            .finish_non_exhaustive()
    }
}

/// Posts each room's creation, joins, leaves and end, and the messages of its rules, to a backend.
/// They are signed as Standard Webhooks specifies, and come at least once and in each room's order.
#[cfg(feature = "backend")]
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Webhooks {
    /// The `http://` or `https://` URL to post to. With none there are no webhooks.
    pub url: Option<String>,
    /// Each is `whsec_` and at least 24 bytes in base64. A post is signed with all of them, so that
    /// one can be replaced.
    pub secrets: Vec<String>,
    /// How many bytes of events may wait: 64 MiB by default, and never more than an eighth of
    /// [`Limits::memory`]. Past it, the room that has the most waiting loses some.
    pub queue: usize,
}

#[cfg(feature = "backend")]
impl Default for Webhooks {
    fn default() -> Self {
        Self { url: None, secrets: Vec::new(), queue: 64 * 1024 * 1024 }
    }
}

/// Leaves the URL and the secrets out.
#[cfg(feature = "backend")]
impl fmt::Debug for Webhooks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Webhooks").field("queue", &self.queue).finish_non_exhaustive()
    }
}

/// The operator's port, which serves the dashboard, its JSON API and `/metrics` over plain HTTP.
///
/// ```
/// use roomwire_relay::{Config, Relay};
///
/// let mut config = Config::default().listen("127.0.0.1:0");
/// config.admin.listen = Some("127.0.0.1:0".into());
/// let relay = Relay::start_with(config)?;
/// println!("the dashboard is at {}", relay.admin_url().unwrap());
/// # Ok::<(), roomwire_relay::StartError>(())
/// ```
#[cfg(feature = "admin")]
#[derive(Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Admin {
    /// Where to serve it: `HOST:PORT`, or a port of loopback. By default it is off.
    pub listen: Option<String>,
    /// What a request must present as `Authorization: Bearer`, at least 32 characters long. With
    /// none the relay makes one, keeps it in its state folder if it has one, and gives it out as
    /// [`Relay::admin_token`](crate::Relay::admin_token).
    pub token: Option<String>,
}

/// Leaves the token out.
#[cfg(feature = "admin")]
impl fmt::Debug for Admin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Admin").field("listen", &self.listen).finish_non_exhaustive()
    }
}

/// Makes a relay one node of a cluster, whose nodes share their rooms' names and listings in Redis
/// or Valkey.
#[cfg(feature = "cluster")]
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
    /// How long a node keeps its names without reaching Redis. Give every node the same. The default,
    /// 5 s, outlasts four missed heartbeats. A new or restarted Redis gives out no names for this long.
    pub lease: Duration,
}

#[cfg(feature = "cluster")]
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

    /// Replaces the port 0 in `public_url` with the one that the relay listens on.
    pub(crate) fn fill_in_port(&mut self, port: u16) {
        if let Some(rest) = self.public_url.trim().trim_end_matches('/').strip_suffix(":0") {
            self.public_url = format!("{rest}:{port}");
        }
    }
}

/// Leaves the Redis URL out.
#[cfg(feature = "cluster")]
impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cluster").field("public_url", &self.public_url).finish_non_exhaustive()
    }
}
