//! A game's browser build, served from a folder.

use std::io;
use std::net::IpAddr;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, BodyStream, StreamBody};
use hyper::body::Frame;
use hyper::header::{self, HeaderValue};
use hyper::{HeaderMap, Method, Request, Response, StatusCode, Uri};
use percent_encoding::percent_decode_str;
use roomwire_protocol::{Error, ErrorCode};
use tokio::time::sleep_until;
use tower_http::services::ServeFile;

use super::RelayClock;
use super::headers::list_items;
use super::web_cache::WebCache;
use crate::hub::{Hub, Meter};
use crate::hub::{Permit, Quota};
use crate::memory::{Charge, no_memory_for};
use crate::{Limits, StartError};

/// How much of a file is read, paced and written at a time.
const CHUNK: usize = 16 * 1024;

/// The buffers of a download whose client does not read.
const DOWNLOAD_MEMORY: usize = 96 * 1024;

/// An address may always have this many downloads, however small the memory budget is.
const FEWEST_DOWNLOADS: usize = 16;

pub(super) type File = UnsyncBoxBody<Bytes, io::Error>;

pub(super) struct Web {
    folder: PathBuf,
    cache: Arc<WebCache>,
    downloads: Arc<Quota>,
}

/// A download's share of the limits, given back when dropped.
pub(super) struct Download {
    _permit: Permit,
    _memory: Charge,
}

impl Web {
    pub(super) fn open(folder: &Path, limits: &Limits) -> Result<Self, StartError> {
        if !folder.join("index.html").is_file() {
            let why = format!("{folder:?} has no index.html; give the folder of the browser build");
            return Err(StartError::setting("web", why));
        }
        let per_address = (limits.memory / 16 / DOWNLOAD_MEMORY).max(FEWEST_DOWNLOADS);
        Ok(Self {
            folder: folder.into(),
            cache: WebCache::new(limits.memory / 8),
            downloads: Quota::new("downloads", usize::MAX, per_address),
        })
    }

    /// Decides whether a client may start another download.
    pub(super) fn admit(&self, hub: &Hub, client: IpAddr) -> Result<Download, Error> {
        let permit = self.downloads.take(client.into()).ok().ok_or_else(|| {
            Error::new(ErrorCode::AddressLimit, "this address has too many downloads; finish some")
        })?;
        let memory = spare_memory(hub, DOWNLOAD_MEMORY);
        let memory = memory.ok_or_else(|| no_memory_for("another download"))?;
        Ok(Download { _permit: permit, _memory: memory })
    }

    /// The file that `request` asks for, if there is one to show.
    pub(super) async fn fetch<B>(
        &self,
        hub: &Arc<Hub>,
        clock: RelayClock,
        request: Request<B>,
    ) -> Option<Response<File>> {
        let (request, _) = request.into_parts();
        let mut path = self.path_of(&request.uri)?;
        if request.uri.path().ends_with('/') {
            path.push("index.html");
        } else if tokio::fs::metadata(&path).await.ok()?.is_dir() {
            return redirect_into_folder(&request.uri);
        }
        let mut response = self.file(hub, &path, request.method, &request.headers).await?;
        let headers = response.headers_mut();
        // The browser must revalidate each file, or it could mix a new build with an old one's files.
        headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-cache"));
        headers.insert(header::VARY, HeaderValue::from_static("accept-encoding"));
        headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
        let meter = Arc::clone(&hub.meter);
        let throttle = move |frame| throttle(Arc::clone(&meter), clock, frame);
        Some(
            response
                .map(|body| StreamBody::new(BodyStream::new(body).then(throttle)).boxed_unsync()),
        )
    }

    /// The place in the folder that `uri` names. `None` for one outside it, and for hidden files
    /// such as `.git` and `.env`.
    fn path_of(&self, uri: &Uri) -> Option<PathBuf> {
        let decoded = percent_decode_str(uri.path()).decode_utf8().ok()?;
        let mut path = self.folder.clone();
        for name in decoded.split('/').filter(|name| !name.is_empty()) {
            // On Windows a name could also be a drive, or hold a separator.
            let is_plain =
                matches!(Path::new(name).components().next(), Some(Component::Normal(_)));
            if !is_plain || name.starts_with('.') || name.contains('\\') {
                return None;
            }
            path.push(name);
        }
        Some(path)
    }

