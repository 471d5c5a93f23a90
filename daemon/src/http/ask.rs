//! `POST /ask`: an answer as server-sent events, while it is made.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::Body;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use serde_json::{Map, Value, json};
use tgrepd_proto::{AskEvent, ErrorCode, Failure};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::rejection::Rejection;
use crate::tools::{self, Call};

/// A comment is sent after this long, so that nothing on the way takes the stream for dead.
const MAX_SILENCE: Duration = Duration::from_secs(15);

/// It is dropped when the client hangs up, which cancels the call.
struct Answering {
    events: UnboundedReceiver<AskEvent>,
    task: Option<JoinHandle<Result<Value, Failure>>>,
    _cancel_on_drop: DropGuard,
}

/// A failure before the first event has its own status, as for any tool.
pub(super) async fn stream(
    mut call: Call,
    arguments: Map<String, Value>,
    cancel: CancellationToken,
) -> Result<Response, Rejection> {
    let (tool, events) = (tools::find(tools::ASK, |_| true)?, call.listen());
    let task = tokio::spawn(async move {
        tool.call(&call, arguments).await.map(|it| it.value()).map_err(|error| error.failure)
    });
    let mut answering =
        Answering { events, task: Some(task), _cancel_on_drop: cancel.drop_guard() };
    let first = answering.next().await.transpose()?;
    let rest = stream::unfold(answering, async |mut answering| {
        let next = answering.next().await?;
        Some((next.unwrap_or_else(|failure| event("error", &failure.to_json())), answering))
    });
    let body = Body::from_stream(stream::iter(first).chain(rest).map(Ok::<_, Infallible>));
    Ok(([(CONTENT_TYPE, "text/event-stream"), (CACHE_CONTROL, "no-store")], body).into_response())
}

impl Answering {
    async fn next(&mut self) -> Option<Result<String, Failure>> {
        Some(match timeout(MAX_SILENCE, self.events.recv()).await {
            Err(_) => Ok(":\n\n".into()),
            Ok(Some(AskEvent::Text(text))) => Ok(event("text", &json!({"text": text}))),
            Ok(Some(AskEvent::Tool { name, arguments_json })) => {
                Ok(event("tool", &json!({"name": name, "arguments": arguments_json})))
            }
            Ok(None) => match self.task.take()?.await {
                Ok(outcome) => outcome.map(|answer| event("answer", &answer)),
                Err(error) => Err(ErrorCode::InternalError.because(error.to_string())),
            },
        })
    }
}

fn event(name: &str, data: &Value) -> String {
    format!("event: {name}\ndata: {data}\n\n")
}
