//! A game's browser build, served from a folder.

use std::path::Path;

use hyper::header::{CACHE_CONTROL, CONTENT_LENGTH, HeaderValue, X_CONTENT_TYPE_OPTIONS};
use hyper::{Method, Request, Response, StatusCode};
use tower_http::services::ServeDir;
use tower_http::services::fs::ServeFileSystemResponseBody;

use crate::StartError;
use crate::hub::Hub;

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
        hub: &Hub,
        request: Request<B>,
    ) -> Option<Response<ServeFileSystemResponseBody>> {
        // Hidden files, such as `.git` and `.env`, are nobody's business.
        let path = request.uri().path().to_ascii_lowercase();
        let path = path.replace("%2e", ".").replace("%2f", "/").replace("%5c", "/");
        if path.replace('\\', "/").contains("/.") {
            return None;
        }
        let has_body = request.method() == Method::GET;
        let mut response = self.0.clone().try_call(request).await.ok()?;
        let headers = response.headers_mut();
        // A new build must not meet an old one's cached files.
        headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-cache"));
        headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
        let length =
            headers.get(CONTENT_LENGTH).and_then(|value| value.to_str().ok()?.parse().ok());
        hub.meter.count_download(hub.now(), length.filter(|_| has_body).unwrap_or(0));
        (response.status() != StatusCode::NOT_FOUND).then_some(response)
    }
}