    /// Answers with the file, a range of it, its compressed copy or "not modified". Only its content
    /// says whether it has changed, since reproducible builds give every file the same time stamp.
    async fn file(
        &self,
        hub: &Arc<Hub>,
        path: &Path,
        method: Method,
        asked: &HeaderMap,
    ) -> Option<Response<File>> {
        let is_read = matches!(method, Method::GET | Method::HEAD);
        let wants_gzip = is_read && takes_gzip(asked) && !asked.contains_key(header::RANGE);
        let reserve = {
            let hub = Arc::clone(hub);
            move |bytes| spare_memory(&hub, bytes)
        };
        let content = self.cache.content(path, wants_gzip, reserve).await.ok()?;
        let suffix = if content.gzip.is_some() { "-gzip" } else { "" };
        let tag = HeaderValue::try_from(format!("\"{}{suffix}\"", content.hash)).ok()?;
        // A proxy that compresses may have weakened the tag, or added to it.
        let is_current = |known: &str| known == "*" || known.contains(&content.hash);
        if is_read && list_items(asked, header::IF_NONE_MATCH).any(is_current) {
            let unchanged = Response::builder().status(StatusCode::NOT_MODIFIED);
            return unchanged.header(header::ETAG, tag).body(File::default()).ok();
        }

        let mut plain = Request::builder().method(method);
        if let Some(range) = asked.get(header::RANGE)
            && asked.get(header::IF_RANGE).is_none_or(|known| known == tag)
        {
            plain = plain.header(header::RANGE, range);
        }
        let mut service = ServeFile::new(path).with_buf_chunk_size(CHUNK);
        let response = service.try_call(plain.body(()).ok()?).await.ok()?;
        let (mut head, body) = response.into_parts();
        head.headers.remove(header::LAST_MODIFIED);
        head.headers.insert(header::ETAG, tag);
        match (head.status, content.gzip) {
            (StatusCode::NOT_FOUND, _) => None,
            (StatusCode::OK, Some(gzip)) => {
                head.headers.remove(header::ACCEPT_RANGES);
                head.headers.insert(header::CONTENT_ENCODING, HeaderValue::from_static("gzip"));
                head.headers.insert(header::CONTENT_LENGTH, gzip.len().into());
                Some(Response::from_parts(head, in_chunks(gzip)))
            }
            _ => Some(Response::from_parts(head, body.boxed_unsync())),
        }
    }
}

/// Files get memory only while less than half of the budget is held, so that downloads never cause
/// a player to be refused.
fn spare_memory(hub: &Hub, bytes: usize) -> Option<Charge> {
    let mut memory = hub.budget.charge();
    (hub.budget.can_spare(bytes) && memory.try_set(bytes)).then_some(memory)
}

/// The address is relative, because a proxy may serve the folder under a path of its own.
fn redirect_into_folder(uri: &Uri) -> Option<Response<File>> {
    let name = uri.path().rsplit('/').next()?;
    let query = uri.query().map(|query| format!("?{query}")).unwrap_or_default();
    let redirect = Response::builder().status(StatusCode::TEMPORARY_REDIRECT);
    redirect.header(header::LOCATION, format!("./{name}/{query}")).body(File::default()).ok()
}

fn takes_gzip(headers: &HeaderMap) -> bool {
    list_items(headers, header::ACCEPT_ENCODING).any(|item| {
        let (name, weight) = item.split_once(';').unwrap_or((item, ""));
        let is_refused = weight.split_once('=').is_some_and(|(_, q)| q.trim().parse() == Ok(0.0));
        name.trim().eq_ignore_ascii_case("gzip") && !is_refused
    })
}

fn in_chunks(bytes: Bytes) -> File {
    let starts = (0..bytes.len()).step_by(CHUNK);
    let chunks = starts.map(move |start| bytes.slice(start..bytes.len().min(start + CHUNK)));
    StreamBody::new(stream::iter(chunks.map(|chunk| Ok(Frame::data(chunk))))).boxed_unsync()
}

/// Under a cap on traffic, a download gets only what the games leave over.
async fn throttle(
    meter: Arc<Meter>,
    clock: RelayClock,
    frame: io::Result<Frame<Bytes>>,
) -> io::Result<Frame<Bytes>> {
    while meter.idle_at() > clock.now() {
        sleep_until(clock.instant(meter.idle_at())).await;
    }
    frame.inspect(|frame| {
        meter.count_sent(clock.now(), 0, frame.data_ref().map_or(0, Bytes::len), 0)
    })
}
