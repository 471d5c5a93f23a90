//! What each path serves, and which guard stands before it.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, Bytes, to_bytes};
use axum::extract::{Path, RawQuery, Request, State};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::middleware::from_fn_with_state;
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get, post};
use http_body_util::LengthLimitError;
use tgrepd_proto::codec::MAX_REQUEST;
use tgrepd_proto::{Endpoint, ErrorCode};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::clients::{Clients, Options};
use super::guard::{self, Guard};
use super::rejection::{Rejection, json};
use super::{ask, mcp, metrics, web};
use crate::state::Daemon;
use crate::tools::{Call, Output};
use crate::{status, tools};

const BODY_TIMEOUT: Duration = Duration::from_secs(30);

struct Site {
    clients: Clients,
    mcp: mcp::Transport,
}

pub(super) fn router(
    daemon: &Arc<Daemon>,
    endpoint: &Endpoint,
    closing: CancellationToken,
) -> Router {
    let guard = Guard::new(endpoint);
    let site = Site { clients: Clients::new(daemon), mcp: mcp::Transport::new(closing) };
    let for_token = Router::new()
        .route("/mcp", any(serve_mcp))
        .route("/api/tools/{name}", post(call_tool))
        .route("/ask", post(serve_ask))
        .route("/metrics", get(serve_metrics))
        .layer(from_fn_with_state(Arc::clone(&guard), guard::bearer));
    Router::new()
        .route("/health", get(async || json(&serde_json::json!({"status": "ok"}))))
        .merge(for_token.with_state(Arc::new(site)))
        .merge(web::router(daemon, endpoint))
        .fallback(async || Rejection::from(ErrorCode::NotFound.because("there is no such route")))
        .layer(from_fn_with_state(guard, guard::same_origin))
}

impl Site {
    /// A call from outside MCP, where a tool that is offered costs nobody tokens.
    fn call(&self, mut options: Options, cancel: CancellationToken) -> Call {
        if options.tool_sets.is_empty() {
            options.tool_sets.insert("all");
        }
        Call::new(&self.clients.daemon, &self.clients.session(options), &[], cancel).0
    }
}

async fn serve_mcp(State(site): State<Arc<Site>>, request: Request) -> Result<Response, Rejection> {
    let (head, body) = request.into_parts();
    let (body, options) = (read(body).await?, Options::parse(head.uri.query())?);
    Ok(site.mcp.answer(&site.clients.daemon, &site.clients.session(options), head, body).await)
}

async fn call_tool(
    State(site): State<Arc<Site>>,
    Path(name): Path<String>,
    RawQuery(query): RawQuery,
    body: Body,
) -> Result<Response, Rejection> {
    let (options, cancel) = (Options::parse(query.as_deref())?, CancellationToken::new());
    let text_only = options.text_only;
    let output = run_tool(site.call(options, cancel.clone()), cancel, &name, body).await?;
    Ok(if text_only { output.text.into_response() } else { json(&output.structured) })
}

/// `cancel` is the call's own.
pub(super) async fn run_tool(
    call: Call,
    cancel: CancellationToken,
    name: &str,
    body: Body,
) -> Result<Output, Rejection> {
    let body = read(body).await?;
    let tool = tools::find(name, |tool| call.session.offers(tool))
        .map_err(|failure| Rejection(StatusCode::NOT_FOUND, failure))?;
    let arguments = tools::parse_arguments(if body.is_empty() { b"{}" } else { &body })?;
    // This future is dropped when the client hangs up. The task lives to record the cancellation.
    let _cancel_on_drop = cancel.drop_guard();
    let output = tokio::spawn(async move { tool.call(&call, arguments).await })
        .await
        .map_err(|error| ErrorCode::InternalError.because(error.to_string()))?;
    Ok(output.map_err(|error| error.failure)?)
}

async fn serve_ask(State(site): State<Arc<Site>>, body: Body) -> Result<Response, Rejection> {
    let (arguments, cancel) =
        (tools::parse_arguments(&read(body).await?)?, CancellationToken::new());
    ask::stream(site.call(Options::default(), cancel.clone()), arguments, cancel).await
}

async fn serve_metrics(State(site): State<Arc<Site>>) -> Response {
    let call = site.call(Options::default(), CancellationToken::new());
    let text = metrics::render(&status::report(&call, None).await);
    ([(CONTENT_TYPE, metrics::FORMAT)], text).into_response()
}

pub(super) async fn read(body: Body) -> Result<Bytes, Rejection> {
    let (status, why) = match timeout(BODY_TIMEOUT, to_bytes(body, MAX_REQUEST)).await {
        Ok(Ok(bytes)) => return Ok(bytes),
        Ok(Err(error)) if error.source().is_some_and(|cause| cause.is::<LengthLimitError>()) => {
            (StatusCode::PAYLOAD_TOO_LARGE, format!("may be at most {MAX_REQUEST} bytes"))
        }
        Ok(Err(error)) => (StatusCode::BAD_REQUEST, format!("cannot be read: {error}")),
        Err(_) => (StatusCode::REQUEST_TIMEOUT, format!("must arrive within {BODY_TIMEOUT:?}")),
    };
    Err(Rejection(status, ErrorCode::ValidationError.because(format!("the body {why}"))))
}
