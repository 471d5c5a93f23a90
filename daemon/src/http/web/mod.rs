//! What the browser is served. It is the owner at a keyboard, so like the command line it may reach
//! any root, and the MCP token does not sign it in.
//!
//! A browser sends a cookie to every port of a host, and any script of the page can read its
//! storage. So half of a session's secret is in each, and a request needs both.
//!
//! Sessions end when the port closes. An open page would send its secret to whoever listens there next.

mod assets;

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use axum::Router;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::header::{COOKIE, SET_COOKIE};
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::map_response;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use parking_lot::Mutex;
use serde_json::{Value, json};
use subtle::ConstantTimeEq;
use tgrepd_proto::{Dialect, Endpoint, ErrorCode, new_secret};
use tokio_util::sync::CancellationToken;

use super::clients::{self, Options};
use super::rejection::{Rejection, json};
use super::routes::{read, run_tool};
use crate::session::Session;
use crate::state::Daemon;
use crate::tools::Call;
use crate::{status, tools};

const KEY_HEADER: &str = "x-tgrepd-key";
const MAX_SESSIONS: usize = 64;
const COOKIE_SECONDS: u64 = 30 * 24 * 60 * 60;

struct Web {
    daemon: Arc<Daemon>,
    endpoint: Endpoint,
    /// Their secrets, the latest first.
    sessions: Mutex<VecDeque<String>>,
    /// All browsers count as one client.
    client: OnceLock<Arc<Session>>,
}

pub(super) fn router(daemon: &Arc<Daemon>, endpoint: &Endpoint) -> Router {
    let web = Web {
        daemon: Arc::clone(daemon),
        endpoint: endpoint.clone(),
        sessions: Mutex::default(),
        client: OnceLock::new(),
    };
    Router::new()
        .route("/", get(assets::page))
        .route("/assets/{*name}", get(assets::file))
        .route("/web/session", post(sign_in).delete(sign_out))
        .route("/web/status", get(serve_status))
        .route("/web/tools/{name}", post(call_tool))
        .layer(map_response(assets::harden))
        .with_state(Arc::new(web))
}

fn signed_out(why: &str) -> Rejection {
    let why = format!("{why}; run `tgrepd web` for a new link");
    Rejection(StatusCode::UNAUTHORIZED, ErrorCode::PathNotAllowed.because(why))
}

impl Web {
    fn cookie_name(&self) -> String {
        format!("tgrepd-{}", self.endpoint.port)
    }

    fn cookie(&self, value: &str, seconds: u64) -> [(axum::http::HeaderName, String); 1] {
        let name = self.cookie_name();
        [(
            SET_COOKIE,
            format!("{name}={value}; Path=/web; Max-Age={seconds}; HttpOnly; SameSite=Strict"),
        )]
    }

    /// The secret of the request's session.
    fn admit(&self, headers: &HeaderMap) -> Result<String, Rejection> {
        let text = |value| axum::http::HeaderValue::to_str(value).unwrap_or_default();
        let (name, key) = (self.cookie_name(), headers.get(KEY_HEADER).map_or("", text));
        let cookies = headers.get_all(COOKIE).iter().flat_map(|line| text(line).split(';'));
        let halves =
            cookies.filter_map(|cookie| cookie.trim().strip_prefix(&name)?.strip_prefix('='));
        // Another port's server can add a cookie of the same name.
        let mut secrets = halves.take(4).map(|half| format!("{half}{key}"));
        secrets
            .find(|secret| {
                self.sessions
                    .lock()
                    .iter()
                    .any(|known| known.as_bytes().ct_eq(secret.as_bytes()).into())
            })
            .ok_or_else(|| signed_out("this browser is not signed in"))
    }

    fn call(&self, headers: &HeaderMap, cancel: CancellationToken) -> Result<Call, Rejection> {
        self.admit(headers)?;
        let join =
            || self.daemon.join(clients::hello(&self.daemon, Dialect::Web, &Options::default()));
        Ok(Call::new(&self.daemon, self.client.get_or_init(join), &[], cancel).0)
    }
}

impl Drop for Web {
    fn drop(&mut self) {
        self.client.get().inspect(|client| self.daemon.leave(client));
    }
}

async fn sign_in(State(web): State<Arc<Web>>, body: Body) -> Result<Response, Rejection> {
    let arguments = tools::parse_arguments(&read(body).await?)?;
    let ticket = arguments.get("ticket").and_then(Value::as_str).unwrap_or_default();
    if !web.daemon.install.home.spend_ticket(&web.endpoint, ticket) {
        return Err(signed_out("this link has been used, or has expired"));
    }
    let secret =
        new_secret().map_err(|error| ErrorCode::InternalError.because(error.to_string()))?;
    let mut sessions = web.sessions.lock();
    sessions.truncate(MAX_SESSIONS - 1);
    sessions.push_front(secret.clone());
    let (half, key) = secret.split_at(secret.len() / 2);
    Ok((web.cookie(half, COOKIE_SECONDS), json(&json!({"key": key}))).into_response())
}

async fn sign_out(State(web): State<Arc<Web>>, headers: HeaderMap) -> Result<Response, Rejection> {
    let secret = web.admit(&headers)?;
    web.sessions.lock().retain(|known| *known != secret);
    Ok((web.cookie("", 0), json(&json!({}))).into_response())
}

async fn serve_status(
    State(web): State<Arc<Web>>,
    headers: HeaderMap,
) -> Result<Response, Rejection> {
    Ok(json(&json!(status::report(&web.call(&headers, CancellationToken::new())?, None).await)))
}

async fn call_tool(
    State(web): State<Arc<Web>>,
    Path(name): Path<String>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, Rejection> {
    let cancel = CancellationToken::new();
    let call = web.call(&headers, cancel.clone())?;
    Ok(json(&run_tool(call, cancel, &name, body).await?.structured))
}
