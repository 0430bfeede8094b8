//! Stands in for `quic` in a build without the feature `datagrams`.

use std::net::{SocketAddr, UdpSocket};
use std::sync::Arc;

use super::Front;

pub(super) enum Quic {}

impl Quic {
    pub(super) fn start(_: &Front) -> Option<Arc<Self>> {
        None
    }

    pub(super) fn serve(
        self: &Arc<Self>,
        _: (SocketAddr, bool),
        _: Option<UdpSocket>,
    ) -> std::future::Ready<()> {
        match **self {}
    }
}
