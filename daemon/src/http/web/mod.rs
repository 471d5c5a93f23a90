//! What the browser is served. It is the owner at a keyboard, so like the command line it may reach
//! any root, and the MCP token does not sign it in.
//!
//! A browser sends a cookie to every port of a host, and any script of the page can read its
//! storage. So half of a session's secret is in each, and a request needs both.

mod assets;

use std::sync::{Arc, OnceLock};

use axum::Router;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::header::{COOKIE, SET_COOKIE};
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::map_response;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use serde_json::{Value, json};
use tgrepd_proto::{Dialect, Endpoint, ErrorCode, Home, Pass};
use tokio_util::sync::CancellationToken;

use super::clients::{self, Options};
use super::rejection::{Rejection, json};
use super::routes::{read, run_tool};
use crate::session::Session;
use crate::state::Daemon;
use crate::tools::Call;
use crate::{status, tools};

const KEY_HEADER: &str = "x-tgrepd-key";

struct Web {
    daemon: Arc<Daemon>,
    endpoint: Endpoint,
    /// All browsers count as one client.
    client: OnceLock<Arc<Session>>,
}

pub(super) fn router(daemon: &Arc<Daemon>, endpoint: &Endpoint) -> Router {
    let web =
        Web { daemon: Arc::clone(daemon), endpoint: endpoint.clone(), client: OnceLock::new() };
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
    fn home(&self) -> &Home {
        &self.daemon.install.home
    }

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
            .find(|secret| Pass::Session.holds(self.home(), &self.endpoint, secret))
            .ok_or_else(|| signed_out("this browser is not signed in"))
    }

    fn call(&self, headers: &HeaderMap, cancel: CancellationToken) -> Result<Call, Rejection> {
        self.admit(headers)?;
        let join = || {
            let mut hello = clients::hello(&self.daemon, Dialect::Web, &Options::default());
            hello.cwd = std::env::home_dir().unwrap_or_default().to_string_lossy().into();
            self.daemon.join(hello)
        };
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
    if !Pass::Ticket.spend(web.home(), &web.endpoint, ticket) {
        return Err(signed_out("this link has been used, or has expired"));
    }
    let (secret, _) = Pass::Session.issue(web.home(), &web.endpoint).map_err(|error| {
        ErrorCode::InternalError.because(format!("the session could not be saved: {error}"))
    })?;
    let (half, key) = secret.split_at(secret.len() / 2);
    Ok((web.cookie(half, Pass::Session.lifetime().as_secs()), json(&json!({"key": key})))
        .into_response())
}

async fn sign_out(State(web): State<Arc<Web>>, headers: HeaderMap) -> Result<Response, Rejection> {
    Pass::Session.spend(web.home(), &web.endpoint, &web.admit(&headers)?);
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
