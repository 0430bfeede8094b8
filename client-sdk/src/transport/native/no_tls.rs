//! What stands in for TLS in a build without it.

use super::stream::Stream;
use crate::url::RelayUrl;
use crate::{Error, ErrorCode};

#[derive(Clone)]
pub(super) struct Trust;

impl Trust {
    pub(super) fn new(_: Option<&[u8]>) -> Result<Self, Error> {
        Ok(Self)
    }

    pub(super) async fn secure(
        &self,
        url: &RelayUrl,
        _: Box<dyn Stream>,
    ) -> Result<Box<dyn Stream>, Error> {
        let why = format!("{url} needs TLS; build the game with roomwire's feature `tls`");
        Err(Error::new(ErrorCode::Unsupported, why))
    }
}
