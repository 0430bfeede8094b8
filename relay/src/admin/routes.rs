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

use super::answer::{Answer, Refusal, json, line};
use super::guard::{Clearance, Guard};
use super::history::History;
use super::{actions, metrics, page, rooms, status};
use crate::hub::Hub;

/// An announcement with every character escaped fits.
const MAX_BODY: usize = 16 * 1024;

type Handler<T> = fn(&Hub, T) -> Result<Answer, Refusal>;

pub(super) struct Routes {
    pub(super) hub: Arc<Hub>,
    pub(super) history: History,
    guard: Guard,
    /// Rooms are visited by one request at a time, so that operators never take more than a core.
    turn: Arc<Semaphore>,
}

impl Routes {
    pub(super) fn new(hub: Arc<Hub>, guard: Guard) -> Self {
        Self { hub, history: History::default(), guard, turn: Arc::new(Semaphore::new(1)) }
    }

    pub(super) async fn answer(&self, request: Request<Incoming>) -> Answer {
        let (request, body) = request.into_parts();
        self.route(&request, body).await.unwrap_or_else(Refusal::into_answer)
    }

    async fn route(&self, request: &Parts, body: Incoming) -> Result<Answer, Refusal> {
        let (path, hub) = (request.uri.path(), &self.hub);
        let is_read = matches!(request.method, Method::GET | Method::HEAD);
        let allow = |clearance| self.guard.check(request, clearance);
        match path {
            "/healthz" if is_read => Ok(line(StatusCode::OK, "ok")),
            "/readyz" if is_read => Ok(match hub.readiness() {
                Ok(()) => line(StatusCode::OK, "ready"),
                Err(why) => line(StatusCode::SERVICE_UNAVAILABLE, &why.message),
            }),
            "/metrics" if is_read => allow(Clearance::Metrics).map(|()| metrics::scrape(hub)),
            // The dashboard's own files are the same on every relay.
            _ if is_read && let Some(file) = page::file(path) => Ok(file),
            _ => {
                allow(Clearance::Operator)?;
                self.api(request, body).await
            }
        }
    }

    async fn api(&self, request: &Parts, body: Incoming) -> Result<Answer, Refusal> {
        match (request.method.as_str(), request.uri.path()) {
            ("GET", "/api/status") => Ok(status::status(&self.hub)),
            ("GET", "/api/history") => Ok(json(&self.history.rates())),
            ("GET", "/api/rooms") => self.visit(rooms::list, query(request)?).await,
            ("GET", "/api/room") => self.visit(rooms::show, query(request)?).await,
            ("POST", "/api/kick") => self.visit(actions::kick, read(request, body).await?).await,
            ("GET", "/api/ban") => self.visit(actions::preview_ban, query(request)?).await,
            ("POST", "/api/unban") => self.visit(actions::unban, read(request, body).await?).await,
            ("POST", "/api/close") => self.visit(actions::close, read(request, body).await?).await,
            ("POST", "/api/announce") => {
                self.visit(actions::announce, read(request, body).await?).await
            }
            _ => Err(Refusal::new(
                StatusCode::NOT_FOUND,
                "not_found",
                "the API has GET /api/status, history, rooms, room and ban, and POST /api/kick, \
                 unban, close and announce",
            )),
        }
    }

    /// Runs what takes rooms' locks on another thread, so that the checks are answered meanwhile.
    async fn visit<T: Send + 'static>(
        &self,
        handler: Handler<T>,
        input: T,
    ) -> Result<Answer, Refusal> {
        let (turn, hub) = (Arc::clone(&self.turn).acquire_owned().await, Arc::clone(&self.hub));
        let visit = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            handler(&hub, input)
        });
        visit.await.unwrap_or_else(|_| {
            let why = "a fault in the relay ended this request; its log has the cause";
            Err(Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, "failed", why))
        })
    }
}

fn query<T: DeserializeOwned>(request: &Parts) -> Result<T, Error> {
    serde_urlencoded::from_str(request.uri.query().unwrap_or_default())
        .map_err(|error| Error::invalid(format!("the query is wrong: {error}")))
}

async fn read<T: DeserializeOwned>(request: &Parts, body: Incoming) -> Result<T, Refusal> {
    // A browser sends this type to another site only after asking it, and is never told yes.
    let kind =
        request.headers.get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok()?.split(';').next());
    if !kind.is_some_and(|kind| kind.trim().eq_ignore_ascii_case("application/json")) {
        let why = "send the body with `Content-Type: application/json`";
        return Err(Refusal::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "invalid", why));
    }
    let body = Limited::new(body, MAX_BODY).collect().await.map_err(|_| {
        let why = format!("the body must arrive whole, and have at most {MAX_BODY} bytes");
        Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", why)
    })?;
    serde_json::from_slice(&body.to_bytes())
        .map_err(|error| Error::invalid(format!("the body is wrong: {error}")).into())
}
