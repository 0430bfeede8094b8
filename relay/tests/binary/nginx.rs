//! A real nginx.

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::{Child, Command};

use roomwire_tests::wait_until;

use crate::files::Folder;

/// It is killed when this is dropped.
pub struct Nginx {
    process: Child,
    pub address: SocketAddr,
    _folder: Folder,
}

impl Nginx {
    /// Serves `locations` on a free port of `listen`. They can pass requests on to `http://inner`,
    /// which is a second server with the directives of `inner`.
    pub fn start(listen: &str, locations: &str, inner: &str) -> Self {
        let folder = Folder::new();
        let (address, socket) =
            (TcpListener::bind(listen).unwrap().local_addr().unwrap(), folder.path("inner"));
        let kinds = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
        let temporary = kinds.map(|kind| format!("{kind}_temp_path {kind};")).concat();
        folder.write(
            "nginx.conf",
            format!(
                "daemon off; master_process off; pid pid; events {{ worker_connections 2048; }}
                 http {{
                   access_log off; {temporary}
                   upstream inner {{ server unix:{socket}; }}
                   server {{ listen unix:{socket}; {inner} }}
                   server {{ listen {address}; {locations} }}
                 }}"
            ),
        );
        let mut command = Command::new("nginx");
        command.args(["-e", "stderr", "-c", "nginx.conf", "-p", &folder.path("")]);
        let mut nginx =
            Self { process: command.spawn().expect("nginx is on PATH"), address, _folder: folder };
        wait_until("nginx listens", || {
            assert_eq!(nginx.process.try_wait().unwrap(), None, "nginx has ended");
            TcpStream::connect(address).is_ok()
        });
        nginx
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}
