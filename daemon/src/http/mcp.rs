//! Streamable HTTP. The library speaks it; this keeps its sessions within bounds.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::{Body, Bytes};
use axum::extract::Request;
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::stream::select_all;
use parking_lot::Mutex;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{
    SessionId, SessionManager, StreamableHttpServerConfig, StreamableHttpService,
};
use serde_json::value::RawValue;
use tgrepd_proto::{BATCH_REVISION, MAX_BATCH};
use tokio_util::sync::CancellationToken;

use crate::mcp::Server;
use crate::session::Session;
use crate::state::Daemon;

/// Few clients end their sessions, so a new one displaces the one that was used longest ago.
const MAX_SESSIONS: usize = 256;
/// A session with an open stream is never idle.
const IDLE_TIMEOUT: Duration = Duration::from_secs(30 * 60);

pub(super) struct Transport {
    config: StreamableHttpServerConfig,
    /// Only the revisions with a handshake have these.
    sessions: Arc<LocalSessionManager>,
    last_used: Mutex<HashMap<SessionId, Instant>>,
}

impl Transport {
    pub(super) fn new(closing: CancellationToken) -> Transport {
        // The guard has checked `Host`. A retry hint is an empty event, on which older clients fail.
        let config = StreamableHttpServerConfig::default()
            .disable_allowed_hosts()
            .with_sse_retry(None)
            .with_json_response(true)
            .with_cancellation_token(closing);
        let mut sessions = LocalSessionManager::default();
        sessions.session_config.sse_retry = None;
        sessions.session_config.keep_alive = Some(IDLE_TIMEOUT);
        // Otherwise it keeps a copy of each reply for a minute, however many there are.
        sessions.session_config.completed_cache_ttl = Duration::ZERO;
        Transport { config, sessions: Arc::new(sessions), last_used: Mutex::default() }
    }

    /// The library takes no batch, so its messages go one by one, and their streams are merged.
    pub(super) async fn answer(
        &self,
        daemon: &Arc<Daemon>,
        client: &Arc<Session>,
        head: Parts,
        body: Bytes,
    ) -> Response {
        let Some(batch) = batch_in(&head, &body) else {
            return self.answer_one(daemon, client, Request::from_parts(head, body.into())).await;
        };
        let (mut streaming, mut streams) = (None, Vec::new());
        for message in batch {
            let request = Request::from_parts(head.clone(), message.get().to_owned().into());
            let response = self.answer_one(daemon, client, request).await;
            match response.status() {
                StatusCode::ACCEPTED => {}
                StatusCode::OK => {
                    let (head, body) = response.into_parts();
                    streaming = Some(head);
                    streams.push(body.into_data_stream());
                }
                _ => return response,
            }
        }
        match streaming {
            Some(head) => Response::from_parts(head, Body::from_stream(select_all(streams))),
            None => StatusCode::ACCEPTED.into_response(),
        }
    }

    async fn answer_one(
        &self,
        daemon: &Arc<Daemon>,
        client: &Arc<Session>,
        request: Request,
    ) -> Response {
        if let Some(id) = session_id(request.headers()) {
            self.last_used.lock().entry(id).and_modify(|used| *used = Instant::now());
        }
        let (daemon, client) = (Arc::clone(daemon), Arc::clone(client));
        let server = move || Ok(Server::new(Arc::clone(&daemon), Arc::clone(&client)));
        let service =
            StreamableHttpService::new(server, Arc::clone(&self.sessions), self.config.clone());
        let ends_session = request.method() == Method::DELETE;
        let mut response = service.handle(request).await;
        // The library answers 202, which the official Python client reports as a failure.
        if ends_session && response.status() == StatusCode::ACCEPTED {
            *response.status_mut() = StatusCode::NO_CONTENT;
        }
        if let Some(id) = session_id(response.headers()) {
            for displaced in self.admit(id).await {
                let _ = self.sessions.close_session(&displaced).await;
            }
        }
        response.map(Body::new)
    }

    /// Returns the sessions that must make room.
    async fn admit(&self, id: SessionId) -> Vec<SessionId> {
        let open = self.sessions.sessions.read().await;
        let mut last_used = self.last_used.lock();
        last_used.insert(id, Instant::now());
        last_used.retain(|id, _| open.contains_key(id));
        let mut ids: Vec<_> = open.keys().cloned().collect();
        ids.sort_by_key(|id| last_used.get(id).copied());
        ids.truncate(open.len().saturating_sub(MAX_SESSIONS));
        ids
    }
}

/// Later revisions have no batches, and name themselves in a header.
fn batch_in<'a>(head: &Parts, body: &'a [u8]) -> Option<Vec<&'a RawValue>> {
    let revision = head.headers.get("mcp-protocol-version");
    session_id(&head.headers).filter(|_| revision.is_none_or(|it| it == BATCH_REVISION))?;
    let batch: Vec<_> = serde_json::from_slice(body).ok()?;
    (1..=MAX_BATCH).contains(&batch.len()).then_some(batch)
}

fn session_id(headers: &HeaderMap) -> Option<SessionId> {
    Some(headers.get("mcp-session-id")?.to_str().ok()?.into())
}
