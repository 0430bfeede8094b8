//! Which request goes where.

use std::sync::Arc;

use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use hyper::header::CONTENT_TYPE;
use hyper::http::request::Parts;
use hyper::{Method, Request, StatusCode};
use roomwire_protocol::Error;
use serde::de::DeserializeOwned;
use tokio::sync::Semaphore;

use super::auth::{AdminAuth, Permission};
use super::history::History;
use super::response::{ApiError, Response, json, line};
use super::{actions, metrics, page, rooms, status};
use crate::hub::Hub;

/// The largest request body. It fits an announcement with every character escaped.
const MAX_BODY: usize = 16 * 1024;

type Handler<T> = fn(&Hub, T) -> Result<Response, ApiError>;

pub(super) struct Routes {
    pub(super) hub: Arc<Hub>,
    pub(super) history: History,
    authenticator: AdminAuth,
    /// Only one request reads or changes rooms at a time, so that operators take at most one core.
    one_at_a_time: Arc<Semaphore>,
}

impl Routes {
    pub(super) fn new(hub: Arc<Hub>, authenticator: AdminAuth) -> Self {
        Self {
            hub,
            history: History::default(),
            authenticator,
            one_at_a_time: Arc::new(Semaphore::new(1)),
        }
    }

    pub(super) async fn answer(&self, request: Request<Incoming>) -> Response {
        let (request, body) = request.into_parts();
        self.route(&request, body).await.unwrap_or_else(ApiError::into_response)
    }

    async fn route(&self, request: &Parts, body: Incoming) -> Result<Response, ApiError> {
        let path = request.uri.path();
        let hub = &self.hub;
        let is_read = matches!(request.method, Method::GET | Method::HEAD);
        let allow = |scope| self.authenticator.check(request, scope);
        match path {
            "/healthz" if is_read => Ok(line(StatusCode::OK, "ok")),
            "/readyz" if is_read => Ok(match hub.readiness() {
                Ok(()) => line(StatusCode::OK, "ready"),
                Err(why) => line(StatusCode::SERVICE_UNAVAILABLE, &why.message),
            }),
            "/metrics" if is_read => allow(Permission::Metrics).map(|()| metrics::scrape(hub)),
            // The dashboard's own files are the same on every relay.
            _ if is_read && let Some(file) = page::file(path) => Ok(file),
            _ => {
                allow(Permission::Operator)?;
                self.api(request, body).await
            }
        }
    }

    async fn api(&self, request: &Parts, body: Incoming) -> Result<Response, ApiError> {
        match (request.method.as_str(), request.uri.path()) {
            ("GET", "/api/status") => Ok(status::status(&self.hub)),
            ("GET", "/api/history") => Ok(json(&self.history.rates())),
            ("GET", "/api/rooms") => self.run_blocking(rooms::list, query(request)?).await,
            ("GET", "/api/room") => self.run_blocking(rooms::show, query(request)?).await,
            ("POST", "/api/kick") => {
                self.run_blocking(actions::kick, read(request, body).await?).await
            }
            ("GET", "/api/ban") => self.run_blocking(actions::preview_ban, query(request)?).await,
            ("POST", "/api/unban") => {
                self.run_blocking(actions::unban, read(request, body).await?).await
            }
            ("POST", "/api/close") => {
                self.run_blocking(actions::close, read(request, body).await?).await
            }
            ("POST", "/api/announce") => {
                self.run_blocking(actions::announce, read(request, body).await?).await
            }
            _ => Err(ApiError::new(
                StatusCode::NOT_FOUND,
                "not_found",
                "the API has GET /api/status, history, rooms, room and ban, and POST /api/kick, \
                 unban, close and announce",
            )),
        }
    }

    /// Runs a handler that locks rooms on another thread, so that health checks are answered meanwhile.
    async fn run_blocking<T: Send + 'static>(
        &self,
        handler: Handler<T>,
        input: T,
    ) -> Result<Response, ApiError> {
        let permit = Arc::clone(&self.one_at_a_time).acquire_owned().await;
        let hub = Arc::clone(&self.hub);
        let task = tokio::task::spawn_blocking(move || {
            let _permit = permit;
            handler(&hub, input)
        });
        task.await.unwrap_or_else(|_| {
            let why = "a fault in the relay ended this request; its log has the cause";
            Err(ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, "failed", why))
        })
    }
}

fn query<T: DeserializeOwned>(request: &Parts) -> Result<T, Error> {
    serde_urlencoded::from_str(request.uri.query().unwrap_or_default())
        .map_err(|error| Error::invalid(format!("the query is wrong: {error}")))
}

async fn read<T: DeserializeOwned>(request: &Parts, body: Incoming) -> Result<T, ApiError> {
    // A browser sends this type to another site only after a CORS preflight, which the relay fails.
    let kind =
        request.headers.get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok()?.split(';').next());
    if !kind.is_some_and(|kind| kind.trim().eq_ignore_ascii_case("application/json")) {
        let why = "send the body with `Content-Type: application/json`";
        return Err(ApiError::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "invalid", why));
    }
    let body = Limited::new(body, MAX_BODY).collect().await.map_err(|_| {
        let why = format!("the body must arrive whole, and have at most {MAX_BODY} bytes");
        ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", why)
    })?;
    serde_json::from_slice(&body.to_bytes())
        .map_err(|error| Error::invalid(format!("the body is wrong: {error}")).into())
}
