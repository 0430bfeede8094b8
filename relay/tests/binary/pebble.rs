//! A test authority for ACME, and a name server for it, both on loopback.

use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::process::Command;
use std::thread;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use instant_acme::{Account, AccountCredentials, BodyWrapper, BytesResponse, Error, HttpClient};
use roomwire_tests::wait_until;
use serde_json::json;

use crate::files::Folder;
use crate::process::{BINARY, PATIENCE, Process, command, own_port};

/// The name server knows every name but those that start with this.
pub const UNKNOWN: &str = "nowhere";

/// The one that the relay has.
#[allow(deprecated)]
pub fn provider() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

pub struct Pebble {
    process: Process,
    folder: Folder,
    api: SocketAddr,
    management: SocketAddr,
    /// Where it looks for a name's proof, in place of that name's port 443.
    pub port_443: SocketAddr,
}

impl Pebble {
    /// Its certificates last for this many seconds.
    pub fn start(lifetime: u64) -> Self {
        let [api, management, port_443] =
            [(); 3].map(|()| TcpListener::bind(own_port()).unwrap().local_addr().unwrap());
        let folder = Folder::new();
        let own =
            rcgen::generate_simple_self_signed([api, management].map(|it| it.ip().to_string()))
                .unwrap();
        let config = json!({ "pebble": {
            "listenAddress": api,
            "managementListenAddress": management,
            "certificate": folder.write("pebble.pem", own.cert.pem()),
            "privateKey": folder.write("pebble.key", own.signing_key.serialize_pem()),
            "tlsPort": port_443.port(),
            "certificateValidityPeriod": lifetime,
        }});
        let names = serve_names(port_443.ip().to_string().parse().unwrap());
        let process = Process::spawn(
            Command::new("pebble")
                .args(["-config", &folder.write("pebble.json", config.to_string())])
                .args(["-dnsserver", &names.to_string()])
                .env("PEBBLE_VA_NOSLEEP", "1")
                .env("PEBBLE_WFE_NONCEREJECT", "0")
                .env("PEBBLE_AUTHZREUSE", "0"),
        );
        wait_until("pebble listens", || {
            [api, management].iter().all(|it| TcpStream::connect(it).is_ok())
        });
        Self { process, folder, api, management, port_443 }
    }

    /// A relay that asks this authority.
    pub fn relay(&self, state_dir: &str) -> Command {
        let mut relay = self.relay_with_no_state_dir();
        relay.args(["--state-dir", state_dir]);
        relay
    }

    pub fn relay_with_no_state_dir(&self) -> Command {
        let mut relay = command(BINARY);
        relay
            .args(["--acme-directory", &format!("https://{}/dir", self.api)])
            .args(["--acme-directory-authority", &self.folder.path("pebble.pem")]);
        relay
    }

    /// The root of the certificates that it issues, in PEM.
    pub fn root(&self) -> Vec<u8> {
        block_on(async {
            let url = format!("https://{}/roots/0", self.management);
            self.client().get(url).send().await.unwrap().bytes().await.unwrap().into()
        })
    }

    /// Deactivates an account, as its owner may.
    pub fn deactivate(&self, account: AccountCredentials) {
        block_on(async {
            let builder = Account::builder_with_http(Box::new(Http(self.client())));
            builder.from_credentials(account).await.unwrap().deactivate().await.unwrap();
        });
    }

    fn client(&self) -> reqwest::Client {
        let _ = provider().install_default();
        let own =
            reqwest::Certificate::from_pem(&std::fs::read(self.folder.path("pebble.pem")).unwrap());
        reqwest::Client::builder().tls_certs_only([own.unwrap()]).no_proxy().build().unwrap()
    }

    /// Stops it, and returns how many accounts and orders it was asked for.
    pub fn finish(mut self) -> (usize, usize) {
        self.process.kill();
        let log = self.process.finish().stdout;
        (log.matches("POST /sign-me-up").count(), log.matches("POST /order-plz").count())
    }
}

fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(future)
}

struct Http(reqwest::Client);

impl HttpClient for Http {
    fn request(
        &self,
        request: hyper::Request<BodyWrapper<Bytes>>,
    ) -> BoxFuture<'static, Result<BytesResponse, Error>> {
        let sending = self.0.execute(request.map(reqwest::Body::wrap).try_into().unwrap());
        Box::pin(async { Ok(hyper::Response::from(sending.await.unwrap()).into()) })
    }
}

/// Answers each query for an IPv4 address with `host`, until none has come for a long time.
fn serve_names(host: Ipv4Addr) -> SocketAddr {
    const HEADER: usize = 12;
    let socket = UdpSocket::bind(own_port()).unwrap();
    socket.set_read_timeout(Some(2 * PATIENCE)).unwrap();
    let address = socket.local_addr().unwrap();
    thread::spawn(move || {
        let mut query = [0; 512];
        while let Ok((_, asker)) = socket.recv_from(&mut query) {
            // The question is a name that ends in a zero, a type and a class.
            let name_end = HEADER + query[HEADER..].iter().position(|&byte| byte == 0).unwrap();
            let is_known = !query[HEADER + 1..].starts_with(UNKNOWN.as_bytes());
            let has_answer = is_known && query[name_end + 1..name_end + 3] == [0, 1];
            let mut reply = query[..name_end + 5].to_vec();
            let code = if is_known { 0x80 } else { 0x83 };
            reply[2..HEADER].copy_from_slice(&[0x85, code, 0, 1, 0, has_answer.into(), 0, 0, 0, 0]);
            if has_answer {
                reply.extend([0xc0, HEADER as u8, 0, 1, 0, 1, 0, 0, 0, 0, 0, 4]);
                reply.extend(host.octets());
            }
            socket.send_to(&reply, asker).unwrap();
        }
    });
    address
}
