//! A game's browser build, served from a folder.

use std::io;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::StreamExt;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, BodyStream, StreamBody};
use hyper::body::Frame;
use hyper::header::{CACHE_CONTROL, HeaderValue, X_CONTENT_TYPE_OPTIONS};
use hyper::{Request, Response, StatusCode};
use tokio::time::sleep_until;
use tower_http::services::ServeDir;
use tower_http::services::fs::ServeFileSystemResponseBody;

use super::Clock;
use crate::StartError;
use crate::hub::Meter;

pub(super) type File = UnsyncBoxBody<Bytes, io::Error>;

pub(super) struct Web(ServeDir);

impl Web {
    pub(super) fn open(folder: &Path) -> Result<Self, StartError> {
        if !folder.join("index.html").is_file() {
            let why = format!("{folder:?} has no index.html; give the folder of the browser build");
            return Err(StartError::setting("web", why));
        }
        Ok(Self(ServeDir::new(folder).with_buf_chunk_size(16 * 1024)))
    }

    /// The file that `request` asks for, if there is one to show.
    pub(super) async fn fetch<B: Send + 'static>(
        &self,
        (meter, clock): (Arc<Meter>, Clock),
        request: Request<B>,
    ) -> Option<Response<File>> {
        // Hidden files, such as `.git` and `.env`, are nobody's business.
        let path = request.uri().path().to_ascii_lowercase();
        let path = path.replace("%2e", ".").replace("%2f", "/").replace("%5c", "/");
        if path.replace('\\', "/").contains("/.") {
            return None;
        }
        let mut response = self.0.clone().try_call(request).await.ok()?;
        let headers = response.headers_mut();
        // A new build must not meet an old one's cached files.
        headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-cache"));
        headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
        let paced = |body: ServeFileSystemResponseBody| {
            let chunks =
                BodyStream::new(body).then(move |frame| pace(Arc::clone(&meter), clock, frame));
            StreamBody::new(chunks).boxed_unsync()
        };
        (response.status() != StatusCode::NOT_FOUND).then(|| response.map(paced))
    }
}

/// Under a cap on traffic, a download gets only what the games leave over.
async fn pace(
    meter: Arc<Meter>,
    clock: Clock,
    frame: io::Result<Frame<Bytes>>,
) -> io::Result<Frame<Bytes>> {
    while meter.idle_at() > clock.now() {
        sleep_until(clock.instant(meter.idle_at())).await;
    }
    frame.inspect(|frame| {
        meter.count_sent(clock.now(), 0, frame.data_ref().map_or(0, Bytes::len), 0)
    })
}
